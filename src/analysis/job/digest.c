/* Analyses each rank of a trace, and keeps the little that the job needs of it. */
#include "analysis/job/passes.h"

#include "base/os/parallel.h"

#include <stdlib.h>

typedef struct digestion {
    const kt_trace *trace; /* of this rank alone */
    const kt_analysis *analysis;
    int64_t to_wall_ns;
    kt_rank rank;
} digestion;

static void keep_device(kt_job *job, const digestion *from, const kt_device_summary *summary, kt_rank_device *kept)
{
    const kt_trace *trace = from->trace;
    const kt_device *device = &trace->devices.items[summary->device];
    const kt_process *process = &trace->processes.items[device->process];
    kept->process = (kt_process){.host = kt_job_text(job, process->host), .id = process->id, .rank = process->rank};
    kept->device = (kt_device){.api = kt_job_text(job, device->api),
                               .name = kt_job_text(job, device->name),
                               .identity = kt_job_text(job, device->identity)};
    kt_device_summary *copy = &kept->summary;
    *copy = *summary;
    const char **texts[] = {&copy->name,     &copy->api,           &copy->driver,
                            &copy->recorder, &copy->steady_reason, &copy->throttle_reason};
    for (size_t i = 0; i < KT_COUNT(texts); i++)
        *texts[i] = kt_job_text(job, *texts[i]);
    copy->whole.range = kt_moved_range(copy->whole.range, from->to_wall_ns);
    copy->steady.range = kt_moved_range(copy->steady.range, from->to_wall_ns);
    copy->queues.items = kt_job_keep(job, summary->queues.count, sizeof *copy->queues.items);
    kept->queues = kt_job_keep(job, summary->queues.count, sizeof *kept->queues);
    for (size_t i = 0; i < summary->queues.count; i++) {
        copy->queues.items[i] = summary->queues.items[i];
        kept->queues[i] = trace->tracks.items[summary->queues.items[i].track];
        kept->queues[i].name = kt_job_text(job, kept->queues[i].name);
    }
}

static void add_share(kt_breakdown *mean, const kt_breakdown *part, int64_t count)
{
    mean->span_ns += part->span_ns / count;
    mean->busy_ns += part->busy_ns / count;
    mean->idle_ns += part->idle_ns / count;
    mean->compute_ns += part->compute_ns / count;
    mean->exposed_copy_ns += part->exposed_copy_ns / count;
    mean->exposed_communication_ns += part->exposed_communication_ns / count;
}

static int by_device(const void *device, const void *summary)
{
    uint32_t wanted = *(const uint32_t *)device;
    uint32_t found = ((const kt_device_summary *)summary)->device;
    return (wanted > found) - (wanted < found);
}

static uint32_t place_of(const kt_analysis *analysis, uint32_t device)
{
    const kt_device_summary *first = analysis->devices.items;
    const kt_device_summary *found = bsearch(&device, first, analysis->devices.count, sizeof *first, by_device);
    return found ? (uint32_t)(found - first) : KT_NONE;
}

static kt_line keep_line(kt_job *job, kt_line line)
{
    return (kt_line){kt_job_text(job, line.file), kt_job_text(job, line.function), line.offset, line.line,
                     line.is_users};
}

static void keep_finding(kt_job *job, const kt_analysis *analysis, kt_finding *finding)
{
    finding->device = place_of(analysis, finding->device);
    finding->summary = kt_job_text(job, finding->summary);
    finding->advice = kt_job_text(job, finding->advice);
    finding->responsible = kt_job_text(job, finding->responsible);
    finding->source = keep_line(job, finding->source);
    kt_line *stack = kt_job_keep(job, finding->stack.count, sizeof *stack);
    for (size_t i = 0; i < finding->stack.count; i++)
        stack[i] = keep_line(job, finding->stack.items[i]);
    finding->stack.items = stack;
    finding->example = (kt_range){KT_ABSENT, KT_ABSENT};
    kt_evidence *kept = kt_job_keep(job, finding->evidence.count, sizeof *kept);
    for (size_t i = 0; i < finding->evidence.count; i++) {
        kept[i] = finding->evidence.items[i];
        kept[i].key = kt_job_text(job, kept[i].key);
        if (kept[i].unit == KT_UNIT_TEXT)
            kept[i].text = kt_job_text(job, kept[i].text);
    }
    finding->evidence.items = kept;
}

