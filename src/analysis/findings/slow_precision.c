/* Products and convolutions in a format that the device runs much more slowly than a narrower one. Of the fixes that
 * gain much, the one that changes results least is proposed. */
#include "analysis/findings/kernel_rule.h"

/* Less than this is not worth a change of results. */
#define LEAST_SPEED_UP 1.5

/* Attention in FP32 splits each number in two for the tensor cores, which halves their rate at the least. */
#define ATTENTION_SHARE_OF_TF32 0.5

/* Under autocast, a kernel that stays in FP32 pays as much again for the casts around it. */
#define SPEED_UP_OF_CASTING 0.5
#define SPEED_UP_WITHOUT_BF16 0.75

typedef enum fix {
    FIX_FP32,
    FIX_TF32,
    FIX_16_BITS,
    FIX_COUNT
} fix;

static kt_precision target_of(const kt_search *search, uint32_t place, fix fix)
{
    bool has_bf16 = !isnan(kt_usual_rate(kt_peaks_at(search, place), KT_PRECISION_BF16));
    return fix == FIX_FP32   ? KT_PRECISION_FP32
           : fix == FIX_TF32 ? KT_PRECISION_TF32
           : has_bf16        ? KT_PRECISION_BF16
                             : KT_PRECISION_FP16;
}

/* The rate of a product in another format, in which the length of its rows may be misaligned. */
static double rate_in(const kt_search *search, uint32_t place, kt_precision target)
{
    const kt_device_peaks *peaks = kt_peaks_at(search, place);
    kt_arithmetic product = kt_product_at(search, place);
    double rate = kt_usual_rate(peaks, target);
    if (target == KT_PRECISION_FP32 || isnan(rate))
        return rate;
    int widest = KT_WIDEST_LOAD_BYTES / kt_precision_bytes(target), elements = widest;
    while (product.family == kt_family_matrix && fmod(product.n, elements))
        elements /= 2;
    return fmin(fmin(rate, elements < widest ? kt_narrow_rate(peaks, elements) : NAN),
                kt_misaligned_rate(search, place));
}

/* 1 for work that the fix leaves. */
static double speed_up_of(const kt_search *search, uint32_t place, fix fix)
{
    const kt_kernel *kernel = kt_kernel_at(search, place);
    bool is_attention = kernel->family == kt_family_attention && fix == FIX_16_BITS;
    bool is_wide = fix == FIX_FP32 ? kernel->precision == KT_PRECISION_FP64
                                   : kernel->precision == KT_PRECISION_FP32 || kernel->precision == KT_PRECISION_TF32;
    if (!is_wide || kernel->traits & (KT_KERNEL_STREAMING | KT_KERNEL_CONVERTS_LAYOUT) ||
        !(kernel->family == kt_family_matrix || kernel->family == kt_family_convolution || is_attention))
        return 1;
    /* A convolution that a program writes for itself is seldom more than a filter, which memory limits. */
    if (kernel->family != kt_family_matrix && kt_is_programs_own(search, place))
        return 1;
    /* Where some convolutions use TF32 it is allowed already, and the library has no such kernel for the others. */
    if (fix == FIX_TF32 && kernel->family == kt_family_convolution && search->survey->convolves_in_tf32)
        return 1;
    const kt_device_peaks *peaks = kt_peaks_at(search, place);
    double rate = kt_usual_rate(peaks, kernel->precision);
    rate = is_attention ? fmax(rate, ATTENTION_SHARE_OF_TF32 * kt_usual_rate(peaks, KT_PRECISION_TF32)) : rate;
    double speed_up = rate_in(search, place, target_of(search, place, fix)) / rate;
    return speed_up >= LEAST_SPEED_UP ? speed_up : 1;
}

/* What autocast does to the kernels between products. Their data is narrow from a product up to an operator that needs
 * FP32, and `is_narrow` follows that along a queue. */
static double side_effect_on(const kt_search *search, uint32_t place, bool *is_narrow)
{
    const kt_kernel *kernel = kt_kernel_at(search, place);
    if (!*is_narrow || kernel->precision != KT_PRECISION_FP32)
        return 1;
    if (kernel->traits & KT_KERNEL_STAYS_FP32) {
        *is_narrow = false;
        return kernel->traits & KT_KERNEL_MANY_TENSORS ? 1 : SPEED_UP_OF_CASTING;
    }
    if (kernel->traits & KT_KERNEL_LACKS_BF16 && target_of(search, place, FIX_16_BITS) == KT_PRECISION_BF16)
        return SPEED_UP_WITHOUT_BF16;
    return kernel->traits & KT_KERNEL_VECTORISED ? 2 : 1;
}

