/* What to do, in the words of each GPU API and framework. */
#include "analysis/findings/kernel_rule.h"

typedef struct dialect {
    const char *name;
    const char *advice[KT_TOPIC_COUNT];
} dialect;

#define TF32_CHANGES "This changes results: the inputs of products keep 11 bits of precision, not 24."
#define BF16_CHANGES "This changes results: the inputs of products keep 8 bits of precision."
#define FP16_CHANGES \
    "This changes results: the inputs of products keep 11 bits of precision, and overflow above 65,504."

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
        [KT_ADVICE_UPLOAD_EARLY] = "Upload the data before it is needed, in smaller parts or on another queue.",
        [KT_ADVICE_STREAM_UPLOADS] = "Upload only what has changed, and do it on another thread.",
        [KT_ADVICE_POOL] = "Allocate buffers once and reuse them from a pool.",
        [KT_ADVICE_PRECOMPILE] = "Compile each kernel once, before the loop, and keep it.",
        [KT_ADVICE_FUSE] = "Fuse chains of element-wise kernels, so that the data crosses the memory bus once.",
        [KT_ADVICE_FUSE_OPTIMIZER] = "Update the weights with a fused optimizer.",
        [KT_ADVICE_FUSE_ATTENTION] =
            "Use a fused attention kernel, such as FlashAttention. Results change by rounding.",
        [KT_ADVICE_USE_FP32] = "Keep the matrices in FP32. This changes results: 24 bits of precision remain of 53.",
        [KT_ADVICE_USE_TF32] = "Let the library use TF32. " TF32_CHANGES,
        [KT_ADVICE_USE_BF16] = "Keep the inputs in BF16, and sum in FP32. " BF16_CHANGES,
        [KT_ADVICE_USE_FP16] = "Keep the inputs in FP16, and sum in FP32. " FP16_CHANGES,
        [KT_ADVICE_PAD] = "Pad the size, and the stride between rows, with zeros; a multiple of 64 is best.",
        [KT_ADVICE_CHANNELS_LAST] = "Store images and filters as NHWC. Results change by rounding.",
        [KT_ADVICE_ANNOTATE] = "Wrap the host code in KT_SCOPE to have it named.",
        [KT_ADVICE_LIMIT_REGISTERS] =
            "Use fewer registers or less shared memory for each workgroup, or try other workgroup sizes.",
        [KT_ADVICE_UNLOCK_PRESENT] = "To measure the frame's own cost, turn vsync off.",
        [KT_ADVICE_OVERLAP_COLLECTIVES] = "Start collectives early on a stream of their own, with compute that does "
                                          "not need their results beside them.",
    }};

