#include "backend/cuda/timeline.h"

#include <math.h>

/* Leaves room for events from before the first anchor. */
#define FIRST_TICKS (UINT64_C(1) << 60)

/* An idle stream gets to an event in a few microseconds, unless another process has the device. */
#define PATIENCE_NS (100 * KT_MICROSECOND)

kt_status kt_cuda_timeline_start(kt_cuda_timeline *timeline, const kt_cuda_driver *driver, const kt_clock *clock)
{
    *timeline = (kt_cuda_timeline){.driver = driver, .clock = clock};
    KT_TRY(
        kt_cuda_check(driver, driver->create_stream(&timeline->stream, KT_CU_STREAM_NON_BLOCKING), "create a stream"));
    KT_TRY(kt_cuda_check(driver, driver->create_event(&timeline->anchor.event, 0), "create an event"));
    KT_TRY(kt_cuda_check(driver, driver->create_event(&timeline->successor, 0), "create an event"));
    /* The first anchor goes ahead of every scope: on a shared device a later one may not arrive before the end. */
    timeline->is_successor_pending = driver->record_event(timeline->successor, timeline->stream) == KT_CU_SUCCESS;
    return KT_OK;
}

void kt_cuda_timeline_stop(kt_cuda_timeline *timeline)
{
    if (timeline->successor)
        timeline->driver->destroy_event(timeline->successor);
    if (timeline->anchor.event)
        timeline->driver->destroy_event(timeline->anchor.event);
    if (timeline->stream)
        timeline->driver->destroy_stream(timeline->stream);
}

uint64_t kt_cuda_timeline_place(const kt_cuda_timeline *timeline, kt_cuda_landmark *from, kt_cu_event event)
{
    float ms;
    kt_cu_result result = timeline->driver->get_elapsed_ms(&ms, from->event, event);
    if (result != KT_CU_SUCCESS)
        return result == KT_CU_ERROR_NOT_READY ? 0 : KT_TICKS_DROPPED;
    double ns = (double)ms * KT_MILLISECOND;
    if (!(fabs(ns) < (double)FIRST_TICKS))
        return KT_TICKS_INVALID;
    uint64_t ticks = from->ticks + (uint64_t)llround(ns);
    if (fabs(ns) > KT_CUDA_NEAR_NS)
        *from = (kt_cuda_landmark){event, ticks};
    return ticks;
}

static bool has_successor_finished(const kt_cuda_timeline *timeline)
{
    return timeline->driver->query_event(timeline->successor) == KT_CU_SUCCESS;
}

static bool promote_successor(kt_cuda_timeline *timeline)
{
    kt_cuda_landmark old = timeline->anchor;
    kt_cu_event spare = old.event;
    uint64_t ticks = old.ticks ? kt_cuda_timeline_place(timeline, &old, timeline->successor) : FIRST_TICKS;
    timeline->is_successor_pending = false;
    if (!ticks || ticks >= KT_TICKS_INVALID)
        return false;
    timeline->anchor = (kt_cuda_landmark){timeline->successor, ticks};
    timeline->anchored_ns = kt_clock_now_ns(timeline->clock);
    timeline->successor = spare;
    return true;
}

bool kt_cuda_timeline_calibrate(kt_cuda_timeline *timeline, kt_calibration *sample)
{
    if (timeline->is_successor_pending && !(has_successor_finished(timeline) && promote_successor(timeline)))
        return false;

    int64_t before_ns = kt_clock_now_ns(timeline->clock);
    if (timeline->driver->record_event(timeline->successor, timeline->stream) != KT_CU_SUCCESS)
        return false;
    timeline->is_successor_pending = true;
    while (!has_successor_finished(timeline)) {
        if (kt_clock_now_ns(timeline->clock) - before_ns > PATIENCE_NS)
            return false;
    }
    int64_t error_ns = (kt_clock_now_ns(timeline->clock) - before_ns + 1) / 2;
    if (!promote_successor(timeline))
        return false;
    *sample = (kt_calibration){.ticks = timeline->anchor.ticks, .host_ns = before_ns + error_ns, .error_ns = error_ns};
    return true;
}

bool kt_cuda_timeline_refresh(kt_cuda_timeline *timeline)
{
    kt_calibration unused;
    if (!timeline->anchor.ticks || kt_clock_now_ns(timeline->clock) - timeline->anchored_ns > KT_CUDA_NEAR_NS / 2)
        kt_cuda_timeline_calibrate(timeline, &unused);
    return timeline->anchor.ticks != 0;
}
