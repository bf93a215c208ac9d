/* The run's time by type of operation. Each instant goes to the first type that is under way, in the order below,
 * so a host that waits for a kernel adds nothing to the kernel's time. */
#include "analysis/model/names.h"
#include "analysis/summary/passes.h"

#define HIGH_SPREAD 2

typedef enum level {
    KERNEL,
    COMMUNICATION,
    TRANSFER,
    BATCH,
    COMPILE,
    MODULE_LOAD,
    ALLOCATION,
    COPY_CALL,
    SYNC,
    LAUNCH,
    PRESENT,
    STARTUP,
    SHUTDOWN,
    HOST,
    LEVEL_COUNT
} level;

static const char *const type_names[LEVEL_COUNT] = {
    "kernel",   "communication", "transfer", "kernel",  "compile", "module_load", "allocation",
    "transfer", "sync",          "launch",   "present", "startup", "shutdown",    "host",
};

static level level_of(unsigned kind)
{
    switch (kind) {
    case KT_EVENT_COMMUNICATION:
        return COMMUNICATION;
    case KT_EVENT_COPY:
    case KT_EVENT_FILL:
        return TRANSFER;
    case KT_EVENT_BATCH:
        return BATCH;
    case KT_EVENT_COMPILE_CALL:
        return COMPILE;
    case KT_EVENT_MODULE_LOAD_CALL:
        return MODULE_LOAD;
    case KT_EVENT_ALLOCATION_CALL:
        return ALLOCATION;
    case KT_EVENT_COPY_CALL:
        return COPY_CALL;
    case KT_EVENT_SYNC_CALL:
        return SYNC;
    case KT_EVENT_LAUNCH_CALL:
        return LAUNCH;
    case KT_EVENT_PRESENT_CALL:
        return PRESENT;
    case KT_EVENT_STARTUP_CALL:
        return STARTUP;
    case KT_EVENT_SHUTDOWN_CALL:
        return SHUTDOWN;
    default:
        return kt_is_on_gpu(kind) ? KERNEL : HOST;
    }
}

_Static_assert(LEVEL_COUNT <= KT_MOST_LAYERS, "each level is a layer");

typedef struct layers {
    kt_layers levels;
    kt_range extent;
} layers;

static void lay(layers *layers, level level, kt_range range)
{
    layers->extent =
        (kt_range){KT_MIN(layers->extent.start_ns, range.start_ns), KT_MAX(layers->extent.end_ns, range.end_ns)};
    kt_lay(&layers->levels, level, range);
}

static void lay_event(layers *layers, const kt_event *event)
{
    if (kt_is_timed(event) && event->kind != KT_EVENT_EXTERNAL)
        lay(layers, level_of(event->kind), kt_range_of(event));
}

/* Frames, GPU work and host events, merged in order of start. */
static void lay_all(const kt_summary *summary, layers *layers)
{
    const kt_trace *trace = summary->trace;
    const kt_places *outline = &summary->timeline->outline;
    const kt_frame_record *frames = summary->timeline->frames.records.items;
    size_t frame_count = summary->timeline->frames.is_inferred ? 0 : summary->timeline->frames.records.count;
    for (size_t gpu = 0, host = 0, frame = 0; gpu < trace->gpu.count || host < outline->count || frame < frame_count;) {
        int64_t gpu_ns = gpu < trace->gpu.count ? trace->gpu.items[gpu].start_ns : INT64_MAX;
        int64_t host_ns = host < outline->count ? trace->host.items[outline->items[host]].start_ns : INT64_MAX;
        if (frame < frame_count && frames[frame].range.start_ns <= KT_MIN(gpu_ns, host_ns))
            lay(layers, HOST, frames[frame++].range);
        else if (host_ns < gpu_ns)
            lay_event(layers, kt_visit(summary->model, outline, &outline->items[host++]));
        else if (kt_is_work_of_any_shard(summary->timeline, gpu++))
            lay_event(layers, &trace->gpu.items[gpu - 1]);
    }
}

typedef struct kt_runtime {
    KT_ARRAY(kt_type_share) shares;
    kt_interner types;
    int64_t host_ns, idle_ns; /* which are not among the shares yet */
} distribution;

