#include "inject/host/sampler.h"

#include "base/os/aside.h"
#include "base/os/process.h"
#include "base/os/thread.h"
#include "inject/host/native_samples.h"
#include "inject/host/python_state.h"
#include "inject/host/stacks.h"
#include "trace/chunk.h"
#include "trace/thread_states.h"

#define THREAD_LIMIT 256
#define PERIOD_NS KT_MILLISECOND
#define LONGEST_REST_NS (10 * KT_MILLISECOND) /* which an exit may have to wait for */
#define SHORTEST_GAP_NS (100 * KT_MICROSECOND)
#define SETTLING_NS (100 * KT_MICROSECOND) /* for a thread to get back into its wait after a stop */

/* These keep what a running thread loses to about a hundredth, and the sampler itself to a tenth of a core. */
#define REST_AFTER_PERF_NS (4 * KT_MILLISECOND)
#define REST_AFTER_STOP_NS (10 * KT_MILLISECOND)
#define REST_OVER_WORK 9

/* In a long gap the samples thin out, until each stands for this part of the gap so far, or for the longest time. */
#define GAP_PARTS 32
#define LONGEST_SAMPLE_NS (50 * KT_MILLISECOND)

#define STACK_SHARE (KT_CHUNK_EVENT_LIMIT / 2) /* the rest of the stream's stacks is left to calls */
#define IN_CALL UINT64_MAX

/* A thread writes only its own, so each has a cache line. */
typedef struct slot {
    _Alignas(64) _Atomic uint32_t thread; /* 0 while it is free */
    _Atomic uint64_t call_end_ticks;
    _Atomic uintptr_t python_thread;
} slot;

typedef struct sample {
    kt_thread_state state;
    uint32_t stack;
    int64_t cpu_ns; /* while the thread's stays the same, so do those two */
} sample;

/* The sampler's own notes on a slot. */
typedef struct history {
    int64_t looked_ns, rested_ns;
    long cut_call;
    bool is_fragile; /* it has been seen so, and may be in such a call whenever it seems to run */
    sample last;
    kt_record event; /* which grows while the samples stay the same; with no name if there is none */
} history;

static struct sampler {
    _Atomic uint32_t generation; /* of the process in which it runs */
    kt_stream *stream;
    const kt_cpython *python;
    kt_clock clock;

    kt_mutex lock; /* for starting and stopping */
    kt_aside aside;
    atomic_bool should_stop;

    slot slots[THREAD_LIMIT];
    slot overflow; /* for all threads past the limit */
    history histories[THREAD_LIMIT];
    int64_t resumed_ns; /* when recording was last seen to be off */
    uint32_t highest_stack;
} self;

static _Thread_local struct {
    uint32_t generation;
    slot *slot;
} own;

/* Looking at a thread */

static void look_at_python(uintptr_t python_thread, sample *now)
{
    if (now->state.futex && kt_python_is_gil(self.python, now->state.futex))
        now->state.name = KT_STATE_GIL;
    else if (now->state.is_running && kt_python_is_collecting(self.python, python_thread))
        now->state.name = KT_STATE_COLLECTING;
    now->stack = kt_stack_of_python_thread(python_thread, self.highest_stack < STACK_SHARE);
}

static void look_at_native(uint32_t thread, history *history, sample *now)
{
    kt_native_sample native = kt_sample_native_thread(thread, &now->state, self.highest_stack < STACK_SHARE);
    now->stack = native.stack;
    if (native.cut_call)
        history->cut_call = native.cut_call;
    if (native.has_stopped || now->state.is_running)
        history->rested_ns =
            kt_clock_now_ns(&self.clock) + (native.has_stopped ? REST_AFTER_STOP_NS : REST_AFTER_PERF_NS);
    if (native.has_stopped && !now->state.is_running) {
        kt_sleep_ns(SETTLING_NS);
        if (kt_thread_state_of(thread, 0).stack_pointer == now->state.stack_pointer)
            now->cpu_ns = kt_thread_cpu_ns(thread);
    }
}

/* False if it has woken while it was read. */
static bool look_at(const slot *slot, history *history, sample *now)
{
    uint32_t thread = slot->thread;
    uintptr_t python_thread = slot->python_thread;
    now->state = kt_thread_state_of(thread, history->cut_call);
    history->is_fragile |= now->state.is_fragile;
    now->state.bears_a_stop &= !history->is_fragile;
    if (python_thread)
        look_at_python(python_thread, now);
    else if (now->state.is_running || now->state.stack_pointer)
        look_at_native(thread, history, now);
    self.highest_stack = KT_MAX(self.highest_stack, now->stack);
    return now->state.is_running || now->cpu_ns == kt_thread_cpu_ns(thread);
}

/* Events */

static void add_event(history *history)
{
    if (history->event.name)
        kt_stream_add(self.stream, &history->event);
    history->event.name = NULL;
}

static void count_to(history *history, uint32_t thread, const sample *sample, int64_t start_ns, int64_t end_ns)
{
    kt_record *event = &history->event;
    if (!event->name || event->end_ns != start_ns || event->stack != sample->stack ||
        strcmp(event->name, sample->state.name) != 0 || end_ns - event->start_ns > 2 * LONGEST_SAMPLE_NS) {
        add_event(history);
        *event = (kt_record){.kind = KT_EVENT_STACK_SAMPLE,
                             .track = event->track ? event->track : kt_stream_thread_track(self.stream, thread, NULL),
                             .stack = sample->stack,
                             .start_ns = start_ns,
                             .name = sample->state.name};
    }
    event->end_ns = end_ns;
}

