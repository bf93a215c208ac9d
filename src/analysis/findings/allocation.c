/* Allocating and freeing hold the GPU up. The fix takes the calls away, with the waits that they imply.
 *
 * NVIDIA's driver also zeroes all memory that it gets back, after the call and beside the kernels that follow. No trace
 * shows that, but those kernels have so much less of the memory's bandwidth. */
#include "analysis/findings/kernel_rule.h"
#include "analysis/model/calls.h"

#define ZEROED_BYTES_PER_SECOND 450e9
#define LARGEST_SHARE_OF_BANDWIDTH 0.15 /* no larger has been measured */

/* A free whose size the trace lacks is judged by its own time, in which it unmaps the pages. */
#define SMALL_FREE_NS (150 * KT_MICROSECOND)
#define UNMAPPED_BYTES_PER_SECOND 2.5e12

#define LONGEST_CACHED_KERNEL_NS (20 * KT_MICROSECOND) /* a shorter one may not leave the cache */

#define MARK_LIMIT 64 /* that are looked at in one call */

typedef struct zeroing {
    int64_t until_ns;
    double largest_bytes; /* that any work so far could have written, and so the most that is guessed for a block */
} zeroing;

/* The CUDA device of each process, as its number plus 1. With several, the trace may not tell whose a free is. */
static uint32_t *find_only_devices(const kt_search *search)
{
    const kt_trace *trace = search->trace;
    uint32_t *only = kt_scratch(search->workspace, trace->processes.count, sizeof *only);
    for (uint32_t i = 0; i < trace->devices.count; i++) {
        const kt_device *device = &trace->devices.items[i];
        if (!strcmp(device->api, "cuda"))
            only[device->process] = only[device->process] ? KT_NONE : i + 1;
    }
    return only;
}

static double bytes_freed_by(const kt_search *search, const kt_node *node, double largest_bytes)
{
    const kt_trace *trace = search->trace;
    const kt_event *call = &trace->host.items[node->event];
    double bytes = 0;
    size_t first = kt_array_seek(&trace->marks, start_ns, call->start_ns);
    size_t end = KT_MIN(trace->marks.count, first + MARK_LIMIT);
    for (size_t i = first; i < end && trace->marks.items[i].start_ns <= call->end_ns; i++) {
        const kt_event *mark = &trace->marks.items[i];
        const kt_track *track = kt_event_track(trace, mark);
        if (mark->kind == KT_EVENT_MEMORY && mark->value < 0 && track->process == kt_event_track(trace, call)->process)
            bytes = fmax(bytes, -(double)mark->value);
    }
    double unmapping_s = kt_ratio(KT_MAX(kt_length(node->range) - SMALL_FREE_NS, 0), KT_SECOND);
    return bytes > 0 ? bytes : fmin(unmapping_s * UNMAPPED_BYTES_PER_SECOND, largest_bytes);
}

static bool streams_memory(const kt_search *search, uint32_t place)
{
    const char *family = kt_kernel_at(search, place)->family;
    return kt_time_at(search, place) > LONGEST_CACHED_KERNEL_NS &&
           (family == kt_family_element_wise || family == kt_family_reduction || family == kt_family_normalisation ||
            family == kt_family_softmax || family == kt_family_data_movement);
}

/* Zeroing goes on one free after another, so it can fall behind a loop of them. */
static void note_free(const kt_search *search, const kt_node *node, const uint32_t *only_devices, zeroing *zeroings)
{
    uint32_t device = only_devices[kt_event_track(search->trace, &search->trace->host.items[node->event])->process] - 1;
    if (node->role != KT_ROLE_WAIT || !(kt_traits_of(search->model, node->event) & KT_CALL_FREES_DEVICE_MEMORY) ||
        device >= search->trace->devices.count)
        return;
    zeroing *zeroing = &zeroings[device];
    double bytes = bytes_freed_by(search, node, zeroing->largest_bytes);
    zeroing->until_ns = KT_MAX(zeroing->until_ns, node->range.end_ns);
    kt_accumulate(&zeroing->until_ns, kt_round(bytes / ZEROED_BYTES_PER_SECOND * KT_SECOND));
}

static void give_bandwidth_back(kt_search *search)
{
    const kt_places *nodes = &search->host_nodes[KT_CAUSE_ALLOCATION];
    uint32_t *only_devices = find_only_devices(search);
    zeroing *zeroings = kt_scratch(search->workspace, search->trace->devices.count, sizeof *zeroings);
    for (size_t i = 0; i < search->trace->devices.count; i++)
        zeroings[i].until_ns = INT64_MIN;
    size_t next = 0;
    KT_EACH(place, &search->work) {
        const kt_event *work = &search->trace->gpu.items[*place];
        for (; next < nodes->count && kt_node_at(search, nodes->items[next])->range.end_ns <= work->start_ns; next++)
            note_free(search, kt_node_at(search, nodes->items[next]), only_devices, zeroings);
        zeroing *zeroing = &zeroings[kt_event_track(search->trace, work)->device];
        double bandwidth = kt_peaks_at(search, *place)->bytes.per_second;
        zeroing->largest_bytes = fmax(zeroing->largest_bytes, kt_time_at(search, *place) / KT_SECOND * bandwidth);
        int64_t until_ns = KT_MIN(zeroing->until_ns, work->end_ns);
        if (until_ns <= work->start_ns || !(bandwidth > 0) || !streams_memory(search, *place))
            continue;
        double share = fmin(ZEROED_BYTES_PER_SECOND / bandwidth, LARGEST_SHARE_OF_BANDWIDTH);
        int64_t lost_ns = kt_round(share * (double)kt_length((kt_range){work->start_ns, until_ns}));
        kt_append(search->change, (kt_edit){search->graph->work_nodes[*place], .removed_ns = lost_ns});
        kt_cite_total(search->candidate, "zeroing_ns", KT_UNIT_NS, lost_ns);
    }
}

static void search(kt_search *search)
{
    kt_remove_cause(search, KT_CAUSE_ALLOCATION);
    if (search->calls.count)
        give_bandwidth_back(search);
}

static void report(kt_review *review)
{
    kt_cite_integer(review->candidate, "calls", KT_UNIT_COUNT, review->candidate->count);
    kt_cite_real(review->candidate, "pool_hit_rate", KT_UNIT_SHARE, review->analysis->totals.pool_efficiency);
    const char *calls = kt_tell_calls(review, "allocation or free", "allocations and frees");
    const char *advice = kt_advice(review, KT_ADVICE_POOL);
    double zeroing_ns = kt_cited(review->candidate, "zeroing_ns");
    if (zeroing_ns >= KT_WORTH_SHOWING * (double)review->candidate->saving_ns)
        advice =
            kt_say(review->workspace,
                   "%s About %s of the saving is in kernels, which slow down while the driver zeroes freed memory.",
                   advice, kt_format_time(kt_round(zeroing_ns)).text);
    kt_propose(review, kt_say(review->workspace, "The GPU waits for %s", calls), "reusing the memory", advice);
}

const kt_rule kt_allocation_rule = {search, report, .blames_idle_time = true, .cause = KT_CAUSE_ALLOCATION};
