/* Fails each allocation in turn:
 *
 *     for (failing_allocator failing = {0}; failing_next(&failing);)
 *         run_with(failing_allocator_of(&failing));
 */
#ifndef KT_TESTS_SUPPORT_FAILING_ALLOCATOR_H
#define KT_TESTS_SUPPORT_FAILING_ALLOCATOR_H

#include <kerntime/base.h>

#include <stdatomic.h>
#include <stdlib.h>

typedef struct failing_allocator {
    atomic_int calls, live;
    int failing_call;
} failing_allocator;

static inline void *failing_reallocate(void *user, void *memory, size_t size)
{
    failing_allocator *failing = user;
    if (!size) {
        failing->live -= memory != NULL;
        free(memory);
        return NULL;
    }
    if (++failing->calls == failing->failing_call)
        return NULL;
    failing->live += memory == NULL;
    return realloc(memory, size);
}

static inline kt_allocator failing_allocator_of(failing_allocator *failing)
{
    return (kt_allocator){failing_reallocate, failing};
}

/* False once a run has ended before its allocation could fail. */
static inline bool failing_next(failing_allocator *failing)
{
    return atomic_exchange(&failing->calls, 0) >= failing->failing_call++;
}

#endif
