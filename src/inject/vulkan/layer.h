/* The instances and devices that pass through the layer. */
#ifndef KT_INJECT_VULKAN_LAYER_H
#define KT_INJECT_VULKAN_LAYER_H

#include "backend/vulkan/device.h"
#include "inject/sampling.h"
#include "inject/vulkan/hooks.h"
#include "inject/vulkan/unknown.h"
#include "trace/shaders.h"

/* Instances and devices are found with no lock, by the loader's table pointer, with which every dispatchable object of
 * theirs begins. Their memory is reused and never freed. */
typedef struct kt_layer_entry {
    void *_Atomic key; /* null while it is free */
    struct kt_layer_entry *next;
} kt_layer_entry;

typedef struct kt_layer_list {
    kt_layer_entry *_Atomic first;
    kt_mutex lock;
} kt_layer_list;

/* An entry of `size` bytes, zero after its kt_layer_entry, that is not yet anyone's; or null. */
void *kt_layer_list_take(kt_layer_list *list, size_t size);

static inline void *kt_layer_key_of(const void *dispatchable)
{
    return *(void *const *)dispatchable;
}

static inline void *kt_layer_list_find(kt_layer_list *list, const void *dispatchable)
{
    void *key = kt_layer_key_of(dispatchable);
    kt_layer_entry *entry = atomic_load_explicit(&list->first, memory_order_acquire);
    while (entry && atomic_load_explicit(&entry->key, memory_order_acquire) != key)
        entry = entry->next;
    return entry;
}

typedef struct kt_layer_instance {
    kt_layer_entry entry;
    VkInstance handle;
    PFN_vkGetInstanceProcAddr next_get;
    PFN_vkDestroyInstance next_destroy;
    uint32_t api_version;
    bool is_recorded;
    bool has_properties2; /* which the device extensions that we add depend on */
} kt_layer_instance;

/* Where the labels of one queue stand with respect to --trigger. */
typedef struct kt_layer_nesting {
    int32_t depth;
    int32_t trigger_depth; /* just outside the trigger's label */
    bool is_in_trigger;
} kt_layer_nesting;

typedef struct kt_layer_edge {
    kt_event_kind kind;
    int64_t number;
} kt_layer_edge;

typedef struct kt_layer_queue {
    VkQueue handle;
    uint32_t family, index;
    kt_layer_nesting command_labels, queue_labels;
    bool holds_trigger;
    KT_ARRAY(kt_layer_edge) edges;      /* of the submit that is being made */
    bool is_signalling, has_lost_edges; /* likewise. All that it signals shares a number, `latest_signal` */
    int64_t latest_signal;
    struct kt_layer_queue *next;
} kt_layer_queue;

typedef struct kt_layer_device {
    kt_layer_entry entry;
    const kt_layer_instance *instance; /* set under the list's lock */
    bool lends_clock;                  /* likewise: `vk` is there for kt_layer_read_clock */
    kt_layer_table next;
    PFN_vkGetDeviceProcAddr next_get;
    PFN_vkDestroyDevice next_destroy;
    kt_vk *vk; /* null if the device is not recorded */
    kt_detail_level detail;
    bool isolates;                  /* record --isolate */
    bool stamps_launches;           /* see kt_layer_complete_group */
    bool may_suspend;               /* it has dynamic rendering */
    atomic_bool has_suspended;      /* and has used it to suspend a pass */
    atomic_int profiling_locks;     /* that the program holds, for VK_KHR_performance_query */
    atomic_bool has_own_statistics; /* the program may begin a query of that type, beside which ours cannot be active */
    _Atomic int64_t frame_start_ns;
    kt_sampling sampling;
    bool keeps_shaders; /* record --shaders */
    kt_kept_shaders shaders;
    PFN_vkGetPhysicalDeviceMemoryProperties2 get_budgets; /* null if the driver states none */

    kt_mutex lock; /* for what follows, and for adding queues and unknown commands */
    kt_map objects;
    kt_map unwritten; /* those of them that hold memory and are not yet in the trace: see memory.c */
    VkDeviceSize budgets[VK_MAX_MEMORY_HEAPS];
    int64_t budgets_read_ns;
    VkSwapchainKHR leading_swapchain; /* whose presents end frames */
    uint64_t frame_count;
    kt_layer_queue *_Atomic queues;
    kt_layer_unknown unknown[KT_LAYER_UNKNOWN_LIMIT];
} kt_layer_device;

extern kt_layer_list kt_layer_instances, kt_layer_devices;

/* See kt_vk_set_own_calls. */
extern _Thread_local bool kt_layer_calls_are_own;

static inline kt_layer_device *kt_layer_device_of(const void *dispatchable)
{
    return kt_layer_list_find(&kt_layer_devices, dispatchable);
}

/* Whether the call that is being made is the program's, on a device that is recorded. */
static inline bool kt_layer_watches(const kt_layer_device *device)
{
    return device->vk && !kt_layer_calls_are_own;
}

static inline kt_stream *kt_layer_stream(const kt_layer_device *device)
{
    return device->vk->gpu.profiler->stream;
}

static inline bool kt_layer_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Whether the process runs under `kerntime record`. */
bool kt_layer_is_recorded(void);

/* The process's profiler, made on first use; null outside `kerntime record`. */
kt_profiler *kt_layer_profiler(void);

void kt_layer_load_table(kt_layer_device *device, VkDevice handle, const kt_layer_instance *instance);

/* Records an API call of the program's that has just returned, and gives back its result. */
VkResult kt_layer_note_call(kt_layer_device *device, kt_event_kind kind, const char *name, int64_t start_ns,
                            VkResult result);

/* Does nothing once it has started. */
void kt_layer_start_first_frame(kt_layer_device *device);

/* Null if the program has not asked for the queue, or memory ran out then. */
kt_layer_queue *kt_layer_find_queue(kt_layer_device *device, VkQueue handle);

/* The back end's side of the queue, added when it is first used. Null when memory runs out. */
kt_vk_queue *kt_layer_use_queue(kt_layer_device *device, const kt_layer_queue *queue);
void kt_layer_free_queues(kt_layer_device *device);

#endif
