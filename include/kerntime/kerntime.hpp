// Guards for C++17: a scope that ends when its guard does, exceptions included.
//
//     kerntime::scope update(profiler, "update");
//     kerntime::scope blur(gpu, commands, name);
//
// The arguments are those of the API's own begin call. Include this after the headers of the APIs that you use.
// A label is copied; KT_SCOPE_GUARD and the other macros, which work in C++ too, are the cheapest for a literal.
#ifndef KERNTIME_KERNTIME_HPP
#define KERNTIME_KERNTIME_HPP

#include <kerntime/kerntime.h>

#include <memory>
#include <string>
#include <utility>

namespace kerntime
{

// A label from a C string or a std::string, which need only last for the call.
struct label {
    label(const char *from) noexcept : text(from)
    {
    }
    label(const std::string &from) noexcept : text(from.c_str())
    {
    }
    const char *text;
};

// These are always inlined, since what a null CUDA stream means is up to each source file.
#define KT_GUARD_ __attribute__((always_inline))

namespace detail
{

using ender = void (*)(void *gpu, void *where, kt_scope scope);

struct opened {
    kt_scope handle;
    ender end;
    void *gpu, *where;
};

struct site {
    const char *file;
    int line;
};

template <typename Gpu> struct api;

template <> struct api<kt_profiler> {
    static opened begin(kt_profiler *profiler, label name, site from)
    {
        return {kt_begin_at_(profiler, name.text, from.file, from.line),
                [](void *, void *, kt_scope scope) { kt_end(scope); }, nullptr, nullptr};
    }
};

#define KT_GUARDED_API_(prefix, Where, target)                                                      \
    KT_GUARD_ static opened begin(prefix *gpu, Where where, label name, site from)                  \
    {                                                                                               \
        ender end = [](void *on, void *at, kt_scope scope) {                                        \
            prefix##_end(static_cast<prefix *>(on), static_cast<Where>(at), scope);                 \
        };                                                                                          \
        return {prefix##_begin_at_(gpu, target, name.text, from.file, from.line), end, gpu, where}; \
    }

#ifdef KERNTIME_VULKAN_H
template <> struct api<kt_vk> {
    KT_GUARDED_API_(kt_vk, VkCommandBuffer, where)
};
#endif

#ifdef KERNTIME_WEBGPU_H
template <> struct api<kt_wgpu> {
    KT_GUARDED_API_(kt_wgpu, WGPUCommandEncoder, KT_WGPU_TARGET_(where))
    KT_GUARDED_API_(kt_wgpu, WGPUComputePassEncoder, KT_WGPU_TARGET_(where))
    KT_GUARDED_API_(kt_wgpu, WGPURenderPassEncoder, KT_WGPU_TARGET_(where))
};
#endif

#ifdef KERNTIME_CUDA_H
template <> struct api<kt_cuda> {
    KT_GUARD_ static opened begin(kt_cuda *gpu, CUstream_st *stream, label name, site from)
    {
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM) && !defined(KT_DISABLE)
        stream = kt_cuda_stream_(stream);
#endif
        ender end = [](void *on, void *at, kt_scope scope) {
            kt_cuda_end(static_cast<kt_cuda *>(on), static_cast<CUstream_st *>(at), scope);
        };
        return {kt_cuda_begin_at_(gpu, stream, name.text, from.file, from.line), end, gpu, stream};
    }
};
#endif

#ifdef KERNTIME_OPENCL_H
template <> struct api<kt_cl> {
    KT_GUARDED_API_(kt_cl, cl_command_queue, where)
};
#endif

#ifdef KERNTIME_OPENGL_H
template <> struct api<kt_gl> {
    static opened begin(kt_gl *gpu, label name, site from)
    {
        ender end = [](void *on, void *, kt_scope scope) { kt_gl_end(static_cast<kt_gl *>(on), scope); };
        return {kt_gl_begin_at_(gpu, name.text, from.file, from.line), end, gpu, nullptr};
    }
};
#endif

} // namespace detail

class [[nodiscard]] scope
{
  public:
    // In the trace it has the file and line that made it.
    template <typename Gpu>
    KT_GUARD_ scope(Gpu *gpu, label name, detail::site from = {__builtin_FILE(), __builtin_LINE()})
        : opened_(detail::api<Gpu>::begin(gpu, name, from))
    {
    }

    template <typename Gpu, typename Where>
    KT_GUARD_ scope(Gpu *gpu, Where &&where, label name, detail::site from = {__builtin_FILE(), __builtin_LINE()})
        : opened_(detail::api<Gpu>::begin(gpu, std::forward<Where>(where), name, from))
    {
    }

    scope(scope &&other) noexcept : opened_(other.opened_)
    {
        other.opened_.handle = {};
    }
    scope(const scope &) = delete;
    scope &operator=(const scope &) = delete;
    scope &operator=(scope &&) = delete;

    ~scope()
    {
        end();
    }

    // Ends it early, as before a command buffer is submitted.
    void end() noexcept
    {
        if (opened_.handle.recorder)
            opened_.end(opened_.gpu, opened_.where, std::exchange(opened_.handle, {}));
    }

    // For kt_scope_set_work and the like.
    operator kt_scope() const noexcept
    {
        return opened_.handle;
    }

  private:
    detail::opened opened_;
};

struct profiler_deleter {
    void operator()(kt_profiler *profiler) const noexcept
    {
        kt_profiler_destroy(profiler);
    }
};

using profiler = std::unique_ptr<kt_profiler, profiler_deleter>;

// Null on failure, with kt_last_error() set; a null profiler records nothing.
inline profiler make_profiler(const kt_profiler_desc *desc = nullptr)
{
    kt_profiler *made = nullptr;
    kt_profiler_create(desc, &made);
    return profiler(made);
}

} // namespace kerntime

#undef KT_GUARDED_API_
#undef KT_GUARD_

#endif
