/* Copies from or to host memory that is not pinned, which the driver has to stage. The fix runs them at the pinned
 * rate, and lets the host go on during an upload. */
#include "analysis/findings/rule.h"

/* Where the trace has no pinned copy or measured peak to go by: four times the pageable rate, within what PCIe 4 and 5
 * deliver. */
#define PINNED_SPEED_UP 4
#define SLOWEST_LINK 25e9
#define FASTEST_LINK 55e9

static bool is_large_copy(const kt_search *search, uint32_t place, int64_t pageable)
{
    const kt_event *event = &search->trace->gpu.items[place];
    return event->kind == KT_EVENT_COPY && kt_shape_at(search, place)->bytes > 0 &&
           !kt_is_small_copy(search->model, event) &&
           kt_detail_integer(search->model->tables, event->detail, KT_KEY_PAGEABLE) == pageable &&
           isnan(kt_shape_at(search, place)->traffic);
}

/* In bytes a second; NaN with no such copies. */
static double measure_rate(const kt_search *search, int64_t pageable)
{
    kt_weighted rate = {0};
    KT_EACH(place, &search->work)
        if (is_large_copy(search, *place, pageable))
            kt_weigh(&rate, kt_shape_at(search, *place)->bytes,
                     kt_ratio(kt_event_duration_ns(&search->trace->gpu.items[*place]), KT_SECOND));
    return kt_mean(rate);
}

static double cite_pinned_rate(kt_search *search, double pageable_rate)
{
    const kt_timeline *timeline = search->timeline;
    double rate = measure_rate(search, 0);
    if (isnan(rate))
        rate = fmin(kt_device_limit(timeline, timeline->busiest, KT_KEY_PEAK_UPLOAD_BYTES_PER_SECOND),
                    kt_device_limit(timeline, timeline->busiest, KT_KEY_PEAK_DOWNLOAD_BYTES_PER_SECOND));
    bool is_measured = rate > pageable_rate;
    rate = is_measured ? rate : fmin(fmax(PINNED_SPEED_UP * pageable_rate, SLOWEST_LINK), FASTEST_LINK);
    kt_cite_real(search->candidate,
                 is_measured ? "measured_pinned_bytes_per_second" : "assumed_pinned_bytes_per_second",
                 KT_UNIT_BYTE_RATE, rate);
    return rate;
}

static bool is_upload(const kt_search *search, const kt_event *copy)
{
    const char *direction = kt_detail_text(search->model->tables, copy->detail, KT_KEY_DIRECTION);
    return direction && !strcmp(direction, "host_to_device");
}

static void search(kt_search *search)
{
    double pageable_rate = measure_rate(search, 1);
    if (isnan(pageable_rate))
        return;
    double pinned_rate = cite_pinned_rate(search, pageable_rate);
    KT_EACH(place, &search->work)
        if (is_large_copy(search, *place, 1))
            kt_shorten_work(search, *place, kt_shape_at(search, *place)->bytes / pinned_rate * (double)KT_SECOND);
    KT_EACH(copy, &search->operations)
        kt_cite_total(search->candidate, "copied_bytes", KT_UNIT_BYTES,
                      kt_round(kt_shape_at(search, copy->place)->bytes));
    kt_stop_blocking(search, is_upload);
}

static void report(kt_review *review)
{
    kt_workspace *workspace = review->workspace;
    kt_candidate *candidate = review->candidate;
    double bytes = kt_cited(candidate, "copied_bytes");
    double rate = bytes / kt_cited(candidate, "total_ns") * (double)KT_SECOND;
    kt_cite_real(candidate, "pageable_bytes_per_second", KT_UNIT_BYTE_RATE, rate);
    kt_cite_integer(candidate, "idle_ns", KT_UNIT_NS, review->device->steady.idle_by_cause[KT_CAUSE_COPY]);
    bool are_elsewhere =
        *kt_tell_where(review) && kt_is_mostly_culprit(review) && review->culprit->count < candidate->count;
    const char *what =
        kt_say(workspace, "%s of unpinned memory%s%s, %s in all, %s at %.1f GB/s",
               kt_counted(workspace, candidate->count, "copy", "copies"), are_elsewhere ? ", mostly" : "",
               kt_tell_where(review), kt_format_bytes(kt_round(bytes)).text, candidate->count == 1 ? "runs" : "run",
               rate / 1e9);
    kt_propose(review, what, "pinning it", kt_advice(review, KT_ADVICE_PIN));
}

const kt_rule kt_pageable_copy_rule = {.search = search, .report = report};
