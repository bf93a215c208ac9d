/* One analysis for the job. Its trace has every rank's devices, so that they have one numbering, and one rank's events.
 */
#include "analysis/findings/rule.h"
#include "analysis/job/passes.h"

static void enrol_device(kt_job *job, const kt_rank *rank, kt_rank_device *device)
{
    kt_device_summary *summary = &device->summary;
    device->device.process = kt_trace_add_process(job->trace, device->process, (kt_fields){0});
    summary->device = kt_job_need(job, kt_trace_add_device(job->trace, device->device, (kt_fields){0}));
    summary->whole.range = kt_moved_range(summary->whole.range, rank->shift_ns);
    summary->steady.range = kt_moved_range(summary->steady.range, rank->shift_ns);
    for (size_t i = 0; i < summary->queues.count; i++) {
        kt_track queue = {KT_TRACK_QUEUE, device->device.process, summary->device, device->queues[i].id,
                          device->queues[i].name};
        summary->queues.items[i].track = kt_job_need(job, kt_trace_add_track(job->trace, queue));
    }
}

static uint32_t device_at(const kt_rank *rank, uint32_t place)
{
    return place == KT_NONE ? KT_NONE : rank->devices.items[place].summary.device;
}

static void enrol(kt_job *job, void *context)
{
    (void)context;
    KT_EACH(rank, &job->ranks) {
        KT_EACH(device, &rank->devices)
            enrol_device(job, rank, device);
        KT_EACH(finding, &rank->findings)
            finding->device = device_at(rank, finding->device);
        KT_EACH(operation, &rank->operations) {
            operation->device = device_at(rank, operation->device);
            operation->longest = kt_moved_range(operation->longest, rank->shift_ns);
        }
    }
}

static int largest_first(const void *a, const void *b)
{
    const kt_operation_summary *left = *(const kt_operation_summary *const *)a;
    const kt_operation_summary *right = *(const kt_operation_summary *const *)b;
    int order = KT_DESCENDING(left->time.total_ns, right->time.total_ns);
    order = order ? order : KT_DESCENDING(right->device, left->device);
    return order ? order : strcmp(left->name, right->name);
}

/* A filter may hide operations, so the time of all of them comes from the share that one has. */
static void merge_operations(kt_job *job)
{
    size_t count = 0;
    double all_ns = 0;
    KT_EACH(rank, &job->ranks) {
        const kt_operation_summary *largest = rank->operations.items;
        count += rank->operations.count;
        all_ns += largest && largest->share > 0 ? (double)largest->self_ns / largest->share
                                                : (double)KT_MAX(rank->totals.gpu_ns, 0);
    }
    job->operations.items = kt_job_keep(job, count, sizeof(kt_operation_summary *));
    KT_EACH(rank, &job->ranks) {
        KT_EACH(operation, &rank->operations) {
            operation->share = all_ns > 0 ? (double)operation->self_ns / all_ns : operation->share;
            job->operations.items[job->operations.count++] = operation;
        }
    }
    qsort((void *)job->operations.items, count, sizeof(kt_operation_summary *), largest_first);
}

static void merge_devices(kt_job *job, kt_analysis *analysis)
{
    KT_ARRAY(kt_device_summary) devices = {.allocator = &job->workspace.allocator};
    kt_totals *totals = &analysis->totals;
    int64_t span_ns = 0;
    totals->gpu_ns = totals->host_ns = 0;
    KT_EACH(rank, &job->ranks) {
        kt_accumulate(&totals->host_ns, KT_MAX(rank->totals.host_ns, 0));
        KT_EACH(device, &rank->devices) {
            kt_append(&devices, device->summary);
            kt_accumulate(&totals->gpu_ns, device->summary.whole.busy_ns);
            kt_accumulate(&span_ns, device->summary.whole.span_ns);
        }
    }
    totals->gpu_ns = devices.count ? totals->gpu_ns : KT_ABSENT;
    totals->gpu_utilisation = kt_ratio(totals->gpu_ns, span_ns);
    analysis->devices.items = devices.items;
    analysis->devices.count = devices.count;
}

