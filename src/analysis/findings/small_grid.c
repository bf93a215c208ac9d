/* Too few workgroups for the device. The fix spreads the same work over all of it. */
#include "analysis/findings/kernel_rule.h"

/* A grid that fills more than this is as good as rounding allows. */
#define MOSTLY_FULL 0.5

/* A grid needs a workgroup on each multiprocessor, and enough threads there to hide their latencies. */
static double share_filled(const kt_search *search, uint32_t place)
{
    kt_shape shape = *kt_shape_at(search, place);
    if (isnan(shape.reach))
        return NAN;
    double threads = shape.groups * shape.group_size;
    double wanted = KT_ENOUGH_OCCUPANCY * kt_limit_at(search, place, KT_KEY_MULTIPROCESSORS) *
                    kt_limit_at(search, place, KT_KEY_THREADS_PER_MULTIPROCESSOR);
    return threads / wanted < shape.reach && !kt_is_tiled(search, place) ? threads / wanted : shape.reach;
}

static void search(kt_search *search)
{
    KT_EACH(place, &search->work) {
        const kt_event *event = &search->trace->gpu.items[*place];
        double time_ns = (double)kt_event_duration_ns(event);
        if (!kt_is_compute(event->kind) || time_ns < 2 * KT_SHORTEST_KERNEL_NS || search->is_replaced[*place])
            continue;
        double filled = share_filled(search, *place);
        if (filled < MOSTLY_FULL)
            kt_shorten_work(search, *place, fmax(time_ns * filled, KT_SHORTEST_KERNEL_NS));
    }
    if (!search->operations.count)
        return;
    uint32_t worst = kt_worst_operation(search);
    kt_candidate *candidate = search->candidate;
    kt_cite_real(candidate, "filled_share", KT_UNIT_SHARE, share_filled(search, worst));
    kt_cite_real(candidate, "groups", KT_UNIT_COUNT, kt_shape_at(search, worst)->groups);
    kt_cite_real(candidate, "group_size", KT_UNIT_COUNT, kt_shape_at(search, worst)->group_size);
    kt_cite_real(candidate, "multiprocessors", KT_UNIT_COUNT, kt_limit_at(search, worst, KT_KEY_MULTIPROCESSORS));
    kt_cite_text(candidate, "operation", kt_row_at(search->summary, worst)->short_name);
    kt_cite_text(candidate, "own_kernel",
                 kt_is_programs_own(search, worst) ? kt_cited_text(candidate, "operation") : NULL);
}

static void report(kt_review *review)
{
    kt_workspace *workspace = review->workspace;
    const kt_candidate *candidate = review->candidate;
    double multiprocessors = kt_cited(candidate, "multiprocessors");
    double threads = kt_cited(candidate, "group_size");
    const char *size = isnan(threads)
                           ? ""
                           : kt_say(workspace, " of %s", kt_counted(workspace, kt_round(threads), "thread", "threads"));
    const char *what =
        kt_say(workspace, "%s runs only %s%s on %.0f multiprocessors%s", kt_cited_text(candidate, "operation"),
               kt_counted(workspace, kt_round(kt_cited(candidate, "groups")), "workgroup", "workgroups"), size,
               multiprocessors, kt_is_mostly_culprit(review) ? "" : ", and other kernels likewise");
    kt_propose(
        review, what, "filling the device",
        !*kt_cited_text(candidate, "own_kernel")
            ? "The library sizes this grid by its input: try a larger batch or another implementation, or run "
              "independent calls on separate queues."
            : kt_say(workspace,
                     "Split the work into at least %.0f workgroups of 128 to 256 threads, use a larger batch size, or "
                     "run independent launches on separate queues.",
                     4 * multiprocessors));
}

const kt_rule kt_small_grid_rule = {.search = search, .report = report};
