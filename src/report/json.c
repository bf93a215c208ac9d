/* The JSON report, which docs/report.schema.json describes. */
#include "report/quantities.h"
#include "report/report.h"

#include <errno.h>

#define SCHEMA 1

typedef struct writer {
    kt_json *json;
    const kt_analysis *analysis;
    size_t row_limit;
    const kt_job *job;
} writer;

/* Members that have the name of their field. */
#define INTEGER(from, field) kt_json_integer(out->json, #field, (int64_t)(from)->field)
#define REAL(from, field) kt_json_real(out->json, #field, (from)->field)
#define TEXT(from, field) kt_json_text(out->json, #field, (from)->field)

/* An array with an object for each of a list's first rows, whose members `put` writes. */
#define ROWS(key, list, limit, put)                                \
    do {                                                           \
        kt_json_open_array(out->json, key);                        \
        for (size_t i = 0; i < (list).count && i < (limit); i++) { \
            kt_json_open_object(out->json, NULL);                  \
            put(out, &(list).items[i]);                            \
            kt_json_close_object(out->json);                       \
        }                                                          \
        kt_json_close_array(out->json);                            \
    } while (0)

#define OBJECT(key, value, put)              \
    do {                                     \
        kt_json_open_object(out->json, key); \
        put(out, value);                     \
        kt_json_close_object(out->json);     \
    } while (0)

static void put_moment(const writer *out, const char *key, int64_t time_ns)
{
    kt_json_integer(out->json, key, time_ns == KT_ABSENT ? KT_ABSENT : time_ns - out->analysis->trace->start_ns);
}

static void put_range(const writer *out, const kt_range *range)
{
    put_moment(out, "start_ns", range->start_ns);
    put_moment(out, "end_ns", range->end_ns);
}

static void put_device_id(const writer *out, uint32_t device)
{
    kt_json_integer(out->json, "device", device == KT_NONE ? KT_ABSENT : device);
}

static void put_distribution(const writer *out, const kt_distribution *time)
{
    INTEGER(time, count);
    INTEGER(time, total_ns);
    INTEGER(time, mean_ns);
    INTEGER(time, stddev_ns);
    INTEGER(time, min_ns);
    INTEGER(time, p50_ns);
    INTEGER(time, p95_ns);
    INTEGER(time, p99_ns);
    INTEGER(time, max_ns);
}

static void put_histogram(const writer *out, const kt_histogram *histogram, const kt_distribution *time)
{
    size_t bins = time->count ? KT_HISTOGRAM_BINS : 0;
    kt_json_open_object(out->json, "histogram");
    kt_json_open_array(out->json, "edges_ns");
    for (size_t bin = 0; bins && bin <= bins; bin++)
        kt_json_integer(out->json, NULL, kt_histogram_edge(time, bin));
    kt_json_close_array(out->json);
    kt_json_open_array(out->json, "counts");
    for (size_t bin = 0; bin < bins; bin++)
        kt_json_integer(out->json, NULL, histogram->counts[bin]);
    kt_json_close_array(out->json);
    kt_json_close_object(out->json);
}

static void put_trust(const writer *out, const kt_trust *trust)
{
    kt_json_bool(out->json, "complete", trust->is_complete);
    INTEGER(trust, valid);
    INTEGER(trust, dropped);
    INTEGER(trust, invalid);
    INTEGER(trust, unsupported);
    INTEGER(trust, unlinked);
    INTEGER(trust, clock_error_ns);
    REAL(trust, share_seen);
    INTEGER(trust, window_count);
    TEXT(trust, recorder);
    kt_json_open_array(out->json, "notes");
    for (size_t i = 0; i < trust->notes.count && i < out->row_limit; i++)
        kt_json_text(out->json, NULL, trust->notes.items[i]);
    kt_json_close_array(out->json);
}

static void put_breakdown(const writer *out, const kt_breakdown *breakdown)
{
    put_range(out, &breakdown->range);
    INTEGER(breakdown, span_ns);
    INTEGER(breakdown, busy_ns);
    INTEGER(breakdown, idle_ns);
    INTEGER(breakdown, compute_ns);
    INTEGER(breakdown, exposed_copy_ns);
    INTEGER(breakdown, exposed_communication_ns);
    kt_json_open_object(out->json, "idle_by_cause");
    for (kt_cause cause = 0; cause < KT_CAUSE_COUNT; cause++)
        kt_json_integer(out->json, kt_cause_name(cause), breakdown->idle_by_cause[cause]);
    kt_json_close_object(out->json);
}

