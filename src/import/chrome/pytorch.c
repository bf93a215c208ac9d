/* torch.profiler's traces, which Kineto writes, from any accelerator and in the old and the new spellings. */
#include "analysis/model/collectives.h"
#include "import/chrome/chrome.h"

#include <strings.h>

typedef enum category {
    FOREIGN,
    REDUNDANT, /* says again what launches and their correlations say */
    OPERATOR,
    ANNOTATION,
    PYTHON,
    CALL,
    OVERHEAD,
    INSTANT,
    SYNCHRONISATION,
    BACKWARD_FLOW,
    KERNEL,
    COPY,
    FILL,
} category;

static category category_of(kt_value name)
{
    if (kt_value_is(name, "cpu_op") || kt_value_is(name, "Operator"))
        return OPERATOR;
    if (kt_value_is(name, "ac2g") || kt_value_is(name, "async_cpu_to_gpu") || kt_value_is(name, "cpu_to_cuda") ||
        kt_value_is(name, "gpu_user_annotation") || kt_value_is(name, "cuda_event"))
        return REDUNDANT;
    if (kt_value_is(name, "cuda_runtime") || kt_value_is(name, "cuda_driver") || kt_value_is(name, "Runtime"))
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
    if (kt_value_is(name, "fwdbwd") || kt_value_is(name, "forward_backward"))
        return BACKWARD_FLOW;
    if (kt_value_is(name, "cuda_sync"))
        return SYNCHRONISATION;
    return kt_value_is(name, "overhead") ? OVERHEAD : FOREIGN;
}

static bool ends_with(kt_value value, const char *end)
{
    size_t size = strlen(end);
    return value.size >= size && !strncasecmp(value.text + value.size - size, end, size);
}

/* MTIA has one category for all that its device does, and shows each wait of the host on the device too. */
static category category_on_mtia(const kt_entry *entry, bool is_on_device)
{
    kt_value name = kt_entry_get(entry, KT_ENTRY_NAME);
    if (!is_on_device)
        return kt_entry_integer(entry, KT_ENTRY_PID) == kt_entry_integer(entry, KT_ENTRY_DEVICE) ? REDUNDANT : CALL;
    if (kt_value_is(name, "event_record") || kt_value_is(name, "event_wait"))
        return REDUNDANT;
    return kt_value_is(name, "dma_request") ? COPY : KERNEL;
}

/* Other accelerators' plug-ins copy CUDA's categories under their own names, such as "xpu_runtime" and "mlu_memcpy". */
static category category_of_plug_in(kt_chrome *chrome, const kt_entry *entry)
{
    kt_value name = kt_entry_get(entry, KT_ENTRY_CAT);
    bool is_linked = kt_entry_has(entry, KT_ENTRY_CORRELATION);
    if (kt_value_is(name, "mtia_ccp_events") || (is_linked && kt_value_is(name, "mtia_runtime"))) {
        chrome->api = "mtia";
        return category_on_mtia(entry, kt_value_is(name, "mtia_ccp_events"));
    }
    if (ends_with(name, "_user_annotation") || (is_linked && ends_with(name, "_sync")))
        return REDUNDANT;
    if (!is_linked)
        return FOREIGN;
    if (ends_with(name, "_runtime") || ends_with(name, "_driver"))
        return CALL;
    return ends_with(name, "_memcpy") ? COPY : ends_with(name, "_memset") ? FILL : FOREIGN;
}

/* The profiler's marks for its own start and end. */
static bool is_bookkeeping(const kt_entry *entry)
{
    kt_value pid = kt_entry_get(entry, KT_ENTRY_PID);
    if (!kt_value_is_string(pid))
        return false;
    return (ends_with(pid, "Spans") && kt_value_is(kt_entry_get(entry, KT_ENTRY_CAT), "Trace")) ||
           kt_value_is(pid, "Traces") || ends_with(pid, "] Traces") ||
           kt_value_is(kt_entry_get(entry, KT_ENTRY_NAME), "Record Window End");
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
    if (kt_entry_has(entry, KT_ENTRY_TYPES))
        kt_list_field(&fields, KT_TEXT_FIELD(INPUT_TYPES, kt_chrome_text(chrome, kt_entry_get(entry, KT_ENTRY_TYPES))));
    if (kt_entry_has(entry, KT_ENTRY_VALUES) && (strstr(name, "conv") || strstr(name, "att")))
        kt_list_field(&fields,
                      KT_TEXT_FIELD(INPUT_VALUES, kt_chrome_text(chrome, kt_entry_get(entry, KT_ENTRY_VALUES))));
    kt_list_field(&fields, KT_INTEGER_FIELD(OPERATIONS, operations > 0 ? operations : KT_ABSENT));
    return kt_chrome_detail(chrome, &fields);
}

