/* The names of KT_EVENT_STACK_SAMPLE: what a thread was doing when it was seen. They are stored in trace files.
 *
 * A thread is sampled once it has made an API call, and only while some time has passed since its last one ended. A
 * sample's span goes back to the previous sample or to the end of that call, so the last moment of a gap has none, and
 * a short gap may have none at all. A sample may lie inside a slow call, and its stack may be 0. Samples of one thread
 * overlap only if it uses several APIs. */
#ifndef KT_TRACE_THREAD_STATES_H
#define KT_TRACE_THREAD_STATES_H

#define KT_STATE_RUNNING "running"
#define KT_STATE_COLLECTING "collecting garbage"
#define KT_STATE_GIL "waiting for the GIL"
#define KT_STATE_LOCK "waiting for a lock" /* or for a condition, a queue or a thread */
#define KT_STATE_SLEEPING "sleeping"
#define KT_STATE_READING "reading" /* blocked on a file, a pipe or a socket */
#define KT_STATE_WRITING "writing"
#define KT_STATE_POLLING "waiting for input"
#define KT_STATE_CHILD "waiting for a child process"
#define KT_STATE_WAITING "waiting" /* for anything else */

#endif
