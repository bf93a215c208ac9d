#include "inject/vulkan/layer.h"

#include "core/layer_clock.h"
#include "inject/host/stacks.h"
#include "inject/host/workers.h"

#include <math.h>

kt_layer_list kt_layer_instances, kt_layer_devices;
_Thread_local bool kt_layer_calls_are_own;

void *kt_layer_list_take(kt_layer_list *list, size_t size)
{
    kt_lock(&list->lock);
    kt_layer_entry *entry = list->first;
    while (entry && entry->key)
        entry = entry->next;
    if (entry) {
        memset(entry + 1, 0, size - sizeof *entry);
    } else {
        entry = kt_allocate(NULL, 1, size);
        if (entry) {
            entry->next = list->first;
            list->first = entry;
        }
    }
    if (entry)
        entry->key = entry;
    kt_unlock(&list->lock);
    return entry;
}

bool kt_layer_is_recorded(void)
{
    kt_session session;
    bool is_joined = kt_session_join(&session, NULL);
    if (is_joined)
        kt_session_leave(&session);
    return is_joined;
}

static void save(void)
{
    kt_flush(kt_layer_profiler());
}

kt_profiler *kt_layer_profiler(void)
{
    static kt_mutex lock;
    static kt_profiler *profiler;
    kt_lock(&lock);
    if (!profiler || kt_profiler_is_inherited(profiler)) {
        profiler = NULL;
        if (kt_layer_is_recorded() &&
            kt_profiler_create_with(NULL, (kt_profiler_options){.is_recorder = true}, &profiler) == KT_OK) {
            kt_stacks_start(profiler->stream);
            kt_watch_python_worker(save);
        }
    }
    kt_profiler *current = profiler;
    kt_unlock(&lock);
    return current;
}

VkResult kt_layer_note_call(kt_layer_device *device, kt_event_kind kind, const char *name, int64_t start_ns,
                            VkResult result)
{
    if (!kt_layer_watches(device))
        return result;
    kt_gpu_add_call(&device->vk->gpu, kind, name, start_ns, (kt_fields){0});
    if (result == VK_ERROR_DEVICE_LOST)
        kt_gpu_lose(&device->vk->gpu);
    return result;
}

bool kt_layer_read_clock(const char *device_name, double period_ns, kt_calibration *sample)
{
    kt_vk *found = NULL;
    size_t count = 0;
    kt_lock(&kt_layer_devices.lock);
    for (const kt_layer_entry *entry = kt_layer_devices.first; entry; entry = entry->next) {
        const kt_layer_device *device = (const kt_layer_device *)entry;
        if (device->lends_clock && strcmp(device->vk->card.properties.deviceName, device_name) == 0) {
            found = device->vk;
            count++;
        }
    }
    bool is_read = count == 1 && found->backend.calibrate && found->card.bits == 64 &&
                   fabs(found->card.properties.limits.timestampPeriod / period_ns - 1) < 1e-6 &&
                   found->backend.calibrate(&found->gpu, sample);
    kt_unlock(&kt_layer_devices.lock);
    return is_read;
}
