#include "inject/cuda/edges.h"

#include "base/os/thread.h"
#include "inject/cuda/arguments.h"
#include "inject/cuda/devices.h"
#include "inject/cuda/recorder.h"

typedef struct stream_state {
    uint32_t id, device;
    CUcontext context;
    bool is_legacy, is_blocking;
    uint32_t capture;   /* the last that it was part of */
    uint64_t idle_seen; /* the `this_thread.period` of the poll that last found it idle */

    /* How much the legacy stream has been given; for a blocking stream, how much of that it has waited for. */
    uint64_t legacy_work;
    bool is_ahead; /* it has work that the legacy stream has not waited for */
} stream_state;

static struct {
    /* Until both are true, launches order nothing and need no look. PyTorch's streams are all non-blocking. */
    atomic_bool has_blocking_streams, uses_blocking_streams;

    kt_mutex lock;
    kt_map streams; /* from CUPTI's id */
    KT_ARRAY(stream_state *) ahead;
    kt_map events;          /* to the number of its last signal, over the last thread to see that set */
    kt_map captured_events; /* to the capture that it was last recorded in */
    kt_map captures;        /* those under way */
    uint32_t last_number;
} self;

static _Thread_local struct {
    uint64_t period; /* changes with each call that is no poll, and no two threads share one */
    uint32_t awaited;
} this_thread;

/* Streams */

static bool identify(CUcontext context, CUstream stream, uint32_t *id)
{
    bool is_default = stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
    return driver.cuptiGetStreamIdEx(is_default ? context : NULL, is_default ? NULL : stream,
                                     stream == CU_STREAM_PER_THREAD, id) == CUPTI_SUCCESS;
}

/* What CUPTI says of a call's stream. It is asked before the lock is taken, since its callbacks take that too. */
typedef struct stream_facts {
    stream_state own, legacy;
    bool is_known;
} stream_facts;

static stream_facts ask_about(CUcontext context, CUstream stream)
{
    stream_state own = {.context = context, .is_legacy = stream == CU_STREAM_LEGACY};
    stream_state legacy = {.context = context, .is_legacy = true, .legacy_work = 1};
    bool is_known = identify(context, stream, &own.id) && identify(context, CU_STREAM_LEGACY, &legacy.id) &&
                    driver.cuptiGetDeviceId(context, &own.device) == CUPTI_SUCCESS;
    legacy.device = own.device;
    return (stream_facts){own.is_legacy ? legacy : own, legacy, is_known};
}

static stream_state *find_stream(uint32_t id)
{
    return (stream_state *)(uintptr_t)kt_map_get(&self.streams, id); /* NOLINT(performance-no-int-to-ptr) */
}

/* Null when memory runs out. */
static stream_state *state_of(const stream_state *fresh)
{
    stream_state *state = find_stream(fresh->id);
    if (state || !(state = KT_NEW(NULL, stream_state)))
        return state;
    *state = *fresh;
    if (kt_map_put(&self.streams, fresh->id, (uintptr_t)state))
        return state;
    kt_free(NULL, state);
    return NULL;
}

void edges_forget_stream(CUstream stream)
{
    uint32_t id = 0;
    if (!identify(NULL, stream, &id))
        return;
    kt_lock(&self.lock);
    stream_state *state = find_stream(id);
    for (size_t i = 0; i < self.ahead.count; i++)
        if (self.ahead.items[i] == state)
            self.ahead.items[i] = self.ahead.items[--self.ahead.count];
    kt_map_take(&self.streams, id);
    kt_unlock(&self.lock);
    kt_free(NULL, state);
}

static uint32_t new_number(void)
{
    return self.last_number = self.last_number % UINT32_MAX + 1;
}

bool edges_are_changed_by(CUpti_CallbackId id)
{
    return arguments_action(id) >= ACTION_CREATE_STREAM;
}

