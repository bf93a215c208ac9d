/* What the writers share. */
#include "report/export/export.h"

#include "base/text.h"

#include <inttypes.h>

#define EVENTS_BETWEEN_UPDATES 4096

/* An imported time from before this counts from a boot or from the start of a recording. */
#define YEAR_2000_NS (946684800 * KT_SECOND)

static const kt_event *pass_next(kt_walk *walk)
{
    const kt_trace *trace = walk->shard->trace;
    const kt_events *const all[] = {&trace->marks, &trace->host, &trace->gpu};
    const kt_event *earliest = NULL;
    size_t chosen = 0;
    size_t done = 0;
    size_t total = 0;
    for (size_t i = 0; i < KT_COUNT(all); i++) {
        done += walk->passed[i];
        total += all[i]->count;
        const kt_event *event = walk->passed[i] < all[i]->count ? &all[i]->items[walk->passed[i]] : NULL;
        if (event && (!earliest || event->start_ns < earliest->start_ns)) {
            earliest = event;
            chosen = i;
        }
    }
    if (walk->progress.update && !walk->source->is_long && (!earliest || done % EVENTS_BETWEEN_UPDATES == 0))
        walk->progress.update(walk->progress.user, done, total);
    if (!earliest || (walk->out && walk->out->error))
        return NULL;
    walk->passed[chosen]++;
    return earliest;
}

const kt_event *kt_walk_next(kt_walk *walk)
{
    const kt_event *event;
    do
        event = pass_next(walk);
    while (event && !kt_is_exported(walk->source, event));
    return event;
}

int64_t kt_start_unix_ns(const kt_trace *trace)
{
    int64_t unix_ns;
    if (!trace->processes.count ||
        __builtin_add_overflow(trace->start_ns, trace->processes.items[0].wall_offset_ns, &unix_ns))
        return KT_ABSENT;
    return unix_ns >= YEAR_2000_NS ? unix_ns : KT_ABSENT;
}

int64_t kt_earliest_time(const kt_source *source, const kt_shard *first)
{
    KT_EACH(mark, &first->trace->marks)
        if (kt_has_time(mark) && kt_is_in_range(source, mark))
            return KT_MIN(source->trace->start_ns, mark->start_ns);
    return source->trace->start_ns;
}

int64_t kt_launch_number(const kt_source *source, const kt_shard *shard, const kt_event *event)
{
    const kt_event *launch = kt_is_on_gpu(event->kind) ? kt_launch_in_range(source, shard, event) : NULL;
    return launch ? (int64_t)kt_event_number(shard, launch) : KT_ABSENT;
}

const char *kt_track_kind_name(kt_track_kind kind)
{
    static const char *const names[] = {"none", "thread", "queue", "device"};
    return names[kind];
}

static void put_origin(kt_buffer *text, const kt_process *process)
{
    if (process->rank >= 0)
        kt_print(text, ", rank %" PRId32, process->rank);
    if (process->host[0])
        kt_print(text, " on %s", process->host);
}

const char *kt_process_title(const kt_trace *trace, uint32_t process, kt_buffer *text)
{
    enum {
        COMMAND_LIMIT = 80
    };
    const kt_process *it = &trace->processes.items[process];
    const char *command = kt_detail_text(&trace->tables, it->detail, KT_KEY_COMMAND);
    kt_buffer_clear(text);
    if (command)
        kt_print(text, "%.*s (pid %" PRId64 ")", (int)kt_utf8_prefix(command, COMMAND_LIMIT), command, it->id);
    else
        kt_print(text, "pid %" PRId64, it->id);
    put_origin(text, it);
    return kt_buffer_text(text);
}

const char *kt_device_title(const kt_trace *trace, uint32_t device, kt_buffer *text)
{
    const kt_device *it = &trace->devices.items[device];
    kt_buffer_clear(text);
    kt_print(text, "GPU %" PRIu32 ": %s", device, it->name);
    if (it->api[0])
        kt_print(text, " (%s%s)", it->api,
                 kt_detail_integer(&trace->tables, it->detail, KT_KEY_SOFTWARE) == 1 ? ", software" : "");
    put_origin(text, &trace->processes.items[it->process]);
    return kt_buffer_text(text);
}

const char *kt_track_title(const kt_trace *trace, uint32_t track, kt_buffer *text)
{
    const kt_track *it = &trace->tracks.items[track];
    kt_buffer_clear(text);
    if (it->name[0])
        kt_put(text, it->name);
    else if (it->kind == KT_TRACK_THREAD || it->kind == KT_TRACK_QUEUE)
        kt_print(text, "%s %" PRIu64, kt_track_kind_name(it->kind), it->id);
    else
        kt_put(text, it->kind == KT_TRACK_DEVICE ? "device" : "notes");
    return kt_buffer_text(text);
}

void kt_put_valid(kt_buffer *out, const char *text)
{
    while (*text) {
        const char *run = text;
        while ((signed char)*text > 0)
            text++;
        kt_put_bytes(out, run, (size_t)(text - run));
        if (*text)
            kt_put_utf8(out, kt_utf8_next(&text));
    }
}
