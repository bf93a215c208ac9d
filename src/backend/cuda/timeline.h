/* Gives events ticks on one line of nanoseconds.
 *
 * CUDA tells only how far apart two events are, in float milliseconds, which an hour apart step by 250 us. So events
 * are measured from an anchor that is kept young, by recording a new one on a stream that has nothing else to do.
 * Watching that happen from the host also calibrates the clock. All calls need the context current. */
#ifndef KT_BACKEND_CUDA_TIMELINE_H
#define KT_BACKEND_CUDA_TIMELINE_H

#include "backend/cuda/driver.h"
#include "core/gpu.h"

/* Within this, a float of milliseconds is finer than the device's 32 ns ticks. */
#define KT_CUDA_NEAR_NS (250 * KT_MILLISECOND)

/* A finished event whose place is known. */
typedef struct kt_cuda_landmark {
    kt_cu_event event;
    uint64_t ticks;
} kt_cuda_landmark;

typedef struct kt_cuda_timeline {
    const kt_cuda_driver *driver;
    const kt_clock *clock;
    kt_cu_stream stream;
    kt_cuda_landmark anchor; /* its ticks are 0 until the first has finished */
    int64_t anchored_ns;
    kt_cu_event successor;
    bool is_successor_pending;
} kt_cuda_timeline;

/* Stop it even if this fails. */
kt_status kt_cuda_timeline_start(kt_cuda_timeline *timeline, const kt_cuda_driver *driver, const kt_clock *clock);
void kt_cuda_timeline_stop(kt_cuda_timeline *timeline);

/* Moves the anchor to now. False if the device did not get to it within a fraction of a millisecond. */
bool kt_cuda_timeline_calibrate(kt_cuda_timeline *timeline, kt_calibration *sample);

/* Moves the anchor if it is old. False while there is none. */
bool kt_cuda_timeline_refresh(kt_cuda_timeline *timeline);

/* An event's ticks: 0 if it has not finished, or KT_TICKS_DROPPED. `from` starts as the anchor, and moves to an event
 * that is far from it, so that the distances between that event and its neighbours are exact even then. */
uint64_t kt_cuda_timeline_place(const kt_cuda_timeline *timeline, kt_cuda_landmark *from, kt_cu_event event);

#endif
