/* What kerntime assumes of the toolkit's headers: the driver's numbers, and how a tool comes to see NVTX markers. */
#include "card.h"
#include "support/test.h"

#include "base/buffer.h"

#include <cuda.h>
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#define SAME(ours, theirs) _Static_assert((unsigned)(ours) == (unsigned)(theirs), #ours " is " #theirs)
#define SAME_RESULT(name) SAME(KT_CU_##name, CUDA_##name)
#define SAME_NUMBER(name) SAME(KT_CU_##name, CU_##name)

SAME_RESULT(SUCCESS);
SAME_RESULT(ERROR_OUT_OF_MEMORY);
SAME_RESULT(ERROR_INVALID_HANDLE);
SAME_RESULT(ERROR_NOT_READY);
SAME_RESULT(ERROR_STREAM_CAPTURE_IMPLICIT);
SAME_NUMBER(STREAM_NON_BLOCKING);
SAME_NUMBER(STREAM_CAPTURE_MODE_RELAXED);
SAME_NUMBER(MEMHOSTALLOC_DEVICEMAP);
SAME_NUMBER(DEVICE_ATTRIBUTE_WARP_SIZE);
SAME_NUMBER(DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
SAME_NUMBER(DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME_NUMBER(DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
SAME_NUMBER(DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
SAME_NUMBER(DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
SAME_NUMBER(DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR);

static kt_buffer seen;
static nvtxRangeId_t last_range;

static nvtxDomainHandle_t create_domain(const char *name)
{
    kt_print(&seen, "%s:", name);
    return (nvtxDomainHandle_t)&seen;
}

static nvtxRangeId_t start_range(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
    kt_print((kt_buffer *)domain, " %s=%d", attributes->message.ascii, (int)++last_range);
    return last_range;
}

static void end_range(nvtxDomainHandle_t domain, nvtxRangeId_t range)
{
    kt_print((kt_buffer *)domain, " end %d", (int)range);
}

static int attach_tool(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable table;
    unsigned size;
    callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size);
    *table[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create_domain;
    *table[NVTX_CBID_CORE2_DomainRangeStartEx] = (NvtxFunctionPointer)start_range;
    *table[NVTX_CBID_CORE2_DomainRangeEnd] = (NvtxFunctionPointer)end_range;
    return 1;
}

/* NVTX looks for a tool that is linked in under this name. */
NvtxInitializeInjectionNvtxFunc_t InitializeInjectionNvtx2_fnptr = attach_tool;

static void ignore(void *user, kt_diagnostic id, const char *message)
{
    (void)user, (void)id, (void)message;
}

static void markers_pair_up_across_streams_and_switches(void **state)
{
    (void)state;
    kt_profiler *profiler;
    kt_cuda *gpu;
    assert_ok(kt_profiler_create(&KT_DESC(kt_profiler_desc, .log.write = ignore), &profiler));
    assert_ok(kt_cuda_create(profiler, NULL, &gpu));
    kt_scope left = kt_cuda_begin(gpu, CU_STREAM_LEGACY, "left");
    kt_scope right = kt_cuda_begin(gpu, CU_STREAM_PER_THREAD, "right");
    kt_cuda_begin(gpu, KT_CU_STREAM_PER_THREAD, "forgotten");
    kt_enable_markers(profiler, false);
    time_spin(gpu, NULL, "unmarked", 1);
    kt_cuda_end(gpu, NULL, left);
    kt_cuda_end(gpu, KT_CU_STREAM_PER_THREAD, right);
    kt_profiler_destroy(profiler);
    assert_string_equal(kt_buffer_text(&seen), "kerntime: left=1 right=2 forgotten=3 end 1 end 3 end 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(markers_pair_up_across_streams_and_switches)};
    return open_card() ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
}
