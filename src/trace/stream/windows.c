/* When a stream records: the windows that `kerntime record` and the triggers open. */
#include "trace/stream/state.h"

/* Needs switch_lock. */
static void add_window_so_far(kt_stream *stream)
{
    if (!stream->session.control || !stream->session.control->has_windows || !kt_stream_is_recording(stream))
        return;
    int64_t now_ns = kt_clock_now_ns(&stream->clock);
    kt_stream_add(stream, &(kt_record){.kind = KT_EVENT_WINDOW,
                                       .track = kt_stream_thread_track(stream, kt_process_id(), NULL),
                                       .start_ns = stream->window_start_ns,
                                       .end_ns = now_ns});
    stream->window_start_ns = now_ns;
}

void kt_stream_add_window_so_far(kt_stream *stream)
{
    kt_lock(&stream->switch_lock);
    add_window_so_far(stream);
    kt_unlock(&stream->switch_lock);
}

void kt_stream_follow_control(kt_stream *stream, int triggers)
{
    kt_control *control = stream->session.control;
    kt_lock(&stream->switch_lock);
    if (control && stream->triggers + triggers >= 0) {
        stream->triggers += triggers;
        atomic_fetch_add(&control->triggers, triggers);
    }
    bool on = !atomic_load(&stream->has_finished);
    if (control)
        on = on && atomic_load(&control->is_open) &&
             (control->trigger < KT_TRIGGER_API || atomic_load(&control->triggers) > 0);
    if (on != kt_stream_is_recording(stream)) {
        add_window_so_far(stream);
        if (!on)
            atomic_store(&stream->switched_off_ns, kt_clock_now_ns(&stream->clock));
        atomic_store(&stream->is_recording, on);
        if (stream->desc.switched)
            stream->desc.switched(stream->desc.user, on);
        stream->window_start_ns = kt_clock_now_ns(&stream->clock);
    }
    kt_unlock(&stream->switch_lock);
}

void kt_stream_trigger(kt_stream *stream, bool starts)
{
    if (!kt_stream_is_inherited(stream))
        kt_stream_follow_control(stream, starts ? 1 : -1);
}

bool kt_stream_is_recording(const kt_stream *stream)
{
    return atomic_load_explicit(&stream->is_recording, memory_order_relaxed) && !kt_stream_is_inherited(stream);
}

bool kt_stream_wants(const kt_stream *stream, int64_t start_ns)
{
    return atomic_load(&stream->is_recording) || start_ns <= atomic_load(&stream->switched_off_ns);
}

const kt_control *kt_stream_control(const kt_stream *stream)
{
    return stream->session.control;
}