static kt_known_name *known_name(kt_chrome *chrome, uint32_t name)
{
    if (name < chrome->known_names.count || kt_array_resize(&chrome->known_names, (size_t)name + 1))
        return &chrome->known_names.items[name];
    kt_chrome_check(chrome, kt_fail_memory());
    return NULL;
}

kt_call_meaning kt_pytorch_look_up(kt_chrome *chrome, uint32_t name)
{
    kt_known_name *known = known_name(chrome, name);
    if (known && !known->call.kind) {
        const char *text = kt_string(&chrome->trace->tables, name);
        known->call = kt_look_up_call(text);
        chrome->api = chrome->api ? chrome->api : kt_api_of_call(text);
        chrome->has_telling_calls |= known->call.traits & (KT_CALL_LAUNCHES_GRAPH | KT_CALL_COUNTS_THREADS);
    }
    return known ? known->call : (kt_call_meaning){KT_EVENT_OTHER_CALL, 0};
}

static void describe_call(kt_chrome *chrome, const kt_entry *entry, const char *name, kt_event *event)
{
    kt_call_meaning meaning = kt_pytorch_look_up(chrome, event->name);
    event->kind = meaning.kind & (KT_EVENT_KIND_LIMIT - 1);
    event->link = kt_chrome_link(chrome, kt_entry_integer(entry, KT_ENTRY_CORRELATION));
    kt_captures_take_call(chrome, entry, event, meaning.traits);
    if (event->kind == KT_EVENT_COPY_CALL && kt_starts_with(name, "hip")) {
        event->detail = kt_launches_describe_copy(chrome, entry);
        chrome->has_telling_calls = true;
    }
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
        event.name = kt_chrome_checked(chrome, kt_python_call_name(&chrome->trace->tables, event.name));
        event.flags = KT_PYTHON_FRAME;
    } else if (event.kind != KT_EVENT_FRAME) {
        event.detail = describe_operator(chrome, entry, text);
        if (kt_entry_has(entry, KT_ENTRY_COLLECTIVE))
            kt_launches_take_collective(chrome, entry, event, lane);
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
    kt_known_name *known = known_name(chrome, event->name);
    if (known && !known->kernel)
        known->kernel = kt_is_collective_kernel(name) ? KT_EVENT_COMMUNICATION : KT_EVENT_KERNEL;
    bool is_stated = kt_entry_has(entry, KT_ENTRY_COLLECTIVE);
    if (is_stated || (known && known->kernel == KT_EVENT_COMMUNICATION)) {
        const char *stated = is_stated ? kt_pytorch_list_collective(chrome, entry, fields) : NULL;
        kt_list_field(fields, KT_TEXT_FIELD(COLLECTIVE, stated ? stated : kt_collective_named(name)));
        event->kind = KT_EVENT_COMMUNICATION;
    }
    list_sizes(fields, kt_entry_get(entry, KT_ENTRY_GRID), KT_KEY_GROUPS_X);
    list_sizes(fields, kt_entry_get(entry, KT_ENTRY_BLOCK), KT_KEY_GROUP_SIZE_X);
    kt_list_field(fields, KT_INTEGER_FIELD(REGISTERS, kt_entry_integer(entry, KT_ENTRY_REGISTERS)));
    kt_list_field(fields, KT_INTEGER_FIELD(SHARED_BYTES, kt_entry_integer(entry, KT_ENTRY_SHARED_MEMORY)));
}

