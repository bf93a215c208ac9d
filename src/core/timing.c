/* From a slot's ticks to a host time that can be believed, or to the reason why there is none. */
#include "core/profiler.h"

/* How far past the clock's own error a time may lie outside its submit and its completion. */
#define TOLERANCE_NS KT_MILLISECOND

static const kt_reason valid = {KT_TIMING_VALID, NULL};
static const kt_reason empty = {KT_TIMING_OFF, "it holds no GPU work"};
static const kt_reason in_group = {KT_TIMING_OFF, "no barrier parts its work from its neighbours'; --isolate times it"};
static const kt_reason out_of_place = {KT_TIMING_INVALID, "its timestamps lie outside its submit and its completion"};

static kt_reason read_slot(const kt_replay *replay, kt_slot slot, uint64_t *ticks)
{
    const kt_gpu *gpu = replay->queue->gpu;
    if (slot == KT_SLOT_TIMER_OFF)
        return (kt_reason){KT_TIMING_OFF, "the timer was off"};
    if (slot >= KT_SLOT_REASON(0))
        return gpu->backend->reasons[slot - KT_SLOT_REASON(0)];
    if (replay->is_lost)
        return (kt_reason){KT_TIMING_DROPPED, "its timestamps never arrived"};
    if (!kt_slot_is_timed(slot))
        return (kt_reason){KT_TIMING_DROPPED, "no query was free"};
    *ticks = ((const kt_block *)gpu->blocks.items[slot >> KT_SLOT_BITS])->ticks[kt_slot_place(slot)];
    if (*ticks == KT_TICKS_DROPPED)
        return (kt_reason){KT_TIMING_DROPPED, "its timestamps were lost"};
    if (*ticks == KT_TICKS_INVALID)
        return (kt_reason){KT_TIMING_INVALID, "the driver's timestamps cannot be believed"};
    return *ticks ? valid : (kt_reason){KT_TIMING_INVALID, "a timestamp was zero"};
}

static int64_t to_host(const kt_replay *replay, uint64_t ticks, int64_t near_ns)
{
    return kt_gpu_clock_to_host(&replay->queue->gpu->clock, ticks, replay->queue->bits, near_ns);
}

static bool is_in_place(const kt_replay *replay, int64_t ns, int64_t earliest_ns)
{
    int64_t slack = replay->queue->gpu->clock.error_ns + TOLERANCE_NS;
    return (earliest_ns == KT_ABSENT || ns >= earliest_ns - slack) && ns <= replay->scale.ns + slack;
}

/* A narrow counter could mean several times. The work ran after its submit, so the first one after that is taken. */
static int64_t place(const kt_replay *replay, uint64_t ticks, int64_t earliest_ns)
{
    int64_t now_ns = replay->scale.ns;
    if (earliest_ns == KT_ABSENT)
        return to_host(replay, ticks, now_ns);
    double wrap_ns = replay->queue->gpu->clock.period_ns * 2 * (double)(UINT64_C(1) << (replay->queue->bits - 1));
    double ahead_ns = KT_MIN((double)(now_ns - earliest_ns) / 2, wrap_ns * 0.45);
    return to_host(replay, ticks, earliest_ns + (int64_t)ahead_ns);
}

/* The timestamps of one submit stand or fall together. One that is out of place where another fitted is wrong, and
 * must not move an estimated clock. */
static bool is_stray(const kt_replay *replay, uint64_t ticks, int64_t earliest_ns)
{
    kt_gpu *gpu = replay->queue->gpu;
    if (replay->queue->is_immediate || !gpu->clock.is_set)
        return false;
    bool fits = is_in_place(replay, place(replay, ticks, earliest_ns), earliest_ns);
    gpu->has_agreed |= fits;
    return gpu->has_agreed && !fits;
}

