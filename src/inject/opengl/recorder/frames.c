/* Which swaps end a frame. With several windows, those of one do: the first to be swapped, until another is swapped
 * twice in between. */
#include "inject/opengl/recorder/recorder.h"

#define WINDOW_LIMIT 32

static struct {
    kt_mutex lock;
    uint64_t leader; /* 0 if there is none */
    uint64_t others[WINDOW_LIMIT];
    size_t other_count; /* swapped during this frame */
    int64_t start_ns;
} frames;

void frames_reset(void)
{
    frames = (__typeof__(frames)){0};
}

void frames_forget_window(uint64_t window)
{
    kt_lock(&frames.lock);
    if (!window || window == frames.leader)
        frames.leader = 0;
    kt_unlock(&frames.lock);
}

static bool ends_frame(uint64_t window)
{
    for (size_t i = 0; i < frames.other_count; i++)
        if (frames.others[i] == window)
            return true;
    return !frames.leader || frames.leader == window || frames.other_count == WINDOW_LIMIT;
}

int64_t frames_note_swap(const gl_context *context, uint64_t window, int64_t now_ns)
{
    int64_t start_ns = 0;
    kt_lock(&frames.lock);
    if (ends_frame(window)) {
        start_ns = KT_MAX(frames.start_ns, context->attached_ns);
        frames.start_ns = now_ns;
        frames.leader = window;
        frames.other_count = 0;
    } else {
        frames.others[frames.other_count++] = window;
    }
    kt_unlock(&frames.lock);
    return KT_MIN(start_ns, now_ns);
}
