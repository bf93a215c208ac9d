/* Books every gap: by cause, to the scope that was running, and against the code to blame. */
#include "analysis/gaps.h"

#include "base/hash.h"

typedef struct ledger {
    kt_draft *draft;
    kt_device_draft *device;
    kt_explainer *explainer;
    KT_ARRAY(kt_blame) blames;
    kt_map numbers;
    int64_t *host_code_ns; /* for each node of the scope tree */
    size_t hint;

    /* Of the gap being booked. */
    kt_gap gap;
    bool is_steady, is_in_slow_frame;
} ledger;

static const char *name_at(const kt_draft *draft, const kt_events *events, uint32_t place)
{
    return place == KT_NONE ? NULL : kt_event_name(draft->trace, &events->items[place]);
}

static void blame(ledger *ledger, const kt_piece *piece, const char *owner, int64_t idle_ns)
{
    const kt_draft *draft = ledger->draft;
    const char *call = piece->cause == KT_CAUSE_LAUNCH ? NULL : name_at(draft, &draft->trace->host, piece->call);
    /* Unmarked host code is known only by the work that it leads to. */
    const char *place = owner || call ? call : name_at(draft, &draft->trace->gpu, ledger->gap.after);
    uint64_t key =
        kt_hash_mix(kt_hash_mix(piece->cause, (uint64_t)(uintptr_t)owner << 4), owner ? 0 : (uintptr_t)place);
    uint32_t number = kt_number_of(&ledger->numbers, key);
    if (number == ledger->blames.count)
        kt_append(&ledger->blames, (kt_blame){.cause = piece->cause, .owner = owner});
    kt_blame *entry = &ledger->blames.items[number];
    entry->idle_ns += idle_ns;
    if (idle_ns > entry->longest_ns) {
        entry->longest_ns = idle_ns;
        entry->call = call;
        entry->example = ledger->gap.range;
        entry->before = ledger->gap.before;
        entry->after = ledger->gap.after;
    }
}

static void book_scopes(ledger *ledger, const kt_piece *piece)
{
    kt_draft *draft = ledger->draft;
    const kt_lane *lane = piece->cause == KT_CAUSE_UNKNOWN ? NULL : ledger->explainer->lane;
    bool is_blamed = ledger->is_steady;
    if (is_blamed && piece->call != KT_NONE && piece->cause != KT_CAUSE_HOST) {
        blame(ledger, piece, draft->owners.items[draft->nodes[piece->call]], kt_length(piece->range));
        is_blamed = false;
    }
    for (kt_range part = piece->range; part.start_ns < piece->range.end_ns; part.start_ns = part.end_ns) {
        part.end_ns = piece->range.end_ns;
        uint32_t place = lane ? kt_innermost_at(draft, lane, part.start_ns, &part.end_ns, &ledger->hint) : KT_NONE;
        uint32_t node = place == KT_NONE ? 0 : draft->nodes[place];
        kt_add_scope_idle(draft, node, kt_length(part));
        ledger->host_code_ns[node] += ledger->is_steady && piece->cause == KT_CAUSE_HOST ? kt_length(part) : 0;
        if (is_blamed)
            blame(ledger, piece, draft->owners.items[node], kt_length(part));
    }
}

static void book_account(ledger *ledger, const kt_piece *piece)
{
    kt_account *account = &ledger->device->accounts[piece->cause];
    int64_t idle_ns = kt_length(piece->range);
    *(ledger->is_in_slow_frame ? &account->slow_ns : &account->usual_ns) += idle_ns;
    account->after_wait_ns += piece->follows_wait ? idle_ns : 0;
    if (piece->cause == KT_CAUSE_LAUNCH && ledger->explainer->was_queued) {
        account->queued_ns += idle_ns;
        return;
    }

    /* A call counts once however many gaps it causes. Where no call is to blame, the gap counts. */
    kt_host_facts *call = piece->call == KT_NONE ? NULL : &ledger->draft->host[piece->call];
    if (piece->cause == KT_CAUSE_HOST || piece->cause == KT_CAUSE_LAUNCH || !call) {
        account->count += account->last_gap != ledger->gap.position;
        account->last_gap = ledger->gap.position;
    } else if (!call->is_blamed && !call->is_joined) {
        call->is_blamed = true;
        account->count++;
        account->read_backs += call->is_read_back;
    }
}

