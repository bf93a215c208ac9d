/* OpenCL's functions, in the table that its loaders and layers use, and what a device says of itself. */
#ifndef KT_BACKEND_OPENCL_DRIVER_H
#define KT_BACKEND_OPENCL_DRIVER_H

#include "trace/trace.h"

#include <CL/cl_icd.h>
#include <kerntime/opencl.h>

typedef cl_icd_dispatch kt_cl_driver;

/* Fills in the functions that scopes need. With a null get_function they come from the system's loader. */
kt_status kt_cl_driver_load(kt_cl_driver *driver, kt_cl_function (*get_function)(const char *name));

/* Likewise, with those that open a device and make work as well. */
kt_status kt_cl_driver_load_for_work(kt_cl_driver *driver, kt_cl_function (*get_function)(const char *name));

/* KT_OK for success; otherwise fails with "OpenCL cannot <action>" and the error's number. */
kt_status kt_cl_check(cl_int error, const char *action);

typedef struct kt_cl_description {
    char name[256], identity[40], driver[256];
    bool is_software;
    bool shares_host_memory;
    int64_t resolution_ns; /* of its timer; 1 or more */
    kt_field fields[4];    /* which point into this struct */
} kt_cl_description;

kt_status kt_cl_describe(const kt_cl_driver *driver, cl_device_id device, kt_cl_description *description);

static inline kt_device kt_cl_trace_device(const kt_cl_description *description)
{
    return (kt_device){.api = "opencl", .name = description->name, .identity = description->identity};
}

#endif
