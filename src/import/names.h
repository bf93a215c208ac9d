/* What the names in other profilers' traces say about their events. */
#ifndef KT_IMPORT_NAMES_H
#define KT_IMPORT_NAMES_H

#include "trace/trace.h"

bool kt_starts_with(const char *text, const char *prefix);

/* The KT_KEY_DIRECTION that a copy's name gives, or null. */
const char *kt_direction_of(const char *name);

/* Replaces the mangled C++ names of a trace's operations by readable ones. */
kt_status kt_demangle_operations(kt_trace *trace);

#endif
