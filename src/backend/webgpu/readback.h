/* The way from queries to the host: resolved into one buffer, copied to a second, and mapped.
 * A readback serves the batches of one resolve, and is then used again. */
#ifndef KT_BACKEND_WEBGPU_READBACK_H
#define KT_BACKEND_WEBGPU_READBACK_H

#include "backend/webgpu/device.h"

/* The queries of one segment, and their place in the buffers. */
typedef struct kt_wgpu_range {
    const kt_block *block;
    uint16_t first, count;
    size_t offset;
} kt_wgpu_range;

typedef struct kt_wgpu_readback {
    KT_ARRAY(kt_wgpu_range) ranges;
    size_t size; /* that they take up */
    size_t batch_count, scope_count;

    void *resolved, *mappable;
    size_t capacity; /* of both */
    struct kt_wgpu_ticket *ticket;

    const char *bytes; /* while it is mapped */
    size_t next_range;
    uint64_t first_ticks; /* what the buffer began with when it was last read */
    bool is_stale;

    struct kt_wgpu_readback *next, *next_spare;
} kt_wgpu_readback;

/* What resolves a readback, to be submitted after the work and then handed to kt_wgpu_readback_map. */
typedef struct kt_wgpu_resolution {
    void *command_buffers[2];
    size_t count; /* 0 if they could not be made */
} kt_wgpu_resolution;

/* For runners: waits until the work that uses a mappable buffer has finished. False if the device is lost. */
bool kt_wgpu_wait_for_buffer(const kt_wgpu *wgpu, void *buffer, size_t size);

bool kt_wgpu_has_queries(const kt_batch *batch);

/* Makes *readback, which is taken from the spares if it is null, the batch's. If memory runs out the batch gets none.
 * Needs the device's lock. */
void kt_wgpu_readback_add(kt_wgpu *wgpu, kt_wgpu_readback **readback, kt_batch *batch, size_t scope_count);

kt_wgpu_resolution kt_wgpu_readback_encode(kt_wgpu *wgpu, kt_wgpu_readback *readback);

/* From here on the readback is the collector's. */
void kt_wgpu_readback_map(kt_wgpu *wgpu, kt_wgpu_readback *readback, const kt_wgpu_resolution *resolution);

bool kt_wgpu_is_mapping(const kt_wgpu_readback *readback);
kt_outcome kt_wgpu_readback_outcome(kt_wgpu *wgpu, kt_wgpu_readback *readback);
void kt_wgpu_readback_read(kt_wgpu_readback *readback, const kt_segment *segment, uint64_t *ticks);

/* One of its batches is done with it. */
void kt_wgpu_readback_retire(kt_wgpu *wgpu, kt_wgpu_readback *readback);

void kt_wgpu_free_readbacks(kt_wgpu *wgpu);

#endif
