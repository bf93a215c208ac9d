#include "inject/cuda/records.h"

#include "base/os/format.h"
#include "inject/cuda/calls.h"
#include "inject/cuda/devices.h"
#include "inject/cuda/origins.h"
#include "inject/cuda/recorder.h"

#include <inttypes.h>
#include <math.h>

/* The records of CUDA 12.0. Those of 11.8 and later ones begin the same way, and CUPTI steps from one to the next for
 * us. */
typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityMemcpy5 copy_record;
typedef CUpti_ActivityMemcpyPtoP4 peer_copy_record;
typedef CUpti_ActivityMemset4 fill_record;
typedef CUpti_ActivityMemory3 memory_record;
typedef CUpti_ActivityOverhead overhead_record;
typedef CUpti_ActivityUnifiedMemoryCounter2 migration_record;

#define CLOCK_SLACK_NS KT_SECOND
#define FREED_LIMIT (1 << 16)

static struct {
    int64_t now_ns;
    kt_map held, freed; /* from an address to its link, below its allocations less its frees */
    uint32_t last_link;
} self;

/* Counts the records that have no usable times. */
static bool is_timed(uint64_t start, uint64_t end)
{
    const char *reason = NULL;
    if (!start || !end)
        reason = "CUPTI left it incomplete: it was still running, or it faulted, or device memory was short";
    else if ((int64_t)start < recorder.clock.first_ns - CLOCK_SLACK_NS || end > (uint64_t)self.now_ns + CLOCK_SLACK_NS)
        reason = "CUPTI timed it by another clock, as it does once another profiler has set one";
    if (reason)
        kt_stream_count(recorder.stream, KT_EVENT_INVALID, reason, 1);
    return !reason;
}

/* For the records of operations, which all have these members. */
#define OPERATION(record)                                                              \
    .track = devices_stream_track((record)->deviceId, (record)->streamId),             \
    .link = calls_link((record)->correlationId), .start_ns = (int64_t)(record)->start, \
    .end_ns = (int64_t)(record)->end

/* Returns how many fields it has put. */
static size_t describe_collective(collective known, char communicator[static 17], kt_field fields[static 3])
{
    size_t count = 0;
    if (!known.communicator)
        return count;
    kt_format(communicator, 17, "%016" PRIx64, known.communicator);
    fields[count++] = KT_TEXT_FIELD(COMMUNICATOR, communicator);
    if (known.ranks)
        fields[count++] = KT_INTEGER_FIELD(RANKS, known.ranks);
    if (known.bytes)
        fields[count++] = KT_INTEGER_FIELD(BYTES, known.bytes);
    return count;
}

static void add_kernel(const kernel_record *kernel)
{
    if (!is_timed(kernel->start, kernel->end))
        return;
    origin origin = origins_find(kernel->correlationId, kernel->graphNodeId);
    const gpu_device *device = devices_get(kernel->deviceId);
    uint32_t threads = (uint32_t)(kernel->blockX * kernel->blockY * kernel->blockZ);
    uint32_t shared_bytes = (uint32_t)(kernel->staticSharedMemory + kernel->dynamicSharedMemory);
    double occupancy = device ? devices_occupancy(device, threads, kernel->registersPerThread, shared_bytes) : NAN;
    kt_field fields[13] = {
        KT_INTEGER_FIELD(GROUPS_X, kernel->gridX),
        KT_INTEGER_FIELD(GROUPS_Y, kernel->gridY),
        KT_INTEGER_FIELD(GROUPS_Z, kernel->gridZ),
        KT_INTEGER_FIELD(GROUP_SIZE_X, kernel->blockX),
        KT_INTEGER_FIELD(GROUP_SIZE_Y, kernel->blockY),
        KT_INTEGER_FIELD(GROUP_SIZE_Z, kernel->blockZ),
        KT_INTEGER_FIELD(REGISTERS, kernel->registersPerThread),
        KT_INTEGER_FIELD(SHARED_BYTES, shared_bytes),
    };
    char communicator[17];
    size_t count = 8;
    count += describe_collective(origin.collective, communicator, fields + count);
    if (!isnan(occupancy))
        fields[count++] = KT_REAL_FIELD(OCCUPANCY, occupancy);
    if (kernel->graphNodeId)
        fields[count++] = KT_INTEGER_FIELD(GRAPH, 1);
    kt_stream_add(recorder.stream, &(kt_record){.kind = KT_EVENT_KERNEL,
                                                OPERATION(kernel),
                                                .stack = (uint32_t)origin.stack,
                                                .name = kernel->name ? kernel->name : "unnamed kernel",
                                                .fields = {fields, count}});
}