void edges_track(CUpti_CallbackId id, const CUpti_CallbackData *call, bool has_succeeded)
{
    if (!has_succeeded || !edges_are_changed_by(id))
        return;
    stream_facts facts = ask_about(call->context, arguments_stream(id, call->functionParams));
    kt_lock(&self.lock);
    stream_state *stream = facts.is_known ? state_of(&facts.own) : NULL;
    if (stream && arguments_action(id) == ACTION_BEGIN_CAPTURE)
        kt_map_put(&self.captures, stream->capture = new_number(), true);
    else if (stream && arguments_action(id) == ACTION_END_CAPTURE)
        kt_map_take(&self.captures, stream->capture);
    else if (stream && (stream->is_blocking = arguments_ask_for_blocking(call->functionParams)))
        self.has_blocking_streams = true;
    kt_unlock(&self.lock);
}

/* Edges. All of these need the lock. */

/* A null stream is the calling thread. */
static void add_edge(edge_list *edges, kt_event_kind kind, const stream_state *stream, uint32_t number)
{
    edges->items[edges->count++] =
        (edge){number, stream ? stream->id : 0, stream ? (uint16_t)stream->device : 0, (uint8_t)kind, !stream};
}

static uint32_t add_signal(edge_list *edges, const stream_state *stream)
{
    uint32_t number = new_number();
    add_edge(edges, KT_EVENT_SIGNAL, stream, number);
    return number;
}

static void follow_blocking_streams(edge_list *edges, const stream_state *legacy)
{
    /* Leaves room for the call's own two. */
    for (size_t i = self.ahead.count; i-- && edges->count + 4 <= EDGE_LIMIT;) {
        stream_state *stream = self.ahead.items[i];
        if (stream->context != legacy->context)
            continue;
        add_edge(edges, KT_EVENT_WAIT, legacy, add_signal(edges, stream));
        stream->is_ahead = false;
        self.ahead.items[i] = self.ahead.items[--self.ahead.count];
    }
}

/* The legacy stream waits for what blocking streams have been given, and they wait for what it has. */
static void keep_implicit_order(edge_list *edges, stream_state *stream, const stream_facts *facts)
{
    if (stream->is_legacy) {
        follow_blocking_streams(edges, stream);
        stream->legacy_work++;
        return;
    }
    const stream_state *legacy =
        stream->is_blocking && stream->context == facts->legacy.context ? state_of(&facts->legacy) : NULL;
    if (!legacy)
        return;
    self.uses_blocking_streams = true;
    if (stream->legacy_work != legacy->legacy_work)
        add_edge(edges, KT_EVENT_WAIT, stream, add_signal(edges, legacy));
    stream->legacy_work = legacy->legacy_work;
    stream->is_ahead = stream->is_ahead || kt_array_push(&self.ahead, stream);
}

static uint32_t last_signal(CUevent event)
{
    return (uint32_t)(kt_map_get(&self.events, (uintptr_t)event) >> 32);
}

/* What is captured happens when the graph runs, not now. A stream joins a capture by waiting for one of its events. */
static bool is_captured(call_action action, stream_state *stream, CUevent event)
{
    uint32_t joined = action == ACTION_HOLD_STREAM ? (uint32_t)kt_map_get(&self.captured_events, (uintptr_t)event) : 0;
    if (kt_map_get(&self.captures, joined))
        stream->capture = joined;
    if (!kt_map_get(&self.captures, stream->capture))
        return false;
    if (action == ACTION_RECORD_EVENT) {
        kt_map_take(&self.events, (uintptr_t)event);
        kt_map_put(&self.captured_events, (uintptr_t)event, stream->capture);
    }
    return true;
}

static void act_on_stream(edge_list *edges, call_action action, const stream_facts *facts, CUevent event)
{
    stream_state *stream = state_of(&facts->own);
    if (!stream || is_captured(action, stream, event))
        return;
    if (action == ACTION_POLL_STREAM && stream->idle_seen == this_thread.period)
        return;
    if (action == ACTION_AWAIT_STREAM || action == ACTION_POLL_STREAM) {
        if (stream->is_legacy)
            follow_blocking_streams(edges, stream);
        add_edge(edges, KT_EVENT_WAIT, NULL, add_signal(edges, stream));
        stream->idle_seen = this_thread.period;
        return;
    }
    stream->idle_seen = 0;
    keep_implicit_order(edges, stream, facts);
    if (action == ACTION_RECORD_EVENT) {
        kt_map_take(&self.captured_events, (uintptr_t)event);
        kt_map_put(&self.events, (uintptr_t)event, (uint64_t)add_signal(edges, stream) << 32);
    } else if (action == ACTION_HOLD_STREAM && last_signal(event)) {
        add_edge(edges, KT_EVENT_WAIT, stream, last_signal(event));
    }
}