static void put_queue(const writer *out, const kt_queue_summary *queue)
{
    TEXT(&out->analysis->trace->tracks.items[queue->track], name);
    INTEGER(queue, operations);
    INTEGER(queue, busy_ns);
}

static void put_device(const writer *out, const kt_device_summary *device)
{
    kt_json_integer(out->json, "id", device->device);
    TEXT(device, name);
    TEXT(device, api);
    kt_json_bool(out->json, "software", device->is_software);
    kt_json_integer(out->json, "rank", device->rank < 0 ? KT_ABSENT : device->rank);
    TEXT(device, driver);
    TEXT(device, recorder);
    INTEGER(device, operations);
    kt_json_bool(out->json, "uses_scopes", device->uses_scopes);
    put_breakdown(out, &device->whole);
    OBJECT("steady", &device->steady, put_breakdown);
    TEXT(device, steady_reason);
    OBJECT("launch_delay", &device->launch_delay, put_distribution);
    REAL(device, mean_queue_depth);
    INTEGER(device, max_queue_depth);
    REAL(device, peak_bytes_per_second);
    REAL(device, peak_operations_per_second);
    INTEGER(device, throttled_ns);
    TEXT(device, throttle_reason);
    ROWS("queues", device->queues, out->row_limit, put_queue);
}

static void put_stall(const writer *out, const kt_stall *stall)
{
    put_device_id(out, stall->device);
    put_range(out, &stall->range);
    kt_json_text(out->json, "cause", kt_cause_name(stall->cause));
    TEXT(stall, responsible);
    kt_json_bool(out->json, "warm_up", stall->is_warm_up);
}

static void put_frame(const writer *out, const kt_frame_record *frame)
{
    kt_json_integer(out->json, "index", frame - out->analysis->frames.records.items);
    put_range(out, &frame->range);
    put_moment(out, "gpu_start_ns", frame->gpu_range.start_ns);
    put_moment(out, "gpu_end_ns", frame->gpu_range.end_ns);
    INTEGER(frame, host_ns);
    INTEGER(frame, gpu_busy_ns);
    INTEGER(frame, operations);
    INTEGER(frame, launches);
    INTEGER(frame, syncs);
    INTEGER(frame, allocations);
    kt_json_bool(out->json, "partial", frame->is_partial);
    kt_json_bool(out->json, "warm_up", frame->is_warm_up);
    kt_json_bool(out->json, "slow", frame->is_slow);
}

/* Past the row limit, each run of frames gives its longest, so that no spike is lost. */
static void put_frame_records(const writer *out, const kt_frame_summary *frames)
{
    size_t count = frames->records.count, run = count > out->row_limit ? (count - 1) / out->row_limit + 1 : 1;
    kt_json_open_array(out->json, "records");
    for (size_t first = 0; first < count; first += run) {
        const kt_frame_record *longest = &frames->records.items[first];
        for (const kt_frame_record *next = longest; next != frames->records.items + KT_MIN(first + run, count); next++)
            if (next->range.end_ns - next->range.start_ns > longest->range.end_ns - longest->range.start_ns)
                longest = next;
        OBJECT(NULL, longest, put_frame);
    }
    kt_json_close_array(out->json);
}

static void put_difference(const writer *out, const kt_frame_difference *difference)
{
    TEXT(difference, what);
    TEXT(difference, name);
    INTEGER(difference, usual_ns);
    INTEGER(difference, slow_ns);
}

static void put_frames(const writer *out, const kt_frame_summary *frames)
{
    INTEGER(frames, count);
    INTEGER(&frames->interval, p50_ns);
    INTEGER(&frames->interval, p99_ns);
    TEXT(frames, series);
    TEXT(frames, noun);
    kt_json_bool(out->json, "inferred", frames->is_inferred);
    INTEGER(frames, partial_count);
    INTEGER(frames, slow_count);
    INTEGER(frames, slowest_percent_ns);
    REAL(frames, per_second);
    REAL(frames, low_per_second);
    INTEGER(frames, budget_ns);
    INTEGER(frames, over_budget);
    OBJECT("interval", &frames->interval, put_distribution);
    OBJECT("host", &frames->host, put_distribution);
    OBJECT("gpu_busy", &frames->gpu_busy, put_distribution);
    put_histogram(out, &frames->histogram, &frames->interval);
    ROWS("differences", frames->differences, out->row_limit, put_difference);
    put_frame_records(out, frames);
}

