#include "analysis/compare/run.h"

#include "analysis/compare/description.h"
#include "analysis/compare/operators.h"
#include "analysis/ranges.h"
#include "analysis/sketch.h"
#include "base/hash.h"
#include "trace/shards.h"

#include <math.h>

#define P99_FRAMES 100

const char *const kt_metric_names[] = {"time", "p99", "memory", "launches", "syncs", "allocations", NULL};

typedef struct tally {
    kt_event example;
    kt_batches by_frame, by_occurrence;
    size_t seen;
    uint32_t path, place;
    const char *name, *shapes; /* of an operator, whose example has only its kind */
} tally;

typedef struct digest {
    const kt_analysis *analysis;
    const kt_trace *trace; /* the shard in hand */
    kt_run *run;
    KT_ARRAY(uint32_t) positions; /* of each group of frames among those that count, or KT_NONE */
    KT_ARRAY(int64_t) times;      /* of those */
    uint32_t typical_frame;
    bool is_paced; /* the times run from the end of one frame's work to the end of the next one's */
    bool has_finer_than_batches;
    kt_batches commands; /* see count_commands */
    int64_t command_count;
    kt_batches advances; /* see advance_span */
    size_t advance_count;
    int64_t reached_ns;
    KT_ARRAY(tally) tallies;
    kt_map places, siblings;
    kt_map outermost; /* from a name on a thread to 1 + the place of its latest event that lies in no other of them */
} digest;

static bool overlaps_pause(const kt_analysis *analysis, int64_t start_ns, int64_t end_ns)
{
    KT_EACH(stall, &analysis->stalls)
        if (stall->cause == KT_CAUSE_NO_WORK && stall->range.start_ns < end_ns && stall->range.end_ns > start_ns)
            return true;
    return false;
}

/* A host that runs ahead of the GPU has short frames until the queue fills, so a frame's time is taken from one
 * frame's last operation to the next one's, where nearly all frames have operations. */
static kt_status time_frames(digest *digest)
{
    const kt_analysis *analysis = digest->analysis;
    const kt_frame_record *records = analysis->frames.totals.items;
    size_t count = analysis->frames.totals.count;
    size_t whole = 0;
    size_t with_work = 0;
    for (size_t i = 0; i < count; i++) {
        whole += !records[i].is_partial;
        with_work += !records[i].is_partial && records[i].operations;
    }
    bool is_paced = with_work > 1 && with_work >= whole - whole / 20;
    digest->is_paced = is_paced;
    int64_t finished_ns = KT_ABSENT;
    for (size_t i = 0; i < count; i++) {
        kt_range range = records[i].range;
        if (is_paced) {
            range.start_ns = records[i].is_partial ? KT_ABSENT : finished_ns;
            range.end_ns = finished_ns =
                records[i].is_partial ? KT_ABSENT : KT_MAX(finished_ns, records[i].gpu_range.end_ns);
        }
        bool counts = !records[i].is_partial && !records[i].is_warm_up && range.start_ns != KT_ABSENT &&
                      !overlaps_pause(analysis, range.start_ns, range.end_ns);
        if (!kt_array_push(&digest->positions, counts ? (uint32_t)digest->times.count : KT_NONE) ||
            (counts && !kt_array_push(&digest->times, range.end_ns - range.start_ns)))
            return kt_fail_memory();
    }
    digest->typical_frame = (uint32_t)digest->times.count / 2;
    return KT_OK;
}

static kt_estimate estimate_p99(int64_t *times, size_t count)
{
    if (!count)
        return kt_exact(NAN);
    kt_batches batches = {.length = count < P99_FRAMES ? 0 : KT_BATCH_COUNT};
    for (size_t i = 0; i < batches.length; i++) {
        size_t first = i * count / KT_BATCH_COUNT;
        kt_batches_add(&batches, i, (double)kt_percentile(times + first, (i + 1) * count / KT_BATCH_COUNT - first, 99));
    }
    kt_estimate p99 = kt_batches_mean(&batches);
    return (kt_estimate){(double)kt_percentile(times, count, 99), p99.error, .freedom = p99.freedom};
}

static kt_estimate mean_for_each_frame(const digest *digest, const kt_batches *groups)
{
    return kt_estimate_times(kt_batches_mean(groups), 1 / (double)digest->analysis->frames.group_size);
}

