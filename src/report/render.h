/* The three places that a report or a study can be written to. `caller` is the public call, for its errors. */
#ifndef KT_REPORT_RENDER_H
#define KT_REPORT_RENDER_H

#include "report/kinds.h"

#include <kerntime/report.h>

/* Fails only for a format that its subject does not have. Other failures stay in the buffer. */
typedef kt_status kt_renderer(const void *subject, kt_report_format format, kt_buffer *out);

typedef struct kt_rendering {
    const char *caller;
    kt_renderer *render;
    const void *subject;
    kt_report_format format;
} kt_rendering;

kt_status kt_render_to_file(kt_rendering rendering, FILE *file);
kt_status kt_render_to_path(kt_rendering rendering, const char *path, kt_file_kind kind);
kt_status kt_render_to_string(kt_rendering rendering, char **text);

#endif
