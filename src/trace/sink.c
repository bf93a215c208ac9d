#include "trace/sink.h"

#include "base/os/format.h"
#include "base/os/process.h"
#include "base/os/system.h"
#include "trace/earlier.h"

#include <inttypes.h>

/* A ring is this many files, of which the oldest is removed as a new one starts. */
#define RING_SEGMENTS 8

#define FOLDER_PATIENCE_NS (2 * KT_SECOND)

/* What a job of the sink's aside is given. */
typedef struct errand {
    kt_sink *sink;
    const kt_buffer *chunk;
    const char *pattern, *path;
} errand;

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

bool kt_pattern_has(const char *pattern, char code)
{
    for (const char *at = pattern; (at = strchr(at, '%')) && at[1]; at += 2)
        if (at[1] == code)
            return true;
    return false;
}

static kt_status take_name(const errand *errand)
{
    kt_sink *sink = errand->sink;
    const char *path = errand->path;
    if (kt_is_being_written(path))
        return KT_NOT_READY;
    int64_t run = kt_run_of_trace(path);
    if (run == sink->run)
        return kt_journal_continue(&sink->file, path, errand->chunk->bytes, errand->chunk->size);
    char kept[KT_PATH_SIZE];
    KT_TRY(kt_check_trace_name(path));
    kt_keep_stale_ranks(errand->pattern, path, sink->run);
    KT_TRY(kt_keep_trace(path, kept));
    kt_keep_files_beside(path, run);
    return kt_journal_create(&sink->file, path, errand->chunk->bytes, errand->chunk->size);
}

/* Holding the folder makes the checks and the taking one step for writers that start together. */
static kt_status open_file(void *user)
{
    const errand *errand = user;
    if (kt_is_written_in_place(errand->path))
        return kt_journal_continue(&errand->sink->file, errand->path, errand->chunk->bytes, errand->chunk->size);
    kt_folder_lock lock;
    kt_lock_folder_of(errand->path, FOLDER_PATIENCE_NS, &lock); /* without it, the race is only narrow */
    kt_status status = take_name(errand);
    kt_unlock_folder(&lock);
    return status;
}

static kt_status create_file(void *user)
{
    const errand *errand = user;
    return kt_journal_create(&errand->sink->file, errand->path, errand->chunk->bytes, errand->chunk->size);
}

kt_status kt_sink_open_file(kt_sink *sink, const char *pattern, const kt_buffer *chunk)
{
    char path[KT_PATH_SIZE];
    KT_TRY(kt_expand_output_name(pattern, path));
    kt_status status = kt_aside_run(&sink->aside, open_file, &(errand){sink, chunk, pattern, path});
    if (status != KT_NOT_READY)
        return status;

    char other[KT_PATH_SIZE];
    kt_name_file_beside(path, (uint32_t)sink->stream, other);
    kt_diagnose(sink->diagnostics, KT_DIAGNOSTIC_OUTPUT, "another profiler is writing %s, so this one writes %s", path,
                other);
    return kt_aside_run(&sink->aside, create_file, &(errand){sink, chunk, pattern, other});
}

static void name_segment(const kt_sink *sink, uint64_t number, char path[KT_PATH_SIZE])
{
    kt_format(path, KT_PATH_SIZE, "%s/%016" PRIx64 ".%" PRIu64 ".ktrace", sink->session->folder, sink->stream, number);
}

static kt_status write_segment(void *user)
{
    kt_sink *sink = ((errand *)user)->sink;
    const kt_buffer *chunk = ((errand *)user)->chunk;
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

static kt_status write_file(void *user)
{
    const errand *errand = user;
    return kt_journal_append(&errand->sink->file, errand->chunk->bytes, errand->chunk->size);
}

static kt_status close_journal(void *journal)
{
    kt_journal_close(journal);
    return KT_OK;
}

static void close_aside(kt_sink *sink, kt_journal *journal)
{
    if (journal->is_open)
        (void)kt_aside_run(&sink->aside, close_journal, journal);
}

static void give_up(kt_sink *sink, kt_journal *journal)
{
    kt_diagnose(sink->diagnostics, KT_DIAGNOSTIC_OUTPUT, "recording stopped, as the trace cannot be written: %s",
                kt_last_error());
    close_aside(sink, journal);
}

void kt_sink_write(kt_sink *sink, const kt_buffer *chunk, bool to_file)
{
    errand errand = {.sink = sink, .chunk = chunk};
    if (to_file && sink->file.is_open && kt_aside_run(&sink->aside, write_file, &errand) != KT_OK)
        give_up(sink, &sink->file);
    if (sink->session->control && !sink->has_lost_session &&
        kt_aside_run(&sink->aside, write_segment, &errand) != KT_OK) {
        sink->has_lost_session = true;
        atomic_store(&sink->session->control->has_failed, 1);
        give_up(sink, &sink->segment);
    }
    if (sink->history_bytes)
        remember(sink, chunk);
}

void kt_sink_close(kt_sink *sink)
{
    close_aside(sink, &sink->file);
    close_aside(sink, &sink->segment);
    kt_aside_stop(&sink->aside);
    kt_buffer_free(&sink->history[0]);
    kt_buffer_free(&sink->history[1]);
}
