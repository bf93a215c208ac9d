/* GPU scopes on CUDA streams, for programs on the runtime API or the driver API. It needs none of the toolkit's
 * headers: a cudaStream_t and a CUstream are both a `struct CUstream_st *`.
 *
 *     kt_cuda *gpu;
 *     kt_cuda_create(profiler, NULL, &gpu);
 *     {
 *         KT_CUDA_SCOPE_GUARD(gpu, stream, "blur");
 *         blur<<<grid, block, 0, stream>>>(image);
 *     }
 *
 * Stream 0 means what it does to a launch in the same file. A null `gpu` records nothing. No call changes the current
 * context or the runtime's last error. */
#ifndef KERNTIME_CUDA_H
#define KERNTIME_CUDA_H

#include <kerntime/kerntime.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUctx_st;
struct CUstream_st;

/* One context of one device. For several devices, create one after each cudaSetDevice. */
typedef struct kt_cuda kt_cuda;

typedef struct kt_cuda_desc {
    size_t size;
    struct CUctx_st *context; /* default the calling thread's or, if it has none, the primary one of device 0 */
    bool skips_bias;          /* kt_cuda_timer_bias_ns gives KT_ABSENT, and the harness does without it */
} kt_cuda_desc;

/* A null desc gives the defaults. It never waits for the GPU. KT_ERROR_UNSUPPORTED means that there is no driver for
 * CUDA 12 or later, or no device. */
KT_API kt_status kt_cuda_create(kt_profiler *profiler, const kt_cuda_desc *desc, kt_cuda **gpu);

/* Collects what has finished and counts the rest as dropped. */
KT_API void kt_cuda_destroy(kt_cuda *gpu);

/* How much longer than a kernel its scope reads, or KT_ABSENT. It is never subtracted. The first call measures it:
 * that runs kernels for about a millisecond, and waits for the GPU as cudaDeviceSynchronize would. */
KT_API int64_t kt_cuda_timer_bias_ns(const kt_cuda *gpu);

/* Begins a scope inside the one that this thread has open on the stream. The label is copied.
 * While the stream is being captured into a graph the scope is untimed, and the graph is left as it would have been. */
KT_API kt_scope kt_cuda_begin(kt_cuda *gpu, struct CUstream_st *stream, const char *label);

/* Likewise, for a label that never changes, as with kt_begin_static. */
KT_API kt_scope kt_cuda_begin_static(kt_cuda *gpu, struct CUstream_st *stream, const char *label);

/* Likewise, inside a scope that is open on any stream. A null parent makes a root. */
KT_API kt_scope kt_cuda_begin_in(kt_cuda *gpu, struct CUstream_st *stream, kt_scope parent, const char *label);

/* Ends a scope, on the stream and the thread that began it. */
KT_API void kt_cuda_end(kt_cuda *gpu, struct CUstream_st *stream, kt_scope scope);

/* As KT_SCOPE_GUARD and KT_SCOPE: to the end of the enclosing block, and around the next statement. */
#define KT_CUDA_SCOPE_GUARD(gpu, stream, label) KT_GUARD_OF_(kt_cuda, gpu, stream, KT_SITED_(label))
#define KT_CUDA_SCOPE(gpu, stream, label) KT_BLOCK_OF_(kt_cuda, gpu, stream, KT_SITED_(label))

/* The rest of this file serves the macros. */

KT_API kt_scope kt_cuda_begin_at_(kt_cuda *gpu, struct CUstream_st *stream, const char *label, const char *file,
                                  int line);
KT_API kt_scope kt_cuda_begin_static_at_(kt_cuda *gpu, struct CUstream_st *stream, const char *label, const char *file,
                                         int line);
KT_API kt_scope kt_cuda_begin_in_at_(kt_cuda *gpu, struct CUstream_st *stream, kt_scope parent, const char *label,
                                     const char *file, int line);

#define kt_cuda_begin(...) kt_cuda_begin_at_(__VA_ARGS__, __FILE__, __LINE__)
#define kt_cuda_begin_static(...) kt_cuda_begin_static_at_(__VA_ARGS__, __FILE__, __LINE__)
#define kt_cuda_begin_in(...) kt_cuda_begin_in_at_(__VA_ARGS__, __FILE__, __LINE__)

/* Each compilation unit chooses what stream 0 means. To the functions above it is the legacy stream. */
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM) && !defined(KT_DISABLE)
static inline struct CUstream_st *kt_cuda_stream_(struct CUstream_st *stream)
{
    return stream ? stream : (struct CUstream_st *)2;
}

#define kt_cuda_begin_at_(gpu, stream, ...) kt_cuda_begin_at_(gpu, kt_cuda_stream_(stream), __VA_ARGS__)
#define kt_cuda_begin_static_at_(gpu, stream, ...) kt_cuda_begin_static_at_(gpu, kt_cuda_stream_(stream), __VA_ARGS__)
#define kt_cuda_begin_in_at_(gpu, stream, ...) kt_cuda_begin_in_at_(gpu, kt_cuda_stream_(stream), __VA_ARGS__)
#define kt_cuda_end(gpu, stream, ...) kt_cuda_end(gpu, kt_cuda_stream_(stream), __VA_ARGS__)
#endif

typedef struct kt_cuda_block_ {
    kt_cuda *gpu;
    struct CUstream_st *stream;
    kt_scope scope;
} kt_cuda_block_;

static inline kt_cuda_block_ kt_cuda_begin_block_(kt_cuda *gpu, struct CUstream_st *stream, const char *label)
{
    kt_cuda_block_ block = {gpu, stream, kt_cuda_begin_static_at_(gpu, stream, label, NULL, 0)};
    return block;
}

static inline void kt_cuda_end_block_(const kt_cuda_block_ *block)
{
    kt_cuda_end(block->gpu, block->stream, block->scope);
}

#ifdef __cplusplus
}
#endif

#ifdef KT_DISABLE
#define kt_cuda_create(profiler, desc, gpu) KT_NO_RESULT_(kt_cuda_create(profiler, desc, gpu), KT_OK, gpu)
#define kt_cuda_destroy(...) KT_UNUSED_(kt_cuda_destroy(__VA_ARGS__))
#define kt_cuda_timer_bias_ns(...) (KT_UNUSED_(kt_cuda_timer_bias_ns(__VA_ARGS__)), KT_ABSENT)
#define kt_cuda_begin_at_(...) KT_NO_SCOPE_(kt_cuda_begin_at_(__VA_ARGS__))
#define kt_cuda_begin_static_at_(...) KT_NO_SCOPE_(kt_cuda_begin_static_at_(__VA_ARGS__))
#define kt_cuda_begin_in_at_(...) KT_NO_SCOPE_(kt_cuda_begin_in_at_(__VA_ARGS__))
#define kt_cuda_end(...) KT_UNUSED_(kt_cuda_end(__VA_ARGS__))
#endif

#endif