static void *duplicate(kt_job *job, const void *items, size_t count, size_t size)
{
    return count ? memcpy(kt_job_keep(job, count, size), items, count * size) : NULL;
}

#define KEEP_LIST(job, into, from) \
    ((into)->items = duplicate(job, (from)->items, (from)->count, sizeof *(into)->items), (into)->count = (from)->count)

static void keep_operation(kt_job *job, const digestion *from, kt_operation_summary *operation)
{
    operation->name = kt_job_text(job, operation->name);
    operation->short_name = kt_job_text(job, operation->short_name);
    operation->family = kt_job_text(job, operation->family);
    operation->device = place_of(from->analysis, operation->device);
    operation->detail = kt_job_need(job, kt_copy_detail(&from->trace->tables, operation->detail, &job->trace->tables));
    operation->longest = kt_moved_range(operation->longest, from->to_wall_ns);
    KEEP_LIST(job, &operation->members, &operation->members);
    KT_EACH(member, &operation->members)
        member->name = kt_job_text(job, member->name);
}

static void keep_results(kt_job *job, const digestion *from, kt_rank *rank)
{
    const kt_analysis *analysis = from->analysis;
    rank->totals = analysis->totals;
    rank->steps = analysis->frames.count;
    rank->step_p50_ns = analysis->frames.interval.p50_ns;
    rank->trust = analysis->trust;
    rank->trust.recorder = kt_job_text(job, rank->trust.recorder);
    KEEP_LIST(job, &rank->trust.notes, &analysis->trust.notes);
    KT_EACH(note, &rank->trust.notes)
        *note = kt_job_text(job, *note);
    rank->devices.items = kt_job_keep(job, analysis->devices.count, sizeof *rank->devices.items);
    KT_EACH(device, &analysis->devices) {
        keep_device(job, from, device, &rank->devices.items[rank->devices.count++]);
        add_share(&rank->whole, &device->whole, (int64_t)analysis->devices.count);
        add_share(&rank->steady, &device->steady, (int64_t)analysis->devices.count);
    }
    KEEP_LIST(job, &rank->findings, &analysis->findings);
    KT_EACH(finding, &rank->findings)
        keep_finding(job, analysis, finding);
    KEEP_LIST(job, &rank->operations, &analysis->operations);
    KT_EACH(operation, &rank->operations)
        keep_operation(job, from, operation);
    KEEP_LIST(job, &rank->collective_rows, &analysis->collectives);
    KT_EACH(row, &rank->collective_rows)
        row->name = kt_job_text(job, row->name);
    KEEP_LIST(job, &rank->collectives, &from->rank.collectives);
    KT_EACH(collective, &rank->collectives)
        collective->presence = kt_moved_range(collective->presence, from->to_wall_ns);
}

static void keep_rank(kt_job *job, void *context)
{
    const digestion *from = context;
    kt_rank rank = from->rank;
    rank.host = kt_job_text(job, rank.host);
    rank.clock = kt_job_text(job, rank.clock);
    rank.refusal = kt_job_text(job, rank.refusal);
    if (from->analysis)
        keep_results(job, from, &rank);
    if (!rank.devices.count)
        rank.whole = rank.steady = (kt_breakdown){.span_ns = KT_ABSENT,
                                                  .busy_ns = KT_ABSENT,
                                                  .idle_ns = KT_ABSENT,
                                                  .compute_ns = KT_ABSENT,
                                                  .exposed_copy_ns = KT_ABSENT,
                                                  .exposed_communication_ns = KT_ABSENT};
    kt_append(&job->ranks, rank);
}

kt_status kt_analyse_rank(const kt_job *job, kt_source *source, int64_t shift_ns, const kt_analysis_hooks *hooks,
                          kt_analysis **analysis)
{
    const kt_trace *trace = source->trace;
    kt_analysis_options options = job->options;
    options.from_ns = options.to_ns = 0;
    if (job->is_aligned && kt_job_has_range(job) && trace->end_ns > trace->start_ns) {
        int64_t late_ns = kt_length((kt_range){job->extent.start_ns, kt_moved(trace->start_ns, shift_ns)});
        if (job->options.to_ns && job->options.to_ns <= late_ns)
            return kt_fail(KT_ERROR_ARGUMENT, "it starts at %s, after the range", kt_format_time(late_ns).text);
        options.from_ns = KT_MAX(job->options.from_ns - late_ns, 0);
        options.to_ns = job->options.to_ns ? job->options.to_ns - late_ns : 0;
    }
    kt_source_narrow(source, options.from_ns, options.to_ns);
    return kt_analyse_source(source, &options, hooks, analysis);
}

