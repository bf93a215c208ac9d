#include "inject/cuda/calls.h"

#include "analysis/model/calls.h"
#include "base/os/format.h"
#include "inject/cuda/attachment.h"
#include "inject/cuda/edges.h"
#include "inject/cuda/graphs.h"
#include "inject/cuda/operators.h"
#include "inject/cuda/origins.h"
#include "inject/cuda/recorder.h"
#include "inject/host/sampler.h"
#include "inject/host/stacks.h"

#define STUCK_LIMIT 256

typedef struct api_function {
    uint16_t traits;
    uint8_t kind; /* 0 for a call that is not recorded */
    char name[45];
} api_function;

static struct {
    api_function of_driver[CALL_ID_LIMIT], of_runtime[CALL_ID_LIMIT];
    bool has_all_callbacks;
    _Atomic uint64_t on_since_ticks;
    atomic_int captures; /* a launch during one may go into a graph, not into a stream */
    atomic_bool is_profiler_started, has_context;
    _Atomic uint32_t stuck[STUCK_LIMIT], stuck_count;
    int64_t kernel_launches;
} self;

struct calls_filter calls_filter;

static _Thread_local struct {
    const api_function *function;
    uint32_t correlation;
} last_runtime_call;

static _Thread_local uint32_t last_launch;
static _Thread_local bool has_made_node; /* in its latest launch, whose capture may have begun before a visit */

static bool is_profiler_call(CUpti_CallbackId id)
{
    return id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart || id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStop;
}

/* Calls are picked by name, which also finds those of a CUPTI newer than our headers. */
static api_function describe(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    const char *name = NULL;
    if (driver.cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS || !name)
        return (api_function){0};
    kt_call_meaning meaning = kt_look_up_call(name);
    if ((meaning.kind == KT_EVENT_OTHER_CALL && !meaning.traits) || !strcmp(name, "cuInit")) /* which we are inside */
        return (api_function){0};
    api_function function = {.traits = (uint16_t)meaning.traits, .kind = (uint8_t)meaning.kind};
    kt_format(function.name, sizeof function.name, "%.*s", (int)strcspn(name, "_"), name); /* no _v2 or _ptsz */
    return function;
}

static bool is_always_wanted(CUpti_CallbackId id)
{
    const api_function *function = &self.of_driver[id];
    return function->kind == KT_EVENT_STARTUP_CALL || is_profiler_call(id) ||
           function->traits & (KT_CALL_BEGINS_CAPTURE | KT_CALL_ENDS_CAPTURE) || edges_are_changed_by(id) ||
           graphs_are_instantiated_by(id) || id == CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged;
}

static bool gives_work(const api_function *function)
{
    return function->kind == KT_EVENT_LAUNCH_CALL || function->kind == KT_EVENT_COPY_CALL;
}

static bool names_driver_call(const api_function *of_runtime)
{
    return of_runtime->kind && of_runtime->kind != KT_EVENT_LAUNCH_CALL;
}

/* The callbacks stay on between windows. If one goes off during a call, CUPTI misses the end of that call, and gives
 * its correlation id to all that the thread does from then on. */
void calls_attach(CUpti_SubscriberHandle subscriber)
{
    self.on_since_ticks = UINT64_MAX;
    for (CUpti_CallbackId id = 1; id < CALL_ID_LIMIT; id++) {
        self.of_driver[id] = describe(CUPTI_CB_DOMAIN_DRIVER_API, id);
        self.of_runtime[id] = describe(CUPTI_CB_DOMAIN_RUNTIME_API, id);
        calls_filter.gives_work[id] = gives_work(&self.of_driver[id]);
        if ((calls_filter.is_always_wanted[id] = is_always_wanted(id)))
            driver.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
}

void calls_attach_rest(CUpti_SubscriberHandle subscriber)
{
    if (self.has_all_callbacks)
        return;
    self.has_all_callbacks = true;
    for (CUpti_CallbackId id = 1; id < CALL_ID_LIMIT; id++) {
        if (self.of_driver[id].kind)
            driver.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
        if (names_driver_call(&self.of_runtime[id]))
            driver.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, id);
    }
}

void calls_switch(bool on)
{
    self.on_since_ticks = on ? kt_clock_ticks(&recorder.clock) : UINT64_MAX;
    calls_filter.is_on = on;
}

uint32_t calls_link(uint32_t correlation)
{
    for (size_t i = 0; i < STUCK_LIMIT && self.stuck[i]; i++)
        if (self.stuck[i] == correlation)
            return 0;
    return correlation;
}

/* No two launches may have one id. If CUPTI repeats one all the same, no link is better than a wrong one. */
static void check_launch_id(uint32_t correlation)
{
    if (KT_UNLIKELY(correlation == last_launch) && calls_link(correlation)) {
        self.stuck[self.stuck_count++ % STUCK_LIMIT] = correlation;
        recorder_warn(false, "CUPTI stopped telling a thread's launches apart, so its later work has no launch call.");
    }
    last_launch = correlation;
}

void calls_note_node(void)
{
    has_made_node = true;
}

void calls_on_runtime_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (id < CALL_ID_LIMIT && call->callbackSite == CUPTI_API_ENTER && names_driver_call(&self.of_runtime[id])) {
        last_runtime_call.function = &self.of_runtime[id];
        last_runtime_call.correlation = call->correlationId;
    }
}

/* cudaProfilerStart and Stop do not nest: a second start changes nothing. */
static void set_profiler_started(bool is_started)
{
    if (recorder.control->trigger == KT_TRIGGER_API &&
        atomic_exchange(&self.is_profiler_started, is_started) != is_started)
        kt_stream_trigger(recorder.stream, is_started);
}

