#include "analysis/timeline/merge.h"

#include "analysis/timeline/passes.h"
#include "base/text.h"

typedef struct kt_merged_device {
    kt_device_summary summary;
    kt_places queues;
    kt_pause_tally pauses;
    kt_sketch launch_delay;
    kt_weighted queue_depth;
    int64_t left_out_ns[KT_OMISSION_COUNT];
    int64_t most_throttled_ns; /* in one shard */
} merged_device;

static void merge_breakdown(kt_breakdown *sum, const kt_breakdown *more)
{
    if (more->span_ns)
        sum->range = (kt_range){(sum->span_ns ? sum : more)->range.start_ns, more->range.end_ns};
    kt_accumulate(&sum->span_ns, more->span_ns);
    kt_accumulate(&sum->busy_ns, more->busy_ns);
    kt_accumulate(&sum->idle_ns, more->idle_ns);
    kt_accumulate(&sum->compute_ns, more->compute_ns);
    kt_accumulate(&sum->exposed_copy_ns, more->exposed_copy_ns);
    kt_accumulate(&sum->exposed_communication_ns, more->exposed_communication_ns);
}

static void open_device(const kt_merged_timeline *whole, merged_device *device, const kt_device_summary *first)
{
    kt_device_summary *summary = &device->summary;
    *summary = *first;
    summary->operations = 0;
    summary->whole = (kt_breakdown){.range = first->whole.range};
    summary->steady = (kt_breakdown){.range = first->steady.range};
    summary->throttled_ns = KT_ABSENT;
    device->queues.allocator = &whole->workspace->allocator;
}

static void merge_queues(kt_merged_timeline *whole, merged_device *device, const kt_device_summary *more)
{
    KT_EACH(queue, &more->queues) {
        kt_queue_summary *sum = &whole->queues[queue->track];
        if (!sum->track)
            kt_append(&device->queues, sum->track = queue->track);
        sum->operations += queue->operations;
        kt_accumulate(&sum->busy_ns, queue->busy_ns);
    }
}

static void merge_throttling(merged_device *device, const kt_device_summary *more)
{
    if (more->throttled_ns == KT_ABSENT)
        return;
    device->summary.throttled_ns = KT_MAX(device->summary.throttled_ns, 0) + more->throttled_ns;
    if (more->throttled_ns > device->most_throttled_ns) {
        device->most_throttled_ns = more->throttled_ns;
        device->summary.throttle_reason = more->throttle_reason;
    }
}

static void merge_device(kt_merged_timeline *whole, const kt_device_timeline *part)
{
    const kt_device_summary *more = &part->summary;
    merged_device *device = &whole->devices[more->device];
    if (!device->queues.allocator)
        open_device(whole, device, more);
    kt_device_summary *sum = &device->summary;
    sum->operations += more->operations;
    sum->uses_scopes &= more->uses_scopes;
    merge_breakdown(&sum->whole, &more->whole);
    merge_breakdown(&sum->steady, &more->steady);
    for (size_t i = 0; i < KT_OMISSION_COUNT; i++)
        kt_accumulate(&device->left_out_ns[i], part->left_out_ns[i]);
    kt_merge_pause_tally(whole->workspace, &device->pauses, &part->pauses);
    kt_merge_sketch(whole->workspace, &device->launch_delay, &part->launch_delay);
    kt_merge_weighted(&device->queue_depth, part->queue_depth);
    sum->max_queue_depth = KT_MAX(sum->max_queue_depth, more->max_queue_depth);
    merge_queues(whole, device, more);
    merge_throttling(device, more);
}

void kt_merge_timeline(kt_merged_timeline *whole, const kt_timeline *part)
{
    if (!whole->devices) {
        whole->devices = kt_scratch(whole->workspace, whole->trace->devices.count, sizeof *whole->devices);
        whole->queues = kt_scratch(whole->workspace, whole->trace->tracks.count, sizeof *whole->queues);
        whole->stalls.allocator = &whole->workspace->allocator;
    }
    whole->range = part->range;
    whole->has_links |= part->has_links;
    KT_EACH(device, &part->devices)
        merge_device(whole, device);
    KT_EACH(stall, &part->stalls)
        kt_append(&whole->stalls, *stall);
    kt_keep_longest_stalls(&whole->stalls);
    kt_merge_frames(whole, part);
}

