/* The only place in the analysis that knows the names of GPU APIs. */
#include "analysis/findings/rule.h"

typedef struct dialect {
    const char *name;
    const char *advice[KT_TOPIC_COUNT];
} dialect;

static const dialect general = {
    "",
    {
        [KT_ADVICE_BATCH] =
            "Give each launch more work: a larger batch, fused kernels, or several commands in one submit.",
        [KT_ADVICE_AVOID_WAITS] =
            "Keep results on the device and wait once, as late as possible, or poll instead of waiting.",
        [KT_ADVICE_PIN] = "Copy through pinned host memory that is allocated once.",
        [KT_ADVICE_OVERLAP_COPIES] =
            "Copy the next batch on another queue while this one is computed, or keep the data on the device.",
        [KT_ADVICE_POOL] = "Allocate buffers once and reuse them from a pool.",
        [KT_ADVICE_PRECOMPILE] = "Compile each kernel once, before the loop, and keep it.",
        [KT_ADVICE_FUSE] = "Fuse chains of element-wise kernels, so that the data crosses the memory bus once.",
        [KT_ADVICE_ANNOTATE] = "Wrap the host code in KT_SCOPE to have it named.",
        [KT_ADVICE_LIMIT_REGISTERS] =
            "Use fewer registers or less shared memory for each workgroup, or try other workgroup sizes.",
        [KT_ADVICE_UNLOCK_PRESENT] = "To measure the frame's own cost, turn vsync off.",
        [KT_ADVICE_OVERLAP_COLLECTIVES] = "Start collectives early on a stream of their own, with compute that does "
                                          "not need their results beside them.",
    }};

