/* A layer to go below kerntime's. At each clFinish it prints how often that thread has asked about an event.
 * Like NVIDIA's driver, it forgets an empty list of queue properties. */
#include <CL/cl_layer.h>
#include <stdio.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

static const cl_icd_dispatch *next;
static _Thread_local unsigned questions;

static cl_int get_event_info(cl_event event, cl_event_info name, size_t room, void *value, size_t *size)
{
    questions++;
    return next->clGetEventInfo(event, name, room, value, size);
}

static cl_int finish(cl_command_queue queue)
{
    printf("%u questions\n", questions);
    return next->clFinish(queue);
}

static cl_command_queue create_queue(cl_context context, cl_device_id device, const cl_queue_properties *properties,
                                     cl_int *error)
{
    return next->clCreateCommandQueueWithProperties(context, device, properties && *properties ? properties : NULL,
                                                    error);
}

EXPORT cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                             size_t *param_value_size_ret)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof version))
        return CL_INVALID_VALUE;
    if (param_value)
        memcpy(param_value, &version, sizeof version);
    if (param_value_size_ret)
        *param_value_size_ret = sizeof version;
    return CL_SUCCESS;
}

EXPORT cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch, cl_uint *num_entries_ret,
                          const cl_icd_dispatch **layer_dispatch_ret)
{
    static const cl_icd_dispatch hooks = {
        .clGetEventInfo = get_event_info, .clFinish = finish, .clCreateCommandQueueWithProperties = create_queue};
    const cl_uint count = sizeof hooks / sizeof hooks.clFinish;
    next = target_dispatch;
    *num_entries_ret = num_entries < count ? num_entries : count;
    *layer_dispatch_ret = &hooks;
    return CL_SUCCESS;
}

EXPORT cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                                        const cl_icd_dispatch **table_out, const cl_properties *properties);

cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                                 const cl_icd_dispatch **table_out, const cl_properties *properties)
{
    (void)properties;
    return clInitLayer(count, target, count_out, table_out);
}
