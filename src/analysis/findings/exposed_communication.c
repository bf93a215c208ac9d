/* Collectives that no compute hides. */
#include "analysis/findings/rule.h"

static double time_if_hidden(kt_inquiry *inquiry, uint32_t place, const void *context)
{
    (void)context;
    return inquiry->draft->trace->gpu.items[place].kind == KT_EVENT_COMMUNICATION ? 0 : NAN;
}

void kt_find_exposed_communication(kt_inquiry *inquiry)
{
    if (!inquiry->steady->exposed_communication_ns)
        return;
    kt_suspects collectives = kt_round_up(inquiry, time_if_hidden, NULL);
    kt_finding *finding = kt_claim(inquiry, KT_MIN(collectives.exposed_ns, inquiry->steady->compute_ns));
    if (!finding)
        return;
    const char *where = kt_cite_suspects(inquiry, finding, &collectives);
    const kt_event *worst = &inquiry->draft->trace->gpu.items[collectives.worst];
    kt_cite_text(finding, "collective", kt_detail_text(inquiry->draft->tables, worst->detail, KT_KEY_COLLECTIVE));
    kt_cite_integer(finding, "compute_ns", KT_UNIT_NS, inquiry->steady->compute_ns);
    const char *what =
        kt_say(inquiry->draft->workspace, "Nothing is computed during %s of communication (the longest in %s)",
               kt_format_time(collectives.exposed_ns).text, where);
    kt_sum_up(inquiry, finding, what, "overlapping it with compute");
    finding->advice = kt_say(
        inquiry->draft->workspace,
        "%s A collective's time includes waiting for the slowest rank, which a report on all the ranks' traces shows.",
        kt_advice(inquiry, KT_ADVICE_OVERLAP_COLLECTIVES));
}
