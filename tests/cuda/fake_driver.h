/* A libcuda.so.1 for machines with no GPU. It has two devices, runs no code but takes the time that a spin asks for,
 * and enforces the rules of contexts and captures as the real one does. These calls steer it. */
#ifndef KT_TESTS_CUDA_FAKE_DRIVER_H
#define KT_TESTS_CUDA_FAKE_DRIVER_H

#include "backend/cuda/driver.h"

/* What a launch takes on top of its kernel. */
#define FAKE_CUDA_BIAS_NS 3700

/* From now on time passes only when it is told to, when the driver is called, or when a stream is waited for. */
KT_API void fake_cuda_script_time(void);
KT_API int64_t fake_cuda_now_ns(void *unused);
KT_API void fake_cuda_pass_time(int64_t ns);

/* As when another process has its turn on the device: an event takes this long to be reached. */
KT_API void fake_cuda_delay_events(int64_t ns);

/* Creating an event fails after this many more; negative for never. */
KT_API void fake_cuda_limit_events(long count);
KT_API long fake_cuda_live_events(void);

/* As when a stream is destroyed, which lets its work go on, and the next to be created gets its address. */
KT_API void fake_cuda_reuse_handle(kt_cu_stream stream);

/* As a kernel's fault does: the context's calls fail from now on. */
KT_API void fake_cuda_fault(kt_cu_context context);

/* As cudaDeviceReset does: the context starts anew, and using one of its old events aborts. */
KT_API void fake_cuda_reset(kt_cu_context context);

#endif