static const char *utilisation(kt_job *job, const kt_analysis *analysis)
{
    int64_t busy_ns = 0, steady_ns = 0, whole_ns = 0;
    KT_EACH(device, &analysis->devices) {
        kt_accumulate(&busy_ns, device->steady.busy_ns);
        kt_accumulate(&steady_ns, device->steady.span_ns);
        kt_accumulate(&whole_ns, device->whole.span_ns);
    }
    const char *of_all = kt_job_say(job, "%s of the time", kt_percent(analysis->totals.gpu_utilisation).text);
    if (!steady_ns || steady_ns >= whole_ns - whole_ns / 50)
        return of_all;
    return kt_job_say(job, "%s of their steady state (%s in all)", kt_percent(kt_ratio(busy_ns, steady_ns)).text,
                      kt_percent(analysis->totals.gpu_utilisation).text);
}

static const char *verdict_of(kt_job *job, const kt_analysis *analysis)
{
    const char *ranks = job->missing
                            ? kt_job_say(job, "%zu of %s ranks", job->rows.count, kt_format_count(job->world_size).text)
                            : kt_job_say(job, "%zu ranks", job->rows.count);
    if (!analysis->devices.count)
        return kt_job_say(job, "There is no timed GPU work in these %s.", ranks);
    const char *state = kt_job_say(job, "The GPUs of %s were busy %s", ranks, utilisation(job, analysis));
    if (job->detailed->delay_ns != KT_ABSENT || job->takes_turns)
        return kt_job_say(job, "%s. %s", state, job->straggler.summary);
    const kt_finding *first = analysis->findings.items;
    bool explains = analysis->findings.count && (first->share >= KT_WORTH_SHOWING || !strcmp(first->id, "gpu_bound"));
    const char *straggler =
        job->missing   ? "; a straggler could be among the missing ones"
        : job->awaited ? kt_job_say(job, ", and the others wait for rank %d in its slow steps", job->awaited->number)
                       : ", and no rank is seen to hold the others up";
    return kt_job_say(job, "%s%s.%s%s", state, straggler, explains ? " " : "", explains ? first->summary : "");
}

static void merge(kt_job *job, void *context)
{
    kt_analysis *analysis = context;
    job->trace->start_ns = job->extent.start_ns;
    job->trace->end_ns = job->extent.end_ns;
    analysis->range.start_ns = kt_moved(job->extent.start_ns, job->options.from_ns);
    analysis->range.end_ns = job->extent.end_ns;
    if (job->options.to_ns)
        analysis->range.end_ns = KT_MIN(job->extent.end_ns, kt_moved(job->extent.start_ns, job->options.to_ns));
    merge_devices(job, analysis);
    merge_operations(job);
    kt_merge_transfers(job, analysis);
    kt_merge_findings(job, analysis);
    kt_merge_trust(job, &analysis->trust);
    analysis->verdict = verdict_of(job, analysis);
}

static kt_status open_detailed_rank(kt_job *job, const kt_source *input)
{
    kt_portions portions = {0};
    job->detail = kt_source_of(job->trace);
    kt_status status = kt_apportion(input->trace, &portions);
    KT_EACH(portion, &portions)
        if (status == KT_OK && portion->number == job->detailed->number)
            status = kt_open_portion(input, portion, job->detailed->shift_ns, job->trace, &job->detail);
    kt_portions_free(&portions);
    return status;
}

kt_status kt_job_finish(kt_job *job, const kt_source *input, kt_analysis **analysis)
{
    KT_TRY(kt_job_run(job, enrol, NULL));
    KT_TRY(open_detailed_rank(job, input));
    KT_TRY(kt_analyse_rank(job, &job->detail, 0, NULL, analysis));
    return kt_job_run(job, merge, *analysis);
}
