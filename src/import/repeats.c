/* A conversion keeps each event's thread and times to the nanosecond, and no two recordings share those. So a few spans
 * from both ends of each file are looked for in the others, which unpacks only the chunks that cover their times. */
#include "import/repeats.h"

#include "trace/unpacker.h"

#include <stdlib.h>
#include <string.h>

#define PROBES_AT_EACH_END 8

/* A file is probed in the first of these that it has. The GPU's times may have been mended on the way, but only where
 * there are launches. A memory snapshot has no spans at all. */
typedef enum probe_kind {
    HOST_SPANS,
    GPU_SPANS,
    MARKS,
    PROBE_KIND_COUNT,
} probe_kind;

typedef struct file {
    uint64_t probes[2 * PROBES_AT_EACH_END];
    size_t probe_count;
    uint64_t event_count;
    size_t holder; /* the file that it repeats, plus 1 */
} file;

typedef struct probe_time {
    int64_t ns;
} probe_time;

typedef struct search {
    kt_source *source;
    const kt_contribution *contributions;
    file *files;
    size_t file_count;
    kt_unpacker unpacker;
    kt_map wanted; /* the probes */
    kt_map found;  /* by probe and file */
    KT_ARRAY(probe_time) times;
} search;

typedef struct stretch {
    const kt_event *events;
    size_t first, end;
} stretch;

static stretch stretch_of(const kt_trace *trace, probe_kind kind, kt_event_counts from, kt_event_counts to)
{
    return kind == HOST_SPANS  ? (stretch){trace->host.items, from.host, to.host}
           : kind == GPU_SPANS ? (stretch){trace->gpu.items, from.gpu, to.gpu}
                               : (stretch){trace->marks.items, from.marks, to.marks};
}

/* 0 for an event that tells nothing. A name may have been demangled on the way, and a kind refined. A snapshot's device
 * is named after its file, so there the process stands for the track. */
static uint64_t key_of(const kt_trace *trace, const kt_event *event)
{
    if (kt_is_mark(event->kind) && event->kind != KT_EVENT_MEMORY)
        return 0;
    uint32_t owner = event->kind == KT_EVENT_MEMORY ? kt_event_track(trace, event)->process : event->track;
    return kt_hash_mix(kt_hash_mix(kt_hash_mix(0, owner), (uint64_t)event->start_ns), (uint64_t)event->end_ns);
}

static kt_status take_probes(search *search, file *file, kt_event_counts from, kt_event_counts to, bool is_at_end,
                             probe_kind kind)
{
    const kt_trace *trace = search->source->trace;
    stretch all = stretch_of(trace, kind, from, to);
    size_t limit = file->probe_count + PROBES_AT_EACH_END;
    for (size_t i = 0; i < all.end - all.first && file->probe_count < limit; i++) {
        const kt_event *event = &all.events[is_at_end ? all.end - 1 - i : all.first + i];
        uint64_t key = key_of(trace, event);
        if (!key)
            continue;
        file->probes[file->probe_count++] = key;
        if (!kt_map_put(&search->wanted, key, 1) || !kt_array_push(&search->times, (probe_time){event->start_ns}))
            return kt_fail_memory();
    }
    return KT_OK;
}

/* Onto the end of the trace, for the caller to truncate. Damage is noted when the chunk is read in earnest. */
static kt_status unpack(search *search, size_t chunk)
{
    kt_status status = kt_unpack(&search->unpacker, &search->source->index.chunks.items[chunk], search->source->trace);
    return status == KT_ERROR_FORMAT ? KT_OK : status;
}

static kt_status probe_end(search *search, size_t number, bool is_at_end, probe_kind kind)
{
    const kt_contribution *part = &search->contributions[number];
    kt_trace *trace = search->source->trace;
    file *file = &search->files[number];
    size_t earlier_count = file->probe_count;
    kt_status status = take_probes(search, file, part->from.events, part->to.events, is_at_end, kind);
    size_t chunk_count = KT_MIN(part->to.chunks - part->from.chunks, PROBES_AT_EACH_END);
    for (size_t i = 0; i < chunk_count && status == KT_OK && file->probe_count == earlier_count; i++) {
        kt_event_counts before = kt_event_counts_of(trace);
        status = unpack(search, is_at_end ? part->to.chunks - 1 - i : part->from.chunks + i);
        if (status == KT_OK)
            status = take_probes(search, file, before, kt_event_counts_of(trace), is_at_end, kind);
        kt_trace_truncate(trace, before);
    }
    return status;
}

