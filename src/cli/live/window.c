#include "cli/live/window.h"

#include "analysis/model/interpret.h"
#include "base/hash.h"
#include "cli/os/files.h"
#include "cli/recording/parts.h"
#include "import/names.h"
#include "trace/reader.h"

/* A busier program gets a shorter window, so that each analysis stays quick. */
#define EVENT_LIMIT ((size_t)400000)
#define BYTE_LIMIT ((size_t)32 << 20)
#define CHUNK_LIMIT ((size_t)4096)

/* A value in window->streams is the stream's offset to the wall clock, with these as its last bits. */
enum {
    STREAM_IS_KNOWN = 1,
    STREAM_HAS_ENDED = 2,
    STREAM_BITS = 3,
};

static void forget_old_chunks(cli_window *window)
{
    while (window->chunks.count > 1) {
        cli_held_chunk *oldest = window->chunks.items;
        KT_EACH(chunk, &window->chunks)
            oldest = chunk->end_ns < oldest->end_ns ? chunk : oldest;
        bool is_full =
            window->event_count > EVENT_LIMIT || window->bytes > BYTE_LIMIT || window->chunks.count > CHUNK_LIMIT;
        if (!is_full && (uint64_t)window->newest_ns - (uint64_t)oldest->end_ns <= (uint64_t)window->length_ns)
            return;
        window->event_count -= oldest->event_count;
        window->bytes -= oldest->size;
        kt_free(NULL, oldest->bytes);
        *oldest = window->chunks.items[--window->chunks.count];
    }
}

static kt_status track_stream(cli_window *window, const kt_chunk *chunk, uint64_t *wall_offset_ns)
{
    uint64_t stream = kt_map_get(&window->streams, chunk->header.stream);
    if (!stream) {
        stream = ((uint64_t)cli_origin_of(&window->decoder, chunk).wall_offset_ns & ~(uint64_t)STREAM_BITS) |
                 STREAM_IS_KNOWN;
        window->unfinished_streams++;
    }
    if ((chunk->header.flags & KT_CHUNK_LAST) && !(stream & STREAM_HAS_ENDED)) {
        stream |= STREAM_HAS_ENDED;
        window->unfinished_streams--;
    }
    *wall_offset_ns = stream & ~(uint64_t)STREAM_BITS;
    return kt_map_put(&window->streams, chunk->header.stream, stream) ? KT_OK : kt_fail_memory();
}

static kt_status hold_chunk(void *user, const kt_chunk *chunk)
{
    cli_window *window = user;
    uint64_t wall_offset_ns;
    KT_TRY(track_stream(window, chunk, &wall_offset_ns));
    if (!chunk->header.event_count)
        return KT_OK;
    cli_held_chunk held = {
        .bytes = kt_reallocate(NULL, NULL, chunk->size),
        .size = chunk->size,
        .event_count = chunk->header.event_count,
        .end_ns = (int64_t)((uint64_t)chunk->header.end_ns + wall_offset_ns),
    };
    if (!held.bytes || !kt_array_push(&window->chunks, held)) {
        kt_free(NULL, held.bytes);
        return kt_fail_memory();
    }
    memcpy(held.bytes, chunk->bytes, chunk->size);
    window->newest_ns = window->chunks.count > 1 ? KT_MAX(window->newest_ns, held.end_ns) : held.end_ns;
    window->event_count += held.event_count;
    window->bytes += held.size;
    window->has_changed = true;
    forget_old_chunks(window);
    return KT_OK;
}

static kt_status follow_file(void *user, const char *path)
{
    cli_window *window = user;
    cli_file_facts facts = cli_examine_file(path);
    char start[KT_CHUNK_HEADER_SIZE + 1];
    size_t size = facts.is_regular ? kt_read_start(path, start, sizeof start) : 0;
    if (size < KT_CHUNK_HEADER_SIZE || !kt_looks_like_ktrace(start, size))
        return KT_OK;

    /* The first header has a random id in it, so a file that is replaced becomes another. */
    uint64_t file = kt_hash_mix(kt_hash_text(path), kt_hash_bytes(start, size));
    uint64_t known = kt_map_get(&window->earlier_offsets, file);
    cli_cursor cursor = {.offset = known ? (int64_t)known - 1 : 0};
    window->has_writer |= kt_is_being_written(path);
    if (cursor.offset < facts.size)
        KT_TRY(cli_visit_part(path, &cursor, hold_chunk, window));
    window->has_met_damage |= cursor.has_met_damage;
    return kt_map_put(&window->offsets, file, (uint64_t)cursor.offset + 1) ? KT_OK : kt_fail_memory();
}

kt_status cli_window_follow(cli_window *window)
{
    kt_map_free(&window->earlier_offsets);
    window->earlier_offsets = window->offsets;
    window->offsets = (kt_map){0};
    window->has_changed = window->has_writer = false;
    if (!kt_is_folder(window->path))
        return follow_file(window, window->path);
    kt_status status = kt_list_folder(window->path, follow_file, window);
    return kt_is_folder(window->path) ? status : KT_OK;
}

kt_status cli_window_trace(const cli_window *window, kt_trace **trace)
{
    KT_TRY(kt_trace_create(NULL, trace));
    kt_reader reader = {.trace = *trace, .is_live = true};
    kt_status status = KT_OK;
    for (size_t i = 0; i < window->chunks.count && status == KT_OK; i++)
        status = kt_reader_feed(&reader, window->chunks.items[i].bytes, window->chunks.items[i].size);
    KT_TRY(kt_reader_close(&reader, status));
    KT_TRY(kt_demangle_operations(*trace));
    KT_TRY(kt_trace_finish(*trace));
    return kt_interpret(*trace);
}

void cli_window_free(cli_window *window)
{
    KT_EACH(chunk, &window->chunks)
        kt_free(NULL, chunk->bytes);
    kt_array_free(&window->chunks);
    kt_map_free(&window->offsets);
    kt_map_free(&window->earlier_offsets);
    kt_map_free(&window->streams);
    kt_decoder_free(&window->decoder);
}

bool cli_can_follow(const char *path)
{
    char start[KT_CHUNK_MARKER_SIZE + 1];
    if (!cli_examine_file(path).is_regular)
        return false;
    size_t size = kt_read_start(path, start, sizeof start);
    return size ? kt_looks_like_ktrace(start, size) : cli_examine_file(path).size == 0;
}
