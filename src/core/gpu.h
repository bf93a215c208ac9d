/* What the core does for every back end, and what it asks of one.
 *
 * Work passes through three steps. *Record*: scopes leave marks on a recorder (recorder.h). *Submit*: a batch notes
 * that those marks run on a queue; a recorder may be submitted any number of times. *Collect*: once the back end says
 * that a batch has finished, its marks are replayed with their timestamps into the trace and the frame.
 *
 * Where work runs as it is recorded (a CUDA stream, a GL context), the recorder is given a queue of its own, and the
 * core makes the batches. */
#ifndef KT_CORE_GPU_H
#define KT_CORE_GPU_H

#include "core/gpu_clock.h"
#include "core/recorder.h"
#include "core/replay.h"

/* What kt_backend.read gives for a timestamp that it does not have: lost, or not to be believed. 0 is invalid too. */
#define KT_TICKS_DROPPED UINT64_MAX
#define KT_TICKS_INVALID (UINT64_MAX - 1)

typedef struct kt_gpu kt_gpu;
typedef struct kt_queue kt_queue;

typedef struct kt_batch {
    kt_queue *queue;
    kt_segments segments;
    void *driver; /* the back end's; null in a batch that the core made */

    uint32_t link;
    int64_t submit_ns; /* none of it ran before this */
    uint64_t sequence;
    struct kt_pending_frame *frame;
    bool is_traced, follows_gap;
    struct kt_batch *next;
} kt_batch;

typedef enum kt_outcome {
    KT_PENDING,
    KT_FINISHED,
    KT_LOST, /* it has no timestamps and never will; the GPU is done with its slots */
} kt_outcome;

/* poll, read, retire and calibrate are called between enter and leave, by one thread at a time, with the profiler's
 * collect lock held: they must not wait for the GPU, nor call kt_gpu_collect. Those marked optional may be null. */
typedef struct kt_backend {
    uint32_t block_slots; /* below 4,096 */
    size_t recorder_size;
    const kt_reason *reasons;
    bool collects_anywhere; /* the profiler's own thread may collect, so results reach the trace while the program idles
                             */
    bool waits_at_end;      /* when it is detached, and at exit, work that is still running is given time to finish */

    /* On a recording thread, with no lock held. Sets block->driver. */
    kt_status (*create_block)(kt_gpu *gpu, kt_block *block);
    /* Optional; on any thread. No recording or batch refers to the block now, and it is about to be reused. */
    void (*recycle_block)(kt_gpu *gpu, kt_block *block);
    /* With is_in_use an unfinished batch refers to it, so what the GPU may still write has to be left alone. */
    void (*destroy_block)(kt_gpu *gpu, kt_block *block, bool is_in_use);

    /* Optional. False if this thread cannot use the driver now, as with another GL context current. */
    bool (*enter)(kt_gpu *gpu);
    void (*leave)(kt_gpu *gpu);

    /* Asked of the oldest batch of each queue. */
    kt_outcome (*poll)(kt_gpu *gpu, kt_batch *batch);
    /* For each segment with slots, in order: fills in ticks[first_slot] up to ticks[end_slot - 1]. */
    void (*read)(kt_gpu *gpu, kt_batch *batch, size_t segment, uint64_t *ticks);
    /* Optional. Frees batch->driver; if the batch is KT_PENDING, the back end is being destroyed under it. */
    void (*retire)(kt_gpu *gpu, kt_batch *batch, kt_outcome outcome);
    /* Optional. One try at reading both clocks together; false if it cannot. Use kt_gpu_now_ns for the host's. */
    bool (*calibrate)(kt_gpu *gpu, kt_calibration *sample);

    /* Optional, for a driver that holds work back until a later call. The link of the call that sent off an operation
     * which was recorded and started at these times, or 0 to leave it the one that it has. */
    uint32_t (*find_submit)(kt_gpu *gpu, int64_t recorded_ns, int64_t start_ns);

    /* Optional. Closes the debug marker of a scope that is being given up, on the recorder's thread. */
    void (*end_marker)(kt_gpu *gpu, kt_recorder *recorder);
    /* Optional. Its error stops the frame from ending. It may submit. Called once no scope is open. */
    kt_status (*end_frame)(kt_gpu *gpu);
    /* Optional. It is being detached or the program is exiting, and nothing more will be collected. */
    void (*finish)(kt_gpu *gpu);
    /* Does what the back end's public destroy does, when the profiler goes first. */
    void (*destroy)(kt_gpu *gpu);
} kt_backend;

struct kt_queue {
    kt_gpu *gpu;
    unsigned bits;     /* valid in its timestamps */
    bool is_immediate; /* it belongs to one recorder */
    kt_batch *oldest, *newest;
    _Atomic size_t batch_count; /* those, and any that are being made */
    bool has_gap;
    kt_replay replay;
    kt_queue *next;
};

#define KT_RECORDER_BUCKETS 1024

