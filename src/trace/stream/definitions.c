/* What a stream's events refer to: its process, devices, tracks, stacks and links. */
#include "base/os/format.h"
#include "base/os/system.h"
#include "trace/command.h"
#include "trace/stream/state.h"

#include <math.h>

/* A thread's track is its id with this bit, so that it needs no entry that would have to last for ever. */
#define THREAD_TRACK (UINT32_C(1) << 31)

/* One chunk may need them all. */
#define STACK_LIMIT KT_CHUNK_EVENT_LIMIT
#define STACK_TEXT_LIMIT ((size_t)8 << 20)

kt_status kt_stream_describe_process(kt_stream *stream)
{
    char host[256];
    char boot[64];
    char command[KT_COMMAND_SIZE];
    bool keeps_arguments = stream->session.control && stream->session.control->keeps_arguments;
    kt_system_host_name(host, sizeof host);
    kt_system_boot_id(boot, sizeof boot);
    kt_own_command(keeps_arguments, command);
    kt_process process = {
        .host = host,
        .clock = boot[0] ? boot : host,
        .wall_offset_ns = kt_system_wall_offset_ns(),
        .id = kt_process_id(),
        .rank = kt_process_rank(),
    };
    kt_field fields[4] = {KT_TEXT_FIELD(COMMAND, command), KT_INTEGER_FIELD(ARGUMENTS, keeps_arguments)};
    size_t count = 2;
    if (kt_process_world_size() >= 0)
        fields[count++] = KT_INTEGER_FIELD(WORLD_SIZE, kt_process_world_size());
    if (stream->desc.output)
        fields[count++] = KT_INTEGER_FIELD(RUN, stream->sink.run);
    stream->has_new_definitions = true;
    uint32_t index = kt_trace_add_process(stream->definitions, process, (kt_fields){fields, count});
    return index == KT_NONE ? KT_ERROR_MEMORY : KT_OK;
}

static uint32_t add_device(kt_stream *stream, kt_device device, kt_fields fields)
{
    device.process = 0;
    kt_lock(&stream->definitions_lock);
    uint32_t index = kt_trace_add_device(stream->definitions, device, fields);
    stream->has_new_definitions = true;
    kt_unlock(&stream->definitions_lock);
    return index;
}

kt_device_facts kt_stream_device_facts(kt_stream *stream, uint32_t device)
{
    kt_lock(&stream->definitions_lock);
    const kt_tables *tables = &stream->definitions->tables;
    kt_device_facts facts = {.device = stream->definitions->devices.items[device]};
    facts.driver = kt_detail_text(tables, facts.device.detail, KT_KEY_DRIVER);
    facts.is_software = kt_detail_integer(tables, facts.device.detail, KT_KEY_SOFTWARE) == 1;
    kt_unlock(&stream->definitions_lock);
    return facts;
}

void kt_stream_describe_device(kt_stream *stream, uint32_t device, kt_fields fields)
{
    if (!kt_stream_is_inherited(stream) && device != KT_NONE)
        add_device(stream, kt_stream_device_facts(stream, device).device, fields);
}

uint32_t kt_stream_device(kt_stream *stream, kt_device device, kt_fields fields)
{
    uint32_t index = kt_stream_is_inherited(stream) ? KT_NONE : add_device(stream, device, fields);
    kt_peaks peaks;
    if (index != KT_NONE && isnan(kt_stream_device_number(stream, index, KT_KEY_PEAK_BYTES_PER_SECOND)) &&
        kt_peaks_recall(kt_stream_device_facts(stream, index), stream->desc.diagnostics, &peaks))
        kt_stream_describe_device(stream, index, kt_peaks_fields(&peaks, (kt_field[KT_PEAK_COUNT]){{0}}));
    return index;
}

double kt_stream_device_number(kt_stream *stream, uint32_t device, kt_key key)
{
    if (kt_stream_is_inherited(stream) || device == KT_NONE)
        return NAN;
    kt_lock(&stream->definitions_lock);
    double number =
        kt_detail_real(&stream->definitions->tables, stream->definitions->devices.items[device].detail, key);
    kt_unlock(&stream->definitions_lock);
    return number;
}

static uint32_t add_track(kt_stream *stream, kt_track track)
{
    if (kt_stream_is_inherited(stream))
        return KT_NONE;
    kt_lock(&stream->definitions_lock);
    uint32_t index = kt_trace_add_track(stream->definitions, track);
    kt_unlock(&stream->definitions_lock);
    return index;
}

uint32_t kt_stream_device_track(kt_stream *stream, uint32_t device)
{
    return add_track(stream, (kt_track){.kind = KT_TRACK_DEVICE, .device = device});
}

uint32_t kt_stream_queue_track(kt_stream *stream, uint32_t device, uint64_t id, const char *name)
{
    return add_track(stream, (kt_track){.kind = KT_TRACK_QUEUE, .device = device, .id = id, .name = name});
}

uint32_t kt_stream_thread_track(kt_stream *stream, uint32_t thread_id, const char *name)
{
    if (kt_stream_is_inherited(stream))
        return KT_NONE;
    kt_lock(&stream->definitions_lock);
    bool is_named = kt_thread_names_set(&stream->thread_names, thread_id, name);
    kt_unlock(&stream->definitions_lock);
    return is_named ? THREAD_TRACK | thread_id : KT_NONE;
}

bool kt_stream_list_tracks(kt_stream *stream)
{
    const kt_backlog_half *taken = &stream->backlog.taken;
    if (!kt_array_resize(&stream->chunk_tracks, taken->tracks.count + 1))
        return false;
    kt_track *next = stream->chunk_tracks.items + 1;
    KT_EACH(track, &taken->tracks) {
        uint32_t id = *track & ~THREAD_TRACK;
        if (*track & THREAD_TRACK)
            *next++ =
                (kt_track){.kind = KT_TRACK_THREAD, .id = id, .name = kt_thread_names_get(&stream->thread_names, id)};
        else
            *next++ = stream->definitions->tracks.items[*track];
    }
    return true;
}

uint32_t kt_stream_stack(kt_stream *stream, uint32_t parent, const kt_stack_frame *frame)
{
    if (kt_stream_is_inherited(stream))
        return KT_NONE;
    char file[KT_PATH_SIZE];
    char binary[KT_PATH_SIZE];
    kt_stack_frame kept = *frame;
    kept.file = kt_without_home(frame->file, stream->home, file);
    kept.binary = kt_without_home(frame->binary, stream->home, binary);
    kt_tables *tables = &stream->definitions->tables;
    uint32_t stack = KT_NONE;
    kt_lock(&stream->definitions_lock);
    if (kt_interner_count(&tables->stacks) <= STACK_LIMIT && tables->strings.arena.bytes <= STACK_TEXT_LIMIT)
        stack = kt_add_stack(tables, parent, kt_add_stack_frame(tables, &kept));
    kt_unlock(&stream->definitions_lock);
    return stack;
}

uint32_t kt_stream_new_link(kt_stream *stream)
{
    return atomic_fetch_add_explicit(&stream->last_link, 1, memory_order_relaxed) % (KT_NONE - 1) + 1;
}
