/* Images stored channels first, though tensor cores convolve them channels last. The fix drops the conversions around
 * each convolution, and replaces the kernels that are slow in that layout. */
#include "analysis/findings/kernel_rule.h"

/* A pass over memory runs at full speed once this share of the device's threads is at work. */
#define THREADS_THAT_FILL_MEMORY 0.6

/* Even one workgroup is no more than this many times slower than a kernel that spreads its work. */
#define MOST_SPREADING 7.0

/* Channels last, these kernels read vectors of channels where they now read single elements. */
#define SCALING_SPEED_UP 1.8
#define DEPTHWISE_SPEED_UP 3.5

enum {
    PLANAR_NORM = KT_KERNEL_GROUP_PER_CHANNEL | KT_KERNEL_PLANAR_SCALING,
    NEIGHBOURS = 3, /* on each side of a convolution, among which its norm or a conversion lies */
};

static double speed_up_of_spreading(const kt_search *search, uint32_t place)
{
    const kt_shape *shape = kt_shape_at(search, place);
    double threads = shape->groups * shape->group_size;
    double wanted = THREADS_THAT_FILL_MEMORY * kt_limit_at(search, place, KT_KEY_MULTIPROCESSORS) *
                    kt_limit_at(search, place, KT_KEY_THREADS_PER_MULTIPROCESSOR);
    return fmin(fmax(wanted / threads, 1), MOST_SPREADING);
}

/* A 1x1 convolution runs as a product, with an image's area as one size. Channels last, that size has no need to be
 * aligned. */
static bool is_convolution(const kt_search *search, size_t index)
{
    const uint32_t *places = search->survey->queued.items;
    const char *family = kt_product_at(search, places[index]).family;
    if (family)
        return family == kt_family_convolution;
    for (size_t near = index - KT_MIN(index, NEIGHBOURS); near <= index + NEIGHBOURS; near++)
        if (kt_share_queue(search, index, near) &&
            kt_kernel_at(search, places[near])->traits & (PLANAR_NORM | KT_KERNEL_CONVERTS_LAYOUT))
            return true;
    return false;
}

static double time_of(const kt_search *search, unsigned trait)
{
    double time_ns = 0;
    for (size_t i = 0; search->survey->traits & trait && i < search->survey->queued.count; i++) {
        uint32_t place = search->survey->queued.items[i];
        time_ns += kt_kernel_at(search, place)->traits & trait ? kt_time_at(search, place) : 0;
    }
    return time_ns;
}

static void search(kt_search *search)
{
    /* A group norm would copy each image to the old layout and back, which costs more than the norm itself. */
    double converting_ns = time_of(search, KT_KERNEL_CONVERTS_LAYOUT);
    if (converting_ns <= 2 * time_of(search, KT_KERNEL_GROUP_NORM))
        return;
    const kt_places *queued = &search->survey->queued;
    for (size_t index = 0; index < queued->count; index++) {
        uint32_t place = queued->items[index];
        unsigned traits = kt_kernel_at(search, place)->traits;
        if (search->is_replaced[place])
            continue;
        if (traits & KT_KERNEL_CONVERTS_LAYOUT)
            kt_replace(search, place, (kt_estimate){.worst_ns = kt_time_at(search, place) / 4});
        else if (traits & KT_KERNEL_GROUP_PER_CHANNEL)
            kt_replace(search, place, kt_faster_by(search, place, speed_up_of_spreading(search, place)));
        else if (traits & KT_KERNEL_PLANAR_SCALING)
            kt_replace(search, place, kt_faster_by(search, place, SCALING_SPEED_UP));
        else if (traits & KT_KERNEL_PLANAR_DEPTHWISE)
            kt_replace(search, place, kt_faster_by(search, place, DEPTHWISE_SPEED_UP));
        else if (!isnan(kt_misaligned_rate(search, place)) && is_convolution(search, index))
            kt_replace(search, place, kt_aligned_product(search, place));
    }
    kt_cite_total(search->candidate, "converting_ns", KT_UNIT_NS, kt_round(converting_ns));
    kt_cite_text(search->candidate, "assumption",
                 "the conversions go, and that the other kernels come to fill the device");
}

static void report(kt_review *review)
{
    double converting_ns = kt_cited(review->candidate, "converting_ns");
    double others_ns = kt_cited(review->candidate, "total_ns") - converting_ns;
    const char *what = kt_say(
        review->workspace, "Images are stored channels first: converting them for convolutions%s takes %s of the time",
        others_ns > converting_ns / 10 ? ", with the kernels that are slow in that layout," : "",
        kt_share_of_operations(review).text);
    kt_propose_estimate(review, what, "channels last", kt_advice(review, KT_ADVICE_CHANNELS_LAST));
}

const kt_rule kt_layout_conversion_rule = {.search = search, .report = report};