static void poll_event(edge_list *edges, CUevent event)
{
    uint64_t seen = (uint64_t)last_signal(event) << 32 | kt_thread_id();
    if (!last_signal(event) || kt_map_get(&self.events, (uintptr_t)event) == seen)
        return;
    kt_map_put(&self.events, (uintptr_t)event, seen);
    add_edge(edges, KT_EVENT_WAIT, NULL, last_signal(event));
}

/* Calls */

/* Another thread may record the event again while this one waits. */
void edges_prepare(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (arguments_action(id) != ACTION_AWAIT_EVENT)
        return;
    kt_lock(&self.lock);
    this_thread.awaited = last_signal(arguments_event(id, call->functionParams));
    kt_unlock(&self.lock);
}

static bool may_order_streams(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    return atomic_load_explicit(&self.has_blocking_streams, memory_order_relaxed) &&
           (atomic_load_explicit(&self.uses_blocking_streams, memory_order_relaxed) ||
            arguments_stream(id, call->functionParams) != CU_STREAM_LEGACY);
}

/* Another thread may have given it work since this one found it idle. */
static void note_busy(CUcontext context, CUstream handle)
{
    uint32_t id = 0;
    if (!identify(context, handle, &id))
        return;
    kt_lock(&self.lock);
    stream_state *stream = find_stream(id);
    if (stream)
        stream->idle_seen = 0;
    kt_unlock(&self.lock);
}

void edges_find(CUpti_CallbackId id, const CUpti_CallbackData *call, edge_list *edges)
{
    call_action action = arguments_action(id);
    bool has_succeeded = *(const CUresult *)call->functionReturnValue == CUDA_SUCCESS;
    bool is_poll = action == ACTION_POLL_STREAM || action == ACTION_POLL_EVENT;
    if (!is_poll || !this_thread.period)
        this_thread.period = (uint64_t)kt_thread_id() << 32 | call->correlationId;
    edges->count = 0;
    if (action == ACTION_POLL_STREAM && !has_succeeded)
        note_busy(call->context, arguments_stream(id, call->functionParams));
    if (!has_succeeded || !action || action >= ACTION_CREATE_STREAM ||
        (action == ACTION_GIVE_WORK && !may_order_streams(id, call)))
        return;
    if (action == ACTION_AWAIT_EVENT) {
        if (this_thread.awaited)
            add_edge(edges, KT_EVENT_WAIT, NULL, this_thread.awaited);
        return;
    }
    bool has_event = action == ACTION_RECORD_EVENT || action == ACTION_HOLD_STREAM || action == ACTION_POLL_EVENT;
    CUevent event = has_event ? arguments_event(id, call->functionParams) : NULL;
    stream_facts facts = {0};
    if (action != ACTION_POLL_EVENT)
        facts = ask_about(call->context, arguments_stream(id, call->functionParams));
    kt_lock(&self.lock);
    if (action == ACTION_POLL_EVENT)
        poll_event(edges, event);
    else if (facts.is_known)
        act_on_stream(edges, action, &facts, event);
    kt_unlock(&self.lock);
}

void edges_forget_events(void)
{
    kt_lock(&self.lock);
    kt_map_clear(&self.events);
    kt_unlock(&self.lock);
}

void edges_write(const kt_record *call, const edge *edges, size_t count)
{
    for (const edge *edge = edges; edge < edges + count; edge++)
        kt_stream_add(
            recorder.stream,
            &(kt_record){.kind = edge->kind,
                         .track = edge->is_on_thread ? call->track : devices_stream_track(edge->device, edge->stream),
                         .start_ns = edge->is_on_thread ? call->end_ns : call->start_ns,
                         .value = edge->number,
                         .name = call->name});
}