/* Any other failure means that there was no capture, or, as with UNMATCHED, that it goes on. */
static bool ends_capture(CUresult result)
{
    return result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
           result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED || result == CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
}

/* For the calls that are always wanted. */
static void track(CUpti_CallbackId id, const CUpti_CallbackData *call, CUresult result)
{
    const api_function *function = &self.of_driver[id];
    bool has_succeeded = function->traits & KT_CALL_ENDS_CAPTURE ? ends_capture(result) : result == CUDA_SUCCESS;
    if (is_profiler_call(id))
        set_profiler_started(id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged && has_succeeded)
        attachment_note_unified_memory();
    else if (graphs_are_instantiated_by(id) && has_succeeded)
        graphs_note_instance(id, call->functionParams);
    else if (function->traits & KT_CALL_BEGINS_CAPTURE)
        self.captures += has_succeeded;
    else if (function->traits & KT_CALL_ENDS_CAPTURE)
        self.captures -= has_succeeded && self.captures > 0; /* it may have begun before a visit */
    else if (function->kind == KT_EVENT_STARTUP_CALL && !atomic_exchange(&self.has_context, true))
        kt_stream_outlast_drivers(recorder.stream); /* the first context registers more exit handlers */
    if (function->kind == KT_EVENT_STARTUP_CALL)
        operators_attach(); /* in case another library started CUDA before PyTorch was loaded */
    edges_track(id, call, has_succeeded);
}

static bool is_kernel_fault(CUresult result)
{
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT || result == CUDA_ERROR_ASSERT ||
           (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

static void report_fault(const char *function, CUresult result)
{
    const char *name = NULL;
    if (driver.cuGetErrorName(result, &name) == CUDA_SUCCESS && name)
        recorder_warn(false, "The program's %s failed with %s. After a kernel faults, GPU work has no times.", function,
                      name);
}

/* The runtime's call, if the driver's is all that it does. */
static const api_function *as_written(const api_function *function, uint32_t correlation)
{
    const api_function *outer = last_runtime_call.correlation == correlation ? last_runtime_call.function : NULL;
    bool is_same = outer && outer->kind == function->kind &&
                   (function->kind != KT_EVENT_OTHER_CALL || outer->traits == function->traits);
    return is_same ? outer : function;
}

static void add_call(CUpti_CallbackId id, const CUpti_CallbackData *call, uint64_t end_ticks)
{
    const api_function *function = &self.of_driver[id];
    CUresult result = *(const CUresult *)call->functionReturnValue;
    bool launches_kernel = function->traits & KT_CALL_LAUNCHES_KERNEL;
    if (launches_kernel)
        check_launch_id(call->correlationId);
    else
        function = as_written(function, call->correlationId);
    edge_list edges;
    edges_find(id, call, &edges);
    threads_add((thread_entry){.type = ENTRY_CALL,
                               .owes_kernel = launches_kernel && result == CUDA_SUCCESS && !has_made_node &&
                                              !atomic_load_explicit(&self.captures, memory_order_relaxed),
                               .id = call->correlationId,
                               .stack = kt_stack_of_call((int64_t)(end_ticks - *call->correlationData)),
                               .edge_count = (uint32_t)edges.count,
                               .ticks = *call->correlationData,
                               .end_ticks = end_ticks,
                               .subject = function},
                edges.count ? edges.items : NULL, edges.count * sizeof *edges.items);
    if (KT_UNLIKELY(is_kernel_fault(result)) &&
        (function->kind == KT_EVENT_SYNC_CALL || function->kind == KT_EVENT_COPY_CALL))
        report_fault(function->name, result);
}

void calls_on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (id >= CALL_ID_LIMIT)
        return;
    uint64_t ticks = kt_clock_ticks(&recorder.clock);
    if (call->callbackSite == CUPTI_API_ENTER) {
        *call->correlationData = ticks;
        has_made_node = false;
        if (self.of_driver[id].kind && calls_filter.is_on)
            kt_host_sampler_before_call();
        if (self.of_driver[id].traits & KT_CALL_LAUNCHES_KERNEL)
            origins_note_launch(call->correlationId);
        else
            edges_prepare(id, call);
        return;
    }
    if (calls_filter.is_always_wanted[id])
        track(id, call, *(const CUresult *)call->functionReturnValue);

    /* A call that was under way when tracing came on has no start. */
    uint64_t start = *call->correlationData;
    if (self.of_driver[id].kind && start >= atomic_load_explicit(&self.on_since_ticks, memory_order_relaxed) &&
        start <= ticks)
        add_call(id, call, ticks);
}

void calls_take(thread_source *source, const thread_entry *entry, const kt_tick_scale *scale)
{
    const api_function *function = entry->subject;
    self.kernel_launches += entry->owes_kernel;
    kt_record call = {.kind = function->kind,
                      .track = source->track,
                      .link = gives_work(function) ? entry->id : 0,
                      .stack = entry->stack,
                      .start_ns = kt_ticks_to_ns(scale, entry->ticks),
                      .end_ns = kt_ticks_to_ns(scale, entry->end_ticks),
                      .name = function->name};
    bool is_poll = function->traits & KT_CALL_POLLS;
    if (is_poll)
        polls_add(&source->polls, &call);
    if (!is_poll || entry->edge_count)
        polls_end(&source->polls);
    if (!is_poll)
        kt_stream_add(recorder.stream, &call);
    edges_write(&call, (const void *)(entry + 1), entry->edge_count);
}

int64_t calls_kernel_launches(void)
{
    return self.kernel_launches;
}
