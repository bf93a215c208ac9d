#include "trace/stream.h"

#include "base/os/format.h"
#include "base/os/process.h"
#include "base/os/system.h"
#include "base/os/thread.h"
#include "trace/encoder.h"
#include "trace/reader.h"
#include "trace/sink.h"

#include <math.h>

#define TICK_NS (10 * KT_MILLISECOND)
#define FLUSH_PERIOD_NS (400 * KT_MILLISECOND)

/* A batch is written once it is a quarter full; the rest is headroom for the writer to fall behind. */
#define BATCH_EVENT_LIMIT ((size_t)128 << 10)
#define BATCH_TEXT_LIMIT ((size_t)3 << 20)
#define LOSS_LIMIT 32

typedef struct batch {
    kt_tables tables;
    kt_events events;
    size_t spelled_bytes; /* the text of its details, which a chunk spells out in each */
    bool is_ready;        /* its tables could be reset */
} batch;

typedef struct loss {
    kt_event_kind kind;
    const char *reason;
    int64_t count;
} loss;

typedef struct losses {
    loss items[LOSS_LIMIT];
    size_t count;
} losses;

/* Locks are taken in the order in which they stand here. */
struct kt_stream {
    kt_stream_desc desc;
    kt_clock clock;
    kt_session session;
    kt_worker writer;
    kt_exit_hook at_exit;
    uint32_t fork_generation;
    _Atomic uint32_t last_link;
    atomic_bool is_recording, is_ending, has_finished, is_filling, is_crowded;
    _Atomic int64_t switched_off_ns;

    kt_mutex switch_lock;
    int triggers; /* its own share of the control's */
    int64_t window_start_ns;

    kt_mutex write_lock;
    kt_encoder *encoder;
    kt_sink sink;
    kt_buffer chunk;
    batch writing;
    int64_t last_flush_ns; /* the writer thread's own */
    bool has_ended;

    kt_mutex definitions_lock;
    kt_trace *definitions;
    bool has_new_definitions;

    kt_mutex add_lock;
    batch filling;
    losses losses;
};

static bool is_inherited(const kt_stream *stream)
{
    return stream->fork_generation != kt_fork_generation();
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
    if (!is_inherited(stream) && device != KT_NONE)
        add_device(stream, kt_stream_device_facts(stream, device).device, fields);
}

uint32_t kt_stream_device(kt_stream *stream, kt_device device, kt_fields fields)
{
    uint32_t index = is_inherited(stream) ? KT_NONE : add_device(stream, device, fields);
    kt_peaks peaks;
    if (index != KT_NONE && isnan(kt_stream_device_number(stream, index, KT_KEY_PEAK_BYTES_PER_SECOND)) &&
        kt_peaks_recall(kt_stream_device_facts(stream, index), stream->desc.diagnostics, &peaks))
        kt_stream_describe_device(stream, index, kt_peaks_fields(&peaks, (kt_field[KT_PEAK_COUNT]){{0}}));
    return index;
}

double kt_stream_device_number(kt_stream *stream, uint32_t device, kt_key key)
{
    if (is_inherited(stream) || device == KT_NONE)
        return NAN;
    kt_lock(&stream->definitions_lock);
    double number =
        kt_detail_real(&stream->definitions->tables, stream->definitions->devices.items[device].detail, key);
    kt_unlock(&stream->definitions_lock);
    return number;
}

static uint32_t add_track(kt_stream *stream, kt_track track)
{
    if (is_inherited(stream))
        return KT_NONE;
    kt_lock(&stream->definitions_lock);
    size_t known = stream->definitions->tracks.count;
    uint32_t index = kt_trace_add_track(stream->definitions, track);
    if (index == known && track.kind == KT_TRACK_THREAD && !track.name) {
        char name[32];
        kt_thread_name((uint32_t)track.id, name, sizeof name);
        track.name = name;
        kt_trace_add_track(stream->definitions, track);
    }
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
    return add_track(stream, (kt_track){.kind = KT_TRACK_THREAD, .id = thread_id, .name = name});
}

uint32_t kt_stream_new_link(kt_stream *stream)
{
    return atomic_fetch_add_explicit(&stream->last_link, 1, memory_order_relaxed) % (KT_NONE - 1) + 1;
}

