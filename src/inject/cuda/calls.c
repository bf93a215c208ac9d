#include "inject/cuda/calls.h"

#include "base/os/format.h"
#include "inject/cuda/recorder.h"

#define STUCK_LIMIT 256

typedef enum call_role {
    ROLE_NONE,
    ROLE_KERNEL_LAUNCH,
    ROLE_CONTEXT_CREATION,
    ROLE_CAPTURE_BEGIN,
    ROLE_CAPTURE_END,
    ROLE_PROFILER_START,
    ROLE_PROFILER_STOP,
} call_role;

typedef struct call_rule {
    const char *prefix;
    kt_event_kind kind; /* 0 for a call that is not recorded */
    call_role role;
} call_rule;

/* Calls are picked by name, which also finds those of a CUPTI newer than our headers. The first match counts. */
static const call_rule rules[] = {
    {"cuLaunchHostFunc", 0, ROLE_NONE},
    {"cuLaunchKernel", KT_EVENT_LAUNCH_CALL, ROLE_KERNEL_LAUNCH},
    {"cuLaunchCooperativeKernel", KT_EVENT_LAUNCH_CALL, ROLE_KERNEL_LAUNCH},
    {"cuLaunch", KT_EVENT_LAUNCH_CALL, ROLE_NONE},
    {"cuGraphLaunch", KT_EVENT_LAUNCH_CALL, ROLE_NONE},
    {"cuMemset", KT_EVENT_LAUNCH_CALL, ROLE_NONE},
    {"cuCtxSynchronize", KT_EVENT_SYNC_CALL, ROLE_NONE},
    {"cuStreamSynchronize", KT_EVENT_SYNC_CALL, ROLE_NONE},
    {"cuEventSynchronize", KT_EVENT_SYNC_CALL, ROLE_NONE},
    {"cuMemcpy", KT_EVENT_COPY_CALL, ROLE_NONE},
    {"cuMemAlloc", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
    {"cuMemFree", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
    {"cuMemHostAlloc", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
    {"cuMemHostRegister", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
    {"cuMemHostUnregister", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
    {"cuMemCreate", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
    {"cuMemRelease", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
    {"cuMemMap", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
    {"cuMemUnmap", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
    {"cuMemSetAccess", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
    {"cuMemPoolTrimTo", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
    {"cuArrayCreate", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
    {"cuArray3DCreate", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
    {"cuArrayDestroy", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
    {"cuLinkAdd", KT_EVENT_COMPILE_CALL, ROLE_NONE},
    {"cuLinkComplete", KT_EVENT_COMPILE_CALL, ROLE_NONE},
    {"cuGraphInstantiate", KT_EVENT_COMPILE_CALL, ROLE_NONE},
    {"cuModuleLoad", KT_EVENT_MODULE_LOAD_CALL, ROLE_NONE},
    {"cuLibraryLoad", KT_EVENT_MODULE_LOAD_CALL, ROLE_NONE},
    {"cuFuncLoad", KT_EVENT_MODULE_LOAD_CALL, ROLE_NONE},
    {"cuCtxCreate", KT_EVENT_STARTUP_CALL, ROLE_CONTEXT_CREATION},
    {"cuDevicePrimaryCtxRetain", KT_EVENT_STARTUP_CALL, ROLE_CONTEXT_CREATION},
    {"cuCtxDestroy", KT_EVENT_SHUTDOWN_CALL, ROLE_NONE},
    {"cuDevicePrimaryCtxRelease", KT_EVENT_SHUTDOWN_CALL, ROLE_NONE},
    {"cuDevicePrimaryCtxReset", KT_EVENT_SHUTDOWN_CALL, ROLE_NONE},
    {"cuStreamBeginCapture", 0, ROLE_CAPTURE_BEGIN},
    {"cuStreamEndCapture", 0, ROLE_CAPTURE_END},
    {"cuProfilerStart", 0, ROLE_PROFILER_START},
    {"cuProfilerStop", 0, ROLE_PROFILER_STOP},

    {"cudaDeviceSynchronize", KT_EVENT_SYNC_CALL, ROLE_NONE},
    {"cudaStreamSynchronize", KT_EVENT_SYNC_CALL, ROLE_NONE},
    {"cudaEventSynchronize", KT_EVENT_SYNC_CALL, ROLE_NONE},
    {"cudaMemcpy", KT_EVENT_COPY_CALL, ROLE_NONE},
    {"cudaMalloc", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
    {"cudaFree", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
    {"cudaHostAlloc", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
    {"cudaHostRegister", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
    {"cudaHostUnregister", KT_EVENT_ALLOCATION_CALL, ROLE_NONE},
};

typedef struct api_function {
    uint8_t kind, role;
    char name[46];
} api_function;

static struct {
    api_function of_driver[CALL_ID_LIMIT], of_runtime[CALL_ID_LIMIT];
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

static void watch(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain, api_function functions[CALL_ID_LIMIT])
{
    for (uint32_t id = 1; id < CALL_ID_LIMIT; id++) {
        const char *name = NULL;
        if (driver.cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS || !name)
            continue;
        const call_rule *rule = rules;
        while (rule < rules + KT_COUNT(rules) && strncmp(name, rule->prefix, strlen(rule->prefix)) != 0)
            rule++;
        if (rule == rules + KT_COUNT(rules))
            continue;
        api_function *function = &functions[id];
        *function = (api_function){.kind = (uint8_t)rule->kind, .role = (uint8_t)rule->role};
        kt_format(function->name, sizeof function->name, "%.*s", (int)strcspn(name, "_"), name); /* no _v2 or _ptsz */
        if (function->role >= ROLE_CONTEXT_CREATION)
            calls_filter.is_always_wanted[id] = true;
        if (function->kind || function->role)
            driver.cuptiEnableCallback(1, subscriber, domain, id);
    }
}

/* The callbacks stay on between windows. If one goes off during a call, CUPTI misses the end of that call, and gives
 * its correlation id to all that the thread does from then on. */
void calls_attach(CUpti_SubscriberHandle subscriber)
{
    self.on_since_ticks = UINT64_MAX;
    watch(subscriber, CUPTI_CB_DOMAIN_DRIVER_API, self.of_driver);
    watch(subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, self.of_runtime);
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

void calls_on_runtime_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (id < CALL_ID_LIMIT && call->callbackSite == CUPTI_API_ENTER) {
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

static void play_role(call_role role, CUresult result)
{
    if (role == ROLE_PROFILER_START || role == ROLE_PROFILER_STOP)
        set_profiler_started(role == ROLE_PROFILER_START);
    else if (role == ROLE_CAPTURE_BEGIN && result == CUDA_SUCCESS)
        self.captures++;
    else if (role == ROLE_CAPTURE_END && ends_capture(result))
        self.captures--;
    else if (role == ROLE_CONTEXT_CREATION && !atomic_exchange(&self.has_context, true))
        kt_stream_outlast_drivers(recorder.stream); /* the first context registers more exit handlers */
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

void calls_on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    uint64_t ticks = kt_clock_ticks(&recorder.clock);
    if (call->callbackSite == CUPTI_API_ENTER) {
        *call->correlationData = ticks;
        return;
    }
    if (id >= CALL_ID_LIMIT)
        return;
    const api_function *function = &self.of_driver[id];
    CUresult result = *(const CUresult *)call->functionReturnValue;
    if (function->role >= ROLE_CONTEXT_CREATION)
        play_role(function->role, result);

    /* A call that was under way when tracing came on has no start. */
    uint64_t start = *call->correlationData;
    if (!function->kind || start < atomic_load_explicit(&self.on_since_ticks, memory_order_relaxed) || start > ticks)
        return;
    if (function->role == ROLE_KERNEL_LAUNCH)
        check_launch_id(call->correlationId);
    bool owes_kernel = function->role == ROLE_KERNEL_LAUNCH && result == CUDA_SUCCESS &&
                       !atomic_load_explicit(&self.captures, memory_order_relaxed);
    if (function->kind != KT_EVENT_LAUNCH_CALL && last_runtime_call.correlation == call->correlationId &&
        last_runtime_call.function && last_runtime_call.function->kind == function->kind)
        function = last_runtime_call.function;
    threads_add((thread_entry){.type = ENTRY_CALL,
                               .owes_kernel = owes_kernel,
                               .id = call->correlationId,
                               .ticks = start,
                               .end_ticks = ticks,
                               .subject = function},
                NULL);
    if (KT_UNLIKELY(is_kernel_fault(result)) &&
        (function->kind == KT_EVENT_SYNC_CALL || function->kind == KT_EVENT_COPY_CALL))
        report_fault(function->name, result);
}

void calls_take(const thread_source *source, const thread_entry *entry, const kt_tick_scale *scale)
{
    const api_function *function = entry->subject;
    bool launches = function->kind == KT_EVENT_LAUNCH_CALL || function->kind == KT_EVENT_COPY_CALL;
    self.kernel_launches += entry->owes_kernel;
    kt_stream_add(recorder.stream, &(kt_record){.kind = function->kind,
                                                .track = source->track,
                                                .link = launches ? entry->id : 0,
                                                .start_ns = kt_ticks_to_ns(scale, entry->ticks),
                                                .end_ns = kt_ticks_to_ns(scale, entry->end_ticks),
                                                .name = function->name});
}

int64_t calls_kernel_launches(void)
{
    return self.kernel_launches;
}
