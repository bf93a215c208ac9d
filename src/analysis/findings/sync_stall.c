/* Repeated waits or read-backs drain the queue, which then idles until it is refilled. The fix takes them away, but
 * for the one that ends each step. */
#include "analysis/findings/kernel_rule.h"

/* Most programs need one wait in a step. Below this share of idle time, that is no fault. */
#define PRICE_OF_A_STEP 0.1

typedef enum position {
    KEPT,
    INNER,    /* its step launches more after it */
    TRAILING, /* its step only waits again */
    CLOSING,  /* it is the last call of its step */
} position;

typedef struct waits {
    uint8_t *positions; /* for each host event */
    size_t counts[CLOSING + 1];
} waits;

/* What comes next on a lane: places plus 1. */
typedef struct sequel {
    uint32_t launch, wait;
    position position; /* of that wait */
} sequel;

static position position_of(const kt_search *search, uint32_t wait, const sequel *next, size_t *hint)
{
    const kt_event *host = search->trace->host.items;
    const kt_frame_record *step = kt_frame_at(search->timeline, host[wait].start_ns, hint);
    if (next->launch && step == kt_frame_at(search->timeline, host[next->launch - 1].start_ns, hint))
        return INNER;
    if (next->wait && step == kt_frame_at(search->timeline, host[next->wait - 1].start_ns, hint))
        return TRAILING;
    return next->launch ? CLOSING : KEPT;
}

/* A read-back's copy is no new work, but the draws that glFinish submits before it waits are. */
static bool gives_work(const kt_search *search, const kt_node *call)
{
    kt_host_facts facts = search->model->host[call->event];
    bool is_flush = search->trace->host.items[call->event].kind == KT_EVENT_SYNC_CALL && !facts.is_read_back;
    return facts.launches && (call->cause != KT_CAUSE_SYNC || is_flush);
}

/* A read-back that leaves the waiting to the next call goes or stays with that one. */
static waits place_waits(const kt_search *search)
{
    const kt_host_facts *facts = search->model->host;
    waits waits = {.positions = kt_scratch(search->workspace, search->trace->host.count, 1)};
    sequel *next = kt_scratch(search->workspace, search->trace->tracks.count, sizeof *next);
    size_t hint = 0;
    for (size_t number = search->graph->nodes.count; --number;) {
        const kt_node *node = kt_node_at(search, (uint32_t)number);
        if (node->role == KT_ROLE_WAIT && node->cause == KT_CAUSE_SYNC && !facts[node->event].is_joined) {
            next[node->track].position = position_of(search, node->event, &next[node->track], &hint);
            next[node->track].wait = node->event + 1;
            waits.positions[node->event] = (uint8_t)next[node->track].position;
            waits.counts[next[node->track].position] += kt_ranges_touch(&search->replay->ranges, node->range);
        } else if (node->role == KT_ROLE_CALL && facts[node->event].is_joined) {
            waits.positions[node->event] = (uint8_t)next[node->track].position;
        } else if (node->role == KT_ROLE_CALL && gives_work(search, node)) {
            next[node->track].launch = node->event + 1;
        }
    }
    return waits;
}

/* GradScaler reads back in the middle of each step whether gradients overflowed, unless the optimizer is fused. */
static bool checks_overflow(const kt_search *search)
{
    return (search->survey->traits & (KT_KERNEL_SCALES_LOSS | KT_KERNEL_FUSED_OPTIMIZER)) == KT_KERNEL_SCALES_LOSS;
}

/* The last position to remove; KEPT for none. */
static position choose(const kt_search *search, const waits *waits)
{
    size_t steps = search->timeline->frames.records.count;
    bool is_habit = 2 * waits->counts[INNER] > 3 * steps || 2 * waits->counts[CLOSING] >= steps;
    if (waits->counts[INNER] >= 2 && (is_habit || checks_overflow(search)))
        return TRAILING;
    double share = kt_ratio(kt_idle_of(search, KT_CAUSE_SYNC), search->replay->measured_ns);
    bool is_costly = share >= PRICE_OF_A_STEP * (double)search->timeline->devices.count;
    return waits->counts[INNER] + waits->counts[CLOSING] >= 2 && is_costly ? CLOSING : KEPT;
}

static void search(kt_search *search)
{
    if (search->host_nodes[KT_CAUSE_SYNC].count < 2)
        return;
    const kt_host_facts *facts = search->model->host;
    waits waits = place_waits(search);
    position last = choose(search, &waits);
    int64_t read_backs = 0;
    KT_EACH(number, &search->host_nodes[KT_CAUSE_SYNC]) {
        const kt_node *node = kt_node_at(search, *number);
        bool is_kept = waits.positions[node->event] == KEPT || waits.positions[node->event] > last;
        if (!is_kept)
            kt_remove_node(search, *number);
        if (node->role == KT_ROLE_WAIT && !facts[node->event].is_joined) {
            kt_append(&search->calls, (kt_instance){node->event, .is_kept = is_kept});
            read_backs += facts[node->event].is_read_back;
        }
    }
    for (size_t i = 0; read_backs && i < search->work.count; i++) {
        uint32_t call = kt_launch_place(search->model, &search->trace->gpu.items[search->work.items[i]]);
        if (call != KT_NONE && facts[call].is_read_back && waits.positions[call] != KEPT &&
            waits.positions[call] <= last)
            kt_remove_node(search, search->graph->work_nodes[search->work.items[i]]);
    }
    kt_cite_total(search->candidate, "readbacks", KT_UNIT_COUNT, read_backs);
    kt_cite_text(search->candidate, "loss_scaler", read_backs && checks_overflow(search) ? "GradScaler" : NULL);
    kt_free(&search->workspace->allocator, waits.positions);
}

static void report(kt_review *review)
{
    kt_candidate *candidate = review->candidate;
    kt_cite_integer(candidate, "waits", KT_UNIT_COUNT, candidate->count);
    kt_cite_real(candidate, "idle_per_wait_ns", KT_UNIT_NS, kt_cited(candidate, "idle_ns") / (double)candidate->count);
    const char *advice = kt_advice(review, KT_ADVICE_AVOID_WAITS);
    if (*kt_cited_text(candidate, "loss_scaler"))
        advice = kt_say(review->workspace, "%s GradScaler.step() also reads back, unless the optimizer has fused=True.",
                        advice);
    kt_propose(review, kt_say(review->workspace, "%s drain the queue", kt_tell_calls(review, "wait", "waits")),
               "removing them", advice);
}

const kt_rule kt_sync_stall_rule = {search, report, .blames_idle_time = true, .cause = KT_CAUSE_SYNC};
