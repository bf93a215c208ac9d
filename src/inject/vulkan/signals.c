#include "inject/vulkan/signals.h"

#include "backend/vulkan/chain.h"
#include "inject/vulkan/objects.h"

/* Of one timeline semaphore. What lies further back has long been reached, so a wait for it holds nothing up. */
#define SIGNAL_LIMIT 1024

/* An object's `extra` is an array of these, in order of value. A fence or a binary semaphore has one at most. */
typedef struct kt_layer_signal {
    uint64_t value;
    int64_t number;              /* 0 if no queue gives it */
    const kt_layer_queue *queue; /* that does */
    bool is_awaited;             /* a queue waits for this value, and nothing has been told to reach it yet */
    bool is_seen;                /* by the host */
} kt_layer_signal;

static int64_t new_number(void)
{
    static _Atomic int64_t latest;
    return atomic_fetch_add_explicit(&latest, 1, memory_order_relaxed) + 1;
}

/* An object's signals. These need the device's lock. */

static kt_layer_signal *signals_of(const kt_layer_object *object)
{
    return object->extra;
}

/* Null if it is not known. */
static kt_layer_object *find(kt_layer_device *device, kt_layer_point *point)
{
    kt_layer_object *object = point->handle ? kt_layer_find(device, point->type, point->handle) : NULL;
    if (object && !object->signals.is_timeline)
        point->value = 1;
    return object;
}

/* The place of the first with this value or more. */
static uint32_t seek(const kt_layer_object *object, uint64_t value)
{
    uint32_t place = object->signals.count;
    while (place && signals_of(object)[place - 1].value >= value)
        place--;
    return place;
}

/* Null when memory runs out. */
static kt_layer_signal *insert(kt_layer_object *object, kt_layer_signal added)
{
    if (!object->signals.is_timeline)
        object->signals.count = 0;
    if (object->signals.count == SIGNAL_LIMIT) {
        object->signals.count = SIGNAL_LIMIT / 2;
        object->signals.floor = signals_of(object)[SIGNAL_LIMIT / 2 - 1].value;
        memcpy(object->extra, signals_of(object) + SIGNAL_LIMIT / 2, SIGNAL_LIMIT / 2 * sizeof added);
    }
    uint32_t count = object->signals.count;
    if (count == object->signals.capacity) {
        void *grown = kt_reallocate(NULL, object->extra, (2 * (size_t)count + 1) * sizeof added);
        if (!grown)
            return NULL;
        object->extra = grown;
        object->signals.capacity = 2 * count + 1;
    }
    uint32_t place = seek(object, added.value);
    memmove(signals_of(object) + place + 1, signals_of(object) + place, (count - place) * sizeof added);
    object->signals.count++;
    signals_of(object)[place] = added;
    return signals_of(object) + place;
}

/* The first that reaches the value, or null. */
static kt_layer_signal *satisfier(const kt_layer_object *object, uint64_t value)
{
    for (uint32_t i = seek(object, value); value > object->signals.floor && i < object->signals.count; i++)
        if (!signals_of(object)[i].is_awaited)
            return &signals_of(object)[i];
    return NULL;
}

/* The last that does not pass the value, or null. */
static kt_layer_signal *latest_reached(const kt_layer_object *object, uint64_t value)
{
    uint32_t end = value == UINT64_MAX ? object->signals.count : seek(object, value + 1);
    return end && !signals_of(object)[end - 1].is_awaited ? &signals_of(object)[end - 1] : NULL;
}

static void plan(kt_layer_queue *queue, kt_event_kind kind, int64_t number)
{
    if (!kt_array_push(&queue->edges, (kt_layer_edge){kind, number}))
        queue->has_lost_edges = true;
}

/* With no queue it comes from outside. Waits that were submitted first already have numbers, which it sets too. */
static void add_signal(kt_layer_object *object, kt_layer_queue *queue, uint64_t value)
{
    for (uint32_t i = object->signals.count; object->signals.awaited_count && i--;) {
        kt_layer_signal *awaited = &signals_of(object)[i];
        if (!awaited->is_awaited || awaited->value > value)
            continue;
        if (queue)
            plan(queue, KT_EVENT_SIGNAL, awaited->number);
        *awaited = (kt_layer_signal){.value = awaited->value, .number = queue ? awaited->number : 0, .queue = queue};
        object->signals.awaited_count--;
    }
    if (queue && !queue->is_signalling) {
        queue->is_signalling = true;
        queue->latest_signal = new_number();
        plan(queue, KT_EVENT_SIGNAL, queue->latest_signal);
    }
    insert(object, (kt_layer_signal){.value = value, .number = queue ? queue->latest_signal : 0, .queue = queue});
}

/* Submits */

void kt_layer_plan_wait(kt_layer_device *device, kt_layer_queue *queue, kt_layer_point point)
{
    kt_lock(&device->lock);
    kt_layer_object *object = find(device, &point);
    const kt_layer_signal *signal = object ? satisfier(object, point.value) : NULL;
    if (object && !signal && object->signals.is_timeline && point.value > object->signals.floor) {
        signal = insert(object, (kt_layer_signal){.value = point.value, .number = new_number(), .is_awaited = true});
        object->signals.awaited_count += signal != NULL;
    }
    if (signal && signal->number && signal->queue != queue) /* a queue's own order says the rest */
        plan(queue, KT_EVENT_WAIT, signal->number);
    if (object && !object->signals.is_timeline)
        object->signals.count = 0;
    kt_unlock(&device->lock);
}

