#include "inject/cuda/devices.h"

#include "base/os/format.h"
#include "base/os/thread.h"
#include "inject/cuda/recorder.h"

#include <kerntime/formulas.h>
#include <math.h>

/* How a multiprocessor hands out its resources, from Volta on: see cuda_occupancy.h in the toolkit. */
#define REGISTER_GRAIN 256
#define REGISTER_FILES 4
#define SHARED_GRAIN 128
#define SHARED_GRAIN_BEFORE_AMPERE 256
#define AMPERE 8

#define VISIBLE_CALLS                                                                                        \
    (KT_CALL_BIT(KT_EVENT_LAUNCH_CALL) | KT_CALL_BIT(KT_EVENT_SYNC_CALL) | KT_CALL_BIT(KT_EVENT_COPY_CALL) | \
     KT_CALL_BIT(KT_EVENT_ALLOCATION_CALL) | KT_CALL_BIT(KT_EVENT_COMPILE_CALL) |                            \
     KT_CALL_BIT(KT_EVENT_MODULE_LOAD_CALL) | KT_CALL_BIT(KT_EVENT_STARTUP_CALL) |                           \
     KT_CALL_BIT(KT_EVENT_SHUTDOWN_CALL))

static struct {
    kt_mutex lock;
    const gpu_device *_Atomic described[DEVICE_LIMIT];
    gpu_device devices[DEVICE_LIMIT];
    kt_map tracks;       /* by ordinal and stream */
    kt_map stream_names; /* to a number in `names` */
    kt_interner names;
} self;

static void write_identity(uint32_t ordinal, CUdevice handle, char identity[IDENTITY_SIZE])
{
    CUuuid uuid;
    kt_format(identity, IDENTITY_SIZE, "%u", ordinal);
    if (driver.cuDeviceGetUuid_v2(&uuid, handle) != CUDA_SUCCESS)
        return;
    size_t length = kt_format(identity, IDENTITY_SIZE, "GPU");
    for (size_t i = 0; i < sizeof uuid.bytes; i++)
        length += kt_format(identity + length, IDENTITY_SIZE - length, "%s%02x",
                            i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "", (unsigned char)uuid.bytes[i]);
}

static uint32_t read_attribute(CUdevice handle, CUdevice_attribute attribute)
{
    int value = 0;
    return driver.cuDeviceGetAttribute(&value, attribute, handle) == CUDA_SUCCESS ? (uint32_t)value : 0;
}

