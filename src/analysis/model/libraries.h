#ifndef KT_ANALYSIS_MODEL_LIBRARIES_H
#define KT_ANALYSIS_MODEL_LIBRARIES_H

#include "trace/stacks.h"

/* Whether a frame is in the user's own code, by its file and binary. docs/stacks.md has the rule. */
bool kt_is_users_frame(const kt_stack_frame *frame);

/* Whether nothing that a frame calls can be known for the user's: it is an entry into JAX, in a trace that has only
 * the base names of files. */
bool kt_hides_callees(const kt_stack_frame *frame);

#endif
