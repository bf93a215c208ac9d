/* A bounded set of reference-counted items that any thread takes and returns with no lock.
 * Items live as long as the pool, and begin with a kt_pooled. */
#ifndef KT_CORE_POOL_H
#define KT_CORE_POOL_H

#include "base/memory.h"

#include <stdatomic.h>

typedef struct kt_pooled {
    uint32_t index;
    _Atomic uint32_t references;
    _Atomic uint32_t next_free; /* 1 + its index, or 0 */
} kt_pooled;

typedef struct kt_pool {
    kt_pooled **items;
    uint32_t limit;
    _Atomic uint32_t count, in_use;
    _Atomic uint64_t free; /* the first free item in the low half; the high half counts changes, against ABA */
} kt_pool;

kt_status kt_pool_init(kt_pool *pool, uint32_t limit, const kt_allocator *allocator);

/* A free item with one reference, or null. */
kt_pooled *kt_pool_take(kt_pool *pool);

/* Adds a new item with one reference. False if the pool is at its limit. */
bool kt_pool_adopt(kt_pool *pool, kt_pooled *item);

/* Makes an item that has no references free again. */
void kt_pool_return(kt_pool *pool, kt_pooled *item);

/* The last eighth of a pool is kept for ending scopes, so that begins cannot starve the ends. */
static inline bool kt_pool_has_room(const kt_pool *pool, bool is_for_begin)
{
    return atomic_load_explicit(&pool->in_use, memory_order_relaxed) <
           pool->limit - (is_for_begin ? pool->limit / 8 : 0);
}

static inline void kt_pooled_retain(kt_pooled *item)
{
    atomic_fetch_add_explicit(&item->references, 1, memory_order_relaxed);
}

/* True if that was the last reference. */
static inline bool kt_pooled_release(kt_pooled *item)
{
    return atomic_fetch_sub_explicit(&item->references, 1, memory_order_acq_rel) == 1;
}

#endif
