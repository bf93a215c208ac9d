/* Copies to and from the device that no compute hides. */
#include "analysis/findings/rule.h"

static double time_if_hidden(kt_inquiry *inquiry, uint32_t place, const void *context)
{
    (void)context;
    const kt_event *event = &inquiry->draft->trace->gpu.items[place];
    if (event->kind != KT_EVENT_COPY)
        return NAN;
    /* A copy inside the device is work like a kernel's, and a read-back is there to be waited for. */
    uint32_t call = kt_launch_place(inquiry->draft->model, event);
    bool is_local = !isnan(kt_shape_of(inquiry->draft->summary, inquiry->device->timeline, event)->traffic);
    return is_local || (call != KT_NONE && inquiry->draft->model->host[call].is_read_back) ? NAN : 0;
}

void kt_find_exposed_copy(kt_inquiry *inquiry)
{
    kt_suspects copies = kt_round_up(inquiry, time_if_hidden, NULL);
    if (!copies.count)
        return;
    int64_t idle_ns = inquiry->is_copy_idle_claimed ? 0 : kt_idle_to_claim(inquiry, KT_CAUSE_COPY);
    kt_finding *finding = kt_claim(inquiry, KT_MIN(copies.exposed_ns, inquiry->steady->compute_ns) + idle_ns);
    if (!finding)
        return;
    const char *where = kt_cite_suspects(inquiry, finding, &copies);
    kt_cite_real(finding, "copied_bytes", KT_UNIT_BYTES, copies.bytes > 0 ? copies.bytes : NAN);
    kt_cite_integer(finding, "idle_ns", KT_UNIT_NS, idle_ns);
    kt_cite_integer(finding, "compute_ns", KT_UNIT_NS, inquiry->steady->compute_ns);
    const char *what = kt_say(inquiry->draft->workspace, "Nothing is computed during %s (the longest in %s)",
                              kt_counted(inquiry, copies.count, "copy", "copies"), where);
    kt_sum_up(inquiry, finding, what, "overlapping copies with compute");
    finding->advice = kt_advice(inquiry, KT_ADVICE_OVERLAP_COPIES);
}
