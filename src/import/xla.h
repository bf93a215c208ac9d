/* What XLA's profiler says of GPU work, in the same words whether it writes an XPlane or Chrome JSON. */
#ifndef KT_IMPORT_XLA_H
#define KT_IMPORT_XLA_H

#include "trace/trace.h"

/* Each is text such as "regs:32 grid:66,2,1", or "". */
typedef struct kt_xla_details {
    const char *kernel, *copy, *fill;
    bool is_in_graph;
} kt_xla_details;

/* Gives an operation that has its name a kind and a detail. */
kt_status kt_xla_describe(kt_tables *tables, const kt_xla_details *details, kt_event *operation);

/* A call is named after the API's function, or else after the operation that it launches. */
kt_event_kind kt_xla_kind_of_call(const char *name, unsigned kind_of_operation);

#endif
