/* A GPU operation's operator, in terms that stay the same when another library or another maker's card runs it. */
#ifndef KT_ANALYSIS_COMPARE_OPERATORS_H
#define KT_ANALYSIS_COMPARE_OPERATORS_H

#include "trace/trace.h"

/* The text lasts until the visitor returns. The shapes are as kt_put_shapes writes them, or "". */
typedef kt_status kt_operator_visitor(void *user, const kt_event *work, const char *name, const char *shapes);

/* Shows it each of the shard's own timed operations that has an operator. */
kt_status kt_visit_operators(const kt_trace *shard, kt_operator_visitor *visit, void *user);

#endif
