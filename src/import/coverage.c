#include "import/coverage.h"

#include "trace/unpacker.h"

#include <stdlib.h>

/* From the start of the first file that has a process to the end of the last, on the wall clock. */
typedef struct life {
    int64_t start_ns, end_ns;
    uint32_t thread; /* a track of the process; 0 while it has no events */
    uint32_t recording_count;
    uint32_t process;
    int32_t rank;
    bool has_windows;
    bool is_in_series; /* its rank's files follow one another */
} life;

static int64_t wall_ns(const kt_trace *trace, uint32_t process, int64_t ns)
{
    return kt_clamp_time(kt_clamp_time(ns) + kt_clamp_time(trace->processes.items[process].wall_offset_ns));
}

static void widen(life *life, uint32_t thread, int64_t start_ns, int64_t end_ns)
{
    life->start_ns = life->thread ? KT_MIN(life->start_ns, start_ns) : start_ns;
    life->end_ns = life->thread ? KT_MAX(life->end_ns, end_ns) : end_ns;
    life->thread = thread;
}

static void take_span(const kt_trace *trace, uint32_t track, int64_t start_ns, int64_t end_ns, life *whole)
{
    uint32_t process = trace->tracks.items[track].process;
    if (track)
        widen(whole, track, wall_ns(trace, process, start_ns), wall_ns(trace, process, end_ns));
}

static void take_events(const kt_trace *trace, const kt_events *events, size_t first, size_t end, life *whole)
{
    for (size_t i = first; i < end; i++) {
        const kt_event *event = &events->items[i];
        take_span(trace, event->track, event->start_ns, kt_event_end_ns(event), whole);
    }
}

static life extent_of(const kt_source *source, const kt_contribution *file)
{
    const kt_trace *trace = source->trace;
    life whole = {0};
    for (size_t i = file->from.chunks; i < file->to.chunks; i++) {
        const kt_indexed_chunk *chunk = &source->index.chunks.items[i];
        if (chunk->event_count)
            take_span(trace, chunk->origin.thread, chunk->start_ns, chunk->end_ns, &whole);
    }
    if (!file->has_recordings) {
        take_events(trace, &trace->gpu, file->from.events.gpu, file->to.events.gpu, &whole);
        take_events(trace, &trace->host, file->from.events.host, file->to.events.host, &whole);
        take_events(trace, &trace->marks, file->from.events.marks, file->to.events.marks, &whole);
    }
    return whole;
}

static void take_thread(const kt_trace *trace, size_t track, const life *whole, life *lives)
{
    if (track && whole->thread && trace->tracks.items[track].kind == KT_TRACK_THREAD)
        widen(&lives[trace->tracks.items[track].process], (uint32_t)track, whole->start_ns, whole->end_ns);
}

/* What lies between the processes of one file was recorded. A chunk of a conversion holds several, and names one. */
static void take_file(const kt_source *source, const kt_contribution *file, life *lives)
{
    life whole = extent_of(source, file);
    for (size_t i = file->from.chunks; i < file->to.chunks; i++)
        take_thread(source->trace, source->index.chunks.items[i].origin.thread, &whole, lives);
    for (size_t track = file->from.tracks; track < file->to.tracks; track++)
        take_thread(source->trace, track, &whole, lives);
}

static int by_rank_and_start(const void *one, const void *other)
{
    const life *a = one;
    const life *b = other;
    if (a->rank != b->rank)
        return (a->rank > b->rank) - (a->rank < b->rank);
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static bool leave_a_gap(const life *first, const life *end)
{
    life earlier = {0};
    for (const life *next = first; next < end; next++) {
        if (next->thread && earlier.thread && next->start_ns > earlier.end_ns)
            return true;
        if (next->thread)
            widen(&earlier, next->thread, next->start_ns, next->end_ns);
    }
    return false;
}

/* The ranks of a job are analysed apart. `sorted` is room for a copy of the lives. False if there is no series. */
static bool find_series(const kt_trace *trace, life *lives, life *sorted)
{
    size_t count = trace->processes.count;
    for (uint32_t process = 0; process < count; process++) {
        sorted[process] = lives[process];
        sorted[process].process = process;
        sorted[process].rank = trace->processes.items[process].rank;
    }
    qsort(sorted, count, sizeof *sorted, by_rank_and_start);
    bool has_series = false;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end].rank == sorted[first].rank)
            end++;
        bool has_gap = leave_a_gap(sorted + first, sorted + end);
        for (size_t i = first; i < end; i++)
            lives[sorted[i].process].is_in_series = has_gap;
        has_series |= has_gap;
    }
    return has_series;
}

