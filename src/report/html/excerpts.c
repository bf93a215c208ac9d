#include "report/html/excerpts.h"

#include "trace/finish.h"
#include "trace/shards.h"

typedef struct collector {
    const kt_source *source;
    kt_focus wanted;
    size_t next;        /* of those */
    size_t event_count; /* for each */
    kt_excerpts *excerpts;
} collector;

/* Whatever began by the end of the last stretch and reaches this one was taken with that. */
static kt_status copy_events(collector *collector, const kt_shard *shard, const kt_events *events, kt_range stretch)
{
    const kt_focus *earlier = &collector->excerpts->stretches;
    kt_trace *into = &collector->excerpts->trace;
    KT_EACH(event, events) {
        if (event->start_ns > stretch.end_ns)
            break;
        if (kt_event_end_ns(event) < stretch.start_ns ||
            (earlier->count && event->start_ns <= kt_array_last(earlier)->end_ns))
            continue;
        kt_event copy = *event;
        uint64_t link = kt_is_mark(event->kind) ? 0 : kt_written_link(collector->source, shard, event);
        copy.link = link ? kt_trace_link(into, 0, link) : 0;
        copy.flags &= KT_EVENT_STORED_FLAGS;
        KT_TRY(kt_trace_add_event(into, &copy));
    }
    return KT_OK;
}

static kt_status take_stretch(collector *collector, const kt_shard *shard, int64_t time_ns)
{
    const kt_trace *trace = shard->trace;
    kt_focus *stretches = &collector->excerpts->stretches;
    size_t place = kt_total_of(kt_count_before(trace, time_ns));
    size_t first = place - KT_MIN(place, collector->event_count / 5);
    size_t last = KT_MIN(first + collector->event_count, kt_total_of(kt_event_counts_of(trace)));
    kt_range stretch = {KT_MAX(kt_time_after(trace, first), KT_MAX(trace->own_from_ns, trace->start_ns)),
                        KT_MIN(kt_time_after(trace, last) - 1, trace->end_ns)};
    if (stretches->count)
        stretch.start_ns = KT_MAX(stretch.start_ns, kt_array_last(stretches)->end_ns + 1);
    if (stretch.end_ns < stretch.start_ns)
        return KT_OK;
    KT_TRY(copy_events(collector, shard, &trace->gpu, stretch));
    KT_TRY(copy_events(collector, shard, &trace->host, stretch));
    KT_TRY(copy_events(collector, shard, &trace->marks, stretch));
    stretches->items[stretches->count++] = stretch;
    return KT_OK;
}

/* KT_NOT_READY once it has them all. */
static kt_status take_stretches(void *user, const kt_shard *shard)
{
    collector *collector = user;
    const kt_focus *wanted = &collector->wanted;
    for (; !shard->is_outside && collector->next < wanted->count; collector->next++) {
        if (wanted->items[collector->next].start_ns >= shard->trace->own_to_ns)
            break;
        KT_TRY(take_stretch(collector, shard, wanted->items[collector->next].start_ns));
    }
    return collector->next < wanted->count ? KT_OK : KT_NOT_READY;
}

kt_status kt_read_excerpts(const kt_analysis *analysis, size_t event_limit, kt_excerpts *excerpts)
{
    *excerpts = (kt_excerpts){.trace = kt_trace_sharing(analysis->trace)};
    collector collector = {analysis->long_source, kt_points_of_interest(analysis), .excerpts = excerpts};
    if (!collector.wanted.count)
        collector.wanted.items[collector.wanted.count++] = analysis->range;
    collector.event_count = event_limit / collector.wanted.count;
    kt_status status = kt_visit_shards(collector.source, (kt_progress){0}, take_stretches, &collector);
    if (status != KT_OK && status != KT_NOT_READY)
        return status;
    return kt_resolve_links(&excerpts->trace);
}