/* Groups hide the frames' own times, so there the figure is the report's, and as exact as that. */
static kt_estimate measure_p99(const digest *digest)
{
    const kt_frame_summary *frames = &digest->analysis->frames;
    if (frames->group_size == 1)
        return estimate_p99(digest->times.items, digest->times.count);
    kt_estimate p99 = kt_exact((double)frames->interval.p99_ns);
    p99.error = p99.value / (2 * KT_SKETCH_BUCKETS);
    return p99;
}

/* Before the times are put out of order. */
static kt_status measure_working_time(const digest *digest)
{
    kt_working_time *working = &digest->run->working;
    if (!digest->times.count || !digest->is_paced)
        return KT_OK;
    int64_t *times = kt_allocate(NULL, digest->times.count, sizeof *times);
    if (!times)
        return kt_fail_memory();
    kt_batches series = {.length = digest->times.count};
    for (size_t i = 0; i < digest->positions.count; i++) {
        uint32_t position = digest->positions.items[i];
        if (position == KT_NONE)
            continue;
        int64_t paused_ns = digest->analysis->frames.totals.items[i].paused_ns;
        working->differs |= paused_ns > 0;
        times[position] = KT_MAX(digest->times.items[position] - paused_ns, 0);
        kt_batches_add(&series, position, (double)times[position]);
    }
    working->time = mean_for_each_frame(digest, &series);
    working->p99 =
        digest->analysis->frames.group_size == 1 ? estimate_p99(times, digest->times.count) : measure_p99(digest);
    kt_free(NULL, times);
    return KT_OK;
}

static void measure_frames(digest *digest)
{
    kt_batches series[KT_METRIC_COUNT];
    for (size_t metric = 0; metric < KT_METRIC_COUNT; metric++)
        series[metric] = (kt_batches){.length = digest->times.count};
    series[KT_METRIC_LAUNCHES] = digest->commands;
    for (size_t i = 0; i < digest->positions.count; i++) {
        const kt_frame_record *record = &digest->analysis->frames.totals.items[i];
        uint32_t position = digest->positions.items[i];
        if (position == KT_NONE)
            continue;
        kt_batches_add(&series[KT_METRIC_TIME], position, (double)digest->times.items[position]);
        kt_batches_add(&series[KT_METRIC_LAUNCHES], position, record->launches);
        kt_batches_add(&series[KT_METRIC_SYNCS], position, record->syncs);
        kt_batches_add(&series[KT_METRIC_ALLOCATIONS], position, record->allocations);
    }
    kt_estimate *metrics = digest->run->metrics[KT_FOR_EACH_FRAME];
    for (size_t metric = 0; metric < KT_METRIC_COUNT; metric++) {
        metrics[metric] = mean_for_each_frame(digest, &series[metric]);
        if (metric >= KT_METRIC_LAUNCHES && isnan(metrics[metric].error))
            metrics[metric] = kt_exact(metrics[metric].value);
    }
    metrics[KT_METRIC_P99] = measure_p99(digest);
}

static bool is_measured(const kt_event *event)
{
    return !(event->flags & KT_EVENT_UNTIMED) && event->kind != KT_EVENT_RECORDING &&
           event->kind != KT_EVENT_OVERHEAD && event->kind != KT_EVENT_OPERATOR;
}

static bool is_compared(const digest *digest, kt_event_kind kind)
{
    return kind != KT_EVENT_BATCH || !digest->has_finer_than_batches;
}

static const kt_events *spanning_events(const digest *digest)
{
    return digest->analysis->devices.count ? &digest->trace->gpu : &digest->trace->host;
}

static bool is_spanning(const kt_event *event)
{
    return !(event->flags & (KT_EVENT_UNTIMED | KT_EVENT_BORROWED));
}

/* The span is the sum of how far each event moves its end on, and the scatter of those gives it an error. */
static void advance_span(digest *digest)
{
    const kt_events *events = spanning_events(digest);
    KT_EACH(event, events) {
        if (!is_spanning(event))
            continue;
        int64_t reached_ns = digest->advance_count ? digest->reached_ns : event->start_ns;
        kt_batches_add(&digest->advances, digest->advance_count++, (double)KT_MAX(event->end_ns - reached_ns, 0));
        digest->reached_ns = KT_MAX(reached_ns, event->end_ns);
    }
}

