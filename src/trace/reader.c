#include "trace/reader.h"

#include "base/hash.h"

#include <errno.h>
#include <inttypes.h>

bool kt_looks_like_ktrace(const void *bytes, size_t size)
{
    return size && memcmp(bytes, KT_CHUNK_MARKER, KT_MIN(size, KT_CHUNK_MARKER_SIZE)) == 0;
}

static kt_status count_chunk(kt_reader *reader, const kt_chunk_header *header, uint32_t track)
{
    uint64_t place = kt_map_get(&reader->stream_places, header->stream);
    if (!place) {
        place = reader->streams.count + 1;
        if (!kt_array_push(&reader->streams, (kt_stream_seen){.lowest = UINT64_MAX}) ||
            !kt_map_put(&reader->stream_places, header->stream, place))
            return kt_fail_memory();
    }
    kt_stream_seen *stream = &reader->streams.items[place - 1];
    stream->lowest = KT_MIN(stream->lowest, header->sequence);
    stream->highest = KT_MAX(stream->highest, header->sequence);
    stream->flags |= header->flags;
    stream->track = track ? track : stream->track;
    stream->count++;
    return KT_OK;
}

/* `thread` gets the track of a thread that the chunk has events of, if there is one. */
static kt_status take_events(kt_reader *reader, const kt_chunk *chunk, uint32_t *thread)
{
    const char *payload = chunk->bytes + KT_CHUNK_HEADER_SIZE;
    if (reader->index) {
        kt_chunk_origin origin;
        KT_TRY(kt_define_chunk(&reader->decoder, &chunk->header, payload, reader->trace, &origin));
        *thread = origin.thread;
        return chunk->header.event_count ? kt_index_add(reader->index, chunk, origin) : KT_OK;
    }
    const kt_events *host = &reader->trace->host;
    size_t host_count = host->count;
    KT_TRY(kt_decode_chunk(&reader->decoder, &chunk->header, payload, reader->trace));
    *thread = host->count > host_count ? kt_array_last(host)->track : 0;
    return KT_OK;
}

static kt_status take_chunk(kt_reader *reader, const kt_chunk *chunk)
{
    const kt_chunk_header *header = &chunk->header;
    if (header->version > KT_FORMAT_VERSION) {
        reader->newer_count++;
        return KT_OK;
    }
    reader->chunk_count++;
    uint64_t identity = kt_hash_mix(0, header->stream) + header->sequence;
    if (kt_map_get(&reader->chunks_seen, identity))
        return KT_OK;
    uint32_t track = 0;
    kt_status status = header->kind == KT_CHUNK_EVENTS ? take_events(reader, chunk, &track) : KT_OK;
    if (status == KT_ERROR_FORMAT) {
        reader->scanner.damaged_bytes += chunk->size;
        reader->chunk_count--;
        return KT_OK;
    }
    KT_TRY(status);
    return kt_map_put(&reader->chunks_seen, identity, 1) ? count_chunk(reader, header, track) : kt_fail_memory();
}

static kt_status take_chunks(kt_reader *reader, bool is_at_end)
{
    for (kt_chunk chunk; kt_scanner_next(&reader->scanner, is_at_end, &chunk);)
        KT_TRY(take_chunk(reader, &chunk));
    return KT_OK;
}

kt_status kt_reader_feed(kt_reader *reader, const void *bytes, size_t size)
{
    KT_TRY(kt_scanner_feed(&reader->scanner, bytes, size));
    return take_chunks(reader, false);
}

