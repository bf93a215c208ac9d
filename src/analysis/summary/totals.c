/* The performance report's totals. */
#include "analysis/summary/efficiency.h"
#include "analysis/summary/passes.h"

#include <math.h>

typedef struct efficiencies {
    kt_weighted bandwidth, compute;
} efficiencies;

static void take_in(efficiencies *sums, const kt_efficiency *efficiency, int64_t time_ns)
{
    kt_weigh(&sums->bandwidth, efficiency->bandwidth_utilisation * (double)time_ns, (double)time_ns);
    kt_weigh(&sums->compute, efficiency->compute_efficiency * (double)time_ns, (double)time_ns);
}

static const char *why_absent(const kt_device_summaries *devices, const efficiencies *sums)
{
    bool has_peaks = false;
    KT_EACH(device, devices)
        has_peaks |= !isnan(device->peak_bytes_per_second) && !isnan(device->peak_operations_per_second);
    if (!devices->count)
        return "The trace has no GPU work.";
    if (!has_peaks)
        return "The device's peaks were not measured: run \"kerntime peaks\" before recording, or state them.";
    return sums->bandwidth.weight > 0
               ? "No work states its arithmetic operations: give them with kt_scope_set_work."
               : "No work states its bytes: give them with kt_scope_set_work, or record with --counters.";
}

static int64_t host_time(kt_summary *summary)
{
    const kt_trace *trace = summary->trace;
    kt_cover *threads = kt_scratch(summary->workspace, trace->tracks.count, sizeof *threads);
    for (size_t i = 0; i < trace->tracks.count; i++)
        threads[i] = kt_cover_within(&summary->timeline->host_ranges);
    int64_t total_ns = 0;
    KT_EACH(place, &summary->timeline->outline) {
        const kt_event *event = kt_visit(summary->model, &summary->timeline->outline, place);
        bool is_program = event->kind != KT_EVENT_EXTERNAL && event->kind != KT_EVENT_OVERHEAD;
        if (kt_is_timed(event) && is_program && !kt_is_covered(summary->timeline, *place))
            kt_accumulate(&total_ns, kt_cover_add(&threads[event->track], kt_range_of(event)));
    }
    return total_ns;
}

static void count_pool_requests(const kt_summary *summary, const kt_events *events, kt_weighted *pool)
{
    KT_EACH(event, events) {
        bool is_stated =
            event->kind == KT_EVENT_GPU_SCOPE || event->kind == KT_EVENT_HOST_SCOPE || event->kind == KT_EVENT_EXTERNAL;
        kt_range range = kt_clip(kt_range_of(event), summary->timeline->range);
        if (!is_stated || !event->detail || !kt_is_own(event) || range.end_ns < range.start_ns)
            continue;
        double hits = fmax(kt_detail_real(summary->tables, event->detail, KT_KEY_POOL_HITS), 0);
        kt_weigh(pool, hits, hits + fmax(kt_detail_real(summary->tables, event->detail, KT_KEY_POOL_MISSES), 0));
    }
}

void kt_gather_totals(kt_summary *summary)
{
    summary->totals.host_ns = host_time(summary);
    if (kt_is_key_used(summary->model, KT_KEY_POOL_HITS) || kt_is_key_used(summary->model, KT_KEY_POOL_MISSES)) {
        count_pool_requests(summary, &summary->trace->gpu, &summary->pool_hits);
        count_pool_requests(summary, &summary->trace->host, &summary->pool_hits);
    }
}

void kt_merge_totals(kt_summary *whole, const kt_summary *part)
{
    kt_accumulate(&whole->totals.host_ns, part->totals.host_ns);
    kt_merge_weighted(&whole->pool_hits, part->pool_hits);
}

void kt_publish_totals(kt_summary *summary, const kt_device_summaries *devices)
{
    kt_totals *totals = &summary->totals;
    int64_t span_ns = 0;
    KT_EACH(device, devices) {
        kt_accumulate(&totals->gpu_ns, device->whole.busy_ns);
        kt_accumulate(&span_ns, device->whole.span_ns);
    }
    totals->gpu_ns = devices->count ? totals->gpu_ns : KT_ABSENT;
    totals->gpu_utilisation = kt_ratio(totals->gpu_ns, span_ns);

    /* Scopes that stand in for operations are in both lists, which leaves a mean as it is. */
    efficiencies sums = {0};
    KT_EACH(row, &summary->operations)
        take_in(&sums, &row->efficiency, row->time.total_ns);
    KT_EACH(row, &summary->operators)
        take_in(&sums, &row->efficiency, row->rollup.gpu_ns);
    KT_EACH(node, &summary->scopes)
        if (node->kind == KT_EVENT_GPU_SCOPE)
            take_in(&sums, &node->efficiency, node->time.total_ns);
    totals->bandwidth_utilisation = kt_mean(sums.bandwidth);
    totals->compute_efficiency = kt_mean(sums.compute);
    if (isnan(totals->bandwidth_utilisation) || isnan(totals->compute_efficiency))
        totals->efficiency_note = why_absent(devices, &sums);
    totals->pool_efficiency = kt_mean(summary->pool_hits);
}
