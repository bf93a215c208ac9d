/* torch.profiler's traces, which Kineto writes, from CUDA and ROCm and in the old and the new spellings. */
#include "import/chrome/chrome.h"
#include "import/names.h"

typedef enum category {
    FOREIGN,
    REDUNDANT, /* says again what launches and their correlations say */
    OPERATOR,
    ANNOTATION,
    PYTHON,
    CALL,
    OVERHEAD,
    INSTANT,
    KERNEL,
    COPY,
    FILL,
} category;

/* What a launch call says about its operations. */
enum {
    LAUNCHES_GRAPH = 1,
    COUNTS_THREADS = 2, /* its grid is given in threads, not in workgroups */
};

/* Kineto hooks every call of the runtime, but of the driver only the launches: so not compiling or loading. */
#define VISIBLE_CALLS                                                                                        \
    (KT_CALL_BIT(KT_EVENT_LAUNCH_CALL) | KT_CALL_BIT(KT_EVENT_SYNC_CALL) | KT_CALL_BIT(KT_EVENT_COPY_CALL) | \
     KT_CALL_BIT(KT_EVENT_ALLOCATION_CALL) | KT_CALL_BIT(KT_EVENT_OTHER_CALL))

static category category_of(kt_value name)
{
    if (kt_value_is(name, "cpu_op") || kt_value_is(name, "Operator"))
        return OPERATOR;
    if (kt_value_is(name, "ac2g") || kt_value_is(name, "fwdbwd") || kt_value_is(name, "forward_backward") ||
        kt_value_is(name, "async_cpu_to_gpu") || kt_value_is(name, "cpu_to_cuda") ||
        kt_value_is(name, "gpu_user_annotation") || kt_value_is(name, "cuda_sync"))
        return REDUNDANT;
    if (kt_value_is(name, "cuda_runtime") || kt_value_is(name, "cuda_driver") || kt_value_is(name, "Runtime") ||
        kt_value_is(name, "xpu_runtime") || kt_value_is(name, "privateuse1_runtime"))
        return CALL;
    if (kt_value_is(name, "kernel") || kt_value_is(name, "Kernel"))
        return KERNEL;
    if (kt_value_is(name, "gpu_memcpy") || kt_value_is(name, "Memcpy"))
        return COPY;
    if (kt_value_is(name, "gpu_memset") || kt_value_is(name, "Memset"))
        return FILL;
    if (kt_value_is(name, "python_function"))
        return PYTHON;
    if (kt_value_is(name, "user_annotation"))
        return ANNOTATION;
    if (kt_value_is(name, "cpu_instant_event"))
        return INSTANT;
    return kt_value_is(name, "overhead") ? OVERHEAD : FOREIGN;
}

/* The profiler's marks for its own start and end. */
static bool is_bookkeeping(const kt_entry *entry)
{
    kt_value pid = kt_entry_get(entry, KT_ENTRY_PID);
    if (!kt_value_is_string(pid))
        return false;
    return (kt_value_is(pid, "Spans") && kt_value_is(kt_entry_get(entry, KT_ENTRY_CAT), "Trace")) ||
           kt_value_is(pid, "Traces") || kt_value_is(kt_entry_get(entry, KT_ENTRY_NAME), "Record Window End");
}

/* Reads up to three sizes, and gives how many the list has. */
static size_t read_sizes(kt_value list, int64_t sizes[3])
{
    size_t count = 0;
    sizes[0] = sizes[1] = sizes[2] = KT_ABSENT;
    for (kt_members members = kt_members_of(list); kt_next_member(&members); count++)
        if (count < 3)
            sizes[count] = kt_value_integer(members.value);
    return count;
}

/* Two operations for each term of a matrix product: its factors are [batch,] m x k and [batch,] k x n. */
static int64_t count_product_operations(const char *name, kt_value shapes)
{
    bool has_addend = strcmp(name, "aten::addmm") == 0 || strcmp(name, "aten::baddbmm") == 0;
    if (!has_addend && strcmp(name, "aten::mm") != 0 && strcmp(name, "aten::bmm") != 0)
        return KT_ABSENT;
    kt_members inputs = kt_members_of(shapes);
    int64_t left[3];
    int64_t right[3];
    if ((has_addend && !kt_next_member(&inputs)) || !kt_next_member(&inputs))
        return KT_ABSENT;
    size_t rank = read_sizes(inputs.value, left);
    if (rank < 2 || rank > 3 || !kt_next_member(&inputs) || read_sizes(inputs.value, right) != rank)
        return KT_ABSENT;
    int64_t count = 2;
    for (size_t i = 0; i <= rank; i++) {
        int64_t size = i < rank ? left[i] : right[rank - 1];
        if (size < 0 || __builtin_mul_overflow(count, size, &count))
            return KT_ABSENT;
    }
    return count;
}

