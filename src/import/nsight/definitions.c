/* The session, and the strings, processes, devices, threads and streams that events refer to. */
#include "base/os/format.h"
#include "import/names.h"
#include "import/nsight/nsight.h"

#include <inttypes.h>

#define ID_MASK 0xffffff

/* It hooks the runtime and the driver, and CUPTI tells it of compiling and loading. */
#define VISIBLE_CALLS                                                                                        \
    (KT_CALL_BIT(KT_EVENT_LAUNCH_CALL) | KT_CALL_BIT(KT_EVENT_SYNC_CALL) | KT_CALL_BIT(KT_EVENT_COPY_CALL) | \
     KT_CALL_BIT(KT_EVENT_ALLOCATION_CALL) | KT_CALL_BIT(KT_EVENT_COMPILE_CALL) |                            \
     KT_CALL_BIT(KT_EVENT_MODULE_LOAD_CALL) | KT_CALL_BIT(KT_EVENT_OTHER_CALL))

static uint32_t remember(kt_nsight *nsight, kt_map *map, uint64_t key, uint32_t number)
{
    kt_intake_keep(&nsight->intake, kt_map_put(map, key, (uint64_t)number + 1));
    return number;
}

const char *kt_nsight_text(kt_nsight *nsight, int64_t id)
{
    kt_rows *rows = kt_look_up(&nsight->string_rows, id);
    const char *text = kt_next_row(rows) ? kt_row_text(rows, 0) : NULL;
    return text ? text : "";
}

uint32_t kt_nsight_string(kt_nsight *nsight, int64_t id)
{
    uint64_t known = kt_map_get(&nsight->strings, (uint64_t)id);
    if (known)
        return (uint32_t)known - 1;
    return remember(nsight, &nsight->strings, (uint64_t)id,
                    kt_intake_string(&nsight->intake, kt_nsight_text(nsight, id)));
}

/* The session */

static void take_launcher(kt_nsight *nsight, const kt_launcher *launcher)
{
    kt_format(nsight->intake.user, sizeof nsight->intake.user, "%s", launcher->user);
    /* The variables are those of nsys itself, so they say nothing of processes that a launcher under it started. */
    kt_rows rows = kt_select(&nsight->database, "TARGET_INFO_CUDA_STREAM", "processId", "GROUP BY 1");
    size_t process_count = 0;
    while (kt_next_row(&rows))
        process_count++;
    if (process_count > 1)
        return;
    nsight->rank = launcher->rank;
    nsight->world_size = launcher->world_size;
}

static void read_system(kt_nsight *nsight)
{
    kt_launcher launcher = KT_NO_LAUNCHER;
    for (kt_rows rows = kt_select(&nsight->database, "TARGET_INFO_SYSTEM_ENV", "name value", NULL);
         kt_next_row(&rows);) {
        const char *name = kt_row_text(&rows, 0);
        const char *value = kt_row_text(&rows, 1);
        if (!name || !value)
            continue;
        if (!strcmp(name, "Hostname"))
            kt_format(nsight->host, sizeof nsight->host, "%s", value);
        else if (!strcmp(name, "NvDriverVersion"))
            nsight->driver = kt_intake_string(&nsight->intake, value);
    }
    for (kt_rows rows = kt_select(&nsight->database, "META_DATA_CAPTURE", "value",
                                  "WHERE name LIKE 'PROCESS_0:ENVIRONMENT_VARIABLE%'");
         kt_next_row(&rows);) {
        const char *setting = kt_row_text(&rows, 0);
        const char *value = setting ? strchr(setting, '=') : NULL;
        if (value)
            kt_launcher_take(&launcher, setting, (size_t)(value - setting), value + 1 + (value[1] == '"'));
    }
    take_launcher(nsight, &launcher);
}

