/* The GPU waits for the display. */
#include "analysis/findings/rule.h"

void kt_find_present_bound(kt_inquiry *inquiry)
{
    kt_draft *draft = inquiry->draft;
    const kt_frame_summary *frames = &draft->analysis->frames;
    int64_t idle_ns = kt_idle_to_claim(inquiry, KT_CAUSE_PRESENT);
    kt_finding *finding =
        draft->timeline->refresh_rate ? kt_open_finding(inquiry, idle_ns) : kt_claim(inquiry, idle_ns);
    if (!finding)
        return;
    kt_cite_integer(finding, "refreshes_per_second", KT_UNIT_COUNT,
                    draft->timeline->refresh_rate ? draft->timeline->refresh_rate : KT_ABSENT);
    kt_cite_integer(finding, "frame_interval_ns", KT_UNIT_NS, frames->interval.p50_ns);
    kt_cite_integer(finding, "frame_host_ns", KT_UNIT_NS, frames->host.p50_ns);
    kt_cite_integer(finding, "frame_gpu_busy_ns", KT_UNIT_NS, frames->gpu_busy.p50_ns);
    const char *where = kt_cite_blame(inquiry, finding, KT_CAUSE_PRESENT);
    if (draft->timeline->refresh_rate) {
        finding->severity = KT_SEVERITY_INFO;
        kt_sum_up(
            inquiry, finding,
            kt_say(draft->workspace, "The display holds the frames to %d a second", (int)draft->timeline->refresh_rate),
            "running without vsync");
    } else {
        kt_sum_up(inquiry, finding, kt_say(draft->workspace, "The GPU waits for frames to be presented%s", where),
                  "not waiting");
    }
    finding->advice =
        kt_say(draft->workspace, "If the frame rate is the one that you want, there is nothing to fix. %s",
               kt_advice(inquiry, KT_ADVICE_UNLOCK_PRESENT));
}
