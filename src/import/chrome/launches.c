/* What PyTorch's traces say of an operation only in the call that launched it, or in the operator around that call. */
#include "analysis/model/calls.h"
#include "analysis/model/collectives.h"
#include "import/chrome/chrome.h"

#include <stdlib.h>

/* c10's names of its scalar types. */
static int64_t element_bytes(const char *type)
{
    static const struct {
        const char *start;
        int64_t bytes;
    } types[] = {
        {"Float8", 1},      {"Float4", 1},       {"Byte", 1},           {"Char", 1},   {"Bool", 1},   {"Half", 2},
        {"BFloat16", 2},    {"Short", 2},        {"UInt16", 2},         {"Float", 4},  {"Int", 4},    {"UInt32", 4},
        {"ComplexHalf", 4}, {"ComplexFloat", 8}, {"ComplexDouble", 16}, {"Double", 8}, {"UInt64", 8}, {"Long", 8},
    };
    for (size_t i = 0; i < KT_COUNT(types); i++)
        if (kt_starts_with(type, types[i].start))
            return types[i].bytes;
    return 0;
}

/* Its size is that of the larger of its input and its output, which is what a bus bandwidth is worked out from. */
const char *kt_pytorch_list_collective(kt_chrome *chrome, const kt_entry *entry, kt_field_list *fields)
{
    kt_value arguments = kt_entry_get(entry, KT_ENTRY_ARGS);
    kt_value group = kt_member(arguments, "Process Group Name");
    int64_t ranks = kt_value_integer(kt_member(arguments, "Group size"));
    int64_t input_count = kt_value_integer(kt_member(arguments, "In msg nelems"));
    int64_t output_count = kt_value_integer(kt_member(arguments, "Out msg nelems"));
    int64_t size = element_bytes(kt_chrome_text(chrome, kt_member(arguments, "dtype")));
    int64_t bytes;
    if (!__builtin_mul_overflow(KT_MAX(input_count, output_count), size, &bytes) && bytes > 0)
        kt_list_field(fields, KT_INTEGER_FIELD(BYTES, bytes));
    kt_list_field(fields, KT_INTEGER_FIELD(RANKS, ranks > 0 ? ranks : KT_ABSENT));
    kt_list_field(fields, KT_TEXT_FIELD(COMMUNICATOR, group.size ? kt_chrome_text(chrome, group) : NULL));
    return kt_collective_named(kt_chrome_text(chrome, kt_entry_get(entry, KT_ENTRY_COLLECTIVE)));
}

void kt_launches_take_collective(kt_chrome *chrome, const kt_entry *entry, kt_event span, uint32_t lane)
{
    kt_field_list fields = {0};
    const char *collective = kt_pytorch_list_collective(chrome, entry, &fields);
    if (!collective) /* such as "wait" and "init" */
        return;
    kt_list_field(&fields, KT_TEXT_FIELD(COLLECTIVE, collective));
    span.detail = kt_chrome_detail(chrome, &fields);
    span.track = lane & (KT_TRACK_LIMIT - 1);
    kt_chrome_keep(chrome, kt_array_push(&chrome->collectives, span));
}

/* ROCm copies to and from pinned memory as if it were the device's, and names the copy so. The call has it right. */
uint32_t kt_launches_describe_copy(kt_chrome *chrome, const kt_entry *entry)
{
    static const char *const directions[] = {"host_to_host", "host_to_device", "device_to_host"};
    kt_value arguments = kt_entry_get(entry, KT_ENTRY_ARGS);
    uint64_t kind = (uint64_t)kt_value_integer(kt_member(arguments, "kind"));
    if (kind >= KT_COUNT(directions))
        return 0;
    return kt_add_detail(&chrome->trace->tables, KT_FIELDS(KT_TEXT_FIELD(DIRECTION, directions[kind])));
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

static uint32_t with_attributes_of(kt_tables *tables, uint32_t detail, uint32_t other)
{
    kt_field_list fields;
    fields.count = 0;
    kt_attributes attributes = kt_detail(tables, other);
    KT_EACH(attribute, &attributes)
        kt_list_field(&fields, kt_attribute_field(tables, attribute));
    return kt_extend_detail(tables, detail, (kt_fields){fields.items, fields.count});
}

static int by_lane_and_start(const void *one, const void *other)
{
    const kt_event *a = one;
    const kt_event *b = other;
    if (a->track != b->track)
        return a->track < b->track ? -1 : 1;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* Collectives do not nest, so a call is in one at most. */
static int by_enclosure(const void *call, const void *collective)
{
    int order = by_lane_and_start(call, collective);
    const kt_event *inner = call;
    const kt_event *outer = collective;
    return order > 0 && inner->track == outer->track && inner->start_ns < outer->end_ns ? 0 : order;
}

static uint32_t describe(kt_chrome *chrome, const kt_event *operation, const kt_event *call)
{
    kt_tables *tables = &chrome->trace->tables;
    uint32_t detail = operation->detail;
    if (operation->kind == KT_EVENT_COMMUNICATION && chrome->collectives.count &&
        kt_detail_integer(tables, detail, KT_KEY_RANKS) == KT_ABSENT) {
        const kt_event *around =
            bsearch(call, chrome->collectives.items, chrome->collectives.count, sizeof *call, by_enclosure);
        if (around)
            return with_attributes_of(tables, detail, around->detail);
    }
    unsigned traits = kt_pytorch_look_up(chrome, call->name).traits;
    if (traits & KT_CALL_LAUNCHES_GRAPH)
        return kt_extend_detail(tables, detail, KT_FIELDS(KT_INTEGER_FIELD(GRAPH, 1)));
    if (traits & KT_CALL_COUNTS_THREADS)
        return count_grid_in_groups(tables, detail);
    return kt_detail(tables, call->detail).count ? with_attributes_of(tables, detail, call->detail) : detail;
}

void kt_launches_settle(kt_chrome *chrome)
{
    if (!chrome->has_telling_calls && !chrome->collectives.count)
        return;
    kt_chrome_keep(chrome, kt_array_sort(&chrome->collectives, by_lane_and_start));
    kt_trace *trace = chrome->trace;
    for (size_t i = chrome->first_gpu; i < trace->gpu.count; i++) {
        kt_event *operation = &trace->gpu.items[i];
        const kt_event *call = kt_chrome_call(chrome, operation->link);
        if (call)
            operation->detail = kt_chrome_checked(chrome, describe(chrome, operation, call));
    }
}
