/* The steps of kt_trace_finish, for a trace whose events come a part at a time. */
#ifndef KT_TRACE_FINISH_H
#define KT_TRACE_FINISH_H

#include "trace/trace.h"

/* Settles the processes and tracks. *shifts gets what puts each process on the first one's clock, for the caller to
 * free with the trace's allocator, or null if they share one. */
kt_status kt_finish_definitions(kt_trace *trace, int64_t **shifts);

/* Its first step: moves the tracks of a GPU that several APIs saw to one of its devices. The others keep none. */
kt_status kt_join_devices(kt_trace *trace);

/* Shifts the events that have come since the counts were taken. */
void kt_shift_events(kt_trace *trace, kt_event_counts since, const int64_t *shifts);

/* Sorts the events, sets the extent and resolves the links, which these three do one by one. */
kt_status kt_finish_events(kt_trace *trace);
kt_status kt_sort_events(kt_trace *trace);
void kt_widen_extent(kt_trace *trace);
kt_status kt_resolve_links(kt_trace *trace);

#endif
