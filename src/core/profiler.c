#include "core/profiler.h"

#include "base/os/library.h"
#include "base/os/process.h"
#include "base/os/system.h"

#define DEFAULT_BUFFER_BYTES ((size_t)12 << 20)
#define DEFAULT_HISTORY_BYTES ((size_t)4 << 20)
#define FEWEST_PAGES 16
#define MOST_PAGES ((size_t)1 << 22)

bool kt_profiler_is_inherited(const kt_profiler *profiler)
{
    return profiler->fork_generation != kt_fork_generation();
}

void kt_profiler_count(kt_profiler *profiler, kt_timing timing, const char *reason, uint64_t count)
{
    static const struct {
        kt_tally tally;
        kt_event_kind kind;
    } places[] = {
        [KT_TIMING_VALID] = {.tally = KT_TALLY_VALID},
        [KT_TIMING_UNSUPPORTED] = {KT_TALLY_UNSUPPORTED, KT_EVENT_UNSUPPORTED},
        [KT_TIMING_DROPPED] = {KT_TALLY_DROPPED, KT_EVENT_DROPPED},
        [KT_TIMING_INVALID] = {KT_TALLY_INVALID, KT_EVENT_INVALID},
    };
    if (timing == KT_TIMING_OFF || !count)
        return;
    atomic_fetch_add_explicit(&profiler->tallies[places[timing].tally], count, memory_order_relaxed);
    if (timing != KT_TIMING_VALID)
        kt_stream_count(profiler->stream, places[timing].kind, reason, (int64_t)count);
}

uint64_t kt_get_tally(const kt_profiler *profiler, kt_tally tally)
{
    return profiler && (size_t)tally < KT_COUNT(profiler->tallies) ? atomic_load(&profiler->tallies[tally]) : 0;
}

static void count_unrecorded(kt_profiler *profiler)
{
    uint64_t count = atomic_exchange(&profiler->unrecorded, 0);
    kt_profiler_count(profiler, KT_TIMING_DROPPED, "the profiler's buffer was full", count);
    if (count)
        kt_diagnose(&profiler->diagnostics, KT_DIAGNOSTIC_DROPPED,
                    "scopes came faster than they could be collected, and some were dropped%s",
                    profiler->is_recorder ? "" : "; a larger buffer_bytes takes longer bursts");
}

static void collect_gpus(kt_profiler *profiler, bool is_background)
{
    if (!is_background)
        kt_lock(&profiler->collect_lock);
    else if (!kt_try_lock(&profiler->collect_lock))
        return; /* the writer has to stay free to write what the program's thread is collecting */
    profiler->may_write = true;
    for (kt_gpu *gpu = profiler->gpus; gpu; gpu = gpu->next)
        if (!is_background || gpu->backend->collects_anywhere)
            kt_gpu_collect_locked(gpu);
    profiler->may_write = false;
    kt_unlock(&profiler->collect_lock);
}

static void collect(kt_profiler *profiler, bool is_background)
{
    kt_threads_collect(profiler, false);
    collect_gpus(profiler, is_background);
    count_unrecorded(profiler);
}

static void collect_in_background(void *profiler)
{
    collect(profiler, true);
}

void kt_profiler_collect(kt_profiler *profiler)
{
    if (!kt_profiler_is_inherited(profiler))
        collect(profiler, false);
}

/* Devices are left by now only at exit. */
static void finish(void *user)
{
    kt_profiler *profiler = user;
    kt_threads_collect(profiler, true);
    kt_lock(&profiler->collect_lock);
    for (kt_gpu *gpu = profiler->gpus; gpu; gpu = gpu->next)
        kt_gpu_drop_pending(gpu);
    kt_unlock(&profiler->collect_lock);
    count_unrecorded(profiler);
}

static kt_status open_stream(kt_profiler *profiler, const kt_profiler_desc *desc, kt_profiler_options options)
{
    kt_stream_desc stream = {
        .output = desc->output,
        .allocator = &profiler->allocator,
        .diagnostics = &profiler->diagnostics,
        .is_private = options.is_private,
        .time = options.time,
        .user = profiler,
        .collect = collect_in_background,
        .finish = finish,
    };
    if (!options.is_recorder && !options.is_private) {
        stream.output = desc->output ? desc->output : kt_environment(KT_OUTPUT_VARIABLE);
        stream.history_bytes = desc->history_bytes ? desc->history_bytes : DEFAULT_HISTORY_BYTES;
    }
    KT_TRY(kt_stream_open(&stream, &profiler->stream));
    const kt_control *control = kt_stream_control(profiler->stream);
    if (control && control->trigger == KT_TRIGGER_SCOPE)
        profiler->trigger_scope = control->trigger_scope;
    return kt_stream_start(profiler->stream);
}

