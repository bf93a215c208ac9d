/* Where each device's and each rank's time went. */
#include "report/json/writer.h"

static void put_breakdown(const kt_report_writer *out, const kt_breakdown *breakdown)
{
    kt_write_range(out, &breakdown->range);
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

static void put_queue(const kt_report_writer *out, const kt_queue_summary *queue)
{
    const kt_track *track = &out->analysis->trace->tracks.items[queue->track];
    INTEGER(track, id);
    KNOWN_TEXT(track, name);
    INTEGER(queue, operations);
    INTEGER(queue, busy_ns);
}

static void put_peak(const kt_report_writer *out, const kt_peak_rate *peak)
{
    REAL(peak, per_second);
    kt_json_text(out->json, "source", kt_peak_source_name(peak->source));
}

static void put_peaks(const kt_report_writer *out, const kt_device_peaks *peaks)
{
    if (peaks->bytes.source)
        OBJECT("bytes", &peaks->bytes, put_peak);
    for (kt_precision precision = 0; precision < KT_PRECISION_COUNT; precision++)
        if (peaks->operations[precision].source)
            OBJECT(kt_precision_name(precision), &peaks->operations[precision], put_peak);
}

void kt_write_device(const kt_report_writer *out, const kt_device_summary *device)
{
    kt_json_integer(out->json, "id", device->device);
    KNOWN_TEXT(device, name);
    KNOWN_TEXT(device, api);
    kt_json_bool(out->json, "software", device->is_software);
    kt_json_integer(out->json, "rank", device->rank < 0 ? KT_ABSENT : device->rank);
    TEXT(device, driver);
    TEXT(device, recorder);
    INTEGER(device, operations);
    kt_json_bool(out->json, "uses_scopes", device->uses_scopes);
    put_breakdown(out, &device->whole);
    OBJECT("steady", &device->steady, put_breakdown);
    TEXT(device, steady_reason);
    OBJECT("launch_delay", &device->launch_delay, kt_write_distribution);
    REAL(device, mean_queue_depth);
    INTEGER(device, max_queue_depth);
    REAL(device, peak_bytes_per_second);
    REAL(device, peak_operations_per_second);
    OBJECT("peaks", &device->peaks, put_peaks);
    INTEGER(device, throttled_ns);
    TEXT(device, throttle_reason);
    ROWS("queues", device->queues, out->row_limit, put_queue);
}

void kt_write_stall(const kt_report_writer *out, const kt_stall *stall)
{
    kt_write_device_id(out, stall->device);
    kt_write_range(out, &stall->range);
    kt_json_text(out->json, "cause", kt_cause_name(stall->cause));
    TEXT(stall, responsible);
    kt_json_bool(out->json, "warm_up", stall->is_warm_up);
}

static void put_rank(const kt_report_writer *out, kt_rank *const *row)
{
    const kt_rank *rank = *row;
    kt_json_integer(out->json, "rank", rank->number);
    KNOWN_TEXT(rank, host);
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

void kt_write_job(const kt_report_writer *out, const kt_job *job)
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
