/* PyTorch's records of what waited for what, which become signals and waits. A record names its calls by their
 * correlations, and only they have the host's times and threads. CUPTI writes one for a query only if it succeeded. */
#include "import/chrome/chrome.h"

static uint32_t queue_named(kt_chrome *chrome, const kt_entry *entry, kt_value stream)
{
    int64_t number = kt_value_integer(stream);
    return number < 0 || number == UINT32_MAX ? 0 : kt_pytorch_queue(chrome, entry, stream);
}

void kt_synchronisation_take(kt_chrome *chrome, const kt_entry *entry)
{
    kt_value arguments = kt_entry_get(entry, KT_ENTRY_ARGS);
    kt_value name = kt_entry_get(entry, KT_ENTRY_NAME);
    kt_value stream = kt_entry_get(entry, KT_ENTRY_STREAM);
    kt_synchronisation record = {.waiting_call = kt_chrome_link(chrome, kt_entry_integer(entry, KT_ENTRY_CORRELATION))};
    bool holds_queue = kt_value_is(name, "Stream Wait Event");
    if (holds_queue || kt_value_is(name, "Event Sync")) {
        int64_t recorded_by = kt_value_integer(kt_member(arguments, "wait_on_cuda_event_record_corr_id"));
        record.signalling_call = kt_chrome_link(chrome, recorded_by);
        record.signalling_queue = queue_named(chrome, entry, kt_member(arguments, "wait_on_stream"));
        record.waiting_queue = holds_queue ? queue_named(chrome, entry, stream) : 0;
    } else if (kt_value_is(name, "Stream Sync")) {
        record.signalling_call = record.waiting_call;
        record.signalling_queue = queue_named(chrome, entry, stream);
    }
    if (record.waiting_call && record.signalling_call && record.signalling_queue &&
        (record.waiting_queue || !holds_queue) && !kt_array_push(&chrome->synchronisations, record))
        kt_chrome_check(chrome, kt_fail_memory());
}

/* A flow begins at the start of a forward operator, and ends at the start of its backward one. */
void kt_backward_flow_take(kt_chrome *chrome, const kt_entry *entry, char phase)
{
    kt_event mark = {.kind = phase == 's' ? KT_EVENT_SIGNAL : KT_EVENT_WAIT};
    int64_t id = kt_entry_integer(entry, KT_ENTRY_ID);
    if ((phase != 's' && phase != 'f') || id < 0 || !kt_chrome_read_times(chrome, entry, &mark))
        return;
    mark.name = kt_add_string(&chrome->trace->tables, KT_BACKWARD_FLOW);
    mark.value = kt_chrome_checked(chrome, kt_trace_link(chrome->trace, kt_hash_mix(chrome->source, 0), (uint64_t)id));
    kt_chrome_add(chrome, mark, kt_chrome_thread_lane(chrome, entry));
}

/* The call's own name tells a reader of an export what the mark is. */
static void add_mark(kt_chrome *chrome, kt_event mark, const kt_event *call, uint32_t queue)
{
    mark.name = call->name;
    mark.start_ns = queue ? call->start_ns : KT_MAX(call->start_ns, call->end_ns - 1);
    kt_chrome_add(chrome, mark, queue ? queue : call->track);
}

void kt_synchronisation_settle(kt_chrome *chrome)
{
    if (!chrome->synchronisations.count)
        return;
    size_t link_count = kt_link_limit(chrome->trace) - chrome->first_link;
    bool *has_signalled = kt_allocate(chrome->calls.allocator, link_count, sizeof *has_signalled);
    kt_chrome_keep(chrome, has_signalled);
    KT_EACH(record, &chrome->synchronisations) {
        const kt_event *signalling = kt_chrome_call(chrome, record->signalling_call);
        const kt_event *waiting = kt_chrome_call(chrome, record->waiting_call);
        if (!has_signalled || !signalling || !waiting)
            continue;
        kt_event mark = {.kind = KT_EVENT_SIGNAL, .value = record->signalling_call};
        if (!has_signalled[record->signalling_call - chrome->first_link])
            add_mark(chrome, mark, signalling, record->signalling_queue);
        has_signalled[record->signalling_call - chrome->first_link] = true;
        mark.kind = KT_EVENT_WAIT;
        add_mark(chrome, mark, waiting, record->waiting_queue);
    }
    kt_free(chrome->calls.allocator, has_signalled);
}
