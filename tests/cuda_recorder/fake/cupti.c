/* libcupti: callbacks and activity buffers. FAKE_VERSION is its API version. */
#include "fake.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Records grow from version to version, so a client cannot step through a buffer by itself. */
#define RECORD_SIZE (sizeof(fake_record) + FAKE_VERSION % 7 * 8)
#define BUFFER_LIMIT 8192
#define MIGRATION_LIMIT 8191 /* between two flushes; the rest are lost, and nothing says so */
#define VERSION_11_8 18
#define VERSION_12_9 27

typedef struct buffer {
    uint8_t *bytes;
    size_t size, used;
    uint64_t finishes_at;
} buffer;

static struct {
    pid_t process;
    CUpti_CallbackFunc callback;
    void *user;
    atomic_bool callbacks[CUPTI_CB_DOMAIN_SIZE][1024], kinds[CUPTI_ACTIVITY_KIND_COUNT];
    atomic_uint correlation, busy_calls;
    bool has_system_thread_ids, has_counters;

    pthread_mutex_t lock;
    CUpti_TimestampCallbackFunc clock;
    uint64_t clock_error;
    CUpti_BuffersCallbackRequestFunc request;
    CUpti_BuffersCallbackCompleteFunc complete;
    buffer buffers[BUFFER_LIMIT];
    size_t buffer_count, dropped, migrations;
} self;

/* The real one hangs or crashes in a forked child. */
static void enter(void)
{
    if (getpid() != self.process)
        abort();
    pthread_mutex_lock(&self.lock);
}

static CUptiResult leave(CUptiResult result)
{
    pthread_mutex_unlock(&self.lock);
    return result;
}

uint64_t fake_cupti_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return self.clock ? self.clock() + self.clock_error : (uint64_t)(now.tv_sec * 1000000000 + now.tv_nsec);
}

static fake_record *make_room(uint64_t finishes_at)
{
    buffer *last = self.buffer_count ? &self.buffers[self.buffer_count - 1] : NULL;
    if (!last || last->used + RECORD_SIZE > last->size || fake.takes_a_buffer_each) {
        size_t record_limit;
        last = &self.buffers[self.buffer_count];
        *last = (buffer){0};
        if (fake.is_out_of_buffers || self.buffer_count + 1 == BUFFER_LIMIT)
            return NULL;
        self.request(&last->bytes, &last->size, &record_limit);
        if (!last->bytes && FAKE_VERSION < VERSION_12_9)
            abort();
        if (!last->bytes)
            return NULL;
        self.buffer_count++;
    }
    last->finishes_at = finishes_at > last->finishes_at ? finishes_at : last->finishes_at;
    last->used += RECORD_SIZE;
    return (fake_record *)(void *)(last->bytes + last->used - RECORD_SIZE);
}

#define STAMP(member) (record->member.start = start, record->member.end = end)
#define STAMP_OPERATION(member) (STAMP(member), record->member.correlationId = correlation)

