#include "cli/recording/join.h"

#include "cli/recording/parts.h"
#include "cli/symbols/naming.h"
#include "trace/decoder.h"
#include "trace/encoder.h"

#include <stdlib.h>

/* What a ring leaves for the notes that follow its chunks. */
#define NOTE_BYTES 1024

typedef struct entry {
    uint64_t stream, sequence;
    int64_t time_ns; /* never less than that of the stream's chunk before it */
    int64_t size;
} entry;

typedef struct joiner {
    kt_buffer *out;
    cli_joined *joined;
    kt_decoder decoder;
    cli_namer *namer;

    int64_t capture_ns;
    bool is_ring, has_overflowed, has_failed;
    KT_ARRAY(entry) entries;
    kt_map first_kept, last_kept; /* by stream, one more than a sequence number */
} joiner;

static kt_status index_chunk(void *user, const kt_chunk *chunk)
{
    joiner *joiner = user;
    const kt_chunk_header *header = &chunk->header;
    entry added = {header->stream, header->sequence, header->event_count ? header->end_ns : INT64_MIN,
                   (int64_t)cli_name_chunk(joiner->namer, chunk).size};
    const entry *before = joiner->entries.count ? kt_array_last(&joiner->entries) : NULL;
    if (before && before->stream == added.stream)
        added.time_ns = KT_MAX(added.time_ns, before->time_ns);
    return kt_array_push(&joiner->entries, added) ? KT_OK : kt_fail_memory();
}

static int newest_first(const void *left, const void *right)
{
    const entry *one = left;
    const entry *other = right;
    if (one->time_ns != other->time_ns)
        return one->time_ns > other->time_ns ? -1 : 1;
    return (one->sequence < other->sequence) - (one->sequence > other->sequence);
}

/* Every stream loses its past up to the same moment, and none gets a gap. */
static kt_status choose_latest(joiner *joiner, int64_t ring_bytes)
{
    if (joiner->entries.count)
        qsort(joiner->entries.items, joiner->entries.count, sizeof(entry), newest_first);
    int64_t kept_bytes = NOTE_BYTES;
    KT_EACH(entry, &joiner->entries) {
        if (joiner->capture_ns && entry->time_ns < joiner->capture_ns)
            break;
        /* A ring that is smaller than a chunk is exceeded rather than left empty. */
        joiner->has_overflowed = kept_bytes + entry->size > ring_bytes && kept_bytes > ring_bytes / 4;
        if (joiner->has_overflowed)
            break;
        kept_bytes += entry->size;
        bool is_known = kt_map_get(&joiner->last_kept, entry->stream);
        if (!kt_map_put(&joiner->first_kept, entry->stream, entry->sequence + 1) ||
            (!is_known && !kt_map_put(&joiner->last_kept, entry->stream, entry->sequence + 1)))
            return kt_fail_memory();
    }
    return KT_OK;
}

static bool is_kept(const joiner *joiner, const kt_chunk_header *header)
{
    return !joiner->is_ring || (header->sequence + 1 >= kt_map_get(&joiner->first_kept, header->stream) &&
                                header->sequence + 1 <= kt_map_get(&joiner->last_kept, header->stream));
}

/* Unpacks chunks only until one has GPU work, and keeps none of their events but the notes. */
static kt_status look_for_work(void *user, const kt_chunk *chunk)
{
    joiner *joiner = user;
    if (joiner->joined->has_gpu_work)
        return KT_NOT_READY;
    joiner->joined->cut_count += (chunk->header.sequence == 0) - ((chunk->header.flags & KT_CHUNK_LAST) != 0);
    if (!is_kept(joiner, &chunk->header) || chunk->header.kind != KT_CHUNK_EVENTS ||
        chunk->header.version > KT_FORMAT_VERSION)
        return KT_OK;
    cli_joined *joined = joiner->joined;
    kt_trace *trace = joined->evidence;
    size_t notes = trace->marks.count;
    kt_status status = kt_decode_chunk(&joiner->decoder, &chunk->header, chunk->bytes + KT_CHUNK_HEADER_SIZE, trace);
    joined->has_gpu_work = trace->gpu.count > 0;
    KT_EACH(event, &trace->host)
        joined->has_host_scopes |= !kt_is_call(event->kind) && event->kind != KT_EVENT_OVERHEAD;
    for (size_t i = notes; i < trace->marks.count; i++) {
        kt_event mark = trace->marks.items[i];
        if (mark.kind >= KT_EVENT_DROPPED && mark.kind <= KT_EVENT_NOTE)
            trace->marks.items[notes++] = mark;
    }
    trace->marks.count = notes;
    trace->host.count = 0;
    return status == KT_ERROR_MEMORY ? status : KT_OK; /* a chunk that cannot be read is still worth keeping */
}