void kt_time_prepare(const kt_replay *replay, const kt_segment *segment)
{
    kt_gpu *gpu = replay->queue->gpu;
    int64_t now_ns = replay->scale.ns;
    int64_t link_ns = KT_ABSENT;
    for (const kt_mark *mark = NULL; (mark = kt_next_mark(segment, mark));) {
        uint64_t ticks = 0;
        if (mark->type == KT_MARK_LINK)
            link_ns = (int64_t)mark->ticks;
        if ((!kt_mark_is_begin(mark) && mark->type != KT_MARK_SPAN) || read_slot(replay, mark->slot, &ticks).timing)
            continue;
        int64_t earliest_ns = replay->batch->submit_ns;
        if (replay->queue->is_immediate && (mark->serial || (mark->ticks && !gpu->clock.is_set)))
            earliest_ns = kt_ticks_to_ns(&replay->scale, mark->ticks);
        else if (replay->queue->is_immediate)
            earliest_ns = link_ns;
        if (gpu->clock.is_set && !gpu->clock.is_estimated) {
            /* After a suspend or a reset the device's clock jumps. */
            if (gpu->calibrated_ns < now_ns && !is_in_place(replay, place(replay, ticks, earliest_ns), earliest_ns))
                kt_gpu_calibrate(gpu);
            return;
        }
        if (earliest_ns != KT_ABSENT && !is_stray(replay, ticks, earliest_ns))
            kt_gpu_clock_bound(&gpu->clock, ticks, replay->queue->bits, earliest_ns, now_ns);
    }
}

void kt_time_begin(const kt_replay *replay, kt_running *scope, kt_slot slot)
{
    scope->starts_in_group = slot == KT_SLOT_IN_GROUP;
    scope->is_hull = slot == KT_SLOT_HULL || scope->starts_in_group;
    if (scope->is_hull)
        return;
    scope->untimed = read_slot(replay, slot, &scope->start_ticks);
    if (scope->untimed.timing)
        return;
    if (!replay->queue->gpu->clock.is_set) {
        scope->untimed = (kt_reason){KT_TIMING_INVALID, "the device's clock could not be matched to the host's"};
        return;
    }
    scope->start_ns = place(replay, scope->start_ticks, scope->earliest_ns);
    /* A stream's batch may span a pause of the device's clock, which an estimate cannot follow. */
    bool is_loose = replay->queue->gpu->clock.is_estimated && replay->queue->is_immediate;
    if (!is_loose && !is_in_place(replay, scope->start_ns, scope->earliest_ns))
        scope->untimed = out_of_place;
}

void kt_time_end(const kt_replay *replay, kt_running *scope, kt_slot slot)
{
    if (scope->untimed.timing)
        return;
    if (scope->is_hull || slot == KT_SLOT_HULL || slot == KT_SLOT_IN_GROUP) {
        scope->start_ns = scope->is_hull ? scope->hull_start_ns : scope->start_ns;
        scope->end_ns = scope->hull_end_ns;
        if (scope->start_ns > scope->end_ns)
            scope->untimed = scope->starts_in_group || slot == KT_SLOT_IN_GROUP ? in_group : empty;
        return;
    }
    uint64_t ticks = 0;
    scope->untimed = read_slot(replay, slot, &ticks);
    if (scope->untimed.timing)
        return;
    /* Both ends go through today's line, which may have moved since the scope began. */
    int64_t start_ns = to_host(replay, scope->start_ticks, scope->start_ns);
    int64_t duration_ns = place(replay, ticks, start_ns) - start_ns;
    scope->end_ns = scope->start_ns + duration_ns;
    int64_t since_ns = scope->earliest_ns == KT_ABSENT ? scope->start_ns : scope->earliest_ns;
    if (duration_ns < 0)
        scope->untimed = (kt_reason){KT_TIMING_INVALID, "it ends before it starts"};
    else if (!is_in_place(replay, since_ns + duration_ns, KT_ABSENT))
        scope->untimed = out_of_place;
}

size_t kt_read_statistics(const kt_replay *replay, kt_slot first, kt_field fields[KT_STATISTIC_COUNT])
{
    static const kt_key keys[KT_STATISTIC_COUNT] = {KT_KEY_VERTICES, KT_KEY_PRIMITIVES, KT_KEY_FRAGMENTS};
    size_t count = 0;
    for (uint32_t i = 0; i < KT_STATISTIC_COUNT; i++) {
        uint64_t value = KT_TICKS_DROPPED;
        read_slot(replay, first + i, &value); /* a count may be zero, as no timestamp is */
        if (value <= INT64_MAX)
            fields[count++] = (kt_field){.key = keys[i], .integer = (int64_t)value};
    }
    return count;
}

size_t kt_time_barrier(const kt_replay *replay, kt_slot before, kt_slot after, kt_field *field)
{
    kt_running barrier = {.earliest_ns = replay->queue->is_immediate ? KT_ABSENT : replay->batch->submit_ns};
    kt_time_begin(replay, &barrier, before);
    kt_time_end(replay, &barrier, after);
    *field = KT_INTEGER_FIELD(BARRIER_NS, barrier.end_ns - barrier.start_ns);
    return !barrier.untimed.timing;
}
