/* What the names in other profilers' traces say about their events. */
#ifndef KT_IMPORT_NAMES_H
#define KT_IMPORT_NAMES_H

#include "trace/trace.h"

bool kt_starts_with(const char *text, const char *prefix);

/* "cuda" or "rocm" for the name of a call of theirs, else null. */
const char *kt_api_of_call(const char *name);
kt_event_kind kt_kind_of_call(const char *name);

/* Whether a kernel is one of a collective communication library's. */
bool kt_is_collective_kernel(const char *name);

/* The KT_KEY_COLLECTIVE that a kernel's or a collective's name gives, or null. */
const char *kt_collective_of(const char *name);

/* The KT_KEY_DIRECTION that a copy's name gives, or null. */
const char *kt_direction_of(const char *name);

/* Replaces the mangled C++ names of a trace's operations by readable ones. */
kt_status kt_demangle_operations(kt_trace *trace);

#endif
