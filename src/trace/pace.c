#include "trace/pace.h"

#include <stdlib.h>

/* A round runs from a beat to the first that comes this much later, so it holds whole steps however long they are. */
#define SHORTEST_ROUND_NS (500 * KT_MILLISECOND)
#define ROUND_LIMIT 64
#define ROUNDS_TO_LEARN 12
#define SLOW_ROUNDS 5
#define LEAST_RATIO 1.15
#define STEADY_RATIO 2.0 /* a series is no guide if it takes more than this to stand out from its noise */
#define MEMORY_NS (3600 * KT_SECOND)

typedef struct ended_round {
    int64_t start_ns;
    double period_ns; /* for each beat */
} ended_round;

typedef struct kt_series {
    ended_round rounds[ROUND_LIMIT];
    size_t round_count; /* ever */
    int64_t start_ns;   /* of the round under way, or 0 */
    uint32_t start_count;
    int64_t beat_ns;

    double usual_ns; /* 0 unless it is steady */
    size_t slow_rounds;
    double reported_period_ns;
    int64_t reported_ns;
} series;

static const ended_round *round_before(const series *series, size_t age)
{
    return &series->rounds[(series->round_count - 1 - age) % ROUND_LIMIT];
}

static int ascending(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

static double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

/* Sets the usual period, and returns the one past which a round is slow: Tukey's fence, or the least ratio. The rounds
 * of a slowdown that is yet to be judged are no part of the past. */
static double learn(series *series)
{
    double past[ROUND_LIMIT];
    size_t count = 0;
    for (size_t age = KT_MIN(series->slow_rounds, 2 * SLOW_ROUNDS); age < KT_MIN(series->round_count, ROUND_LIMIT);
         age++)
        past[count++] = round_before(series, age)->period_ns;
    series->usual_ns = 0;
    if (count < ROUNDS_TO_LEARN)
        return 0;
    double median = median_of(past, count);
    double fence = past[count * 3 / 4] + 1.5 * (past[count * 3 / 4] - past[count / 4]);
    if (fence <= STEADY_RATIO * median)
        series->usual_ns = median;
    return KT_MAX(fence, LEAST_RATIO * median);
}

/* Returns whether a round has ended. */
static bool add_beats(series *series, uint32_t count, int64_t now_ns)
{
    series->beat_ns = now_ns;
    bool ends_round = series->start_ns && now_ns - series->start_ns >= SHORTEST_ROUND_NS;
    if (ends_round) {
        ended_round ended = {series->start_ns,
                             (double)(now_ns - series->start_ns) / KT_MAX(count - series->start_count, 1)};
        double limit_ns = learn(series);
        if (now_ns - series->reported_ns < MEMORY_NS)
            limit_ns = KT_MAX(limit_ns, LEAST_RATIO * series->reported_period_ns);
        series->slow_rounds = series->usual_ns && ended.period_ns > limit_ns ? series->slow_rounds + 1 : 0;
        series->rounds[series->round_count++ % ROUND_LIMIT] = ended;
    }
    if (ends_round || !series->start_ns) {
        series->start_ns = now_ns;
        series->start_count = count;
    }
    return ends_round;
}

static bool is_slow(const series *series)
{
    return series && series->slow_rounds >= SLOW_ROUNDS;
}

static double slow_period_ns(const series *series)
{
    double periods[SLOW_ROUNDS];
    for (size_t age = 0; age < SLOW_ROUNDS; age++)
        periods[age] = round_before(series, age)->period_ns;
    return median_of(periods, SLOW_ROUNDS);
}

/* Of the steady series that went along with this one in the newer half of its past, two in three must be slow too. */
static bool is_borne_out(const kt_pace *pace, const series *slow)
{
    int64_t since_ns = round_before(slow, KT_MIN(slow->round_count - 1, ROUND_LIMIT / 2))->start_ns;
    size_t voters = 0;
    size_t agreeing = 0;
    for (size_t i = 0; i < KT_PACE_SERIES; i++) {
        const series *other = pace->series[i];
        bool votes = other && other->usual_ns && other->beat_ns >= since_ns;
        voters += votes;
        agreeing += votes && is_slow(other);
    }
    return 3 * agreeing >= 2 * voters;
}

/* Those that are a round or two behind the rest have been reported with them. */
static kt_slowdown report(kt_pace *pace, const series *slow, int64_t now_ns)
{
    double ratios[KT_PACE_SERIES];
    size_t count = 0;
    for (size_t i = 0; i < KT_PACE_SERIES; i++)
        if (is_slow(pace->series[i]))
            ratios[count++] = slow_period_ns(pace->series[i]) / pace->series[i]->usual_ns;
    kt_slowdown found = {median_of(ratios, count), now_ns - round_before(slow, 0)->start_ns};
    for (size_t i = 0; i < KT_PACE_SERIES; i++) {
        series *each = pace->series[i];
        if (!each || !each->slow_rounds)
            continue;
        each->reported_period_ns = is_slow(each) ? slow_period_ns(each) : found.ratio * each->usual_ns;
        each->reported_ns = now_ns;
        each->slow_rounds = 0;
    }
    return found;
}

static kt_beat kind_at(size_t place)
{
    return !place ? KT_BEAT_FRAME : place <= KT_PACE_SCOPES ? KT_BEAT_SCOPE : KT_BEAT_LAUNCH;
}

bool kt_pace_watch(kt_pace *pace, int64_t now_ns, kt_slowdown *slowdown)
{
    const series *slow = NULL;
    for (size_t i = 0; i < KT_PACE_SERIES; i++) {
        uint32_t count = atomic_load_explicit(&pace->counts[i], memory_order_relaxed);
        if (count == pace->seen[i] || (!pace->series[i] && !(pace->series[i] = KT_NEW(NULL, series))))
            continue;
        pace->seen[i] = count;
        pace->has_beats = true;
        if (add_beats(pace->series[i], count, now_ns) && is_slow(pace->series[i]))
            slow = pace->series[i];
        pace->steady_kinds |= pace->series[i]->usual_ns ? 1U << kind_at(i) : 0;
    }
    if (!slow || !slowdown || !is_borne_out(pace, slow))
        return false;
    *slowdown = report(pace, slow, now_ns);
    return true;
}

void kt_pace_skip(kt_pace *pace)
{
    for (size_t i = 0; i < KT_PACE_SERIES; i++) {
        pace->seen[i] = atomic_load_explicit(&pace->counts[i], memory_order_relaxed);
        if (pace->series[i]) {
            pace->series[i]->start_ns = 0;
            pace->series[i]->slow_rounds = 0;
        }
    }
}

void kt_pace_forget(kt_pace *pace)
{
    for (size_t i = 0; i < KT_PACE_SERIES; i++) {
        kt_free(NULL, pace->series[i]);
        pace->series[i] = NULL;
    }
    pace->has_beats = false;
    pace->steady_kinds = 0;
    kt_pace_skip(pace);
}

void kt_pace_destroy(kt_pace *pace)
{
    if (pace)
        kt_pace_forget(pace);
    kt_free(NULL, pace);
}