static void read_clock(kt_nsight *nsight)
{
    kt_database *database = &nsight->database;
    kt_rows rows = kt_select(database, "META_DATA_EXPORT", "value",
                             "WHERE name = 'EXPORT_PARAM_TIME_NORMALIZE' AND value = 'true'");
    bool is_wall_time = kt_next_row(&rows);
    rows = kt_select(database, "TARGET_INFO_SESSION_START_TIME", "utcEpochNs", NULL);
    int64_t start_ns = kt_next_row(&rows) ? kt_clamp_time(KT_MAX(kt_row_integer(&rows, 0), 0)) : 0;
    rows = kt_select(database, "ANALYSIS_DETAILS", "?duration", NULL);
    nsight->end_ns = kt_next_row(&rows) ? kt_clamp_time(KT_MAX(kt_row_integer(&rows, 0), 0)) : 0;
    if (is_wall_time)
        nsight->end_ns += start_ns;
    else
        nsight->intake.base_ns = start_ns;
}

void kt_nsight_read_session(kt_nsight *nsight)
{
    kt_database *database = &nsight->database;
    nsight->rank = nsight->world_size = -1;
    nsight->string_rows = kt_select(database, "StringIds", "value", "WHERE id = ?");
    read_system(nsight);
    read_clock(nsight);
    for (kt_rows rows = kt_select(database, "MPI_RANKS", "globalTid rank", NULL); kt_next_row(&rows);) {
        int64_t rank = kt_row_integer(&rows, 1);
        if (rank >= 0 && rank <= INT32_MAX)
            remember(nsight, &nsight->ranks, kt_global_process(kt_row_integer(&rows, 0)), (uint32_t)rank);
    }
    /* CUDA_VISIBLE_DEVICES gives each process its own numbers for the machine's GPUs. */
    for (kt_rows rows = kt_select(database, "TARGET_INFO_CUDA_DEVICE", "pid cudaId gpuId", NULL); kt_next_row(&rows);)
        if (kt_row_integer(&rows, 2) >= 0)
            remember(nsight, &nsight->gpus, kt_pair_key((uint64_t)kt_row_integer(&rows, 0), kt_row_integer(&rows, 1)),
                     (uint32_t)kt_row_integer(&rows, 2));
}

/* Processes and threads */

uint32_t kt_nsight_process(kt_nsight *nsight, int64_t global_id)
{
    uint64_t id = kt_global_process(global_id);
    uint64_t known = kt_map_get(&nsight->processes, id);
    if (known)
        return (uint32_t)known - 1;
    int64_t rank = nsight->ranks.count ? (int64_t)kt_map_get(&nsight->ranks, id) - 1 : nsight->rank;
    kt_process process = {nsight->host, .id = (int64_t)(id & ID_MASK), .rank = (int32_t)rank};
    kt_field world_size =
        KT_INTEGER_FIELD(WORLD_SIZE, rank >= 0 && nsight->world_size > 0 ? nsight->world_size : KT_ABSENT);
    return remember(nsight, &nsight->processes, id, kt_intake_process(&nsight->intake, process, KT_FIELDS(world_size)));
}

uint32_t kt_nsight_thread(kt_nsight *nsight, int64_t global_id)
{
    uint64_t known = kt_map_get(&nsight->tracks, (uint64_t)global_id);
    if (known || global_id == KT_ABSENT)
        return known ? (uint32_t)known - 1 : 0;
    kt_track track = {KT_TRACK_THREAD, kt_nsight_process(nsight, global_id), .id = (uint64_t)global_id & ID_MASK};
    return remember(nsight, &nsight->tracks, (uint64_t)global_id, kt_intake_track(&nsight->intake, track));
}

