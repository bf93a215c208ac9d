/* A product with a size that leaves its rows unaligned, so that the library falls back to a kernel with narrow loads.
 * The fix pads that size. */
#include "analysis/findings/kernel_rule.h"

/* The size of a layer is the likeliest to be at fault, and that of the batch the least. */
static void cite_size(kt_search *search, uint32_t place, double multiple)
{
    kt_arithmetic product = kt_product_at(search, place);
    const double sizes[] = {product.n, product.k, product.m};
    for (size_t i = 0; i < KT_COUNT(sizes); i++) {
        if (fmod(sizes[i], multiple)) {
            kt_cite_real(search->candidate, "size", KT_UNIT_COUNT, sizes[i]);
            kt_cite_real(search->candidate, "padded_size", KT_UNIT_COUNT, ceil(sizes[i] / multiple) * multiple);
            return;
        }
    }
}

static void search(kt_search *search)
{
    KT_EACH(place, &search->survey->queued)
        if (!search->is_replaced[*place] && !isnan(kt_misaligned_rate(search, *place)))
            kt_replace(search, *place, kt_aligned_product(search, *place));
    if (!search->operations.count)
        return;

    uint32_t worst = kt_worst_operation(search);
    kt_precision precision = kt_kernel_at(search, worst)->precision;
    double multiple = (double)KT_WIDEST_LOAD_BYTES / kt_precision_bytes(precision);
    double speed_up = kt_usual_rate(kt_peaks_at(search, worst), precision) / kt_misaligned_rate(search, worst);
    cite_size(search, worst, multiple);
    kt_cite_module(search);
    kt_cite_real(search->candidate, "multiple", KT_UNIT_COUNT, multiple);
    kt_cite_speed_up(search, worst, speed_up, precision);
}

static void report(kt_review *review)
{
    kt_workspace *workspace = review->workspace;
    const kt_candidate *candidate = review->candidate;
    double size = kt_cited(candidate, "size");
    const char *what = kt_say(
        workspace, "Matrix products take %s of the time in slow kernels, because %s is no multiple of %.0f",
        kt_share_of_operations(review).text,
        isnan(size) ? "one of their sizes" : kt_say(workspace, "the size %s", kt_format_count(kt_round(size)).text),
        kt_cited(candidate, "multiple"));
    const char *fix = isnan(size) ? "padding it"
                                  : kt_say(workspace, "padding it to %s",
                                           kt_format_count(kt_round(kt_cited(candidate, "padded_size"))).text);
    const char *advice = kt_advice(review, KT_ADVICE_PAD);
    if (isnan(size) && kt_is_written_in(review, "pytorch"))
        advice = kt_say(workspace, "%s A recording with --operators names the size.", advice);
    kt_propose_estimate(review, what, fix, advice);
}

const kt_rule kt_misaligned_matmul_rule = {.search = search, .report = report};