static void stamp(fake_record *record, uint64_t start, uint64_t end, uint32_t correlation)
{
    if (record->any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        STAMP_OPERATION(kernel);
    else if (record->any.kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        STAMP_OPERATION(copy);
    else if (record->any.kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
        STAMP_OPERATION(peer_copy);
    else if (record->any.kind == CUPTI_ACTIVITY_KIND_MEMSET)
        STAMP_OPERATION(fill);
    else if (record->any.kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
        STAMP(migration);
    else if (record->any.kind == CUPTI_ACTIVITY_KIND_MEMORY2)
        record->memory.timestamp = record->memory.timestamp ? record->memory.timestamp : start;
    else
        STAMP(overhead),
            record->overhead.objectId.pt.threadId = self.has_system_thread_ids ? (uint32_t)syscall(SYS_gettid) : 1;
}

static void leave_records(const fake_call *call, uint32_t correlation)
{
    enter();
    CUpti_ActivityKind kind = call->record.any.kind;
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && self.kinds[CUPTI_ACTIVITY_KIND_KERNEL])
        kind = CUPTI_ACTIVITY_KIND_KERNEL;
    for (int i = 0; i <= call->copies && self.kinds[kind]; i++) {
        if (call->record.any.kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER && ++self.migrations > MIGRATION_LIMIT)
            break;
        uint64_t start = call->is_untimed ? 0 : fake_cupti_now();
        uint64_t end = call->is_untimed ? 0 : start + (uint64_t)call->duration_ns;
        fake_record *record = make_room(end);
        self.dropped += !record;
        if (record) {
            *record = call->record;
            stamp(record, start, end, correlation);
            record->any.kind = kind;
        }
    }
    leave(CUPTI_SUCCESS);
}

static void notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (self.callbacks[domain][id])
        self.callback(self.user, domain, id, data);
}

static void trace_call(const fake_call *call)
{
    static _Thread_local uint64_t slot; /* not cleared between calls */
    static const uint64_t zeros[16];
    CUresult result = call->result;
    CUpti_CallbackData data = {.functionParams = call->parameters ? call->parameters : zeros,
                               .functionReturnValue = &result,
                               .correlationData = &slot,
                               .correlationId = fake.repeats_ids ? self.correlation : ++self.correlation};
    notify(CUPTI_CB_DOMAIN_RUNTIME_API, call->runtime_id, &data);
    bool is_watched = self.callbacks[CUPTI_CB_DOMAIN_DRIVER_API][call->id];
    notify(CUPTI_CB_DOMAIN_DRIVER_API, call->id, &data);
    if (call->busy_us) {
        self.busy_calls += is_watched;
        usleep(call->busy_us);
        self.busy_calls -= is_watched;
    }
    if (call->is_captured)
        notify(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
               &(CUpti_ResourceData){.resourceDescriptor = &(CUpti_GraphData){.node = (CUgraphNode)&self}});
    leave_records(call, data.correlationId);
    data.callbackSite = CUPTI_API_EXIT;
    notify(CUPTI_CB_DOMAIN_DRIVER_API, call->id, &data);
    notify(CUPTI_CB_DOMAIN_RUNTIME_API, call->runtime_id, &data);
}

static void trace_context(void)
{
    notify(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED, &(CUpti_ResourceData){0});
}

static void trace_node(CUpti_CallbackId id, CUpti_GraphData graph)
{
    notify(CUPTI_CB_DOMAIN_RESOURCE, id, &(CUpti_ResourceData){.resourceDescriptor = &graph});
}

static void give_up(void)
{
    notify(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR,
           &(CUpti_StateData){.notification = {CUPTI_ERROR_OUT_OF_MEMORY, "no room for a buffer"}});
    memset(self.callbacks, 0, sizeof self.callbacks);
    memset(self.kinds, 0, sizeof self.kinds);
}

static int count_enabled(void)
{
    int count = 0;
    for (int kind = 0; kind < CUPTI_ACTIVITY_KIND_COUNT; kind++)
        count += self.kinds[kind];
    return count;
}

static int count_buffers(void)
{
    enter();
    int count = (int)self.buffer_count;
    leave(CUPTI_SUCCESS);
    return count;
}

static bool has_callback(CUpti_CallbackId of_driver)
{
    return self.callbacks[CUPTI_CB_DOMAIN_DRIVER_API][of_driver];
}

static CUptiResult take_buffers(CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete)
{
    enter();
    self.request = request;
    self.complete = complete;
    return leave(CUPTI_SUCCESS);
}

static CUptiResult take_clock(CUpti_TimestampCallbackFunc clock)
{
    enter();
    self.clock_error = self.clock ? UINT64_C(100000000000000) : 0;
    self.clock = clock;
    return leave(CUPTI_SUCCESS);
}

static void hook_driver(void)
{
    fake.trace_call = trace_call;
    fake.trace_context = trace_context;
    fake.trace_node = trace_node;
    fake.give_up = give_up;
    fake.count_enabled = count_enabled;
    fake.count_buffers = count_buffers;
    fake.has_callback = has_callback;
    fake.take_buffers = take_buffers;
    fake.take_clock = take_clock;
}

static void destroy_nothing(void)
{
}

/* The real one is C++, and so registers destructors. */
__attribute__((constructor)) static void construct(void)
{
    self.process = getpid();
    if (atexit(destroy_nothing) == 0 && !fake.served_copy)
        hook_driver();
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = FAKE_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    *text = "CUPTI_ERROR_FAKE";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *size, void *value)
{
    return CUPTI_ERROR_NOT_SUPPORTED;
}

/* The real one does some other work first, then holds the program's calls, and then waits until the GPU is idle. */
static void start_up(void)
{
    if (fake.has_shown_idle)
        usleep(5000);
    fake.are_calls_held = true;
    while (fake.calls_under_way)
        usleep(1000);
    if (fake.has_waiting_kernel) {
        (void)fputs("CUPTI would hang here for ever\n", stderr);
        _exit(70);
    }
    fake.are_calls_held = false;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *user)
{
    if (self.callback || fake.has_other_subscriber || (fake.served_copy && fake.served_copy != &self))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    fake.served_copy = &self;
    hook_driver();
    start_up();
    self.callback = callback;
    self.user = user;
    *subscriber = (CUpti_SubscriberHandle)&self;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    self.callback = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id)
{
    if (domain == CUPTI_CB_DOMAIN_STATE && FAKE_VERSION == VERSION_11_8)
        return CUPTI_ERROR_INVALID_PARAMETER;
    enter();
    fake.repeats_ids |= !enable; /* the real one does if a call is under way */
    self.callbacks[domain][id] = enable;
    return leave(CUPTI_SUCCESS);
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain)
{
    for (CUpti_CallbackId id = 1; id < 1024; id++)
        self.callbacks[domain][id] = enable;
    fake.repeats_ids |= !enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
    memset(self.callbacks, 0, sizeof self.callbacks);
    memset(self.kinds, 0, sizeof self.kinds);
    self.callback = NULL;
    self.clock = NULL;
    self.request = NULL;
    fake.served_copy = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    *timestamp = fake_cupti_now();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
#define DRIVER(name) [CUPTI_CB_DOMAIN_DRIVER_API][CUPTI_DRIVER_TRACE_CBID_##name] = #name
#define RUNTIME(name) [CUPTI_CB_DOMAIN_RUNTIME_API][CUPTI_RUNTIME_TRACE_CBID_##name] = #name
    static const char *const names[CUPTI_CB_DOMAIN_SIZE][1024] = {
        DRIVER(cuLaunchKernel),
        DRIVER(cuLaunchHostFunc),
        DRIVER(cuGraphLaunch),
        DRIVER(cuStreamBeginCapture_v2),
        DRIVER(cuStreamEndCapture),
        DRIVER(cuMemcpyHtoD_v2),
        DRIVER(cuMemcpyAsync_ptsz),
        DRIVER(cuMemcpyPeer),
        DRIVER(cuMemsetD8Async),
        DRIVER(cuMemAlloc_v2),
        DRIVER(cuMemAllocManaged),
        DRIVER(cuGraphInstantiateWithFlags),
        DRIVER(cuGraphInstantiateWithParams),
        DRIVER(cuMemFree_v2),
        DRIVER(cuCtxSynchronize),
        DRIVER(cuModuleLoadData),
        DRIVER(cuEventQuery),
        DRIVER(cuEventRecord),
        DRIVER(cuEventSynchronize),
        DRIVER(cuStreamCreate),
        DRIVER(cuStreamQuery),
        DRIVER(cuStreamSynchronize),
        DRIVER(cuStreamSynchronize_ptsz),
        DRIVER(cuStreamWaitEvent),
        DRIVER(cuProfilerStart),
        DRIVER(cuProfilerStop),
        DRIVER(cuDevicePrimaryCtxRetain),
        RUNTIME(cudaLaunchKernel_v7000),
        RUNTIME(cudaMemcpy_v3020),
        RUNTIME(cudaMalloc_v3020),
        RUNTIME(cudaDeviceSynchronize_v3020),
    };
    *name = id < 1024 ? names[domain][id] : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *device)
{
    *device = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t is_per_thread, uint32_t *id)
{
    *id = stream ? (uint32_t)(uintptr_t)stream : is_per_thread ? 8 : 7;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id)
{
    *id = (uintptr_t)node;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    self.has_system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock)
{
    return take_clock(clock);
}

static void *work(void *unused)
{
    for (;;)
        pause();
    return unused;
}

/* The real one starts its thread for any client. This one does only for those that nothing else would show. */
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete)
{
    if (!self.callback && !self.request)
        pthread_create(&(pthread_t){0}, NULL, work, NULL);
    return take_buffers(request, complete);
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *config, uint32_t count)
{
    if (fake.hides_migrations)
        return CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_ON_NON_P2P_DEVICES;
    self.has_counters = count && config->enable;
    return CUPTI_SUCCESS;
}

static void check_switch(void)
{
    if (self.busy_calls) {
        (void)fputs("a switch in the middle of a call can crash CUPTI\n", stderr);
        _exit(72);
    }
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    check_switch();
    if (kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER && !self.has_counters)
        return CUPTI_ERROR_NOT_READY;
    if ((kind == CUPTI_ACTIVITY_KIND_KERNEL && self.kinds[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL]) ||
        (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && self.kinds[CUPTI_ACTIVITY_KIND_KERNEL]))
        return CUPTI_ERROR_NOT_COMPATIBLE;
    enter();
    self.kinds[kind] = true;
    fake.runs_kernels_serially = self.kinds[CUPTI_ACTIVITY_KIND_KERNEL];
    return leave(CUPTI_SUCCESS);
}

static void forget_records(const buffer *held, CUpti_ActivityKind kind)
{
    for (size_t offset = 0; offset < held->used; offset += RECORD_SIZE) {
        CUpti_Activity *record = (void *)(held->bytes + offset);
        record->kind = record->kind == kind ? CUPTI_ACTIVITY_KIND_INVALID : record->kind;
    }
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    check_switch();
    enter();
    self.kinds[kind] = false;
    for (size_t i = 0; kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER && i < self.buffer_count; i++)
        forget_records(&self.buffers[i], kind);
    return leave(CUPTI_SUCCESS);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *bytes, size_t used, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + RECORD_SIZE : bytes;
    if (next >= bytes + used)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)(void *)next;
    return CUPTI_SUCCESS;
}

/* A default flush keeps every buffer that has unfinished work. A forced one gives that work no end. */
CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    enter();
    uint64_t now = fake_cupti_now();
    size_t kept = 0;
    for (size_t i = 0; i < self.buffer_count; i++) {
        buffer held = self.buffers[i];
        if (held.finishes_at > now && !(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)) {
            self.buffers[kept++] = held;
            continue;
        }
        for (size_t offset = 0; offset < held.used; offset += RECORD_SIZE) {
            CUpti_ActivityKernel9 *kernel = (void *)(held.bytes + offset);
            if (kernel->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->end > now)
                kernel->end = 0;
        }
        self.complete(NULL, 0, held.bytes, held.size, held.used);
    }
    self.buffer_count = kept;
    self.migrations = 0;
    return leave(CUPTI_SUCCESS);
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped)
{
    if (fake.hides_drops)
        return CUPTI_ERROR_NOT_COMPATIBLE;
    enter();
    *dropped = self.dropped;
    self.dropped = 0;
    return leave(CUPTI_SUCCESS);
}