static void describe_limits(gpu_device *device, CUdevice handle)
{
    size_t memory_bytes = 0;
    driver.cuDeviceTotalMem_v2(&memory_bytes, handle);
    device->warp_size = read_attribute(handle, CU_DEVICE_ATTRIBUTE_WARP_SIZE);
    device->reserved_shared_bytes = read_attribute(handle, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
    device->threads = read_attribute(handle, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    device->groups = read_attribute(handle, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR);
    device->registers = read_attribute(handle, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
    device->shared_bytes = read_attribute(handle, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
    int64_t bus_bytes = read_attribute(handle, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
    int64_t transfers_per_second = INT64_C(2000) * read_attribute(handle, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
    uint32_t major = read_attribute(handle, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    device->shared_grain = major && major < AMPERE ? SHARED_GRAIN_BEFORE_AMPERE : SHARED_GRAIN;
    kt_fields limits = KT_FIELDS(
        KT_INTEGER_FIELD(COMPUTE_CAPABILITY,
                         10 * major + read_attribute(handle, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)),
        KT_INTEGER_FIELD(CLOCK_HZ, INT64_C(1000) * read_attribute(handle, CU_DEVICE_ATTRIBUTE_CLOCK_RATE)),
        KT_INTEGER_FIELD(MEMORY_BUS_BYTES_PER_SECOND, bus_bytes * transfers_per_second),
        KT_INTEGER_FIELD(MEMORY_BYTES, memory_bytes),
        KT_INTEGER_FIELD(MULTIPROCESSORS, read_attribute(handle, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)),
        KT_INTEGER_FIELD(WARP_SIZE, device->warp_size), KT_INTEGER_FIELD(THREADS_PER_MULTIPROCESSOR, device->threads),
        KT_INTEGER_FIELD(GROUPS_PER_MULTIPROCESSOR, device->groups),
        KT_INTEGER_FIELD(REGISTERS_PER_MULTIPROCESSOR, device->registers),
        KT_INTEGER_FIELD(SHARED_BYTES_PER_MULTIPROCESSOR, device->shared_bytes));
    KT_EACH(limit, &limits)
        if (limit->integer > 0)
            kt_stream_describe_device(recorder.stream, device->index, (kt_fields){limit, 1});
}

static void describe(gpu_device *device)
{
    char name[256] = "";
    char versions[96];
    CUdevice handle = -1;
    if (driver.cuDeviceGet(&handle, (int)device->ordinal) != CUDA_SUCCESS ||
        driver.cuDeviceGetName(name, sizeof name, handle) != CUDA_SUCCESS)
        kt_format(name, sizeof name, "GPU %u", device->ordinal);
    write_identity(device->ordinal, handle, device->identity);
    kt_format(versions, sizeof versions, "CUDA %d.%d, %s", driver.cuda_version / 1000, driver.cuda_version % 1000 / 10,
              driver.cupti_name);
    device->index =
        kt_stream_device(recorder.stream, (kt_device){.api = "cuda", .name = name, .identity = device->identity},
                         KT_FIELDS(KT_TEXT_FIELD(RECORDER, "cupti"), KT_TEXT_FIELD(DRIVER, versions),
                                   KT_INTEGER_FIELD(VISIBLE_CALLS, VISIBLE_CALLS)));
    device->track = kt_stream_device_track(recorder.stream, device->index);
    describe_limits(device, handle);
}

const gpu_device *devices_get(uint32_t ordinal)
{
    if (ordinal >= DEVICE_LIMIT)
        return NULL;
    if (!self.described[ordinal]) {
        kt_lock(&self.lock);
        if (!self.described[ordinal]) {
            self.devices[ordinal].ordinal = ordinal;
            describe(&self.devices[ordinal]);
            self.described[ordinal] = &self.devices[ordinal];
        }
        kt_unlock(&self.lock);
    }
    return self.described[ordinal];
}

bool devices_is_known(uint32_t ordinal)
{
    return self.described[ordinal];
}

static uint64_t track_key(uint32_t ordinal, uint32_t stream)
{
    return (uint64_t)ordinal << 32 | stream;
}

/* Needs the lock. */
static uint32_t define_track(const gpu_device *device, uint32_t stream)
{
    char numbered[32];
    if (stream == PAGES_IN_STREAM || stream == PAGES_OUT_STREAM)
        kt_format(numbered, sizeof numbered, "unified memory %s", stream == PAGES_IN_STREAM ? "in" : "out");
    else
        kt_format(numbered, sizeof numbered, "stream %u", stream);
    uint32_t name = (uint32_t)kt_map_get(&self.stream_names, stream);
    uint32_t track = kt_stream_queue_track(recorder.stream, device->index, stream,
                                           name ? kt_interner_get(&self.names, name).bytes : numbered);
    kt_map_put(&self.tracks, track_key(device->ordinal, stream), track);
    return track;
}

uint32_t devices_stream_track(uint32_t ordinal, uint32_t stream)
{
    const gpu_device *device = devices_get(ordinal);
    if (!device)
        return KT_NONE;
    kt_lock(&self.lock);
    uint32_t track = (uint32_t)kt_map_get(&self.tracks, track_key(ordinal, stream));
    if (!track)
        track = define_track(device, stream);
    kt_unlock(&self.lock);
    return track;
}

void devices_name_stream(uint32_t stream, const char *name)
{
    kt_lock(&self.lock);
    uint32_t number = kt_intern(&self.names, name, strlen(name));
    if (number && number != KT_NONE && kt_map_put(&self.stream_names, stream, number))
        for (uint32_t ordinal = 0; ordinal < DEVICE_LIMIT; ordinal++)
            if (kt_map_get(&self.tracks, track_key(ordinal, stream)))
                define_track(&self.devices[ordinal], stream);
    kt_unlock(&self.lock);
}

static uint32_t round_up(uint32_t value, uint32_t grain)
{
    return (value + grain - 1) / grain * grain;
}

double devices_occupancy(const gpu_device *device, uint32_t threads, uint32_t registers, uint32_t shared_bytes)
{
    if (!device->warp_size || !device->groups || !device->registers || !device->shared_bytes)
        return NAN;

    /* A warp's registers lie in one file, so each file may have some left over. */
    uint32_t warp_registers = round_up(KT_MAX(registers, 1) * device->warp_size, REGISTER_GRAIN);
    uint32_t file = device->registers / REGISTER_FILES;
    return kt_occupancy(
        &KT_DESC(kt_occupancy_desc, .group_threads = threads, .thread_registers = registers,
                 .group_shared_bytes = round_up(shared_bytes + device->reserved_shared_bytes, device->shared_grain),
                 .max_threads = device->threads, .max_groups = device->groups,
                 .registers = (file - file % warp_registers) * REGISTER_FILES, .shared_bytes = device->shared_bytes,
                 .warp_size = device->warp_size, .register_unit = REGISTER_GRAIN));
}
