/* Which stream and event a call of the driver names, and what it does with them. */
#ifndef KT_INJECT_CUDA_ARGUMENTS_H
#define KT_INJECT_CUDA_ARGUMENTS_H

#include "inject/cuda/driver.h"

typedef enum call_action {
    ACTION_NONE,
    ACTION_GIVE_WORK,
    ACTION_RECORD_EVENT,
    ACTION_HOLD_STREAM, /* until an event is set */
    ACTION_AWAIT_STREAM,
    ACTION_AWAIT_EVENT,
    ACTION_POLL_STREAM,
    ACTION_POLL_EVENT,

    ACTION_CREATE_STREAM,
    ACTION_BEGIN_CAPTURE,
    ACTION_END_CAPTURE,
} call_action;

call_action arguments_action(CUpti_CallbackId id);

/* Never null: a default stream is CU_STREAM_LEGACY or CU_STREAM_PER_THREAD. */
CUstream arguments_stream(CUpti_CallbackId id, const void *parameters);

CUevent arguments_event(CUpti_CallbackId id, const void *parameters);

/* For ACTION_CREATE_STREAM: whether it keeps order with the legacy stream. */
bool arguments_ask_for_blocking(const void *parameters);

#endif
