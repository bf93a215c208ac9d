#include "trace/context.h"

/* Launches whose work has not been seen may have lost it, and signals may never be waited for. The latest are kept. */
#define MOST_AWAITED_LAUNCHES 8192
#define MOST_SIGNALS 1024 /* and counters */

#define WORD_BITS 64

/* Links that are near each other come together, so a word of them is worth remembering. */
typedef struct link_set {
    kt_map words;
    uint32_t word;
    uint64_t bits;
    bool has_failed;
} link_set;

static void turn_to(link_set *set, uint32_t word)
{
    set->has_failed |= set->bits && !kt_map_put(&set->words, set->word, set->bits);
    set->word = word;
    set->bits = kt_map_get(&set->words, word);
}

static bool has_link(link_set *set, uint32_t link)
{
    if (link / WORD_BITS != set->word)
        turn_to(set, link / WORD_BITS);
    return set->bits >> link % WORD_BITS & 1;
}

static void add_link(link_set *set, uint32_t link)
{
    if (link && !has_link(set, link))
        set->bits |= UINT64_C(1) << link % WORD_BITS;
}

typedef struct carrier {
    const kt_trace *from;
    kt_trace *into;
    kt_event_counts counts;      /* before the cut */
    int64_t margin_ns;           /* whatever lasts until then is carried */
    link_set done, needed;       /* the launches of work that is left behind, and of work that is not */
    KT_ARRAY(int64_t) launch_ns; /* of those that are carried from before the margin, latest first */
    bool has_failed;
} carrier;

static void carry(carrier *carrier, kt_events *into, const kt_event *event)
{
    carrier->has_failed |= !kt_array_push(into, *event);
}

/* Each list is gone through from its end. */
static void reverse(kt_events *events)
{
    for (size_t low = 0, high = events->count; low + 1 < high; low++, high--) {
        kt_event held = events->items[low];
        events->items[low] = events->items[high - 1];
        events->items[high - 1] = held;
    }
}

/* A device's last operation and its last scope say since when it has been idle. */
static void carry_gpu(carrier *carrier)
{
    const kt_trace *from = carrier->from;
    const kt_event **lasts = (const kt_event **)kt_allocate(NULL, 2 * from->devices.count + 1, sizeof(kt_event *));
    if (!lasts) {
        carrier->has_failed = true;
        return;
    }
    const kt_event *end = from->gpu.items + carrier->counts.gpu;
    for (const kt_event *event = from->gpu.items; event != end; event++) {
        const kt_event **last = &lasts[2 * kt_event_track(from, event)->device + kt_is_operation(event->kind)];
        if (!(event->flags & KT_EVENT_UNTIMED) && (!*last || event->end_ns >= (*last)->end_ns))
            *last = event;
    }
    for (const kt_event *event = from->gpu.items; event != end; event++) {
        bool is_carried = event->end_ns >= carrier->margin_ns ||
                          event == lasts[2 * kt_event_track(from, event)->device + kt_is_operation(event->kind)];
        add_link(is_carried ? &carrier->needed : &carrier->done, event->link);
        if (is_carried)
            carry(carrier, &carrier->into->gpu, event);
    }
    kt_free(NULL, (void *)lasts);
}

static bool is_needed_launch(carrier *carrier, const kt_event *event, size_t *awaited_count)
{
    if (has_link(&carrier->needed, event->link))
        return true;
    bool has_work =
        event->kind == KT_EVENT_LAUNCH_CALL || event->kind == KT_EVENT_COPY_CALL || event->kind == KT_EVENT_RECORDING;
    return has_work && !has_link(&carrier->done, event->link) && ++*awaited_count <= MOST_AWAITED_LAUNCHES;
}

