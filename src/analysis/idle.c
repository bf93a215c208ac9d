/* Books every gap: by cause, to the scope that was running, and against the code to blame. */
#include "analysis/explainer.h"

typedef struct ledger {
    kt_draft *draft;
    kt_device_draft *device;
    kt_explainer *explainer;
    KT_ARRAY(kt_blame) blames;
    kt_map numbers;
    int64_t *scope_idle_ns; /* for each node of the scope tree, over all devices */
    kt_node_times host_code;
    size_t hint;
    bool *is_blamed; /* for each host event */

    /* Of the gap being booked. */
    kt_gap gap;
    bool is_steady, is_in_slow_frame;
} ledger;

static const char *name_at(const kt_draft *draft, const kt_events *events, uint32_t place)
{
    return place == KT_NONE ? NULL : kt_event_name(draft->trace, &events->items[place]);
}

/* A batch, or a fill that only prepares a kernel, tells a reader less than the kernel does. */
static uint32_t work_after(const ledger *ledger)
{
    enum {
        MOST_PASSED_OVER = 2
    };
    const kt_places *work = &ledger->device->timeline->work;
    for (size_t i = ledger->gap.position; i < work->count && i <= ledger->gap.position + MOST_PASSED_OVER; i++) {
        unsigned kind = ledger->draft->trace->gpu.items[work->items[i]].kind;
        if (kind != KT_EVENT_FILL && kind != KT_EVENT_BATCH)
            return work->items[i];
    }
    return ledger->gap.after;
}

KT_INLINE void blame(ledger *ledger, const kt_piece *piece, const char *owner, int64_t idle_ns)
{
    const kt_draft *draft = ledger->draft;
    const char *call = name_at(draft, &draft->trace->host, piece->call);
    /* Unmarked host code is known only by the work that it leads to. */
    const char *name = owner ? owner : call ? call : name_at(draft, &draft->trace->gpu, ledger->gap.after);
    uint32_t number = kt_number_of(&ledger->numbers, (uint64_t)(uintptr_t)name << 4 | piece->cause);
    if (number == ledger->blames.count)
        kt_append(&ledger->blames, (kt_blame){.cause = piece->cause, .owner = owner});
    kt_blame *entry = &ledger->blames.items[number];
    entry->idle_ns += idle_ns;
    if (idle_ns > entry->longest_ns) {
        entry->longest_ns = idle_ns;
        entry->call = call;
        entry->example = ledger->gap.range;
        entry->before = ledger->gap.before;
        entry->after = work_after(ledger);
    }
}

/* A second wait in one gap found the queue drained already. */
static bool is_needless_wait(const ledger *ledger, const kt_piece *piece)
{
    return piece->cause == KT_CAUSE_SYNC && !ledger->draft->model->host[piece->call].is_read_back &&
           ledger->device->accounts[KT_CAUSE_SYNC].last_gap == ledger->gap.position;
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
    const kt_host_facts *call = piece->call == KT_NONE ? NULL : &ledger->draft->model->host[piece->call];
    if (piece->cause == KT_CAUSE_HOST || piece->cause == KT_CAUSE_LAUNCH || !call) {
        account->count += account->last_gap != ledger->gap.position;
        account->last_gap = ledger->gap.position;
    } else if (!ledger->is_blamed[piece->call] && !call->is_joined && !is_needless_wait(ledger, piece)) {
        ledger->is_blamed[piece->call] = true;
        account->last_gap = ledger->gap.position;
        account->count++;
        account->read_backs += call->is_read_back;
    }
}

static int64_t start_of(const kt_draft *draft, const kt_places *events, size_t number)
{
    return number < events->count ? kt_visit(draft->model, events, &events->items[number])->start_ns : INT64_MAX;
}

/* Shares idle time out among the scopes that the launching thread passed through. Host code, which has no call to
 * blame, is blamed on them too. */
static void book_scopes(ledger *ledger, kt_range range, const kt_piece *host_code)
{
    const kt_draft *draft = ledger->draft;
    const kt_event *host = draft->trace->host.items;
    const kt_places *events = &ledger->explainer->lane->events;
    size_t started = kt_count_started(draft->model, events, range.start_ns, ledger->hint);
    uint32_t place = started ? events->items[started - 1] : KT_NONE;
    int64_t next_ns = start_of(draft, events, started);
    for (int64_t now_ns = range.start_ns; now_ns < range.end_ns;) {
        while (place != KT_NONE && host[place].end_ns <= now_ns)
            place = draft->model->parents[place];
        int64_t until_ns = KT_MIN(KT_MIN(next_ns, range.end_ns), place == KT_NONE ? INT64_MAX : host[place].end_ns);
        uint32_t node = place == KT_NONE ? 0 : draft->summary->nodes[place];
        kt_accumulate(&ledger->scope_idle_ns[node], until_ns - now_ns);
        if (host_code) {
            kt_add_node_time(&ledger->host_code, node, until_ns - now_ns);
            blame(ledger, host_code, draft->summary->owners.items[node], until_ns - now_ns);
        }
        now_ns = until_ns;
        if (next_ns == now_ns) {
            place = events->items[started++];
            next_ns = start_of(draft, events, started);
        }
    }
    ledger->hint = started;
}

