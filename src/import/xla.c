#include "import/xla.h"

#include "analysis/model/calls.h"
#include "analysis/model/collectives.h"
#include "import/input.h"
#include "import/json.h"
#include "import/names.h"

typedef struct field_list {
    kt_field items[12];
    size_t count;
} field_list;

static void list_integer(field_list *list, kt_key key, int64_t value)
{
    if (value != KT_ABSENT)
        list->items[list->count++] = (kt_field){.key = key, .integer = value};
}

static const char *detail_after(const char *details, const char *key)
{
    const char *found = strstr(details, key);
    return found ? found + strlen(key) : "";
}

/* The number at *text, which it steps over with the comma after it. */
static int64_t take_number(const char **text, int places)
{
    char padded[2 * KT_INPUT_PADDING] = "";
    size_t size = KT_MIN(strspn(*text, "0123456789."), KT_INPUT_PADDING);
    memcpy(padded, *text, size);
    *text += size + ((*text)[size] == ',');
    return kt_value_scaled((kt_value){padded, (uint32_t)size, KT_FORM_WORD}, places);
}

static int64_t number_after(const char *details, const char *key, int places)
{
    const char *text = detail_after(details, key);
    return take_number(&text, places);
}

static void describe_kernel(const char *details, field_list *fields)
{
    const char *grid = detail_after(details, "grid:");
    const char *block = detail_after(details, "block:");
    for (unsigned i = 0; i < 3; i++)
        list_integer(fields, KT_KEY_GROUPS_X + i, take_number(&grid, 0));
    for (unsigned i = 0; i < 3; i++)
        list_integer(fields, KT_KEY_GROUP_SIZE_X + i, take_number(&block, 0));
    list_integer(fields, KT_KEY_REGISTERS, number_after(details, "regs:", 0));
    int64_t on_cuda = kt_sum(number_after(details, "static_shared:", 0), number_after(details, "dynamic_shared:", 0));
    list_integer(fields, KT_KEY_SHARED_BYTES, on_cuda == KT_ABSENT ? number_after(details, "group_mem:", 0) : on_cuda);
    int64_t millionths = number_after(details, "occ_pct:", 4);
    if (millionths > 0)
        fields->items[fields->count++] = KT_REAL_FIELD(OCCUPANCY, (double)millionths / 1e6);
}

static void describe_copy(const char *name, const char *details, field_list *fields)
{
    list_integer(fields, KT_KEY_BYTES, number_after(details, "size:", 0));
    fields->items[fields->count++] = KT_TEXT_FIELD(DIRECTION, kt_direction_of(name));
    if (strstr(details, "pageable") || strstr(details, "pinned"))
        list_integer(fields, KT_KEY_PAGEABLE, strstr(details, "pageable") != NULL);
}

kt_status kt_xla_describe(kt_tables *tables, const kt_xla_details *details, kt_event *operation)
{
    const char *name = kt_string(tables, operation->name);
    field_list fields;
    fields.count = 0;
    if (*details->copy || kt_starts_with(name, "Memcpy")) {
        operation->kind = KT_EVENT_COPY;
        describe_copy(name, details->copy, &fields);
    } else if (*details->fill || kt_starts_with(name, "Memset")) {
        operation->kind = KT_EVENT_FILL;
        list_integer(&fields, KT_KEY_BYTES, number_after(details->fill, "num_bytes:", 0));
    } else {
        operation->kind = kt_is_collective_kernel(name) ? KT_EVENT_COMMUNICATION : KT_EVENT_KERNEL;
        if (operation->kind == KT_EVENT_COMMUNICATION)
            fields.items[fields.count++] = KT_TEXT_FIELD(COLLECTIVE, kt_collective_named(name));
        describe_kernel(details->kernel, &fields);
    }
    if (details->is_in_graph)
        list_integer(&fields, KT_KEY_GRAPH, 1);
    uint32_t detail = kt_add_detail(tables, (kt_fields){fields.items, fields.count});
    operation->detail = detail == KT_NONE ? 0 : detail;
    return detail == KT_NONE ? kt_fail_memory() : KT_OK;
}

kt_event_kind kt_xla_kind_of_call(const char *name, unsigned kind_of_operation)
{
    if (kt_api_of_call(name))
        return kt_look_up_call(name).kind;
    return kind_of_operation == KT_EVENT_COPY ? KT_EVENT_COPY_CALL : KT_EVENT_LAUNCH_CALL;
}
