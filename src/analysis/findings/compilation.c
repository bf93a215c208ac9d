/* Compiling and loading hold the GPU up. The fix takes them away, with the trials that the compiler runs. */
#include "analysis/findings/rule.h"

int64_t kt_compiling_in_work_ns(const kt_search *search, uint32_t place)
{
    const kt_event *work = &search->trace->gpu.items[place];
    if (!search->model->first_uses.count || !search->timeline->gpu[place].is_work ||
        !kt_device_of(search->timeline, work)->summary.is_software)
        return 0;
    int64_t beyond_usual_ns = kt_event_duration_ns(work) - kt_row_at(search->summary, place)->time.p50_ns;
    return KT_MIN(kt_ranges_overlap(&search->model->first_uses, kt_range_of(work)), KT_MAX(beyond_usual_ns, 0));
}

static void search(kt_search *search)
{
    kt_remove_cause(search, KT_CAUSE_COMPILATION);
    int64_t in_work_ns = 0;
    for (size_t i = 0; search->change->count && i < search->work.count; i++) {
        uint32_t place = search->work.items[i];
        const kt_event *work = &search->trace->gpu.items[place];
        int64_t compiling_ns = kt_compiling_in_work_ns(search, place);
        if (work->link && search->model->host[work->link - 1].is_compiling)
            kt_remove_node(search, search->graph->work_nodes[place]);
        else if (compiling_ns)
            kt_shorten_work(search, place, (double)(kt_event_duration_ns(work) - compiling_ns));
        kt_accumulate(&in_work_ns, compiling_ns);
    }
    if (in_work_ns <= kt_idle_of(search, KT_CAUSE_COMPILATION))
        search->operations.count = 0;
}

static void report(kt_review *review)
{
    kt_cite_integer(review->candidate, "calls", KT_UNIT_COUNT, review->candidate->count);
    const char *what =
        review->culprit->operation
            ? "Shaders are compiled at their first use, which counts as busy time on a software device"
            : kt_say(review->workspace, "The GPU waits while code is compiled and loaded%s", kt_tell_where(review));
    kt_propose(review, what, "doing that once, beforehand,", kt_advice(review, KT_ADVICE_PRECOMPILE));
}

const kt_rule kt_compilation_rule = {search, report, .blames_idle_time = true, .cause = KT_CAUSE_COMPILATION};