static void put_efficiency(const writer *out, const kt_efficiency *efficiency)
{
    INTEGER(efficiency, bytes);
    INTEGER(efficiency, operations);
    REAL(efficiency, bytes_per_second);
    REAL(efficiency, operations_per_second);
    REAL(efficiency, intensity);
    REAL(efficiency, bandwidth_utilisation);
    REAL(efficiency, compute_efficiency);
    REAL(efficiency, attainable_operations_per_second);
    kt_json_text(out->json, "bound", kt_bound_name(efficiency->bound));
    REAL(efficiency, groups);
    REAL(efficiency, group_size);
    REAL(efficiency, occupancy);
    REAL(efficiency, workgroup_utilisation);
    REAL(efficiency, multiprocessor_activity);
    REAL(efficiency, tensor_activity);
    INTEGER(efficiency, sampled_count);
    REAL(efficiency, pool_hit_rate);
}

void kt_write_attributes(kt_json *json, const char *key, const kt_trace *trace, uint32_t detail)
{
    kt_attributes attributes = kt_detail(&trace->tables, detail);
    kt_json_open_object(json, key);
    KT_EACH(attribute, &attributes) {
        kt_field field = kt_attribute_field(&trace->tables, attribute);
        if (field.type == KT_TEXT)
            kt_json_text(json, field.custom, field.text);
        else if (field.type == KT_REAL)
            kt_json_real(json, field.custom, field.real);
        else
            kt_json_integer(json, field.custom, field.integer);
    }
    kt_json_close_object(json);
}

static void put_call(const writer *out, const kt_operation_summary *call)
{
    TEXT(call, name);
    kt_json_text(out->json, "kind", kt_event_kind_name(call->kind));
    put_device_id(out, call->device);
    put_distribution(out, &call->time);
    TEXT(call, short_name);
    TEXT(call, family);
    INTEGER(call, self_ns);
    REAL(call, share);
    OBJECT("longest", &call->longest, put_range);
    kt_write_attributes(out->json, "attributes", out->analysis->trace, call->detail);
    put_histogram(out, &call->histogram, &call->time);
}

static void put_operation(const writer *out, const kt_operation_summary *operation)
{
    put_call(out, operation);
    OBJECT("efficiency", &operation->efficiency, put_efficiency);
}

static void put_rollup(const writer *out, const kt_rollup *rollup)
{
    TEXT(rollup, name);
    TEXT(rollup, shapes);
    INTEGER(rollup, count);
    INTEGER(rollup, gpu_ns);
    REAL(rollup, share);
    REAL(rollup, operations_per_second);
}

static bool states_work(const kt_efficiency *efficiency)
{
    return efficiency->bytes > 0 || efficiency->operations > 0 || efficiency->groups > 0 ||
           efficiency->pool_hit_rate >= 0;
}

static void put_siblings(const writer *out, const char *key, const kt_scope_node *first, const bool *is_chosen)
{
    kt_json_open_array(out->json, key);
    for (const kt_scope_node *node = first; node; node = node->next_sibling) {
        if (!is_chosen[node - out->analysis->scopes.items])
            continue;
        kt_json_open_object(out->json, NULL);
        TEXT(node, name);
        kt_json_text(out->json, "kind", kt_event_kind_name(node->kind));
        INTEGER(node, count);
        INTEGER(node, cpu_ns);
        INTEGER(node, gpu_ns);
        INTEGER(node, self_cpu_ns);
        INTEGER(node, self_gpu_ns);
        INTEGER(node, idle_ns);
        INTEGER(node, untimed_count);
        TEXT(node, untimed_reason);
        OBJECT("time", &node->time, put_distribution);
        if (states_work(&node->efficiency))
            OBJECT("efficiency", &node->efficiency, put_efficiency);
        else
            kt_json_null(out->json, "efficiency");
        put_siblings(out, "children", node->first_child, is_chosen);
        kt_json_close_object(out->json);
    }
    kt_json_close_array(out->json);
}

