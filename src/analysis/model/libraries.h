#ifndef KT_ANALYSIS_MODEL_LIBRARIES_H
#define KT_ANALYSIS_MODEL_LIBRARIES_H

#include "trace/stacks.h"

/* Whether a frame is in the user's own code, by its file and binary. docs/stacks.md has the rule. */
bool kt_is_users_frame(const kt_stack_frame *frame);

#endif
