/* The native stack of another thread of this process, by way of `record`. For the sampler's thread. */
#ifndef KT_INJECT_HOST_NATIVE_SAMPLES_H
#define KT_INJECT_HOST_NATIVE_SAMPLES_H

#include "inject/host/thread_state.h"
#include "trace/stream.h"

/* Once for the recorder's stream, and again for each later session or that of a forked child. */
void kt_native_samples_start(kt_stream *stream);

typedef struct kt_native_sample {
    uint32_t stack;   /* 0 if it could not be read */
    bool has_stopped; /* which wakes a thread that waits, for a moment */
    long cut_call;    /* by that stop, as for kt_thread_state_of */
} kt_native_sample;

/* It takes a fraction of a millisecond as a rule. `may_add` is as for kt_native_stack. */
kt_native_sample kt_sample_native_thread(uint32_t thread, const kt_thread_state *state, bool may_add);

#endif
