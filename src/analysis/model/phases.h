/* The part of a training or serving step that work belongs to. docs/definitions.md has the rules. */
#ifndef KT_ANALYSIS_MODEL_PHASES_H
#define KT_ANALYSIS_MODEL_PHASES_H

#include "analysis/model/model.h"

/* What the trace shows around one launch. Which kt_phase some of them mean depends on what else the run has. */
typedef enum kt_phase_sign {
    KT_SIGN_NONE,    /* the forward pass, in a run that has a backward pass */
    KT_SIGN_UNKNOWN, /* an upload, work with no launch call, or a graph's whose capture is unknown */
    KT_SIGN_FORWARD,
    KT_SIGN_BACKWARD,
    KT_SIGN_OPTIMIZER,
    KT_SIGN_OPTIMIZER_KERNEL, /* by the kernel's name alone */
    KT_SIGN_AFTER_BACKWARD,   /* and before the next layer: the optimizer, in a run that shows no other */
    KT_SIGN_MAYBE_DECODE,     /* in a run that has a prefill: the word has other meanings */
    KT_SIGN_PREFILL,
    KT_SIGN_DECODE,
    KT_SIGN_MIXED,
    KT_SIGN_COUNT
} kt_phase_sign;

/* The kt_phase_sign of each GPU event, in the model's workspace. */
uint8_t *kt_find_phase_signs(const kt_model *model);

/* Whether any work is of a backward pass or an optimizer. It takes a pass over the trace. */
bool kt_is_training(const kt_model *model);

#endif
