/* The devices of a PyTorch trace: what they are, and what ran on them that was not understood. */
#include "import/chrome/chrome.h"

/* Kineto hooks every call of the runtime, but of the driver only the launches: so not compiling or loading. */
#define VISIBLE_CALLS                                                                                        \
    (KT_CALL_BIT(KT_EVENT_LAUNCH_CALL) | KT_CALL_BIT(KT_EVENT_SYNC_CALL) | KT_CALL_BIT(KT_EVENT_COPY_CALL) | \
     KT_CALL_BIT(KT_EVENT_ALLOCATION_CALL) | KT_CALL_BIT(KT_EVENT_OTHER_CALL))

void kt_strangers_take(kt_chrome *chrome, const kt_entry *entry)
{
    uint32_t lane = kt_chrome_thread_lane(chrome, entry);
    if (lane)
        kt_lane_at(chrome, lane)->strange_category = kt_chrome_string(chrome, kt_entry_get(entry, KT_ENTRY_CAT));
}

/* Spans of an unknown category that name a stream, on a row that makes no calls, are a device's and not the host's. */
void kt_strangers_settle(kt_chrome *chrome)
{
    kt_trace *trace = chrome->trace;
    uint32_t category = 0;
    KT_EACH(lane, &chrome->lanes)
        category = lane->strange_category && !lane->has_calls ? lane->strange_category : category;
    if (!chrome->is_pytorch || !category)
        return;
    for (size_t i = chrome->first_host; i < trace->host.count; i++)
        if (trace->host.items[i].kind == KT_EVENT_OPERATOR)
            kt_lane_at(chrome, trace->host.items[i].track)->strange_category = 0;
    size_t kept = chrome->first_host;
    for (size_t i = chrome->first_host; i < trace->host.count; i++) {
        const kt_lane *lane = kt_lane_at(chrome, trace->host.items[i].track);
        if (!lane->strange_category || lane->has_calls)
            trace->host.items[kept++] = trace->host.items[i];
    }
    kt_buffer_clear(&chrome->scratch);
    kt_print(&chrome->scratch, "kerntime does not understand a device's events of the category \"%s\"",
             kt_string(&trace->tables, category));
    kt_event loss = {.kind = KT_EVENT_UNSUPPORTED, .value = (int64_t)(trace->host.count - kept)};
    loss.name = kt_add_string(&trace->tables, kt_buffer_text(&chrome->scratch));
    trace->host.count = kept;
    kt_chrome_add(chrome, loss, 0);
}

/* roctracer numbers a GPU among all of the machine's agents, and the allocator among its GPUs. With one in use, the
 * two numbers must be the same GPU's. */
static void match_rocm_devices(kt_chrome *chrome)
{
    const kt_lane_key *only[KT_TRACK_DEVICE + 1] = {0};
    KT_EACH(lane, &chrome->lanes) {
        const kt_lane_key **first = &only[lane->key.kind];
        if (lane->key.kind >= KT_TRACK_QUEUE && *first && (*first)->pid.number != lane->key.pid.number)
            return;
        *first = &lane->key;
    }
    KT_EACH(lane, &chrome->lanes)
        if (lane->key.kind == KT_TRACK_DEVICE && only[KT_TRACK_QUEUE])
            lane->key.pid = only[KT_TRACK_QUEUE]->pid;
}

void kt_pytorch_settle(kt_chrome *chrome)
{
    if (chrome->api && strcmp(chrome->api, "rocm") == 0)
        match_rocm_devices(chrome);
}

/* Where no device has the ordinal, as under ROCm, any will do if they are all of one model. */
static kt_value find_properties(kt_chrome *chrome, uint64_t ordinal)
{
    const kt_buffer *kept = &chrome->device_properties;
    kt_value any = {0};
    if (!kept->size)
        return any;
    bool are_alike = true;
    kt_value list = {kept->bytes, (uint32_t)(kept->size - KT_INPUT_PADDING), KT_FORM_ARRAY};
    for (kt_members devices = kt_members_of(list); kt_next_member(&devices); any = devices.value) {
        if ((uint64_t)kt_value_integer(kt_member(devices.value, "id")) == ordinal)
            return devices.value;
        are_alike &= !any.size || kt_chrome_string(chrome, kt_member(any, "name")) ==
                                      kt_chrome_string(chrome, kt_member(devices.value, "name"));
    }
    return are_alike ? any : (kt_value){0};
}

void kt_pytorch_describe_device(kt_chrome *chrome, uint64_t ordinal, kt_device *device, kt_field_list *fields)
{
    static const struct {
        const char *name;
        kt_key key;
    } numbers[] = {
        {"totalGlobalMem", KT_KEY_MEMORY_BYTES},
        {"numSms", KT_KEY_MULTIPROCESSORS},
        {"warpSize", KT_KEY_WARP_SIZE},
        {"maxThreadsPerMultiprocessor", KT_KEY_THREADS_PER_MULTIPROCESSOR},
        {"regsPerMultiprocessor", KT_KEY_REGISTERS_PER_MULTIPROCESSOR},
        {"sharedMemPerMultiprocessor", KT_KEY_SHARED_BYTES_PER_MULTIPROCESSOR},
        {"maxSharedMemoryPerMultiProcessor", KT_KEY_SHARED_BYTES_PER_MULTIPROCESSOR},
    };
    kt_value properties = find_properties(chrome, ordinal);
    device->name = kt_chrome_text(chrome, kt_member(properties, "name"));
    for (size_t i = 0; i < KT_COUNT(numbers); i++) {
        int64_t number = kt_value_integer(kt_member(properties, numbers[i].name));
        if (number > 0)
            kt_list_field(fields, (kt_field){.key = numbers[i].key, .integer = number});
    }
    int64_t major = kt_value_integer(kt_member(properties, "computeMajor"));
    int64_t minor = kt_value_integer(kt_member(properties, "computeMinor"));
    if (major > 0 && major < 100 && minor >= 0 && minor < 10)
        kt_list_field(fields, KT_INTEGER_FIELD(COMPUTE_CAPABILITY, 10 * major + minor));
    bool has_calls = chrome->main_lane && kt_lane_at(chrome, chrome->main_lane)->has_calls;
    kt_list_field(fields, KT_TEXT_FIELD(DRIVER, chrome->driver));
    if (has_calls || chrome->device_properties.size) /* other programs write a category "kernel" too */
        kt_list_field(fields, KT_TEXT_FIELD(RECORDER, "torch.profiler"));
    kt_list_field(fields, KT_INTEGER_FIELD(VISIBLE_CALLS, has_calls ? VISIBLE_CALLS : 0));
}
