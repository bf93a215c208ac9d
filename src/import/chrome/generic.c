/* Entries of no dialect, as the Trace Event Format defines them. All of their time is the host's. */
#include "base/hash.h"
#include "import/chrome/chrome.h"

#include <math.h>

static void describe(kt_chrome *chrome, const kt_entry *entry, kt_event *event, const char *type)
{
    kt_field_list fields;
    fields.count = 0;
    kt_list_field(&fields, KT_TEXT_FIELD(TYPE, type));
    kt_list_members(chrome, &fields, kt_entry_get(entry, KT_ENTRY_ARGS), KT_USER_KEY_PREFIX);
    event->detail = kt_chrome_detail(chrome, &fields);
    event->name = kt_chrome_string(chrome, kt_entry_get(entry, KT_ENTRY_NAME));
}

static void take_whole(kt_chrome *chrome, const kt_entry *entry, kt_event event)
{
    if (!kt_chrome_read_times(chrome, entry, &event))
        return;
    describe(chrome, entry, &event, NULL);
    if (event.kind == KT_EVENT_HOST_SCOPE && kt_event_name(chrome->trace, &event)[0] == '$') {
        event.name = kt_chrome_checked(chrome, kt_python_call_name(&chrome->trace->tables, event.name));
        event.flags = KT_PYTHON_FRAME; /* as XLA's profiler marks them */
    }
    kt_chrome_add(chrome, event, kt_chrome_thread_lane(chrome, entry));
}

/* Asynchronous spans pair by their category and id, whatever their threads. */
static uint64_t asynchronous_pairing(kt_chrome *chrome, const kt_entry *entry)
{
    kt_value id = kt_entry_get(entry, kt_entry_has(entry, KT_ENTRY_ID) ? KT_ENTRY_ID : KT_ENTRY_ID2);
    uint64_t pairing = kt_hash_bytes(id.text, id.size);
    pairing = kt_hash_mix(pairing, kt_chrome_string(chrome, kt_entry_get(entry, KT_ENTRY_CAT)));
    if (kt_member(id, "global").form == KT_FORM_ABSENT)
        pairing = kt_hash_mix(pairing, kt_chrome_id(chrome, kt_entry_get(entry, KT_ENTRY_PID)).number);
    return pairing | KT_TRACK_LIMIT;
}

static void take_edge(kt_chrome *chrome, const kt_entry *entry, bool is_end, bool is_asynchronous)
{
    kt_edge edge = {.event.kind = KT_EVENT_INSTANT, .order = (uint32_t)chrome->edges.count, .is_end = is_end};
    if (!kt_chrome_read_times(chrome, entry, &edge.event))
        return;
    uint32_t lane = kt_chrome_thread_lane(chrome, entry);
    if (!is_end)
        describe(chrome, entry, &edge.event, is_asynchronous ? "asynchronous" : NULL);
    edge.event.kind = is_asynchronous ? KT_EVENT_EXTERNAL : KT_EVENT_HOST_SCOPE;
    edge.event.track = lane & (KT_TRACK_LIMIT - 1);
    edge.pairing = is_asynchronous ? asynchronous_pairing(chrome, entry) : lane;
    kt_chrome_keep(chrome, kt_array_push(&chrome->edges, edge));
}

/* Each argument is a series; one that is called "value" goes by the counter's name alone. */
static void take_counter(kt_chrome *chrome, const kt_entry *entry)
{
    kt_event event = {.kind = KT_EVENT_COUNTER};
    if (!kt_chrome_read_times(chrome, entry, &event))
        return;
    uint32_t lane = kt_chrome_thread_lane(chrome, entry);
    const char *name = kt_chrome_text(chrome, kt_entry_get(entry, KT_ENTRY_NAME));
    kt_members series = kt_members_of(kt_entry_get(entry, KT_ENTRY_ARGS));
    for (size_t count = 0; count < KT_FIELD_LIMIT && kt_next_member(&series); count++) {
        event.real = kt_value_real(series.value);
        if (isnan(event.real))
            continue;
        kt_buffer_clear(&chrome->scratch);
        kt_put(&chrome->scratch, name);
        if (series.key.size && !kt_value_is(series.key, "value")) {
            kt_put_char(&chrome->scratch, ' ');
            kt_put_value(&chrome->scratch, series.key);
        }
        event.name = kt_add_string(&chrome->trace->tables, kt_buffer_text(&chrome->scratch));
        kt_chrome_add(chrome, event, lane);
    }
}

void kt_generic_take(kt_chrome *chrome, const kt_entry *entry, char phase)
{
    if (phase == 'X')
        take_whole(chrome, entry, (kt_event){.kind = KT_EVENT_HOST_SCOPE});
    else if (phase == 'B' || phase == 'E')
        take_edge(chrome, entry, phase == 'E', false);
    else if (phase == 'b' || phase == 'e' || phase == 'S' || phase == 'F')
        take_edge(chrome, entry, phase == 'e' || phase == 'F', true);
    else if (phase == 'i' || phase == 'I' || phase == 'n' || phase == 'R')
        take_whole(chrome, entry, (kt_event){.kind = KT_EVENT_INSTANT});
    else if (phase == 'C')
        take_counter(chrome, entry);
    else
        chrome->unused_count++;
}

static int compare_edges(const void *one, const void *other)
{
    const kt_edge *a = one;
    const kt_edge *b = other;
    if (a->pairing != b->pairing)
        return a->pairing < b->pairing ? -1 : 1;
    if (a->event.start_ns != b->event.start_ns)
        return a->event.start_ns < b->event.start_ns ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

/* Pairs edges that share a pairing. Open begins are a stack in the part of the list that has been passed. */
static void pair_edges(kt_chrome *chrome, kt_edge *edges, size_t count, int64_t last_ns)
{
    kt_events *host = &chrome->trace->host;
    size_t depth = 0;
    for (size_t i = 0; i < count && chrome->status == KT_OK; i++) {
        kt_event event = edges[i].event;
        if (!edges[i].is_end) {
            edges[depth++].order = (uint32_t)host->count;
            event.end_ns = last_ns;
            event.flags = KT_EVENT_PARTIAL;
            kt_chrome_add(chrome, event, event.track);
        } else if (depth) {
            kt_event *begun = &host->items[edges[--depth].order];
            begun->end_ns = event.start_ns;
            begun->flags = 0;
        } else {
            chrome->unpaired_count++;
        }
    }
    chrome->unpaired_count += depth;
}

void kt_generic_settle(kt_chrome *chrome)
{
    if (!chrome->edges.count)
        return;
    int64_t last_ns = INT64_MIN;
    KT_EACH(edge, &chrome->edges)
        last_ns = KT_MAX(last_ns, edge->event.start_ns);
    for (size_t i = chrome->first_host; i < chrome->trace->host.count; i++)
        last_ns = KT_MAX(last_ns, chrome->trace->host.items[i].end_ns);

    kt_edge *edges = chrome->edges.items;
    kt_chrome_keep(chrome, kt_array_sort(&chrome->edges, compare_edges));
    for (size_t first = 0, next = 1; first < chrome->edges.count; next++) {
        if (next == chrome->edges.count || edges[next].pairing != edges[first].pairing) {
            pair_edges(chrome, edges + first, next - first, last_ns);
            first = next;
        }
    }
}