static distribution *distribution_of(kt_summary *summary)
{
    if (!summary->runtime) {
        summary->runtime = kt_scratch(summary->workspace, 1, sizeof(distribution));
        summary->runtime->shares.allocator = &summary->workspace->allocator;
        summary->runtime->types = kt_interner_with(&summary->workspace->allocator);
    }
    return summary->runtime;
}

static void add_share(distribution *distribution, const char *type, int64_t time_ns)
{
    if (!time_ns)
        return;
    uint32_t number = kt_intern(&distribution->types, type, strlen(type));
    if (number > distribution->shares.count)
        kt_append(&distribution->shares, (kt_type_share){.type = type});
    kt_accumulate(&distribution->shares.items[number - 1].time_ns, time_ns);
}

/* Hands out time to the scopes that the program gave a type. Where several are open, the latest has it. */
typedef struct typing {
    const kt_summary *summary;
    distribution *distribution;
    const kt_ranges *available;
    KT_ARRAY(const kt_event *) open;
    kt_ranges taken;
    int64_t reached_ns;
} typing;

static const char *type_of_scope(const kt_summary *summary, const kt_event *event)
{
    bool is_scope = event->kind == KT_EVENT_GPU_SCOPE || event->kind == KT_EVENT_HOST_SCOPE;
    const char *type = is_scope && event->detail ? kt_detail_text(summary->tables, event->detail, KT_KEY_TYPE) : NULL;
    return type && *type && kt_is_timed(event) ? type : NULL;
}

static void advance(typing *typing, int64_t to_ns)
{
    for (; typing->open.count; typing->open.count--) {
        const kt_event *latest = *kt_array_last(&typing->open);
        kt_range held = {typing->reached_ns, KT_MIN(latest->end_ns, to_ns)};
        if (kt_length(held)) {
            add_share(typing->distribution, type_of_scope(typing->summary, latest),
                      kt_ranges_overlap(typing->available, held));
            kt_ranges_add(&typing->taken, held);
            typing->reached_ns = held.end_ns;
        }
        if (latest->end_ns > to_ns)
            break;
    }
    typing->reached_ns = to_ns;
}

/* Returns the part of the available time that they took. */
static kt_ranges share_by_type(const kt_summary *summary, distribution *distribution, const kt_events *events,
                               const kt_ranges *available)
{
    typing typing = {summary, distribution, available, .open.allocator = &summary->workspace->allocator,
                     .taken.allocator = &summary->workspace->allocator};
    KT_EACH(event, events) {
        if (type_of_scope(summary, event)) {
            advance(&typing, event->start_ns);
            kt_append(&typing.open, event);
        }
    }
    advance(&typing, KT_TIME_LIMIT_NS);
    return kt_ranges_intersection(&typing.taken, available);
}

/* A host scope's type counts only while no GPU works. Returns the time that is left for the layers. */
static kt_ranges share_typed_scopes(const kt_summary *summary, distribution *distribution)
{
    const kt_trace *trace = summary->trace;
    kt_ranges selected = kt_ranges_union(&summary->timeline->host_ranges, &summary->timeline->gpu_ranges);
    if (!kt_is_key_used(summary->model, KT_KEY_TYPE))
        return selected;
    kt_ranges taken = share_by_type(summary, distribution, &trace->gpu, &selected);
    kt_ranges left = kt_ranges_difference(&selected, &taken);

    kt_ranges busy = {.allocator = &summary->workspace->allocator};
    for (size_t place = 0; place < trace->gpu.count; place++)
        if (kt_is_work_of_any_shard(summary->timeline, place))
            kt_ranges_add(&busy, kt_range_of(&trace->gpu.items[place]));
    kt_ranges idle = kt_ranges_difference(&left, &busy);
    taken = share_by_type(summary, distribution, &trace->host, &idle);
    return kt_ranges_difference(&left, &taken);
}

