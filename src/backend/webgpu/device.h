/* The inside of a kt_wgpu. */
#ifndef KT_BACKEND_WEBGPU_DEVICE_H
#define KT_BACKEND_WEBGPU_DEVICE_H

#include "core/profiler.h"

#include <kerntime/detail/webgpu_driver.h>

#define KT_WGPU_BLOCK_SLOTS 256
#define KT_WGPU_PASS_LIMIT 256 /* open at once */

/* Entries of kt_backend.reasons. */
enum {
    KT_WGPU_NO_TIMESTAMPS,
    KT_WGPU_NO_PERIOD,
    KT_WGPU_NOT_IN_ENCODERS,
    KT_WGPU_NOT_IN_PASSES,
    KT_WGPU_WRITES_TAKEN,
    KT_WGPU_MISPLACED,
};

/* What a kt_block holds. */
typedef struct kt_wgpu_queries {
    void *set;
    atomic_bool is_suspect; /* an encoder that was given up on could yet write to it */
} kt_wgpu_queries;

/* Leads from an open pass to its encoder's recorder. */
typedef struct kt_wgpu_pass {
    void *_Atomic handle;
    kt_recorder *_Atomic recorder;
} kt_wgpu_pass;

/* What a recorder holds. Its key is the encoder, to which it keeps a reference until the submit: otherwise a new
 * encoder could get the address of one that was dropped, and inherit queries that will never be written. */
typedef struct kt_wgpu_recording {
    void *encoder;
    uint32_t group_counts[2]; /* the debug groups open on the encoder, and on its pass */
    kt_wgpu_pass *pass;       /* the open one */
    uint32_t pass_depth;      /* scopes from here up are inside it */
    kt_scope pass_scope;
    bool has_pass_writes; /* the pass writes both timestamps of its scope */

    /* Changed with the device's lock held. */
    void *command_buffer; /* once it is finished; referenced too */
    kt_recorder *older, *newer;
    uint64_t seen_number; /* the device's recording_count, the time and the serial when it was last seen in use */
    int64_t seen_ns;
    uint32_t seen_serial;
    bool is_reported;
} kt_wgpu_recording;

struct kt_wgpu {
    kt_gpu gpu;
    kt_wgpu_driver driver;
    void *instance, *device, *device_queue;
    kt_queue *queue;
    unsigned capabilities;
    kt_slot at_boundaries, in_encoders, in_passes; /* each is KT_WGPU_TIMED, or the reason why not */
    bool resolves_manually, may_push_groups;
    kt_function read_clock; /* see core/layer_clock.h; or null */
    bool has_polled;        /* in this collection */
    void *probe;            /* a buffer, mapped only to learn whether the device is destroyed */
    kt_wgpu_pass passes[KT_WGPU_PASS_LIMIT];

    /* Comes after the collect lock. Never held across a submit or a poll, which may run the program's callbacks. */
    kt_mutex lock;
    kt_recorder *newest; /* of those that have yet to be submitted */
    uint64_t recording_count;
    kt_map finished;    /* their recorders, by command buffer */
    bool has_submitted; /* in this frame */
    struct kt_wgpu_readback *readbacks, *spare_readbacks;
    struct kt_wgpu_readback *unresolved; /* what kt_wgpu_resolve will resolve */
};

#define KT_WGPU_TIMED ((kt_slot)0)

static inline kt_wgpu_recording *kt_wgpu_recording_of(kt_recorder *recorder)
{
    return (kt_wgpu_recording *)(void *)recorder->driver;
}

static inline void kt_wgpu_release(const kt_wgpu *wgpu, kt_wgpu_kind kind, void *handle)
{
    if (handle)
        wgpu->driver.release((kt_wgpu_object){kind, handle});
}

static inline void kt_wgpu_hide_errors(const kt_wgpu *wgpu, bool hides)
{
    if (wgpu->driver.hide_errors)
        wgpu->driver.hide_errors(wgpu->device, hides);
}

/* recordings.c */

/* Starts on an encoder that has no recorder. Null if memory runs out. */
kt_recorder *kt_wgpu_start_recording(kt_wgpu *wgpu, void *encoder);

/* These need the lock. The first lets go of a recording; the second also counts its scopes as dropped. */
void kt_wgpu_forget_recording(kt_wgpu *wgpu, kt_recorder *recorder);
void kt_wgpu_drop_recording(kt_wgpu *wgpu, kt_recorder *recorder);

/* The scopes that this thread has recorded and not submitted, leaving out those counted before. Needs the lock. */
size_t kt_wgpu_count_unsubmitted(kt_wgpu *wgpu);

/* passes.c. None takes a lock. */

/* Null if the table is full. */
kt_wgpu_pass *kt_wgpu_remember_pass(kt_wgpu *wgpu, void *pass, kt_recorder *recorder);
kt_recorder *kt_wgpu_recorder_of_pass(kt_wgpu *wgpu, const void *pass);
void kt_wgpu_forget_pass(kt_recorder *recorder);

/* scopes.c */

/* Gives up the open scopes of an encoder that is about to be finished, and closes their debug groups. */
void kt_wgpu_close_scopes(kt_wgpu *wgpu, kt_recorder *recorder);

#endif