static bool is_slow(const kt_frame_record *frame)
{
    return frame && frame->is_slow;
}

static void book_gap(ledger *ledger)
{
    kt_draft *draft = ledger->draft;
    kt_device_summary *summary = ledger->device->summary;
    kt_range range = ledger->gap.range;
    kt_explain(ledger->explainer, &ledger->gap);
    if (kt_ranges_touch(&ledger->device->no_work, range)) {
        summary->whole.idle_by_cause[KT_CAUSE_NO_WORK] += kt_length(range);
        return;
    }
    ledger->is_steady = kt_ranges_contain(&ledger->device->steady, range);
    ledger->is_in_slow_frame =
        draft->analysis->frames.slow_count &&
        is_slow(draft->host_runs_ahead ? kt_launching_frame(draft, &draft->trace->gpu.items[ledger->gap.after])
                                       : kt_frame_at(draft, kt_middle(range)));
    KT_EACH(piece, &ledger->explainer->pieces) {
        summary->whole.idle_by_cause[piece->cause] += kt_length(piece->range);
        book_scopes(ledger, piece);
        if (ledger->is_steady) {
            summary->steady.idle_by_cause[piece->cause] += kt_length(piece->range);
            book_account(ledger, piece);
        }
    }
}

static void mark_work(kt_draft *draft, const kt_device_draft *device, size_t from, size_t to, bool is_critical)
{
    for (size_t position = from; position < to; position++) {
        const kt_event *event = &draft->trace->gpu.items[device->work.items[position]];
        kt_gpu_facts *facts = &draft->gpu[device->work.items[position]];
        uint32_t launch = kt_launch_place(draft, event);
        bool blocks_host = launch != KT_NONE && kt_call_range(draft, launch).end_ns > kt_middle(kt_range_of(event)) &&
                           draft->host[launch].cause == KT_CAUSE_COPY;
        /* A collective holds the other ranks up, whatever this host is doing. */
        facts->is_critical = is_critical || blocks_host || event->kind == KT_EVENT_COMMUNICATION;
        facts->is_steady = facts->is_work && kt_ranges_touch(&device->steady, kt_range_of(event)) &&
                           !(draft->analysis->frames.slow_count && is_slow(kt_launching_frame(draft, event)));
    }
}

static void book_device(ledger *ledger)
{
    kt_draft *draft = ledger->draft;
    kt_device_draft *device = ledger->device;
    size_t run = 0; /* where the work that has run back to back begins */
    kt_explainer_begin(ledger->explainer, device);
    for (ledger->gap = (kt_gap){0}; kt_next_gap(draft, device, &ledger->gap);) {
        book_gap(ledger);
        if (!ledger->explainer->was_queued) {
            mark_work(draft, device, run, ledger->gap.position, !ledger->explainer->was_host_late);
            run = ledger->gap.position;
        }
    }
    mark_work(draft, device, run, device->work.count, true);
}

static void settle_blame(ledger *ledger)
{
    kt_account *accounts = ledger->device->accounts;
    KT_EACH(entry, &ledger->blames)
        if (entry->idle_ns > accounts[entry->cause].worst.idle_ns)
            accounts[entry->cause].worst = *entry;

    /* Host code that is spread over many small scopes is best named by the one around them. */
    kt_blame *host = &accounts[KT_CAUSE_HOST].worst;
    if (host->idle_ns < ledger->device->summary->steady.idle_by_cause[KT_CAUSE_HOST] / 2) {
        uint32_t node = kt_node_holding_most(ledger->draft, ledger->host_code_ns);
        host->owner = node ? ledger->draft->owners.items[node] : host->owner;
        host->idle_ns = node ? ledger->host_code_ns[node] : host->idle_ns;
    }
}

void kt_analyse_idle(kt_draft *draft)
{
    kt_explainer explainer = kt_explainer_open(draft);
    KT_EACH(device, &draft->devices) {
        ledger ledger = {draft, device, &explainer, .blames.allocator = draft->scratch,
                         .numbers.allocator = draft->scratch};
        ledger.host_code_ns = kt_scratch(draft, draft->owners.count, sizeof *ledger.host_code_ns);
        book_device(&ledger);
        settle_blame(&ledger);
        kt_free(draft->scratch, ledger.host_code_ns);
    }
}
