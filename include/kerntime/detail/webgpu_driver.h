/* What passes between kerntime/webgpu.h and the library. Not to be included directly.
 *
 * webgpu.h has no stable ABI, so the library never sees it. It gets a table of functions that were compiled in the
 * program, against the program's own header, and holds WebGPU's objects as plain pointers.
 *
 * Programs carry their side of this for good, so it is ABI. The table and the desc grow at the end, and what an older
 * program lacks reads as zero; the library gives a table only those values of an enum that are as old as its size. */
#ifndef KERNTIME_DETAIL_WEBGPU_DRIVER_H
#define KERNTIME_DETAIL_WEBGPU_DRIVER_H

#include <kerntime/kerntime.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kt_wgpu kt_wgpu;

struct kt_runner;

/* Where a device can write timestamps. */
typedef enum kt_wgpu_capability {
    KT_WGPU_AT_PASS_BOUNDARIES = 1,
    KT_WGPU_IN_ENCODERS = 2,
    KT_WGPU_IN_PASSES = 4,
} kt_wgpu_capability;

typedef enum kt_wgpu_kind {
    KT_WGPU_ENCODER = 0,
    KT_WGPU_COMPUTE_PASS = 1,
    KT_WGPU_RENDER_PASS = 2,
    KT_WGPU_COMMAND_BUFFER = 3,
    KT_WGPU_QUERY_SET = 4,
    KT_WGPU_BUFFER = 5,
    KT_WGPU_QUEUE = 6,
    KT_WGPU_DEVICE = 7,
    KT_WGPU_INSTANCE = 8,
} kt_wgpu_kind;

typedef struct kt_wgpu_object {
    kt_wgpu_kind kind;
    void *handle;
} kt_wgpu_object;

/* What a buffer is for. */
typedef enum kt_wgpu_use {
    KT_WGPU_FOR_RESOLVING = 0, /* queries into, and copying from */
    KT_WGPU_FOR_MAPPING = 1,   /* once it is copied to or cleared */
    KT_WGPU_FOR_CLEARING = 2,
} kt_wgpu_use;

typedef struct kt_wgpu_driver {
    size_t size;

    void (*retain)(kt_wgpu_object object);
    void (*release)(kt_wgpu_object object);
    void *(*get_queue)(void *device);
    void *(*create_query_set)(void *device, uint32_t count);
    void *(*create_buffer)(void *device, uint64_t size, kt_wgpu_use use);
    void *(*create_encoder)(void *device);

    /* Each takes an encoder or a pass. */
    void (*write_timestamp)(kt_wgpu_object target, void *query_set, uint32_t query);
    void (*push_group)(kt_wgpu_object target, const char *label, size_t length);
    void (*pop_group)(kt_wgpu_object target);

    /* With a query set, the pass writes `first_query` as it begins and the next one as it ends. */
    void *(*begin_pass)(void *encoder, kt_wgpu_kind kind, const void *descriptor, void *query_set,
                        uint32_t first_query);
    void (*end_pass)(kt_wgpu_object pass);
    void (*resolve)(void *encoder, void *query_set, uint32_t first, uint32_t count, void *buffer, uint64_t offset);
    void (*copy)(void *encoder, void *from, void *to, uint64_t size);
    void (*clear)(void *encoder, void *buffer, uint64_t size);
    void *(*finish)(void *encoder, const void *descriptor);
    void (*submit)(void *queue, size_t count, void *const *command_buffers);

    /* Ends in one call of kt_wgpu_mapped_, on any thread and at any later time. */
    void (*map)(void *buffer, size_t size, void *ticket);
    const void *(*get_mapped)(void *buffer, size_t size);
    void (*unmap)(void *buffer);
    /* Lets finished maps say so. The instance may be null; false if there is then no way to. */
    bool (*poll)(void *instance, void *device, bool may_wait);

    /* Starts or stops keeping errors from the program. Set only for wgpu-native, which aborts where a destroyed
     * device's buffer is read, and which calls a refused map's callback before `map` returns. */
    void (*hide_errors)(void *device, bool hides);
} kt_wgpu_driver;

typedef struct kt_wgpu_device_desc {
    size_t size;
    const kt_wgpu_driver *driver; /* copied, as the text is */
    void *instance, *device;
    const char *name, *identity, *driver_name;
    bool is_software, resolves_manually;
    unsigned capabilities;
    double timestamp_period_ns; /* 0 if it is unknown */
} kt_wgpu_device_desc;

