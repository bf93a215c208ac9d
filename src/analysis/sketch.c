#include "analysis/sketch.h"

#include <math.h>

#define BUCKET_BITS 7

_Static_assert(KT_SKETCH_BUCKETS == 1 << BUCKET_BITS, "a bucket is the exponent and the first bits of its values");

static int64_t bucket_of(int64_t value)
{
    int shift = 63 - __builtin_clzll((uint64_t)value | KT_SKETCH_BUCKETS) - BUCKET_BITS;
    return (int64_t)shift * KT_SKETCH_BUCKETS + (value >> shift);
}

static int64_t middle_of(const kt_sketch *sketch, const kt_bucket *bucket)
{
    int64_t number = bucket->number;
    int64_t shift = KT_MAX(number / KT_SKETCH_BUCKETS - 1, 0);
    int64_t middle = ((number - shift * KT_SKETCH_BUCKETS) << shift) + (INT64_C(1) << shift) / 2;
    return KT_MIN(KT_MAX(middle, sketch->distribution.min_ns), sketch->distribution.max_ns);
}

static kt_bucket make_bucket(int64_t number, uint64_t count)
{
    return (kt_bucket){number & 0xffff, count & 0xffffffffffff};
}

static void fill_buckets(kt_workspace *workspace, kt_sketch *sketch, const int64_t *values)
{
    int64_t first = bucket_of(sketch->distribution.min_ns);
    size_t width = (size_t)(bucket_of(sketch->distribution.max_ns) - first) + 1;
    size_t count = (size_t)sketch->distribution.count;
    uint32_t *counts = kt_scratch(workspace, width, sizeof *counts);
    for (size_t i = 0; i < count; i++)
        counts[bucket_of(values[i]) - first]++;
    sketch->buckets.items = kt_scratch(workspace, KT_MIN(width, count), sizeof(kt_bucket));
    for (size_t i = 0; i < width; i++)
        if (counts[i])
            sketch->buckets.items[sketch->buckets.count++] = make_bucket(first + (int64_t)i, counts[i]);
    kt_free(&workspace->allocator, counts);
}

static double mean_of(const kt_distribution *distribution)
{
    return (double)distribution->total_ns / (double)distribution->count;
}

kt_sketch kt_sketch_of(kt_workspace *workspace, int64_t *values, size_t count, bool has_buckets)
{
    kt_sketch sketch = {.distribution = kt_distribution_of(values, count)};
    if (!count)
        return sketch;
    if (!has_buckets) {
        sketch.histogram = kt_histogram_of(values, &sketch.distribution);
        return sketch;
    }
    double mean = mean_of(&sketch.distribution);
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += ((double)values[i] - mean) * ((double)values[i] - mean);
    sketch.squares = squares;
    fill_buckets(workspace, &sketch, values);
    return sketch;
}

static void merge_buckets(kt_workspace *workspace, kt_sketch *whole, const kt_sketch *part)
{
    const kt_bucket *left = whole->buckets.items;
    const kt_bucket *right = part->buckets.items;
    kt_bucket *merged = kt_scratch(workspace, whole->buckets.count + part->buckets.count, sizeof *merged);
    size_t count = 0;
    for (size_t i = 0, j = 0; i < whole->buckets.count || j < part->buckets.count;) {
        bool is_left = j == part->buckets.count || (i < whole->buckets.count && left[i].number <= right[j].number);
        kt_bucket next = is_left ? left[i++] : right[j++];
        if (count && merged[count - 1].number == next.number)
            merged[count - 1] = make_bucket(next.number, (uint64_t)merged[count - 1].count + next.count);
        else
            merged[count++] = next;
    }
    kt_free(&workspace->allocator, whole->buckets.items);
    whole->buckets.items = kt_reallocate(&workspace->allocator, merged, count * sizeof *merged);
    whole->buckets.count = count;
}

void kt_merge_sketch(kt_workspace *workspace, kt_sketch *whole, const kt_sketch *part)
{
    kt_distribution *sum = &whole->distribution;
    const kt_distribution *more = &part->distribution;
    if (!more->count)
        return;
    if (!sum->count) {
        *whole = (kt_sketch){*more, part->histogram, part->squares, .is_merged = part->is_merged};
    } else {
        double apart = mean_of(more) - mean_of(sum);
        double weight = (double)sum->count * (double)more->count / (double)(sum->count + more->count);
        whole->squares += part->squares + apart * apart * weight;
        whole->is_merged = true;
        sum->count += more->count;
        kt_accumulate(&sum->total_ns, more->total_ns);
        sum->min_ns = KT_MIN(sum->min_ns, more->min_ns);
        sum->max_ns = KT_MAX(sum->max_ns, more->max_ns);
    }
    if (part->buckets.count)
        merge_buckets(workspace, whole, part);
}

int64_t kt_sketch_percentile(const kt_sketch *sketch, double percent)
{
    int64_t rank = (int64_t)ceil((double)sketch->distribution.count * percent / 100);
    KT_EACH(bucket, &sketch->buckets)
        if ((rank -= (int64_t)bucket->count) <= 0)
            return middle_of(sketch, bucket);
    return sketch->distribution.max_ns;
}

kt_distribution kt_sketch_distribution(const kt_sketch *sketch)
{
    kt_distribution result = sketch->distribution.count ? sketch->distribution : kt_distribution_of(NULL, 0);
    if (sketch->is_merged) {
        result.mean_ns = kt_round(mean_of(&result));
        result.stddev_ns = kt_round(sqrt(sketch->squares / (double)(result.count - 1)));
        result.p50_ns = kt_sketch_percentile(sketch, 50);
        result.p95_ns = kt_sketch_percentile(sketch, 95);
        result.p99_ns = kt_sketch_percentile(sketch, 99);
    }
    return result;
}

kt_histogram kt_sketch_histogram(const kt_sketch *sketch)
{
    if (!sketch->buckets.count)
        return sketch->histogram;
    const kt_distribution *distribution = &sketch->distribution;
    size_t bin_count = distribution->min_ns == distribution->max_ns ? 1 : KT_HISTOGRAM_BINS;
    kt_histogram histogram = {{0}};
    size_t bin = 0;
    KT_EACH(bucket, &sketch->buckets) {
        while (bin + 1 < bin_count && middle_of(sketch, bucket) >= kt_histogram_edge(distribution, bin + 1))
            bin++;
        histogram.counts[bin] = (uint32_t)KT_MIN((uint64_t)histogram.counts[bin] + bucket->count, UINT32_MAX);
    }
    return histogram;
}

int64_t kt_sketch_mean_of_largest(const kt_sketch *sketch, int64_t count)
{
    double total = 0;
    int64_t left = count;
    for (size_t i = sketch->buckets.count; i-- && left;) {
        int64_t taken = KT_MIN(left, (int64_t)sketch->buckets.items[i].count);
        total += (double)taken * (double)middle_of(sketch, &sketch->buckets.items[i]);
        left -= taken;
    }
    return kt_round(total / (double)count);
}