static uint32_t describe_operator(kt_chrome *chrome, const kt_entry *entry, const char *name)
{
    kt_value shapes =
        kt_entry_get(entry, kt_entry_has(entry, KT_ENTRY_DIMENSIONS) ? KT_ENTRY_DIMENSIONS : KT_ENTRY_OLD_DIMENSIONS);
    int64_t operations = kt_entry_integer(entry, KT_ENTRY_FLOPS);
    if (!shapes.size && operations <= 0)
        return 0;
    kt_field_list fields;
    fields.count = 0;
    kt_list_field(&fields, KT_TEXT_FIELD(SHAPES, shapes.size ? kt_chrome_text(chrome, shapes) : NULL));
    kt_list_field(&fields,
                  KT_INTEGER_FIELD(OPERATIONS, operations > 0 ? operations : count_product_operations(name, shapes)));
    return kt_chrome_detail(chrome, &fields);
}

/* A name comes thousands of times, so what it says is worked out once. 0 until it has been. */
static uint8_t *remembered_kind(kt_chrome *chrome, uint32_t name, bool is_call)
{
    size_t place = (size_t)name * 2 + is_call;
    if (place < chrome->kinds_by_name.count || kt_array_resize(&chrome->kinds_by_name, place + 1))
        return &chrome->kinds_by_name.items[place];
    kt_chrome_check(chrome, kt_fail_memory());
    return NULL;
}

static void describe_call(kt_chrome *chrome, const kt_entry *entry, const char *name, kt_event *event)
{
    uint8_t *kind = remembered_kind(chrome, event->name, true);
    if (!kind)
        return;
    if (!*kind) {
        *kind = (uint8_t)kt_kind_of_call(name);
        if (!chrome->api)
            chrome->api = kt_api_of_call(name);
    }
    event->kind = *kind & (KT_EVENT_KIND_LIMIT - 1);
    event->link = kt_chrome_link(chrome, kt_entry_integer(entry, KT_ENTRY_CORRELATION));
    if (event->kind != KT_EVENT_LAUNCH_CALL || !event->link)
        return;
    uint64_t traits = strstr(name, "GraphLaunch")                        ? LAUNCHES_GRAPH
                      : kt_starts_with(name, "hipExtModuleLaunchKernel") ? COUNTS_THREADS
                                                                         : 0;
    if (traits && !kt_map_put(&chrome->launch_traits, event->link, traits))
        kt_chrome_check(chrome, kt_fail_memory());
}

static void take_host_span(kt_chrome *chrome, const kt_entry *entry, category category)
{
    static const char step[] = "ProfilerStep#";
    kt_event event = {.kind = category == OPERATOR ? KT_EVENT_OPERATOR : KT_EVENT_HOST_SCOPE};
    uint32_t lane = kt_chrome_thread_lane(chrome, entry);
    if (!lane || !kt_chrome_read_times(chrome, entry, &event))
        return;
    kt_value name = kt_entry_get(entry, KT_ENTRY_NAME);
    if (name.form == KT_FORM_STRING && name.size >= sizeof step && memcmp(name.text, step, sizeof step - 1) == 0) {
        event.kind = KT_EVENT_FRAME;
        name.size = sizeof step - 2;
    }
    event.name = kt_chrome_string(chrome, name);
    const char *text = kt_string(&chrome->trace->tables, event.name);
    if (category == CALL) {
        describe_call(chrome, entry, text, &event);
        kt_lane_at(chrome, lane)->has_calls = true;
    } else if (category == OVERHEAD) {
        event.kind = KT_EVENT_OVERHEAD;
    } else if (category == PYTHON) {
        event.flags = KT_PYTHON_FRAME;
    } else if (event.kind != KT_EVENT_FRAME) {
        event.detail = describe_operator(chrome, entry, text);
    }
    kt_chrome_add(chrome, event, lane);
}

static void list_sizes(kt_field_list *fields, kt_value list, kt_key first_key)
{
    int64_t sizes[3];
    read_sizes(list, sizes);
    for (unsigned i = 0; i < 3; i++)
        if (sizes[i] > 0)
            kt_list_field(fields, (kt_field){.key = first_key + i, .integer = sizes[i]});
}

