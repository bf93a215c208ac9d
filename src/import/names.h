/* What the names in other profilers' traces say about their events. */
#ifndef KT_IMPORT_NAMES_H
#define KT_IMPORT_NAMES_H

#include "trace/source.h"

bool kt_starts_with(const char *text, const char *prefix);

/* The KT_KEY_DIRECTION that a copy's name gives, or null. */
const char *kt_direction_of(const char *name);

/* Gives each mangled C++ name among the strings a readable one. */
kt_status kt_demangle_strings(kt_tables *tables, kt_renaming *renaming);

/* Replaces the mangled C++ names of a trace's operations by readable ones. */
kt_status kt_demangle_operations(kt_trace *trace);

#endif
