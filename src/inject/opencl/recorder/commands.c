/* The hooks of the calls that enqueue work. */
#include "inject/opencl/recorder/recorder.h"

#define TO_DEVICE "host_to_device"
#define TO_HOST "device_to_host"
#define ON_DEVICE "device_to_device"

/* One enqueue call, from before the driver sees it until it has returned. */
typedef struct enqueue {
    call call;
    const char *name;
    cl_command_queue queue;
    cl_uint wait_count;
    const cl_event *waits;
    cl_event *event; /* for the driver: the program's place, or `own` if it gave none */
    cl_event own;
} enqueue;

/* Returns where the driver is to put the command's event. */
static cl_event *begin(enqueue *enqueue, const char *name, cl_command_queue queue, cl_uint wait_count,
                       const cl_event *waits, cl_event *event)
{
    *enqueue =
        (struct enqueue){.call = call_begin(), .name = name, .queue = queue, .wait_count = wait_count, .waits = waits};
    if (!enqueue->call.stream && recorder_stream())
        kt_stream_beat(recorder_stream(), KT_BEAT_LAUNCH, name);
    return enqueue->event = event || !enqueue->call.stream ? event : &enqueue->own;
}

/* False if there is nothing to record, in which case the arguments may not be safe to look into. */
static bool is_wanted(const enqueue *enqueue, cl_int error)
{
    return enqueue->call.stream && error == CL_SUCCESS && *enqueue->event;
}

static void record(const enqueue *enqueue, operation operation)
{
    kt_stream *stream = enqueue->call.stream;
    kt_event_kind kind = operation.kind == KT_EVENT_COPY ? KT_EVENT_COPY_CALL : KT_EVENT_LAUNCH_CALL;
    operation.link = kt_stream_new_link(stream);
    operation.command.event = *enqueue->event;
    operation.command.before_ns = enqueue->call.start_ns;
    operation.command.after_ns = call_end(enqueue->call, kind, enqueue->name, operation.link);
    operation.queue = find_queue(enqueue->queue);
    if (!operation.queue || !operation.queue->is_profiled) {
        kt_stream_count(stream, KT_EVENT_UNSUPPORTED, "profiling could not be turned on for its OpenCL queue", 1);
        if (enqueue->own)
            next.clReleaseEvent(enqueue->own);
        return;
    }
    note_order(enqueue->call, operation.queue, enqueue->wait_count, enqueue->waits,
               enqueue->own ? NULL : enqueue->event);
    if (operation.queue->device->description.shares_host_memory)
        operation.host_memory = HOST_MEMORY_UNKNOWN;
    if (!enqueue->own)
        next.clRetainEvent(operation.command.event);
    collector_add(stream, &operation);
}

/* Defines the hook of a call whose last three parameters are the usual ones. The last argument makes its operation. */
#define HOOK(function, parameters, arguments, ...)                                                             \
    KT_API cl_int function(cl_command_queue queue, LIST parameters, cl_uint wait_count, const cl_event *waits, \
                           cl_event *event)                                                                    \
    {                                                                                                          \
        enqueue enqueue;                                                                                       \
        event = begin(&enqueue, #function, queue, wait_count, waits, event);                                   \
        cl_int error = next.function(queue, LIST arguments, wait_count, waits, event);                         \
        if (is_wanted(&enqueue, error))                                                                        \
            record(&enqueue, __VA_ARGS__);                                                                     \
        return error;                                                                                          \
    }
#define LIST(...) __VA_ARGS__

/* Kernels */

static operation kernel_run(cl_kernel kernel, cl_uint dimensions, const size_t *global, const size_t *local)
{
    static _Thread_local char name[4096];
    operation operation = {.kind = KT_EVENT_KERNEL, .name = name};
    if (next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL) != CL_SUCCESS)
        operation.name = "unnamed kernel";
    for (cl_uint axis = 0; axis < 3 && global; axis++) {
        operation.global_size[axis] = axis < dimensions ? global[axis] : 1;
        if (local)
            operation.group_size[axis] = axis < dimensions ? local[axis] : 1;
    }
    return operation;
}

HOOK(clEnqueueNDRangeKernel,
     (cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global, const size_t *local),
     (kernel, dimensions, offset, global, local), kernel_run(kernel, dimensions, global, local))

