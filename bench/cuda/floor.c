/* What CUPTI costs by itself: an injection that traces kernels, copies and launch calls, and throws the records away.
 * With CUPTI_FLOOR_PERIOD_MS it does so only for the first thirtieth of each period. With
 * CUPTI_FLOOR_IDLE it traces nothing, and only subscribes, as a tool must that may want to later. */
#include <cupti.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#define BUFFER_SIZE ((size_t)8 << 20)
#define PARTS 30

__attribute__((visibility("default"))) int InitializeInjection(void);

static useconds_t window_us;

static void CUPTIAPI lend(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    *buffer = malloc(BUFFER_SIZE);
    *size = *buffer ? BUFFER_SIZE : 0;
    *record_limit = 0;
}

static void CUPTIAPI discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size, (void)used;
    free(buffer);
}

static void trace(bool on)
{
    CUptiResult (*set)(CUpti_ActivityKind) = on ? cuptiActivityEnable : cuptiActivityDisable;
    if (set(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) || set(CUPTI_ACTIVITY_KIND_MEMCPY) ||
        set(CUPTI_ACTIVITY_KIND_MEMSET) ||
        cuptiActivityEnableRuntimeApi(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, on) ||
        cuptiActivityEnableRuntimeApi(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernelExC_v11060, on) ||
        cuptiActivityEnableDriverApi(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, on) ||
        cuptiActivityEnableDriverApi(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, on))
        abort();
}

static void *keep_windows(void *unused)
{
    for (;;) {
        usleep(window_us);
        trace(false);
        usleep((PARTS - 1) * window_us);
        trace(true);
    }
    return unused;
}

static void CUPTIAPI ignore(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)user, (void)domain, (void)id, (void)data;
}

int InitializeInjection(void)
{
    if (getenv("CUPTI_FLOOR_IDLE"))
        return cuptiSubscribe(&(CUpti_SubscriberHandle){0}, ignore, NULL) == CUPTI_SUCCESS;
    if (cuptiActivityRegisterCallbacks(lend, discard))
        abort();
    trace(true);
    const char *period_ms = getenv("CUPTI_FLOOR_PERIOD_MS");
    window_us = period_ms ? (useconds_t)(strtol(period_ms, NULL, 10) * 1000 / PARTS) : 0;
    if (window_us && pthread_create(&(pthread_t){0}, NULL, keep_windows, NULL))
        abort();
    return 1;
}