static void measure_whole(const digest *digest)
{
    const kt_analysis *analysis = digest->analysis;
    kt_estimate *metrics = digest->run->metrics[KT_FOR_THE_RUN];
    for (size_t metric = 0; metric < KT_METRIC_COUNT; metric++)
        metrics[metric] = kt_exact(0);
    metrics[KT_METRIC_TIME] = kt_estimate_times(kt_batches_mean(&digest->advances), (double)digest->advances.length);
    metrics[KT_METRIC_P99].value = NAN;
    metrics[KT_METRIC_LAUNCHES].value = (double)digest->command_count;
    KT_EACH(call, &analysis->calls) {
        metrics[KT_METRIC_LAUNCHES].value += call->kind == KT_EVENT_LAUNCH_CALL ? (double)call->time.count : 0;
        metrics[KT_METRIC_SYNCS].value += call->kind == KT_EVENT_SYNC_CALL ? (double)call->time.count : 0;
        metrics[KT_METRIC_ALLOCATIONS].value += call->kind == KT_EVENT_ALLOCATION_CALL ? (double)call->time.count : 0;
    }
    KT_EACH(memory, &analysis->memory)
        metrics[KT_METRIC_MEMORY].value += (double)memory->peak_bytes;
    metrics[KT_METRIC_MEMORY].value = analysis->memory.count ? metrics[KT_METRIC_MEMORY].value : NAN;
    digest->run->metrics[KT_FOR_EACH_FRAME][KT_METRIC_MEMORY] = metrics[KT_METRIC_MEMORY];

    /* A count of 0 means something only if the recorder would have seen such calls. */
    int64_t visible = 0;
    KT_EACH(device, &digest->trace->devices)
        visible |= KT_MAX(kt_detail_integer(&digest->trace->tables, device->detail, KT_KEY_VISIBLE_CALLS), 0);
    const kt_event_kind kinds[] = {KT_EVENT_LAUNCH_CALL, KT_EVENT_SYNC_CALL, KT_EVENT_ALLOCATION_CALL};
    for (size_t i = 0; i < KT_COUNT(kinds); i++)
        if (metrics[KT_METRIC_LAUNCHES + i].value == 0 && !(visible & KT_CALL_BIT(kinds[i])))
            for (size_t basis = 0; basis < KT_BASIS_COUNT; basis++)
                digest->run->metrics[basis][KT_METRIC_LAUNCHES + i].value = NAN;
}

static uint32_t path_of(const kt_trace *trace, const kt_event *event)
{
    kt_attributes attributes = kt_detail(&trace->tables, event->detail);
    KT_EACH(attribute, &attributes)
        if (attribute->key == KT_KEY_PARENT && attribute->type == KT_TEXT)
            return (uint32_t)attribute->integer;
    return 0;
}

static uint64_t key_of(const kt_event *event)
{
    return (uint64_t)event->name << 8 | event->kind;
}

static uint64_t sibling_key(const kt_event *event, uint32_t path)
{
    return (uint64_t)path << 1 | kt_is_operation(event->kind);
}

static kt_status count_events(digest *digest, const kt_events *events)
{
    KT_EACH(event, events) {
        digest->has_finer_than_batches |= event->kind < KT_EVENT_BATCH;
        if (!is_measured(event) || !kt_is_own(event))
            continue;
        uint64_t place = kt_map_get(&digest->places, key_of(event));
        if (!place) {
            place = digest->tallies.count + 1;
            if (!kt_array_push(&digest->tallies, (tally){.example = *event, .by_frame.length = digest->times.count}) ||
                !kt_map_put(&digest->places, key_of(event), place))
                return kt_fail_memory();
        }
        digest->tallies.items[place - 1].by_occurrence.length++;
    }
    return KT_OK;
}

/* Host events come in order, so `*frame` only moves forward. */
static uint32_t position_of(const digest *digest, const kt_event *event, size_t *frame)
{
    const kt_frame_list *frames = &digest->analysis->frames.totals;
    if (kt_is_on_gpu(event->kind)) {
        uint32_t launched_in = kt_frame_of(digest->analysis, digest->trace, event);
        return launched_in == KT_NONE ? KT_NONE : digest->positions.items[launched_in];
    }
    while (*frame < frames->count && frames->items[*frame].range.end_ns <= event->start_ns)
        ++*frame;
    bool is_inside = *frame < frames->count && frames->items[*frame].range.start_ns <= event->start_ns;
    return is_inside ? digest->positions.items[*frame] : KT_NONE;
}

/* Each command in a command buffer is a launch, though one call submits them all. Counts those after a submit's first.
 * Draws are left out, since only some recordings time them. */