HOOK(clEnqueueTask, (cl_kernel kernel), (kernel), kernel_run(kernel, 1, &(size_t){1}, &(size_t){1}))

HOOK(clEnqueueNativeKernel,
     (void (*run)(void *), void *data, size_t size, cl_uint count, const cl_mem *buffers, const void **places),
     (run, data, size, count, buffers, places),
     (operation){.kind = KT_EVENT_KERNEL, .name = "native kernel", .uses_host = true})

/* Copies and fills */

static size_t volume(const size_t *region)
{
    return region[0] * region[1] * region[2];
}

static size_t image_bytes(cl_mem image, const size_t *region)
{
    size_t element_size = 0;
    next.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof element_size, &element_size, NULL);
    return element_size * volume(region);
}

static operation copy(const char *name, size_t bytes, const char *direction, cl_bool is_blocking)
{
    return (operation){.kind = KT_EVENT_COPY,
                       .name = name,
                       .bytes = bytes,
                       .direction = direction,
                       .command.is_blocking = is_blocking};
}

static operation transfer(const char *name, size_t bytes, const char *direction, cl_bool is_blocking, const void *host)
{
    operation operation = copy(name, bytes, direction, is_blocking);
    operation.host_memory = memory_kind_at(host);
    operation.uses_host = true;
    return operation;
}

static operation fill(const char *name, size_t bytes)
{
    return (operation){.kind = KT_EVENT_FILL, .name = name, .bytes = bytes};
}

/* A blocking write may return as soon as the driver has the data, before the command ends. */

HOOK(clEnqueueReadBuffer, (cl_mem buffer, cl_bool blocks, size_t offset, size_t size, void *host),
     (buffer, blocks, offset, size, host), transfer("read buffer", size, TO_HOST, blocks, host))

HOOK(clEnqueueWriteBuffer, (cl_mem buffer, cl_bool blocks, size_t offset, size_t size, const void *host),
     (buffer, blocks, offset, size, host), transfer("write buffer", size, TO_DEVICE, CL_FALSE, host))

HOOK(clEnqueueReadBufferRect,
     (cl_mem buffer, cl_bool blocks, const size_t *origin, const size_t *host_origin, const size_t *region, size_t row,
      size_t slice, size_t host_row, size_t host_slice, void *host),
     (buffer, blocks, origin, host_origin, region, row, slice, host_row, host_slice, host),
     transfer("read buffer", volume(region), TO_HOST, blocks, host))

HOOK(clEnqueueWriteBufferRect,
     (cl_mem buffer, cl_bool blocks, const size_t *origin, const size_t *host_origin, const size_t *region, size_t row,
      size_t slice, size_t host_row, size_t host_slice, const void *host),
     (buffer, blocks, origin, host_origin, region, row, slice, host_row, host_slice, host),
     transfer("write buffer", volume(region), TO_DEVICE, CL_FALSE, host))

HOOK(clEnqueueReadImage,
     (cl_mem image, cl_bool blocks, const size_t *origin, const size_t *region, size_t row, size_t slice, void *host),
     (image, blocks, origin, region, row, slice, host),
     transfer("read image", image_bytes(image, region), TO_HOST, blocks, host))

HOOK(clEnqueueWriteImage,
     (cl_mem image, cl_bool blocks, const size_t *origin, const size_t *region, size_t row, size_t slice,
      const void *host),
     (image, blocks, origin, region, row, slice, host),
     transfer("write image", image_bytes(image, region), TO_DEVICE, CL_FALSE, host))

HOOK(clEnqueueCopyBuffer, (cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t size),
     (from, to, from_offset, to_offset, size), copy("copy buffer", size, ON_DEVICE, CL_FALSE))

HOOK(clEnqueueCopyBufferRect,
     (cl_mem from, cl_mem to, const size_t *from_origin, const size_t *to_origin, const size_t *region, size_t from_row,
      size_t from_slice, size_t to_row, size_t to_slice),
     (from, to, from_origin, to_origin, region, from_row, from_slice, to_row, to_slice),
     copy("copy buffer", volume(region), ON_DEVICE, CL_FALSE))

HOOK(clEnqueueCopyImage,
     (cl_mem from, cl_mem to, const size_t *from_origin, const size_t *to_origin, const size_t *region),
     (from, to, from_origin, to_origin, region), copy("copy image", image_bytes(from, region), ON_DEVICE, CL_FALSE))

