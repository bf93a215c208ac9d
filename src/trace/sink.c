#include "trace/sink.h"

#include "base/os/format.h"
#include "base/os/process.h"
#include "base/os/system.h"

#include <inttypes.h>

/* A ring is this many files, of which the oldest is removed as a new one starts. */
#define RING_SEGMENTS 8

kt_status kt_expand_output_name(const char *pattern, char path[KT_PATH_SIZE])
{
    char host[256];
    kt_system_host_name(host, sizeof host);
    size_t length = 0;
    path[0] = '\0';
    for (const char *next = pattern; *next && length < KT_PATH_SIZE; next++) {
        char *end = path + length;
        size_t room = KT_PATH_SIZE - length;
        int code = next[0] == '%' && next[1] && strchr("hpr%", next[1]) ? *++next : 0;
        if (code == 'h')
            length += kt_format(end, room, "%s", host);
        else if (code == 'p')
            length += kt_format(end, room, "%" PRIu32, kt_process_id());
        else if (code == 'r')
            length += kt_format(end, room, "%d", KT_MAX(kt_process_rank(), 0));
        else
            length += kt_format(end, room, "%c", *next);
    }
    return length < KT_PATH_SIZE ? KT_OK : kt_fail(KT_ERROR_ARGUMENT, "the output's name is too long");
}

kt_status kt_sink_open_file(kt_sink *sink, const char *pattern, const kt_buffer *chunk)
{
    char path[KT_PATH_SIZE];
    KT_TRY(kt_expand_output_name(pattern, path));
    kt_status status = kt_journal_create(&sink->file, path, chunk->bytes, chunk->size);
    if (status != KT_NOT_READY)
        return status;

    char word[16];
    char other[KT_PATH_SIZE];
    kt_format(word, sizeof word, "%08" PRIx32, (uint32_t)sink->stream);
    kt_insert_word(path, word, other);
    kt_diagnose(sink->diagnostics, KT_DIAGNOSTIC_OUTPUT, "another profiler is writing %s, so this one writes %s", path,
                other);
    return kt_journal_create(&sink->file, other, chunk->bytes, chunk->size);
}

static void name_segment(const kt_sink *sink, uint64_t number, char path[KT_PATH_SIZE])
{
    kt_format(path, KT_PATH_SIZE, "%s/%016" PRIx64 ".%" PRIu64 ".ktrace", sink->session->folder, sink->stream, number);
}

static kt_status write_segment(kt_sink *sink, const kt_buffer *chunk)
{
    uint64_t ring_bytes = sink->session->control->ring_bytes;
    char path[KT_PATH_SIZE];
    if (sink->segment.is_open && ring_bytes && sink->segment_bytes + chunk->size > ring_bytes / RING_SEGMENTS) {
        kt_journal_close(&sink->segment);
        sink->segment_bytes = 0;
        if (++sink->segment_number >= RING_SEGMENTS) {
            name_segment(sink, sink->segment_number - RING_SEGMENTS, path);
            kt_remove_file(path);
        }
    }
    sink->segment_bytes += chunk->size;
    if (sink->segment.is_open)
        return kt_journal_append(&sink->segment, chunk->bytes, chunk->size);
    name_segment(sink, sink->segment_number, path);
    return kt_journal_create(&sink->segment, path, chunk->bytes, chunk->size);
}

static void remember(kt_sink *sink, const kt_buffer *chunk)
{
    if (sink->history[1].error || sink->history[1].size + chunk->size > sink->history_bytes / 2) {
        kt_buffer oldest = sink->history[0];
        sink->has_lost_history |= oldest.size > 0;
        kt_buffer_clear(&oldest);
        sink->history[0] = sink->history[1];
        sink->history[1] = oldest;
    }
    kt_put_bytes(&sink->history[1], chunk->bytes, chunk->size);
}

static void give_up(const kt_sink *sink, kt_journal *journal)
{
    kt_diagnose(sink->diagnostics, KT_DIAGNOSTIC_OUTPUT, "recording stopped, as the trace cannot be written: %s",
                kt_last_error());
    kt_journal_close(journal);
}

void kt_sink_write(kt_sink *sink, const kt_buffer *chunk, bool to_file)
{
    if (to_file && sink->file.is_open && kt_journal_append(&sink->file, chunk->bytes, chunk->size) != KT_OK)
        give_up(sink, &sink->file);
    if (sink->session->control && !sink->has_lost_session && write_segment(sink, chunk) != KT_OK) {
        sink->has_lost_session = true;
        atomic_store(&sink->session->control->has_failed, 1);
        give_up(sink, &sink->segment);
    }
    if (sink->history_bytes)
        remember(sink, chunk);
}

void kt_sink_close(kt_sink *sink)
{
    kt_journal_close(&sink->file);
    kt_journal_close(&sink->segment);
    kt_buffer_free(&sink->history[0]);
    kt_buffer_free(&sink->history[1]);
}
