/* The way of a stream's events: into the backlog, into chunks, and back out of its history. */
#include "base/os/format.h"
#include "trace/reader.h"
#include "trace/stream/state.h"

#define PACKED_LIMIT ((size_t)8 << 20)

void kt_stream_add(kt_stream *stream, const kt_record *record)
{
    if (!kt_stream_is_inherited(stream))
        kt_backlog_add(&stream->backlog, record);
}

void kt_stream_add_call(kt_stream *stream, kt_record *call)
{
    if (!call->end_ns)
        call->end_ns = kt_clock_now_ns(&stream->clock);
    if (!call->stack && stream->stacks.stack_of_call)
        call->stack = stream->stacks.stack_of_call(call->end_ns - call->start_ns);
    kt_stream_add(stream, call);
}

void kt_stream_set_stack_source(kt_stream *stream, kt_stack_source source)
{
    stream->stacks = source;
}

void kt_stream_count(kt_stream *stream, kt_event_kind kind, const char *reason, int64_t count)
{
    if (count && !kt_stream_is_inherited(stream))
        kt_backlog_count(&stream->backlog, (kt_loss){kind, reason, count});
}

void kt_stream_note(kt_stream *stream, bool is_incomplete, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    kt_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    kt_stream_add(stream, &(kt_record){.kind = KT_EVENT_NOTE,
                                       .start_ns = kt_clock_now_ns(&stream->clock),
                                       .value = is_incomplete,
                                       .name = text});
}

/* Needs pack_lock and definitions_lock. */
static kt_status encode(kt_stream *stream, uint8_t flags)
{
    if (!kt_stream_list_tracks(stream))
        return kt_fail_memory();
    kt_trace definitions = *stream->definitions;
    definitions.tracks.items = stream->chunk_tracks.items;
    definitions.tracks.count = stream->chunk_tracks.count;
    const kt_backlog_half *taken = &stream->backlog.taken;
    kt_chunk_content content = {&definitions, &taken->tables, taken->events.items, taken->events.count};
    uint8_t ring = stream->session.control && stream->session.control->ring_bytes ? KT_CHUNK_RING : 0;
    KT_TRY(kt_encode_chunk(stream->encoder, &content, flags | ring, &stream->packed));
    stream->has_new_definitions = false;
    atomic_store(&stream->has_packed, true);
    return KT_OK;
}

kt_status kt_stream_pack(kt_stream *stream, uint8_t flags)
{
    kt_status status = KT_OK;
    kt_lock(&stream->pack_lock);
    if (!stream->has_ended) {
        kt_backlog_take(&stream->backlog, kt_clock_now_ns(&stream->clock));
        size_t count = stream->backlog.taken.events.count;
        kt_lock(&stream->definitions_lock);
        if (count || flags || stream->has_new_definitions)
            status = encode(stream, flags);
        kt_thread_names_sweep(&stream->thread_names, kt_clock_now_ns(&stream->clock));
        kt_unlock(&stream->definitions_lock);
        if (status != KT_OK)
            kt_stream_count(stream, KT_EVENT_DROPPED, "memory ran out", (int64_t)count);
        stream->has_ended = flags & KT_CHUNK_LAST;
    }
    kt_unlock(&stream->pack_lock);
    return status;
}

/* Needs write_lock. */
static void write_packed(kt_stream *stream)
{
    kt_buffer_clear(&stream->writing);
    kt_lock(&stream->pack_lock);
    kt_buffer chunks = stream->packed;
    stream->packed = stream->writing;
    stream->writing = chunks;
    atomic_store(&stream->has_packed, false);
    kt_unlock(&stream->pack_lock);
    if (chunks.size)
        kt_sink_write(&stream->sink, &stream->writing, true);
}

void kt_stream_write_chunk(kt_stream *stream, uint8_t flags)
{
    kt_lock(&stream->write_lock);
    (void)kt_stream_pack(stream, flags);
    write_packed(stream);
    kt_unlock(&stream->write_lock);
}

void kt_stream_flush(kt_stream *stream)
{
    if (!kt_stream_is_inherited(stream))
        kt_stream_write_chunk(stream, 0);
}

/* Past the limit, the caller writes if the disk is free. If it is not, the backlog fills, and counts what it drops. */
static void pack_early(kt_stream *stream)
{
    if (kt_stream_is_inherited(stream))
        return;
    kt_lock(&stream->pack_lock);
    bool is_full = stream->packed.size >= PACKED_LIMIT;
    kt_unlock(&stream->pack_lock);
    if (is_full) {
        if (!kt_try_lock(&stream->write_lock))
            return;
        write_packed(stream);
        kt_unlock(&stream->write_lock);
    }
    (void)kt_stream_pack(stream, 0);
}

void kt_stream_relieve(kt_stream *stream)
{
    if (atomic_load_explicit(&stream->backlog.is_filling, memory_order_relaxed))
        pack_early(stream);
}

void kt_stream_make_room(kt_stream *stream)
{
    if (atomic_load_explicit(&stream->backlog.is_crowded, memory_order_relaxed))
        pack_early(stream);
}

kt_status kt_stream_snapshot(kt_stream *stream, kt_trace **trace)
{
    *trace = NULL;
    if (kt_stream_is_inherited(stream))
        return kt_fail(KT_ERROR_UNSUPPORTED, "a profiler cannot be used in a forked child; create another");
    kt_stream_flush(stream);
    KT_TRY(kt_trace_create(NULL, trace));
    kt_reader reader = {.trace = *trace, .is_live = true};
    kt_status status = KT_OK;
    kt_lock(&stream->write_lock);
    for (size_t i = 0; i < KT_COUNT(stream->sink.history) && status == KT_OK; i++)
        status = kt_reader_feed(&reader, stream->sink.history[i].bytes, stream->sink.history[i].size);
    if (status == KT_OK && stream->sink.has_lost_history)
        status = kt_trace_add_note(*trace, false, "Only the latest events were kept, in a history of limited size.");
    kt_unlock(&stream->write_lock);
    status = kt_reader_close(&reader, status);
    if (status == KT_OK)
        status = kt_trace_finish(*trace);
    if (status != KT_OK) {
        kt_trace_destroy(*trace);
        *trace = NULL;
    }
    return status;
}

void kt_stream_forget_history(kt_stream *stream)
{
    if (kt_stream_is_inherited(stream))
        return;
    kt_stream_flush(stream);
    kt_lock(&stream->write_lock);
    kt_buffer_clear(&stream->sink.history[0]);
    kt_buffer_clear(&stream->sink.history[1]);
    stream->sink.has_lost_history = false;
    kt_unlock(&stream->write_lock);
}