void kt_gather_bottleneck(kt_summary *summary)
{
    distribution *distribution = distribution_of(summary);
    kt_ranges selected = share_typed_scopes(summary, distribution);
    layers layers = {.levels.within = &selected, .extent = {KT_TIME_LIMIT_NS, -KT_TIME_LIMIT_NS}};
    lay_all(summary, &layers);

    int64_t shared_ns = 0;
    for (level level = 0; level < HOST; level++) {
        int64_t covered_ns = kt_cover_up_to(&layers.levels, level).total_ns;
        add_share(distribution, type_names[level], covered_ns - shared_ns);
        shared_ns = covered_ns;
    }
    distribution->host_ns = kt_cover_up_to(&layers.levels, HOST).total_ns - shared_ns;
    distribution->idle_ns = kt_ranges_overlap(&selected, layers.extent) - shared_ns - distribution->host_ns;
}

void kt_merge_bottleneck(kt_summary *whole, const kt_summary *part)
{
    distribution *distribution = distribution_of(whole);
    KT_EACH(share, &part->runtime->shares)
        add_share(distribution, share->type, share->time_ns);
    kt_accumulate(&distribution->host_ns, part->runtime->host_ns);
    kt_accumulate(&distribution->idle_ns, part->runtime->idle_ns);
}

/* The program's own samples have no sure place on the timeline, so they add up, and use up idle and host time. */
static void add_samples(const kt_summary *summary, distribution *distribution)
{
    int64_t sampled_ns = 0;
    KT_EACH(row, &summary->all_calls) {
        if (row->kind == KT_EVENT_EXTERNAL) {
            add_share(distribution, row->family, row->time.total_ns);
            kt_accumulate(&sampled_ns, row->time.total_ns);
        }
    }
    int64_t beyond_idle_ns = KT_MAX(sampled_ns - distribution->idle_ns, 0);
    add_share(distribution, type_names[HOST], KT_MAX(distribution->host_ns - beyond_idle_ns, 0));
    add_share(distribution, "idle", KT_MAX(distribution->idle_ns - sampled_ns, 0));
}

static int by_time(const void *a, const void *b)
{
    const kt_type_share *left = a;
    const kt_type_share *right = b;
    return left->time_ns != right->time_ns ? KT_DESCENDING(left->time_ns, right->time_ns)
                                           : strcmp(left->type, right->type);
}

static void find_high_variance(kt_summary *summary)
{
    KT_ARRAY(kt_variance) found = {.allocator = &summary->workspace->allocator};
    for (size_t gpu = 0, host = 0; gpu < summary->operations.count || host < summary->calls.count;) {
        bool is_gpu = host == summary->calls.count ||
                      (gpu < summary->operations.count &&
                       summary->operations.items[gpu].time.total_ns >= summary->calls.items[host].time.total_ns);
        const kt_operation_summary *row = is_gpu ? &summary->operations.items[gpu++] : &summary->calls.items[host++];
        const kt_distribution *time = &row->time;
        double spread = kt_ratio(time->max_ns - time->min_ns, time->mean_ns);
        const char *type = is_gpu ? type_names[level_of(row->kind)] : row->family;
        if (spread > HIGH_SPREAD && !row->group_count)
            kt_append(&found, (kt_variance){type, row->name, row->short_name, time->count, spread,
                                            kt_ratio(time->p95_ns - time->p50_ns, time->p50_ns)});
    }
    KT_PUBLISH(summary->workspace, &summary->bottleneck.high_variance, &found);
}

void kt_publish_bottleneck(kt_summary *summary)
{
    kt_bottleneck_summary *bottleneck = &summary->bottleneck;
    distribution *distribution = distribution_of(summary);
    add_samples(summary, distribution);
    KT_SORT(&distribution->shares, by_time);
    KT_PUBLISH(summary->workspace, &bottleneck->distribution, &distribution->shares);
    KT_EACH(share, &bottleneck->distribution)
        kt_accumulate(&bottleneck->total_runtime_ns, share->time_ns);
    KT_EACH(share, &bottleneck->distribution)
        share->percent = 100 * kt_ratio(share->time_ns, bottleneck->total_runtime_ns);
    bottleneck->primary = bottleneck->distribution.count ? bottleneck->distribution.items[0].type : NULL;
    find_high_variance(summary);
}