/* `rank` says who it is. */
static kt_status digest(kt_job *job, kt_source source, kt_rank rank)
{
    const kt_trace *trace = source.trace;
    digestion digestion = {.trace = trace, .rank = rank};
    digestion.to_wall_ns = trace->processes.count ? trace->processes.items[0].wall_offset_ns : 0;
    if (trace->end_ns > trace->start_ns)
        digestion.rank.extent = kt_moved_range((kt_range){trace->start_ns, trace->end_ns}, digestion.to_wall_ns);

    kt_analysis *analysis = NULL;
    kt_collective_search search = {0};
    kt_analysis_hooks hooks = {.observe = kt_search_for_collectives, .user = &search};
    kt_status status = kt_analyse_rank(job, &source, kt_moved(rank.shift_ns, digestion.to_wall_ns), &hooks, &analysis);
    digestion.analysis = analysis;
    if (status == KT_OK) {
        kt_choose_collectives(&search, analysis, &digestion.rank);
    } else if (status == KT_ERROR_ARGUMENT) {
        digestion.rank.refusal = kt_last_error();
        status = KT_OK;
    }
    if (status == KT_OK)
        status = kt_job_run(job, keep_rank, &digestion);
    kt_collective_search_free(&search);
    kt_analysis_destroy(analysis);
    return status;
}

typedef struct division {
    kt_job *job;
    const kt_source *input;
    size_t source;
    kt_portions portions;
} division;

static kt_rank identify(const division *division, const kt_portion *portion)
{
    const kt_trace *trace = division->input->trace;
    kt_rank rank = {
        .number = portion->number,
        .source = division->source,
        .extent = {KT_TIME_LIMIT_NS, -KT_TIME_LIMIT_NS},
        .shift_ns = (int64_t)kt_map_get(&division->job->shifts, (uint64_t)portion->number),
        .trust = {.is_complete = true, .clock_error_ns = KT_ABSENT, .recorded_share = 1},
        .totals = {.gpu_ns = KT_ABSENT},
        .step_p50_ns = KT_ABSENT,
        .delay_ns = KT_ABSENT,
    };
    KT_EACH(place, &portion->processes) {
        const kt_process *process = &trace->processes.items[*place];
        rank.host = process->host;
        rank.clock = process->clock;
        rank.wall_offset_ns = process->wall_offset_ns;
        int64_t world_size = kt_detail_integer(&trace->tables, process->detail, KT_KEY_WORLD_SIZE);
        rank.world_size = KT_MAX(rank.world_size, KT_MIN(world_size, INT32_MAX));
    }
    return rank;
}

static kt_status digest_portion(void *user, size_t index)
{
    const division *division = user;
    const kt_portion *portion = &division->portions.items[index];
    if (division->portions.count == 1)
        return digest(division->job, *division->input, identify(division, portion));
    kt_trace *alone;
    KT_TRY(kt_trace_create(NULL, &alone));
    kt_source source;
    kt_status status = kt_open_portion(division->input, portion, 0, alone, &source);
    if (status == KT_OK)
        status = digest(division->job, source, identify(division, portion));
    kt_view_free(&source);
    kt_trace_destroy(alone);
    return status;
}

/* A long rank takes all cores and all the memory that there is to spare, so they go one by one. */
static kt_status digest_long(division *division)
{
    kt_lock(&division->job->long_lock);
    kt_status status = KT_OK;
    for (size_t i = 0; status == KT_OK && i < division->portions.count; i++)
        status = digest_portion(division, i);
    kt_unlock(&division->job->long_lock);
    return status;
}

kt_status kt_job_add(kt_job *job, const kt_source *input, size_t source)
{
    division division = {.job = job, .input = input, .source = source};
    kt_status status = kt_apportion(input->trace, &division.portions);
    if (status == KT_OK && input->is_long)
        status = digest_long(&division);
    else if (status == KT_OK)
        status = kt_in_parallel(division.portions.count, digest_portion, &division);
    kt_portions_free(&division.portions);
    return status;
}