/* The first gets the flags. */
static void put_chunks(const joiner *joiner, const char *bytes, size_t size, uint8_t flags)
{
    kt_chunk_header header;
    unsigned char marked[KT_CHUNK_HEADER_SIZE];
    size_t done = 0;
    if (joiner->has_failed && !joiner->joined->bytes)
        flags |= KT_CHUNK_FAILED;
    if (flags && kt_chunk_header_read((const unsigned char *)bytes, &header)) {
        header.flags |= flags;
        kt_chunk_header_write(&header, marked);
        kt_put_bytes(joiner->out, marked, done = sizeof marked);
    }
    kt_put_bytes(joiner->out, bytes + done, size - done);
    joiner->joined->bytes += (int64_t)size;
}

static kt_status copy_chunk(void *user, const kt_chunk *chunk)
{
    const joiner *joiner = user;
    if (!is_kept(joiner, &chunk->header))
        return KT_OK;
    kt_chunk named = cli_name_chunk(joiner->namer, chunk);
    bool ends_capture =
        joiner->capture_ns && chunk->header.sequence + 1 == kt_map_get(&joiner->last_kept, chunk->header.stream);
    put_chunks(joiner, named.bytes, named.size, ends_capture ? KT_CHUNK_LAST : 0);
    joiner->joined->chunks++;
    return joiner->out->error ? kt_buffer_finish(joiner->out) : KT_OK;
}

/* A reader sees that a ring has turned from a stream that lacks its start, but not from one that is gone whole. */
static bool hides_overflow(const joiner *joiner)
{
    KT_EACH(entry, &joiner->entries)
        if (kt_map_get(&joiner->first_kept, entry->stream) > 1)
            return false;
    return joiner->has_overflowed;
}

static kt_status append_notes(const joiner *joiner, const char *note)
{
    kt_trace *notes;
    KT_TRY(kt_trace_create(NULL, &notes));
    kt_status status = note ? kt_trace_add_note(notes, true, "%s", note) : KT_OK;
    if (status == KT_OK && hides_overflow(joiner))
        status = kt_trace_add_note(notes, false, "Only the latest processes were kept, in a ring of limited size.");
    if (status == KT_OK)
        status = kt_trace_finish(notes);
    kt_buffer chunks = {0};
    if (status == KT_OK && (notes->marks.count || !joiner->joined->chunks))
        status = kt_encode_trace(notes, &chunks);
    if (status == KT_OK && chunks.size)
        put_chunks(joiner, chunks.bytes, chunks.size, 0);
    kt_buffer_free(&chunks);
    kt_trace_destroy(notes);
    return status;
}

static kt_status join(joiner *joiner, const cli_join_desc *desc)
{
    KT_TRY(kt_trace_create(NULL, &joiner->joined->evidence));
    if (joiner->is_ring) {
        KT_TRY(cli_visit_parts(desc->folder, index_chunk, joiner));
        KT_TRY(choose_latest(joiner, desc->ring_bytes));
    }
    KT_TRY(cli_visit_parts(desc->folder, look_for_work, joiner));
    joiner->has_failed = desc->has_failed || !joiner->joined->has_gpu_work;
    KT_TRY(cli_visit_parts(desc->folder, copy_chunk, joiner));
    return append_notes(joiner, desc->note);
}

kt_status cli_join(const cli_join_desc *desc, kt_buffer *out, cli_joined *joined)
{
    *joined = (cli_joined){0};
    joiner joiner = {.out = out, .joined = joined, .capture_ns = desc->capture_ns, .is_ring = desc->ring_bytes > 0};
    kt_status status = cli_namer_create(desc->root, desc->home, &joiner.namer);
    if (status == KT_OK)
        status = join(&joiner, desc);
    cli_namer_destroy(joiner.namer);
    kt_decoder_free(&joiner.decoder);
    kt_array_free(&joiner.entries);
    kt_map_free(&joiner.first_kept);
    kt_map_free(&joiner.last_kept);
    return status;
}
