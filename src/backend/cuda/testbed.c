#include "backend/testbed.h"

#include "backend/cuda/headless.h"
#include "base/buffer.h"

#include <kerntime/cuda_bench.h>

#define PARAMETERS \
    "(.param .u64 source, .param .u64 target, .param .u32 rounds, .param .f32 factor, .param .f32 term)\n"

#define FIND_THREAD                                     \
    "    .reg .u32 %group, %size, %thread;\n"           \
    "    .reg .u64 %from, %to;\n"                       \
    "    mov.u32 %group, %ctaid.x;\n"                   \
    "    mov.u32 %size, %ntid.x;\n"                     \
    "    mov.u32 %thread, %tid.x;\n"                    \
    "    mad.lo.u32 %thread, %group, %size, %thread;\n" \
    "    ld.param.u64 %from, [source];\n"               \
    "    ld.param.u64 %to, [target];\n"

/* It ends inside the arithmetic kernel, whose unrolled part put_chains writes. */
static const char opening_ptx[] =
    ".version 6.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".visible .entry kerntime_empty" PARAMETERS "{\n"
    "    ret;\n"
    "}\n"
    ".visible .entry kerntime_stream" PARAMETERS "{\n" FIND_THREAD "    .reg .f32 %v<4>;\n"
    "    mad.wide.u32 %from, %thread, 16, %from;\n"
    "    mad.wide.u32 %to, %thread, 16, %to;\n"
    "    ld.global.v4.f32 {%v0, %v1, %v2, %v3}, [%from];\n"
    "    st.global.v4.f32 [%to], {%v0, %v1, %v2, %v3};\n"
    "    ret;\n"
    "}\n"
    ".visible .entry kerntime_arithmetic" PARAMETERS "{\n" FIND_THREAD "    .reg .u32 %left;\n"
    "    .reg .f32 %factor, %term, %x<32>;\n"
    "    .reg .pred %has_more;\n"
    "    ld.param.u32 %left, [rounds];\n"
    "    ld.param.f32 %factor, [factor];\n"
    "    ld.param.f32 %term, [term];\n"
    "    mad.wide.u32 %to, %thread, 4, %to;\n"
    "    and.b32 %thread, %thread, 7;\n"
    "    cvt.rn.f32.u32 %x0, %thread;\n";

static void put_chains(kt_buffer *ptx)
{
    for (int chain = 1; chain < KT_BUILTIN_CHAINS; chain++)
        kt_print(ptx, "    add.f32 %%x%d, %%x0, %d.0;\n", chain, chain);
    kt_put(ptx, "again:\n");
    for (int i = 0; i < KT_BUILTIN_CHAINS * KT_BUILTIN_STEPS; i++)
        kt_print(ptx, "    fma.rn.f32 %%x%d, %%x%d, %%factor, %%term;\n", i % KT_BUILTIN_CHAINS, i % KT_BUILTIN_CHAINS);
    kt_put(ptx, "    sub.u32 %left, %left, 1;\n"
                "    setp.ne.u32 %has_more, %left, 0;\n"
                "    @%has_more bra again;\n");
    for (int chain = 1; chain < KT_BUILTIN_CHAINS; chain++)
        kt_print(ptx, "    add.f32 %%x0, %%x0, %%x%d;\n", chain);
    kt_put(ptx, "    st.global.f32 [%to], %x0;\n"
                "    ret;\n"
                "}\n");
}

typedef struct cuda_testbed {
    kt_testbed base;
    const kt_cuda_driver *driver;
    kt_cu_module module;
    kt_cu_kernel kernels[KT_BUILTIN_KERNEL_COUNT];
    kt_cu_address source, target;
} cuda_testbed;

static kt_cu_result enqueue(cuda_testbed *testbed, kt_builtin_job job)
{
    kt_cu_stream stream = testbed->base.runner->commands;
    size_t bytes = testbed->base.bytes;
    void *arguments[] = {&testbed->source, &testbed->target, &job.rounds, &(float){1}, &(float){1}};
    switch (job.builtin) {
    case KT_BUILTIN_COPY:
        return testbed->driver->copy(testbed->target, testbed->source, bytes, stream);
    case KT_BUILTIN_UPLOAD:
        return testbed->driver->upload(testbed->source, testbed->base.host, bytes, stream);
    case KT_BUILTIN_DOWNLOAD:
        return testbed->driver->download(testbed->base.host, testbed->target, bytes, stream);
    default:
        return testbed->driver->launch(testbed->kernels[job.builtin], job.groups, 1, 1, KT_BUILTIN_GROUP_SIZE, 1, 1, 0,
                                       stream, arguments, NULL);
    }
}

static kt_status launch(kt_testbed *base, kt_builtin_job job)
{
    cuda_testbed *testbed = (cuda_testbed *)base;
    return kt_cuda_check(testbed->driver, enqueue(testbed, job), "launch the work");
}

static kt_status load_kernels(cuda_testbed *testbed)
{
    static const char *const names[] = {"kerntime_stream", "kerntime_arithmetic", "kerntime_empty"};
    const kt_cuda_driver *driver = testbed->driver;
    kt_buffer ptx = {0};
    kt_put(&ptx, opening_ptx);
    put_chains(&ptx);
    kt_status status = kt_buffer_finish(&ptx);
    if (status == KT_OK)
        status = kt_cuda_check(driver, driver->load_module(&testbed->module, kt_buffer_text(&ptx)), "compile kernels");
    kt_buffer_free(&ptx);
    for (size_t i = 0; i < KT_COUNT(names) && status == KT_OK; i++)
        status =
            kt_cuda_check(driver, driver->get_kernel(&testbed->kernels[i], testbed->module, names[i]), "load a kernel");
    return status;
}

static kt_status set_up(cuda_testbed *testbed, int device)
{
    const kt_cuda_driver *driver = testbed->driver;
    size_t memory_bytes;
    KT_TRY(kt_cuda_check(driver, driver->get_memory_size(&memory_bytes, device), "tell the size of its memory"));
    size_t bytes = testbed->base.bytes = kt_testbed_bytes(memory_bytes, memory_bytes, false);
    KT_TRY(kt_cuda_check(driver, driver->allocate(&testbed->source, bytes), "allocate memory"));
    KT_TRY(kt_cuda_check(driver, driver->allocate(&testbed->target, bytes), "allocate memory"));
    void *host;
    KT_TRY(kt_cuda_check(driver, driver->allocate_host(&host, bytes, 0), "allocate pinned memory"));
    testbed->base.host = host;
    KT_TRY(load_kernels(testbed));
    return kt_cuda_runner_create(NULL, NULL, &testbed->base.runner);
}

static void tear_down(cuda_testbed *testbed)
{
    kt_runner_destroy(testbed->base.runner);
    if (testbed->module)
        testbed->driver->unload_module(testbed->module);
    if (testbed->base.host)
        testbed->driver->release_host(testbed->base.host);
    if (testbed->target)
        testbed->driver->release(testbed->target);
    if (testbed->source)
        testbed->driver->release(testbed->source);
}

static kt_status visit_device(kt_cuda_driver *driver, int device, const char *name, kt_testbed_visitor visitor)
{
    KT_TRY(kt_cuda_load_memory_calls(driver));
    KT_TRY(kt_cuda_open_device(driver, device));
    cuda_testbed testbed = {.base.launch = launch, .driver = driver};
    kt_status status = set_up(&testbed, device);
    if (status == KT_OK)
        visitor.visit(visitor.user, name, &testbed.base);
    tear_down(&testbed);
    kt_cuda_close_device(driver, device);
    return status;
}

kt_status kt_cuda_visit_testbeds(kt_testbed_visitor visitor)
{
    kt_cuda_driver driver;
    int count;
    KT_TRY(kt_cuda_count_devices(&driver, &count));
    for (int ordinal = 0; ordinal < count; ordinal++) {
        int device;
        kt_cuda_names names;
        KT_TRY(kt_cuda_find_device(&driver, ordinal, &device, &names));
        if (visit_device(&driver, device, names.device, visitor) != KT_OK)
            visitor.visit(visitor.user, names.device, NULL);
    }
    return KT_OK;
}
