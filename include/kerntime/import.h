/* Reads every kind of trace that the command reads. This is in the second library, libkerntime-import, which holds all
 * of libkerntime too: link with it in that one's place. */
#ifndef KERNTIME_IMPORT_H
#define KERNTIME_IMPORT_H

#include <kerntime/report.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whose time the scopes are in Chrome JSON that has no GPU work of its own. */
typedef enum kt_scopes_on {
    KT_SCOPES_AS_WRITTEN, /* the host's, unless the file is spelled as wgpu-profiler's are */
    KT_SCOPES_ON_HOST,
    KT_SCOPES_ON_GPU,
} kt_scopes_on;

typedef struct kt_import_desc {
    size_t size;

    /* Each is a .ktrace, another profiler's file (gzipped or not; all are recognised by content), or a folder of them.
     * A file in a folder that is no trace or cannot be read is named in the report's notes, and the rest is read.
     * A .ktrace that is the only path brings the files that other processes of its run wrote beside it. */
    const char *const *paths;
    size_t path_count;

    /* The part that the caller will look at, counted from the trace's start; a to_ns of 0 is its end. Events that lie
     * well outside it may be left out, to save time and memory. The trace's start stays where it was. */
    int64_t from_ns, to_ns;

    /* A file that the caller means to write. The import fails with KT_ERROR_ARGUMENT if that is one of the inputs. */
    const char *output;

    kt_progress progress; /* in bytes of the files */

    kt_scopes_on scopes_on;
} kt_import_desc;

/* Merges the inputs into one trace, with its kernels' names demangled. Input that is cut or damaged gives what it has,
 * and the trace's report says what is missing. */
KT_API kt_status kt_trace_import(const kt_import_desc *desc, kt_trace **trace);

/* The report that `kerntime report` gives for these inputs. It owns what it read, and the range is the desc's, which
 * may be null. The ranks of a job are read one at a time on each core, so memory follows the largest and not their
 * number. */
KT_API kt_status kt_report_import(const kt_import_desc *input, const kt_report_desc *desc, kt_report **report);

#ifdef __cplusplus
}
#endif

#endif
