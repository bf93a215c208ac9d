/* A queue for each of the program's threads. Adding an entry is a few stores, with a lock only once a block. */
#ifndef KT_INJECT_CUDA_THREADS_H
#define KT_INJECT_CUDA_THREADS_H

#include "inject/cuda/polls.h"

#define ENTRY_TEXT_LIMIT 4096 /* longer text is cut */

typedef enum entry_type {
    ENTRY_CALL,  /* `id` is CUPTI's correlation id */
    ENTRY_PUSH,  /* `id` is the depth in its domain */
    ENTRY_POP,   /* likewise */
    ENTRY_START, /* `id` is the range's, which any thread may end */
    ENTRY_END,   /* likewise */
    ENTRY_MARK,
    ENTRY_THREAD_NAME, /* `id` is the thread's */
} entry_type;

/* Its text follows it, or a call's edges do. */
typedef struct thread_entry {
    uint16_t size;
    uint8_t type;
    bool owes_kernel; /* a call that put a kernel in a stream */
    uint32_t id;
    uint32_t stack, edge_count; /* of a call */
    uint64_t ticks, end_ticks;
    const void *subject; /* what was called, or the NVTX domain */
} thread_entry;

static inline const char *entry_text(const thread_entry *entry)
{
    return (const char *)(entry + 1);
}

/* What the draining side knows of a thread. */
typedef struct thread_source {
    uint32_t track;
    KT_ARRAY(struct open_range) pushed;
    poll_run polls;
} thread_source;

/* An entry that finds no room is counted as dropped. Null text adds none. */
void threads_add(thread_entry entry, const void *tail, size_t size);
void threads_add_text(thread_entry entry, const char *text);

/* Hands over the entries so far, each thread's in order, and names the threads that have exited. One at a time. */
void threads_drain(void (*take)(thread_source *source, const thread_entry *entry, const kt_tick_scale *scale),
                   void (*exited)(thread_source *source));

/* Every thread that has been drained. Not during a drain. */
void threads_visit(void (*visit)(thread_source *source));

/* In a forked child that starts afresh. */
void threads_forget_parent(void);

#endif
