/* An allocator for tests that fail each allocation in turn, and then look for leaks. */
#ifndef KT_TESTS_SUPPORT_SCARCE_H
#define KT_TESTS_SUPPORT_SCARCE_H

#include <kerntime/base.h>

#include <stdlib.h>

typedef struct scarcity {
    _Atomic long calls, live_blocks;
    long failing_call; /* from 1; 0 for none */
    bool keeps_failing;
} scarcity;

/* A kt_allocator's function, with a scarcity as its user. */
static inline void *reallocate_scarcely(void *user, void *memory, size_t size)
{
    scarcity *supply = user;
    if (!size) {
        supply->live_blocks -= memory != NULL;
        free(memory);
        return NULL;
    }
    long call = ++supply->calls;
    if (supply->failing_call && (supply->keeps_failing ? call >= supply->failing_call : call == supply->failing_call))
        return NULL;
    supply->live_blocks += memory == NULL;
    return realloc(memory, size);
}

#endif
