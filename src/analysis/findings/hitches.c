/* What each node of a slow frame took beyond its kind's time in a usual one. That part belongs to `spikes`, and no
 * other rule may pass it off as a cost of every step. */
#include "analysis/findings/stages.h"

typedef struct slow_node {
    uint32_t node;
    uint32_t total; /* a place in `totals` */
} slow_node;

typedef struct total {
    size_t kind;
    int64_t time_ns;
} total;

/* Host time is of one kind for each cause, and work of one for each name. */
static size_t kind_of(const kt_search *search, const kt_node *node)
{
    return kt_is_on_host(node) ? node->cause : KT_CAUSE_COUNT + search->trace->gpu.items[node->event].name;
}

const kt_frame_record *kt_frame_of_node(const kt_search *search, const kt_node *node, size_t hints[2])
{
    const kt_frame_record *frame =
        !kt_length(node->range) ? NULL
        : kt_is_on_host(node)   ? kt_frame_at(search->timeline, kt_middle(node->range), &hints[0])
                              : kt_launching_frame(search->timeline, &search->trace->gpu.items[node->event], &hints[1]);
    return frame && !frame->is_partial && !frame->is_warm_up ? frame : NULL;
}

double kt_usual_share(const kt_search *search, const kt_charge *charge)
{
    int64_t hitch_ns = search->hitch_ns ? search->hitch_ns[charge->node] : 0;
    return fmax(1 - kt_ratio(hitch_ns, kt_length(charge->range)), 0);
}

const int64_t *kt_measure_hitches(const kt_search *search)
{
    const kt_timeline *timeline = search->timeline;
    const kt_allocator *scratch = &search->workspace->allocator;
    int64_t usual_count = 0;
    KT_EACH(frame, &timeline->frames.records)
        usual_count += !frame->is_slow && !frame->is_partial && !frame->is_warm_up;
    if (!timeline->frames.slow_count || !usual_count)
        return NULL;

    size_t kind_count = KT_CAUSE_COUNT + kt_interner_count(&timeline->tables->strings);
    int64_t *usual_ns = kt_scratch(search->workspace, kind_count, sizeof *usual_ns);
    KT_ARRAY(slow_node) slow = {.allocator = scratch};
    KT_ARRAY(total) totals = {.allocator = scratch};
    kt_map numbers = {.allocator = scratch};
    size_t hints[2] = {0};
    for (uint32_t number = 1; number < search->graph->nodes.count; number++) {
        const kt_node *node = kt_node_at(search, number);
        int64_t length_ns = kt_length(node->range);
        const kt_frame_record *frame = kt_frame_of_node(search, node, hints);
        if (!frame)
            continue;
        size_t kind = kind_of(search, node);
        if (!frame->is_slow) {
            kt_accumulate(&usual_ns[kind], length_ns);
            continue;
        }
        uint32_t place = kt_number_of(&numbers, (uint64_t)(frame - timeline->frames.records.items) << 32 | kind);
        if (place == totals.count)
            kt_append(&totals, (total){kind, 0});
        kt_accumulate(&totals.items[place].time_ns, length_ns);
        kt_append(&slow, (slow_node){number, place});
    }

    int64_t *hitch_ns = kt_scratch(search->workspace, search->graph->nodes.count, sizeof *hitch_ns);
    KT_EACH(entry, &slow) {
        const total *own = &totals.items[entry->total];
        double beyond = 1 - kt_ratio(usual_ns[own->kind] / usual_count, own->time_ns);
        hitch_ns[entry->node] = kt_round(fmax(beyond, 0) * (double)kt_length(kt_node_at(search, entry->node)->range));
    }
    return hitch_ns;
}
