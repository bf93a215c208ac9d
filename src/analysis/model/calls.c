#include "analysis/model/calls.h"

#include <string.h>

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

/* Each row lists the starts of names, without the API's prefix, since HIP and others copy CUDA's names. The first match
 * counts. Vulkan's, OpenCL's and OpenGL's calls block or not by their arguments, so their recorders give the kind. */
static const struct {
    const char *starts;
    kt_call_meaning meaning;
} calls[] = {
    {"LaunchHostFunc|MemAllocationGranularity|MemcpyNode|MemsetNode", {KT_EVENT_OTHER_CALL, 0}},
    {"ExtModuleLaunchKernel|HccModuleLaunchKernel",
     {KT_EVENT_LAUNCH_CALL, KT_CALL_LAUNCHES_KERNEL | KT_CALL_COUNTS_THREADS}},
    {"LaunchKernel|LaunchCooperativeKernel|ModuleLaunch|ExtLaunch|DrvLaunchKernel|EnqueueKernelLaunch",
     {KT_EVENT_LAUNCH_CALL, KT_CALL_LAUNCHES_KERNEL}},
    {"GraphLaunch", {KT_EVENT_LAUNCH_CALL, KT_CALL_LAUNCHES_GRAPH}},
    {"Launch|Memset|CommandListAppendLaunch|CommandListAppendMemoryFill|EnqueueUSMFill|runFunction",
     {KT_EVENT_LAUNCH_CALL, 0}},
    {"Memcpy|DrvMemcpy|MemPrefetch|CommandListAppendMemoryCopy|EnqueueUSMMemcpy|enqueueCommand memcpy",
     {KT_EVENT_COPY_CALL, 0}},

    {"DeviceSynchronize|CtxSynchronize|ThreadSynchronize|DeviceWaitIdle",
     {KT_EVENT_SYNC_CALL, KT_CALL_WAITS_FOR_DEVICE}},
    {"StreamSynchronize|EventSynchronize|EventHostSynchronize|FenceHostSynchronize|CommandListHostSynchronize|"
     "CommandQueueSynchronize|EventWait|QueueFinish|synchronize",
     {KT_EVENT_SYNC_CALL, 0}},
    {"EventQuery|StreamQuery|FenceQueryStatus|GetFenceStatus|GetEventStatus|GetSemaphoreCounterValue|GetEventInfo|"
     "GetSynciv|GetSyncAttrib|ClientWaitSync",
     {KT_EVENT_OTHER_CALL, KT_CALL_POLLS}},
    {"EventRecord|StreamWaitEvent|StreamWaitValue|StreamWriteValue|SignalExternalSemaphores|WaitExternalSemaphores|"
     "recordEvent|enqueueCommand waitOnEvent|EnqueueMarker|EnqueueBarrier|EnqueueWaitForEvents|FenceSync|WaitSync",
     {KT_EVENT_OTHER_CALL, KT_CALL_ORDERS_QUEUES}},

    {"FreeAsync|MemFreeAsync|FreeMemory|FreeCommandBuffers|FreeDescriptorSets", {KT_EVENT_ALLOCATION_CALL, 0}},
    {"FreeHost|MemFreeHost|HostFree", {KT_EVENT_ALLOCATION_CALL, KT_CALL_WAITS_FOR_DEVICE}},
    {"Free|MemFree", {KT_EVENT_ALLOCATION_CALL, KT_CALL_WAITS_FOR_DEVICE | KT_CALL_FREES_DEVICE_MEMORY}},
    {"Malloc|ExtMalloc|HostMalloc|HostAlloc|MemAlloc|MemHostAlloc|HostRegister|HostUnregister|MemHostRegister|"
     "MemHostUnregister|MemCreate|MemRelease|MemMap|MemUnmap|MemSetAccess|MemPoolTrimTo|ArrayCreate|Array3DCreate|"
     "ArrayDestroy|USMDeviceAlloc|USMHostAlloc|USMSharedAlloc|USMFree",
     {KT_EVENT_ALLOCATION_CALL, 0}},

    {"StreamBeginCapture", {KT_EVENT_OTHER_CALL, KT_CALL_BEGINS_CAPTURE}},
    {"StreamEndCapture", {KT_EVENT_OTHER_CALL, KT_CALL_ENDS_CAPTURE}},
    {"GraphInstantiate", {KT_EVENT_COMPILE_CALL, KT_CALL_MAKES_GRAPH}},
    {"LinkAdd|LinkComplete|ModuleCreate|ProgramBuild", {KT_EVENT_COMPILE_CALL, 0}},
    {"ModuleLoad|LibraryLoad|FuncLoad", {KT_EVENT_MODULE_LOAD_CALL, 0}},
    {"Init|CtxCreate|DevicePrimaryCtxRetain", {KT_EVENT_STARTUP_CALL, 0}},
    {"CtxDestroy|DevicePrimaryCtxRelease|DevicePrimaryCtxReset|DeviceReset", {KT_EVENT_SHUTDOWN_CALL, 0}},
};

