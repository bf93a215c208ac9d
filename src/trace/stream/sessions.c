/* A stream that outlasts its session, in a process that `kerntime record --pid` comes to more than once. */
#include "trace/stream/state.h"

void kt_stream_leave_session(kt_stream *stream, void (*settle)(void *user))
{
    kt_lock(&stream->life_lock);
    if (!atomic_load(&stream->has_finished)) {
        kt_worker_stop(&stream->writer);
        atomic_store(&stream->has_finished, true);
        kt_stream_follow_control(stream, -stream->triggers);
        if (stream->stacks.finish)
            stream->stacks.finish();
        settle(stream->desc.user);
        kt_stream_write_chunk(stream, KT_CHUNK_LAST);
    }
    kt_lock(&stream->write_lock);
    kt_sink_close(&stream->sink);
    stream->sink.has_lost_session = true;
    kt_unlock(&stream->write_lock);
    (void)kt_session_move(&stream->session, NULL);
    kt_unlock(&stream->life_lock);
}

/* To a reader it is a new stream, which starts with the definitions. What was added between sessions is forgotten. */
static kt_status begin_again(kt_stream *stream)
{
    kt_encoder *encoder;
    KT_TRY(kt_encoder_create(stream->desc.allocator, &encoder));
    kt_lock(&stream->write_lock);
    kt_lock(&stream->pack_lock);
    kt_lock(&stream->definitions_lock);
    kt_encoder_destroy(stream->encoder);
    stream->encoder = encoder;
    stream->sink = (kt_sink){
        .stream = kt_encoder_stream(encoder), .diagnostics = stream->desc.diagnostics, .session = &stream->session};
    kt_backlog_take(&stream->backlog, 0);
    kt_status status = kt_stream_describe_process(stream);
    stream->has_ended = status != KT_OK;
    kt_unlock(&stream->definitions_lock);
    kt_unlock(&stream->pack_lock);
    kt_unlock(&stream->write_lock);
    return status;
}

kt_status kt_stream_join_session(kt_stream *stream, const char *folder)
{
    kt_lock(&stream->life_lock);
    kt_status status = atomic_load(&stream->is_ending) ? kt_fail(KT_NOT_READY, "the process is ending")
                                                       : kt_session_move(&stream->session, folder);
    if (status == KT_OK && (status = begin_again(stream)) == KT_OK) {
        kt_stream_choose_pace(stream);
        atomic_store(&stream->has_finished, false);
        stream->started_ns = stream->last_flush_ns = kt_now_ns();
        status = kt_worker_start(&stream->writer);
    }
    kt_unlock(&stream->life_lock);
    return status;
}

void kt_stream_follow_session(kt_stream *stream)
{
    kt_stream_follow_control(stream, 0);
}

const char *kt_stream_session(const kt_stream *stream)
{
    return stream->session.folder;
}
