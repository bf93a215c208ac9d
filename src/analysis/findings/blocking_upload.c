/* The GPU waits while a call takes the program's data, which is how OpenGL uploads. The fix takes the calls off the
 * launching thread. A copy that the GPU makes belongs to pageable_copy and exposed_copy. */
#include "analysis/findings/rule.h"

static void search(kt_search *search)
{
    int64_t bytes = 0;
    int64_t time_ns = 0;
    int64_t hitch_ns = 0;
    KT_EACH(number, &search->host_nodes[KT_CAUSE_COPY]) {
        const kt_node *node = kt_node_at(search, *number);
        if (!kt_is_upload_node(search, node))
            continue;
        kt_remove_node(search, *number);
        kt_accumulate(&time_ns, kt_length(node->range));
        kt_accumulate(&hitch_ns, search->hitch_ns ? search->hitch_ns[*number] : 0);
        if (search->calls.count && kt_array_last(&search->calls)->place == node->event)
            continue;
        kt_append(&search->calls, (kt_instance){.place = node->event});
        uint32_t detail = search->trace->host.items[node->event].detail;
        kt_accumulate(&bytes, KT_MAX(kt_detail_integer(search->model->tables, detail, KT_KEY_BYTES), 0));
    }
    if (!search->calls.count)
        return;
    kt_cite_total(search->candidate, "copied_bytes", KT_UNIT_BYTES, bytes);
    kt_cite_total(search->candidate, "in_calls_ns", KT_UNIT_NS, time_ns);
    kt_cite_total(search->candidate, "in_hitches_ns", KT_UNIT_NS, hitch_ns);
}

static void report(kt_review *review)
{
    const kt_candidate *candidate = review->candidate;
    bool is_rare =
        candidate->count == 1 || kt_cited(candidate, "in_hitches_ns") > kt_cited(candidate, "in_calls_ns") / 2;
    const char *what = kt_say(review->workspace, "The GPU waits while %s is uploaded, in %s",
                              kt_format_bytes(kt_round(kt_cited(candidate, "copied_bytes"))).text,
                              kt_tell_calls(review, "upload", "uploads"));
    kt_propose(review, what, is_rare ? "doing that beforehand" : "doing that on another thread",
               kt_advice(review, is_rare ? KT_ADVICE_UPLOAD_EARLY : KT_ADVICE_STREAM_UPLOADS));
}

const kt_rule kt_blocking_upload_rule = {search, report, .blames_idle_time = true, .cause = KT_CAUSE_COPY};
