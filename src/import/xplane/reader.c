/* XPlane's row in the registry. A plane's tables follow its events, so the file is read from memory. */
#include "base/os/format.h"
#include "import/names.h"
#include "import/xplane/xplane.h"

#include <inttypes.h>
#include <stdlib.h>

#define SIZE_LIMIT ((size_t)2 << 30) /* protobuf's own */

enum {
    SPACE_PLANES = 1,
    SPACE_ERRORS,
    SPACE_WARNINGS,
    SPACE_HOSTS
};
enum {
    PLANE_NAME = 2
};

#define GPU_PLANE "/device:GPU:"

/* XLA's profiler follows launches, copies and allocation, and its own compiler. It does not follow waits. */
#define VISIBLE_CALLS                                                                                              \
    (KT_CALL_BIT(KT_EVENT_LAUNCH_CALL) | KT_CALL_BIT(KT_EVENT_COPY_CALL) | KT_CALL_BIT(KT_EVENT_ALLOCATION_CALL) | \
     KT_CALL_BIT(KT_EVENT_COMPILE_CALL))

static bool recognises(const kt_input *input, const char *path)
{
    bool is_cut = false;
    kt_message space = kt_message_in((kt_bytes){input->next, (size_t)(input->end - input->next)}, &is_cut);
    if (!kt_next_field(&space) || space.field != SPACE_PLANES)
        return false;
    kt_message plane = kt_message_in(space.bytes, &is_cut);
    while (kt_next_field(&plane) && plane.field < PLANE_NAME)
        continue;
    char name[32];
    kt_text_of(plane.field == PLANE_NAME ? plane.bytes : (kt_bytes){0}, name, sizeof name);
    return kt_starts_with(name, "/host:") || kt_starts_with(name, "/device:") || !strcmp(name, "Task Environment") ||
           kt_has_suffix(path, ".xplane.pb");
}

static int64_t positive(const kt_stats *stats, kt_stat stat)
{
    int64_t value = kt_stat_integer(stats, stat);
    return value > 0 ? value : KT_ABSENT;
}

static uint32_t add_device(kt_xplane *xplane, const kt_plane *plane)
{
    const kt_stats *stats = &plane->stats;
    const char *ordinal = plane->name + strlen(GPU_PLANE);
    char vendor[16];
    char name[128];
    bool is_amd = !strcmp(kt_text_of(kt_stat_bytes(stats, KT_STAT_VENDOR), vendor, sizeof vendor), "AMD");
    kt_text_of(kt_stat_bytes(stats, KT_STAT_DEVICE_NAME), name, sizeof name);
    int64_t capability = kt_sum(kt_product(positive(stats, KT_STAT_CAPABILITY_MAJOR), 10),
                                KT_MAX(positive(stats, KT_STAT_CAPABILITY_MINOR), 0));
    uint32_t device = kt_intake_device(
        &xplane->intake, (kt_device){xplane->process, is_amd ? "rocm" : "cuda", name, .identity = ordinal},
        KT_FIELDS(
            KT_TEXT_FIELD(RECORDER, KT_XLA_RECORDER), KT_INTEGER_FIELD(VISIBLE_CALLS, VISIBLE_CALLS),
            KT_INTEGER_FIELD(MEMORY_BYTES, positive(stats, KT_STAT_MEMORY)),
            KT_INTEGER_FIELD(MULTIPROCESSORS, positive(stats, KT_STAT_CORES)),
            KT_INTEGER_FIELD(WARP_SIZE, is_amd ? KT_ABSENT : 32),
            KT_INTEGER_FIELD(CLOCK_HZ, kt_product(positive(stats, KT_STAT_CLOCK_KHZ), 1000)),
            KT_INTEGER_FIELD(COMPUTE_CAPABILITY, is_amd ? KT_ABSENT : capability),
            /* On ROCm it leaves out how many transfers the memory makes in a cycle. */
            KT_INTEGER_FIELD(MEMORY_BUS_BYTES_PER_SECOND, is_amd ? KT_ABSENT : positive(stats, KT_STAT_BANDWIDTH))));
    kt_intake_keep(&xplane->intake, kt_map_put(&xplane->devices, strtoull(ordinal, NULL, 10), (uint64_t)device + 1));
    return device;
}

typedef struct origin {
    char host[256];
    int64_t process_id;
} origin;