/* What is open on any thread as a launch begins may be a scope around it. */
static void carry_host(carrier *carrier, const uint64_t *numbers, kt_event_numbers *carried_numbers)
{
    int64_t next_launch_ns = INT64_MAX;
    size_t awaited_count = 0;
    for (size_t place = carrier->counts.host; place--;) {
        const kt_event *event = &carrier->from->host.items[place];
        if (event->start_ns < carrier->margin_ns && event->link && is_needed_launch(carrier, event, &awaited_count)) {
            next_launch_ns = event->start_ns;
            carrier->has_failed |= !kt_array_push(&carrier->launch_ns, next_launch_ns);
        }
        if (event->end_ns >= KT_MIN(carrier->margin_ns, next_launch_ns)) {
            carry(carrier, &carrier->into->host, event);
            carrier->has_failed |= !kt_array_push(carried_numbers, numbers[place]);
        }
    }
    reverse(&carrier->into->host);
    for (size_t low = 0, high = carried_numbers->count; low + 1 < high; low++, high--) {
        uint64_t held = carried_numbers->items[low];
        carried_numbers->items[low] = carried_numbers->items[high - 1];
        carried_numbers->items[high - 1] = held;
    }
}

/* A later wait may be for a signal, and a counter holds its level. `seen` has those that a later mark replaces. */
static bool is_last_of_its_kind(carrier *carrier, const kt_event *mark, kt_map *seen)
{
    if ((mark->kind != KT_EVENT_SIGNAL && mark->kind != KT_EVENT_COUNTER) || seen->count >= MOST_SIGNALS)
        return false;
    uint64_t owner = mark->kind == KT_EVENT_SIGNAL ? kt_event_track(carrier->from, mark)->process : mark->track;
    uint64_t key = kt_hash_mix(0, owner) + (mark->kind == KT_EVENT_SIGNAL ? (uint64_t)mark->value : mark->name);
    if (kt_map_get(seen, key))
        return false;
    carrier->has_failed |= !kt_map_put(seen, key, 1);
    return true;
}

/* A shard with no recording windows would take the whole of its time for recorded. */
static void carry_marks(carrier *carrier)
{
    kt_map signals = {0};
    kt_map counters = {0};
    int64_t next_launch_ns = INT64_MAX;
    size_t passed = 0;
    for (size_t place = carrier->counts.marks; place--;) {
        const kt_event *mark = &carrier->from->marks.items[place];
        while (passed < carrier->launch_ns.count && carrier->launch_ns.items[passed] >= mark->start_ns)
            next_launch_ns = carrier->launch_ns.items[passed++];
        if (is_last_of_its_kind(carrier, mark, mark->kind == KT_EVENT_SIGNAL ? &signals : &counters) ||
            mark->kind == KT_EVENT_WINDOW || kt_event_end_ns(mark) >= KT_MIN(carrier->margin_ns, next_launch_ns))
            carry(carrier, &carrier->into->marks, mark);
    }
    reverse(&carrier->into->marks);
    kt_map_free(&signals);
    kt_map_free(&counters);
}

kt_status kt_carry_context(const kt_shard *shard, int64_t cut_ns, kt_shards *shards)
{
    carrier carrier = {.from = shard->trace, .into = &shards->past, .counts = kt_count_before(shard->trace, cut_ns)};
    size_t count = kt_total_of(carrier.counts);
    carrier.margin_ns = kt_time_after(shard->trace, count - KT_MIN(count, shards->margin));
    kt_trace_truncate(&shards->past, (kt_event_counts){0});
    shards->past_numbers.count = 0;

    KT_EACH(event, &shards->sorter.pending.gpu)
        add_link(&carrier.needed, event->link);
    carry_gpu(&carrier);
    carry_host(&carrier, shard->host_numbers.items, &shards->past_numbers);
    carry_marks(&carrier);

    kt_map_free(&carrier.done.words);
    kt_map_free(&carrier.needed.words);
    kt_array_free(&carrier.launch_ns);
    return carrier.has_failed || carrier.done.has_failed || carrier.needed.has_failed ? kt_fail_memory() : KT_OK;
}