static const dialect dialects[] = {
    {"pytorch rocm",
     {
         [KT_ADVICE_USE_TF32] = "Call torch.set_float32_matmul_precision(\"high\") at the start, and run with "
                                "HIPBLASLT_ALLOW_TF32=1. " TF32_CHANGES,
         [KT_ADVICE_CHANNELS_LAST] =
             "Call .to(memory_format=torch.channels_last) on the model and on its input, and run "
             "with PYTORCH_MIOPEN_SUGGEST_NHWC=1. Results change by rounding.",
     }},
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
         [KT_ADVICE_FUSE] = "Wrap the function in torch.compile, or call an operator that does it all, such as F.gelu "
                            "or F.rms_norm. Results change by rounding.",
         [KT_ADVICE_FUSE_OPTIMIZER] =
             "Pass fused=True to the optimizer, as in torch.optim.AdamW(parameters, fused=True).",
         [KT_ADVICE_FUSE_ATTENTION] = "Call F.scaled_dot_product_attention(q, k, v), or load a transformers model with "
                                      "attn_implementation=\"sdpa\". Results change by rounding.",
         [KT_ADVICE_USE_FP32] = "Call .float() on the model and on its input; arrays from NumPy are FP64. This changes "
                                "results: 24 bits of precision remain of 53.",
         [KT_ADVICE_USE_TF32] = "Call torch.set_float32_matmul_precision(\"high\") at the start, and leave "
                                "torch.backends.cudnn.allow_tf32 on. " TF32_CHANGES,
         [KT_ADVICE_USE_BF16] = "Run the forward pass under torch.autocast(\"cuda\", torch.bfloat16). " BF16_CHANGES,
         [KT_ADVICE_USE_FP16] = "Run the forward pass under torch.autocast(\"cuda\", torch.float16), with a "
                                "torch.amp.GradScaler for training. " FP16_CHANGES,
         [KT_ADVICE_PAD] = "Round the layer's size up, best to a multiple of 64; for a vocabulary, call "
                           "model.resize_token_embeddings(size, pad_to_multiple_of=64). The added outputs change a "
                           "softmax unless they are masked.",
         [KT_ADVICE_CHANNELS_LAST] = "Call .to(memory_format=torch.channels_last) on the model and on its input "
                                     "(channels_last_3d for volumes). Results change by rounding.",
         [KT_ADVICE_ANNOTATE] = "Wrap the host code in torch.profiler.record_function to have it named.",
         [KT_ADVICE_OVERLAP_COLLECTIVES] = "Issue collectives with async_op=True and wait for them late; with "
                                           "DistributedDataParallel, tune bucket_cap_mb.",
     }},
    {"jax",
     {
         [KT_ADVICE_BATCH] =
             "Put the whole step under one jax.jit, with jax.lax.scan for its loops, or use a larger batch size.",
         [KT_ADVICE_AVOID_WAITS] =
             "Keep values on the device: call float(), np.asarray() or block_until_ready() once, after the loop.",
         [KT_ADVICE_PIN] = "Keep arrays on the device, or call jax.device_put on the next batch a step ahead.",
         [KT_ADVICE_OVERLAP_COPIES] = "Call jax.device_put on the next batch while this one is computed.",
         [KT_ADVICE_POOL] =
             "Let XLA keep its pool: leave XLA_PYTHON_CLIENT_ALLOCATOR unset, and pass donate_argnums to jax.jit.",
         [KT_ADVICE_PRECOMPILE] = "Pad inputs to a few fixed shapes, and call jax.jit once, outside the loop; "
                                  "JAX_EXPLAIN_CACHE_MISSES=1 says what changed.",
         [KT_ADVICE_FUSE] = "Put the function under jax.jit. Results change by rounding.",
         [KT_ADVICE_FUSE_ATTENTION] = "Call jax.nn.dot_product_attention(q, k, v, implementation=\"cudnn\") on 16-bit "
                                      "inputs. Results change by rounding.",
         [KT_ADVICE_USE_FP32] = "Leave jax_enable_x64 off, or cast the matrices with .astype(jnp.float32). This "
                                "changes results: 24 bits of precision remain of 53.",
         [KT_ADVICE_USE_TF32] = "Call jax.config.update(\"jax_default_matmul_precision\", \"tensorfloat32\"), and pass "
                                "no precision=\"highest\". " TF32_CHANGES,
         [KT_ADVICE_USE_BF16] = "Cast the weights and the inputs with .astype(jnp.bfloat16); in Flax, pass "
                                "dtype=jnp.bfloat16. " BF16_CHANGES,
         [KT_ADVICE_USE_FP16] =
             "Cast the weights and the inputs with .astype(jnp.float16), and scale the loss. " FP16_CHANGES,
         [KT_ADVICE_PAD] = "Round the layer's size up, best to a multiple of 64, or pad the array with jnp.pad. The "
                           "added outputs change a softmax unless they are masked.",
         [KT_ADVICE_ANNOTATE] = "Wrap the host code in jax.profiler.TraceAnnotation to have it named.",
     }},
    {"cupy",
     {
         [KT_ADVICE_FUSE] = "Decorate the function with @cupy.fuse(), or write one cupy.ElementwiseKernel. Results "
                            "change by rounding.",
         [KT_ADVICE_USE_TF32] = "Run with CUPY_TF32=1. " TF32_CHANGES,
     }},
    {"cuda",
     {
         [KT_ADVICE_FUSE_ATTENTION] =
             "Use cuDNN's scaled dot-product attention, or FlashAttention. Results change by rounding.",
         [KT_ADVICE_USE_TF32] = "Call cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH), or pass "
                                "CUBLAS_COMPUTE_32F_FAST_TF32 to cublasGemmEx. " TF32_CHANGES,
         [KT_ADVICE_USE_BF16] = "Call cublasGemmEx on CUDA_R_16BF matrices, with CUBLAS_COMPUTE_32F. " BF16_CHANGES,
         [KT_ADVICE_USE_FP16] = "Call cublasGemmEx on CUDA_R_16F matrices, with CUBLAS_COMPUTE_32F. " FP16_CHANGES,
         [KT_ADVICE_PAD] =
             "Pad m, n, k, lda, ldb and ldc with zeros, and align the matrices to 16 bytes; a multiple of 64 is best.",
         [KT_ADVICE_CHANNELS_LAST] = "Describe images and filters with CUDNN_TENSOR_NHWC. Results change by rounding.",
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
         [KT_ADVICE_UPLOAD_EARLY] =
             "Upload it while loading, in parts over several frames, or from another thread on a transfer queue.",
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
         [KT_ADVICE_POOL] = "Create buffers and textures once, while loading, and update them with glBufferSubData, "
                            "glTexSubImage2D or a persistent mapping.",
         [KT_ADVICE_UPLOAD_EARLY] = "Upload it while loading, in parts over several frames (glTexSubImage2D, "
                                    "glBufferSubData), or from another thread with a shared context.",
         [KT_ADVICE_STREAM_UPLOADS] =
             "Upload only what has changed. Have another thread write the rest into a persistently mapped buffer "
             "(glBufferStorage), and fill textures from that as GL_PIXEL_UNPACK_BUFFER.",
         [KT_ADVICE_PRECOMPILE] = "Link each program at start-up and draw with it once, since drivers finish compiling "
                                  "at the first draw. glProgramBinary shortens later starts.",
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

static const struct {
    const char *name, *package, *operator_prefix;
    kt_kernel_trait trait;
} frameworks[] = {
    {"jax", "/jax/_src/", NULL, KT_KERNEL_OF_XLA},
    {"pytorch", "/torch/nn/", "aten::", KT_KERNEL_OF_PYTORCH},
    {"cupy", "/cupy/", NULL, KT_KERNEL_OF_CUPY},
};

static bool has_operator(const kt_search *search, const char *prefix)
{
    for (size_t i = 0; prefix && i < search->trace->host.count && kt_host_has(search->model, KT_EVENT_OPERATOR); i++) {
        const kt_event *event = &search->trace->host.items[i];
        if (event->kind == KT_EVENT_OPERATOR && !strncmp(kt_event_name(search->trace, event), prefix, strlen(prefix)))
            return true;
    }
    return false;
}

static bool has_frame_in(const kt_tables *tables, const char *package)
{
    for (uint32_t frame = 1; frame < kt_interner_count(&tables->frames); frame++)
        if (strstr(kt_stack_frame_at(tables, frame).file, package))
            return true;
    return false;
}

/* Stacks come last, since a JAX program may load its data with PyTorch. They tell where all work is a library's. */
const char *kt_framework_of(const kt_search *search)
{
    for (size_t i = 0; i < KT_COUNT(frameworks); i++)
        if (search->survey->traits & frameworks[i].trait || has_operator(search, frameworks[i].operator_prefix))
            return frameworks[i].name;
    for (size_t i = 0; i < KT_COUNT(frameworks); i++)
        if (has_frame_in(&search->trace->tables, frameworks[i].package))
            return frameworks[i].name;
    return NULL;
}

/* Of a device that several use, the one whose call the finding cites, or else the first. */
static const char *api_of(const kt_review *review)
{
    static const char *const prefixes[][2] = {
        {"cu", "cuda"}, {"cl", "opencl"}, {"gl", "opengl"}, {"egl", "opengl"}, {"vk", "vulkan"}};
    const char *apis = review->device->api;
    const char *call = kt_cited_text(review->candidate, "call");
    for (size_t i = 0; call && strchr(apis, '+') && i < KT_COUNT(prefixes); i++)
        if (!strncmp(call, prefixes[i][0], strlen(prefixes[i][0])))
            return prefixes[i][1];
    return kt_say(review->workspace, "%.*s", (int)strcspn(apis, "+"), apis);
}

/* From the most particular dialect that has any. */
const char *kt_advice(const kt_review *review, kt_topic topic)
{
    const char *framework = review->diagnosis->framework ? review->diagnosis->framework : "";
    const char *api = api_of(review);
    const char *names[] = {kt_say(review->workspace, "%s %s", framework, api), framework, api};
    for (size_t i = 0; i < KT_COUNT(names); i++)
        if (look_up(names[i], topic))
            return look_up(names[i], topic);
    return general.advice[topic];
}
