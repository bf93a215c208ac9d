/* What passes between kerntime/webgpu_bench.h and the library, as in webgpu_driver.h. Programs do not use this file. */
#ifndef KERNTIME_WEBGPU_BENCH_DRIVER_H
#define KERNTIME_WEBGPU_BENCH_DRIVER_H

#include <kerntime/bench.h>
#include <kerntime/webgpu_driver.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kt_wgpu_runner_driver {
    size_t size;
    kt_status (*open)(kt_profiler *profiler, const void *desc, kt_wgpu **gpu);
    void *(*create_scratch)(void *device, uint64_t size);
    void (*clear)(void *encoder, void *buffer, uint64_t size);
    /* Until the work that uses a mappable buffer has finished. False if that cannot be told. */
    bool (*wait)(void *instance, void *device, void *buffer, size_t size);
} kt_wgpu_runner_driver;

KT_API kt_status kt_wgpu_runner_create_(const kt_wgpu_runner_driver *driver, const void *desc, kt_runner **runner);

#ifdef __cplusplus
}
#endif

#endif