static kt_status count_commands(digest *digest)
{
    enum {
        SUBMITTED = 1,
        COUNTED
    };
    const kt_trace *trace = digest->trace;
    uint8_t *states = kt_allocate(NULL, trace->host.count + 1, sizeof *states); /* for each link */
    if (!states)
        return kt_fail_memory();
    KT_EACH(work, &trace->gpu)
        if (work->kind == KT_EVENT_BATCH && work->link)
            states[work->link] = SUBMITTED;
    KT_EACH(work, &trace->gpu) {
        if (work->kind >= KT_EVENT_BATCH || work->kind == KT_EVENT_DRAW || !states[work->link])
            continue;
        uint32_t count = kt_member_count(trace, work) - (states[work->link] == SUBMITTED);
        uint32_t position = position_of(digest, work, &(size_t){0});
        states[work->link] = COUNTED;
        if (!kt_is_own(work))
            continue;
        digest->command_count += count;
        if (position != KT_NONE)
            kt_batches_add(&digest->commands, position, count);
    }
    kt_free(NULL, states);
    return KT_OK;
}

/* A scope inside one of its own name adds nothing to that one's time. */
static kt_status measure_duration(digest *digest, const kt_event *event, double *duration_ns)
{
    *duration_ns = (double)kt_event_duration_ns(event);
    if (event->kind != KT_EVENT_HOST_SCOPE)
        return KT_OK;
    const kt_event *host = digest->trace->host.items;
    uint64_t key = (uint64_t)event->track << 32 | event->name;
    uint64_t outer = kt_map_get(&digest->outermost, key);
    if (outer && event->end_ns <= host[outer - 1].end_ns)
        *duration_ns = 0;
    else if (!kt_map_put(&digest->outermost, key, (uint64_t)(event - host) + 1))
        return kt_fail_memory();
    return KT_OK;
}

static void add_time(tally *tally, uint32_t position, double duration_ns)
{
    kt_batches_add(&tally->by_occurrence, tally->seen++, duration_ns);
    if (position != KT_NONE)
        kt_batches_add(&tally->by_frame, position, duration_ns);
}

static kt_status time_events(digest *digest, const kt_events *events)
{
    size_t frame = 0;
    KT_EACH(event, events) {
        if (!is_measured(event) || !is_compared(digest, event->kind))
            continue;
        double duration_ns;
        KT_TRY(measure_duration(digest, event, &duration_ns));
        if (!kt_is_own(event))
            continue;
        tally *tally = &digest->tallies.items[kt_map_get(&digest->places, key_of(event)) - 1];
        uint32_t position = position_of(digest, event, &frame);
        add_time(tally, position, duration_ns);
        if (!kt_is_on_gpu(event->kind) || tally->place || (digest->times.count && position != digest->typical_frame))
            continue;
        tally->path = path_of(digest->trace, event);
        tally->place = (uint32_t)kt_map_get(&digest->siblings, sibling_key(event, tally->path)) + 1;
        if (!kt_map_put(&digest->siblings, sibling_key(event, tally->path), tally->place))
            return kt_fail_memory();
    }
    return KT_OK;
}

static const char *copy_text(kt_run *run, const char *text)
{
    return kt_arena_copy(&run->arena, text, strlen(text));
}

static uint64_t key_of_operator(const char *name, const char *shapes)
{
    return kt_hash_mix(kt_hash_text(name), kt_hash_text(shapes));
}

static kt_status count_operator(void *user, const kt_event *work, const char *name, const char *shapes)
{
    (void)work;
    digest *digest = user;
    uint64_t key = key_of_operator(name, shapes);
    if (!kt_map_get(&digest->places, key)) {
        tally added = {.example.kind = KT_EVENT_OPERATOR,
                       .by_frame.length = digest->times.count,
                       .name = copy_text(digest->run, name),
                       .shapes = copy_text(digest->run, shapes)};
        if (!added.name || !added.shapes || !kt_array_push(&digest->tallies, added) ||
            !kt_map_put(&digest->places, key, digest->tallies.count))
            return kt_fail_memory();
    }
    digest->tallies.items[kt_map_get(&digest->places, key) - 1].by_occurrence.length++;
    return KT_OK;
}

static kt_status time_operator(void *user, const kt_event *work, const char *name, const char *shapes)
{
    digest *digest = user;
    tally *tally = &digest->tallies.items[kt_map_get(&digest->places, key_of_operator(name, shapes)) - 1];
    add_time(tally, position_of(digest, work, &(size_t){0}), (double)kt_event_duration_ns(work));
    return KT_OK;
}

/* A profiler's trace often has one step, but an operator has many calls in it, whose scatter gives an error. */
static void borrow_error(kt_estimate *for_each_frame, kt_estimate whole)
{
    if (isnan(for_each_frame->error) && for_each_frame->value > 0)
        *for_each_frame = (kt_estimate){for_each_frame->value, whole.error * for_each_frame->value / whole.value,
                                        .freedom = whole.freedom};
}

