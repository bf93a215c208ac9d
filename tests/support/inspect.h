/* Looking at what a profiler produced: its diagnostics, its frames and its trace. */
#ifndef KT_TESTS_SUPPORT_INSPECT_H
#define KT_TESTS_SUPPORT_INSPECT_H

#include "base/os/thread.h"
#include "trace/trace.h"

#include <kerntime/kerntime.h>

/* Collects diagnostics. Pass catch_into(&caught) as a desc's log. */
typedef struct caught {
    kt_mutex lock;
    unsigned count;
    kt_diagnostic id; /* these two are the latest one's */
    char message[1024];
} caught;

kt_log catch_into(caught *caught);

/* Ends the frame and polls until it comes, without waiting for any device itself. Fails the test after a minute. */
const kt_frame *await_frame(kt_profiler *profiler);

/* The frame's tree as "a(b,c?),d", where ? marks a scope that has no time. Valid until the next call. */
const char *tree_of(const kt_frame *frame);

/* The first scope with this label; fails the test if there is none. */
const kt_scope_result *scope_named(const kt_frame *frame, const char *label);

static inline int64_t gpu_ns(const kt_scope_result *scope)
{
    return scope->end_ns - scope->start_ns;
}

/* A null name matches any. */
size_t count_events(const kt_trace *trace, kt_event_kind kind, const char *name);
const kt_event *event_named(const kt_trace *trace, kt_event_kind kind, const char *name);

/* The sum of the values of one kind of mark, such as KT_EVENT_DROPPED. */
int64_t sum_marks(const kt_trace *trace, kt_event_kind kind);

#endif