static kt_status prepare(kt_profiler *profiler, const kt_profiler_desc *desc, kt_profiler_options options)
{
    size_t pages = (desc->buffer_bytes ? desc->buffer_bytes : DEFAULT_BUFFER_BYTES) / KT_PAGE_SIZE;
    profiler->timer = profiler->identity = kt_system_random() | 1;
    profiler->markers_are_on = true;
    profiler->clock = kt_clock_start(options.time);
    profiler->executable = kt_executable_addresses();
    profiler->executable.size = KT_MIN(profiler->executable.size, KT_FILE_NONE); /* so that a mark holds any offset */
    profiler->diagnostics.log = desc->log;
    profiler->taken.allocator = &profiler->allocator;
    profiler->results = kt_results_with(&profiler->allocator);
    profiler->memory = kt_memory_tracker_with(&profiler->allocator);
    KT_TRY(kt_pool_init(&profiler->pages, (uint32_t)KT_MIN(KT_MAX(pages, FEWEST_PAGES), MOST_PAGES),
                        &profiler->allocator));
    KT_TRY(kt_frames_init(profiler, desc));
    return open_stream(profiler, desc, options);
}

kt_status kt_profiler_create_with(const kt_profiler_desc *desc, kt_profiler_options options, kt_profiler **profiler)
{
    if (!profiler)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_profiler_create needs a place for the profiler");
    *profiler = NULL;
    kt_profiler_desc settings;
    KT_TRY(kt_read_desc(&settings, sizeof settings, desc));
    kt_thread_key key;
    KT_TRY(kt_thread_key_create(&key));
    kt_profiler *made = KT_NEW(&settings.allocator, kt_profiler);
    if (!made) {
        kt_thread_key_destroy(key);
        return kt_fail_memory();
    }
    made->allocator = settings.allocator;
    made->thread_recorder = key;
    made->is_recorder = options.is_recorder;
    made->fork_generation = kt_fork_generation();
    kt_status status = prepare(made, &settings, options);
    if (status == KT_OK)
        *profiler = made;
    else
        kt_profiler_destroy(made);
    return status;
}

kt_status kt_profiler_create(const kt_profiler_desc *desc, kt_profiler **profiler)
{
    kt_stay_loaded(); /* a profiler that is never destroyed keeps its threads */
    return kt_profiler_create_with(desc, (kt_profiler_options){0}, profiler);
}

void kt_profiler_destroy(kt_profiler *profiler)
{
    if (!profiler || kt_profiler_is_inherited(profiler))
        return;
    while (profiler->gpus)
        profiler->gpus->backend->destroy(profiler->gpus);
    kt_stream_close(profiler->stream);
    kt_threads_free(profiler);
    kt_frames_free(profiler);
    kt_results_free(&profiler->results);
    kt_memory_tracker_free(&profiler->memory);
    kt_thread_key_destroy(profiler->thread_recorder);

    kt_allocator allocator = profiler->allocator;
    for (uint32_t i = 0; i < atomic_load(&profiler->pages.count); i++)
        kt_free(&allocator, profiler->pages.items[i]);
    kt_free(&allocator, profiler->pages.items);
    kt_free(&allocator, profiler);
}

void kt_enable_timer(kt_profiler *profiler, bool enabled)
{
    if (profiler)
        atomic_store(&profiler->timer, enabled ? profiler->identity : 0);
}

void kt_enable_markers(kt_profiler *profiler, bool enabled)
{
    if (profiler)
        atomic_store(&profiler->markers_are_on, enabled);
}

void kt_flush(kt_profiler *profiler)
{
    if (!profiler)
        return;
    kt_profiler_collect(profiler);
    kt_stream_flush(profiler->stream);
}

kt_status kt_take_snapshot(kt_profiler *profiler, kt_trace **trace)
{
    if (!profiler || !trace)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_take_snapshot needs a profiler and a place for the trace");
    kt_profiler_collect(profiler);
    return kt_stream_snapshot(profiler->stream, trace);
}
