/* What the rules about the GPU's own work are written with. They estimate how long each kernel would take after a fix,
 * from its name, its time and the device's peaks, and the replay prices that. */
#ifndef KT_ANALYSIS_FINDINGS_KERNEL_RULE_H
#define KT_ANALYSIS_FINDINGS_KERNEL_RULE_H

#include "analysis/findings/rule.h"
#include "analysis/model/arithmetic.h"
#include "analysis/model/device_peaks.h"
#include "analysis/model/kernels.h"

typedef struct kt_kernel_survey {
    kt_kernel *kernels; /* for each row of the summary */
    unsigned traits;    /* of them all */
    bool convolves_in_tf32;
    kt_device_peaks *peaks; /* for each of the trace's devices */
    kt_places queued;       /* search->work without its fills, a queue at a time; empty if no kernel is known */

    kt_map product_numbers; /* behind kt_product_at */
    KT_ARRAY(kt_arithmetic) products;
} kt_kernel_survey;

kt_kernel_survey *kt_survey_kernels(const kt_search *search);

static inline const kt_kernel *kt_kernel_at(const kt_search *search, uint32_t place)
{
    return &search->survey->kernels[search->summary->rows[place]];
}

static inline const kt_device_peaks *kt_peaks_at(const kt_search *search, uint32_t place)
{
    return &search->survey->peaks[kt_event_track(search->trace, &search->trace->gpu.items[place])->device];
}

static inline double kt_time_at(const kt_search *search, uint32_t place)
{
    return (double)kt_event_duration_ns(&search->trace->gpu.items[place]);
}

/* Whether a kernel is in the program's own source, so far as its name and the lack of an operator tell. */
bool kt_is_programs_own(const kt_search *search, uint32_t place);

/* Whether two places in survey->queued hold work of one queue. Either may be out of range. */
static inline bool kt_share_queue(const kt_search *search, size_t first, size_t second)
{
    const kt_places *queued = &search->survey->queued;
    const kt_event *gpu = search->trace->gpu.items;
    return first < queued->count && second < queued->count &&
           gpu[queued->items[first]].track == gpu[queued->items[second]].track;
}

/* The shapes of the operator that launched a kernel, or captured it into a graph; all zeros where the trace has none.
 */
kt_arithmetic kt_product_at(const kt_search *search, uint32_t place);

/* Rates, in operations a second; NaN where the device's are unknown. */

/* What a library's large product reaches in a format. */
double kt_usual_rate(const kt_device_peaks *peaks, kt_precision precision);

/* What a product reaches at most while it reads this many elements at once. */
double kt_narrow_rate(const kt_device_peaks *peaks, double elements);

/* What a product's kernel reaches, where its loads are too narrow for the usual rate; else NaN. */
double kt_misaligned_rate(const kt_search *search, uint32_t place);

/* Estimates */

/* A kernel's time after a fix. More than it takes now is a setback: see kt_edit. */
typedef struct kt_estimate {
    double best_ns, likely_ns, worst_ns;
} kt_estimate;

/* Of a kernel that should run this many times faster. */
kt_estimate kt_faster_by(const kt_search *search, uint32_t place, double speed_up);

/* Likewise for a product in a format, which its shapes may show to be held back by memory or by the peak. */
kt_estimate kt_faster_product(const kt_search *search, uint32_t place, double speed_up, kt_precision precision);

/* Likewise for a product whose sizes are aligned. One that already is keeps its time. */
kt_estimate kt_aligned_product(const kt_search *search, uint32_t place);

void kt_expect(kt_search *search, uint32_t place, kt_estimate estimate);

/* Likewise for a kernel that the fix replaces, which later rules then leave alone. */
static inline void kt_replace(kt_search *search, uint32_t place, kt_estimate estimate)
{
    kt_expect(search, place, estimate);
    search->is_replaced[place] = true;
}

/* Cites as the "assumption" that products like this one run so much faster, and the peak that this rests on. */
void kt_cite_speed_up(kt_search *search, uint32_t place, double speed_up, kt_precision precision);

/* "TF32" */
const char *kt_precision_label(kt_precision precision);

/* Cites the class of module that most of the gain lies in, if there is one, and the class that holds it. */
void kt_cite_module(kt_search *search);

/* kt_propose, with the cited "module" after what is wrong, and the cited "assumption" after the advice. */
void kt_propose_estimate(kt_review *review, const char *what, const char *fix, const char *advice);

/* The share of the steady state that the rule's operations take, such as "79%". */
kt_quantity kt_share_of_operations(const kt_review *review);

#endif