static kt_status add_measures(const digest *digest)
{
    kt_run *run = digest->run;
    KT_EACH(tally, &digest->tallies) {
        if (!is_compared(digest, tally->example.kind))
            continue;
        kt_measure measure = {
            .kind = tally->example.kind,
            .name = tally->name ? tally->name : copy_text(run, kt_event_name(digest->trace, &tally->example)),
            .short_name =
                tally->name ? tally->name : copy_text(run, kt_short_name(digest->analysis, tally->example.name)),
            .shapes = tally->shapes && *tally->shapes ? tally->shapes : NULL,
            .path = copy_text(run, kt_string(&digest->trace->tables, tally->path)),
            .place = tally->place,
            .siblings = (uint32_t)kt_map_get(&digest->siblings, sibling_key(&tally->example, tally->path)),
            .time = {mean_for_each_frame(digest, &tally->by_frame),
                     kt_estimate_times(kt_batches_mean(&tally->by_occurrence), (double)tally->seen)},
        };
        if (tally->name)
            borrow_error(&measure.time[KT_FOR_EACH_FRAME], measure.time[KT_FOR_THE_RUN]);
        if (!measure.name || !measure.short_name || !measure.path || !kt_array_push(&run->measures, measure))
            return kt_fail_memory();
    }
    return KT_OK;
}

/* The length of each series must be known before any of it is added, so the events are gone through twice. */
static kt_status count_shard(void *user, const kt_shard *shard)
{
    digest *digest = user;
    digest->trace = shard->trace;
    const kt_events *events = spanning_events(digest);
    KT_EACH(event, events)
        digest->advances.length += is_spanning(event);
    KT_TRY(count_events(digest, &shard->trace->gpu));
    if (digest->analysis->operators.count)
        KT_TRY(kt_visit_operators(shard->trace, count_operator, digest));
    return count_events(digest, &shard->trace->host);
}

static kt_status time_shard(void *user, const kt_shard *shard)
{
    digest *digest = user;
    digest->trace = shard->trace;
    kt_map_clear(&digest->outermost);
    advance_span(digest);
    KT_TRY(count_commands(digest));
    KT_TRY(time_events(digest, &shard->trace->gpu));
    if (digest->analysis->operators.count)
        KT_TRY(kt_visit_operators(shard->trace, time_operator, digest));
    return time_events(digest, &shard->trace->host);
}

static kt_status read_events(digest *digest)
{
    const kt_analysis *analysis = digest->analysis;
    kt_source source = analysis->long_source ? *analysis->long_source : kt_source_of(analysis->trace);
    digest->commands.length = digest->times.count;
    KT_TRY(kt_visit_shards(&source, (kt_progress){0}, count_shard, digest));
    KT_TRY(kt_visit_shards(&source, (kt_progress){0}, time_shard, digest));
    digest->trace = analysis->trace;
    return KT_OK;
}

static kt_status reduce(digest *digest)
{
    kt_run *run = digest->run;
    KT_TRY(kt_describe_run(digest->analysis, run));
    KT_TRY(time_frames(digest));
    KT_TRY(read_events(digest));
    KT_TRY(measure_working_time(digest));
    measure_frames(digest);
    measure_whole(digest);
    /* Calls can be counted with no GPU. */
    run->is_incomplete = !digest->analysis->trust.is_complete && !digest->analysis->trust.lacks_only_work;
    run->frame_count = digest->times.count * digest->analysis->frames.group_size;
    run->series = run->frame_count ? copy_text(run, digest->analysis->frames.series) : NULL;
    run->noun = run->frame_count ? copy_text(run, digest->analysis->frames.noun) : NULL;
    return add_measures(digest);
}

kt_status kt_run_of(const kt_analysis *analysis, kt_run *run)
{
    *run = (kt_run){0};
    digest digest = {.analysis = analysis, .trace = analysis->trace, .run = run};
    kt_status status = reduce(&digest);
    kt_array_free(&digest.positions);
    kt_array_free(&digest.times);
    kt_array_free(&digest.tallies);
    kt_map_free(&digest.places);
    kt_map_free(&digest.siblings);
    kt_map_free(&digest.outermost);
    if (status != KT_OK)
        kt_run_free(run);
    return status;
}

void kt_run_free(kt_run *run)
{
    kt_array_free(&run->measures);
    kt_arena_free(&run->arena);
}