static const dialect dialects[] = {
    {"pytorch",
     {
         [KT_ADVICE_BATCH] = "Replay the step as a CUDA graph (torch.compile(mode=\"reduce-overhead\") or "
                             "torch.cuda.graph), or use a larger batch size.",
         [KT_ADVICE_AVOID_WAITS] = "Keep values on the device: accumulate in tensors, and call .item(), .cpu() or "
                                   "synchronize() once, after the loop.",
         [KT_ADVICE_PIN] = "Use pinned memory (DataLoader(pin_memory=True) or tensor.pin_memory(), once) and "
                           ".to(device, non_blocking=True).",
         [KT_ADVICE_OVERLAP_COPIES] =
             "Copy the next batch with non_blocking=True on a torch.cuda.Stream of its own while this one is computed.",
         [KT_ADVICE_POOL] = "Let the caching allocator keep its blocks: avoid torch.cuda.empty_cache(), keep shapes "
                            "steady, or set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
         [KT_ADVICE_PRECOMPILE] = "Compile once, before the loop, and keep shapes and constants steady; "
                                  "TORCH_LOGS=recompiles says what changed.",
         [KT_ADVICE_FUSE] = "Fuse the element-wise operators with torch.compile.",
         [KT_ADVICE_ANNOTATE] = "Wrap the host code in torch.profiler.record_function to have it named.",
         [KT_ADVICE_OVERLAP_COLLECTIVES] = "Issue collectives with async_op=True and wait for them late; with "
                                           "DistributedDataParallel, tune bucket_cap_mb.",
     }},
    {"cuda",
     {
         [KT_ADVICE_BATCH] =
             "Capture the launches in a CUDA graph and replay it, fuse the kernels, or use a larger batch size.",
         [KT_ADVICE_AVOID_WAITS] = "Keep results on the device and synchronise once; order streams with "
                                   "cudaStreamWaitEvent, and poll with cudaEventQuery.",
         [KT_ADVICE_PIN] = "Copy with cudaMemcpyAsync from memory pinned once by cudaMallocHost or cudaHostRegister "
                           "(in PyTorch, pin_memory).",
         [KT_ADVICE_OVERLAP_COPIES] =
             "Copy the next batch with cudaMemcpyAsync on a stream of its own while this one is computed.",
         [KT_ADVICE_POOL] = "Reuse buffers from a pool, or use cudaMallocAsync and cudaFreeAsync: cudaFree waits for "
                            "the whole device.",
         [KT_ADVICE_PRECOMPILE] =
             "Compile and load each module once and keep it; pass values that change as arguments, not in the source.",
         [KT_ADVICE_ANNOTATE] = "Wrap the host code in NVTX ranges to have it named.",
         [KT_ADVICE_LIMIT_REGISTERS] =
             "Cap registers with __launch_bounds__, use less shared memory for each block, or try other block sizes.",
     }},
    {"rocm",
     {
         [KT_ADVICE_BATCH] =
             "Capture the launches in a HIP graph and replay it, fuse the kernels, or use a larger batch size.",
         [KT_ADVICE_PIN] = "Copy with hipMemcpyAsync from memory pinned once by hipHostMalloc.",
         [KT_ADVICE_POOL] = "Reuse buffers from a pool, or use hipMallocAsync and hipFreeAsync.",
     }},
    {"vulkan",
     {
         [KT_ADVICE_BATCH] = "Record more commands into each command buffer, and pass them all to one vkQueueSubmit.",
         [KT_ADVICE_AVOID_WAITS] = "Keep two or three frames in flight, each with its own fence; order submits with "
                                   "barriers or semaphores, not vkQueueWaitIdle.",
         [KT_ADVICE_OVERLAP_COPIES] =
             "Move the copies to a transfer queue, uploads a frame ahead and read-backs a frame behind, "
             "and order them with semaphores.",
         [KT_ADVICE_POOL] =
             "Call vkAllocateMemory for a few large blocks at start-up, and place buffers and images inside them.",
         [KT_ADVICE_PRECOMPILE] =
             "Create pipelines at start-up or on another thread, keep them, and use a VkPipelineCache.",
         [KT_ADVICE_UNLOCK_PRESENT] =
             "To measure the frame's own cost, use VK_PRESENT_MODE_IMMEDIATE_KHR or VK_PRESENT_MODE_MAILBOX_KHR.",
     }},
    {"opencl",
     {
         [KT_ADVICE_AVOID_WAITS] = "Use non-blocking reads and event wait lists, and call clFinish once, at the end.",
         [KT_ADVICE_PIN] = "Copy through a buffer made once with CL_MEM_ALLOC_HOST_PTR and mapped.",
         [KT_ADVICE_OVERLAP_COPIES] = "Enqueue non-blocking transfers on a second command queue, ordered by events.",
         [KT_ADVICE_POOL] =
             "Call clCreateBuffer once for each buffer and reuse it, or carve sub-buffers from a large one.",
         [KT_ADVICE_PRECOMPILE] =
             "Call clBuildProgram once and keep the kernels; pass values that change as arguments.",
     }},
    {"opengl",
     {
         [KT_ADVICE_BATCH] = "Merge draws with instancing or glMultiDrawElementsIndirect.",
         [KT_ADVICE_AVOID_WAITS] =
             "Avoid glFinish, and read back through a pixel buffer object with glFenceSync, a frame later.",
         [KT_ADVICE_POOL] =
             "Create buffers and textures once, and update them with glBufferSubData or a persistent mapping.",
         [KT_ADVICE_PRECOMPILE] = "Link programs at start-up and keep them, or load them with glProgramBinary.",
         [KT_ADVICE_UNLOCK_PRESENT] = "To measure the frame's own cost, set the swap interval to 0.",
     }},
    {"webgpu",
     {
         [KT_ADVICE_BATCH] = "Encode more passes into each command buffer, and pass them all to one wgpuQueueSubmit.",
         [KT_ADVICE_AVOID_WAITS] = "Read results with wgpuBufferMapAsync from a ring of buffers, a frame later, "
                                   "without blocking on the device.",
         [KT_ADVICE_PRECOMPILE] = "Create pipelines at start-up, or with the asynchronous calls, and keep them.",
         [KT_ADVICE_UNLOCK_PRESENT] =
             "To measure the frame's own cost, use WGPUPresentMode_Immediate or WGPUPresentMode_Mailbox.",
     }},
};

static const char *look_up(const char *name, kt_topic topic)
{
    for (size_t i = 0; i < KT_COUNT(dialects); i++)
        if (!strcmp(dialects[i].name, name))
            return dialects[i].advice[topic];
    return NULL;
}

const char *kt_framework_of(const kt_analysis *analysis)
{
    KT_EACH(row, &analysis->operators)
        if (!strncmp(row->rollup.name, "aten::", strlen("aten::")))
            return "pytorch";
    return NULL;
}

const char *kt_advice(const kt_review *review, kt_topic topic)
{
    const char *advice = review->framework ? look_up(review->framework, topic) : NULL;
    advice = advice ? advice : look_up(review->device->api, topic);
    return advice ? advice : general.advice[topic];
}
