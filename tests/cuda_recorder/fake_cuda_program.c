/* A CUDA program for the fake driver. Each argument names something that it does, in order. */
#include "annotated_library.h"
#include "base/os/library.h"
#include "base/os/thread.h"
#include "fake/fake.h"
#include "fake_features.h"
#include "fake_waits.h"

#include <gnu/libc-version.h>
#include <nvtx3/nvToolsExtCuda.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define DRIVER(name) .id = CUPTI_DRIVER_TRACE_CBID_##name
#define RUNTIME(name) .runtime_id = CUPTI_RUNTIME_TRACE_CBID_##name
#define CALL(...) fake_make_call(&(fake_call){__VA_ARGS__})

static fake_call launch_of(const char *name)
{
    return (fake_call){
        DRIVER(cuLaunchKernel), RUNTIME(cudaLaunchKernel_v7000), .duration_ns = 1,
        .record.kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = name, .streamId = 7, .blockX = 1}};
}

static void launch(const char *name, int count)
{
    fake_call call = launch_of(name);
    for (int i = 0; i < count; i++)
        fake_make_call(&call);
}

static void work(void)
{
    launch("work", 100);
}

static void kernels(void)
{
    static const int shapes[][3] = {{256, 32, 0}, {256, 168, 0}, {128, 32, 100000}, {32, 16, 0}};
    for (size_t i = 0; i < KT_COUNT(shapes); i++) {
        fake_call call = launch_of("shaped");
        CUpti_ActivityKernel9 *kernel = &call.record.kernel;
        kernel->gridX = 4, kernel->gridY = 5, kernel->gridZ = 6;
        kernel->blockX = shapes[i][0] / 8, kernel->blockY = 4, kernel->blockZ = 2;
        kernel->registersPerThread = (uint16_t)shapes[i][1];
        kernel->staticSharedMemory = kernel->dynamicSharedMemory = shapes[i][2] / 2;
        kernel->deviceId = i == 3;
        call.duration_ns = 1234;
        fake_make_call(&call);
        kt_sleep_ns(2000);
    }
    launch("_Z40ncclDevKernel_AllReduce_Sum_f32_RING_LLP11ncclDevComm", 1);
    launch("ncclKernel_ReduceScatter_RING_LL_Sum_half", 1);
    launch("before_nothing", 1);
    nvtxNameCuStreamA((CUstream)7, "compute");
}

/* 3,200 bytes are 25 grains of 128, and 12.5 of 256. */
static void share_memory(void)
{
    fake_call call = launch_of("sharing");
    CUpti_ActivityKernel9 *kernel = &call.record.kernel;
    kernel->blockX = 32, kernel->blockY = kernel->blockZ = 1;
    kernel->staticSharedMemory = 3200;
    fake_make_call(&call);
}

/* NVML is read on a thread of the recorder's, and its throttle reasons last. */
static void wait_for_nvml(void)
{
    while (!fake.has_been_monitored)
        kt_sleep_ns(KT_MILLISECOND);
}

static void graph(void)
{
    CALL(DRIVER(cuStreamBeginCapture_v2));
    for (int i = 0; i < 3; i++)
        CALL(DRIVER(cuLaunchKernel));
    CALL(DRIVER(cuStreamEndCapture));
    fake_call call = launch_of("graphed");
    call.id = CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, call.runtime_id = 0;
    call.record.kernel.graphNodeId = 1, call.copies = 2;
    fake_make_call(&call);
}

