/* A chain of element-wise kernels over the same data, each of which takes it from memory and puts it back. The fix is
 * one kernel, which takes as long as the longest of them and a little for each of the others. */
#include "analysis/findings/kernel_rule.h"

enum {
    LEAST_LINKS = 3,
    MOST_LINKS = 32,         /* a longer chain runs on from one turn of a loop into the next */
    MOST_ELEMENTS_RATIO = 4, /* between the elements that a thread of two kernels takes */
    MOST_TIME_RATIO = 8,     /* between two passes over the same data */
};

/* After a longer gap, the host has been elsewhere than in one expression. */
#define LONGEST_GAP_NS (250 * KT_MICROSECOND)

/* What a fused kernel keeps of a link's time, for its arithmetic and its further inputs. */
#define LIKELY_REMAINDER 0.1
#define WORST_REMAINDER 0.4

typedef struct chain {
    size_t first, end; /* in survey->queued */
    size_t links;
    const kt_kernel *arithmetic; /* its first link that does more than move data */
    bool is_varied;            /* by another such kernel: a run of copies, or of one kernel, is of unrelated tensors */
    double groups, group_size; /* of its first link */
    double longest_ns;
    size_t longest_first, longest_end;
} chain;

static bool is_link(const kt_search *search, uint32_t place)
{
    const kt_kernel *kernel = kt_kernel_at(search, place);
    return kernel->family == kt_family_element_wise && !(kernel->traits & KT_KERNEL_FUSED) &&
           !search->is_replaced[place];
}

/* Such as the mean in a norm, or the concatenation in a rotary embedding: fused, if the chain goes on after it. */
static bool is_bridge(const kt_search *search, uint32_t place)
{
    const kt_kernel *kernel = kt_kernel_at(search, place);
    return (kernel->family == kt_family_reduction || kernel->traits & KT_KERNEL_FIXED_GRID) &&
           kernel->traits & KT_KERNEL_OF_PYTORCH && !(kernel->traits & KT_KERNEL_FUSED) && !search->is_replaced[place];
}

/* Over the same data, thread counts differ by a power of two and by the rounding to whole workgroups. */
static bool has_same_size(const chain *chain, const kt_shape *shape)
{
    double own = chain->groups * chain->group_size, other = shape->groups * shape->group_size;
    if (isnan(own) || isnan(other))
        return true;
    for (int ratio = 1; ratio <= MOST_ELEMENTS_RATIO; ratio *= 2)
        if (fabs(fmin(own, other) * ratio - fmax(own, other)) < ratio * fmax(chain->group_size, shape->group_size))
            return true;
    return false;
}

/* One pass of an optimizer over all its tensors takes several launches of one kernel. */
static size_t end_of_link(const kt_search *search, size_t first, double *time_ns)
{
    const uint32_t *places = search->survey->queued.items;
    const kt_kernel *kernel = kt_kernel_at(search, places[first]);
    size_t end = first;
    do
        *time_ns += kt_time_at(search, places[end++]);
    while (kernel->traits & KT_KERNEL_MANY_TENSORS && kt_share_queue(search, first, end) &&
           kt_kernel_at(search, places[end]) == kernel);
    return end;
}

typedef enum role {
    LINKS,
    BRIDGES,
    ENDS
} role;

static role role_in(const kt_search *search, const chain *chain, size_t index, double time_ns)
{
    const uint32_t *places = search->survey->queued.items;
    const kt_event *gpu = search->trace->gpu.items;
    uint32_t place = places[index];
    unsigned traits = kt_kernel_at(search, place)->traits;
    if (time_ns > MOST_TIME_RATIO * chain->longest_ns ||
        gpu[place].start_ns - gpu[places[index - 1]].end_ns > LONGEST_GAP_NS ||
        (traits ^ kt_kernel_at(search, places[chain->first])->traits) & KT_KERNEL_MANY_TENSORS)
        return ENDS;
    if (is_link(search, place) && time_ns < chain->longest_ns / MOST_TIME_RATIO)
        return BRIDGES;
    if (traits & KT_KERNEL_READS_NOTHING)
        return ENDS;
    if (is_bridge(search, place))
        return BRIDGES;
    return is_link(search, place) && has_same_size(chain, kt_shape_at(search, place)) ? LINKS : ENDS;
}