/* Pieces that need no blame by scope are shared out together. */
static void book_pieces(ledger *ledger, kt_range unshared)
{
    const kt_draft *draft = ledger->draft;
    uint32_t launch = ledger->explainer->launch;
    int64_t launching_ns = 0;
    KT_EACH(piece, &ledger->explainer->pieces) {
        ledger->device->summary->whole.idle_by_cause[piece->cause] += kt_length(piece->range);
        if (!ledger->is_steady)
            continue;
        ledger->device->summary->steady.idle_by_cause[piece->cause] += kt_length(piece->range);
        book_account(ledger, piece);
        if (piece->cause == KT_CAUSE_HOST) {
            book_scopes(ledger, (kt_range){unshared.start_ns, piece->range.start_ns}, NULL);
            book_scopes(ledger, piece->range, piece);
            unshared.start_ns = piece->range.end_ns;
        } else if (piece->cause == KT_CAUSE_LAUNCH) {
            launching_ns += kt_length(piece->range);
        } else {
            blame(ledger, piece,
                  draft->summary->owners.items[piece->call == KT_NONE ? 0 : draft->summary->nodes[piece->call]],
                  kt_length(piece->range));
        }
    }
    if (launching_ns)
        blame(ledger, &(kt_piece){.cause = KT_CAUSE_LAUNCH, .call = KT_NONE},
              draft->summary->owners.items[draft->summary->nodes[launch]], launching_ns);
    if (launch != KT_NONE)
        book_scopes(ledger, unshared, NULL);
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
    if (kt_ranges_touch(&ledger->device->timeline->no_work, range)) {
        summary->whole.idle_by_cause[KT_CAUSE_NO_WORK] += kt_length(range);
        return;
    }
    ledger->is_steady = kt_ranges_contain(&ledger->device->timeline->steady, range);
    ledger->is_in_slow_frame =
        draft->analysis->frames.slow_count &&
        is_slow(
            draft->timeline->host_runs_ahead
                ? kt_launching_frame(draft->timeline, &draft->trace->gpu.items[ledger->gap.after], &draft->frame_hint)
                : kt_frame_at(draft->timeline, kt_middle(range), &draft->frame_hint));
    book_pieces(ledger, ledger->explainer->followed);
}

static void mark_work(kt_draft *draft, const kt_device_draft *device, size_t from, size_t to, bool is_critical)
{
    for (size_t position = from; position < to; position++) {
        const kt_event *event = &draft->trace->gpu.items[device->timeline->work.items[position]];
        kt_work_facts *facts = &draft->gpu[device->timeline->work.items[position]];
        uint32_t launch = kt_launch_place(draft->model, event);
        bool blocks_host = launch != KT_NONE &&
                           kt_call_range(draft->model, launch).end_ns > kt_middle(kt_range_of(event)) &&
                           draft->model->host[launch].cause == KT_CAUSE_COPY;
        /* A collective holds the other ranks up, whatever this host is doing. */
        facts->is_critical = is_critical || blocks_host || event->kind == KT_EVENT_COMMUNICATION;
        facts->is_steady = draft->timeline->gpu[device->timeline->work.items[position]].is_work &&
                           kt_ranges_touch(&device->timeline->steady, kt_range_of(event)) &&
                           !(draft->analysis->frames.slow_count &&
                             is_slow(kt_launching_frame(draft->timeline, event, &draft->frame_hint)));
    }
}

static void book_device(ledger *ledger)
{
    kt_draft *draft = ledger->draft;
    kt_device_draft *device = ledger->device;
    size_t run = 0; /* where the work that has run back to back begins */
    kt_explainer_begin(ledger->explainer, device);
    for (ledger->gap = (kt_gap){0}; kt_next_gap(draft->timeline, device->timeline, &ledger->gap);) {
        book_gap(ledger);
        if (!ledger->explainer->was_queued) {
            mark_work(draft, device, run, ledger->gap.position, !ledger->explainer->was_host_late);
            run = ledger->gap.position;
        }
    }
    mark_work(draft, device, run, device->timeline->work.count, true);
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
        uint32_t node = kt_node_holding_most(ledger->draft->summary, &ledger->host_code);
        host->owner = node ? ledger->draft->summary->owners.items[node] : host->owner;
        host->idle_ns = node ? ledger->host_code.times_ns[node] : host->idle_ns;
    }
}

static void clear_for_next_device(ledger *ledger)
{
    KT_EACH(node, &ledger->host_code.nodes)
        ledger->host_code.times_ns[*node] = 0;
    ledger->host_code.nodes.count = ledger->blames.count = 0;
    kt_map_free(&ledger->numbers);
}

int64_t *kt_analyse_idle(kt_draft *draft)
{
    kt_explainer explainer = kt_explainer_open(draft);
    ledger ledger = {
        .draft = draft,
        .explainer = &explainer,
        .is_blamed = kt_scratch(draft->workspace, draft->trace->host.count, sizeof(bool)),
        .blames.allocator = draft->scratch,
        .numbers.allocator = draft->scratch,
        .scope_idle_ns = kt_scratch(draft->workspace, draft->summary->owners.count, sizeof(int64_t)),
        .host_code = {kt_scratch(draft->workspace, draft->summary->owners.count, sizeof(int64_t)),
                      .nodes.allocator = draft->scratch},
    };
    KT_EACH(device, &draft->devices) {
        kt_survey_launches(draft, device);
        ledger.device = device;
        book_device(&ledger);
        settle_blame(&ledger);
        clear_for_next_device(&ledger);
    }
    return ledger.scope_idle_ns;
}