static void count_loss(losses *losses, loss added)
{
    if (!added.count)
        return;
    /* The last places are kept for one catch-all of each kind, so that no count is lost or changes its kind. */
    for (;;) {
        KT_EACH(loss, losses) {
            if (loss->kind == added.kind && loss->reason == added.reason && (loss->count < 0) == (added.count < 0)) {
                loss->count += KT_MAX(added.count, 0);
                return;
            }
        }
        if (losses->count < LOSS_LIMIT - 6 || !added.reason)
            break;
        added.reason = NULL;
    }
    losses->items[losses->count++] = added;
}

void kt_stream_count(kt_stream *stream, kt_event_kind kind, const char *reason, int64_t count)
{
    if (is_inherited(stream) || !count)
        return;
    kt_lock(&stream->add_lock);
    count_loss(&stream->losses, (loss){kind, reason, count});
    kt_unlock(&stream->add_lock);
}

static size_t text_bytes(const batch *batch)
{
    return batch->tables.strings.arena.bytes + batch->tables.details.arena.bytes + batch->spelled_bytes;
}

static bool append(batch *batch, kt_event event, const char *name, kt_fields fields)
{
    if (!batch->is_ready)
        batch->is_ready = kt_tables_reset(&batch->tables);
    if (!batch->is_ready)
        return false;
    event.name = kt_add_string(&batch->tables, name);
    size_t known = kt_interner_count(&batch->tables.details);
    event.detail = kt_add_detail(&batch->tables, fields);
    if (event.detail == known)
        KT_EACH(field, &fields)
            batch->spelled_bytes += field->type == KT_TEXT && field->text ? strnlen(field->text, KT_TEXT_LIMIT) : 0;
    return event.name != KT_NONE && event.detail != KT_NONE && kt_array_push(&batch->events, event);
}

void kt_stream_add(kt_stream *stream, const kt_record *record)
{
    if (is_inherited(stream))
        return;
    kt_event event = {
        .start_ns = record->start_ns,
        .end_ns = record->end_ns,
        .link = record->link,
        .track = record->track & (KT_TRACK_LIMIT - 1),
        .kind = record->kind & 63,
        .flags = record->flags & 63,
    };
    batch *batch = &stream->filling;
    int64_t samples = record->kind != KT_EVENT_RECORDING; /* that is the other half of a GPU scope, which counts */
    kt_lock(&stream->add_lock);
    if (!kt_event_is_sound(&event))
        count_loss(&stream->losses, (loss){KT_EVENT_INVALID, "it ends before it starts", 1});
    else if (batch->events.count >= BATCH_EVENT_LIMIT || text_bytes(batch) >= BATCH_TEXT_LIMIT)
        count_loss(&stream->losses, (loss){KT_EVENT_DROPPED, "the trace could not be written fast enough", samples});
    else if (record->track == KT_NONE || !append(batch, event, record->name, record->fields))
        count_loss(&stream->losses, (loss){KT_EVENT_DROPPED, "memory ran out", 1});
    if (batch->events.count >= BATCH_EVENT_LIMIT / 4 || text_bytes(batch) >= BATCH_TEXT_LIMIT / 4)
        atomic_store_explicit(&stream->is_filling, true, memory_order_relaxed);
    if (batch->events.count >= BATCH_EVENT_LIMIT / 4 * 3 || text_bytes(batch) >= BATCH_TEXT_LIMIT / 4 * 3)
        atomic_store_explicit(&stream->is_crowded, true, memory_order_relaxed);
    kt_unlock(&stream->add_lock);
}

void kt_stream_note(kt_stream *stream, bool is_incomplete, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    kt_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    kt_stream_add(stream, &(kt_record){.kind = KT_EVENT_NOTE,
                                       .start_ns = kt_clock_now_ns(&stream->clock),
                                       .value = is_incomplete,
                                       .name = text});
}

