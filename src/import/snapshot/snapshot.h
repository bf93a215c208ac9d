/* What the parts of the reader of PyTorch's memory snapshots share. torch/cuda/memory.py describes the data: the
 * allocator's segments and their blocks at the end, and for each device a history of what led there. */
#ifndef KT_IMPORT_SNAPSHOT_H
#define KT_IMPORT_SNAPSHOT_H

#include "import/intake.h"
#include "import/snapshot/pickle.h"

typedef enum kt_allocator_action {
    KT_ACTION_ALLOCATE,
    KT_ACTION_FREE,
    KT_ACTION_RELEASE, /* a block that was freed can be used again, now that its streams are done with it */
    KT_ACTION_ADD_SEGMENT,
    KT_ACTION_DROP_SEGMENT,
    KT_ACTION_MAP, /* an expandable segment grows */
    KT_ACTION_UNMAP,
    KT_ACTION_REFUSE,
} kt_allocator_action;

typedef struct kt_allocator_step {
    int64_t time_ns, address, bytes; /* in a history, the bytes that were asked for; at the end, the block's own */
    uint32_t stack;
    kt_allocator_action action;
} kt_allocator_step;

typedef KT_ARRAY(kt_allocator_step) kt_allocator_steps;

/* One device's. Its end is told as the steps that would make it: segments, and blocks that are allocated or freed. */
typedef struct kt_allocator_record {
    kt_allocator_steps history, end;
    int64_t stranded_bytes; /* at the end: free, in segments that are partly in use */
} kt_allocator_record;

#define KT_ROUNDING_COUNT 16

typedef struct kt_allocator_settings {
    int64_t unsplit_bytes;                /* max_split_size, or 0 */
    int64_t divisions[KT_ROUNDING_COUNT]; /* roundup_power2_divisions, for each doubling from 1 MiB */
} kt_allocator_settings;

/* replay.c: adds the device's allocations, frees and counters. */
void kt_replay_allocator(kt_intake *intake, uint32_t track, const kt_allocator_record *record,
                         const kt_allocator_settings *settings);

#endif
