/* The calls with which runners and testbeds make work of their own. */
#ifndef KT_BACKEND_OPENCL_WORK_H
#define KT_BACKEND_OPENCL_WORK_H

#include "backend/opencl/driver.h"

/* As kt_cl_driver_load, with those calls as well. */
kt_status kt_cl_load_for_work(kt_cl_driver *driver, kt_cl_function (*get_function)(const char *name));

/* KT_OK for success; otherwise fails with "OpenCL cannot <action>" and the error's number. */
kt_status kt_cl_check(cl_int error, const char *action);

#endif
