#include "trace/source.h"

#include "trace/encoder.h"
#include "trace/finish.h"
#include "trace/reader.h"
#include "trace/unpacker.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* A trace of up to WHOLE_EVENTS is held whole, and a longer one is read in shards of about SHARD_EVENTS. */
#define WHOLE_EVENTS ((size_t)1 << 19)
#define SHARD_EVENTS ((size_t)1 << 16)
#define FEWEST_SHARD_EVENTS 16

/* What an importer has put in memory is held already, so it is packed for shards only from this many times as much. */
#define IMPORTED_FACTOR 2

/* Chunks this near a range are read too: they hold the launches of its first operations, and the ends of its frames. */
#define RANGE_MARGIN_NS (2 * KT_SECOND)

kt_source kt_source_of(const kt_trace *trace)
{
    return (kt_source){.trace = (kt_trace *)trace, .from_ns = -KT_TIME_LIMIT_NS, .to_ns = KT_TIME_LIMIT_NS};
}

kt_status kt_source_create(const kt_allocator *allocator, kt_source **source)
{
    kt_trace *trace;
    KT_TRY(kt_trace_create(allocator, &trace));
    *source = KT_NEW(NULL, kt_source);
    if (!*source) {
        kt_trace_destroy(trace);
        return kt_fail_memory();
    }
    **source = kt_source_of(trace);
    return KT_OK;
}

kt_trace *kt_source_leave_trace(kt_source *source)
{
    kt_trace *trace = source->trace;
    kt_free(trace->gpu.allocator, source->shifts);
    kt_index_free(&source->index);
    kt_array_free(&source->renaming);
    kt_free(NULL, source);
    return trace;
}

void kt_source_destroy(kt_source *source)
{
    if (source)
        kt_trace_destroy(kt_source_leave_trace(source));
}

bool kt_is_near_range(const kt_source *source, const kt_indexed_chunk *entry)
{
    int64_t margin_ns = source->is_glance ? 0 : RANGE_MARGIN_NS;
    return entry->end_ns >= source->from_ns - margin_ns && entry->start_ns <= source->to_ns + margin_ns;
}

bool kt_source_wants(const kt_source *source, const kt_indexed_chunk *entry)
{
    return (entry->is_lasting && !source->is_glance) || kt_is_near_range(source, entry);
}

static kt_status pack(kt_encoder *encoder, kt_reader *reader, const kt_events *events, kt_buffer *packed)
{
    for (size_t done = 0; done < events->count; done += KT_EXPORTED_CHUNK_EVENTS) {
        size_t count = KT_MIN(events->count - done, KT_EXPORTED_CHUNK_EVENTS);
        KT_TRY(kt_encode_events(encoder, reader->trace, events->items + done, count, packed));
        KT_TRY(kt_reader_feed(reader, packed->bytes, packed->size));
        kt_buffer_clear(packed);
    }
    return KT_OK;
}

kt_status kt_source_pack(kt_source *source)
{
    kt_trace *trace = source->trace;
    kt_buffer packed = {0};
    kt_reader reader = {.trace = trace, .index = &source->index};
    kt_encoder *encoder = NULL;
    kt_status status = kt_index_begin_input(&source->index, (kt_indexed_input){.path = "the imported events"});
    if (status == KT_OK)
        status = kt_encoder_create(NULL, &encoder);

    /* The reader adds marks of its own to the trace. */
    kt_events all[] = {trace->marks, trace->gpu, trace->host};
    trace->marks = trace->gpu = trace->host = (kt_events){.allocator = trace->gpu.allocator};
    kt_forget_links(trace);
    for (size_t i = 0; i < KT_COUNT(all); i++) {
        if (status == KT_OK)
            status = pack(encoder, &reader, &all[i], &packed);
        kt_array_free(&all[i]);
    }
    if (status == KT_OK)
        status = kt_encode_end(encoder, trace, &packed);
    if (status == KT_OK)
        status = kt_reader_feed(&reader, packed.bytes, packed.size);
    kt_encoder_destroy(encoder);
    kt_buffer_free(&packed);
    return kt_reader_close(&reader, status);
}

static void shift_chunks(kt_source *source)
{
    KT_EACH(entry, &source->index.chunks) {
        bool is_known = entry->origin.process != KT_NONE;
        entry->start_ns =
            is_known ? kt_clamp_time(entry->start_ns + source->shifts[entry->origin.process]) : -KT_TIME_LIMIT_NS;
        entry->end_ns =
            is_known ? kt_clamp_time(entry->end_ns + source->shifts[entry->origin.process]) : KT_TIME_LIMIT_NS;
    }
}