/* A copy of a file has the same window again. */
static void count_recording(const kt_trace *trace, const kt_event *recording, life *lives)
{
    uint32_t process = kt_event_track(trace, recording)->process;
    life *life = &lives[process];
    int64_t start_ns = wall_ns(trace, process, recording->start_ns);
    int64_t end_ns = wall_ns(trace, process, recording->end_ns);
    life->recording_count += !life->thread || start_ns < life->start_ns || end_ns > life->end_ns;
    widen(life, recording->track, start_ns, end_ns);
}

/* Damage is noted when the chunks are read in earnest. */
static kt_status find_own_windows(kt_source *source, life *lives)
{
    kt_trace *trace = source->trace;
    kt_unpacker unpacker = {.source = source};
    kt_event_counts before = kt_event_counts_of(trace);
    kt_status status = KT_OK;
    KT_EACH(chunk, &source->index.chunks) {
        if (chunk->is_lasting && status != KT_ERROR_MEMORY)
            status = kt_unpack(&unpacker, chunk, trace);
        for (size_t i = before.marks; i < trace->marks.count; i++)
            if (trace->marks.items[i].kind == KT_EVENT_WINDOW && trace->marks.items[i].track)
                lives[kt_event_track(trace, &trace->marks.items[i])->process].has_windows = true;
        kt_trace_truncate(trace, before);
    }
    kt_unpacker_free(&unpacker);
    KT_EACH(mark, &trace->marks)
        if (mark->kind == KT_EVENT_WINDOW && mark->track)
            lives[kt_event_track(trace, mark)->process].has_windows = true;
    return status == KT_ERROR_MEMORY ? status : KT_OK;
}

static kt_status add_lives(kt_source *source, life *lives, kt_events *windows)
{
    const kt_trace *trace = source->trace;
    KT_TRY(find_own_windows(source, lives));
    for (uint32_t process = 0; process < trace->processes.count; process++) {
        const life *life = &lives[process];
        int64_t offset_ns = wall_ns(trace, process, 0);
        kt_event window = {.kind = KT_EVENT_WINDOW,
                           .track = life->thread,
                           .start_ns = kt_clamp_time(life->start_ns - offset_ns),
                           .end_ns = kt_clamp_time(life->end_ns - offset_ns)};
        bool is_needed = life->thread && life->is_in_series && !life->has_windows && life->recording_count < 2;
        if (is_needed && !kt_array_push(windows, window))
            return kt_fail_memory();
    }
    return KT_OK;
}

kt_status kt_find_coverage(kt_source *source, const kt_contribution *files, size_t file_count,
                           const kt_events *recordings, kt_events *windows)
{
    const kt_trace *trace = source->trace;
    size_t count = trace->processes.count;
    life *lives = kt_allocate(NULL, 2 * count + 1, sizeof *lives); /* by process, and a copy to sort */
    if (!lives)
        return kt_fail_memory();
    KT_EACH(recording, recordings)
        count_recording(trace, recording, lives);
    for (size_t i = 0; i < file_count && file_count > 1; i++)
        take_file(source, &files[i], lives);
    kt_status status = KT_OK;
    KT_EACH(recording, recordings)
        if (lives[kt_event_track(trace, recording)->process].recording_count > 1 && !kt_array_push(windows, *recording))
            status = kt_fail_memory();
    if (status == KT_OK && file_count > 1 && find_series(trace, lives, lives + count))
        status = add_lives(source, lives, windows);
    kt_free(NULL, lives);
    return status;
}