/* FIX_COUNT for none. Side effects on other kernels are no reason for a fix, so its products must matter. */
static fix choose(const kt_search *search)
{
    double gains_ns[FIX_COUNT] = {0}, total_ns = 0;
    KT_EACH(place, &search->survey->queued) {
        double time_ns = kt_time_at(search, *place);
        total_ns += time_ns;
        for (fix fix = 0; fix < FIX_COUNT; fix++)
            gains_ns[fix] += time_ns - time_ns / speed_up_of(search, *place, fix);
    }
    fix chosen = gains_ns[FIX_FP32] > gains_ns[FIX_16_BITS]       ? FIX_FP32
                 : gains_ns[FIX_TF32] > gains_ns[FIX_16_BITS] / 2 ? FIX_TF32
                                                                  : FIX_16_BITS;
    return gains_ns[chosen] > KT_WORTH_LISTING * total_ns ? chosen : FIX_COUNT;
}

static void cite(kt_search *search, uint32_t place, fix fix, double products_ns)
{
    kt_candidate *candidate = search->candidate;
    kt_precision target = target_of(search, place, fix);
    kt_cite_total(candidate, "products_ns", KT_UNIT_NS, kt_round(products_ns));
    kt_cite_text(candidate, "family", kt_kernel_at(search, place)->family);
    kt_cite_text(candidate, "format", kt_precision_label(kt_kernel_at(search, place)->precision));
    kt_cite_text(candidate, "faster_format", kt_precision_label(target));
    kt_cite_speed_up(search, place, speed_up_of(search, place, fix), target);
    kt_cite_text(candidate, "own_kernel",
                 kt_is_programs_own(search, place) ? kt_row_at(search->summary, place)->short_name : NULL);
}

static void search(kt_search *search)
{
    fix fix = choose(search);
    const kt_places *queued = &search->survey->queued;
    uint32_t longest = KT_NONE;
    double products_ns = 0;
    bool is_narrow = false;
    for (size_t index = 0; fix != FIX_COUNT && index < queued->count; index++) {
        uint32_t place = queued->items[index];
        double speed_up = speed_up_of(search, place, fix);
        is_narrow &= kt_share_queue(search, index - 1, index);
        if (speed_up > 1) {
            kt_expect(search, place, kt_faster_product(search, place, speed_up, target_of(search, place, fix)));
            longest = longest == KT_NONE || kt_time_at(search, place) > kt_time_at(search, longest) ? place : longest;
            products_ns += kt_time_at(search, place);
            is_narrow = fix == FIX_16_BITS;
        } else if ((speed_up = side_effect_on(search, place, &is_narrow)) != 1) {
            kt_expect(search, place, kt_faster_by(search, place, speed_up));
        }
    }
    if (longest != KT_NONE)
        cite(search, longest, fix, products_ns);
}

static void report(kt_review *review)
{
    const kt_candidate *candidate = review->candidate;
    const char *target = kt_cited_text(candidate, "faster_format");
    const char *family = kt_cited_text(candidate, "family");
    kt_topic topic = !strcmp(target, "FP32")   ? KT_ADVICE_USE_FP32
                     : !strcmp(target, "TF32") ? KT_ADVICE_USE_TF32
                     : !strcmp(target, "BF16") ? KT_ADVICE_USE_BF16
                                               : KT_ADVICE_USE_FP16;
    double share = fmin(kt_cited(candidate, "products_ns") / (double)review->diagnosis->measured_ns, 1);
    const char *what = kt_say(review->workspace, "%s in %s take %s of the time",
                              strcmp(family, kt_family_convolution) ? "Matrix products" : "Convolutions and products",
                              kt_cited_text(candidate, "format"), kt_percent(share).text);
    const char *advice = kt_advice(review, topic);
    const char *own = kt_cited_text(candidate, "own_kernel");
    if (*own && topic != KT_ADVICE_USE_FP32)
        advice = kt_say(review->workspace, "If %s is your own kernel, first replace it with a library's product. %s",
                        own, advice);
    kt_propose_estimate(review, what, target, advice);
}

const kt_rule kt_slow_precision_rule = {.search = search, .report = report};