HOOK(clEnqueueCopyImageToBuffer,
     (cl_mem image, cl_mem buffer, const size_t *origin, const size_t *region, size_t offset),
     (image, buffer, origin, region, offset),
     copy("copy image to buffer", image_bytes(image, region), ON_DEVICE, CL_FALSE))

HOOK(clEnqueueCopyBufferToImage,
     (cl_mem buffer, cl_mem image, size_t offset, const size_t *origin, const size_t *region),
     (buffer, image, offset, origin, region),
     copy("copy buffer to image", image_bytes(image, region), ON_DEVICE, CL_FALSE))

HOOK(clEnqueueMigrateMemObjects, (cl_uint count, const cl_mem *objects, cl_mem_migration_flags flags),
     (count, objects, flags), copy("migrate", 0, flags &CL_MIGRATE_MEM_OBJECT_HOST ? TO_HOST : NULL, CL_FALSE))

HOOK(clEnqueueFillBuffer, (cl_mem buffer, const void *pattern, size_t pattern_size, size_t offset, size_t size),
     (buffer, pattern, pattern_size, offset, size), fill("fill buffer", size))

HOOK(clEnqueueFillImage, (cl_mem image, const void *colour, const size_t *origin, const size_t *region),
     (image, colour, origin, region), fill("fill image", image_bytes(image, region)))

HOOK(clEnqueueSVMMemcpy, (cl_bool blocks, void *to, const void *from, size_t size), (blocks, to, from, size),
     (operation){.kind = KT_EVENT_COPY, .name = "copy shared memory", .bytes = size, .uses_host = true})

HOOK(clEnqueueSVMMemFill, (void *memory, const void *pattern, size_t pattern_size, size_t size),
     (memory, pattern, pattern_size, size), fill("fill shared memory", size))

HOOK(clEnqueueSVMMigrateMem, (cl_uint count, const void **memory, const size_t *sizes, cl_mem_migration_flags flags),
     (count, memory, sizes, flags), copy("migrate", 0, flags &CL_MIGRATE_MEM_OBJECT_HOST ? TO_HOST : NULL, CL_FALSE))

/* Maps. Their bytes are those mapped; whether the driver copies them, it does not say. */

static const char *map_direction(cl_map_flags flags)
{
    return flags & CL_MAP_WRITE_INVALIDATE_REGION ? NULL : TO_HOST;
}

HOOK(clEnqueueSVMMap, (cl_bool blocks, cl_map_flags flags, void *memory, size_t size), (blocks, flags, memory, size),
     copy("map shared memory", size, map_direction(flags), blocks))

HOOK(clEnqueueSVMUnmap, (void *memory), (memory), copy("unmap shared memory", 0, TO_DEVICE, CL_FALSE))

HOOK(clEnqueueUnmapMemObject, (cl_mem object, void *mapped), (object, mapped), copy("unmap", 0, TO_DEVICE, CL_FALSE))

KT_API void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                                size_t offset, size_t size, cl_uint wait_count, const cl_event *waits, cl_event *event,
                                cl_int *error)
{
    enqueue enqueue;
    event = begin(&enqueue, "clEnqueueMapBuffer", queue, wait_count, waits, event);
    void *mapped = next.clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, size, wait_count, waits, event, error);
    if (mapped && is_wanted(&enqueue, CL_SUCCESS))
        record(&enqueue, copy("map buffer", size, map_direction(flags), blocks));
    if (mapped)
        memory_note_map(buffer, mapped, size);
    return mapped;
}

KT_API void *clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocks, cl_map_flags flags,
                               const size_t *origin, const size_t *region, size_t *row, size_t *slice,
                               cl_uint wait_count, const cl_event *waits, cl_event *event, cl_int *error)
{
    enqueue enqueue;
    event = begin(&enqueue, "clEnqueueMapImage", queue, wait_count, waits, event);
    void *mapped = next.clEnqueueMapImage(queue, image, blocks, flags, origin, region, row, slice, wait_count, waits,
                                          event, error);
    if (mapped && is_wanted(&enqueue, CL_SUCCESS))
        record(&enqueue, copy("map image", image_bytes(image, region), map_direction(flags), blocks));
    return mapped;
}