static void set(kt_layer_device *device, kt_layer_queue *queue, kt_layer_point point)
{
    if (!point.handle)
        return;
    kt_lock(&device->lock);
    kt_layer_object *object = find(device, &point);
    if (object)
        add_signal(object, queue, point.value);
    kt_unlock(&device->lock);
}

void kt_layer_plan_signal(kt_layer_device *device, kt_layer_queue *queue, kt_layer_point point)
{
    set(device, queue, point);
}

void kt_layer_signal_from_outside(kt_layer_device *device, kt_layer_point point)
{
    set(device, NULL, point);
}

void kt_layer_share_signal(kt_layer_device *device, const kt_layer_queue *queue, VkFence fence)
{
    kt_layer_point point = kt_layer_fence_point(fence);
    kt_lock(&device->lock);
    kt_layer_object *object = find(device, &point);
    if (object)
        insert(object, (kt_layer_signal){.value = point.value, .number = queue->latest_signal, .queue = queue});
    kt_unlock(&device->lock);
}

static void record(kt_layer_device *device, kt_event_kind kind, uint32_t track, int64_t ns, int64_t number)
{
    kt_stream_add(kt_layer_stream(device), &(kt_record){.kind = kind, .track = track, .start_ns = ns, .value = number});
}

/* The waits come before the call's work and the signals after it. */
void kt_layer_record_edges(kt_layer_device *device, kt_layer_queue *queue, int64_t call_start_ns, VkResult result)
{
    bool is_wanted = queue->edges.count && result == VK_SUCCESS && kt_stream_is_recording(kt_layer_stream(device));
    const kt_vk_queue *used = is_wanted ? kt_layer_use_queue(device, queue) : NULL;
    for (size_t i = 0; used && i < queue->edges.count; i++) {
        kt_layer_edge edge = queue->edges.items[i];
        record(device, edge.kind, used->core->replay.track, call_start_ns + (edge.kind == KT_EVENT_SIGNAL),
               edge.number);
    }
    if (queue->has_lost_edges)
        kt_stream_count(kt_layer_stream(device), KT_EVENT_DROPPED, "out of memory", -1);
    queue->edges.count = 0;
    queue->is_signalling = queue->has_lost_edges = false;
}

/* The host */

static void record_host_wait(kt_layer_device *device, int64_t call_start_ns, int64_t number)
{
    record(device, KT_EVENT_WAIT, kt_profiler_thread_track(device->vk->gpu.profiler), call_start_ns + 2, number);
}

bool kt_layer_see(kt_layer_device *device, kt_layer_point point, kt_layer_sighting how, int64_t call_start_ns)
{
    kt_lock(&device->lock);
    const kt_layer_object *object = find(device, &point);
    kt_layer_signal *signal = !object                     ? NULL
                              : how == KT_SEEN_BY_READING ? latest_reached(object, point.value)
                                                          : satisfier(object, point.value);
    int64_t number = signal && (how == KT_SEEN_BY_WAIT || !signal->is_seen) ? signal->number : 0;
    if (signal)
        signal->is_seen = true;
    kt_unlock(&device->lock);
    if (number && kt_stream_is_recording(kt_layer_stream(device)))
        record_host_wait(device, call_start_ns, number);
    return number;
}

void kt_layer_see_idle(kt_layer_device *device, const kt_layer_queue *queue, int64_t call_start_ns)
{
    const kt_vk_queue *used = kt_vk_find_queue(device->vk, queue->handle);
    if (!used || !kt_stream_is_recording(kt_layer_stream(device)))
        return;
    int64_t number = new_number();
    record(device, KT_EVENT_SIGNAL, used->core->replay.track, call_start_ns + 1, number);
    record_host_wait(device, call_start_ns, number);
}

/* Objects */

VkResult kt_layer_CreateFence(VkDevice handle, const VkFenceCreateInfo *info, const VkAllocationCallbacks *allocator,
                              VkFence *fence)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    VkResult result = device->next.CreateFence(handle, info, allocator, fence);
    if (result == VK_SUCCESS)
        kt_layer_remember(device, (uint64_t)*fence, (kt_layer_object){.type = VK_OBJECT_TYPE_FENCE});
    return result;
}

VkResult kt_layer_CreateSemaphore(VkDevice handle, const VkSemaphoreCreateInfo *info,
                                  const VkAllocationCallbacks *allocator, VkSemaphore *semaphore)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    VkResult result = device->next.CreateSemaphore(handle, info, allocator, semaphore);
    const VkSemaphoreTypeCreateInfo *type = kt_vk_chain_find(info->pNext, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    kt_layer_object object = {.type = VK_OBJECT_TYPE_SEMAPHORE};
    object.signals.is_timeline = type && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE;
    object.signals.floor = object.signals.is_timeline ? type->initialValue : 0;
    if (result == VK_SUCCESS)
        kt_layer_remember(device, (uint64_t)*semaphore, object);
    return result;
}

VkResult kt_layer_SignalSemaphore(VkDevice handle, const VkSemaphoreSignalInfo *info)
{
    kt_layer_device *device = kt_layer_device_of(handle);
    kt_layer_signal_from_outside(device, kt_layer_semaphore_point(info->semaphore, info->value));
    return device->next.SignalSemaphore(handle, info);
}