/* A chunk's times cover its marks too, so they only say which chunks could hold the first span or the last. */
static kt_status find_extent(kt_source *source)
{
    kt_trace scratch = kt_trace_sharing(source->trace);
    scratch.start_ns = INT64_MAX;
    scratch.end_ns = INT64_MIN;
    kt_unpacker unpacker = {.source = source, .decoder.keeps_links = true};
    kt_status status = KT_OK;
    size_t count = source->index.chunks.count;
    for (size_t i = 0; i < 2 * count && (status == KT_OK || status == KT_ERROR_FORMAT); i++) {
        const kt_indexed_chunk *entry = &source->index.chunks.items[i < count ? i : 2 * count - 1 - i];
        if (i < count ? entry->start_ns >= scratch.start_ns : entry->end_ns <= scratch.end_ns)
            continue;
        scratch.gpu.count = scratch.host.count = scratch.marks.count = 0;
        status = kt_unpack(&unpacker, entry, &scratch);
        kt_widen_extent(&scratch);
    }
    if (scratch.start_ns <= scratch.end_ns) {
        source->trace->start_ns = scratch.start_ns;
        source->trace->end_ns = scratch.end_ns;
    }
    kt_unpacker_free(&unpacker);
    kt_trace_free_events(&scratch);
    return status == KT_ERROR_FORMAT ? KT_OK : status;
}

/* Returns the events of all the chunks that the range wants. */
static uint64_t count_events(kt_source *source)
{
    uint64_t wanted_count = source->event_count = 0;
    KT_EACH(entry, &source->index.chunks) {
        source->event_count += kt_is_near_range(source, entry) ? entry->event_count : 0;
        wanted_count += kt_source_wants(source, entry) ? entry->event_count : 0;
    }
    return wanted_count;
}

void kt_source_narrow(kt_source *source, int64_t from_ns, int64_t to_ns)
{
    int64_t start_ns = source->trace->start_ns;
    source->from_ns = from_ns ? kt_clamp_time(start_ns + kt_clamp_time(from_ns)) : -KT_TIME_LIMIT_NS;
    source->to_ns = to_ns ? kt_clamp_time(start_ns + kt_clamp_time(to_ns)) : KT_TIME_LIMIT_NS;
    count_events(source);
}

/* Takes each chunk's events to be spread evenly over its time. */
static double events_before(const kt_source *source, int64_t time_ns)
{
    double count = 0;
    KT_EACH(entry, &source->index.chunks)
        if (time_ns > entry->start_ns)
            count +=
                entry->event_count *
                fmin((double)(time_ns - entry->start_ns) / ((double)entry->end_ns - (double)entry->start_ns + 1), 1);
    return count;
}

