#include "trace/shards.h"

#include "trace/context.h"
#include "trace/finish.h"

kt_status kt_shards_open(kt_shards *shards, const kt_source *source)
{
    *shards = (kt_shards){
        .source = source,
        .size = source->shard_events,
        .margin = source->shard_events / 4,
        .past = kt_trace_sharing(source->trace),
        .cut_ns = -KT_TIME_LIMIT_NS,
        .seen_ns = -KT_TIME_LIMIT_NS,
    };
    return source->is_long ? kt_sorter_open(&shards->sorter, source) : KT_OK;
}

void kt_shards_close(kt_shards *shards)
{
    kt_sorter_close(&shards->sorter);
    kt_trace_free_events(&shards->past);
    kt_array_free(&shards->past_numbers);
}

void kt_shards_show_progress(const kt_shards *shards, kt_progress progress)
{
    uint64_t total = shards->source->event_count;
    if (progress.update && shards->source->is_long && total)
        progress.update(progress.user, KT_MIN(shards->sorter.begun_count, total - !shards->has_ended), total);
}

static void borrow(kt_event *events, size_t count, bool keeps_spans)
{
    for (size_t i = 0; i < count; i++)
        if (!keeps_spans || !kt_has_span(events[i].kind))
            events[i].flags |= KT_EVENT_BORROWED;
}

static bool join(kt_events *into, const kt_events *past, const kt_events *pending, size_t count)
{
    if (!kt_array_reserve(into, past->count + count + 1))
        return false;
    into->count = past->count + count;
    if (past->count)
        memcpy(into->items, past->items, past->count * sizeof *into->items);
    if (count)
        memcpy(into->items + past->count, pending->items, count * sizeof *into->items);
    return true;
}

/* Each shard numbers its own events: the host's, then the GPU's, then the marks. Those of the later margin get the
 * numbers that the next shard will give them. */
static bool number_events(kt_shards *shards, kt_shard *shard, size_t own_count, size_t seen_count)
{
    const kt_event_numbers *past = &shards->past_numbers;
    if (!kt_array_reserve(&shard->host_numbers, past->count + seen_count + 1))
        return false;
    shard->host_numbers.count = past->count + seen_count;
    uint64_t *number = shard->host_numbers.items;
    KT_EACH(earlier, past)
        *number++ = *earlier;
    const kt_trace *trace = shard->trace;
    uint64_t first = shards->numbered_count + 1;
    shard->gpu_base = first + own_count;
    shard->mark_base = shard->gpu_base + trace->gpu.count;
    uint64_t next_first = shard->mark_base + trace->marks.count + trace->devices.count;
    for (size_t i = 0; i < seen_count; i++)
        *number++ = i < own_count ? first + i : next_first + i - own_count;
    shards->numbered_count = next_first - 1;
    return true;
}

static void keep_only_marks(kt_trace *trace)
{
    trace->gpu.count = trace->host.count = 0;
    size_t kept = 0;
    KT_EACH(mark, &trace->marks)
        if (kt_is_own(mark) && !kt_has_span(mark->kind))
            trace->marks.items[kept++] = *mark;
    trace->marks.count = kept;
}

/* The range's first shard owns the spans that reach into it, since no shard outside the range owns any. */
static void mark_borrowed(kt_trace *trace, kt_event_counts past, kt_event_counts own, bool is_first)
{
    kt_events *const lists[] = {&trace->gpu, &trace->host, &trace->marks};
    const size_t before[] = {past.gpu, past.host, past.marks};
    const size_t after[] = {past.gpu + own.gpu, past.host + own.host, past.marks + own.marks};
    for (size_t i = 0; i < KT_COUNT(lists); i++) {
        borrow(lists[i]->items, before[i], is_first);
        borrow(lists[i]->items + after[i], lists[i]->count - after[i], false);
    }
}

/* The ends of the range are always cuts, and a range that fits in memory has no other. */
static kt_status choose_cut(kt_shards *shards, int64_t *cut_ns, int64_t *seen_ns)
{
    const kt_source *source = shards->source;
    const kt_trace *pending = &shards->sorter.pending;
    int64_t edge_ns = shards->cut_ns < source->from_ns  ? source->from_ns
                      : shards->cut_ns <= source->to_ns ? source->to_ns + 1
                                                        : INT64_MAX;
    bool is_whole = edge_ns == source->to_ns + 1 && source->event_count <= source->whole_events;
    size_t size =
        KT_MAX(is_whole ? source->whole_events : shards->size, kt_total_of(kt_count_before(pending, shards->seen_ns)));
    KT_TRY(kt_sorter_fill(&shards->sorter, size + shards->margin));
    *seen_ns = kt_time_after(pending, size + shards->margin);
    *cut_ns = KT_MIN(*seen_ns == INT64_MAX ? INT64_MAX : kt_time_after(pending, size), edge_ns);
    if (*cut_ns == edge_ns)
        *seen_ns = kt_time_after(pending, kt_total_of(kt_count_before(pending, edge_ns)) + shards->margin);
    *seen_ns = KT_MAX(*seen_ns, *cut_ns);
    return KT_OK;
}

