/* A GPU with a scripted clock, behind the core's back-end interface: exact times, wraps, drift, stalls and losses.
 * A command list is any nonzero number. Work takes the time that the test says, and runs when it is submitted. */
#ifndef KT_TESTS_SUPPORT_FAKE_GPU_H
#define KT_TESTS_SUPPORT_FAKE_GPU_H

#include "core/profiler.h"

#define FAKE_QUEUES 2
#define FAKE_UNSUPPORTED KT_SLOT_REASON(0)

/* A host clock that only the test moves. Pass fake_time(&now_ns) to kt_profiler_create_with. */
kt_time_source fake_time(_Atomic int64_t *now_ns);

typedef struct fake_desc {
    double period_ns;     /* default 1 */
    unsigned bits;        /* default 64 */
    double drift;         /* how much faster than stated its clock runs, such as 100e-6 */
    uint64_t first_ticks; /* what it reads when the device is created; default a large number */
    bool cannot_calibrate;
    bool runs_as_recorded; /* each list is a stream, and fake_submit is not needed */
    bool collects_anywhere;
    const char *recorder; /* KT_KEY_RECORDER, for a fake that stands in for one */
} fake_desc;

/* Tests may set the fields up to the gap at any time that no other thread is collecting. */
typedef struct fake_gpu {
    kt_gpu gpu;
    atomic_bool is_stalled; /* nothing finishes */
    bool loses_batches, fails_to_create_blocks, timer_is_stuck;
    int64_t calibration_error_ns;
    uint64_t (*tamper)(uint64_t ticks, uint64_t number); /* changes the timestamps, which are numbered from 0 */

    fake_desc desc;
    uint64_t calibration_count, timestamp_count, block_count;
    _Atomic int marker_depth;
    int64_t created_ns;
    kt_mutex lock;
    kt_queue *queues[FAKE_QUEUES];
    int64_t busy_until_ns[FAKE_QUEUES];
} fake_gpu;

kt_status fake_create(kt_profiler *profiler, const fake_desc *desc, fake_gpu **fake);
void fake_destroy(fake_gpu *fake);

/* The list's recorder, made on first use; null when memory runs out. */
kt_recorder *fake_recorder(fake_gpu *fake, uint64_t list);
void fake_reset(fake_gpu *fake, uint64_t list);

kt_scope fake_begin(fake_gpu *fake, uint64_t list, const char *label);
kt_scope fake_begin_in(fake_gpu *fake, uint64_t list, kt_scope parent, const char *label);
void fake_end(fake_gpu *fake, uint64_t list, kt_scope scope);

/* Time that passes on the GPU. */
void fake_work(fake_gpu *fake, uint64_t list, int64_t ns);

/* The same, recorded as an operation, as a recorder would. */
void fake_operation(fake_gpu *fake, uint64_t list, kt_event_kind kind, const char *name, int64_t ns);

void fake_execute(fake_gpu *fake, uint64_t list, uint64_t secondary);

/* Records a launch call and runs the list, which stays as it is. Returns the host time at which it will have finished.
 */
int64_t fake_submit(fake_gpu *fake, unsigned queue, uint64_t list);

#endif
