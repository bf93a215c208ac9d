/* Host scopes: a recorder for each thread, replayed by whoever collects. */
#include "core/profiler.h"

#define REAPING_PERIOD_NS KT_SECOND
#define PREFETCH_BYTES 256

typedef struct kt_thread {
    kt_recorder *recorder;
    _Atomic uint32_t id; /* 0 once it has exited and its scopes have been collected */
    _Atomic uint32_t track;
    kt_replay replay;
    struct kt_thread *next;
} kt_thread;

/* Exits are noticed by looking, not by a thread-local destructor, which could run as its profiler is destroyed. */
static kt_thread *inherit_or_create(kt_profiler *profiler)
{
    for (kt_thread *thread = profiler->threads; thread; thread = thread->next)
        if (atomic_compare_exchange_strong(&thread->id, &(uint32_t){0}, kt_thread_id()))
            return thread;
    kt_thread *thread = KT_NEW(&profiler->allocator, kt_thread);
    kt_recorder *recorder = thread ? kt_recorder_create(profiler, NULL) : NULL;
    if (!recorder) {
        kt_free(&profiler->allocator, thread);
        return NULL;
    }
    *thread = (kt_thread){.recorder = recorder, .id = kt_thread_id(), .replay = kt_replay_for(profiler, NULL, KT_NONE)};
    thread->next = profiler->threads;
    while (!atomic_compare_exchange_weak(&profiler->threads, &thread->next, thread))
        continue;
    return thread;
}

static kt_thread *register_thread(kt_profiler *profiler)
{
    uint32_t track = kt_stream_thread_track(profiler->stream, kt_thread_id(), NULL);
    kt_thread *thread = track == KT_NONE ? NULL : inherit_or_create(profiler);
    if (!thread)
        return NULL;
    atomic_store(&thread->track, track);
    atomic_store(&thread->recorder->owner, kt_thread_token());
    if (kt_thread_key_set(profiler->thread_recorder, thread))
        return thread;
    atomic_store(&thread->id, 0);
    return NULL;
}

static inline kt_thread *this_thread(kt_profiler *profiler)
{
    kt_thread *thread = kt_thread_key_get(profiler->thread_recorder);
    return KT_LIKELY(thread) ? thread : register_thread(profiler);
}

uint32_t kt_profiler_thread_track(kt_profiler *profiler)
{
    const kt_thread *thread = this_thread(profiler);
    return thread ? atomic_load_explicit(&thread->track, memory_order_relaxed) : KT_NONE;
}

void kt_set_thread_name(kt_profiler *profiler, const char *name)
{
    if (profiler && name)
        kt_stream_thread_track(profiler->stream, kt_thread_id(), name);
}

kt_recorder *kt_thread_recorder_(kt_profiler *profiler)
{
    const kt_thread *thread = this_thread(profiler);
    if (KT_LIKELY(thread))
        return thread->recorder;
    atomic_fetch_add_explicit(&profiler->unrecorded, 1, memory_order_relaxed);
    return NULL;
}

__attribute__((noinline)) kt_scope kt_begin_host_scope(kt_recorder *recorder, const kt_scope_label *label)
{
    kt_profiler *profiler = recorder->profiler;
    kt_open_scope *open = kt_recorder_begin_slowly(recorder, label, 0, 0);
    if (KT_UNLIKELY(profiler->trigger_scope) && open && label->text &&
        strcmp(kt_recorder_label(recorder, open), profiler->trigger_scope) == 0) {
        open->is_trigger = true;
        kt_stream_trigger(profiler->stream, true);
    }
    return kt_recorder_handle(recorder, open);
}

KT_INLINE kt_scope begin_static(kt_recorder *recorder, kt_scope_label label)
{
    if (KT_UNLIKELY(!kt_recorder_can_push_quickly(recorder, label)))
        return kt_begin_host_scope(recorder, KT_PASS_ON(label));
    uint64_t depth = kt_recorder_depth(recorder);
    __builtin_prefetch(recorder->cursor + PREFETCH_BYTES, 1); /* the collector had this page last */
    const kt_open_scope *open = kt_recorder_push_quickly(recorder, label, 0, 0);
    return (kt_scope){recorder, depth << 32 | open->serial};
}

kt_scope kt_begin_on_(kt_recorder *recorder, const char *label)
{
    return begin_static(recorder, kt_static_label(label, NULL, 0));
}

kt_scope kt_begin_at_(kt_profiler *profiler, const char *label, const char *file, int line)
{
    kt_recorder *recorder = kt_recorder_if_on_(profiler);
    kt_scope_label copied = kt_copied_label(label, file, line);
    return recorder ? kt_begin_host_scope(recorder, &copied) : (kt_scope){0};
}

