#include "inject/vulkan/library.h"

#include "inject/vulkan/layer.h"

#include <sched.h>

#define TAKER_LIMIT 16

static struct taker {
    void *_Atomic user; /* null while the place is free */
    _Atomic kt_vk_submit_taker take;
    atomic_uint caller_count;
} takers[TAKER_LIMIT];

static void withdraw(const void *user)
{
    for (struct taker *taker = takers; taker < takers + TAKER_LIMIT; taker++) {
        if (atomic_load(&taker->user) != user)
            continue;
        atomic_store(&taker->take, NULL);
        while (atomic_load(&taker->caller_count))
            sched_yield();
        atomic_store(&taker->user, NULL);
    }
}

/* A layer above this one would see each submit twice, and may have put handles of its own in it. */
void kt_layer_offer_submits(void *user, PFN_vkQueueSubmit first_in_chain, kt_vk_submit_taker take)
{
    if (!take)
        withdraw(user);
    if (!take || first_in_chain != kt_layer_QueueSubmit)
        return;
    for (struct taker *taker = takers; taker < takers + TAKER_LIMIT; taker++) {
        if (atomic_compare_exchange_strong(&taker->user, &(void *){NULL}, user)) {
            atomic_store(&taker->take, take);
            return;
        }
    }
}

bool kt_layer_offer_submit(const kt_vk_submit_call *call, uint32_t family, VkResult *result)
{
    bool is_taken = false;
    for (struct taker *taker = takers; !is_taken && taker < takers + TAKER_LIMIT; taker++) {
        if (!atomic_load_explicit(&taker->take, memory_order_relaxed))
            continue;
        atomic_fetch_add(&taker->caller_count, 1);
        kt_vk_submit_taker take = atomic_load(&taker->take);
        is_taken = take && take(taker->user, call->queue, family, call->count, call->submits, call->submits2,
                                call->fence, result);
        atomic_fetch_sub(&taker->caller_count, 1);
    }
    return is_taken;
}
