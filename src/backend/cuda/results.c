/* Waits for a batch's events, and gives each its ticks. */
#include "backend/cuda/device.h"

static kt_cu_event last_unplaced_event(const kt_batch *batch)
{
    for (size_t i = batch->segments.count; i-- > 0;) {
        const kt_segment *segment = &batch->segments.items[i];
        for (size_t place = segment->end_slot; place-- > segment->first_slot;) {
            const kt_cuda_events *events = segment->block->driver;
            if (!events->ticks[place])
                return events->events[place];
        }
    }
    return NULL;
}

/* Unless the last has finished, stops at the first that has not. False if any is left: even then one may be, when a
 * stream was destroyed with work to do and a new one got its handle. */
static bool place_events(kt_cuda *cuda, const kt_batch *batch, bool has_last_finished)
{
    if (!kt_cuda_timeline_refresh(&cuda->timeline))
        return false;
    bool are_all_placed = true;
    kt_cuda_landmark from = cuda->timeline.anchor;
    KT_EACH(segment, &batch->segments) {
        for (size_t place = segment->first_slot; place < segment->end_slot; place++) {
            kt_cuda_events *events = segment->block->driver;
            if (events->ticks[place])
                continue;
            if (!kt_cuda_is_alive(cuda))
                return false;
            if (!has_last_finished && cuda->driver.query_event(events->events[place]) != KT_CU_SUCCESS)
                return false;
            events->ticks[place] = kt_cuda_timeline_place(&cuda->timeline, &from, events->events[place]);
            are_all_placed &= events->ticks[place] != 0;
        }
    }
    return are_all_placed;
}

kt_outcome kt_cuda_poll(kt_gpu *gpu, kt_batch *batch)
{
    kt_cuda *cuda = kt_cuda_of(gpu);
    if (!cuda->has_entered || !kt_cuda_is_alive(cuda))
        return KT_LOST;
    kt_cu_event event = last_unplaced_event(batch);
    if (!event)
        return KT_FINISHED;
    kt_cu_result result = cuda->driver.query_event(event);
    if (result == KT_CU_SUCCESS)
        return place_events(cuda, batch, true) ? KT_FINISHED : KT_PENDING;
    if (result != KT_CU_ERROR_NOT_READY) {
        /* A kernel's fault ends its whole context. */
        kt_gpu_lose(gpu);
        return KT_LOST;
    }
    /* Events that are followed by a long kernel must not grow old waiting for it. */
    if (kt_gpu_now_ns(gpu) - batch->submit_ns > KT_CUDA_NEAR_NS / 2)
        place_events(cuda, batch, false);
    return KT_PENDING;
}

void kt_cuda_read(kt_gpu *gpu, kt_batch *batch, size_t index, uint64_t *ticks)
{
    (void)gpu;
    const kt_segment *segment = &batch->segments.items[index];
    const kt_cuda_events *events = segment->block->driver;
    for (size_t place = segment->first_slot; place < segment->end_slot; place++)
        ticks[place] = events->ticks[place];
}
