#include "trace/unpacker.h"

#include "trace/finish.h"

/* Drops all that a chunk added but its lasting marks. */
static void keep_lasting(const kt_source *source, kt_trace *trace, kt_event_counts before)
{
    trace->gpu.count = before.gpu;
    trace->host.count = before.host;
    size_t kept = before.marks;
    for (size_t i = before.marks; i < trace->marks.count; i++) {
        const kt_event *mark = &trace->marks.items[i];
        if (kt_is_lasting(mark->kind) && (mark->kind != KT_EVENT_MEMORY || mark->start_ns <= source->to_ns))
            trace->marks.items[kept++] = *mark;
    }
    trace->marks.count = kept;
}

void kt_rename_operations(kt_trace *trace, size_t first, const kt_renaming *renaming)
{
    for (size_t i = first; i < trace->gpu.count; i++) {
        kt_event *event = &trace->gpu.items[i];
        if (kt_is_operation(event->kind) && event->name < renaming->count)
            event->name = renaming->items[event->name];
    }
}

void kt_settle_events(const kt_source *source, kt_trace *trace, kt_event_counts before)
{
    kt_shift_events(trace, before, source->shifts);
    kt_rename_operations(trace, before.gpu, &source->renaming);
}

static void translate(const kt_translation *translation, kt_events *events, size_t first)
{
    size_t kept = first;
    for (size_t i = first; i < events->count; i++) {
        kt_event event = events->items[i];
        uint32_t track = translation->tracks.items[event.track];
        if (track == KT_NONE)
            continue;
        event.track = track & (KT_TRACK_LIMIT - 1);
        event.name = translation->strings.items[event.name];
        event.detail = translation->details.items[event.detail];
        event.start_ns = kt_clamp_time(event.start_ns + translation->shift_ns);
        if (kt_has_span(event.kind))
            event.end_ns = kt_clamp_time(event.end_ns + translation->shift_ns);
        events->items[kept++] = event;
    }
    events->count = kept;
}

static kt_status decode(kt_unpacker *unpacker, const kt_chunk *chunk, kt_trace *into)
{
    kt_event_counts before = kt_event_counts_of(into);
    unpacker->decoder.packed_bytes = unpacker->decoder.unpacked_bytes = 0; /* the index has checked their ratio */
    KT_TRY(kt_decode_chunk(&unpacker->decoder, &chunk->header, chunk->bytes + KT_CHUNK_HEADER_SIZE, into));
    kt_settle_events(unpacker->source, into, before);
    return KT_OK;
}

static kt_status decode_translating(kt_unpacker *unpacker, const kt_chunk *chunk, kt_trace *into)
{
    const kt_translation *translation = &unpacker->source->translation;
    kt_event_counts before = kt_event_counts_of(into);
    kt_trace original = kt_trace_sharing(translation->from);
    original.gpu = into->gpu;
    original.host = into->host;
    original.marks = into->marks;
    kt_status status = decode(unpacker, chunk, &original);
    into->gpu = original.gpu;
    into->host = original.host;
    into->marks = original.marks;
    translate(translation, &into->gpu, before.gpu);
    translate(translation, &into->host, before.host);
    translate(translation, &into->marks, before.marks);
    return status;
}

kt_status kt_unpack(kt_unpacker *unpacker, const kt_indexed_chunk *entry, kt_trace *into)
{
    const kt_source *source = unpacker->source;
    kt_event_counts before = kt_event_counts_of(into);
    kt_chunk chunk;
    KT_TRY(kt_index_read(&source->index, entry, &unpacker->reader, &chunk));
    KT_TRY((source->translation.from ? decode_translating : decode)(unpacker, &chunk, into));
    if (!kt_is_near_range(source, entry))
        keep_lasting(source, into, before);
    return KT_OK;
}

void kt_unpacker_free(kt_unpacker *unpacker)
{
    kt_index_reader_free(&unpacker->reader);
    kt_decoder_free(&unpacker->decoder);
}