kt_scope kt_begin_static_at_(kt_profiler *profiler, const char *label, const char *file, int line)
{
    kt_recorder *recorder = kt_recorder_if_on_(profiler);
    return recorder ? begin_static(recorder, kt_static_label(label, file, line)) : (kt_scope){0};
}

kt_scope(kt_begin)(kt_profiler *profiler, const char *label)
{
    return kt_begin_at_(profiler, label, NULL, 0);
}

kt_scope(kt_begin_static)(kt_profiler *profiler, const char *label)
{
    return kt_begin_static_at_(profiler, label, NULL, 0);
}

KT_COLD static void end_slowly(kt_scope scope)
{
    kt_recorder *recorder = scope.recorder;
    if (KT_UNLIKELY(recorder->gpu)) {
        kt_diagnose(&recorder->profiler->diagnostics, KT_DIAGNOSTIC_MISUSE,
                    "kt_end was given a GPU scope, which needs its own API's end call");
        return;
    }
    if (!kt_recorder_is_this_threads(recorder)) {
        kt_diagnose_other_thread(recorder->profiler);
        return;
    }
    const kt_open_scope *open = kt_recorder_closing(recorder, scope);
    if (!open)
        return;
    if (KT_UNLIKELY(open->is_trigger))
        kt_stream_trigger(recorder->profiler->stream, false);
    kt_recorder_end(recorder, 0);
}

void kt_end(kt_scope scope)
{
    kt_recorder *recorder = scope.recorder;
    if (KT_UNLIKELY(!recorder))
        return;
    if (KT_LIKELY(kt_recorder_is_this_threads(recorder) && kt_scope_is_innermost(scope) &&
                  kt_recorder_can_pop_quickly(recorder)))
        kt_recorder_pop(recorder, 0, kt_cycles());
    else
        end_slowly(scope);
}

static void replay_thread(kt_profiler *profiler, kt_thread *thread)
{
    kt_segments *taken = &profiler->taken;
    if (!kt_recorder_take(thread->recorder, taken) || !taken->count)
        return;
    thread->replay.track = atomic_load(&thread->track);
    thread->replay.scale = kt_clock_scale(&profiler->clock);
    /* Each page goes back as soon as it is done with, for a thread that is running out of them. */
    KT_EACH(segment, taken) {
        kt_replay_segment(&thread->replay, segment);
        kt_segments_release(profiler, NULL, &(kt_segments){.items = segment, .count = 1});
        kt_stream_relieve(profiler->stream);
    }
    taken->count = 0;
}

/* Another thread that is still running has not passed on the begins since its last end. */
static void count_unpublished(kt_profiler *profiler, const kt_thread *thread)
{
    size_t depth = kt_recorder_depth(thread->recorder);
    if (depth > thread->replay.depth)
        kt_profiler_count(profiler, KT_TIMING_INVALID, "it was never ended", depth - thread->replay.depth);
}

void kt_threads_collect(kt_profiler *profiler, bool is_final)
{
    kt_lock(&profiler->threads_lock);
    int64_t now_ns = kt_now_ns();
    /* A thread that has exited keeps its page until it is reaped. */
    bool reaps = now_ns - profiler->reaped_ns >= REAPING_PERIOD_NS ||
                 atomic_load(&profiler->pages.in_use) > profiler->pages.limit / 4;
    if (reaps)
        profiler->reaped_ns = now_ns;
    for (kt_thread *thread = profiler->threads; thread; thread = thread->next) {
        uint32_t id = atomic_load(&thread->id);
        bool has_exited = id && reaps && !kt_thread_is_alive(id);
        if (has_exited || (id && is_final && id == kt_thread_id())) {
            kt_recorder_has_news(thread->recorder); /* acquires what the thread wrote */
            kt_recorder_abandon(thread->recorder, 0, false);
        }
        if (id)
            replay_thread(profiler, thread);
        if (is_final)
            count_unpublished(profiler, thread);
        if (has_exited || is_final)
            kt_replay_abandon_unended(&thread->replay);
        if (has_exited) {
            kt_recorder_reset(thread->recorder);
            atomic_store(&thread->id, 0);
        }
    }
    kt_unlock(&profiler->threads_lock);
}

void kt_threads_free(kt_profiler *profiler)
{
    for (kt_thread *thread = profiler->threads, *next; thread; thread = next) {
        next = thread->next;
        kt_recorder_destroy(thread->recorder);
        kt_replay_free(&thread->replay);
        kt_free(&profiler->allocator, thread);
    }
    kt_array_free(&profiler->taken);
}