static kt_status cut_long(kt_shards *shards, kt_shard *shard)
{
    const kt_source *source = shards->source;
    const kt_trace *pending = &shards->sorter.pending;
    int64_t cut_ns, seen_ns;
    KT_TRY(choose_cut(shards, &cut_ns, &seen_ns));
    kt_event_counts past = kt_event_counts_of(&shards->past);
    kt_event_counts own = kt_count_before(pending, cut_ns);
    kt_event_counts seen = kt_count_before(pending, seen_ns);
    kt_trace *trace = &shard->storage;
    if (!join(&trace->gpu, &shards->past.gpu, &pending->gpu, seen.gpu) ||
        !join(&trace->host, &shards->past.host, &pending->host, seen.host) ||
        !join(&trace->marks, &shards->past.marks, &pending->marks, seen.marks) ||
        !number_events(shards, shard, own.host, seen.host))
        return kt_fail_memory();
    kt_sorter_drop(&shards->sorter, own);
    KT_TRY(kt_carry_context(shard, cut_ns, shards));

    shard->is_outside = shards->cut_ns < source->from_ns || shards->cut_ns > source->to_ns;
    trace->is_continuation = shards->has_begun_range;
    shards->has_begun_range |= !shard->is_outside;
    shards->has_ended =
        shards->has_begun_range && !shards->sorter.waiting.count && !kt_total_of(kt_event_counts_of(pending));
    trace->is_continued = !shards->has_ended && cut_ns <= source->to_ns;
    trace->own_from_ns = trace->is_continuation ? shards->cut_ns : -KT_TIME_LIMIT_NS;
    trace->own_to_ns = trace->is_continued ? cut_ns : KT_TIME_LIMIT_NS;
    shards->cut_ns = cut_ns;
    shards->seen_ns = seen_ns;
    mark_borrowed(trace, past, own, !trace->is_continuation);
    if (shard->is_outside)
        keep_only_marks(trace);
    return KT_OK;
}

static kt_status cut(kt_shards *shards, kt_shard *shard)
{
    const kt_trace *whole = shards->source->trace;
    if (shards->source->is_long) {
        if (!shard->trace)
            shard->storage = kt_trace_sharing(whole);
        shard->trace = &shard->storage;
        return cut_long(shards, shard);
    }
    shards->has_ended = true;
    *shard = (kt_shard){
        .trace = whole, .gpu_base = whole->host.count + 1, .mark_base = whole->host.count + whole->gpu.count + 1};
    return KT_OK;
}

kt_status kt_shards_cut(kt_shards *shards, kt_shard *shard)
{
    KT_TRY(cut(shards, shard));
    kt_events *notes = shards->source->notes;
    for (size_t i = 0; notes && i < shard->trace->marks.count; i++) {
        const kt_event *mark = &shard->trace->marks.items[i];
        bool is_new = mark->kind == KT_EVENT_NOTE && (!notes->count || kt_array_last(notes)->name != mark->name);
        if (is_new && kt_is_own(mark) && !kt_array_push(notes, *mark))
            return kt_fail_memory();
    }
    return KT_OK;
}

/* From the source's links, which are far apart, to the shard's. */
static bool renumber_links(kt_trace *trace, kt_events *events)
{
    uint32_t last_page = KT_NONE;
    uint32_t base = 0;
    KT_EACH(event, events) {
        if (!event->link)
            continue;
        if (event->link / KT_LINK_PAGE != last_page) {
            last_page = event->link / KT_LINK_PAGE;
            base = kt_trace_link(trace, 0, (uint64_t)last_page * KT_LINK_PAGE);
            if (base == KT_NONE)
                return false;
        }
        event->link = base + event->link % KT_LINK_PAGE;
    }
    return true;
}

kt_status kt_shard_finish(const kt_source *source, kt_shard *shard)
{
    if (!source->is_long)
        return KT_OK;
    kt_trace *trace = &shard->storage;
    if (!renumber_links(trace, &trace->host) || !renumber_links(trace, &trace->gpu))
        return kt_fail_memory();
    KT_TRY(kt_resolve_links(trace));
    kt_status status = source->interpret ? source->interpret(trace) : KT_OK;
    trace->start_ns = source->trace->start_ns;
    trace->end_ns = source->trace->end_ns;
    return status;
}

void kt_shard_free(kt_shard *shard)
{
    kt_trace_free_events(&shard->storage);
    kt_array_free(&shard->host_numbers);
}

uint64_t kt_event_number(const kt_shard *shard, const kt_event *event)
{
    const kt_trace *trace = shard->trace;
    if (kt_is_mark(event->kind))
        return shard->mark_base + (size_t)(event - trace->marks.items);
    if (kt_is_on_gpu(event->kind))
        return shard->gpu_base + (size_t)(event - trace->gpu.items);
    size_t place = (size_t)(event - trace->host.items);
    return shard->host_numbers.count ? shard->host_numbers.items[place] : place + 1;
}

uint64_t kt_written_link(const kt_source *source, const kt_shard *shard, const kt_event *event)
{
    if (kt_is_mark(event->kind))
        return event->link;
    if (kt_is_call(event->kind))
        return kt_event_number(shard, event);
    const kt_event *launch = kt_launch_in_range(source, shard, event);
    return launch ? kt_event_number(shard, launch) : 0;
}

static kt_status visit_next(kt_shards *shards, kt_shard *shard, kt_shard_visitor *visit, void *user)
{
    KT_TRY(kt_shards_cut(shards, shard));
    KT_TRY(kt_shard_finish(shards->source, shard));
    return visit(user, shard);
}

kt_status kt_visit_shards(const kt_source *source, kt_progress progress, kt_shard_visitor *visit, void *user)
{
    kt_shards shards;
    kt_shard shard = {0};
    kt_status status = kt_shards_open(&shards, source);
    while (status == KT_OK && !shards.has_ended) {
        status = visit_next(&shards, &shard, visit, user);
        kt_shards_show_progress(&shards, progress);
    }
    kt_shard_free(&shard);
    kt_shards_close(&shards);
    return status;
}
