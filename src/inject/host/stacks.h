/* The stacks of the program's threads, as numbers for kt_record.stack. Thread-safe, and it never takes the GIL.
 * A stack that has been seen before costs one walk over its frames, with no lock. */
#ifndef KT_INJECT_HOST_STACKS_H
#define KT_INJECT_HOST_STACKS_H

#include "trace/stream.h"

/* Makes kt_stream_add_call take stacks, and samples the threads that call, unless --no-stacks was given. Once for the
 * recorder's stream, and again for that of a forked child. */
void kt_stacks_start(kt_stream *stream);

/* For each later session that the stream joins. */
void kt_stacks_resume(kt_stream *stream);

/* Where the calling thread is, or 0: its Python frames, or with none, its native ones. One of autograd's threads is
 * taken to be inside the backward() that it serves. The call took about so long, or 0 if that is not known; a slow one
 * is worth a whole native stack. */
uint32_t kt_stack_of_call(int64_t duration_ns);

/* Where another thread is, given its PyThreadState, without stopping it, at a few system calls for each frame. 0 if it
 * cannot be read. A thread that runs on meanwhile may give the frames of two moments, and one that has exited may give
 * its successor's. Unless it may add to the stream's stacks, it gives the outer part that is there already. */
uint32_t kt_stack_of_python_thread(uintptr_t thread, bool may_add);

#endif