static void describe_kernel(kt_chrome *chrome, const kt_entry *entry, kt_event *event, kt_field_list *fields)
{
    const char *name = kt_string(&chrome->trace->tables, event->name);
    uint8_t *kind = remembered_kind(chrome, event->name, false);
    if (kind && !*kind)
        *kind = kt_is_collective_kernel(name) ? KT_EVENT_COMMUNICATION : KT_EVENT_KERNEL;
    if (kt_entry_has(entry, KT_ENTRY_COLLECTIVE) || (kind && *kind == KT_EVENT_COMMUNICATION)) {
        const char *stated = kt_collective_of(kt_chrome_text(chrome, kt_entry_get(entry, KT_ENTRY_COLLECTIVE)));
        kt_list_field(fields, KT_TEXT_FIELD(COLLECTIVE, stated ? stated : kt_collective_of(name)));
        event->kind = KT_EVENT_COMMUNICATION;
    }
    list_sizes(fields, kt_entry_get(entry, KT_ENTRY_GRID), KT_KEY_GROUPS_X);
    list_sizes(fields, kt_entry_get(entry, KT_ENTRY_BLOCK), KT_KEY_GROUP_SIZE_X);
    kt_list_field(fields, KT_INTEGER_FIELD(REGISTERS, kt_entry_integer(entry, KT_ENTRY_REGISTERS)));
    kt_list_field(fields, KT_INTEGER_FIELD(SHARED_BYTES, kt_entry_integer(entry, KT_ENTRY_SHARED_MEMORY)));
}

/* The name is like "Memcpy HtoD (Pageable -> Device)". ROCm's says "Host", which leaves the matter open. */
static void describe_copy(const char *name, kt_field_list *fields)
{
    kt_list_field(fields, KT_TEXT_FIELD(DIRECTION, kt_direction_of(name)));
    if (strstr(name, "Pageable") || strstr(name, "Pinned"))
        kt_list_field(fields, KT_INTEGER_FIELD(PAGEABLE, strstr(name, "Pageable") != NULL));
}

static kt_lane_id id_from(kt_chrome *chrome, const kt_entry *entry, kt_entry_member member, kt_entry_member fallback)
{
    return kt_chrome_id(chrome, kt_entry_get(entry, kt_entry_has(entry, member) ? member : fallback));
}

static void take_operation(kt_chrome *chrome, const kt_entry *entry, kt_event_kind kind)
{
    kt_event event = {.kind = kind & (KT_EVENT_KIND_LIMIT - 1)};
    if (!kt_chrome_read_times(chrome, entry, &event))
        return;
    if (!event.end_ns) { /* CUPTI gives zeros for what it could not time */
        kt_chrome_tally(chrome, &chrome->untimely);
        return;
    }
    event.name = kt_chrome_string(chrome, kt_entry_get(entry, KT_ENTRY_NAME));
    event.link = kt_chrome_link(chrome, kt_entry_integer(entry, KT_ENTRY_CORRELATION));
    kt_field_list fields;
    fields.count = 0;
    if (kind == KT_EVENT_KERNEL)
        describe_kernel(chrome, entry, &event, &fields);
    else if (kind == KT_EVENT_COPY)
        describe_copy(kt_string(&chrome->trace->tables, event.name), &fields);
    kt_list_field(&fields, KT_INTEGER_FIELD(BYTES, kt_entry_integer(entry, KT_ENTRY_BYTES)));
    if (kt_entry_integer(entry, KT_ENTRY_GRAPH) > 0)
        kt_list_field(&fields, KT_INTEGER_FIELD(GRAPH, 1));
    event.detail = kt_chrome_detail(chrome, &fields);
    kt_lane_key key = {
        .pid = id_from(chrome, entry, KT_ENTRY_DEVICE, KT_ENTRY_PID),
        .tid = id_from(chrome, entry, KT_ENTRY_STREAM, KT_ENTRY_TID),
        .kind = KT_TRACK_QUEUE,
    };
    kt_chrome_add(chrome, event, kt_chrome_lane(chrome, key));
}

/* An allocation's two ends share a link, though its address serves many. */
static uint32_t link_allocation(kt_chrome *chrome, kt_value address, bool is_free)
{
    uint64_t bits;
    if (!kt_value_bits(address, &bits))
        return 0;
    uint64_t id = is_free ? kt_map_take(&chrome->allocations, bits) : ++chrome->allocation_count;
    if (!is_free && !kt_map_put(&chrome->allocations, bits, id))
        kt_chrome_check(chrome, kt_fail_memory());
    return id ? kt_chrome_checked(chrome, kt_trace_link(chrome->trace, ~chrome->source, id)) : 0;
}

