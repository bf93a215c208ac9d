#include "report/json/writer.h"

void kt_write_frame(const kt_report_writer *out, const kt_frame_record *frame)
{
    kt_json_integer(out->json, "index", (int64_t)frame->index);
    kt_write_range(out, &frame->range);
    kt_write_moment(out, "gpu_start_ns", frame->gpu_range.start_ns);
    kt_write_moment(out, "gpu_end_ns", frame->gpu_range.end_ns);
    INTEGER(frame, interval_ns);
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
static void put_frame_records(const kt_report_writer *out, const kt_frame_summary *frames)
{
    size_t count = frames->records.count, run = count > out->row_limit ? (count - 1) / out->row_limit + 1 : 1;
    kt_json_open_array(out->json, "records");
    for (size_t first = 0; first < count; first += run) {
        const kt_frame_record *longest = &frames->records.items[first];
        for (const kt_frame_record *next = longest; next != frames->records.items + KT_MIN(first + run, count); next++)
            if (next->interval_ns > longest->interval_ns)
                longest = next;
        OBJECT(NULL, longest, kt_write_frame);
    }
    kt_json_close_array(out->json);
}

static void put_difference(const kt_report_writer *out, const kt_frame_difference *difference)
{
    TEXT(difference, kind);
    TEXT(difference, name);
    INTEGER(difference, usual_ns);
    INTEGER(difference, slow_ns);
}

void kt_write_frames(const kt_report_writer *out, const kt_frame_summary *frames)
{
    INTEGER(frames, count);
    INTEGER(&frames->interval, p50_ns);
    INTEGER(&frames->interval, p99_ns);
    TEXT(frames, series);
    TEXT(frames, noun);
    kt_json_bool(out->json, "inferred", frames->is_inferred);
    kt_json_bool(out->json, "guessed", frames->is_guess);
    kt_json_bool(out->json, "paced_by_gpu", frames->is_paced_by_gpu);
    INTEGER(frames, partial_count);
    INTEGER(frames, slow_count);
    INTEGER(frames, slowest_percent_ns);
    REAL(frames, per_second);
    REAL(frames, slowest_percent_per_second);
    INTEGER(frames, budget_ns);
    INTEGER(frames, over_budget_count);
    OBJECT("interval", &frames->interval, kt_write_distribution);
    OBJECT("host", &frames->host, kt_write_distribution);
    OBJECT("gpu_busy", &frames->gpu_busy, kt_write_distribution);
    kt_write_histogram(out, &frames->histogram, &frames->interval);
    ROWS("differences", frames->differences, out->row_limit, put_difference);
    kt_write_accounts(out);
    put_frame_records(out, frames);
}
