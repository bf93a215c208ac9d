/* Measurements are kept as a moving mean for each doubling of size, so that a program that keeps running one size
 * neither grows the policy nor makes it forget the others. */
#include "analysis/statistics.h"

#include <inttypes.h>
#include <kerntime/bench.h>
#include <math.h>

#define BINS 64
#define MEMORY 8 /* a new measurement counts for at least one part in this many */
#define MEASURED_RUNS 5

typedef struct bin {
    double size, ns;
    unsigned count;
} bin;

typedef struct line {
    double fixed_ns, item_ns; /* NaN while there is no fit */
} line;

struct kt_crossover {
    bin bins[2][BINS];
    line lines[2];
};

kt_status kt_crossover_create(kt_crossover **crossover)
{
    if (!crossover)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_crossover_create needs a place for the policy");
    *crossover = KT_NEW(NULL, kt_crossover);
    if (!*crossover)
        return kt_fail_memory();
    (*crossover)->lines[0] = (*crossover)->lines[1] = (line){NAN, NAN};
    return KT_OK;
}

void kt_crossover_destroy(kt_crossover *crossover)
{
    kt_free(NULL, crossover);
}

/* Least squares on relative errors, since times span many orders of size. Neither cost may be negative. */
static line fit(const bin bins[BINS])
{
    double ones = 0, sizes = 0, squares = 0, times = 0, products = 0;
    double smallest = INFINITY, largest = 0;
    for (const bin *bin = bins; bin < bins + BINS; bin++) {
        if (!bin->count)
            continue;
        double weight = 1 / (bin->ns * bin->ns);
        ones += weight;
        sizes += weight * bin->size;
        squares += weight * bin->size * bin->size;
        times += weight * bin->ns;
        products += weight * bin->size * bin->ns;
        smallest = KT_MIN(smallest, bin->size);
        largest = KT_MAX(largest, bin->size);
    }
    if (largest < 2 * smallest)
        return (line){NAN, NAN};
    double item_ns = KT_MAX((ones * products - sizes * times) / (ones * squares - sizes * sizes), 0);
    double fixed_ns = (times - item_ns * sizes) / ones;
    return fixed_ns >= 0 ? (line){fixed_ns, item_ns} : (line){0, products / squares};
}

kt_status kt_crossover_add(kt_crossover *crossover, kt_processor processor, uint64_t size, int64_t ns)
{
    if (!crossover || (unsigned)processor > KT_PROCESSOR_GPU || !size || ns < 0)
        return kt_fail(KT_ERROR_ARGUMENT, "a measurement needs a policy, a processor, a size above 0 and a time");
    bin *bin = &crossover->bins[processor][63 - __builtin_clzll(size)];
    bin->count = KT_MIN(bin->count + 1, MEMORY);
    bin->size += ((double)size - bin->size) / bin->count;
    bin->ns += ((double)KT_MAX(ns, 1) - bin->ns) / bin->count;
    crossover->lines[processor] = fit(crossover->bins[processor]);
    return KT_OK;
}

kt_status kt_crossover_measure(kt_crossover *crossover, const uint64_t *sizes, size_t count,
                               bool (*run)(void *user, kt_processor processor, uint64_t size), void *user)
{
    if (!crossover || !sizes || !run)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_crossover_measure needs a policy, sizes and a callback");
    kt_status status = KT_OK;
    for (size_t i = 0; i < 2 * count; i++) {
        kt_processor processor = i % 2 ? KT_PROCESSOR_GPU : KT_PROCESSOR_CPU;
        int64_t times[MEASURED_RUNS];
        bool is_good = run(user, processor, sizes[i / 2]);
        for (size_t number = 0; number < MEASURED_RUNS && is_good; number++) {
            int64_t start_ns = kt_now_ns();
            is_good = run(user, processor, sizes[i / 2]);
            times[number] = kt_now_ns() - start_ns;
        }
        if (is_good)
            KT_TRY(kt_crossover_add(crossover, processor, sizes[i / 2], kt_percentile(times, MEASURED_RUNS, 50)));
        else
            status = kt_fail(KT_ERROR_CALLBACK, "the %s failed at size %" PRIu64 "; the other measurements were kept",
                             processor == KT_PROCESSOR_GPU ? "GPU" : "CPU", sizes[i / 2]);
    }
    return status;
}

/* What the GPU saves. */
static line saving(const kt_crossover *crossover)
{
    if (!crossover)
        return (line){NAN, NAN};
    const line *lines = crossover->lines;
    return (line){lines[0].fixed_ns - lines[1].fixed_ns, lines[0].item_ns - lines[1].item_ns};
}

double kt_crossover_size(const kt_crossover *crossover)
{
    line saved = saving(crossover);
    if (isnan(saved.item_ns))
        return NAN;
    if (saved.item_ns > 0)
        return KT_MAX(-saved.fixed_ns / saved.item_ns, 0);
    return saved.item_ns == 0 && saved.fixed_ns > 0 ? 0 : INFINITY;
}

kt_processor kt_crossover_choose(const kt_crossover *crossover, uint64_t size)
{
    line saved = saving(crossover);
    return saved.fixed_ns + saved.item_ns * (double)size > 0 ? KT_PROCESSOR_GPU : KT_PROCESSOR_CPU;
}
