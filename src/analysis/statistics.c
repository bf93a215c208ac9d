#include "analysis/statistics.h"

#include "base/hash.h"

#include <math.h>

int64_t kt_round(double value)
{
    if (fabs(value) < 0x1p63)
        return llround(value);
    return isnan(value) ? 0 : value < 0 ? -INT64_MAX : INT64_MAX;
}

int64_t kt_round_within(double value, int64_t least, int64_t most)
{
    return kt_round(fmin(fmax(value, (double)least), (double)most));
}

double kt_ratio(int64_t part, int64_t whole)
{
    return part != KT_ABSENT && whole > 0 ? (double)part / (double)whole : NAN;
}

/* Moves the values below `limit` to the front of a range and returns where they end. It has no branch to mispredict. */
static ptrdiff_t gather_below(int64_t *values, ptrdiff_t low, ptrdiff_t high, int64_t limit)
{
    for (ptrdiff_t next = low; next <= high; next++) {
        int64_t value = values[next];
        values[next] = values[low];
        values[low] = value;
        low += value < limit;
    }
    return low;
}

/* Hoare's selection. The pivots are scattered, since durations often come in regular patterns. */
static int64_t select_rank(int64_t *values, ptrdiff_t count, ptrdiff_t rank)
{
    uint64_t seed = 0;
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        seed = kt_hash_mix(seed, (uint64_t)high);
        int64_t pivot = values[low + (ptrdiff_t)(seed % (uint64_t)(high - low + 1))];
        ptrdiff_t equal = gather_below(values, low, high, pivot);
        if (rank < equal)
            high = equal - 1;
        else if (equal > low)
            low = equal;
        else if (pivot == INT64_MAX || (low = gather_below(values, low, high, pivot + 1)) > rank)
            break; /* the pivot was the smallest, and the rank lies among its copies */
    }
    return values[rank];
}

static size_t nearest_rank(size_t count, double percent)
{
    size_t rank = (size_t)ceil((double)count * percent / 100);
    return rank ? KT_MIN(rank, count) - 1 : 0;
}

int64_t kt_percentile(int64_t *values, size_t count, double percent)
{
    return select_rank(values, (ptrdiff_t)count, (ptrdiff_t)nearest_rank(count, percent));
}

#define PERCENTILES 3

/* Sixteen to each power of two: the exponent and the first bits of the value as a float. */
#define BUCKETS 1024
#define WORTH_BUCKETS 1024 /* values */

static size_t bucket_of(int64_t value)
{
    float real = (float)(value | 1);
    uint32_t bits;
    memcpy(&bits, &real, sizeof bits);
    return ((bits >> 19) - (127 << 4)) % BUCKETS;
}

/* Moves the few values that are near one of the ranks to the front, and makes the ranks ranks among those. Two cheap
 * passes do this, and leave little to select from. Returns how many there are. */
static size_t keep_near(int64_t *values, size_t count, size_t ranks[PERCENTILES])
{
    uint32_t sizes[BUCKETS] = {0};
    for (size_t i = 0; i < count; i++)
        sizes[bucket_of(values[i])]++;
    bool is_kept[BUCKETS] = {false};
    for (size_t bucket = 0, next = 0, passed = 0, left_out = 0; next < PERCENTILES; bucket++) {
        passed += sizes[bucket];
        for (; next < PERCENTILES && ranks[next] < passed; next++) {
            ranks[next] -= left_out;
            is_kept[bucket] = true;
        }
        left_out += is_kept[bucket] ? 0 : sizes[bucket];
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t value = values[i];
        values[i] = values[kept];
        values[kept] = value;
        kept += is_kept[bucket_of(value)];
    }
    return kept;
}

static void find_percentiles(int64_t *values, size_t count, kt_distribution *result)
{
    int64_t *const answers[PERCENTILES] = {&result->p50_ns, &result->p95_ns, &result->p99_ns};
    size_t ranks[PERCENTILES] = {nearest_rank(count, 50), nearest_rank(count, 95), nearest_rank(count, 99)};
    if (count >= WORTH_BUCKETS)
        count = keep_near(values, count, ranks);
    /* Each selection leaves the smaller values before its own. */
    for (size_t i = 0, first = 0; i < PERCENTILES; first = ranks[i++])
        *answers[i] = select_rank(values + first, (ptrdiff_t)(count - first), (ptrdiff_t)(ranks[i] - first));
}

kt_distribution kt_distribution_of(int64_t *values, size_t count)
{
    if (!count)
        return (kt_distribution){0, 0, KT_ABSENT, KT_ABSENT, KT_ABSENT, KT_ABSENT, KT_ABSENT, KT_ABSENT, KT_ABSENT};
    kt_distribution result = {.count = (int64_t)count, .min_ns = INT64_MAX};
    for (size_t i = 0; i < count; i++) {
        kt_accumulate(&result.total_ns, values[i]);
        result.min_ns = KT_MIN(result.min_ns, values[i]);
        result.max_ns = KT_MAX(result.max_ns, values[i]);
    }
    double mean = (double)result.total_ns / (double)count;
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += ((double)values[i] - mean) * ((double)values[i] - mean);
    result.mean_ns = kt_round(mean);
    result.stddev_ns = count > 1 ? kt_round(sqrt(squares / (double)(count - 1))) : 0;
    find_percentiles(values, count, &result);
    return result;
}

int64_t kt_histogram_edge(const kt_distribution *distribution, size_t bin)
{
    if (!bin || bin >= KT_HISTOGRAM_BINS || distribution->min_ns == distribution->max_ns)
        return bin ? distribution->max_ns : distribution->min_ns;
    double least = fmax((double)distribution->min_ns, 1);
    return kt_round(least * pow((double)distribution->max_ns / least, (double)bin / KT_HISTOGRAM_BINS));
}

kt_histogram kt_histogram_of(const int64_t *values, const kt_distribution *distribution)
{
    kt_histogram histogram = {{0}};
    if (distribution->min_ns == distribution->max_ns) {
        histogram.counts[0] = (uint32_t)distribution->count;
        return histogram;
    }
    int64_t edges[32];
    for (size_t bin = 0; bin < KT_COUNT(edges); bin++)
        edges[bin] = bin < KT_HISTOGRAM_BINS ? kt_histogram_edge(distribution, bin) - 1 : INT64_MAX;
    for (int64_t i = 0; i < distribution->count; i++) {
        size_t bin = 0;
        for (size_t stride = KT_COUNT(edges) / 2; stride; stride /= 2)
            bin += values[i] > edges[bin + stride] ? stride : 0;
        histogram.counts[bin]++;
    }
    return histogram;
}