static bool starts_with_any(const char *name, const char *starts)
{
    while (*starts) {
        size_t length = strcspn(starts, "|");
        if (!strncmp(name, starts, length))
            return true;
        starts += length + (starts[length] == '|');
    }
    return false;
}

kt_call_meaning kt_look_up_call(const char *name)
{
    const char *stem = name + strspn(name, LOWER_CASE);
    for (size_t i = 0; i < KT_COUNT(calls); i++)
        if (starts_with_any(stem, calls[i].starts) || starts_with_any(name, calls[i].starts))
            return calls[i].meaning;
    return (kt_call_meaning){KT_EVENT_OTHER_CALL, 0};
}

const char *kt_api_of_call(const char *name)
{
    static const struct {
        const char *prefix, *api;
    } apis[] = {{"cuda", "cuda"}, {"cu", "cuda"}, {"hip", "rocm"}, {"ze", "xpu"}, {"ur", "xpu"}};
    size_t length = strspn(name, LOWER_CASE);
    for (size_t i = 0; i < KT_COUNT(apis) && name[length] >= 'A' && name[length] <= 'Z'; i++)
        if (length == strlen(apis[i].prefix) && !strncmp(name, apis[i].prefix, length))
            return apis[i].api;
    return NULL;
}

kt_event_kind kt_kind_of_overhead(const char *name)
{
    if (starts_with_any(name, "Driver Compiler"))
        return KT_EVENT_COMPILE_CALL;
    if (starts_with_any(name, "Runtime Triggered Module Loading|Lazy Function Loading"))
        return KT_EVENT_MODULE_LOAD_CALL;
    /* A launch that waits for room in the driver's queue does so with or without a profiler. */
    return starts_with_any(name, "Command Buffer Full") ? KT_EVENT_OTHER_CALL : KT_EVENT_OVERHEAD;
}

bool kt_names_python_call(const char *name)
{
    const char *end = strstr(name, "): ");
    return (end && end > name && end[-1] >= '0' && end[-1] <= '9') || starts_with_any(name, "$|<built-in |nn.Module: ");
}

bool kt_names_compilation(const char *name)
{
    static const char xla[] = "XlaCompile|XlaAutotun|XlaPass|XlaEmit|XlaOptimizeLlvmIr|XlaMemoryScheduler|"
                              "XlaBufferAssignment|XlaCreateGpuExecutable|backend_compile";
    static const char pytorch[] = "_compile.compile_inner|entire_frame_compile|compile_fx|"
                                  "OutputGraph.call_user_compiler|CachingAutotuner.benchmark_all_configs|"
                                  "CachingAutotuner.precompile|async_compile.";
    if (starts_with_any(name, xla) || starts_with_any(name, pytorch))
        return true;
    /* A Python frame is named as "triton/compiler/compiler.py(226): compile". */
    const char *function = strstr(name, "): ");
    return function && ((!strcmp(function, "): compile") && strstr(name, "triton/compiler/compiler.py(")) ||
                        (!strcmp(function, "): _bench") && strstr(name, "triton/runtime/autotuner.py(")));
}
