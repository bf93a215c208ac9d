/* The critical path and the timeline after each fix, as the JSON that page/preview.js reads.
 *
 * A list of ranges has two numbers for each: the time from the end of the one before it, and its length. */
#ifndef KT_REPORT_HTML_PREVIEW_H
#define KT_REPORT_HTML_PREVIEW_H

#include "analysis/analysis.h"
#include "base/buffer.h"

/* Fills an empty buffer. Leaves out what does not fit in `room`: the last fixes first, and then the end of the path. */
void kt_write_preview(const kt_analysis *analysis, size_t room, kt_buffer *out);

#endif
