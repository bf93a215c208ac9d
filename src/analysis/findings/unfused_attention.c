/* Attention that writes its square of scores to memory and reads it back: a product, passes with a softmax among them,
 * and a product. The fix keeps the products' arithmetic and drops the passes. */
#include "analysis/findings/kernel_rule.h"

enum {
    MAY_BE_SOFTMAX = KT_KERNEL_SOFTMAX | KT_KERNEL_NORMALISES_ROWS,
    MOST_PASSES = 12, /* on each side of the softmax: scaling, masks, casts, dropout */
    MOST_COPIES = 2,  /* on each side of it all, which make the heads contiguous */
};

/* Passes of which the softmax is less than this are over other data than its own, as around a router's. */
#define LEAST_SOFTMAX_SHARE (1.0 / 16)

/* Beside the products around them, whose inner size is far larger than a head's, a layer norm takes less than the
 * first share, and a classifier's softmax less than the second. */
#define LEAST_SHARE_OF_NAMELESS 0.5
#define LEAST_SHARE_OF_PASSES (1.0 / 16)

/* A fused kernel's time, as a share of the products'. On tensor cores they wait for the scores to cross the bus, and a
 * causal mask spares half of their arithmetic; at worst the exponentials take as long again. */
#define BEST_SHARE_OF_PRODUCTS 0.4
#define LIKELY_SHARE_OF_PRODUCTS 0.75
#define WORST_SHARE_OF_PRODUCTS 2

/* Places in survey->queued. */
typedef struct stretch {
    size_t first, last;
} stretch;

static const kt_kernel *kernel_of(const kt_search *search, size_t index)
{
    return kt_kernel_at(search, search->survey->queued.items[index]);
}

static bool is_product(const kt_kernel *kernel)
{
    return kernel->family == kt_family_matrix;
}

static bool is_copy(const kt_kernel *kernel)
{
    return kernel->traits & KT_KERNEL_ONLY_MOVES && !(kernel->traits & (KT_KERNEL_VECTORISED | KT_KERNEL_FIXED_GRID));
}

/* A second softmax is no pass: a loss has its forward and its backward one between two products. */
static bool is_pass(const kt_kernel *kernel)
{
    return !(kernel->traits & (KT_KERNEL_SOFTMAX | KT_KERNEL_LOG_SOFTMAX | KT_KERNEL_MANY_TENSORS)) &&
           (!kernel->family || kernel->family == kt_family_element_wise || kernel->family == kt_family_reduction ||
            kernel->family == kt_family_data_movement);
}

/* Moves `*index` by `step` for as long as the next kernel passes the test, and returns how often it did. */
static size_t extend(const kt_search *search, size_t *index, int step, size_t limit, bool (*test)(const kt_kernel *))
{
    size_t count = 0;
    for (size_t next = *index + (size_t)step; count < limit && kt_share_queue(search, *index, next);
         next += (size_t)step) {
        if (!test(kernel_of(search, next)))
            break;
        *index = next;
        count++;
    }
    return count;
}

static bool leaves_device(const kt_search *search, uint32_t place)
{
    return search->trace->gpu.items[place].kind == KT_EVENT_COPY && isnan(kt_shape_at(search, place)->traffic);
}

static bool find_around(const kt_search *search, size_t softmax, stretch *found)
{
    const uint32_t *places = search->survey->queued.items;
    *found = (stretch){softmax, softmax};
    extend(search, &found->first, -1, MOST_PASSES, is_pass);
    extend(search, &found->last, 1, MOST_PASSES, is_pass);
    double passes_ns = 0;
    for (size_t i = found->first; i <= found->last; i++) {
        if (leaves_device(search, places[i]))
            return false;
        passes_ns += kt_time_at(search, places[i]);
    }
    if (kt_time_at(search, places[softmax]) < LEAST_SOFTMAX_SHARE * passes_ns ||
        !extend(search, &found->first, -1, 1, is_product) || !extend(search, &found->last, 1, 1, is_product))
        return false;

    /* Layers around a softmax are no attention, which has a product for each head. */
    if (kt_product_at(search, places[found->first]).batch == 1 && kt_product_at(search, places[found->last]).batch == 1)
        return false;
    double products_ns = kt_time_at(search, places[found->first]) + kt_time_at(search, places[found->last]);
    bool is_nameless = kernel_of(search, softmax)->traits & KT_KERNEL_NORMALISES_ROWS;
    if (passes_ns < (is_nameless ? LEAST_SHARE_OF_NAMELESS : LEAST_SHARE_OF_PASSES) * products_ns)
        return false;
    if (kernel_of(search, softmax)->traits & KT_KERNEL_BACKWARD) {
        extend(search, &found->first, -1, 1, is_product);
        extend(search, &found->last, 1, 1, is_product);
    }
    extend(search, &found->first, -1, MOST_COPIES, is_copy);
    extend(search, &found->last, 1, MOST_COPIES, is_copy);
    return true;
}

static void fuse(kt_search *search, uint32_t place)
{
    const kt_kernel *kernel = kt_kernel_at(search, place);
    kt_estimate estimate = {0};
    if (is_product(kernel)) {
        estimate = kt_aligned_product(search, place);
        estimate.best_ns *= BEST_SHARE_OF_PRODUCTS;
        estimate.likely_ns *= kernel->traits & KT_KERNEL_SCALAR ? 1 : LIKELY_SHARE_OF_PRODUCTS;
        estimate.worst_ns *= WORST_SHARE_OF_PRODUCTS;
    }
    if (!search->is_replaced[place])
        kt_replace(search, place, estimate);
}

static void search(kt_search *search)
{
    const kt_places *queued = &search->survey->queued;
    for (size_t index = 0; search->survey->traits & MAY_BE_SOFTMAX && index < queued->count; index++) {
        unsigned traits = kernel_of(search, index)->traits;
        stretch found;
        if (!(traits & MAY_BE_SOFTMAX) || !find_around(search, index, &found))
            continue;
        for (size_t i = found.first; i <= found.last; i++)
            fuse(search, queued->items[i]);
        kt_cite_total(search->candidate, "softmaxes", KT_UNIT_COUNT, 1);
    }
    kt_cite_module(search);
    kt_cite_text(search->candidate, "assumption", "a fused kernel takes no longer than the products alone");
}

static void report(kt_review *review)
{
    const char *what = kt_say(review->workspace,
                              "Attention writes its scores to memory and reads them back, which takes %s of the time",
                              kt_share_of_operations(review).text);
    kt_propose_estimate(review, what, "fused attention", kt_advice(review, KT_ADVICE_FUSE_ATTENTION));
}

const kt_rule kt_unfused_attention_rule = {.search = search, .report = report};
