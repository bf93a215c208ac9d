/* What each node of a slow frame took beyond its kind's time in a usual one. That part belongs to `spikes`, and no
 * other rule may pass it off as a cost of every step. A step that is given more to do, as by an optimizer or an
 * evaluation, has no such part. */
#include "analysis/findings/stages.h"

typedef struct slow_node {
    uint32_t node;
    uint32_t total; /* a place in `totals` */
} slow_node;

typedef struct total {
    size_t kind;
    int64_t time_ns;
    double kernels, groups; /* in steps */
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

typedef struct load {
    double kernels, groups, kernel_ns, interval_ns;
} load;

/* More kernels account for half of the delay, whether they hold up the device or the host that launches them; or
 * larger grids do. */
static bool is_larger(load own, load usual)
{
    double half_ns = (own.interval_ns - usual.interval_ns) / 2;
    bool holds_device = own.kernel_ns - usual.kernel_ns >= half_ns;
    bool holds_host = (own.kernels / usual.kernels - 1) * usual.interval_ns >= half_ns;
    if (own.kernels >= usual.kernels + 0.5 && (holds_device || holds_host))
        return true;
    return holds_device && (own.groups / usual.groups - 1) * usual.kernel_ns >= half_ns;
}

const bool *kt_find_larger_steps(const kt_search *search)
{
    const kt_frame_summary *frames = &search->timeline->frames;
    bool *flags = kt_scratch(search->workspace, frames->records.count, sizeof *flags);
    if (strcmp(frames->noun, "step") != 0)
        return flags;
    load *loads = kt_scratch(search->workspace, frames->records.count, sizeof *loads);
    size_t hint = 0;
    KT_EACH(place, &search->work) {
        const kt_event *work = &search->trace->gpu.items[*place];
        const kt_frame_record *frame = kt_launching_frame(search->timeline, work, &hint);
        if (!frame || work->kind != KT_EVENT_KERNEL)
            continue;
        load *own = &loads[frame - frames->records.items];
        own->kernels++;
        own->groups += fmax(kt_shape_at(search, *place)->groups, 0);
        own->kernel_ns += (double)kt_event_duration_ns(work);
    }
    load sum = {0};
    double count = 0;
    KT_EACH(frame, &frames->records) {
        load *own = &loads[frame - frames->records.items];
        own->interval_ns = (double)kt_working_interval_ns(search->timeline, frame);
        if (frame->is_slow || frame->is_partial || frame->is_warm_up)
            continue;
        sum = (load){sum.kernels + own->kernels, sum.groups + own->groups, sum.kernel_ns + own->kernel_ns,
                     sum.interval_ns + own->interval_ns};
        count++;
    }
    load usual = {sum.kernels / count, sum.groups / count, sum.kernel_ns / count, sum.interval_ns / count};
    for (size_t i = 0; sum.kernels && i < frames->records.count; i++)
        flags[i] = frames->records.items[i].is_slow && is_larger(loads[i], usual);
    return flags;
}

static void add_node(const kt_search *search, total *total, const kt_node *node, bool is_in_step)
{
    kt_accumulate(&total->time_ns, kt_length(node->range));
    if (!is_in_step || node->role != KT_ROLE_WORK || search->trace->gpu.items[node->event].kind != KT_EVENT_KERNEL)
        return;
    total->kernels++;
    total->groups += fmax(kt_shape_at(search, node->event)->groups, 0);
}

/* Whatever else made a step slow, more kernels, larger ones and others than usual are its work and take their time. */
static double expected_ns(const total *own, const total *usual, int64_t usual_count)
{
    double share = 1 / (double)usual_count;
    if (own->kernels && !usual->kernels)
        return (double)own->time_ns;
    if (own->kernels)
        share = fmax(share, fmax(own->kernels / usual->kernels, own->groups / usual->groups));
    return share * (double)usual->time_ns;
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
    total *usual = kt_scratch(search->workspace, kind_count, sizeof *usual);
    bool has_steps = !strcmp(timeline->frames.noun, "step");
    KT_ARRAY(slow_node) slow = {.allocator = scratch};
    KT_ARRAY(total) totals = {.allocator = scratch};
    kt_map numbers = {.allocator = scratch};
    size_t hints[2] = {0};
    const bool *is_larger_step = kt_find_larger_steps(search);
    for (uint32_t number = 1; number < search->graph->nodes.count; number++) {
        const kt_node *node = kt_node_at(search, number);
        const kt_frame_record *frame = kt_frame_of_node(search, node, hints);
        if (!frame || is_larger_step[frame - timeline->frames.records.items])
            continue;
        size_t kind = kind_of(search, node);
        if (!frame->is_slow) {
            add_node(search, &usual[kind], node, has_steps);
            continue;
        }
        uint32_t place = kt_number_of(&numbers, (uint64_t)(frame - timeline->frames.records.items) << 32 | kind);
        if (place == totals.count)
            kt_append(&totals, (total){.kind = kind});
        add_node(search, &totals.items[place], node, has_steps);
        kt_append(&slow, (slow_node){number, place});
    }

    int64_t *hitch_ns = kt_scratch(search->workspace, search->graph->nodes.count, sizeof *hitch_ns);
    KT_EACH(entry, &slow) {
        const total *own = &totals.items[entry->total];
        double beyond = 1 - expected_ns(own, &usual[own->kind], usual_count) / (double)own->time_ns;
        hitch_ns[entry->node] = kt_round(fmax(beyond, 0) * (double)kt_length(kt_node_at(search, entry->node)->range));
    }
    return hitch_ns;
}