/* The sampler's thread */

static void visit(slot *slot, history *history, const kt_tick_scale *scale)
{
    uint32_t thread = slot->thread;
    uint64_t call_end_ticks = slot->call_end_ticks;
    int64_t now_ns = kt_clock_now_ns(&self.clock);
    int64_t gap_start_ns = call_end_ticks == IN_CALL ? now_ns : kt_ticks_to_ns(scale, call_end_ticks);
    gap_start_ns = KT_MAX(gap_start_ns, self.resumed_ns);
    int64_t start_ns = KT_MAX(gap_start_ns, history->looked_ns);
    if (gap_start_ns > history->event.end_ns)
        add_event(history);
    if (now_ns < history->rested_ns || now_ns - gap_start_ns < SHORTEST_GAP_NS ||
        now_ns - start_ns < KT_MIN((now_ns - gap_start_ns) / GAP_PARTS, LONGEST_SAMPLE_NS))
        return;

    sample now = {.cpu_ns = kt_thread_cpu_ns(thread)};
    if (now.cpu_ns < 0) {
        add_event(history);
        *history = (struct history){0};
        slot->call_end_ticks = IN_CALL;
        slot->thread = 0;
        return;
    }
    if (now.cpu_ns == history->last.cpu_ns && history->looked_ns > gap_start_ns)
        now = history->last;
    else if (!look_at(slot, history, &now) || slot->call_end_ticks != call_end_ticks)
        return;
    history->last = now;
    history->looked_ns = now_ns;
    if (now.stack || !slot->python_thread) /* autograd's threads have no frames outside hooks */
        count_to(history, thread, &now, start_ns, now_ns);
}

static void add_events(void)
{
    for (size_t i = 0; i < THREAD_LIMIT; i++)
        add_event(&self.histories[i]);
}

static kt_status run(void *unused)
{
    (void)unused;
    while (!self.should_stop && self.generation == kt_fork_generation()) {
        if (!kt_stream_is_recording(self.stream)) {
            add_events();
            kt_sleep_ns(LONGEST_REST_NS);
            self.resumed_ns = kt_clock_now_ns(&self.clock);
            continue;
        }
        int64_t worked_ns = kt_thread_cpu_ns(kt_thread_id());
        kt_tick_scale scale = kt_clock_scale(&self.clock);
        for (size_t i = 0; i < THREAD_LIMIT; i++)
            if (self.slots[i].thread)
                visit(&self.slots[i], &self.histories[i], &scale);
        worked_ns = kt_thread_cpu_ns(kt_thread_id()) - worked_ns;
        kt_sleep_ns(KT_MAX(PERIOD_NS, KT_MIN(REST_OVER_WORK * worked_ns, LONGEST_REST_NS)));
    }
    add_events();
    return KT_OK;
}

/* The program's threads */

void kt_host_sampler_start(kt_stream *stream, const kt_cpython *python)
{
    memset(&self, 0, sizeof self);
    self.stream = stream;
    self.python = python;
    self.clock = kt_clock_start((kt_time_source){0});
    for (size_t i = 0; i < THREAD_LIMIT; i++)
        self.slots[i].call_end_ticks = IN_CALL;
    kt_native_samples_start(stream);
    self.generation = kt_fork_generation();
}

void kt_host_sampler_stop(void)
{
    kt_lock(&self.lock);
    self.should_stop = true;
    kt_aside_stop(&self.aside);
    kt_unlock(&self.lock);
}

/* Needs the lock. */
static void start_thread(void)
{
    if (!self.should_stop && !self.aside.is_running && kt_aside_begin(&self.aside, run, NULL) != KT_OK) {
        self.should_stop = true;
        kt_stream_note(self.stream, false, "The host's code is not sampled: %s.", kt_last_error());
    }
}

void kt_host_sampler_resume(void)
{
    kt_lock(&self.lock);
    for (size_t i = 0; i < THREAD_LIMIT; i++)
        self.slots[i].call_end_ticks = IN_CALL;
    kt_native_samples_start(self.stream);
    self.should_stop = false;
    start_thread();
    kt_unlock(&self.lock);
}

KT_COLD static slot *take_slot(void)
{
    kt_lock(&self.lock);
    start_thread();
    kt_unlock(&self.lock);
    for (size_t i = 0; i < THREAD_LIMIT; i++)
        if (atomic_compare_exchange_strong(&self.slots[i].thread, &(uint32_t){0}, kt_thread_id()))
            return &self.slots[i];
    if (!atomic_exchange(&self.overflow.thread, kt_thread_id()))
        kt_stream_note(self.stream, false, "More than %d threads made calls at a time, and the rest were not sampled.",
                       THREAD_LIMIT);
    return &self.overflow;
}

void kt_host_sampler_after_call(uintptr_t python_thread)
{
    uint32_t generation = atomic_load_explicit(&self.generation, memory_order_acquire);
    if (KT_UNLIKELY(own.generation != generation)) {
        own.slot = take_slot();
        own.generation = generation;
    }
    slot *slot = own.slot;
    atomic_store_explicit(&slot->python_thread, python_thread, memory_order_relaxed);
    atomic_store_explicit(&slot->call_end_ticks, kt_clock_ticks(&self.clock), memory_order_release);
}

void kt_host_sampler_before_call(void)
{
    if (own.slot && own.generation == self.generation)
        atomic_store_explicit(&own.slot->call_end_ticks, IN_CALL, memory_order_relaxed);
}
