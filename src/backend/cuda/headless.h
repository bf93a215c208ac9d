/* Finds and opens CUDA's devices with no help from a program, for probes and built-in kernels. */
#ifndef KT_BACKEND_CUDA_HEADLESS_H
#define KT_BACKEND_CUDA_HEADLESS_H

#include "backend/cuda/driver.h"

/* Loads the driver. KT_ERROR_UNSUPPORTED if there is none, or it has no device. */
kt_status kt_cuda_count_devices(kt_cuda_driver *driver, int *count);

kt_status kt_cuda_find_device(const kt_cuda_driver *driver, int ordinal, int *device, kt_cuda_names *names);

/* Makes the device's primary context current on this thread. Close it only if that succeeds. */
kt_status kt_cuda_open_device(const kt_cuda_driver *driver, int device);
void kt_cuda_close_device(const kt_cuda_driver *driver, int device);

#endif
