/* Whom a fault falls to: for idle time the scope or call that the host was in, and for work the operation. */
#include "analysis/findings/stages.h"

typedef struct tally {
    kt_search *search;
    KT_ARRAY(kt_culprit) culprits;
    kt_map numbers;
    uint64_t last_key; /* neighbours are mostly alike */
    uint32_t last;
} tally;

/* Told apart by its line and the first name that it has. */
static kt_culprit *entry_for(tally *tally, kt_culprit named)
{
    const char *name = named.operation ? named.operation : named.scope ? named.scope : named.call;
    name = named.is_read_back && !named.scope ? NULL : name ? name : named.after;
    uint64_t key = kt_hash_mix(kt_hash_mix(0, (uintptr_t)name), (uint64_t)named.line << 1 | named.is_read_back);
    if (!tally->culprits.count || key != tally->last_key)
        tally->last = kt_number_of(&tally->numbers, key);
    tally->last_key = key;
    if (tally->last == tally->culprits.count)
        kt_append(&tally->culprits, named);
    return &tally->culprits.items[tally->last];
}

static const char *scope_of(const kt_search *search, uint32_t call)
{
    return call == KT_NONE ? NULL : search->summary->owners.items[search->summary->nodes[call]];
}

/* One launch is like another, so only a call that holds the host up is named. */
static kt_culprit call_at(const kt_search *search, uint32_t call, kt_cause cause)
{
    kt_culprit culprit = {.scope = scope_of(search, call), .device = KT_NONE};
    if (call != KT_NONE && cause != KT_CAUSE_LAUNCH &&
        (search->model->host[call].cause == cause || search->model->host[call].is_poll)) {
        culprit.call = kt_event_name(search->trace, &search->trace->host.items[call]);
        culprit.line = kt_origin_of(search->model, &search->trace->host.items[call])->line;
        culprit.is_read_back = search->model->host[call].is_read_back;
    }
    return culprit;
}

static const char *work_name(const kt_search *search, uint32_t place)
{
    return place == KT_NONE ? NULL : kt_short_name_in(search->summary, search->trace->gpu.items[place].name);
}

/* A batch, or a fill that only prepares a kernel, tells a reader less than the kernel does. */
static uint32_t telling_work(const kt_search *search, uint32_t place)
{
    enum {
        MOST_PASSED_OVER = 2
    };
    const kt_events *gpu = &search->trace->gpu;
    for (size_t next = place; next < gpu->count && next <= (size_t)place + MOST_PASSED_OVER; next++)
        if (gpu->items[next].kind != KT_EVENT_FILL && gpu->items[next].kind != KT_EVENT_BATCH &&
            gpu->items[next].track == gpu->items[place].track && search->graph->work_nodes[next])
            return (uint32_t)next;
    return place;
}

static void charge(tally *tally, kt_culprit named, const kt_idle_gap *gap, int64_t time_ns)
{
    kt_culprit *culprit = entry_for(tally, named);
    kt_accumulate(&culprit->time_ns, time_ns);
    culprit->devices |= kt_only_device(gap->device);
    if (time_ns <= culprit->longest_ns)
        return;
    culprit->longest_ns = time_ns;
    culprit->call = named.call;
    culprit->example = gap->range;
    culprit->device = gap->device;
    culprit->before = work_name(tally->search, gap->before);
    culprit->after = work_name(tally->search, telling_work(tally->search, gap->after));
}

static kt_scope_walk scopes_in(const kt_search *search, const kt_charge *charge)
{
    return (kt_scope_walk){search->summary, &search->model->lanes[kt_node_at(search, charge->node)->track],
                           .left = charge->range};
}

/* Host code that is spread over many small scopes is best named by the one around them; null if none stands out. */
static const char *scope_around_host_code(const kt_search *search)
{
    const kt_summary *summary = search->summary;
    kt_node_times times = {kt_scratch(search->workspace, summary->owners.count, sizeof(int64_t)),
                           .nodes.allocator = &search->workspace->allocator};
    KT_EACH(charge, &search->idle->charges) {
        if (charge->cause != KT_CAUSE_HOST)
            continue;
        kt_scope_walk walk = scopes_in(search, charge);
        uint32_t node = 0;
        for (int64_t time_ns = 0; kt_next_scope(&walk, &node, &time_ns);)
            kt_add_node_time(&times, node, kt_round(kt_usual_share(search, charge) * (double)time_ns));
    }
    return summary->owners.items[kt_node_holding_most(summary, &times)];
}

