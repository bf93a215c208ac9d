/* The hooks of allocations, which are API calls and mark the device's memory timeline. */
#include "inject/opencl/recorder/recorder.h"

#define PINNED_LIMIT 256

/* Lives until its memory is freed. */
typedef struct allocation {
    uint32_t track, link;
    int64_t bytes;
    const char *name, *memory;
} allocation;

typedef struct mapping {
    cl_mem buffer;
    uintptr_t start;
    size_t size;
} mapping;

static kt_mutex lock;
static KT_ARRAY(mapping) pinned;
static kt_map shared_allocations; /* by address */
static atomic_bool is_lent;

/* The timeline */

static void mark(const allocation *allocation, int64_t bytes)
{
    if (recorder_is_open())
        kt_stream_add(recorder_stream(), &(kt_record){.kind = KT_EVENT_MEMORY,
                                                      .track = allocation->track,
                                                      .link = allocation->link,
                                                      .start_ns = kt_now_ns(),
                                                      .value = bytes,
                                                      .name = allocation->name,
                                                      .fields = KT_FIELDS(KT_TEXT_FIELD(MEMORY, allocation->memory))});
}

/* Memory belongs to a context, so it is put down to the first of that one's devices. */
static allocation *describe(call call, cl_context context, size_t bytes, const char *name, const char *memory)
{
    cl_device_id devices[64];
    if (!call.stream || next.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices, devices, NULL) != CL_SUCCESS)
        return NULL;
    device *device = find_device(devices[0]);
    allocation *made = device ? KT_NEW(NULL, allocation) : NULL;
    if (made)
        *made = (allocation){device->track, kt_stream_new_link(call.stream), (int64_t)bytes, name, memory};
    return made;
}

static void mark_freed(allocation *allocation)
{
    if (allocation)
        mark(allocation, -allocation->bytes);
    kt_free(NULL, allocation);
}

static void on_destroyed(cl_mem object, void *allocation)
{
    (void)object;
    mark_freed(allocation);
}