typedef struct copy_direction {
    const char *key, *name, *pageable_name;
    bool has_host_side;
} copy_direction;

static copy_direction direction_of(unsigned kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return (copy_direction){"host_to_device", "Memcpy HtoD", "Memcpy HtoD (pageable)", true};
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return (copy_direction){"device_to_host", "Memcpy DtoH", "Memcpy DtoH (pageable)", true};
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return (copy_direction){"host_to_host", "Memcpy HtoH", "Memcpy HtoH (pageable)", true};
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
        return (copy_direction){.key = "device_to_device", .name = "Memcpy DtoD"};
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return (copy_direction){.key = "peer", .name = "Memcpy PtoP"};
    default:
        return (copy_direction){.name = "Memcpy"};
    }
}

static void add_transfer(kt_record event, uint64_t bytes, copy_direction direction, bool is_pageable, uint64_t node)
{
    kt_field fields[4] = {KT_INTEGER_FIELD(BYTES, bytes), KT_TEXT_FIELD(DIRECTION, direction.key)};
    event.fields = (kt_fields){fields, 2};
    if (direction.has_host_side)
        fields[event.fields.count++] = KT_INTEGER_FIELD(PAGEABLE, is_pageable);
    if (node) {
        fields[event.fields.count++] = KT_INTEGER_FIELD(GRAPH, 1);
        event.stack = (uint32_t)origins_find(0, node).stack;
    }
    event.name = direction.has_host_side && is_pageable ? direction.pageable_name : direction.name;
    kt_stream_add(recorder.stream, &event);
}

static void add_copy(const copy_record *copy)
{
    bool is_pageable =
        copy->srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE || copy->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    if (is_timed(copy->start, copy->end))
        add_transfer((kt_record){.kind = KT_EVENT_COPY, OPERATION(copy)}, copy->bytes, direction_of(copy->copyKind),
                     is_pageable, copy->graphNodeId);
}

static void add_peer_copy(const peer_copy_record *copy)
{
    if (is_timed(copy->start, copy->end))
        add_transfer((kt_record){.kind = KT_EVENT_COPY, OPERATION(copy)}, copy->bytes,
                     direction_of(CUPTI_ACTIVITY_MEMCPY_KIND_PTOP), false, copy->graphNodeId);
}

static void add_fill(const fill_record *fill)
{
    if (is_timed(fill->start, fill->end))
        add_transfer((kt_record){.kind = KT_EVENT_FILL, OPERATION(fill)}, fill->bytes,
                     (copy_direction){.name = "Memset"}, false, fill->graphNodeId);
}

/* No call launches one. Each direction has a queue, since the two overlap. */
static void add_migration(const migration_record *migration)
{
    bool is_upload = migration->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD;
    if ((!is_upload && migration->counterKind != CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH) ||
        !is_timed(migration->start, migration->end))
        return;
    kt_fields fields = KT_FIELDS(KT_INTEGER_FIELD(BYTES, migration->value),
                                 KT_TEXT_FIELD(DIRECTION, is_upload ? "host_to_device" : "device_to_host"),
                                 KT_TEXT_FIELD(MIGRATION, kt_name_migration_cause(migration->flags)));
    uint32_t track = is_upload ? devices_stream_track(migration->dstId, PAGES_IN_STREAM)
                               : devices_stream_track(migration->srcId, PAGES_OUT_STREAM);
    kt_stream_add(recorder.stream, &(kt_record){.kind = KT_EVENT_COPY,
                                                .track = track,
                                                .start_ns = (int64_t)migration->start,
                                                .end_ns = (int64_t)migration->end,
                                                .name = is_upload ? "Page migration HtoD" : "Page migration DtoH",
                                                .fields = fields});
}

/* Threads' buffers arrive in any order, so only the times tell which free ends which allocation. All of an address's
 * therefore have one link, for as long as records of it may be on their way. */
