#include "backend/cuda/throttle.h"

#include "base/os/library.h"

#define NVML_SUCCESS 0

kt_cuda_throttle kt_cuda_throttle_open(const char *uuid)
{
    void *library = kt_library_load("libnvidia-ml.so.1");
    if (!library)
        return (kt_cuda_throttle){0};
    kt_function start = kt_library_function(library, "nvmlInit_v2");
    kt_function stop = kt_library_function(library, "nvmlShutdown");
    kt_function find = kt_library_function(library, "nvmlDeviceGetHandleByUUID");
    kt_function ask = kt_library_function(library, "nvmlDeviceGetCurrentClocksEventReasons");
    if (!ask)
        ask = kt_library_function(library, "nvmlDeviceGetCurrentClocksThrottleReasons");
    if (!start || !stop || !find || !ask || ((int (*)(void))start)() != NVML_SUCCESS)
        return (kt_cuda_throttle){0};

    kt_cuda_throttle throttle = {NULL, (int (*)(void *, unsigned long long *))ask, (int (*)(void))stop};
    if (((int (*)(const char *, void **))find)(uuid, &throttle.card) != NVML_SUCCESS)
        throttle.card = NULL;
    return throttle;
}

void kt_cuda_throttle_close(const kt_cuda_throttle *throttle)
{
    if (throttle->shut_down)
        throttle->shut_down();
}

const char *kt_cuda_throttle_reason(const kt_cuda_throttle *throttle)
{
    /* The bits of nvmlClocksEventReason*, the most telling first. */
    static const struct {
        unsigned long long bits;
        const char *text;
    } known[] = {
        {0x20 | 0x40, "heat"}, {0x80, "the power brake"}, {0x04, "the power cap"}, {0x08, "a hardware slowdown"}};
    unsigned long long reasons;
    if (!throttle->card || throttle->get_reasons(throttle->card, &reasons) != NVML_SUCCESS)
        return NULL;
    for (size_t i = 0; i < KT_COUNT(known); i++)
        if (reasons & known[i].bits)
            return known[i].text;
    return NULL;
}