static void put_scopes(const writer *out)
{
    bool *is_chosen = kt_choose_scopes(out->analysis, out->row_limit);
    if (is_chosen)
        put_siblings(out, "scopes", out->analysis->scopes.count ? out->analysis->scopes.items : NULL, is_chosen);
    else
        out->json->out->error = ENOMEM;
    kt_free(NULL, is_chosen);
}

static void put_variance(const writer *out, const kt_variance *variance)
{
    TEXT(variance, type);
    TEXT(variance, name);
    TEXT(variance, short_name);
    INTEGER(variance, count);
    REAL(variance, spread);
    REAL(variance, robust_spread);
}

static void put_bottleneck(const writer *out, const kt_bottleneck_summary *bottleneck)
{
    TEXT(bottleneck, primary);
    INTEGER(bottleneck, total_runtime_ns);
    kt_json_open_object(out->json, "time_distribution");
    for (size_t i = 0; i < bottleneck->distribution.count && i < out->row_limit; i++)
        kt_json_real(out->json, bottleneck->distribution.items[i].type, bottleneck->distribution.items[i].percent);
    kt_json_close_object(out->json);
    ROWS("high_variance", bottleneck->high_variance, out->row_limit, put_variance);
}

static void put_totals(const writer *out, const kt_totals *totals)
{
    INTEGER(totals, gpu_ns);
    INTEGER(totals, host_ns);
    REAL(totals, gpu_utilisation);
    REAL(totals, bandwidth_utilisation);
    REAL(totals, compute_efficiency);
    REAL(totals, pool_efficiency);
    TEXT(totals, efficiency_note);
}

static void put_evidence(const writer *out, const kt_finding *finding)
{
    KT_EACH(evidence, &finding->evidence) {
        if (evidence->unit == KT_UNIT_TEXT)
            kt_json_text(out->json, evidence->key, evidence->text);
        else if (kt_is_whole_number(evidence->unit))
            kt_json_integer(out->json, evidence->key, evidence->integer);
        else
            kt_json_real(out->json, evidence->key, evidence->real);
    }
}

static void put_finding(const writer *out, const kt_finding *finding)
{
    TEXT(finding, id);
    put_device_id(out, finding->device);
    kt_json_text(out->json, "severity", kt_severity_name(finding->severity));
    INTEGER(finding, recoverable_ns);
    REAL(finding, share);
    TEXT(finding, summary);
    OBJECT("evidence", finding, put_evidence);
    TEXT(finding, advice);
    TEXT(finding, responsible);
    OBJECT("example", &finding->example, put_range);
}

static void put_timeline(const writer *out, const kt_timeline *timeline)
{
    kt_json_open_array(out->json, "timeline");
    KT_EACH(sample, timeline) {
        kt_json_open_array(out->json, NULL);
        put_moment(out, NULL, sample->time_ns);
        kt_json_real(out->json, NULL, sample->value);
        kt_json_close_array(out->json);
    }
    kt_json_close_array(out->json);
}

static void put_live(const writer *out, const kt_live_allocations *live)
{
    TEXT(live, tag);
    INTEGER(live, count);
    INTEGER(live, bytes);
}

static void put_memory(const writer *out, const kt_memory_summary *memory)
{
    put_device_id(out, memory->device);
    TEXT(memory, kind);
    INTEGER(memory, allocations);
    INTEGER(memory, frees);
    INTEGER(memory, allocated_bytes);
    INTEGER(memory, freed_bytes);
    INTEGER(memory, current_bytes);
    INTEGER(memory, peak_bytes);
    put_moment(out, "peak_time_ns", memory->peak_time_ns);
    INTEGER(memory, capacity_bytes);
    kt_json_open_array(out->json, "size_counts");
    for (size_t bin = 0; bin < KT_SIZE_BINS; bin++)
        kt_json_integer(out->json, NULL, memory->size_counts[bin]);
    kt_json_close_array(out->json);
    ROWS("live", memory->live, out->row_limit, put_live);
    put_timeline(out, &memory->timeline);
}

