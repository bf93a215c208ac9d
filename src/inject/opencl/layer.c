#include "inject/opencl/layer.h"

#include "base/os/library.h"
#include "base/os/process.h"

#include <CL/cl_layer.h>
#include <string.h>

#define ENTRY_COUNT (sizeof(kt_cl_driver) / sizeof(kt_function))

kt_cl_driver next;

static kt_cl_driver hooks;
static kt_diagnostics diagnostics;
static kt_stream *_Atomic stream;
static uint32_t stream_fork_generation;

/* The stream */

static void collect_on_tick(void *user)
{
    (void)user;
    collect();
}

static void finish(void *user)
{
    (void)user;
    collector_finish();
}

static void open_stream(void)
{
    kt_library_loaded("libOpenCL.so.1"); /* the writer thread calls it, so the program must not unload it */
    kt_stream *opened;
    kt_status status = kt_stream_open(
        &(kt_stream_desc){.diagnostics = &diagnostics, .collect = collect_on_tick, .finish = finish}, &opened);
    if (status == KT_OK && kt_stream_control(opened) && (status = kt_stream_start(opened)) == KT_OK) {
        stream_fork_generation = kt_fork_generation();
        stream = opened;
        return;
    }
    if (status != KT_OK)
        kt_diagnose(&diagnostics, KT_DIAGNOSTIC_OUTPUT, "OpenCL is not being recorded: %s", kt_last_error());
    kt_stream_close(opened);
}

bool layer_is_open(void)
{
    return stream && stream_fork_generation == kt_fork_generation();
}

kt_stream *layer_stream(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (KT_UNLIKELY(!stream))
        pthread_once(&once, open_stream);
    return layer_is_open() ? stream : NULL;
}

/* API calls */

call call_begin(void)
{
    kt_stream *open = layer_stream();
    return open && kt_stream_is_recording(open) ? (call){open, kt_now_ns()} : (call){0};
}

int64_t call_end(call call, kt_event_kind kind, const char *name, uint32_t link)
{
    static _Thread_local uint32_t track;
    if (!call.stream)
        return 0;
    int64_t end_ns = kt_now_ns();
    if (!track || track == KT_NONE)
        track = kt_stream_thread_track(call.stream, kt_thread_id(), NULL);
    kt_stream_add(
        call.stream,
        &(kt_record){
            .kind = kind, .track = track, .link = link, .start_ns = call.start_ns, .end_ns = end_ns, .name = name});
    return end_ns;
}

cl_int answer(const void *value, size_t size, size_t room, void *value_out, size_t *size_out)
{
    if (value_out && room < size)
        return CL_INVALID_VALUE;
    if (value_out && size)
        memcpy(value_out, value, size);
    if (size_out)
        *size_out = size;
    return CL_SUCCESS;
}

/* What loaders call. ocl-icd uses clInitLayer; the Khronos loader has gone on to the last two. */

KT_API cl_int clInitLayerWithProperties(cl_uint entry_count, const cl_icd_dispatch *target, cl_uint *entry_count_out,
                                        const cl_icd_dispatch **table_out, const cl_properties *properties);
KT_API cl_int clDeinitLayer(void);

KT_API cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                             size_t *param_value_size_ret)
{
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    static const char name[] = "kerntime";
    if (param_name == CL_LAYER_API_VERSION)
        return answer(&version, sizeof version, param_value_size, param_value, param_value_size_ret);
    if (param_name == CL_LAYER_NAME)
        return answer(name, sizeof name, param_value_size, param_value, param_value_size_ret);
    return CL_INVALID_VALUE;
}

/* A null entry leaves that call to go straight past the layer. */
static void install_hooks(void)
{
    hook_queues(&hooks);
    hook_commands(&hooks);
    hook_memory(&hooks);
    hook_calls(&hooks);
    for (size_t offset = 0; offset < sizeof hooks; offset += sizeof(kt_function)) {
        kt_function function;
        memcpy(&function, (char *)&next + offset, sizeof function);
        if (!function)
            memset((char *)&hooks + offset, 0, sizeof function);
    }
}

KT_API cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch, cl_uint *num_entries_ret,
                          const cl_icd_dispatch **layer_dispatch_ret)
{
    /* A process may hold two loaders, as a Python wheel brings its own. The hooks can lead to only one of them. */
    static atomic_bool has_loader;
    static const kt_cl_driver no_hooks;
    const size_t opencl_1_2_entries = offsetof(kt_cl_driver, clCreateFromGLTexture) / sizeof(kt_function);
    if (!target_dispatch || !num_entries_ret || !layer_dispatch_ret || num_entries < opencl_1_2_entries)
        return CL_INVALID_VALUE;
    *num_entries_ret = (cl_uint)KT_MIN(num_entries, ENTRY_COUNT);
    *layer_dispatch_ret = &no_hooks;
    if (!kt_environment(KT_SESSION_VARIABLE))
        return CL_SUCCESS;
    if (atomic_exchange(&has_loader, true)) {
        if (target_dispatch->clFinish != hooks.clFinish && layer_stream())
            kt_stream_note(stream, true,
                           "A process used two OpenCL loaders; only calls through the first were recorded.");
        return CL_SUCCESS;
    }
    memcpy(&next, target_dispatch, *num_entries_ret * sizeof(kt_function));
    install_hooks();
    *layer_dispatch_ret = &hooks;
    return CL_SUCCESS;
}

cl_int clInitLayerWithProperties(cl_uint entry_count, const cl_icd_dispatch *target, cl_uint *entry_count_out,
                                 const cl_icd_dispatch **table_out, const cl_properties *properties)
{
    (void)properties;
    return clInitLayer(entry_count, target, entry_count_out, table_out);
}

cl_int clDeinitLayer(void)
{
    if (stream)
        kt_stream_end(stream);
    return CL_SUCCESS;
}
