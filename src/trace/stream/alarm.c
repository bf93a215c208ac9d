/* A stream's part in `record --trigger slow`: it watches the pace, and tells `record`, which opens the window. */
#include "base/hash.h"
#include "trace/stream/state.h"

kt_pace *kt_stream_pace(const kt_stream *stream)
{
    return atomic_load_explicit(&stream->watched_pace, memory_order_acquire);
}

void kt_stream_beat(const kt_stream *stream, kt_beat kind, const char *name)
{
    kt_pace *pace = kt_stream_pace(stream);
    if (KT_UNLIKELY(pace))
        kt_pace_count(pace, kind, name ? kt_hash_text(name) : 0);
}

/* The pace is kept for the stream's life, since a thread may be counting in it. */
void kt_stream_choose_pace(kt_stream *stream)
{
    bool watches = stream->session.control && stream->session.control->watches_pace;
    if (watches && !stream->pace)
        stream->pace = KT_NEW(NULL, kt_pace);
    else if (watches)
        kt_pace_forget(stream->pace);
    stream->watched_pace = watches ? stream->pace : NULL;
}

void kt_stream_watch_pace(kt_stream *stream)
{
    kt_pace *pace = kt_stream_pace(stream);
    if (!pace)
        return;
    if (kt_stream_is_recording(stream)) {
        kt_pace_skip(pace);
        return;
    }
    kt_alarm *alarm = &stream->session.control->alarm;
    kt_slowdown slowdown = {0};
    if (kt_pace_watch(pace, kt_now_ns(), alarm->state == KT_ALARM_SET ? &slowdown : NULL) &&
        atomic_compare_exchange_strong(&alarm->state, &(uint32_t){KT_ALARM_SET}, KT_ALARM_TAKEN)) {
        alarm->process = kt_process_id();
        alarm->ratio = slowdown.ratio;
        alarm->round_ns = slowdown.round_ns;
        alarm->state = KT_ALARM_RAISED;
    }
    if (pace->has_beats && !alarm->has_beats)
        alarm->has_beats = true;
    if (pace->steady_kinds & ~alarm->steady_kinds)
        alarm->steady_kinds |= pace->steady_kinds;
}