static kt_status judge_input(const kt_reader *reader, const char *name)
{
    const kt_scanner *scanner = &reader->scanner;
    if (!reader->chunk_count && reader->newer_count)
        return kt_fail(KT_ERROR_UNSUPPORTED, "%s was written by a newer kerntime; upgrade to read it", name);
    if (!reader->chunk_count && scanner->damaged_bytes)
        return kt_fail(KT_ERROR_FORMAT, "%s is not a kerntime trace, or is damaged throughout", name);
    if (!reader->chunk_count && !scanner->cut_bytes)
        return kt_fail(KT_ERROR_FORMAT, "%s is empty", name);
    if (reader->newer_count)
        KT_TRY(kt_trace_add_note(reader->trace, true, "Part of %s needs a newer kerntime and was left out.", name));
    if (scanner->damaged_bytes)
        KT_TRY(kt_trace_add_note(reader->trace, true, "%s is damaged: %" PRIu64 " bytes could not be read.", name,
                                 scanner->damaged_bytes));
    if (scanner->cut_bytes && !reader->is_live)
        KT_TRY(kt_trace_add_note(reader->trace, true, "%s is cut short; every whole chunk of it was read.", name));
    return KT_OK;
}

kt_status kt_reader_end_input(kt_reader *reader, const char *name)
{
    kt_status status = take_chunks(reader, true);
    if (status == KT_OK)
        status = judge_input(reader, name);
    kt_scanner_free(&reader->scanner);
    reader->chunk_count = reader->newer_count = 0;
    return status;
}

kt_status kt_reader_read_file(kt_reader *reader, const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return kt_fail(KT_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    kt_status status = KT_OK;
    char block[32 << 10];
    for (size_t size; status == KT_OK && (size = fread(block, 1, sizeof block, file)) > 0;)
        status = kt_reader_feed(reader, block, size);
    if (status == KT_OK && ferror(file))
        status = kt_fail(KT_ERROR_IO, "%s", strerror(errno));
    (void)fclose(file);
    if (status != KT_OK)
        return kt_fail(status, "cannot read %s: %s", path, kt_last_error());
    return kt_reader_end_input(reader, path);
}

/* Where ranks share a trace, a note on one of its tracks says which of them it was. */
static kt_status note_unfinished_rank(kt_trace *trace, uint32_t track)
{
    if (!track || trace->processes.count < 2 || trace->processes.items[trace->tracks.items[track].process].rank < 0)
        return KT_OK;
    KT_TRY(kt_trace_add_note(trace, true, "A process ended without closing its trace."));
    kt_array_last(&trace->marks)->track = track & (KT_TRACK_LIMIT - 1);
    return KT_OK;
}

static kt_status note_streams(const kt_reader *reader)
{
    uint64_t missing = 0;
    bool has_wrapped = false;
    bool is_unfinished = false;
    KT_EACH(stream, &reader->streams) {
        bool is_ring = stream->flags & KT_CHUNK_RING;
        missing += stream->highest - (is_ring || reader->is_live ? stream->lowest : 0) + 1 - stream->count;
        has_wrapped |= is_ring && stream->lowest;
        is_unfinished |= !(stream->flags & KT_CHUNK_LAST);
        if (!(stream->flags & KT_CHUNK_LAST) && !reader->is_live)
            KT_TRY(note_unfinished_rank(reader->trace, stream->track));
    }
    if (missing)
        KT_TRY(kt_trace_add_note(reader->trace, true, "%" PRIu64 " %s missing from the trace.", missing,
                                 missing == 1 ? "chunk is" : "chunks are"));
    if (has_wrapped)
        KT_TRY(kt_trace_add_note(reader->trace, false, "Only the latest events were kept, in a ring of limited size."));
    if (is_unfinished && !reader->is_live)
        KT_TRY(kt_trace_add_note(reader->trace, true,
                                 "The trace is cut: a process was killed or still running, or the end was lost."));
    if (!missing && (!is_unfinished || reader->is_live))
        return KT_OK;
    uint32_t reason = kt_add_string(&reader->trace->tables, "whatever was in the part that is lost");
    return kt_trace_add_event(reader->trace, &(kt_event){.kind = KT_EVENT_DROPPED, .name = reason, .value = -1});
}

kt_status kt_reader_close(kt_reader *reader, kt_status status)
{
    if (status == KT_OK)
        status = note_streams(reader);
    kt_scanner_free(&reader->scanner);
    kt_decoder_free(&reader->decoder);
    kt_array_free(&reader->streams);
    kt_map_free(&reader->stream_places);
    kt_map_free(&reader->chunks_seen);
    return status;
}
