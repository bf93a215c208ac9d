/* The devices of the system's OpenCL loader, for probes and built-in kernels. */
#ifndef KT_BACKEND_OPENCL_HEADLESS_H
#define KT_BACKEND_OPENCL_HEADLESS_H

#include "backend/opencl/driver.h"

typedef struct kt_cl_headless {
    kt_cl_driver driver; /* with the calls that make work */
    cl_device_id device;
    kt_cl_description description;
} kt_cl_headless;

/* Fails if there is no loader, no driver or no device, and says which. */
kt_status kt_cl_visit_devices(void (*visit)(void *user, const kt_cl_headless *headless), void *user);

#endif