/* An object that is a view of another, or of the program's own memory, allocates nothing that can be known. */
static cl_mem created(call call, const char *function, const char *name, cl_context context, cl_mem_flags flags,
                      cl_mem object)
{
    call_end(call, KT_EVENT_ALLOCATION_CALL, function, 0);
    if (flags & CL_MEM_USE_HOST_PTR)
        is_lent = true;
    size_t bytes = 0;
    cl_mem viewed[1] = {NULL};
    if (!object || !call.stream || flags & CL_MEM_USE_HOST_PTR)
        return object;
    next.clGetMemObjectInfo(object, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    next.clGetMemObjectInfo(object, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof viewed, viewed, NULL);
    allocation *allocation =
        viewed[0] ? NULL : describe(call, context, bytes, name, flags & CL_MEM_ALLOC_HOST_PTR ? "pinned" : "device");
    if (allocation && next.clSetMemObjectDestructorCallback(object, on_destroyed, allocation) == CL_SUCCESS)
        mark(allocation, allocation->bytes);
    else
        kt_free(NULL, allocation);
    return object;
}

bool memory_is_lent(void)
{
    return is_lent;
}

/* Pinned memory */

static void forget_maps(cl_mem buffer, void *user)
{
    (void)user;
    kt_lock(&lock);
    for (size_t i = pinned.count; i--;)
        if (pinned.items[i].buffer == buffer)
            pinned.items[i] = pinned.items[--pinned.count];
    kt_unlock(&lock);
}

void memory_note_map(cl_mem buffer, const void *address, size_t size)
{
    cl_mem_flags flags = 0;
    next.clGetMemObjectInfo(buffer, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    if (!(flags & CL_MEM_ALLOC_HOST_PTR))
        return;
    bool is_known_buffer = false;
    bool is_known = false;
    kt_lock(&lock);
    KT_EACH(known, &pinned) {
        is_known_buffer |= known->buffer == buffer;
        is_known |= known->buffer == buffer && known->start == (uintptr_t)address && known->size >= size;
    }
    bool is_added =
        !is_known && pinned.count < PINNED_LIMIT && kt_array_push(&pinned, (mapping){buffer, (uintptr_t)address, size});
    kt_unlock(&lock);
    if (is_added && !is_known_buffer)
        next.clSetMemObjectDestructorCallback(buffer, forget_maps, NULL);
}

host_memory memory_kind_at(const void *address)
{
    kt_lock(&lock);
    host_memory kind = pinned.count < PINNED_LIMIT ? HOST_MEMORY_PAGEABLE : HOST_MEMORY_UNKNOWN;
    KT_EACH(known, &pinned)
        if ((uintptr_t)address - known->start < known->size)
            kind = HOST_MEMORY_PINNED;
    kt_unlock(&lock);
    return kind;
}

/* The hooks. Every call that creates an object has a context and flags. */

#define HOOK(name, function, parameters, arguments)                                     \
    KT_API cl_mem function parameters                                                   \
    {                                                                                   \
        call call = call_begin();                                                       \
        return created(call, #function, name, context, flags, next.function arguments); \
    }

HOOK("buffer", clCreateBuffer, (cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *error),
     (context, flags, size, host, error))

HOOK("buffer", clCreateBufferWithProperties,
     (cl_context context, const cl_mem_properties *properties, cl_mem_flags flags, size_t size, void *host,
      cl_int *error),
     (context, properties, flags, size, host, error))

HOOK("image", clCreateImage,
     (cl_context context, cl_mem_flags flags, const cl_image_format *format, const cl_image_desc *desc, void *host,
      cl_int *error),
     (context, flags, format, desc, host, error))

HOOK("image", clCreateImageWithProperties,
     (cl_context context, const cl_mem_properties *properties, cl_mem_flags flags, const cl_image_format *format,
      const cl_image_desc *desc, void *host, cl_int *error),
     (context, properties, flags, format, desc, host, error))

HOOK("image", clCreateImage2D,
     (cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width, size_t height, size_t row,
      void *host, cl_int *error),
     (context, flags, format, width, height, row, host, error))

HOOK("image", clCreateImage3D,
     (cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width, size_t height, size_t depth,
      size_t row, size_t slice, void *host, cl_int *error),
     (context, flags, format, width, height, depth, row, slice, host, error))

KT_API cl_int clReleaseMemObject(cl_mem object)
{
    call call = call_begin();
    cl_int error = next.clReleaseMemObject(object);
    call_end(call, KT_EVENT_ALLOCATION_CALL, "clReleaseMemObject", 0);
    return error;
}

KT_API void *clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size, unsigned alignment)
{
    call call = call_begin();
    void *memory = next.clSVMAlloc(context, flags, size, alignment);
    call_end(call, KT_EVENT_ALLOCATION_CALL, "clSVMAlloc", 0);
    allocation *allocation = memory ? describe(call, context, size, "shared memory", "unified") : NULL;
    kt_lock(&lock);
    bool is_kept = allocation && kt_map_put(&shared_allocations, (uintptr_t)memory, (uintptr_t)allocation);
    kt_unlock(&lock);
    if (is_kept)
        mark(allocation, allocation->bytes);
    else
        kt_free(NULL, allocation);
    return memory;
}

static void forget_shared(const void *memory)
{
    kt_lock(&lock);
    uintptr_t found = kt_map_take(&shared_allocations, (uintptr_t)memory);
    kt_unlock(&lock);
    mark_freed((allocation *)found);
}

KT_API void clSVMFree(cl_context context, void *memory)
{
    forget_shared(memory);
    call call = call_begin();
    next.clSVMFree(context, memory);
    call_end(call, KT_EVENT_ALLOCATION_CALL, "clSVMFree", 0);
}

/* With a function of its own, the program frees them itself. */
KT_API cl_int clEnqueueSVMFree(cl_command_queue queue, cl_uint count, void **memory,
                               void (*free_them)(cl_command_queue, cl_uint, void **, void *), void *user,
                               cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    cl_int error = next.clEnqueueSVMFree(queue, count, memory, free_them, user, wait_count, waits, event);
    for (cl_uint i = 0; i < count && error == CL_SUCCESS && !free_them; i++)
        forget_shared(memory[i]);
    return error;
}