static chain follow_chain(const kt_search *search, size_t first)
{
    const uint32_t *places = search->survey->queued.items;
    const kt_shape *shape = kt_shape_at(search, places[first]);
    bool has_many_tensors = kt_kernel_at(search, places[first])->traits & KT_KERNEL_MANY_TENSORS;
    chain chain = {first, .groups = has_many_tensors ? NAN : shape->groups, .group_size = shape->group_size};
    for (size_t index = first, end; chain.links < MOST_LINKS && kt_share_queue(search, first, index); index = end) {
        uint32_t place = places[index];
        unsigned traits = kt_kernel_at(search, place)->traits;
        double time_ns = 0;
        end = end_of_link(search, index, &time_ns);
        role role = index == first ? LINKS : role_in(search, &chain, index, time_ns);
        if (role == ENDS)
            break;
        if (role == BRIDGES)
            continue;
        chain.end = end;
        chain.links++;
        if (!(traits & KT_KERNEL_ONLY_MOVES)) {
            chain.arithmetic = chain.arithmetic ? chain.arithmetic : kt_kernel_at(search, place);
            chain.is_varied |= chain.arithmetic != kt_kernel_at(search, place);
        }
        if (time_ns > chain.longest_ns) {
            chain.longest_ns = time_ns;
            chain.longest_first = index;
            chain.longest_end = end;
        }
    }
    return chain;
}

static void fuse(kt_search *search, const chain *chain)
{
    for (size_t index = chain->first; index < chain->end; index++) {
        uint32_t place = search->survey->queued.items[index];
        double time_ns = kt_time_at(search, place);
        if (index < chain->longest_first || index >= chain->longest_end)
            kt_replace(search, place, (kt_estimate){0, LIKELY_REMAINDER * time_ns, WORST_REMAINDER * time_ns});
    }
    kt_cite_total(search->candidate, "chains", KT_UNIT_COUNT, 1);
    kt_cite_total(search->candidate, "links", KT_UNIT_COUNT, (int64_t)chain->links);
}

static void search(kt_search *search)
{
    const kt_places *queued = &search->survey->queued;
    for (size_t index = 0; index < queued->count; index++) {
        if (!is_link(search, queued->items[index]) || is_bridge(search, queued->items[index]))
            continue;
        chain chain = follow_chain(search, index);
        if (chain.links >= LEAST_LINKS && chain.is_varied)
            fuse(search, &chain);
        index = chain.end - 1;
    }
    int64_t optimizer_ns = 0;
    KT_EACH(instance, &search->operations)
        optimizer_ns += kt_kernel_at(search, instance->place)->traits & KT_KERNEL_MANY_TENSORS ? instance->gain_ns : 0;
    kt_cite_total(search->candidate, "optimizer_gain_ns", KT_UNIT_NS, optimizer_ns);
    kt_cite_module(search);
    kt_cite_text(search->candidate, "assumption",
                 "a fused kernel takes as long as its chain's longest, and a tenth of the others");
}

static void report(kt_review *review)
{
    kt_workspace *workspace = review->workspace;
    const kt_candidate *candidate = review->candidate;
    double chains = kt_cited(candidate, "chains");
    const char *what =
        kt_say(workspace, "%s of about %.0f element-wise kernels pass%s over the same data again and again",
               kt_counted(workspace, kt_round(chains), "chain", "chains"), kt_cited(candidate, "links") / chains,
               chains == 1 ? "es" : "");
    double in_optimizer = kt_cited(candidate, "optimizer_gain_ns") / (double)candidate->time_ns;
    const char *advice = kt_advice(review, in_optimizer > 0.75 ? KT_ADVICE_FUSE_OPTIMIZER : KT_ADVICE_FUSE);
    if (in_optimizer > 0.1 && in_optimizer <= 0.75)
        advice = kt_say(workspace, "%s %s", advice, kt_advice(review, KT_ADVICE_FUSE_OPTIMIZER));
    kt_propose_estimate(review, what, "fusing them", advice);
}

const kt_rule kt_unfused_elementwise_rule = {.search = search, .report = report};