static void put_counter(const writer *out, const kt_counter_summary *counter)
{
    TEXT(counter, name);
    TEXT(counter, unit);
    put_device_id(out, counter->device);
    INTEGER(counter, count);
    REAL(counter, min);
    REAL(counter, mean);
    REAL(counter, max);
    REAL(counter, last);
    put_timeline(out, &counter->timeline);
}

static void put_metadata(const writer *out, const kt_analysis *analysis)
{
    for (size_t i = 0; i < analysis->metadata.count && i < out->row_limit; i++)
        kt_json_text(out->json, analysis->metadata.items[i].key, analysis->metadata.items[i].value);
}

static void put_rank(const writer *out, kt_rank *const *row)
{
    const kt_rank *rank = *row;
    kt_json_integer(out->json, "rank", rank->number);
    kt_json_text(out->json, "host", *rank->host ? rank->host : NULL);
    kt_json_bool(out->json, "complete", rank->trust.is_complete);
    kt_json_open_array(out->json, "devices");
    KT_EACH(device, &rank->devices)
        kt_json_integer(out->json, NULL, device->summary.device);
    kt_json_close_array(out->json);
    INTEGER(&rank->whole, span_ns);
    INTEGER(&rank->whole, busy_ns);
    INTEGER(&rank->whole, idle_ns);
    INTEGER(&rank->whole, compute_ns);
    INTEGER(&rank->whole, exposed_copy_ns);
    INTEGER(&rank->whole, exposed_communication_ns);
    INTEGER(rank, steps);
    INTEGER(rank, step_p50_ns);
    INTEGER(rank, delay_ns);
    REAL(rank, deviation);
    kt_json_integer(out->json, "clock_shift_ns", rank->shift_ns);
}

static void put_job(const writer *out, const kt_job *job)
{
    static const char *const alignments[] = {[KT_ALIGNED_BY_ONE_CLOCK] = "one_clock",
                                             [KT_ALIGNED_BY_COLLECTIVES] = "collectives",
                                             [KT_ALIGNED_BY_WALL_CLOCK] = "wall_clock"};
    INTEGER(job, world_size);
    kt_json_text(out->json, "missing_ranks", job->missing);
    kt_json_integer(out->json, "detailed_rank", job->detailed->number);
    kt_json_text(out->json, "alignment", alignments[job->alignment]);
    INTEGER(job, clock_error_ns);
    ROWS("ranks", job->rows, out->row_limit, put_rank);
}

static void put_job_operation(const writer *out, kt_operation_summary *const *operation)
{
    put_operation(out, *operation);
}

static void put_report(const writer *out, const kt_analysis *analysis)
{
    size_t limit = out->row_limit;
    kt_json_integer(out->json, "schema", SCHEMA);
    TEXT(analysis, verdict);
    OBJECT("range", &analysis->range, put_range);
    OBJECT("trust", &analysis->trust, put_trust);
    ROWS("devices", analysis->devices, limit, put_device);
    OBJECT("frames", &analysis->frames, put_frames);
    if (out->job && limit == SIZE_MAX)
        ROWS("operations", out->job->operations, limit, put_job_operation);
    else
        ROWS("operations", analysis->operations, limit, put_operation);
    put_scopes(out);
    OBJECT("bottleneck", &analysis->bottleneck, put_bottleneck);
    ROWS("findings", analysis->findings, limit, put_finding);
    ROWS("stalls", analysis->stalls, limit, put_stall);
    OBJECT("totals", &analysis->totals, put_totals);
    ROWS("families", analysis->families, limit, put_rollup);
    ROWS("operators", analysis->operators, limit, put_rollup);
    ROWS("calls", analysis->calls, limit, put_call);
    ROWS("memory", analysis->memory, limit, put_memory);
    ROWS("counters", analysis->counters, limit, put_counter);
    OBJECT("metadata", analysis, put_metadata);
    if (out->job)
        OBJECT("job", out->job, put_job);
    else
        kt_json_null(out->json, "job");
}

void kt_write_json_report(const kt_report *report, size_t row_limit, kt_json *json, const char *key)
{
    const writer *out = &(writer){json, report->analysis, row_limit, report->job};
    OBJECT(key, report->analysis, put_report);
}