/* The name is like "Memcpy HtoD (Pageable -> Device)". ROCm's says "Host", which leaves the matter open. */
static void describe_copy(kt_chrome *chrome, const kt_entry *entry, const char *name, kt_field_list *fields)
{
    const char *direction = kt_direction_of(name);
    if (!direction) { /* MTIA has it among the arguments */
        kt_value arguments = kt_entry_get(entry, KT_ENTRY_ARGS);
        direction = kt_direction_of(kt_chrome_text(chrome, kt_member(arguments, "direction")));
        kt_list_field(fields, KT_INTEGER_FIELD(BYTES, kt_value_integer(kt_member(arguments, "size"))));
    }
    kt_list_field(fields, KT_TEXT_FIELD(DIRECTION, direction));
    if (strstr(name, "Pageable") || strstr(name, "Pinned"))
        kt_list_field(fields, KT_INTEGER_FIELD(PAGEABLE, strstr(name, "Pageable") != NULL));
}

kt_lane_id kt_pytorch_device(kt_chrome *chrome, const kt_entry *entry, kt_value ordinal)
{
    kt_value pid = kt_entry_get(entry, KT_ENTRY_PID);
    kt_lane_id device = kt_chrome_id(chrome, ordinal.size ? ordinal : pid);
    uint32_t label = kt_merged_label(chrome, pid);
    return label ? (kt_lane_id){device.number, label} : device;
}

uint32_t kt_pytorch_queue(kt_chrome *chrome, const kt_entry *entry, kt_value stream)
{
    kt_lane_key key = {
        .pid = kt_pytorch_device(chrome, entry, kt_entry_get(entry, KT_ENTRY_DEVICE)),
        .tid = kt_chrome_id(chrome, stream),
        .kind = KT_TRACK_QUEUE,
    };
    return kt_chrome_lane(chrome, key);
}

/* ONNX Runtime files its copies and fills as kernels. */
static kt_event_kind kind_of_kernel(const char *name)
{
    if (kt_starts_with(name, "Memcpy") && kt_direction_of(name))
        return KT_EVENT_COPY;
    return strcmp(name, "Memset") == 0 ? KT_EVENT_FILL : KT_EVENT_KERNEL;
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
    const char *name = kt_event_name(chrome->trace, &event);
    if (kind == KT_EVENT_KERNEL)
        event.kind = kind_of_kernel(name) & (KT_EVENT_KIND_LIMIT - 1);
    kt_field_list fields;
    fields.count = 0;
    if (event.kind == KT_EVENT_KERNEL)
        describe_kernel(chrome, entry, &event, &fields);
    else if (event.kind == KT_EVENT_COPY)
        describe_copy(chrome, entry, name, &fields);
    kt_list_field(&fields, KT_INTEGER_FIELD(BYTES, kt_entry_integer(entry, KT_ENTRY_BYTES)));
    if (kt_entry_integer(entry, KT_ENTRY_GRAPH) > 0)
        kt_list_field(&fields, KT_INTEGER_FIELD(GRAPH, 1));
    event.detail = kt_chrome_detail(chrome, &fields);
    kt_value stream = kt_entry_get(entry, kt_entry_has(entry, KT_ENTRY_STREAM) ? KT_ENTRY_STREAM : KT_ENTRY_TID);
    kt_chrome_add(chrome, event, kt_pytorch_queue(chrome, entry, stream));
}

bool kt_pytorch_take(kt_chrome *chrome, const kt_entry *entry, char phase)
{
    category category = category_of(kt_entry_get(entry, KT_ENTRY_CAT));
    if (category == FOREIGN && phase == 'X' && kt_entry_has(entry, KT_ENTRY_CAT))
        category = category_of_plug_in(chrome, entry);
    if (category == FOREIGN && phase == 'X' && kt_entry_has(entry, KT_ENTRY_STREAM))
        kt_strangers_take(chrome, entry);
    if (category == REDUNDANT || (category == FOREIGN && is_bookkeeping(entry)))
        return true;
    if (phase == 'i' && kt_value_is(kt_entry_get(entry, KT_ENTRY_NAME), "[memory]"))
        kt_allocator_take(chrome, entry);
    else if (category == BACKWARD_FLOW)
        kt_backward_flow_take(chrome, entry, phase);
    else if (phase != 'X' || category == FOREIGN || category == INSTANT)
        return false;
    else if (category == SYNCHRONISATION)
        kt_synchronisation_take(chrome, entry);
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
