/* What waits for what: semaphores and fences, as the trace's signals and waits.
 *
 * Each signal that a queue is given has a number of its own. An object keeps the numbers of its latest signals, so a
 * wait can name the one that satisfies it. A wait for anything else, such as the host or the display, has none. */
#ifndef KT_INJECT_VULKAN_SIGNALS_H
#define KT_INJECT_VULKAN_SIGNALS_H

#include "inject/vulkan/layer.h"

/* An object with the value that a timeline semaphore is to reach; the value means nothing for the others. */
typedef struct kt_layer_point {
    VkObjectType type;
    uint64_t handle, value;
} kt_layer_point;

static inline kt_layer_point kt_layer_fence_point(VkFence fence)
{
    return (kt_layer_point){VK_OBJECT_TYPE_FENCE, (uint64_t)fence, 0};
}

static inline kt_layer_point kt_layer_semaphore_point(VkSemaphore semaphore, uint64_t value)
{
    return (kt_layer_point){VK_OBJECT_TYPE_SEMAPHORE, (uint64_t)semaphore, value};
}

/* For a submit: the first two before the driver's call, after which another thread may see the signal at once, and the
 * third after it. A point with a null handle is ignored. */
void kt_layer_plan_wait(kt_layer_device *device, kt_layer_queue *queue, kt_layer_point point);
void kt_layer_plan_signal(kt_layer_device *device, kt_layer_queue *queue, kt_layer_point point);
void kt_layer_record_edges(kt_layer_device *device, kt_layer_queue *queue, int64_t call_start_ns, VkResult result);

/* The fence is set with the queue's latest signal, by a submit that is not in the trace. */
void kt_layer_share_signal(kt_layer_device *device, const kt_layer_queue *queue, VkFence fence);

/* It is set by something other than a queue. */
void kt_layer_signal_from_outside(kt_layer_device *device, kt_layer_point point);

typedef enum kt_layer_sighting {
    KT_SEEN_BY_WAIT,    /* the value was waited for */
    KT_SEEN_BY_POLL,    /* it was asked for, which counts only the first time */
    KT_SEEN_BY_READING, /* likewise, but it is the value that was read */
} kt_layer_sighting;

/* The calling thread has seen the point reached, in a call that began at this time. False if that tells nothing. */
bool kt_layer_see(kt_layer_device *device, kt_layer_point point, kt_layer_sighting how, int64_t call_start_ns);

/* Likewise, that the queue is idle. */
void kt_layer_see_idle(kt_layer_device *device, const kt_layer_queue *queue, int64_t call_start_ns);

#endif
