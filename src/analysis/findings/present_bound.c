/* The GPU waits for the display. The fix takes that wait away, and leaves a present's wait for the GPU. */
#include "analysis/findings/rule.h"

static void search(kt_search *search)
{
    kt_remove_cause(search, KT_CAUSE_PRESENT);
    KT_EACH(edit, search->change)
        edit->dropped_edges = KT_EDGE_VSYNC;
    if (search->timeline->refresh_rate)
        kt_cite_integer(search->candidate, "refreshes_per_second", KT_UNIT_COUNT, search->timeline->refresh_rate);
}

static void report(kt_review *review)
{
    kt_workspace *workspace = review->workspace;
    const kt_frame_summary *frames = &review->analysis->frames;
    kt_cite_integer(review->candidate, "frame_interval_ns", KT_UNIT_NS, frames->interval.p50_ns);
    kt_cite_integer(review->candidate, "frame_host_ns", KT_UNIT_NS, frames->host.p50_ns);
    kt_cite_integer(review->candidate, "frame_gpu_busy_ns", KT_UNIT_NS, frames->gpu_busy.p50_ns);
    const char *advice = kt_say(workspace, "If the frame rate is the one that you want, there is nothing to fix. %s",
                                kt_advice(review, KT_ADVICE_UNLOCK_PRESENT));
    double rate = kt_cited(review->candidate, "refreshes_per_second");
    if (isnan(rate))
        kt_propose(review, kt_say(workspace, "The GPU waits for frames to be presented%s", kt_tell_where(review)),
                   "not waiting", advice);
    else
        kt_propose(review, kt_say(workspace, "The display holds the frames to %.0f a second", rate),
                   "running without vsync", advice)
            ->severity = KT_SEVERITY_INFO;
}

const kt_rule kt_present_bound_rule = {search, report, .blames_idle_time = true, .cause = KT_CAUSE_PRESENT};