/* Takes what has been added, with its losses as events, and leaves the other batch to be filled. */
static void swap_batches(kt_stream *stream)
{
    batch empty = stream->writing;
    empty.events.count = empty.spelled_bytes = 0;
    empty.is_ready = kt_tables_reset(&empty.tables);
    int64_t now_ns = kt_clock_now_ns(&stream->clock);

    kt_lock(&stream->add_lock);
    while (stream->losses.count) {
        const loss *loss = kt_array_last(&stream->losses);
        kt_event event = {.kind = loss->kind & 63, .start_ns = now_ns, .value = loss->count};
        if (!append(&stream->filling, event, loss->reason ? loss->reason : "other reasons", (kt_fields){0}))
            break;
        stream->losses.count--;
    }
    stream->writing = stream->filling;
    stream->filling = empty;
    atomic_store_explicit(&stream->is_filling, false, memory_order_relaxed);
    atomic_store_explicit(&stream->is_crowded, false, memory_order_relaxed);
    kt_unlock(&stream->add_lock);
}

/* KT_NOT_READY if there is nothing to say and no flag to carry. */
static kt_status encode(kt_stream *stream, uint8_t flags)
{
    const batch *batch = &stream->writing;
    kt_chunk_content content = {stream->definitions, &batch->tables, batch->events.items, batch->events.count};
    uint8_t ring = stream->session.control && stream->session.control->ring_bytes ? KT_CHUNK_RING : 0;
    kt_buffer_clear(&stream->chunk);
    kt_lock(&stream->definitions_lock);
    kt_status status = KT_NOT_READY;
    if (content.count || flags || stream->has_new_definitions)
        status = kt_encode_chunk(stream->encoder, &content, flags | ring, &stream->chunk);
    stream->has_new_definitions = false;
    kt_unlock(&stream->definitions_lock);
    return status;
}

static void write_chunk(kt_stream *stream, uint8_t flags)
{
    kt_lock(&stream->write_lock);
    if (!stream->has_ended) {
        swap_batches(stream);
        kt_status status = encode(stream, flags);
        if (status == KT_OK)
            kt_sink_write(&stream->sink, &stream->chunk, true);
        else
            kt_stream_count(stream, KT_EVENT_DROPPED, "memory ran out", (int64_t)stream->writing.events.count);
        stream->has_ended = flags & KT_CHUNK_LAST;
    }
    kt_unlock(&stream->write_lock);
}

/* Windows are written piece by piece, so that a crash or a ring leaves the right ones. Needs switch_lock. */
static void add_window_so_far(kt_stream *stream)
{
    if (!stream->session.control || !stream->session.control->has_windows || !kt_stream_is_recording(stream))
        return;
    int64_t now_ns = kt_clock_now_ns(&stream->clock);
    kt_stream_add(stream, &(kt_record){.kind = KT_EVENT_WINDOW,
                                       .track = kt_stream_thread_track(stream, kt_process_id(), NULL),
                                       .start_ns = stream->window_start_ns,
                                       .end_ns = now_ns});
    stream->window_start_ns = now_ns;
}

static void follow_control(kt_stream *stream, int triggers)
{
    kt_control *control = stream->session.control;
    kt_lock(&stream->switch_lock);
    if (control && stream->triggers + triggers >= 0) {
        stream->triggers += triggers;
        atomic_fetch_add(&control->triggers, triggers);
    }
    bool on = !atomic_load(&stream->has_finished);
    if (control)
        on = on && atomic_load(&control->is_open) &&
             (control->trigger < KT_TRIGGER_API || atomic_load(&control->triggers) > 0);
    if (on != kt_stream_is_recording(stream)) {
        add_window_so_far(stream);
        if (!on)
            atomic_store(&stream->switched_off_ns, kt_clock_now_ns(&stream->clock));
        atomic_store(&stream->is_recording, on);
        if (stream->desc.switched)
            stream->desc.switched(stream->desc.user, on);
        stream->window_start_ns = kt_clock_now_ns(&stream->clock);
    }
    kt_unlock(&stream->switch_lock);
}

void kt_stream_trigger(kt_stream *stream, bool starts)
{
    if (!is_inherited(stream))
        follow_control(stream, starts ? 1 : -1);
}

bool kt_stream_is_recording(const kt_stream *stream)
{
    return atomic_load_explicit(&stream->is_recording, memory_order_relaxed) && !is_inherited(stream);
}

