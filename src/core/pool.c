#include "core/pool.h"

#define CHANGE (UINT64_C(1) << 32)

kt_status kt_pool_init(kt_pool *pool, uint32_t limit, const kt_allocator *allocator)
{
    pool->limit = limit;
    pool->items = kt_allocate(allocator, limit, sizeof(kt_pooled *));
    return pool->items ? KT_OK : kt_fail_memory();
}

static uint64_t changed(uint64_t free, uint32_t first)
{
    return (free + CHANGE) / CHANGE * CHANGE | first;
}

static void hand_out(kt_pool *pool, kt_pooled *item)
{
    atomic_store_explicit(&item->references, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&pool->in_use, 1, memory_order_relaxed);
}

kt_pooled *kt_pool_take(kt_pool *pool)
{
    for (uint64_t free = atomic_load(&pool->free); (uint32_t)free;) {
        kt_pooled *item = pool->items[(uint32_t)free - 1];
        if (atomic_compare_exchange_weak(&pool->free, &free, changed(free, atomic_load(&item->next_free)))) {
            hand_out(pool, item);
            return item;
        }
    }
    return NULL;
}

bool kt_pool_adopt(kt_pool *pool, kt_pooled *item)
{
    item->index = atomic_load(&pool->count);
    do {
        if (item->index == pool->limit)
            return false;
    } while (!atomic_compare_exchange_weak(&pool->count, &item->index, item->index + 1));
    pool->items[item->index] = item;
    hand_out(pool, item);
    return true;
}

void kt_pool_return(kt_pool *pool, kt_pooled *item)
{
    atomic_fetch_sub_explicit(&pool->in_use, 1, memory_order_relaxed);
    uint64_t free = atomic_load(&pool->free);
    do
        atomic_store_explicit(&item->next_free, (uint32_t)free, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(&pool->free, &free, changed(free, item->index + 1)));
}
