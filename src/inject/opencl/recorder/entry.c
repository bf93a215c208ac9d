/* The two ways in: as a layer, and from the audit library for a loader that has no layers. ocl-icd calls clInitLayer;
 * the Khronos loader has gone on to the two functions after it. */
#include "inject/opencl/hook_list.h"
#include "inject/opencl/recorder/recorder.h"

#include "base/os/library.h"
#include "base/os/process.h"

#include <CL/cl_layer.h>
#include <string.h>

#define ENTRY_COUNT (sizeof(kt_cl_driver) / sizeof(kt_function))

static kt_cl_driver hooks;

/* A process may hold two loaders, as a Python wheel brings its own. The hooks can lead to only one of them. */
static atomic_bool has_loader;

static void note_second_loader(void)
{
    if (recorder_stream())
        kt_stream_note(recorder_stream(), true,
                       "A process used two OpenCL loaders; only calls through the first were recorded.");
}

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
#define INSTALL(function) hooks.function = next.function ? function : NULL;
    HOOKED_CALLS(INSTALL)
}

KT_API cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch, cl_uint *num_entries_ret,
                          const cl_icd_dispatch **layer_dispatch_ret)
{
    static const kt_cl_driver no_hooks;
    const size_t opencl_1_2_entries = offsetof(kt_cl_driver, clCreateFromGLTexture) / sizeof(kt_function);
    if (!target_dispatch || !num_entries_ret || !layer_dispatch_ret || num_entries < opencl_1_2_entries)
        return CL_INVALID_VALUE;
    *num_entries_ret = (cl_uint)KT_MIN(num_entries, ENTRY_COUNT);
    *layer_dispatch_ret = &no_hooks;
    if (!kt_environment(KT_SESSION_VARIABLE))
        return CL_SUCCESS;
    if (atomic_exchange(&has_loader, true)) {
        if (target_dispatch->clFinish != hooks.clFinish)
            note_second_loader();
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
    if (recorder_is_open())
        kt_stream_end(recorder_stream());
    return CL_SUCCESS;
}

const kt_function *kt_cl_recorder_start(const kt_function *loader)
{
#define TAKE(function) next.function = (__typeof__(next.function))loader[CL_CALL_##function];
#define ADDRESS(function) (kt_function) function,
    static const kt_function functions[] = {HOOKED_CALLS(ADDRESS)};
    static kt_mutex lock;
    static bool is_redirected;
    kt_lock(&lock);
    if (!atomic_exchange(&has_loader, true)) {
        HOOKED_CALLS(TAKE)
        OTHER_CALLS(TAKE)
        is_redirected = true;
    }
    kt_unlock(&lock);
    if (is_redirected)
        return functions;
    note_second_loader();
    return NULL;
}