bool kt_stream_wants(const kt_stream *stream, int64_t start_ns)
{
    return atomic_load(&stream->is_recording) || start_ns <= atomic_load(&stream->switched_off_ns);
}

const kt_control *kt_stream_control(const kt_stream *stream)
{
    return stream->session.control;
}

void kt_stream_flush(kt_stream *stream)
{
    if (!is_inherited(stream))
        write_chunk(stream, 0);
}

void kt_stream_relieve(kt_stream *stream)
{
    if (atomic_load_explicit(&stream->is_filling, memory_order_relaxed))
        kt_stream_flush(stream);
}

void kt_stream_make_room(kt_stream *stream)
{
    if (atomic_load_explicit(&stream->is_crowded, memory_order_relaxed))
        kt_stream_flush(stream);
}

static void tick(void *user)
{
    kt_stream *stream = user;
    if (is_inherited(stream))
        return;
    kt_clock_scale(&stream->clock); /* learns the rate, even while nothing is recorded */
    follow_control(stream, 0);
    if (stream->desc.collect)
        stream->desc.collect(stream->desc.user);
    int64_t now_ns = kt_now_ns();
    if (now_ns - stream->last_flush_ns < FLUSH_PERIOD_NS) {
        kt_stream_relieve(stream);
        return;
    }
    stream->last_flush_ns = now_ns;
    kt_lock(&stream->switch_lock);
    add_window_so_far(stream);
    kt_unlock(&stream->switch_lock);
    kt_stream_flush(stream);
}

kt_status kt_stream_snapshot(kt_stream *stream, kt_trace **trace)
{
    *trace = NULL;
    if (is_inherited(stream))
        return kt_fail(KT_ERROR_UNSUPPORTED, "a profiler cannot be used in a forked child; create another");
    kt_stream_flush(stream);
    KT_TRY(kt_trace_create(NULL, trace));
    kt_reader reader = {.trace = *trace, .is_live = true};
    kt_status status = KT_OK;
    kt_lock(&stream->write_lock);
    for (size_t i = 0; i < KT_COUNT(stream->sink.history) && status == KT_OK; i++)
        status = kt_reader_feed(&reader, stream->sink.history[i].bytes, stream->sink.history[i].size);
    if (status == KT_OK && stream->sink.has_lost_history)
        status = kt_trace_add_note(*trace, false, "Only the latest events were kept, in a history of limited size.");
    kt_unlock(&stream->write_lock);
    status = kt_reader_close(&reader, status);
    if (status == KT_OK)
        status = kt_trace_finish(*trace);
    if (status != KT_OK) {
        kt_trace_destroy(*trace);
        *trace = NULL;
    }
    return status;
}

void kt_stream_forget_history(kt_stream *stream)
{
    if (is_inherited(stream))
        return;
    kt_stream_flush(stream);
    kt_lock(&stream->write_lock);
    kt_buffer_clear(&stream->sink.history[0]);
    kt_buffer_clear(&stream->sink.history[1]);
    stream->sink.has_lost_history = false;
    kt_unlock(&stream->write_lock);
}

static kt_status describe_process(kt_stream *stream)
{
    char host[256];
    char boot[64];
    char command[1024];
    kt_system_host_name(host, sizeof host);
    kt_system_boot_id(boot, sizeof boot);
    kt_process_command(command, sizeof command);
    kt_process process = {
        .host = host,
        .clock = boot[0] ? boot : host,
        .wall_offset_ns = kt_system_wall_offset_ns(),
        .id = kt_process_id(),
        .rank = kt_process_rank(),
    };
    kt_fields fields =
        KT_FIELDS(KT_TEXT_FIELD(COMMAND, command), KT_INTEGER_FIELD(WORLD_SIZE, kt_process_world_size()));
    fields.count -= kt_process_world_size() < 0;
    stream->has_new_definitions = true;
    return kt_trace_add_process(stream->definitions, process, fields) == KT_NONE ? KT_ERROR_MEMORY : KT_OK;
}

