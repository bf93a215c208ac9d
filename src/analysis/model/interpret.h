/* Gives a trace's events their meaning, and mends what cannot have happened where the trace shows how.
 *
 * Whoever loads a trace calls this once, before anything reads it. It works in place and leaves the tables alone, and a
 * second call changes nothing. What it mends carries KT_EVENT_MENDED, which the checks count. */
#ifndef KT_ANALYSIS_MODEL_INTERPRET_H
#define KT_ANALYSIS_MODEL_INTERPRET_H

#include "trace/trace.h"

/* Takes a finished trace. */
kt_status kt_interpret(kt_trace *trace);

/* Work may seem to start this long before its launch, from rounding and from the matching of clocks. */
#define KT_CLOCK_TOLERANCE_NS (10 * KT_MICROSECOND)

/* How long before its launch call an operation starts; 0 or less for one that is in order or has no such call. */
static inline int64_t kt_lead_ns(const kt_trace *trace, const kt_event *event)
{
    const kt_event *launch = kt_is_operation(event->kind) ? kt_launch_of(trace, event) : NULL;
    bool is_comparable = launch && kt_is_call(launch->kind) && !((launch->flags | event->flags) & KT_EVENT_UNTIMED);
    return is_comparable ? launch->start_ns - event->start_ns : 0;
}

/* Its steps, each in the file of its name. They say whether they changed a time. */
kt_status kt_mend_clocks(kt_trace *trace, bool *has_changed);
kt_status kt_mend_durations(kt_trace *trace, bool *has_changed);

#endif