/* The file names every process and thread of the machine, and only those with events are wanted. */
void kt_nsight_name_threads(kt_nsight *nsight)
{
    kt_intake *intake = &nsight->intake;
    for (kt_rows rows = kt_select(&nsight->database, "ThreadNames", "globalTid nameId", NULL); kt_next_row(&rows);) {
        uint64_t known = kt_map_get(&nsight->tracks, (uint64_t)kt_row_integer(&rows, 0));
        if (known <= 1)
            continue;
        kt_track track = intake->trace->tracks.items[known - 1];
        track.name = kt_nsight_text(nsight, kt_row_integer(&rows, 1));
        kt_intake_track(intake, track);
    }
    for (kt_rows rows = kt_select(&nsight->database, "PROCESSES", "globalPid name", NULL); kt_next_row(&rows);) {
        uint64_t known = kt_map_get(&nsight->processes, kt_global_process(kt_row_integer(&rows, 0)));
        if (known)
            kt_intake_process(intake, intake->trace->processes.items[known - 1],
                              KT_FIELDS(KT_TEXT_FIELD(COMMAND, kt_row_text(&rows, 1))));
    }
}

/* Devices and streams */

static int64_t positive(const kt_rows *rows, int column)
{
    int64_t value = kt_row_integer(rows, column);
    return value > 0 && value < INT64_C(1) << 50 ? value : KT_ABSENT;
}

/* Exports before 2022 keep CUDA's view of a GPU in a table of its own, with other names for the same things. */
static kt_rows select_properties(kt_database *database, uint32_t gpu)
{
    char rest[32];
    bool is_old = kt_has_table(database, "TARGET_INFO_CUDA_GPU");
    kt_format(rest, sizeof rest, "WHERE %s = %" PRIu32, is_old ? "deviceId" : "id", gpu);
    if (is_old)
        return kt_select(database, "TARGET_INFO_CUDA_GPU",
                         "?name ?uuid ?globalMemorySize ?numMultiprocessors ?coreClockRate ?globalMemoryBandwidth "
                         "?computeCapabilityMajor ?computeCapabilityMinor ?numThreadsPerWarp "
                         "?maxWarpsPerMultiprocessor ?maxBlocksPerMultiprocessor ?maxRegistersPerMultiprocessor "
                         "?maxSharedMemoryPerMultiprocessor",
                         rest);
    return kt_select(database, "TARGET_INFO_GPU",
                     "?name ?uuid ?totalMemory ?smCount ?clockRate ?memoryBandwidth ?computeMajor ?computeMinor "
                     "?threadsPerWarp ?maxWarpsPerSm ?maxBlocksPerSm ?maxRegistersPerSm ?maxShmemPerSm",
                     rest);
}

static uint32_t describe_device(kt_nsight *nsight, kt_device device, const kt_rows *rows)
{
    enum {
        NAME,
        UUID,
        MEMORY,
        MULTIPROCESSORS,
        CLOCK,
        BANDWIDTH,
        MAJOR,
        MINOR,
        WARP_SIZE,
        WARPS,
        GROUPS,
        REGISTERS,
        SHARED
    };
    device.name = kt_row_text(rows, NAME);
    device.identity = kt_row_text(rows, UUID) ? kt_row_text(rows, UUID) : device.identity;
    int64_t major = positive(rows, MAJOR);
    int64_t capability = major == KT_ABSENT ? KT_ABSENT : 10 * major + KT_MAX(positive(rows, MINOR), 0);
    return kt_intake_device(&nsight->intake, device,
                            KT_FIELDS(KT_INTEGER_FIELD(MEMORY_BYTES, positive(rows, MEMORY)),
                                      KT_INTEGER_FIELD(MULTIPROCESSORS, positive(rows, MULTIPROCESSORS)),
                                      KT_INTEGER_FIELD(CLOCK_HZ, positive(rows, CLOCK)),
                                      KT_INTEGER_FIELD(MEMORY_BUS_BYTES_PER_SECOND, positive(rows, BANDWIDTH)),
                                      KT_INTEGER_FIELD(COMPUTE_CAPABILITY, capability),
                                      KT_INTEGER_FIELD(WARP_SIZE, positive(rows, WARP_SIZE)),
                                      KT_INTEGER_FIELD(THREADS_PER_MULTIPROCESSOR,
                                                       kt_product(positive(rows, WARPS), positive(rows, WARP_SIZE))),
                                      KT_INTEGER_FIELD(GROUPS_PER_MULTIPROCESSOR, positive(rows, GROUPS)),
                                      KT_INTEGER_FIELD(REGISTERS_PER_MULTIPROCESSOR, positive(rows, REGISTERS)),
                                      KT_INTEGER_FIELD(SHARED_BYTES_PER_MULTIPROCESSOR, positive(rows, SHARED))));
}

