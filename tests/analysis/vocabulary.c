/* What the names of calls, kernels and scopes say. */
#include "analysis/model/calls.h"
#include "analysis/model/collectives.h"
#include "program.h"

static void calls_mean_the_same_in_every_api(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        kt_call_meaning meaning;
    } calls[] = {
        {"cudaLaunchKernelExC", {KT_EVENT_LAUNCH_CALL, KT_CALL_LAUNCHES_KERNEL}},
        {"urEnqueueKernelLaunch", {KT_EVENT_LAUNCH_CALL, KT_CALL_LAUNCHES_KERNEL}},
        {"hipGraphLaunch", {KT_EVENT_LAUNCH_CALL, KT_CALL_LAUNCHES_GRAPH}},
        {"cuLaunchHostFunc", {KT_EVENT_OTHER_CALL, 0}},
        {"cudaMemcpy2DAsync", {KT_EVENT_COPY_CALL, 0}},
        {"cudaGraphAddMemcpyNode", {KT_EVENT_OTHER_CALL, 0}},
        {"cuCtxSynchronize_v2", {KT_EVENT_SYNC_CALL, KT_CALL_WAITS_FOR_DEVICE}},
        {"synchronizeStream", {KT_EVENT_SYNC_CALL, 0}},
        {"cudaEventQuery", {KT_EVENT_OTHER_CALL, KT_CALL_POLLS}},
        {"vkGetFenceStatus", {KT_EVENT_OTHER_CALL, KT_CALL_POLLS}},
        {"cudaStreamWaitEvent", {KT_EVENT_OTHER_CALL, KT_CALL_ORDERS_QUEUES}},
        {"hipHostFree", {KT_EVENT_ALLOCATION_CALL, KT_CALL_WAITS_FOR_DEVICE}},
        {"cudaFreeAsync", {KT_EVENT_ALLOCATION_CALL, 0}},
        {"vkFreeMemory", {KT_EVENT_ALLOCATION_CALL, 0}},
        {"cuMemGetAllocationGranularity", {KT_EVENT_OTHER_CALL, 0}},
        {"cuModuleLoadData", {KT_EVENT_MODULE_LOAD_CALL, 0}},
        {"cudaCtxResetPersistingL2Cache", {KT_EVENT_OTHER_CALL, 0}},
    };
    for (size_t i = 0; i < KT_COUNT(calls); i++) {
        kt_call_meaning found = kt_look_up_call(calls[i].name);
        if (found.kind != calls[i].meaning.kind || found.traits != calls[i].meaning.traits)
            fail_msg("%s is a %s with the traits %#x", calls[i].name, kt_event_kind_name(found.kind), found.traits);
    }
}

static void collectives_are_known_by_name(void **state)
{
    (void)state;
    static const char *const kernels[][2] = {
        {"(anonymous namespace)::ncclKernel_SendRecv", "sendrecv"},
        {"ncclDevKernel_ReduceScatter_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)", "reducescatter"},
        {"void vllm::cross_device_reduce_1stage<__nv_bfloat16, 8>(vllm::RankData*)", "allreduce"},
        {"void sglang::cross_device_reduce_2stage<half, 4>(sglang::RankData*)", "allreduce"},
        {"void quickreduce::allreduce_prototype_twoshot<Codec, half>(half const*)", "allreduce"},
        {"void tensorrt_llm::kernels::oneShotAllReduceKernel<half, 8>(AllReduceParams)", "allreduce"},
        {"void tensorrt_llm::kernels::moe_comm::moeA2ADispatchKernel<8>(int const*)", "alltoall"},
        {"void deep_ep::internode_ll::combine<8, 7168>(void*)", "alltoall"},
        {"void barrier_on_stream_kernel_threadgroup<(threadgroup_t)1>(int, int)", "barrier"},
        {"void (anonymous namespace)::multimem_all_reduce_kernel<c10::BFloat16, 16>(c10::BFloat16*)", "allreduce"},
        {"c10d::symmetric_memory::barrier_kernel(unsigned int**, int)", "barrier"},
    };
    for (size_t i = 0; i < KT_COUNT(kernels); i++) {
        assert_true(kt_is_collective_kernel(kernels[i][0]));
        assert_string_equal(kt_collective_named(kernels[i][0]), kernels[i][1]);
    }
    assert_true(kt_is_collective_kernel("void rccl_main_kernel<1>(ncclDevComm*)"));
    assert_true(kt_is_collective_kernel("_Z21ncclDevKernel_Generic24ncclDevKernelArgsStorageILm4096EE"));
    assert_string_equal(kt_collective_named("_reduce_scatter_base"), "reducescatter");
}

static void other_kernels_are_no_collectives(void **state)
{
    (void)state;
    static const char *const kernels[] = {
        "sync_clear_kernel",
        "void scale<ncclFloat>(ncclComm*)",
        "small_reduce",
        "void at::native::reduce_kernel<512, 1>(int)",
        "triton_poi_fused_all_reduce_add_0",
        "void deep_ep::layout::get_dispatch_layout<256, 4, 8>(long const*)",
    };
    for (size_t i = 0; i < KT_COUNT(kernels); i++)
        assert_false(kt_is_collective_kernel(kernels[i]));
}

static void compilers_are_known_by_their_scopes(void **state)
{
    (void)state;
    assert_true(kt_names_compilation("XlaCompileBackend:#module=jit_step#"));
    assert_true(kt_names_compilation("_compile.compile_inner (dynamo_timed)"));
    assert_true(kt_names_compilation("site-packages/triton/compiler/compiler.py(226): compile"));
    assert_false(kt_names_compilation("XlaModule:#hlo_module=jit_step#"));
    assert_false(kt_names_compilation("Torch-Compiled Region: 0/0"));
    assert_false(kt_names_compilation("re/__init__.py(227): compile"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_mean_the_same_in_every_api),
        cmocka_unit_test(collectives_are_known_by_name),
        cmocka_unit_test(other_kernels_are_no_collectives),
        cmocka_unit_test(compilers_are_known_by_their_scopes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