void kt_merge_idle(kt_merged_timeline *whole, uint32_t device, const int64_t *whole_ns, const int64_t *steady_ns)
{
    kt_device_summary *sum = &whole->devices[device].summary;
    for (size_t cause = 0; cause < KT_CAUSE_COUNT; cause++) {
        kt_accumulate(&sum->whole.idle_by_cause[cause], whole_ns[cause]);
        kt_accumulate(&sum->steady.idle_by_cause[cause], steady_ns[cause]);
    }
}

kt_pause_ruling kt_ruling_for(const kt_merged_timeline *whole, uint32_t device)
{
    return kt_rule_on_pauses(&whole->devices[device].pauses);
}

bool kt_has_guessed_rulings(const kt_merged_timeline *whole, const kt_pause_policy *policy)
{
    for (uint32_t number = 0; number < whole->trace->devices.count; number++) {
        const merged_device *device = &whole->devices[number];
        kt_pause_ruling ruling = kt_rule_on_pauses(&device->pauses);
        bool was_resting = policy->resting_devices & kt_only_device(number);
        if (was_resting != (ruling.rests == KT_RESTS_IRREGULAR) ||
            device->left_out_ns[KT_OMITS_NO_WORK] != device->pauses.rests_ns[ruling.rests] ||
            device->left_out_ns[KT_OMITS_ONE_OFF] != kt_length(ruling.one_off))
            return false;
    }
    return true;
}

static int busiest_first(const void *a, const void *b)
{
    const kt_queue_summary *left = a;
    const kt_queue_summary *right = b;
    int order = KT_DESCENDING(left->busy_ns, right->busy_ns);
    return order ? order : KT_DESCENDING(right->track, left->track);
}

static const char *explain_omissions(const kt_merged_timeline *whole, const int64_t left_out_ns[KT_OMISSION_COUNT])
{
    const char *const phrases[KT_OMISSION_COUNT] = {
        [KT_OMITS_START_UP] = whole->options->from_ns ? "before the first step" : "of start-up",
        [KT_OMITS_NO_WORK] = "with no work offered",
        [KT_OMITS_ONE_OFF] = "in a one-off stall",
        [KT_OMITS_LOST] = "that lost data",
        [KT_OMITS_CHANGEOVER] = "between processes",
        [KT_OMITS_END] = "after the last step",
    };
    const char *text = NULL;
    for (size_t i = 0; i < KT_OMISSION_COUNT; i++)
        if (left_out_ns[i])
            text = kt_say(whole->workspace, "%s%s%s %s", text ? text : "", text ? " and " : "",
                          kt_format_time(left_out_ns[i]).text, phrases[i]);
    return text;
}

static kt_device_summary describe_device(const kt_merged_timeline *whole, const merged_device *device)
{
    kt_device_summary summary = device->summary;
    summary.steady_reason = explain_omissions(whole, device->left_out_ns);
    summary.rests_ns = device->left_out_ns[KT_OMITS_NO_WORK];
    summary.launch_delay = kt_sketch_distribution(&device->launch_delay);
    summary.mean_queue_depth = kt_mean(device->queue_depth);
    summary.queues.items = kt_keep(whole->workspace, device->queues.count, sizeof(kt_queue_summary));
    summary.queues.count = 0;
    KT_EACH(track, &device->queues)
        summary.queues.items[summary.queues.count++] = whole->queues[*track];
    KT_SORT(&summary.queues, busiest_first);
    return summary;
}

void kt_publish_timeline(kt_merged_timeline *whole, kt_analysis *analysis)
{
    analysis->range = whole->range;
    analysis->devices.items = kt_keep(whole->workspace, whole->trace->devices.count, sizeof(kt_device_summary));
    for (size_t i = 0; i < whole->trace->devices.count; i++)
        if (whole->devices[i].summary.operations)
            analysis->devices.items[analysis->devices.count++] = describe_device(whole, &whole->devices[i]);

    analysis->stalls.items = kt_keep(whole->workspace, whole->stalls.count, sizeof(kt_stall));
    KT_EACH(stall, &whole->stalls)
        if (kt_is_notable(stall, &whole->devices[stall->device].summary))
            analysis->stalls.items[analysis->stalls.count++] = *stall;
    analysis->frames = kt_publish_frames(whole);
}
