/* Each API describes a GPU in its own way. This makes one device of those that are the same GPU. */
#include "trace/finish.h"

#include "base/buffer.h"

#include <ctype.h>

#define UUID_DIGITS 32

/* The one device of a process that a recorder saw under this name, or KT_NONE. */
static uint32_t only_recorded_device(const kt_trace *trace, uint32_t process, const char *name)
{
    uint32_t found = KT_NONE;
    KT_EACH(track, &trace->tracks) {
        if (track->kind != KT_TRACK_QUEUE || track->process != process || track->device == found)
            continue;
        const kt_device *device = &trace->devices.items[track->device];
        if (strcmp(device->api, "vulkan") != 0 || strcmp(device->name, name) != 0 ||
            !kt_detail_text(&trace->tables, device->detail, KT_KEY_RECORDER))
            continue;
        if (found != KT_NONE)
            return KT_NONE;
        found = track->device;
    }
    return found;
}

/* WebGPU runs on Vulkan. Where the layer saw that work, WebGPU's scopes join it instead of counting as more. */
static void join_layered_devices(kt_trace *trace)
{
    size_t searches_left = 1024; /* which bounds the time that a strange file can take */
    KT_EACH(track, &trace->tracks) {
        const kt_device *device = track->kind == KT_TRACK_QUEUE ? &trace->devices.items[track->device] : NULL;
        if (!device || strcmp(device->api, "webgpu") != 0 || !searches_left)
            continue;
        searches_left--;
        uint32_t beneath = only_recorded_device(trace, track->process, device->name);
        if (beneath != KT_NONE) {
            track->device = beneath;
            track->id = UINT64_MAX - track->id; /* apart from Vulkan's own queues */
            track->name = KT_WEBGPU_QUEUE;
        }
    }
}

/* Equal for the devices of one host and rank with the same UUID, however it is spelt; 0 for one that has none. */
static uint64_t key_of(const kt_trace *trace, const kt_device *device)
{
    const char *text = kt_detail_text(&trace->tables, device->detail, KT_KEY_UUID);
    char digits[UUID_DIGITS + 1] = "";
    size_t count = 0;
    for (text = text ? text : device->identity; *text && count <= UUID_DIGITS; text++)
        if (isxdigit((unsigned char)*text))
            digits[count++] = *text;
    if (count != UUID_DIGITS || strspn(digits, "0") == UUID_DIGITS)
        return 0;
    const kt_process *process = &trace->processes.items[device->process];
    return kt_hash_mix(kt_hash_mix(kt_hash_text(digits), kt_hash_text(process->host)), (uint64_t)process->rank) | 1;
}

/* The APIs that name a GPU by its UUID. The first that has work on it describes it. */
static const char *const apis[] = {"cuda", "opencl", "opengl", "vulkan"};

static kt_status absorb(kt_trace *trace, kt_device *leader, const kt_device *other)
{
    kt_tables *tables = &trace->tables;
    kt_buffer text = {0};
    kt_print(&text, strstr(leader->api, other->api) ? "%s" : "%s+%s", leader->api, other->api);
    uint32_t api = text.error ? KT_NONE : kt_add_string(tables, kt_buffer_text(&text));
    kt_buffer_free(&text);

    kt_field fields[KT_FIELD_LIMIT];
    size_t count = 0;
    kt_attributes known = kt_detail(tables, leader->detail);
    int64_t calls = KT_MAX(kt_detail_integer(tables, other->detail, KT_KEY_VISIBLE_CALLS), 0);
    KT_EACH(attribute, &known) {
        fields[count] = kt_attribute_field(tables, attribute);
        if (attribute->key == KT_KEY_VISIBLE_CALLS && attribute->type == KT_INTEGER)
            fields[count].integer |= calls;
        count++;
    }
    uint32_t detail = kt_extend_detail(tables, other->detail, (kt_fields){fields, count});
    if (api == KT_NONE || detail == KT_NONE)
        return kt_fail_memory();
    leader->api = kt_string(tables, api);
    leader->detail = detail;
    leader->name = strlen(other->name) < strlen(leader->name) ? other->name : leader->name; /* GL adds "/PCIe/SSE2" */
    return KT_OK;
}

/* `homes` starts with KT_NONE for a device that has no queue, and its own index for any other. */
static kt_status find_homes(kt_trace *trace, uint32_t *homes, kt_map *leaders)
{
    for (size_t api = 0; api < KT_COUNT(apis); api++) {
        for (uint32_t index = 0; index < trace->devices.count; index++) {
            const kt_device *device = &trace->devices.items[index];
            uint64_t key = homes[index] == index && !strcmp(device->api, apis[api]) ? key_of(trace, device) : 0;
            uint64_t leader = key ? kt_map_get(leaders, key) : 0;
            if (key && !leader && !kt_map_put(leaders, key, index + 1))
                return kt_fail_memory();
            if (!leader || !strcmp(trace->devices.items[leader - 1].api, device->api))
                continue;
            homes[index] = (uint32_t)(leader - 1);
            KT_TRY(absorb(trace, &trace->devices.items[leader - 1], device));
        }
    }
    return KT_OK;
}

kt_status kt_join_devices(kt_trace *trace)
{
    join_layered_devices(trace);
    if (trace->devices.count < 2)
        return KT_OK;
    kt_map leaders = {.allocator = trace->gpu.allocator};
    uint32_t *homes = kt_allocate(leaders.allocator, trace->devices.count, sizeof *homes);
    if (!homes)
        return kt_fail_memory();
    for (size_t i = 0; i < trace->devices.count; i++)
        homes[i] = KT_NONE;
    KT_EACH(track, &trace->tracks)
        if (track->kind == KT_TRACK_QUEUE)
            homes[track->device] = track->device;
    kt_status status = find_homes(trace, homes, &leaders);
    KT_EACH(track, &trace->tracks)
        if (track->device != KT_NONE && homes[track->device] != KT_NONE)
            track->device = homes[track->device];
    kt_map_free(&leaders);
    kt_free(leaders.allocator, homes);
    return status;
}
