/* CUDA does not say when a stream is destroyed, nor the system when a thread ends. So that both may come and go for
 * ever, a thread that adds a lane to a crowd first removes idle ones: its own, and those of threads that have ended.
 * It leaves the others, since their threads record with no lock. */
#include "backend/cuda/lanes.h"

#include <stdio.h>

#define CROWD 256
#define KEPT_LANES 8    /* a thread's newest */
#define SWEEP_PERIOD 64 /* collecting, and asking whether threads live, cost too much to do for every lane */

/* A trace never forgets a track, so later streams share one. */
#define NAMED_STREAM_LIMIT 1024
#define LATER_STREAMS_ID UINT32_MAX

static void close_lane(kt_recorder *recorder)
{
    /* Pairs with the last thing that its thread published. */
    (void)atomic_load_explicit(&recorder->published, memory_order_acquire);
    kt_recorder_abandon(recorder, 0, true);
    kt_array_free(&kt_cuda_lane_of(recorder)->ranges);
}

static bool remove_if_idle(kt_recorder *recorder)
{
    if (!kt_gpu_remove_idle_recorder(recorder))
        return false;
    close_lane(recorder);
    kt_cuda_lane_of(recorder)->thread = 0;
    return true;
}

static void thin_out(kt_cuda *cuda)
{
    bool sweeps = cuda->crowded_count++ % SWEEP_PERIOD == 0;
    if (sweeps)
        kt_gpu_collect(&cuda->gpu);
    size_t own_count = 0;
    KT_EACH(lane, &cuda->lanes)
        own_count += kt_cuda_lane_of(*lane)->thread == kt_thread_id();

    size_t kept = 0;
    KT_EACH(lane, &cuda->lanes) {
        uint32_t thread = kt_cuda_lane_of(*lane)->thread;
        bool is_surplus = thread == kt_thread_id() && own_count-- > KEPT_LANES;
        bool is_orphan = sweeps && thread != kt_thread_id() && !kt_thread_is_alive(thread);
        if (is_orphan)
            close_lane(*lane);
        if (!(is_surplus || is_orphan) || !remove_if_idle(*lane))
            cuda->lanes.items[kept++] = *lane;
    }
    cuda->lanes.count = kept;
}

static uint64_t find_stream_id(const kt_cuda *cuda, kt_cu_stream stream)
{
    unsigned long long id = stream == KT_CU_STREAM_PER_THREAD ? kt_thread_id() : (uintptr_t)stream;
    unsigned capture_mode;
    unsigned capture_status;
    if (kt_cuda_enter(cuda, &capture_mode)) {
        if (cuda->driver.get_capture_status(stream, &capture_status) == KT_CU_SUCCESS && !capture_status)
            cuda->driver.get_stream_id(stream, &id);
        kt_cuda_leave(cuda, capture_mode);
    }
    return id;
}

static kt_recorder *add_recorder(kt_cuda *cuda, kt_cu_stream stream)
{
    kt_map *named = &cuda->named_streams;
    uint64_t id = find_stream_id(cuda, stream);
    char name[32] = "later streams";
    if (kt_map_get(named, id) || (named->count < NAMED_STREAM_LIMIT && kt_map_put(named, id, true)))
        snprintf(name, sizeof name, "stream %llu", (unsigned long long)id);
    else
        id = LATER_STREAMS_ID;

    uint64_t key = kt_cuda_lane_key(stream, kt_thread_id());
    kt_recorder *recorder = kt_gpu_revive_recorder(&cuda->gpu, key, id, name);
    kt_queue *queue = recorder ? NULL : kt_gpu_add_queue(&cuda->gpu, id, name, 64);
    return queue ? kt_gpu_add_recorder(&cuda->gpu, key, queue) : recorder;
}

kt_recorder *kt_cuda_add_lane(kt_cuda *cuda, kt_cu_stream stream)
{
    kt_profiler *profiler = cuda->gpu.profiler;
    if (kt_profiler_is_inherited(profiler))
        return NULL;
    kt_lock(&cuda->lanes_lock);
    if (cuda->lanes.count >= CROWD)
        thin_out(cuda);
    kt_recorder *recorder = kt_array_reserve(&cuda->lanes, cuda->lanes.count + 1) ? add_recorder(cuda, stream) : NULL;
    if (recorder) {
        kt_cuda_lane *lane = kt_cuda_lane_of(recorder);
        lane->stream = stream;
        lane->thread = kt_thread_id();
        lane->ranges.allocator = &profiler->allocator;
        cuda->lanes.items[cuda->lanes.count++] = recorder;
    }
    kt_unlock(&cuda->lanes_lock);
    if (!recorder)
        kt_profiler_count(profiler, KT_TIMING_DROPPED, "memory ran out", 1);
    return recorder;
}

void kt_cuda_close_lanes(kt_cuda *cuda)
{
    KT_EACH(lane, &cuda->lanes)
        close_lane(*lane);
    kt_array_free(&cuda->lanes);
    kt_map_free(&cuda->named_streams);
}