static bool lies_in(const kt_search *search, uint32_t place, const char *scope)
{
    for (; scope && place != KT_NONE; place = search->model->parents[place])
        if (scope_of(search, place) == scope)
            return true;
    return false;
}

/* Unmarked host code is known only by the work that it leads to. A gap counts once for each scope in it. */
static void blame_host_code(tally *tally)
{
    kt_search *search = tally->search;
    const char *around = scope_around_host_code(search);
    kt_map counted = {.allocator = &search->workspace->allocator};
    uint32_t last_gap = KT_NONE;
    KT_EACH(piece, &search->idle->charges) {
        double share = piece->cause == KT_CAUSE_HOST ? kt_usual_share(search, piece) : 0;
        if (share < KT_WORTH_SHOWING)
            continue;
        const kt_idle_gap *gap = &search->idle->gaps.items[piece->gap];
        search->candidate->count += piece->gap != last_gap;
        last_gap = piece->gap;
        kt_scope_walk walk = scopes_in(search, piece);
        uint32_t node = 0;
        for (int64_t time_ns = 0; kt_next_scope(&walk, &node, &time_ns);) {
            kt_culprit named = {.scope =
                                    lies_in(search, walk.place, around) ? around : search->summary->owners.items[node],
                                .after = work_name(search, telling_work(search, gap->after)),
                                .device = gap->device};
            charge(tally, named, gap, kt_round(share * (double)time_ns));
            tally->culprits.items[tally->last].count += kt_map_get(&counted, tally->last) != piece->gap + 1;
            kt_certain(kt_map_put(&counted, tally->last, piece->gap + 1));
        }
    }
}

static void blame_calls(tally *tally, kt_cause cause)
{
    kt_search *search = tally->search;
    KT_EACH(piece, &search->idle->charges) {
        if (piece->cause != cause)
            continue;
        const kt_idle_gap *gap = &search->idle->gaps.items[piece->gap];
        charge(tally, call_at(search, piece->call, cause), gap, kt_length(piece->range));
    }
    for (int is_kept = 0; is_kept <= 1; is_kept++) {
        KT_EACH(call, &search->calls) {
            kt_culprit *culprit =
                call->is_kept == is_kept ? entry_for(tally, call_at(search, call->place, cause)) : NULL;
            if (culprit && (!is_kept || culprit->count)) {
                culprit->count++;
                search->candidate->count++;
            }
        }
    }
}

/* The rule's operations are some of search->work, in its order. */
static void cite_operations(kt_search *search)
{
    struct {
        kt_cover all, others;
    } *covers = kt_scratch(search->workspace, search->trace->devices.count, sizeof *covers);
    for (size_t device = 0; device < search->trace->devices.count; device++)
        covers[device].all = covers[device].others = kt_cover_within(NULL);
    size_t next = 0;
    int64_t total_ns = 0;
    int64_t exposed_ns = 0;
    KT_EACH(place, &search->work) {
        const kt_event *work = &search->trace->gpu.items[*place];
        uint32_t device = kt_event_track(search->trace, work)->device;
        bool is_own = next < search->operations.count && search->operations.items[next].place == *place;
        next += is_own;
        kt_accumulate(&total_ns, is_own ? kt_event_duration_ns(work) : 0);
        kt_accumulate(&exposed_ns, kt_cover_add(&covers[device].all, kt_range_of(work)) -
                                       (is_own ? 0 : kt_cover_add(&covers[device].others, kt_range_of(work))));
    }
    kt_cite_total(search->candidate, "operations", KT_UNIT_COUNT, (int64_t)search->operations.count);
    kt_cite_total(search->candidate, "total_ns", KT_UNIT_NS, total_ns);
    kt_cite_total(search->candidate, "exposed_ns", KT_UNIT_NS, exposed_ns);
}