kt_source kt_glance_at(const kt_source *source, double share, size_t event_count)
{
    int64_t low = KT_MAX(source->from_ns, source->trace->start_ns);
    int64_t high = KT_MIN(source->to_ns, source->trace->end_ns);
    double first = events_before(source, low);
    double wanted = first + share * (events_before(source, high) - first - (double)event_count);
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (events_before(source, middle) < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    kt_source glance = *source;
    glance.from_ns = low;
    glance.is_glance = true;
    glance.whole_events = 0;
    glance.notes = NULL;
    return glance;
}

static kt_status note_damage(kt_source *source, const kt_indexed_chunk *entry)
{
    return kt_trace_add_note(source->trace, true, "%s is damaged: %" PRIu32 " bytes could not be read.",
                             source->index.inputs.items[entry->input].path, entry->size);
}

static kt_status unpack_all(kt_source *source)
{
    kt_unpacker unpacker = {.source = source};
    kt_status status = KT_OK;
    KT_EACH(entry, &source->index.chunks) {
        if (status == KT_OK && kt_source_wants(source, entry))
            status = kt_unpack(&unpacker, entry, source->trace);
        if (status == KT_ERROR_FORMAT)
            status = note_damage(source, entry);
    }
    kt_unpacker_free(&unpacker);
    kt_index_free(&source->index);
    KT_TRY(status);
    KT_TRY(kt_finish_events(source->trace));
    return source->interpret ? source->interpret(source->trace) : KT_OK;
}

static kt_status choose_sizes(kt_source *source, bool must_be_whole)
{
    source->whole_events = must_be_whole ? SIZE_MAX : WHOLE_EVENTS;
    source->shard_events = SHARD_EVENTS;
    const char *stated = getenv("KERNTIME_SHARD_EVENTS");
    if (must_be_whole || !stated || !*stated)
        return KT_OK;
    char *end;
    long long count = strtoll(stated, &end, 10);
    if (*end || count < FEWEST_SHARD_EVENTS || count > UINT32_MAX)
        return kt_fail(KT_ERROR_ARGUMENT, "KERNTIME_SHARD_EVENTS must be a number from %d to %" PRIu32 ", not '%s'",
                       FEWEST_SHARD_EVENTS, UINT32_MAX, stated);
    source->whole_events = source->shard_events = (size_t)count;
    return KT_OK;
}

/* From here on every chunk finds what it defines in the trace, which no longer changes. */
static kt_status seal(kt_source *source, const kt_source_desc *desc)
{
    kt_trace *trace = source->trace;
    source->damage_note = kt_add_string(&trace->tables, "Part of the trace is damaged, and could not be read.");
    if (source->damage_note == KT_NONE)
        return kt_fail_memory();
    if (desc->rename)
        KT_TRY(desc->rename(&trace->tables, &source->renaming));
    KT_TRY(kt_finish_definitions(trace, &source->shifts));
    if (source->shifts)
        shift_chunks(source);
    kt_settle_events(source, trace, (kt_event_counts){0});
    trace->is_sealed = true;
    return KT_OK;
}

kt_status kt_source_open(kt_source *source, const kt_source_desc *desc)
{
    source->interpret = desc->interpret;
    KT_TRY(choose_sizes(source, desc->must_be_whole));
    bool has_range = source->index.chunks.count && (desc->from_ns || desc->to_ns);
    size_t imported_count = kt_total_of(kt_event_counts_of(source->trace));
    if (!has_range && count_events(source) + imported_count / IMPORTED_FACTOR <= source->whole_events) {
        KT_TRY(seal(source, desc));
        KT_TRY(unpack_all(source));
        kt_source_narrow(source, desc->from_ns, desc->to_ns);
        return KT_OK;
    }
    KT_TRY(kt_source_pack(source));
    KT_TRY(seal(source, desc));
    KT_TRY(find_extent(source));
    kt_source_narrow(source, desc->from_ns, desc->to_ns);
    source->is_long = count_events(source) > source->whole_events;
    if (source->is_long)
        return KT_OK;
    kt_trace extent = *source->trace;
    KT_TRY(unpack_all(source));
    source->trace->start_ns = extent.start_ns;
    source->trace->end_ns = extent.end_ns;
    return KT_OK;
}

/* Another process's chunk may still have marks that belong to none. */
static kt_status choose_chunks(const kt_source *source, kt_source *view)
{
    const kt_translation *translation = &view->translation;
    bool *is_kept = kt_allocate(NULL, source->trace->processes.count + 1, sizeof *is_kept);
    bool is_good = is_kept;
    for (size_t track = 1; is_good && track < source->trace->tracks.count; track++)
        is_kept[source->trace->tracks.items[track].process] |= translation->tracks.items[track] != KT_NONE;
    for (size_t i = 0; is_good && i < source->index.chunks.count; i++) {
        kt_indexed_chunk entry = source->index.chunks.items[i];
        entry.start_ns = kt_clamp_time(entry.start_ns + translation->shift_ns);
        entry.end_ns = kt_clamp_time(entry.end_ns + translation->shift_ns);
        if (!entry.origin.has_one_process || is_kept[entry.origin.process] ||
            (entry.is_lasting && translation->tracks.items[0] != KT_NONE))
            is_good = kt_array_push(&view->index.chunks, entry);
    }
    kt_free(NULL, is_kept);
    return is_good ? KT_OK : kt_fail_memory();
}

kt_status kt_source_view(const kt_source *source, kt_translation translation, kt_trace *trace, kt_source *view)
{
    *view = *source;
    view->trace = trace;
    view->translation = translation;
    view->damage_note = translation.strings.items[source->damage_note];
    view->index.chunks.items = NULL;
    view->index.chunks.count = view->index.chunks.capacity = 0;
    KT_TRY(choose_chunks(source, view));
    count_events(view);
    return find_extent(view);
}

void kt_view_free(kt_source *view)
{
    kt_array_free(&view->index.chunks);
    kt_array_free(&view->translation.tracks);
    kt_array_free(&view->translation.strings);
    kt_array_free(&view->translation.details);
}
