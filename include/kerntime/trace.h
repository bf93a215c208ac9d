/* Traces in memory, read from .ktrace files. report.h analyses them. */
#ifndef KERNTIME_TRACE_H
#define KERNTIME_TRACE_H

#include <kerntime/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Never changes once it is handed out, so any number of threads may use it. */
typedef struct kt_trace kt_trace;

/* Called now and then during long work, on the thread that asked for it. `total` is 0 where it is not known. */
typedef struct kt_progress {
    void (*update)(void *user, uint64_t done, uint64_t total);
    void *user;
} kt_progress;

/* Reads a whole .ktrace file. One that is cut or damaged gives what it has, and its report says what is missing. */
KT_API kt_status kt_trace_open(const char *path, kt_trace **trace);

/* Writes Chrome JSON for Perfetto or chrome://tracing, which kerntime reads back to the same nanosecond.
 * The file appears whole or not at all. It replaces only an earlier such export, which is kept as NAME.old. */
KT_API kt_status kt_trace_save_chrome(const kt_trace *trace, const char *path);

KT_API void kt_trace_destroy(kt_trace *trace);

#ifdef __cplusplus
}
#endif

#endif
