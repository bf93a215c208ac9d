/* Copies from or to host memory that is not pinned, which the driver has to stage. */
#include "analysis/findings/rule.h"

/* Where the trace has no pinned copy or measured peak to go by: four times the pageable rate, within what PCIe 4 and 5
 * deliver. */
#define PINNED_SPEED_UP 4
#define SLOWEST_LINK 25e9
#define FASTEST_LINK 55e9

/* What a copy costs the host even when it is only queued. */
#define QUEUEING_NS (10 * KT_MICROSECOND)

static bool is_large_copy(kt_inquiry *inquiry, const kt_event *event, int64_t pageable)
{
    return event->kind == KT_EVENT_COPY &&
           kt_shape_of(inquiry->draft->summary, inquiry->device->timeline, event)->bytes > 0 &&
           !kt_is_small_copy(inquiry->draft->model, event) &&
           kt_detail_integer(inquiry->draft->tables, event->detail, KT_KEY_PAGEABLE) == pageable &&
           isnan(kt_shape_of(inquiry->draft->summary, inquiry->device->timeline, event)->traffic);
}

/* In bytes a second; NaN with no such copies. */
static double measure_rate(kt_inquiry *inquiry, int64_t pageable)
{
    kt_weighted rate = {0};
    KT_EACH(place, &inquiry->device->timeline->work) {
        const kt_event *event = &inquiry->draft->trace->gpu.items[*place];
        if (is_large_copy(inquiry, event, pageable))
            kt_weigh(&rate, kt_shape_of(inquiry->draft->summary, inquiry->device->timeline, event)->bytes,
                     kt_ratio(kt_event_duration_ns(event), KT_SECOND));
    }
    return kt_mean(rate);
}

static double time_if_pinned(kt_inquiry *inquiry, uint32_t place, const void *rate)
{
    const kt_event *event = &inquiry->draft->trace->gpu.items[place];
    if (!is_large_copy(inquiry, event, 1))
        return NAN;
    return kt_shape_of(inquiry->draft->summary, inquiry->device->timeline, event)->bytes / *(const double *)rate *
           (double)KT_SECOND;
}

void kt_find_pageable_copy(kt_inquiry *inquiry)
{
    double pageable_rate = measure_rate(inquiry, 1);
    if (isnan(pageable_rate))
        return;
    double measured_rate = measure_rate(inquiry, 0);
    if (isnan(measured_rate))
        measured_rate = fmin(
            kt_device_limit(inquiry->draft->timeline, inquiry->device->timeline, KT_KEY_PEAK_UPLOAD_BYTES_PER_SECOND),
            kt_device_limit(inquiry->draft->timeline, inquiry->device->timeline,
                            KT_KEY_PEAK_DOWNLOAD_BYTES_PER_SECOND));
    double pinned_rate = measured_rate > pageable_rate
                             ? measured_rate
                             : fmin(fmax(PINNED_SPEED_UP * pageable_rate, SLOWEST_LINK), FASTEST_LINK);
    kt_suspects copies = kt_round_up(inquiry, time_if_pinned, &pinned_rate);
    if (!copies.count)
        return;
    int64_t staging_ns = KT_MAX(kt_idle_to_claim(inquiry, KT_CAUSE_COPY) - copies.count * QUEUEING_NS, 0);
    kt_finding *finding = kt_claim(inquiry, KT_MAX(copies.exposed_ns - kt_round(copies.ideal_ns), 0) + staging_ns);
    if (!finding)
        return;
    inquiry->is_copy_idle_claimed = true;
    const char *where = kt_cite_suspects(inquiry, finding, &copies);
    kt_cite_real(finding, "copied_bytes", KT_UNIT_BYTES, copies.bytes);
    kt_cite_integer(finding, "idle_ns", KT_UNIT_NS, staging_ns);
    kt_cite_real(finding, "pageable_bytes_per_second", KT_UNIT_BYTE_RATE, pageable_rate);
    kt_cite_real(finding,
                 measured_rate > pageable_rate ? "measured_pinned_bytes_per_second" : "assumed_pinned_bytes_per_second",
                 KT_UNIT_BYTE_RATE, pinned_rate);
    const char *what =
        kt_say(inquiry->draft->workspace, "%s of unpinned memory in %s, %s in all, %s at %.1f GB/s",
               kt_counted(inquiry, copies.count, "copy", "copies"), where, kt_format_bytes(kt_round(copies.bytes)).text,
               copies.count == 1 ? "runs" : "run", pageable_rate / 1e9);
    kt_sum_up(inquiry, finding, what, "pinning it");
    finding->advice = kt_advice(inquiry, KT_ADVICE_PIN);
}