/* These do what the public calls of the same names do. Those that stand in for WebGPU's need a `gpu`. */
KT_API kt_status kt_wgpu_create_(kt_profiler *profiler, const kt_wgpu_device_desc *desc, kt_wgpu **gpu);
KT_API void kt_wgpu_destroy_(kt_wgpu *gpu);
KT_API unsigned kt_wgpu_capabilities_(const kt_wgpu *gpu);
KT_API kt_scope kt_wgpu_begin_(kt_wgpu *gpu, kt_wgpu_object target, const char *label);
KT_API kt_scope kt_wgpu_begin_static_(kt_wgpu *gpu, kt_wgpu_object target, const char *label);
KT_API kt_scope kt_wgpu_begin_in_(kt_wgpu *gpu, kt_wgpu_object target, kt_scope parent, const char *label);
KT_API kt_scope kt_wgpu_begin_at_(kt_wgpu *gpu, kt_wgpu_object target, const char *label, const char *file, int line);
KT_API kt_scope kt_wgpu_begin_static_at_(kt_wgpu *gpu, kt_wgpu_object target, const char *label, const char *file,
                                         int line);
KT_API kt_scope kt_wgpu_begin_in_at_(kt_wgpu *gpu, kt_wgpu_object target, kt_scope parent, const char *label,
                                     const char *file, int line);
KT_API void kt_wgpu_end_(kt_wgpu *gpu, kt_wgpu_object target, kt_scope scope);
KT_API void *kt_wgpu_begin_pass_(kt_wgpu *gpu, void *encoder, kt_wgpu_kind kind, const void *descriptor,
                                 bool has_timestamps, const char *label, kt_scope *scope);
KT_API void *kt_wgpu_begin_pass_at_(kt_wgpu *gpu, void *encoder, kt_wgpu_kind kind, const void *descriptor,
                                    bool has_timestamps, const char *label, kt_scope *scope, const char *file,
                                    int line);
KT_API void kt_wgpu_end_pass_(kt_wgpu *gpu, kt_wgpu_object pass);
KT_API void *kt_wgpu_finish_(kt_wgpu *gpu, void *encoder, const void *descriptor);
KT_API void kt_wgpu_submit_(kt_wgpu *gpu, void *queue, size_t count, void *const *command_buffers);
KT_API void kt_wgpu_resolve_(kt_wgpu *gpu);
KT_API void kt_wgpu_forget_(kt_wgpu *gpu, void *encoder);
KT_API kt_status kt_wgpu_runner_create_(const kt_wgpu_device_desc *desc, struct kt_runner **runner);

KT_API void kt_wgpu_mapped_(void *ticket, bool has_succeeded);

#ifdef KT_DISABLE
#define kt_wgpu_destroy_(...) KT_UNUSED_(kt_wgpu_destroy_(__VA_ARGS__))
#define kt_wgpu_capabilities_(...) (KT_UNUSED_(kt_wgpu_capabilities_(__VA_ARGS__)), 0U)
#define kt_wgpu_begin_at_(...) KT_NO_SCOPE_(kt_wgpu_begin_at_(__VA_ARGS__))
#define kt_wgpu_begin_static_(...) KT_NO_SCOPE_(kt_wgpu_begin_static_(__VA_ARGS__))
#define kt_wgpu_begin_static_at_(...) KT_NO_SCOPE_(kt_wgpu_begin_static_at_(__VA_ARGS__))
#define kt_wgpu_begin_in_at_(...) KT_NO_SCOPE_(kt_wgpu_begin_in_at_(__VA_ARGS__))
#define kt_wgpu_end_(...) KT_UNUSED_(kt_wgpu_end_(__VA_ARGS__))
#define kt_wgpu_begin_pass_at_(...) (KT_UNUSED_(kt_wgpu_begin_pass_at_(__VA_ARGS__)), (void *)0)
#define kt_wgpu_end_pass_(...) KT_UNUSED_(kt_wgpu_end_pass_(__VA_ARGS__))
#define kt_wgpu_finish_(...) (KT_UNUSED_(kt_wgpu_finish_(__VA_ARGS__)), (void *)0)
#define kt_wgpu_submit_(...) KT_UNUSED_(kt_wgpu_submit_(__VA_ARGS__))
#define kt_wgpu_resolve_(...) KT_UNUSED_(kt_wgpu_resolve_(__VA_ARGS__))
#define kt_wgpu_forget_(...) KT_UNUSED_(kt_wgpu_forget_(__VA_ARGS__))
#endif

#ifdef __cplusplus
}
#endif

#endif
