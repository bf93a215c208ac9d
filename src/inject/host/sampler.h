/* Samples what the threads that make API calls do between them, as KT_EVENT_STACK_SAMPLE. It has a thread of its own,
 * which starts with the first call. */
#ifndef KT_INJECT_HOST_SAMPLER_H
#define KT_INJECT_HOST_SAMPLER_H

#include "inject/host/cpython.h"
#include "trace/stream.h"

/* Once for the recorder's stream, and again for that of a forked child. `python` must last. */
void kt_host_sampler_start(kt_stream *stream, const kt_cpython *python);

/* Adds the last samples. */
void kt_host_sampler_stop(void);

/* After a stop, once the stream has joined another session. */
void kt_host_sampler_resume(void);

/* The calling thread has just ended a call. Its samples are to be of this Python thread's frames, or with 0, native. */
void kt_host_sampler_after_call(uintptr_t python_thread);

/* Optional: it needs no samples until then. */
void kt_host_sampler_before_call(void);

#endif
