/* What becomes of the traces of earlier runs when a new one takes their name. */
#ifndef KT_TRACE_EARLIER_H
#define KT_TRACE_EARLIER_H

#include "base/os/file.h"

/* Fails unless a trace may take this name: what has it now, if anything, is a trace or empty. What is gzipped
 * counts as a trace if its name says so. */
kt_status kt_check_trace_name(const char *path);

/* The run that began the trace, as kt_run_id gave it, or KT_ABSENT. */
int64_t kt_run_of_trace(const char *path);

/* The name under which the trace at `path` is to be kept: NAME.old. The trace of a run that failed does not push out
 * that of one that did not, and becomes NAME.failed.old. It is "" if there is nothing to keep. */
kt_status kt_name_kept_trace(const char *path, char kept[KT_PATH_SIZE]);

/* Renames it so. */
kt_status kt_keep_trace(const char *path, char kept[KT_PATH_SIZE]);

/* Says of a finished trace that its run failed, or had no GPU work. One that is gzipped stays as it is. */
void kt_mark_failed_run(const char *path);

/* Keeps the traces that the pattern gave in an earlier job and that no rank of this one will replace. Call
 * it while `own_path` is still there. Traces of `run`, which may be KT_ABSENT, stay. Returns how many. */
size_t kt_keep_stale_ranks(const char *pattern, const char *own_path, int64_t run);

/* The name for a writer that finds `path` held by another, such as run.3fa91c07.ktrace. */
void kt_name_file_beside(const char *path, uint32_t writer, char name[KT_PATH_SIZE]);

/* Visits the traces of that run with such names, in name order, until one fails. */
kt_status kt_visit_files_beside(const char *path, int64_t run, kt_status (*visit)(void *user, const char *path),
                                void *user);

/* Keeps the finished ones, which would be read as part of the next one. */
void kt_keep_files_beside(const char *path, int64_t run);

#endif
