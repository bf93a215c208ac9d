/* Joins the polls of a busy loop into one call, with KT_KEY_POLLS. For the draining side. */
#ifndef KT_INJECT_CUDA_POLLS_H
#define KT_INJECT_CUDA_POLLS_H

#include "trace/stream.h"

/* A thread's latest polls, which are not yet written. */
typedef struct poll_run {
    kt_record call;
    int64_t count;
} poll_run;

void polls_add(poll_run *run, const kt_record *poll);

/* When the thread does anything else, or a poll has news. */
void polls_end(poll_run *run);

/* Ends a run that has gone on, or lain, for so long that a crash should not lose it. */
void polls_end_if_old(poll_run *run);

#endif
