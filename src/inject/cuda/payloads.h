/* The part of NVTX's payload extension that the recorder uses, as in nvToolsExtPayload.h, which older toolkits lack. */
#ifndef KT_INJECT_CUDA_PAYLOADS_H
#define KT_INJECT_CUDA_PAYLOADS_H

#include <stddef.h>
#include <stdint.h>

#define PAYLOAD_TYPE_EXTENDED ((int32_t)0xdfbd0009) /* the attributes point at `reserved0` payloads */

enum {
    PAYLOAD_MODULE = 2,
    PAYLOAD_MAJOR_VERSION = 1,
    PAYLOAD_FIRST_STATIC_SCHEMA = 1 << 24,

    PAYLOAD_ENTRY_INT = 5,
    PAYLOAD_ENTRY_UINT64 = 18,
    PAYLOAD_ENTRY_SIZE = 22,

    PAYLOAD_SLOT_REGISTER_SCHEMA = 0,
    PAYLOAD_SLOT_PUSH = 3,
    PAYLOAD_SLOT_POP = 4,
    PAYLOAD_SLOT_END = 6,
};

typedef struct payload {
    uint64_t schema;
    size_t size;
    const void *bytes;
} payload;

typedef struct payload_entry {
    uint64_t flags, type;
    const char *name, *description;
    uint64_t array_detail, offset;
    const void *semantics, *reserved;
} payload_entry;

typedef struct payload_schema {
    uint64_t field_mask;
    const char *name;
    uint64_t type, flags;
    const payload_entry *entries;
    size_t entry_count, size, alignment;
    uint64_t id;
} payload_schema;

/* What any extension of NVTX hands to the tool. */
typedef struct nvtx_extension {
    uint16_t nvtx_version, size, module, version;
    size_t segment_count;
    const struct {
        size_t id, slot_count;
        intptr_t *slots;
    } * segments;
} nvtx_extension;

#endif
