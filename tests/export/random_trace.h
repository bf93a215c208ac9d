#ifndef KT_TESTS_EXPORT_RANDOM_TRACE_H
#define KT_TESTS_EXPORT_RANDOM_TRACE_H

#include "trace/trace.h"

/* A finished trace of two ranks with every kind of event, in which spans overlap in every way. */
kt_trace *random_trace(uint64_t seed, size_t event_count);

#endif
