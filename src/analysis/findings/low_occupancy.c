/* Registers or shared memory keep too few threads resident, in work that does not mean them to. The fix lets in enough
 * to hide their latencies. */
#include "analysis/findings/rule.h"

static bool is_limited(const kt_search *search, uint32_t place)
{
    kt_shape shape = *kt_shape_at(search, place);
    if (!(shape.occupancy < KT_ENOUGH_OCCUPANCY) || search->is_replaced[place])
        return false;
    /* The limit binds only if more threads are waiting than it lets in. */
    double resident = shape.occupancy * kt_limit_at(search, place, KT_KEY_MULTIPROCESSORS) *
                      kt_limit_at(search, place, KT_KEY_THREADS_PER_MULTIPROCESSOR);
    return !(shape.groups * shape.group_size <= resident) && !kt_is_tiled(search, place);
}

static void search(kt_search *search)
{
    KT_EACH(place, &search->work) {
        const kt_event *event = &search->trace->gpu.items[*place];
        double time_ns = (double)kt_event_duration_ns(event);
        if (kt_is_compute(event->kind) && time_ns >= 2 * KT_SHORTEST_KERNEL_NS && is_limited(search, *place))
            kt_shorten_work(
                search, *place,
                fmax(time_ns * kt_shape_at(search, *place)->occupancy / KT_ENOUGH_OCCUPANCY, KT_SHORTEST_KERNEL_NS));
    }
    if (!search->operations.count)
        return;
    uint32_t worst = kt_worst_operation(search);
    const kt_shape *shape = kt_shape_at(search, worst);
    kt_cite_real(search->candidate, "occupancy", KT_UNIT_SHARE, shape->occupancy);
    kt_cite_real(search->candidate, "registers", KT_UNIT_COUNT, shape->registers);
    kt_cite_real(search->candidate, "shared_bytes", KT_UNIT_BYTES, shape->shared_bytes);
    kt_cite_real(search->candidate, "group_size", KT_UNIT_COUNT, shape->group_size);
    kt_cite_text(search->candidate, "operation", kt_row_at(search->summary, worst)->short_name);
}

static void report(kt_review *review)
{
    const char *what = kt_say(review->workspace, "%s can keep only %s of the device's threads resident",
                              kt_cited_text(review->candidate, "operation"),
                              kt_percent(kt_cited(review->candidate, "occupancy")).text);
    kt_propose(review, what, kt_say(review->workspace, "reaching %s", kt_percent(KT_ENOUGH_OCCUPANCY).text),
               kt_advice(review, KT_ADVICE_LIMIT_REGISTERS));
}

const kt_rule kt_low_occupancy_rule = {.search = search, .report = report};
