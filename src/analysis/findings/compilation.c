/* Compiling and loading hold the GPU up. The fix takes them away, with the trials that the compiler runs. */
#include "analysis/findings/rule.h"

static void search(kt_search *search)
{
    kt_remove_cause(search, KT_CAUSE_COMPILATION);
    for (size_t i = 0; search->change->count && i < search->work.count; i++) {
        const kt_event *work = &search->trace->gpu.items[search->work.items[i]];
        if (work->link && search->model->host[work->link - 1].is_compiling)
            kt_remove_node(search, search->graph->work_nodes[search->work.items[i]]);
    }
}

static void report(kt_review *review)
{
    kt_cite_integer(review->candidate, "calls", KT_UNIT_COUNT, review->candidate->count);
    kt_propose(review,
               kt_say(review->workspace, "The GPU waits while code is compiled and loaded%s", kt_tell_where(review)),
               "doing that once, beforehand,", kt_advice(review, KT_ADVICE_PRECOMPILE));
}

const kt_rule kt_compilation_rule = {search, report, .blames_idle_time = true, .cause = KT_CAUSE_COMPILATION};
