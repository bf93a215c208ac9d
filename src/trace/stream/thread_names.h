/* The names of a process's threads. Those of threads that have gone are forgotten, so that a program that keeps
 * starting threads takes no more memory for it. Not thread-safe. */
#ifndef KT_TRACE_STREAM_THREAD_NAMES_H
#define KT_TRACE_STREAM_THREAD_NAMES_H

#include "base/map.h"

typedef struct kt_named_thread {
    char *name;
    uint32_t id;
    bool has_gone;
} kt_named_thread;

/* Set both allocators and leave the rest zero. */
typedef struct kt_thread_names {
    KT_ARRAY(kt_named_thread) threads;
    kt_map places; /* by id, each plus 1 */
    int64_t next_sweep_ns;
} kt_thread_names;

/* With a null name a thread keeps the one that it has, or else gets the system's. False when memory runs out. */
bool kt_thread_names_set(kt_thread_names *names, uint32_t id, const char *name);

/* "" for one that is not known. Valid until the names are changed. */
const char *kt_thread_names_get(const kt_thread_names *names, uint32_t id);

/* Call it often. A name outlasts its thread by seconds, for the sake of work that is delivered late. */
void kt_thread_names_sweep(kt_thread_names *names, int64_t now_ns);
void kt_thread_names_free(kt_thread_names *names);

#endif
