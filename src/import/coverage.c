#include "import/coverage.h"

#include "trace/unpacker.h"

#include <stdlib.h>

/* From the start of the first file that has a process to the end of the last, on the wall clock. */
typedef struct life {
    int64_t start_ns, end_ns;
    uint32_t thread; /* a track of the process; 0 while it has no events */
    uint32_t recording_count;
    bool has_windows;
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

static bool has_thread(const kt_indexed_chunk *chunk)
{
    return chunk->event_count && chunk->origin.thread;
}

/* What lies between the processes of one file was recorded. */
static void take_file(const kt_source *source, const kt_contribution *file, life *lives)
{
    const kt_trace *trace = source->trace;
    life whole = {0};
    for (int is_known = 0; is_known < 2; is_known++) {
        for (size_t i = file->from.chunks; i < file->to.chunks; i++) {
            const kt_indexed_chunk *chunk = &source->index.chunks.items[i];
            if (!has_thread(chunk))
                continue;
            uint32_t process = trace->tracks.items[chunk->origin.thread].process;
            if (is_known)
                widen(&lives[process], chunk->origin.thread, whole.start_ns, whole.end_ns);
            else
                widen(&whole, chunk->origin.thread, wall_ns(trace, process, chunk->start_ns),
                      wall_ns(trace, process, chunk->end_ns));
        }
    }
}

static int by_start(const void *one, const void *other)
{
    const life *a = one;
    const life *b = other;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* The ranks of a job are analysed apart. Sorts the lives. */
static bool leave_a_gap(const kt_trace *trace, life *lives)
{
    KT_EACH(process, &trace->processes)
        if (process->rank != trace->processes.items[0].rank)
            return false;
    qsort(lives, trace->processes.count, sizeof *lives, by_start);
    life earlier = {0};
    for (const life *next = lives; next < lives + trace->processes.count; next++) {
        if (next->thread && earlier.thread && next->start_ns > earlier.end_ns)
            return true;
        if (next->thread)
            widen(&earlier, next->thread, next->start_ns, next->end_ns);
    }
    return false;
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
        if (life->thread && !life->has_windows && life->recording_count < 2 && !kt_array_push(windows, window))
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
    KT_EACH(recording, recordings) {
        uint32_t process = kt_event_track(trace, recording)->process;
        lives[process].recording_count++;
        widen(&lives[process], recording->track, wall_ns(trace, process, recording->start_ns),
              wall_ns(trace, process, recording->end_ns));
    }
    for (size_t i = 0; i < file_count; i++)
        take_file(source, &files[i], lives);
    kt_status status = KT_OK;
    KT_EACH(recording, recordings)
        if (lives[kt_event_track(trace, recording)->process].recording_count > 1 && !kt_array_push(windows, *recording))
            status = kt_fail_memory();
    if (status == KT_OK && file_count > 1 && leave_a_gap(trace, memcpy(lives + count, lives, count * sizeof *lives)))
        status = add_lives(source, lives, windows);
    kt_free(NULL, lives);
    return status;
}