/* What the caching allocator holds is what the device has less of, whatever tensors use of it. */
static void take_reserved_bytes(kt_chrome *chrome, uint32_t lane, int64_t time_ns, int64_t bytes)
{
    if (bytes < 0 || kt_map_get(&chrome->reserved_bytes, lane) == (uint64_t)bytes + 1)
        return;
    if (!kt_map_put(&chrome->reserved_bytes, lane, (uint64_t)bytes + 1))
        kt_chrome_check(chrome, kt_fail_memory());
    kt_tables *tables = &chrome->trace->tables;
    kt_event counter = {.kind = KT_EVENT_COUNTER, .start_ns = time_ns, .real = (double)bytes};
    counter.name = kt_add_string(tables, KT_COUNTER_MEMORY_USED);
    counter.detail = kt_add_detail(tables, KT_FIELDS(KT_TEXT_FIELD(UNIT, "bytes")));
    kt_chrome_add(chrome, counter, lane);
}

static void take_memory(kt_chrome *chrome, const kt_entry *entry)
{
    kt_value arguments = kt_entry_get(entry, KT_ENTRY_ARGS);
    kt_event event = {.kind = KT_EVENT_MEMORY, .value = kt_value_integer(kt_member(arguments, "Bytes"))};
    bool is_on_host = kt_value_integer(kt_member(arguments, "Device Type")) <= 0;
    if (is_on_host || event.value == KT_ABSENT || !kt_chrome_read_times(chrome, entry, &event))
        return;
    kt_lane_key key = {.pid = kt_chrome_id(chrome, kt_member(arguments, "Device Id")), .kind = KT_TRACK_DEVICE};
    uint32_t lane = kt_chrome_lane(chrome, key);
    event.name = kt_add_string(&chrome->trace->tables, "tensor");
    event.detail = kt_add_detail(&chrome->trace->tables, KT_FIELDS(KT_TEXT_FIELD(MEMORY, "device")));
    event.link = link_allocation(chrome, kt_member(arguments, "Addr"), event.value < 0);
    kt_chrome_add(chrome, event, lane);
    take_reserved_bytes(chrome, lane, event.start_ns, kt_value_integer(kt_member(arguments, "Total Reserved")));
}

bool kt_pytorch_take(kt_chrome *chrome, const kt_entry *entry, char phase)
{
    category category = category_of(kt_entry_get(entry, KT_ENTRY_CAT));
    if (category == REDUNDANT || (category == FOREIGN && is_bookkeeping(entry)))
        return true;
    if (phase == 'i' && kt_value_is(kt_entry_get(entry, KT_ENTRY_NAME), "[memory]"))
        take_memory(chrome, entry);
    else if (phase != 'X' || category == FOREIGN || category == INSTANT)
        return false;
    else if (category >= KERNEL)
        take_operation(chrome, entry,
                       category == KERNEL ? KT_EVENT_KERNEL
                       : category == COPY ? KT_EVENT_COPY
                                          : KT_EVENT_FILL);
    else
        take_host_span(chrome, entry, category);
    chrome->is_pytorch |= category != OVERHEAD;
    return true;
}

static uint32_t count_grid_in_groups(kt_tables *tables, uint32_t detail)
{
    kt_field groups[3];
    for (unsigned i = 0; i < 3; i++) {
        int64_t threads = kt_detail_integer(tables, detail, KT_KEY_GROUPS_X + i);
        int64_t group_size = kt_detail_integer(tables, detail, KT_KEY_GROUP_SIZE_X + i);
        if (threads <= 0 || group_size <= 0 || threads % group_size)
            return detail;
        groups[i] = (kt_field){.key = KT_KEY_GROUPS_X + i, .integer = threads / group_size};
    }
    return kt_extend_detail(tables, detail, (kt_fields){groups, 3});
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
    kt_trace *trace = chrome->trace;
    for (size_t i = chrome->first_gpu; i < trace->gpu.count && chrome->launch_traits.count; i++) {
        kt_event *event = &trace->gpu.items[i];
        uint64_t traits = kt_map_get(&chrome->launch_traits, event->link);
        uint32_t detail = event->detail;
        if (traits == LAUNCHES_GRAPH)
            detail = kt_extend_detail(&trace->tables, detail, KT_FIELDS(KT_INTEGER_FIELD(GRAPH, 1)));
        else if (traits == COUNTS_THREADS)
            detail = count_grid_in_groups(&trace->tables, detail);
        event->detail = kt_chrome_checked(chrome, detail);
    }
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
    bool has_calls = chrome->main_lane && kt_lane_at(chrome, chrome->main_lane)->has_calls;
    kt_list_field(fields, KT_TEXT_FIELD(DRIVER, chrome->driver));
    if (has_calls || chrome->device_properties.size) /* other programs write a category "kernel" too */
        kt_list_field(fields, KT_TEXT_FIELD(RECORDER, "torch.profiler"));
    kt_list_field(fields, KT_INTEGER_FIELD(VISIBLE_CALLS, has_calls ? VISIBLE_CALLS : 0));
}
