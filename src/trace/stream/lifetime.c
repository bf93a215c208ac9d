/* Opening a stream, its writer thread, and its end. */
#include "base/os/format.h"
#include "base/os/run.h"
#include "base/os/stderr.h"
#include "trace/stream/state.h"

#define TICK_NS (10 * KT_MILLISECOND)
#define FLUSH_PERIOD_NS (400 * KT_MILLISECOND)

/* A young stream writes more often, so that a process that is killed loses at most this part of its life. */
#define LIFE_PARTS 8

static void tick(void *user)
{
    kt_stream *stream = user;
    if (kt_stream_is_inherited(stream))
        return;
    kt_clock_scale(&stream->clock); /* learns the rate, even while nothing is recorded */
    kt_stream_follow_control(stream, 0);
    if (stream->desc.collect)
        stream->desc.collect(stream->desc.user);
    kt_stream_watch_pace(stream);
    int64_t now_ns = kt_now_ns();
    bool is_due = now_ns - stream->last_flush_ns >= KT_MIN((now_ns - stream->started_ns) / LIFE_PARTS, FLUSH_PERIOD_NS);
    if (is_due) {
        stream->last_flush_ns = now_ns;
        kt_stream_add_window_so_far(stream);
    }
    if (is_due || atomic_load(&stream->backlog.is_filling) || atomic_load(&stream->has_packed))
        kt_stream_flush(stream);
}

/* With a file for each process, a rank's children must know each other's traces from an earlier job's. */
static int64_t identify_run(const char *output)
{
    bool goes_by_rank = !kt_environment(KT_OUTPUT_VARIABLE) && kt_pattern_has(output, 'p') && kt_rank_variable();
    return kt_run_id(goes_by_rank ? kt_rank_variable() : KT_OUTPUT_VARIABLE);
}

static kt_status prepare(kt_stream *stream)
{
    const kt_allocator *allocator = stream->desc.allocator;
    kt_backlog_init(&stream->backlog, allocator);
    stream->packed.allocator = stream->writing.allocator = stream->chunk_tracks.allocator = allocator;
    stream->thread_names.threads.allocator = stream->thread_names.places.allocator = allocator;
    KT_TRY(kt_trace_create(allocator, &stream->definitions));
    KT_TRY(kt_encoder_create(allocator, &stream->encoder));
    if (!stream->desc.is_private)
        kt_session_join(&stream->session, stream->desc.session);
    kt_stream_choose_pace(stream);
    const char *home = stream->session.control ? stream->session.control->home : kt_environment("HOME");
    kt_format(stream->home, sizeof stream->home, "%s", home ? home : "");
    stream->sink = (kt_sink){
        .stream = kt_encoder_stream(stream->encoder),
        .run = stream->desc.output ? identify_run(stream->desc.output) : KT_ABSENT,
        .diagnostics = stream->desc.diagnostics,
        .session = &stream->session,
        .history_bytes = stream->desc.history_bytes,
        .history = {{.allocator = allocator}, {.allocator = allocator}},
    };
    KT_TRY(kt_stream_describe_process(stream));
    KT_TRY(kt_stream_pack(stream, 0));
    if (stream->desc.output)
        KT_TRY(kt_sink_open_file(&stream->sink, stream->desc.output, &stream->packed));
    kt_sink_write(&stream->sink, &stream->packed, false);
    kt_buffer_clear(&stream->packed);
    return KT_OK;
}

static bool is_free(kt_mutex *lock)
{
    bool is_taken = kt_try_lock(lock);
    if (is_taken)
        kt_unlock(lock);
    return is_taken;
}

/* After an interruption nothing can be collected or waited for, but what has been added can mostly be written. */
static void end_at_exit(void *user, bool is_interrupted)
{
    kt_stream *stream = user;
    if (!is_interrupted) {
        kt_stream_end(stream);
    } else if (is_free(&stream->write_lock) && is_free(&stream->pack_lock) && is_free(&stream->definitions_lock) &&
               is_free(&stream->backlog.lock)) {
        kt_stream_note(stream, true,
                       "The program exited in the middle of a call to kerntime; its last work is missing.");
        kt_stream_write_chunk(stream, KT_CHUNK_LAST);
    }
}

kt_status kt_stream_open(const kt_stream_desc *desc, kt_stream **stream)
{
    kt_stream *made = KT_NEW(desc->allocator, kt_stream);
    *stream = NULL;
    if (!made)
        return kt_fail_memory();
    kt_note_stderr();
    made->desc = *desc;
    made->clock = kt_clock_start(desc->time);
    made->switched_off_ns = INT64_MIN;
    made->fork_generation = kt_fork_generation();
    made->writer = (kt_worker){.tick = tick, .user = made, .period_ns = TICK_NS};
    made->at_exit = (kt_exit_hook){.run = end_at_exit, .user = made};
    kt_status status = prepare(made);
    if (status == KT_OK) {
        *stream = made;
    } else {
        atomic_store(&made->is_ending, true);
        kt_stream_close(made);
    }
    return status;
}

kt_status kt_stream_start(kt_stream *stream)
{
    stream->started_ns = stream->last_flush_ns = kt_now_ns();
    kt_stream_follow_control(stream, 0);
    kt_stream_outlast_drivers(stream);
    return kt_worker_start(&stream->writer);
}

void kt_stream_outlast_drivers(kt_stream *stream)
{
    if (!kt_stream_is_inherited(stream))
        kt_exit_hook_add(&stream->at_exit);
}

void kt_stream_end(kt_stream *stream)
{
    if (kt_stream_is_inherited(stream) || atomic_exchange(&stream->is_ending, true))
        return;
    kt_lock(&stream->life_lock);
    kt_worker_stop(&stream->writer);
    if (stream->stacks.finish)
        stream->stacks.finish();
    if (stream->desc.finish)
        stream->desc.finish(stream->desc.user);
    kt_stream_watch_pace(stream);
    atomic_store(&stream->has_finished, true);
    kt_stream_follow_control(stream, -stream->triggers);
    kt_stream_write_chunk(stream, KT_CHUNK_LAST);
    kt_unlock(&stream->life_lock);
}

void kt_stream_close(kt_stream *stream)
{
    if (!stream || kt_stream_is_inherited(stream))
        return;
    kt_exit_hook_remove(&stream->at_exit);
    kt_stream_end(stream);
    kt_sink_close(&stream->sink);
    kt_session_leave(&stream->session);
    kt_pace_destroy(stream->pace);
    kt_encoder_destroy(stream->encoder);
    kt_trace_destroy(stream->definitions);
    kt_thread_names_free(&stream->thread_names);
    kt_array_free(&stream->chunk_tracks);
    kt_buffer_free(&stream->packed);
    kt_buffer_free(&stream->writing);
    kt_backlog_free(&stream->backlog);
    kt_free(stream->desc.allocator, stream);
}