static void failed_captures(void)
{
    static const CUresult endings[] = {CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
                                       CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD};
    for (size_t i = 0; i < KT_COUNT(endings); i++) {
        CALL(DRIVER(cuStreamBeginCapture_v2));
        CALL(DRIVER(cuStreamEndCapture), .result = CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
        CALL(DRIVER(cuLaunchKernel));
        CALL(DRIVER(cuStreamEndCapture), .result = endings[i]);
        CALL(DRIVER(cuStreamEndCapture), .result = CUDA_ERROR_ILLEGAL_STATE);
    }
}

static void memory(void)
{
    CUpti_ActivityMemory3 change = {.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
                                    .memoryOperationType = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION,
                                    .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                                    .address = 0x1000,
                                    .bytes = 4096};
    CALL(DRIVER(cuMemAlloc_v2), RUNTIME(cudaMalloc_v3020), .record.memory = change);
    CALL(DRIVER(cuMemcpyHtoD_v2), RUNTIME(cudaMemcpy_v3020),
         .record.copy = {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
                         CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, .bytes = 100});
    CALL(DRIVER(cuMemcpyAsync_ptsz),
         .record.copy = {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                         CUPTI_ACTIVITY_MEMORY_KIND_PINNED, .bytes = 200});
    CALL(DRIVER(cuMemcpyPeer), .record.peer_copy = {CUPTI_ACTIVITY_KIND_MEMCPY2, .bytes = 300});
    CALL(DRIVER(cuMemsetD8Async), .record.fill = {CUPTI_ACTIVITY_KIND_MEMSET, .bytes = 400});
    change.memoryOperationType = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
    CALL(DRIVER(cuMemFree_v2), .record.memory = change);
}

static void other_calls(void)
{
    CALL(DRIVER(cuModuleLoadData), .record.overhead = {.kind = CUPTI_ACTIVITY_KIND_OVERHEAD,
                                                       .overheadKind = CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER,
                                                       .objectKind = CUPTI_ACTIVITY_OBJECT_THREAD});
    CALL(DRIVER(cuCtxSynchronize), RUNTIME(cudaDeviceSynchronize_v3020));
    CALL(DRIVER(cuCtxSynchronize));
    CALL(DRIVER(cuEventQuery));
    CALL(DRIVER(cuLaunchHostFunc));
}

static void *work_in_thread(void *range)
{
    nvtxNameOsThreadA(kt_thread_id(), "worker");
    nvtxRangePushA("share");
    launch("work", 2500);
    nvtxRangePop();
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

static void threads(void)
{
    pthread_t all[4];
    nvtxRangeId_t ranges[4];
    for (size_t i = 0; i < KT_COUNT(all); i++) {
        ranges[i] = nvtxRangeStartA("handed over");
        pthread_create(&all[i], NULL, work_in_thread, &ranges[i]);
    }
    for (size_t i = 0; i < KT_COUNT(all); i++)
        pthread_join(all[i], NULL);
}

static void pop_outer(void)
{
    nvtxMarkW(L"wide \u00e9");
    printf("%d ", nvtxRangePop());
}

static void ranges(void)
{
    nvtxNameOsThreadA(kt_thread_id(), "main");
    printf("%d ", nvtxRangePushA("never ended"));
    printf("%d ", nvtxRangePushA("outer"));
    annotated_library_work(pop_outer);
    nvtxRangePushA("aten::mm, seq = 4, op_id = 7, sizes = [[2, 3], [3, 4]], input_op_ids = [(1,0)]");
    nvtxRangePop();
    nvtxRangePushA(NULL);
    nvtxRangePop();
    nvtxDomainHandle_t ours = nvtxDomainCreateA("kerntime");
    nvtxEventAttributes_t event = {NVTX_VERSION, sizeof event, .messageType = NVTX_MESSAGE_TYPE_ASCII};
    event.message.ascii = "a scope of the library's";
    nvtxDomainRangeEnd(ours, nvtxDomainRangeStartEx(ours, &event));
    printf("%d\n", nvtxDomainRangePop(ours));
}

static void sessions(void)
{
    nvtxRangePushA("server");
    for (int i = 0; i < 20; i++) {
        launch("outside", 5);
        CALL(DRIVER(cuProfilerStart));
        CALL(DRIVER(cuProfilerStart));
        nvtxRangePushA("request");
        launch("inside", 50);
        graph();
        nvtxRangePop();
        CALL(DRIVER(cuProfilerStop));
    }
    printf("%d enabled\n", fake.count_enabled());
}

static void stop_profiling(void)
{
    CALL(DRIVER(cuProfilerStop));
    while (fake.count_enabled())
        kt_sleep_ns(KT_MILLISECOND);
}

static void launch_for(const char *name, int64_t duration_ns, bool is_untimed)
{
    fake_call call = launch_of(name);
    call.duration_ns = duration_ns, call.is_untimed = is_untimed;
    fake_make_call(&call);
}

static void slow_kernels(void)
{
    launch_for("long", 600 * KT_MILLISECOND, false);
    launch_for("untimed", 0, true);
    kt_sleep_ns(650 * KT_MILLISECOND);
    launch_for("running at exit", 1000 * KT_SECOND, false);
}

static void fault(void)
{
    launch_for("faulty", 0, true);
    CALL(DRIVER(cuCtxSynchronize), .result = CUDA_ERROR_ILLEGAL_ADDRESS);
    CALL(DRIVER(cuLaunchKernel), .result = CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void forks(void)
{
    for (int way = 0; way < 3; way++) {
        pid_t child = fork();
        if (!child) {
            annotated_library_work(pop_outer);
            if (way == 0)
                exit(0);
            if (way == 1)
                execlp("true", "true", (char *)NULL);
            (void)raise(SIGTERM);
        }
        int status = 0;
        if (waitpid(child, &status, 0) < 0 || (way < 2 ? status != 0 : WTERMSIG(status) != SIGTERM))
            abort();
    }
}

/* The child goes on with the other arguments. */
static void hand_over_to_child(void)
{
    (void)fflush(stdout);
    int status = 0;
    if (fork() && wait(&status) > 0)
        exit(status != 0);
}

static void CUPTIAPI lend_other_buffer(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    static _Alignas(8) uint8_t theirs[1 << 16];
    *buffer = theirs, *size = sizeof theirs, *record_limit = 0;
}

static void CUPTIAPI discard_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    static uint8_t *volatile kept;
    (void)context, (void)stream, (void)size, (void)used;
    kept = kept ? kept : buffer;
}

static void tell_of_callback(void)
{
    printf("%s %s callback\n", gnu_get_libc_version(),
           fake.has_callback(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) ? "a" : "no");
}

/* Each kernel is left unfinished in a buffer of its own. */
static void hoard_buffers(void)
{
    fake.takes_a_buffer_each = true;
    for (int i = 0; i < 5000; i++)
        launch_for("stuck", 1000 * KT_SECOND, false);
    fake.takes_a_buffer_each = false;
    for (int i = 0; i < 3000 && fake.count_buffers() >= 4096; i++)
        kt_sleep_ns(10 * KT_MILLISECOND);
    printf("%d buffers\n", fake.count_buffers());
}

static uint64_t CUPTIAPI other_clock(void)
{
    return (uint64_t)kt_now_ns();
}

static bool change_machine(const char *change)
{
    if (!strcmp(change, "driver-12"))
        fake.cuda_version = 12040;
    else if (!strcmp(change, "driver-11"))
        fake.cuda_version = 11080;
    else if (!strcmp(change, "mig"))
        fake.is_mig_instance = true;
    else if (!strcmp(change, "volta"))
        fake.is_volta = true;
    else if (!strcmp(change, "waiting-kernel"))
        fake.has_waiting_kernel = true;
    else if (!strcmp(change, "other-subscriber"))
        fake.has_other_subscriber = true;
    else if (!strcmp(change, "take-buffers"))
        fake.take_buffers(lend_other_buffer, discard_buffer);
    else if (!strcmp(change, "give-up"))
        fake.give_up();
    else if (!strcmp(change, "take-clock"))
        fake.take_clock(other_clock);
    else if (!strcmp(change, "forbid-counters"))
        fake.forbids_counters = true;
    else if (!strcmp(change, "hide-migrations"))
        fake.hides_migrations = true;
    else if (!strcmp(change, "profile"))
        CALL(DRIVER(cuProfilerStart));
    else if (!strcmp(change, "captured-launch"))
        CALL(DRIVER(cuLaunchKernel), .is_captured = true);
    else if (!strcmp(change, "hide-drops"))
        fake.hides_drops = true;
    else if (!strcmp(change, "repeat-ids"))
        fake.repeats_ids = true;
    else if (!strcmp(change, "run-out"))
        fake.is_out_of_buffers = true;
    else if (!strcmp(change, "throttle"))
        fake.throttle_reasons = 0x01 | 0x04;
    else
        return false;
    return true;
}

static bool act(const char *action)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } actions[] = {
        {"start", fake_start_cuda},
        {"work", work},
        {"kernels", kernels},
        {"shared-memory", share_memory},
        {"nvml", wait_for_nvml},
        {"graph", graph},
        {"failed-captures", failed_captures},
        {"memory", memory},
        {"calls", other_calls},
        {"events", use_events},
        {"blocking", use_blocking_streams},
        {"polls", poll_in_loops},
        {"captured-events", capture_events},
        {"collectives", run_collectives},
        {"managed", allocate_unified_memory},
        {"migrations", migrate_pages},
        {"stop-profiling", stop_profiling},
        {"steady-migrations", migrate_steadily},
        {"migration-flood", migrate_in_a_flood},
        {"late-frees", free_out_of_order},
        {"host-graphs", instantiate_for_host},
        {"device-graph", instantiate_for_device},
        {"threads", threads},
        {"ranges", ranges},
        {"sessions", sessions},
        {"slow", slow_kernels},
        {"fault", fault},
        {"forks", forks},
        {"child", hand_over_to_child},
        {"callback", tell_of_callback},
        {"hoard", hoard_buffers},
    };
    for (size_t i = 0; i < KT_COUNT(actions); i++)
        if (!strcmp(action, actions[i].name))
            return actions[i].run(), true;
    if (action[0] == '/')
        return kt_library_load(action);
    if (!strncmp(action, "sleep=", 6))
        return kt_sleep_ns(strtol(action + 6, NULL, 10) * KT_MILLISECOND), true;
    if (!strncmp(action, "signal=", 7))
        return raise((int)strtol(action + 7, NULL, 10)) == 0;
    if (!strcmp(action, "exec"))
        execlp("true", "true", (char *)NULL);
    if (!strcmp(action, "_exit"))
        _exit(0);
    return change_machine(action);
}

int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++)
        if (!act(arguments[i]))
            return 99;
    puts("finished");
    return 0;
}