static uint32_t link_of_address(uint64_t address, bool is_free)
{
    uint64_t known = kt_map_take(&self.held, address);
    known = known ? known : kt_map_take(&self.freed, address);
    uint32_t link = known ? (uint32_t)known : (self.last_link = self.last_link % (KT_NONE - 1) + 1);
    uint64_t balance = ((known >> 32) + (is_free ? UINT32_MAX : 1)) & UINT32_MAX;
    if (self.freed.count == FREED_LIMIT)
        kt_map_free(&self.freed);
    kt_map_put(balance ? &self.held : &self.freed, address, balance << 32 | link);
    return link;
}

static void add_memory(const memory_record *memory)
{
    const char *kind = memory->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE    ? "device"
                       : memory->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED  ? "pinned"
                       : memory->memoryKind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED ? "unified"
                                                                                  : NULL;
    const gpu_device *device = kind ? devices_get(memory->deviceId) : NULL;
    if (!device || !is_timed(memory->timestamp, memory->timestamp))
        return;

    bool is_free = memory->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
    kt_stream_add(recorder.stream, &(kt_record){.kind = KT_EVENT_MEMORY,
                                                .track = device->track,
                                                .link = link_of_address(memory->address, is_free),
                                                .start_ns = (int64_t)memory->timestamp,
                                                .value = is_free ? -(int64_t)memory->bytes : (int64_t)memory->bytes,
                                                .fields = KT_FIELDS(KT_TEXT_FIELD(MEMORY, kind))});
}

static void add_host_span(kt_event_kind kind, const char *name, uint32_t thread, uint64_t start, uint64_t end)
{
    if (is_timed(start, end))
        kt_stream_add(recorder.stream, &(kt_record){.kind = kind,
                                                    .track = kt_stream_thread_track(recorder.stream, thread, NULL),
                                                    .start_ns = (int64_t)start,
                                                    .end_ns = (int64_t)end,
                                                    .name = name});
}

/* Flushes and buffer requests are left out: the first are on our own thread, and the second take no time. */
static void add_overhead(const overhead_record *overhead)
{
    static const struct {
        CUpti_ActivityOverheadKind cause;
        kt_event_kind kind;
        const char *name;
    } causes[] = {
        {CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER, KT_EVENT_COMPILE_CALL, "PTX compilation"},
        {CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING, KT_EVENT_MODULE_LOAD_CALL, "lazy module loading"},
        {CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING, KT_EVENT_MODULE_LOAD_CALL, "lazy kernel loading"},
        {CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION, KT_EVENT_OVERHEAD, "CUPTI instrumentation"},
        {CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE, KT_EVENT_OVERHEAD, "CUPTI resources"},
    };
    for (size_t i = 0; i < KT_COUNT(causes); i++)
        if (overhead->overheadKind == causes[i].cause && overhead->objectKind == CUPTI_ACTIVITY_OBJECT_THREAD)
            add_host_span(causes[i].kind, causes[i].name, overhead->objectId.pt.threadId, overhead->start,
                          overhead->end);
}

void records_add(const CUpti_Activity *record, int64_t now_ns)
{
    const void *typed = record;
    self.now_ns = now_ns;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        add_kernel(typed);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        add_copy(typed);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        add_peer_copy(typed);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        add_fill(typed);
        break;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        add_migration(typed);
        break;
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        add_memory(typed);
        break;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        add_overhead(typed);
        break;
    default:
        break;
    }
}

bool records_is_launched_kernel(const CUpti_Activity *record)
{
    const kernel_record *kernel = (const void *)record;
    return record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && !kernel->graphNodeId;
}

record_origin records_origin(const CUpti_Activity *record)
{
#define LAUNCHED(type)                                                              \
    (record_origin)                                                                 \
    {                                                                               \
        ((const type *)typed)->correlationId, (int64_t)((const type *)typed)->start \
    }
#define UNLAUNCHED(type)                         \
    (record_origin)                              \
    {                                            \
        0, (int64_t)((const type *)typed)->start \
    }
    const void *typed = record;
    const memory_record *memory = typed;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return LAUNCHED(kernel_record);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return LAUNCHED(copy_record);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return LAUNCHED(peer_copy_record);
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return LAUNCHED(fill_record);
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        return UNLAUNCHED(migration_record);
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        return UNLAUNCHED(overhead_record);
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        return (record_origin){memory->correlationId, (int64_t)memory->timestamp};
    default:
        return (record_origin){0};
    }
}
