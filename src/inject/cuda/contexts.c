#include "inject/cuda/contexts.h"

#include "base/os/mappings.h"
#include "base/os/search.h"
#include "base/os/thread.h"

#include <stdlib.h>

#define CONTEXT_THREAD_NAME "cuda-EvtHandlr" /* the driver has one for each context */
#define BLOCK_SIZE ((uintptr_t)2 << 20)      /* the driver hands out device memory from aligned blocks of it */
#define SEARCH_LIMIT_NS (40 * KT_MILLISECOND)

static size_t count_contexts(void)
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

static void add_primary_contexts(context_list *list)
{
    CUdevice device;
    for (int i = 0; i < DEVICE_LIMIT && driver.cuDeviceGet(&device, i) == CUDA_SUCCESS; i++) {
        int is_active = 0;
        CUcontext context;
        if (driver.cuDevicePrimaryCtxGetState(device, &(unsigned){0}, &is_active) == CUDA_SUCCESS && is_active &&
            driver.cuDevicePrimaryCtxRetain(&context, device) == CUDA_SUCCESS)
            list->items[list->count++] = (watched_context){context, device, .is_primary = true};
    }
}

static void add_if_new(context_list *list, CUcontext context)
{
    KT_EACH(known, list)
        if (known->context == context)
            return;
    if (context && list->count < DEVICE_LIMIT)
        list->items[list->count++] = (watched_context){.context = context};
}

/* CUDA lists no others, but tells whose a piece of device memory is. That lies where the host has no access. */
static void add_own_contexts(context_list *list, size_t wanted)
{
    CUcontext context = NULL;
    if (driver.cuCtxGetCurrent(&context) == CUDA_SUCCESS)
        add_if_new(list, context);
    kt_buffer maps = {0};
    kt_mapping mapping;
    int64_t deadline_ns = kt_now_ns() + SEARCH_LIMIT_NS;
    for (const char *cursor = kt_read_mappings(&maps); kt_next_mapping(&cursor, &mapping);) {
        for (uintptr_t block = (mapping.start + BLOCK_SIZE - 1) & -BLOCK_SIZE;
             !mapping.protection && block < mapping.end && list->count < wanted && kt_now_ns() < deadline_ns;
             block += BLOCK_SIZE)
            if (driver.cuPointerGetAttribute(&context, CU_POINTER_ATTRIBUTE_CONTEXT, block) == CUDA_SUCCESS)
                add_if_new(list, context);
    }
    kt_buffer_free(&maps);
}

static kt_status check(CUresult result)
{
    return result == CUDA_SUCCESS ? KT_OK : kt_fail(KT_ERROR_DRIVER, "CUDA answered with error %d", (int)result);
}

static kt_status equip(watched_context *watched)
{
    KT_TRY(check(driver.cuCtxGetDevice(&watched->device)));
    KT_TRY(check(driver.cuEventCreate(&watched->event, CU_EVENT_DISABLE_TIMING)));
    for (size_t i = 0; i < KT_COUNT(watched->streams); i++)
        KT_TRY(check(driver.cuStreamCreate(&watched->streams[i], CU_STREAM_NON_BLOCKING)));
    return check(driver.cuEventRecord(watched->event, watched->streams[0]));
}

kt_status contexts_open(context_list *list)
{
    size_t wanted = count_contexts();
    if (!driver.can_watch_contexts)
        return wanted ? kt_fail(KT_ERROR_UNSUPPORTED, "only a driver for CUDA 12.5 or later can tell") : KT_OK;
    add_primary_contexts(list);
    if (list->count < wanted)
        add_own_contexts(list, wanted);
    if (list->count != wanted)
        return kt_fail(KT_ERROR_UNSUPPORTED, "it seems to have %zu CUDA contexts, and %zu could be found", wanted,
                       list->count);
    KT_EACH(watched, list) {
        KT_TRY(check(driver.cuCtxPushCurrent_v2(watched->context)));
        kt_status status = equip(watched);
        driver.cuCtxPopCurrent_v2(&(CUcontext){0});
        KT_TRY(status);
    }
    contexts_find_busy(list);
    return KT_OK;
}

void contexts_close(context_list *list, bool has_program_gone_on)
{
    KT_EACH(watched, list) {
        if (has_program_gone_on && !watched->is_primary)
            continue;
        if (watched->event)
            driver.cuEventDestroy_v2(watched->event);
        for (size_t i = 0; i < KT_COUNT(watched->streams) && watched->streams[i]; i++)
            driver.cuStreamDestroy_v2(watched->streams[i]);
        if (watched->is_primary)
            driver.cuDevicePrimaryCtxRelease_v2(watched->device);
    }
    list->count = 0;
}

capture_state contexts_look_for_captures(context_list *list)
{
    capture_state state = CAPTURES_NONE;
    for (size_t i = 0; i < list->count && state == CAPTURES_NONE; i++) {
        if (driver.cuCtxPushCurrent_v2(list->items[i].context) != CUDA_SUCCESS)
            return CAPTURES_UNKNOWN;
        state = captures_look(list->items[i].context, list->items[i].streams, &list->items[i].capture_count);
        driver.cuCtxPopCurrent_v2(&(CUcontext){0});
    }
    return state;
}

kt_status contexts_mark(context_list *list)
{
    KT_EACH(watched, list) {
        if (captures_have_begun(watched->capture_count))
            return kt_fail(KT_ERROR_UNSUPPORTED, CAPTURING_REFUSAL);
        KT_TRY(check(driver.cuCtxRecordEvent(watched->context, watched->event)));
    }
    return KT_OK;
}

/* In the usual mode, the query would break a capture that a thread has begun since the mark. */
const watched_context *contexts_find_busy(const context_list *list)
{
    if (!list->count)
        return NULL;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver.cuThreadExchangeStreamCaptureMode(&mode);
    const watched_context *busy = NULL;
    KT_EACH(watched, list)
        if (!busy && driver.cuEventQuery(watched->event) == CUDA_ERROR_NOT_READY)
            busy = watched;
    driver.cuThreadExchangeStreamCaptureMode(&mode);
    return busy;
}
