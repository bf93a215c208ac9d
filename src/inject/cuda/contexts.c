#include "inject/cuda/contexts.h"

#include "base/os/search.h"
#include "base/os/thread.h"

#include <stdlib.h>

#define CONTEXT_THREAD_NAME "cuda-EvtHandlr" /* the driver has one for each context */

static uint64_t own_graphs;

size_t contexts_count(void)
{
    kt_buffer threads = {0};
    kt_list_matches(&threads, "/proc/self/task/*");
    size_t count = 0;
    for (const char *path = NULL; (path = kt_next_path(&threads, path));) {
        char name[32];
        kt_thread_name((uint32_t)strtoul(strrchr(path, '/') + 1, NULL, 10), name, sizeof name);
        count += strcmp(name, CONTEXT_THREAD_NAME) == 0;
    }
    kt_buffer_free(&threads);
    return count;
}

static bool add_if_active(context_list *list, uint32_t ordinal, CUdevice device)
{
    int is_active = 0;
    if (driver.cuDevicePrimaryCtxGetState(device, &(unsigned){0}, &is_active) != CUDA_SUCCESS || !is_active)
        return true;
    watched_context *added = &list->items[list->count];
    *added = (watched_context){.ordinal = ordinal, .device = device};
    if (driver.cuDevicePrimaryCtxRetain(&added->context, device) != CUDA_SUCCESS)
        return false;
    list->count++;
    if (driver.cuCtxPushCurrent_v2(added->context) != CUDA_SUCCESS)
        return false;
    bool is_ready = driver.cuEventCreate(&added->event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS &&
                    driver.cuStreamCreate(&added->stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS &&
                    driver.cuEventRecord(added->event, added->stream) == CUDA_SUCCESS;
    driver.cuCtxPopCurrent_v2(&(CUcontext){0});
    return is_ready;
}

/* Only the primary contexts can be found, so there must be no other. */
bool contexts_open(context_list *list)
{
    if (!driver.can_watch_contexts)
        return false;
    CUdevice device;
    for (uint32_t i = 0; i < DEVICE_LIMIT && driver.cuDeviceGet(&device, (int)i) == CUDA_SUCCESS; i++)
        if (!add_if_active(list, i, device))
            return false;
    contexts_find_busy(list);
    return list->count && list->count == contexts_count();
}

/* A process numbers its graphs from 1, and a capture has its graph's number. */
bool contexts_have_had_no_graph(const context_list *list)
{
    CUstream stream = list->items[0].stream;
    if (driver.cuCtxPushCurrent_v2(list->items[0].context) != CUDA_SUCCESS)
        return false;
    cuuint64_t number = 0;
    if (driver.cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_RELAXED) == CUDA_SUCCESS) {
        CUgraph graph = NULL;
        own_graphs++;
        driver.cuStreamGetCaptureInfo_v3(stream, &(CUstreamCaptureStatus){0}, &number, NULL, NULL, NULL, NULL);
        if (driver.cuStreamEndCapture(stream, &graph) == CUDA_SUCCESS)
            driver.cuGraphDestroy(graph);
    }
    driver.cuCtxPopCurrent_v2(&(CUcontext){0});
    return number && number == own_graphs;
}

void contexts_close(context_list *list)
{
    KT_EACH(watched, list) {
        if (watched->event)
            driver.cuEventDestroy_v2(watched->event);
        if (watched->stream)
            driver.cuStreamDestroy_v2(watched->stream);
        driver.cuDevicePrimaryCtxRelease_v2(watched->device);
    }
    list->count = 0;
}

bool contexts_mark(context_list *list)
{
    KT_EACH(watched, list)
        if (driver.cuCtxRecordEvent(watched->context, watched->event) != CUDA_SUCCESS)
            return false;
    return true;
}

/* In the usual mode, the query would break a capture that a thread has begun since the mark. */
const watched_context *contexts_find_busy(const context_list *list)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver.cuThreadExchangeStreamCaptureMode(&mode);
    const watched_context *busy = NULL;
    KT_EACH(watched, list)
        if (!busy && driver.cuEventQuery(watched->event) == CUDA_ERROR_NOT_READY)
            busy = watched;
    driver.cuThreadExchangeStreamCaptureMode(&mode);
    return busy;
}
