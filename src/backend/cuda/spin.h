/* A kernel that takes a known time, and what it shows about event pairs. All calls need a context current. */
#ifndef KT_BACKEND_CUDA_SPIN_H
#define KT_BACKEND_CUDA_SPIN_H

#include "backend/cuda/driver.h"

typedef struct kt_cuda_spinner {
    const kt_cuda_driver *driver;
    kt_cu_module module;
    kt_cu_kernel kernel;
} kt_cuda_spinner;

kt_status kt_cuda_spinner_load(kt_cuda_spinner *spinner, const kt_cuda_driver *driver);
void kt_cuda_spinner_unload(kt_cuda_spinner *spinner);

/* Launches one thread that watches the device's own clock until this long has passed. */
kt_status kt_cuda_spin(const kt_cuda_spinner *spinner, kt_cu_stream stream, uint64_t ns);

/* How much longer than its kernel a pair of events reads. It may wait for the kernels that are running. */
kt_status kt_cuda_measure_bias(const kt_cuda_driver *driver, int64_t *bias_ns);

#endif