/* A back end's device. It is the first member of the back end's own struct, and zero before kt_gpu_attach. */
struct kt_gpu {
    const kt_backend *backend;
    kt_profiler *profiler;
    uint32_t device, device_track; /* in the profiler's stream */
    kt_pool blocks;
    kt_gpu_clock clock;
    int64_t calibrated_ns;
    bool has_agreed;          /* a timestamp of the batch being read fitted the estimated clock as it was */
    KT_ARRAY(uint64_t) ticks; /* of the batch being replayed */
    atomic_bool is_lost;

    kt_mutex lock; /* for adding recorders and queues, and for the queues' batches */
    kt_recorder *_Atomic buckets[KT_RECORDER_BUCKETS];
    kt_recorder *_Atomic recorders;
    kt_queue *_Atomic queues;
    kt_batch *spare_batches;
    size_t batch_count;
    kt_gpu *next;
};

typedef struct kt_gpu_desc {
    const kt_backend *backend;
    kt_device device;
    kt_fields fields;
    double period_ns; /* of a tick; must be above 0 */
    unsigned bits;    /* valid in a calibration's ticks; 0 for 64 */
} kt_gpu_desc;

/* From here on the core may call the back end, from the profiler's thread too, so attach last. */
kt_status kt_gpu_attach(kt_gpu *gpu, kt_profiler *profiler, const kt_gpu_desc *desc);

/* Collects what has finished, counts the rest as dropped, and frees all that the core holds for the device. */
void kt_gpu_detach(kt_gpu *gpu);

/* Replays the batches that have finished. The core does so in kt_end_frame, kt_poll_frame and kt_flush. A back end
 * that does not collect anywhere calls it now and then too, for programs that call none of those.
 * Does nothing while another collection is under way. */
void kt_gpu_collect(kt_gpu *gpu);

/* The device is gone: gives one diagnostic, and treats every batch as KT_LOST from now on. */
void kt_gpu_lose(kt_gpu *gpu);

int64_t kt_gpu_now_ns(const kt_gpu *gpu);

/* Lives as long as the device. Queues with the same id share a track. Null when memory runs out. */
kt_queue *kt_gpu_add_queue(kt_gpu *gpu, uint64_t id, const char *name, unsigned bits);

/* Recorders, by a nonzero key such as the driver's handle */

static inline size_t kt_recorder_bucket(uint64_t key)
{
    return (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 54);
}

/* Takes no lock. Null if there is none. */
static inline kt_recorder *kt_gpu_find_recorder(kt_gpu *gpu, uint64_t key)
{
    kt_recorder *recorder = atomic_load_explicit(&gpu->buckets[kt_recorder_bucket(key)], memory_order_acquire);
    while (recorder && atomic_load_explicit(&recorder->key, memory_order_acquire) != key)
        recorder = recorder->next_in_bucket;
    return recorder;
}

/* Adds a recorder for a key that has none. With a queue, which must be new, its work runs there as it is recorded,
 * and the two stay together. Null when memory runs out. */
kt_recorder *kt_gpu_add_recorder(kt_gpu *gpu, uint64_t key, kt_queue *queue);

/* Resets a recorder that has no queue, and frees its key. Its memory stays valid, so stale handles are harmless. */
void kt_gpu_remove_recorder(kt_gpu *gpu, kt_recorder *recorder);

/* Likewise for one with a queue, if no scope is open on it and all its work has been collected; otherwise false.
 * No other thread may be recording on it. */
bool kt_gpu_remove_idle_recorder(kt_recorder *recorder);

/* Gives a key that has no recorder one that was removed with its queue, which takes this id and name. Null if none is
 * at hand. */
kt_recorder *kt_gpu_revive_recorder(kt_gpu *gpu, uint64_t key, uint64_t id, const char *name);

/* Batches. Submits to one queue must not overlap. */

/* Null if too many are pending or memory ran out; kt_batch_add then counts what is lost. */
kt_batch *kt_batch_create(kt_queue *queue);

/* Appends a recorder's whole recording. False if it is dropped instead, and counted. */
bool kt_batch_add(kt_queue *queue, kt_batch *batch, kt_recorder *recorder);

/* Puts the batch on its queue and in the current frame, once the driver has accepted the work. `link` is that of the
 * submitting call and `submit_ns` its start. Both accept null. */
void kt_batch_submit(kt_batch *batch, uint32_t link, int64_t submit_ns);
void kt_batch_discard(kt_batch *batch);

/* Records an API call that began at start_ns on this thread and has just returned, if recording is on.
 * Returns its link, which is 0 unless it is a launch or a copy. */
uint32_t kt_gpu_add_call(kt_gpu *gpu, kt_event_kind kind, const char *name, int64_t start_ns, kt_fields fields);

/* For the core */

void kt_gpu_submit_immediate(kt_gpu *gpu);
void kt_batch_retire(kt_batch *batch);
void kt_gpu_calibrate(kt_gpu *gpu);
void kt_gpu_collect_locked(kt_gpu *gpu);
void kt_gpu_drop_pending(kt_gpu *gpu);
void kt_block_release(kt_gpu *gpu, kt_block *block);

#endif