static kt_status prepare(kt_stream *stream)
{
    const kt_allocator *allocator = stream->desc.allocator;
    kt_interner interner = kt_interner_with(allocator);
    stream->filling = stream->writing = (batch){.tables = {interner, interner}, .events.allocator = allocator};
    stream->chunk.allocator = allocator;
    KT_TRY(kt_trace_create(allocator, &stream->definitions));
    KT_TRY(describe_process(stream));
    KT_TRY(kt_encoder_create(allocator, &stream->encoder));
    if (!stream->desc.is_private)
        kt_session_join(&stream->session);
    stream->sink = (kt_sink){
        .stream = kt_encoder_stream(stream->encoder),
        .diagnostics = stream->desc.diagnostics,
        .session = &stream->session,
        .history_bytes = stream->desc.history_bytes,
        .history = {{.allocator = allocator}, {.allocator = allocator}},
    };
    KT_TRY(encode(stream, 0));
    if (stream->desc.output)
        KT_TRY(kt_sink_open_file(&stream->sink, stream->desc.output, &stream->chunk));
    kt_sink_write(&stream->sink, &stream->chunk, false);
    return KT_OK;
}

static bool is_free(kt_mutex *lock)
{
    bool is_taken = kt_try_lock(lock);
    if (is_taken)
        kt_unlock(lock);
    return is_taken;
}

/* After an interruption nothing can be collected or waited for, but what has been added can mostly be written. */
static void end_at_exit(void *user, bool is_interrupted)
{
    kt_stream *stream = user;
    if (!is_interrupted) {
        kt_stream_end(stream);
    } else if (is_free(&stream->write_lock) && is_free(&stream->definitions_lock) && is_free(&stream->add_lock)) {
        kt_stream_note(stream, true,
                       "The program exited in the middle of a call to kerntime; its last work is missing.");
        write_chunk(stream, KT_CHUNK_LAST);
    }
}

kt_status kt_stream_open(const kt_stream_desc *desc, kt_stream **stream)
{
    kt_stream *made = KT_NEW(desc->allocator, kt_stream);
    *stream = NULL;
    if (!made)
        return kt_fail_memory();
    made->desc = *desc;
    made->clock = kt_clock_start(desc->time);
    made->switched_off_ns = INT64_MIN;
    made->fork_generation = kt_fork_generation();
    made->writer = (kt_worker){.tick = tick, .user = made, .period_ns = TICK_NS};
    made->at_exit = (kt_exit_hook){.run = end_at_exit, .user = made};
    kt_status status = prepare(made);
    if (status == KT_OK) {
        *stream = made;
    } else {
        atomic_store(&made->is_ending, true);
        kt_stream_close(made);
    }
    return status;
}

kt_status kt_stream_start(kt_stream *stream)
{
    stream->last_flush_ns = kt_now_ns();
    follow_control(stream, 0);
    kt_stream_outlast_drivers(stream);
    return kt_worker_start(&stream->writer);
}

void kt_stream_outlast_drivers(kt_stream *stream)
{
    if (!is_inherited(stream))
        kt_exit_hook_add(&stream->at_exit);
}

void kt_stream_end(kt_stream *stream)
{
    if (is_inherited(stream) || atomic_exchange(&stream->is_ending, true))
        return;
    kt_worker_stop(&stream->writer);
    if (stream->desc.finish)
        stream->desc.finish(stream->desc.user);
    atomic_store(&stream->has_finished, true);
    follow_control(stream, -stream->triggers);
    write_chunk(stream, KT_CHUNK_LAST);
}

static void free_batch(batch *batch)
{
    kt_tables_free(&batch->tables);
    kt_array_free(&batch->events);
}

void kt_stream_close(kt_stream *stream)
{
    if (!stream || is_inherited(stream))
        return;
    kt_exit_hook_remove(&stream->at_exit);
    kt_stream_end(stream);
    kt_sink_close(&stream->sink);
    kt_session_leave(&stream->session);
    kt_encoder_destroy(stream->encoder);
    kt_trace_destroy(stream->definitions);
    kt_buffer_free(&stream->chunk);
    free_batch(&stream->filling);
    free_batch(&stream->writing);
    kt_free(stream->desc.allocator, stream);
}