static kt_status probe_file(search *search, size_t number)
{
    const kt_contribution *part = &search->contributions[number];
    file *file = &search->files[number];
    file->event_count = kt_total_of(part->to.events) - kt_total_of(part->from.events);
    for (size_t i = part->from.chunks; i < part->to.chunks; i++)
        file->event_count += search->source->index.chunks.items[i].event_count;
    for (probe_kind kind = 0; kind < PROBE_KIND_COUNT && !file->probe_count; kind++) {
        KT_TRY(probe_end(search, number, false, kind));
        KT_TRY(probe_end(search, number, true, kind));
    }
    return KT_OK;
}

static kt_status search_events(search *search, size_t number, kt_event_counts from, kt_event_counts to)
{
    const kt_trace *trace = search->source->trace;
    for (probe_kind kind = 0; kind < PROBE_KIND_COUNT; kind++) {
        stretch all = stretch_of(trace, kind, from, to);
        for (size_t i = all.first; i < all.end; i++) {
            uint64_t key = key_of(trace, &all.events[i]);
            if (key && kt_map_get(&search->wanted, key) && !kt_map_put(&search->found, kt_hash_mix(key, number), 1))
                return kt_fail_memory();
        }
    }
    return KT_OK;
}

static kt_status search_file(search *search, size_t number)
{
    const kt_contribution *part = &search->contributions[number];
    kt_trace *trace = search->source->trace;
    kt_status status = search_events(search, number, part->from.events, part->to.events);
    for (size_t i = part->from.chunks; i < part->to.chunks && status == KT_OK; i++) {
        const kt_indexed_chunk *chunk = &search->source->index.chunks.items[i];
        size_t next = kt_array_seek(&search->times, ns, chunk->start_ns);
        if (next == search->times.count || search->times.items[next].ns > chunk->end_ns)
            continue;
        kt_event_counts before = kt_event_counts_of(trace);
        status = unpack(search, i);
        if (status == KT_OK)
            status = search_events(search, number, before, kt_event_counts_of(trace));
        kt_trace_truncate(trace, before);
    }
    return status;
}

static bool holds(const search *search, size_t whole, size_t part)
{
    const file *larger = &search->files[whole];
    const file *smaller = &search->files[part];
    if (!smaller->probe_count || larger->holder || larger->event_count < smaller->event_count ||
        (larger->event_count == smaller->event_count && whole >= part))
        return false;
    for (size_t i = 0; i < smaller->probe_count; i++)
        if (!kt_map_get(&search->found, kt_hash_mix(smaller->probes[i], whole)))
            return false;
    return true;
}

static void remove_items(void *items, size_t *count, size_t size, size_t first, size_t end)
{
    if (end > first)
        memmove((char *)items + first * size, (char *)items + end * size, (*count - end) * size);
    *count -= end - first;
}

#define REMOVE(array, first, end) remove_items((array)->items, &(array)->count, sizeof *(array)->items, first, end)

static kt_status drop(const search *search)
{
    kt_trace *trace = search->source->trace;
    for (size_t number = search->file_count; number--;) {
        const kt_contribution *part = &search->contributions[number];
        size_t holder = search->files[number].holder;
        if (!holder)
            continue;
        REMOVE(&trace->gpu, part->from.events.gpu, part->to.events.gpu);
        REMOVE(&trace->host, part->from.events.host, part->to.events.host);
        REMOVE(&trace->marks, part->from.events.marks, part->to.events.marks);
        REMOVE(&search->source->index.chunks, part->from.chunks, part->to.chunks);
        KT_TRY(kt_trace_add_note(trace, false, "%s repeats %s and was left out.", part->path,
                                 search->contributions[holder - 1].path));
    }
    return KT_OK;
}

static int by_time(const void *one, const void *other)
{
    const probe_time *a = one;
    const probe_time *b = other;
    return (a->ns > b->ns) - (a->ns < b->ns);
}

static kt_status find_and_drop(search *search)
{
    for (size_t number = 0; number < search->file_count; number++)
        KT_TRY(probe_file(search, number));
    if (!search->times.count)
        return KT_OK;
    qsort(search->times.items, search->times.count, sizeof *search->times.items, by_time);
    for (size_t number = 0; number < search->file_count; number++)
        KT_TRY(search_file(search, number));
    for (size_t part = 0; part < search->file_count; part++)
        for (size_t whole = 0; whole < search->file_count && !search->files[part].holder; whole++)
            search->files[part].holder = holds(search, whole, part) ? whole + 1 : 0;
    return drop(search);
}

kt_status kt_drop_repeats(kt_source *source, const kt_contribution *contributions, size_t count)
{
    if (count < 2)
        return KT_OK;
    search search = {source, contributions, kt_allocate(NULL, count, sizeof(file)), count, .unpacker.source = source};
    kt_status status = search.files ? find_and_drop(&search) : kt_fail_memory();
    kt_unpacker_free(&search.unpacker);
    kt_map_free(&search.wanted);
    kt_map_free(&search.found);
    kt_array_free(&search.times);
    kt_free(NULL, search.files);
    return status;
}