static void take_origin(kt_xplane *xplane, kt_plane *plane, origin *origin)
{
    if (kt_has_stat(&plane->stats, KT_STAT_START_TIME))
        xplane->intake.base_ns = kt_clamp_time(KT_MAX(kt_stat_integer(&plane->stats, KT_STAT_START_TIME), 0));
    origin->process_id = KT_MAX(origin->process_id, kt_stat_integer(&plane->stats, KT_STAT_PROCESS));
    if (!strcmp(plane->name, "/host:metadata"))
        kt_read_programs(xplane, plane);
}

static void take_device(kt_xplane *xplane, kt_plane *plane, origin *origin)
{
    (void)origin;
    if (kt_starts_with(plane->name, "/device:") && !kt_starts_with(plane->name, "/device:CUSTOM"))
        kt_read_device_lines(xplane, plane,
                             kt_starts_with(plane->name, GPU_PLANE) ? add_device(xplane, plane) : KT_NONE);
}

static void take_host(kt_xplane *xplane, kt_plane *plane, origin *origin)
{
    (void)origin;
    if (kt_starts_with(plane->name, "/host:"))
        kt_read_host_lines(xplane, plane);
}

static void visit_planes(kt_xplane *xplane, kt_bytes space, void (*take)(kt_xplane *, kt_plane *, origin *),
                         origin *origin)
{
    for (kt_message message = kt_message_in(space, &xplane->is_damaged);
         xplane->intake.status == KT_OK && kt_next_field(&message);) {
        if (message.field != SPACE_PLANES)
            continue;
        kt_plane plane;
        kt_plane_open(xplane, message.bytes, &plane);
        take(xplane, &plane, origin);
        kt_plane_close(&plane);
    }
}

/* Its messages are not repeated, as they may hold paths. */
static void read_space(kt_xplane *xplane, kt_bytes space, origin *origin)
{
    bool has_lost = false;
    bool has_failed = false;
    for (kt_message message = kt_message_in(space, &xplane->is_damaged); kt_next_field(&message);) {
        char text[512];
        if (message.field == SPACE_HOSTS)
            kt_text_of(message.bytes, origin->host, sizeof origin->host);
        has_failed |= message.field == SPACE_ERRORS;
        has_lost |= message.field == SPACE_WARNINGS && strstr(kt_text_of(message.bytes, text, sizeof text), "dropped");
    }
    if (has_failed)
        kt_intake_note(&xplane->intake, true, "XLA's profiler reported an error while it recorded.");
    if (has_lost) {
        kt_intake_note(&xplane->intake, true,
                       "XLA's profiler dropped GPU events, as its buffers were full; record fewer steps.");
        kt_intake_count(&xplane->intake, KT_EVENT_DROPPED, "XLA's profiler dropped them", -1);
    }
}

static kt_status read_xplane(kt_reading *reading)
{
    kt_xplane xplane = {0};
    kt_intake *intake = &xplane.intake;
    kt_buffer content = {0};
    kt_intake_open(intake, reading);
    kt_intake_check(intake, kt_reading_whole(reading, SIZE_LIMIT, &content));
    kt_bytes space = {content.bytes, content.size};
    origin origin = {0};
    read_space(&xplane, space, &origin);
    visit_planes(&xplane, space, take_origin, &origin);
    xplane.process =
        kt_intake_process(intake, (kt_process){origin.host, .id = origin.process_id, .rank = -1}, (kt_fields){0});
    visit_planes(&xplane, space, take_device, &origin);
    visit_planes(&xplane, space, take_host, &origin);
    if ((xplane.is_damaged || reading->input->is_damaged) && intake->status == KT_OK) {
        if (!intake->extents.count)
            intake->status = kt_fail(KT_ERROR_FORMAT, "it is an XPlane that is cut or damaged before its first event");
        else
            kt_intake_note(intake, true, "%s is cut or damaged; the events that are whole were read.", reading->path);
    }
    kt_buffer_free(&content);
    kt_buffer_free(&xplane.scratch);
    kt_map_free(&xplane.devices);
    kt_map_free(&xplane.instructions);
    kt_array_free(&xplane.origins);
    return kt_intake_close(intake);
}

const kt_format_reader kt_xplane_reader = {recognises, read_xplane, .finds_run = kt_xplane_finds_run,
                                           .has_original = kt_xplane_has_original};