/* A kernel is known by its own name, and a copy or a collective by the scope that asked for it. */
static void blame_operations(tally *tally)
{
    kt_search *search = tally->search;
    KT_EACH(instance, &search->operations) {
        const kt_event *work = &search->trace->gpu.items[instance->place];
        const char *scope = scope_of(search, work->link - 1);
        const char *name = kt_row_at(search->summary, instance->place)->short_name;
        kt_culprit *culprit = entry_for(
            tally, (kt_culprit){.scope = scope, .operation = scope && !kt_is_compute(work->kind) ? NULL : name});
        uint32_t device = kt_device_of(search->timeline, work)->summary.device;
        culprit->devices |= kt_only_device(device);
        kt_accumulate(&culprit->time_ns, instance->gain_ns);
        if (!culprit->count++ || instance->gain_ns > culprit->longest_ns) {
            culprit->longest_ns = instance->gain_ns;
            culprit->scope = scope;
            culprit->example = kt_range_of(work);
            culprit->device = device;
        }
    }
    search->candidate->count = (int64_t)search->operations.count;
    if (search->operations.count)
        cite_operations(search);
}

static int largest_first(const void *a, const void *b)
{
    const kt_culprit *left = a;
    const kt_culprit *right = b;
    int order = KT_DESCENDING(left->time_ns, right->time_ns);
    order = order ? order : KT_DESCENDING(left->count, right->count);
    return order ? order : KT_DESCENDING(right->example.start_ns, left->example.start_ns);
}

void kt_find_culprits(kt_search *search, const kt_rule *rule)
{
    const kt_allocator *scratch = &search->workspace->allocator;
    kt_candidate *candidate = search->candidate;
    tally tally = {search, .culprits.allocator = scratch, .numbers.allocator = scratch};
    if (!rule->blames_idle_time || search->operations.count)
        blame_operations(&tally);
    else if (rule->cause == KT_CAUSE_HOST)
        blame_host_code(&tally);
    else
        blame_calls(&tally, rule->cause);
    KT_SORT(&tally.culprits, largest_first);
    KT_EACH(culprit, &tally.culprits) {
        kt_accumulate(&candidate->time_ns, culprit->time_ns);
        candidate->devices |= culprit->devices;
        if (candidate->culprit_count < KT_MOST_CULPRITS)
            candidate->culprits[candidate->culprit_count++] = *culprit;
    }
    if (rule->blames_idle_time)
        kt_cite_total(candidate, "idle_ns", KT_UNIT_NS, kt_idle_of(search, rule->cause));
    kt_array_free(&tally.culprits);
    kt_map_free(&tally.numbers);
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? !strcmp(a, b) : a == b;
}

static bool is_same_culprit(const kt_culprit *a, const kt_culprit *b)
{
    if (a->operation || b->operation)
        return is_same_text(a->operation, b->operation);
    if (a->line != b->line || a->is_read_back != b->is_read_back || !is_same_text(a->scope, b->scope))
        return false;
    return a->scope || a->is_read_back ||
           (is_same_text(a->call, b->call) && (a->call || is_same_text(a->after, b->after)));
}

static kt_culprit keep_culprit(kt_workspace *workspace, kt_culprit culprit)
{
    const char **texts[] = {&culprit.scope, &culprit.call, &culprit.operation, &culprit.before, &culprit.after};
    for (size_t i = 0; i < KT_COUNT(texts); i++)
        *texts[i] = kt_keep_text(workspace, *texts[i]);
    return culprit;
}

void kt_merge_culprits(kt_workspace *workspace, kt_candidate *whole, const kt_candidate *part)
{
    for (const kt_culprit *added = part->culprits; added < part->culprits + part->culprit_count; added++) {
        kt_culprit *known = whole->culprits;
        while (known < whole->culprits + whole->culprit_count && !is_same_culprit(known, added))
            known++;
        if (known < whole->culprits + whole->culprit_count) {
            kt_culprit sum = added->longest_ns > known->longest_ns ? keep_culprit(workspace, *added) : *known;
            sum.count = known->count + added->count;
            sum.devices = known->devices | added->devices;
            sum.time_ns = known->time_ns;
            kt_accumulate(&sum.time_ns, added->time_ns);
            *known = sum;
        } else if (whole->culprit_count < KT_MOST_CULPRITS) {
            whole->culprits[whole->culprit_count++] = keep_culprit(workspace, *added);
        } else if (added->time_ns > known[-1].time_ns) {
            known[-1] = keep_culprit(workspace, *added);
        }
        qsort(whole->culprits, whole->culprit_count, sizeof *known, largest_first);
    }
}