static uint32_t add_device(kt_nsight *nsight, uint32_t process, uint32_t gpu)
{
    kt_intake *intake = &nsight->intake;
    char ordinal[16];
    kt_format(ordinal, sizeof ordinal, "%" PRIu32, gpu);
    kt_device device = {process, "cuda", .identity = ordinal};
    kt_rows rows = select_properties(&nsight->database, gpu);
    if (kt_next_row(&rows)) {
        uint32_t number = describe_device(nsight, device, &rows);
        device = intake->status == KT_OK ? intake->trace->devices.items[number] : device;
    }
    bool has_calls = kt_has_table(&nsight->database, "CUPTI_ACTIVITY_KIND_RUNTIME");
    const char *driver = nsight->driver ? kt_string(&intake->trace->tables, nsight->driver) : NULL;
    return kt_intake_device(intake, device,
                            KT_FIELDS(KT_TEXT_FIELD(RECORDER, "Nsight Systems"), KT_TEXT_FIELD(DRIVER, driver),
                                      KT_INTEGER_FIELD(VISIBLE_CALLS, has_calls ? VISIBLE_CALLS : 0)));
}

static kt_track track_on_device(kt_nsight *nsight, kt_track_kind kind, int64_t global_id, int64_t device)
{
    uint32_t process = kt_nsight_process(nsight, global_id);
    uint64_t key = kt_pair_key(kt_global_process(global_id) & ID_MASK, device);
    uint64_t known = kt_map_get(&nsight->devices, key);
    uint64_t gpu = kt_map_get(&nsight->gpus, key);
    uint32_t number = known ? (uint32_t)known - 1
                            : remember(nsight, &nsight->devices, key,
                                       add_device(nsight, process, gpu ? (uint32_t)gpu - 1 : (uint32_t)device));
    return (kt_track){.kind = kind, .process = process, .device = number};
}

uint32_t kt_nsight_device_track(kt_nsight *nsight, int64_t global_id, int64_t device)
{
    return kt_intake_track(&nsight->intake, track_on_device(nsight, KT_TRACK_DEVICE, global_id, device));
}

uint32_t kt_nsight_stream(kt_nsight *nsight, int64_t global_id, int64_t device, int64_t stream)
{
    uint64_t key = kt_pair_key(kt_pair_key(kt_global_process(global_id), device), stream);
    uint64_t known = kt_map_get(&nsight->tracks, key);
    if (known)
        return (uint32_t)known - 1;
    kt_track track = track_on_device(nsight, KT_TRACK_QUEUE, global_id, device);
    char name[32];
    kt_format(name, sizeof name, "stream %" PRId64, stream);
    track.id = (uint64_t)stream;
    track.name = stream ? name : "unified memory";
    uint64_t flag = kt_map_get(&nsight->stream_flags, kt_pair_key(kt_global_process(global_id) & ID_MASK, stream));
    nsight->used_streams |= 1U << (flag & 3);
    return remember(nsight, &nsight->tracks, key, kt_intake_track(&nsight->intake, track));
}

uint32_t kt_nsight_link(kt_nsight *nsight, uint32_t track, int64_t correlation)
{
    return track ? kt_intake_link(&nsight->intake, nsight->intake.trace->tracks.items[track].process, correlation) : 0;
}
