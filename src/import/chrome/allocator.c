/* The "[memory]" entries of PyTorch's caching allocator. A document lists them thread by thread, and one thread frees
 * what another allocated, so they become events only once they are all known and in order of time. */
#include "import/chrome/chrome.h"

typedef struct ledger {
    kt_chrome *chrome;
    kt_map live;     /* from an address to the number of its allocation */
    kt_map reserved; /* by lane, plus 1 */
    kt_map is_open;  /* by lane */
    uint32_t tensor, earlier, device_memory;
} ledger;

void kt_allocator_take(kt_chrome *chrome, const kt_entry *entry)
{
    kt_value arguments = kt_entry_get(entry, KT_ENTRY_ARGS);
    kt_event event = {.kind = KT_EVENT_MEMORY, .value = kt_value_integer(kt_member(arguments, "Bytes"))};
    bool is_on_host = kt_value_integer(kt_member(arguments, "Device Type")) <= 0;
    if (is_on_host || event.value == KT_ABSENT || !kt_chrome_read_times(chrome, entry, &event))
        return;
    kt_lane_key key = {.pid = kt_pytorch_device(chrome, entry, kt_member(arguments, "Device Id")),
                       .kind = KT_TRACK_DEVICE};
    kt_allocator_entry taken = {
        .time_ns = event.start_ns,
        .bytes = event.value,
        .allocated_bytes = kt_value_integer(kt_member(arguments, "Total Allocated")),
        .reserved_bytes = kt_value_integer(kt_member(arguments, "Total Reserved")),
        .lane = kt_chrome_lane(chrome, key),
        .order = (uint32_t)chrome->allocator_entries.count,
        .thread = kt_chrome_thread_lane(chrome, entry),
    };
    taken.has_address = kt_value_bits(kt_member(arguments, "Addr"), &taken.address);
    kt_chrome_keep(chrome, kt_array_push(&chrome->allocator_entries, taken));
}

static void remember(ledger *ledger, kt_map *map, uint64_t key, uint64_t value)
{
    kt_chrome_keep(ledger->chrome, kt_map_put(map, key, value));
}

/* The first entry's total tells what was held when the profiler started. */
static void add_held(ledger *ledger, const kt_allocator_entry *first)
{
    kt_event held = {.kind = KT_EVENT_MEMORY, .start_ns = first->time_ns, .name = ledger->earlier};
    if (first->allocated_bytes < 0 || __builtin_sub_overflow(first->allocated_bytes, first->bytes, &held.value) ||
        held.value <= 0)
        return;
    held.detail =
        kt_extend_detail(&ledger->chrome->trace->tables, ledger->device_memory, KT_FIELDS(KT_INTEGER_FIELD(HELD, 1)));
    kt_chrome_add(ledger->chrome, held, first->lane);
}

/* An allocation's two ends share a link, though its address serves many. */
static void add_change(ledger *ledger, const kt_allocator_entry *entry)
{
    kt_chrome *chrome = ledger->chrome;
    kt_event change = {.kind = KT_EVENT_MEMORY,
                       .start_ns = entry->time_ns,
                       .value = entry->bytes,
                       .name = ledger->tensor,
                       .detail = kt_with_stack(&chrome->trace->tables, ledger->device_memory, entry->stack)};
    if (entry->has_address) {
        uint64_t number = entry->bytes < 0 ? kt_map_take(&ledger->live, entry->address) : entry->order + UINT64_C(1);
        if (entry->bytes >= 0)
            remember(ledger, &ledger->live, entry->address, number);
        if (number)
            change.link = kt_chrome_checked(chrome, kt_trace_link(chrome->trace, ~chrome->source, number));
        else
            change.name = ledger->earlier;
    }
    kt_chrome_add(chrome, change, entry->lane);
}

/* What the caching allocator holds is what the device has less of, whatever tensors use of it. */
static void add_reserved(ledger *ledger, const kt_allocator_entry *entry)
{
    if (entry->reserved_bytes < 0 || kt_map_get(&ledger->reserved, entry->lane) == (uint64_t)entry->reserved_bytes + 1)
        return;
    remember(ledger, &ledger->reserved, entry->lane, (uint64_t)entry->reserved_bytes + 1);
    kt_tables *tables = &ledger->chrome->trace->tables;
    kt_event counter = {.kind = KT_EVENT_COUNTER, .start_ns = entry->time_ns, .real = (double)entry->reserved_bytes};
    counter.name = kt_add_string(tables, KT_COUNTER_MEMORY_USED);
    counter.detail = kt_add_detail(tables, KT_FIELDS(KT_TEXT_FIELD(UNIT, "bytes")));
    kt_chrome_add(ledger->chrome, counter, entry->lane);
}

static int by_time(const void *a, const void *b)
{
    const kt_allocator_entry *left = a;
    const kt_allocator_entry *right = b;
    if (left->time_ns != right->time_ns)
        return left->time_ns < right->time_ns ? -1 : 1;
    return (left->order > right->order) - (left->order < right->order);
}

void kt_allocator_settle(kt_chrome *chrome)
{
    if (!chrome->allocator_entries.count)
        return;
    kt_chrome_keep(chrome, kt_array_sort(&chrome->allocator_entries, by_time));
    kt_tables *tables = &chrome->trace->tables;
    ledger ledger = {
        .chrome = chrome,
        .tensor = kt_add_string(tables, "tensor"),
        .earlier = kt_add_string(tables, KT_HELD_BEFORE),
        .device_memory = kt_chrome_checked(chrome, kt_add_detail(tables, KT_FIELDS(KT_TEXT_FIELD(MEMORY, "device")))),
    };
    KT_EACH(entry, &chrome->allocator_entries) {
        if (!kt_map_get(&ledger.is_open, entry->lane)) {
            remember(&ledger, &ledger.is_open, entry->lane, 1);
            add_held(&ledger, entry);
        }
        add_change(&ledger, entry);
        add_reserved(&ledger, entry);
    }
    kt_map_free(&ledger.live);
    kt_map_free(&ledger.reserved);
    kt_map_free(&ledger.is_open);
}
