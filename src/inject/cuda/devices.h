/* The GPUs that the process uses and their streams, as the trace knows them. Thread-safe. */
#ifndef KT_INJECT_CUDA_DEVICES_H
#define KT_INJECT_CUDA_DEVICES_H

#include "inject/cuda/driver.h"

#define DEVICE_LIMIT 64
#define IDENTITY_SIZE 48

/* Never changes once it is handed out. A limit that the driver would not tell is 0. */
typedef struct gpu_device {
    uint32_t ordinal;
    uint32_t index, track;        /* in the stream */
    char identity[IDENTITY_SIZE]; /* the UUID as NVML writes a card's, or else the ordinal */
    uint32_t warp_size, reserved_shared_bytes, shared_grain;
    uint32_t threads, groups, registers, shared_bytes; /* of one multiprocessor */
} gpu_device;

/* Describes the device on first use. Null for an ordinal past the limit. */
const gpu_device *devices_get(uint32_t ordinal);

/* Whether it has been asked for. */
bool devices_is_known(uint32_t ordinal);

/* Stand for streams in the migrations of unified memory. */
#define PAGES_IN_STREAM (UINT32_MAX - 2)
#define PAGES_OUT_STREAM (UINT32_MAX - 1)

/* The track for one of those, or of CUPTI's stream ids. */
uint32_t devices_stream_track(uint32_t ordinal, uint32_t stream);
void devices_name_stream(uint32_t stream, const char *name);

/* The share of a multiprocessor's warps that such workgroups can fill, or NaN where the limits are unknown. */
double devices_occupancy(const gpu_device *device, uint32_t threads, uint32_t registers, uint32_t shared_bytes);

#endif
