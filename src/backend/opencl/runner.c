/* Each round waits behind a user event until all of it has been enqueued. */
#include "backend/runner.h"

#include "backend/opencl/device.h"

#include <kerntime/opencl_bench.h>

typedef struct cl_runner {
    kt_runner base;
    kt_cl *gpu;
    kt_cl_driver driver;
    cl_context context;
    bool is_out_of_order;
    cl_mem scratch; /* made by the first flush */

    kt_worker watchdog; /* opens a gate that has been shut too long */
    kt_mutex lock;      /* for the two below */
    cl_event gate;
    int64_t deadline_ns;
} cl_runner;

static cl_runner *own(kt_runner *runner)
{
    return (cl_runner *)runner;
}

static void open_gate_if_due(cl_runner *runner, int64_t now_ns)
{
    kt_lock(&runner->lock);
    if (runner->gate && now_ns >= runner->deadline_ns) {
        runner->driver.clSetUserEventStatus(runner->gate, CL_COMPLETE);
        runner->driver.clReleaseEvent(runner->gate);
        runner->gate = NULL;
    }
    kt_unlock(&runner->lock);
}

static void open_gate(cl_runner *runner)
{
    open_gate_if_due(runner, INT64_MAX);
}

static void watch_gate(void *runner)
{
    open_gate_if_due(runner, kt_now_ns());
}

static kt_status start(kt_runner *base)
{
    cl_runner *runner = own(base);
    if (base->is_ungated)
        return KT_OK;
    cl_int error;
    kt_lock(&runner->lock);
    runner->gate = runner->driver.clCreateUserEvent(runner->context, &error);
    if (runner->gate)
        error = runner->driver.clEnqueueBarrierWithWaitList(base->commands, 1, &runner->gate, NULL);
    runner->deadline_ns = kt_now_ns() + KT_GATE_PATIENCE_NS;
    kt_unlock(&runner->lock);
    if (error != CL_SUCCESS)
        open_gate(runner);
    return kt_cl_check(error, "hold the queue");
}

static void barrier(kt_runner *base)
{
    if (own(base)->is_out_of_order)
        own(base)->driver.clEnqueueBarrierWithWaitList(base->commands, 0, NULL, NULL);
}

static kt_status flush_cache(kt_runner *base)
{
    cl_runner *runner = own(base);
    size_t bytes = kt_runner_flush_bytes(kt_runner_device(base).is_software);
    cl_int error = CL_SUCCESS;
    if (!runner->scratch)
        runner->scratch = runner->driver.clCreateBuffer(runner->context, CL_MEM_READ_WRITE, bytes, NULL, &error);
    KT_TRY(kt_cl_check(error, "create a buffer"));
    barrier(base);
    const cl_uint pattern = KT_FLUSH_PATTERN;
    error = runner->driver.clEnqueueFillBuffer(base->commands, runner->scratch, &pattern, sizeof pattern, 0, bytes, 0,
                                               NULL, NULL);
    return kt_cl_check(error, "fill a buffer");
}

static kt_scope begin(kt_runner *base)
{
    barrier(base);
    return (kt_cl_begin_static)(own(base)->gpu, base->commands, "sample");
}

static void end(kt_runner *base, kt_scope scope)
{
    kt_cl_end(own(base)->gpu, base->commands, scope);
}

static kt_status finish(kt_runner *base)
{
    open_gate(own(base));
    return kt_cl_check(own(base)->driver.clFinish(base->commands), "run the work");
}

static void destroy(kt_runner *base)
{
    cl_runner *runner = own(base);
    kt_worker_stop(&runner->watchdog);
    if (runner->scratch)
        runner->driver.clReleaseMemObject(runner->scratch);
    kt_cl_destroy(runner->gpu);
}

static kt_status set_up(cl_runner *runner, const kt_cl_desc *desc, cl_command_queue queue)
{
    static const kt_runner_calls calls = {start, flush_cache, begin, end, barrier, finish, NULL, destroy};
    kt_cl_desc settings;
    KT_TRY(kt_read_desc(&settings, sizeof settings, desc));
    if (!queue)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_cl_runner_create needs a queue");
    KT_TRY(kt_cl_driver_load_for_work(&runner->driver, settings.get_function));
    if (!settings.device)
        runner->driver.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &settings.device, NULL);
    settings.size = sizeof settings;
    KT_TRY(kt_cl_create(runner->base.profiler, &settings, &runner->gpu));
    runner->base.calls = &calls;
    runner->base.gpu = &runner->gpu->base;
    runner->base.backend = runner->gpu;
    runner->base.commands = queue;
    runner->base.has_gate = true;
    runner->base.no_work_reason =
        "dispatch must give each enqueue the event kt_cl_event(launch->gpu, launch->commands)";

    cl_command_queue_properties properties = 0;
    cl_int error =
        runner->driver.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    runner->is_out_of_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    if (error == CL_SUCCESS)
        error =
            runner->driver.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &runner->context, NULL);
    KT_TRY(kt_cl_check(error, "describe the queue"));
    runner->watchdog = (kt_worker){.tick = watch_gate, .user = runner, .period_ns = KT_GATE_PATIENCE_NS / 4};
    return kt_worker_start(&runner->watchdog);
}

kt_status kt_cl_runner_create(const kt_cl_desc *desc, cl_command_queue queue, kt_runner **runner)
{
    KT_TRY(kt_runner_create(sizeof(cl_runner), runner));
    return kt_runner_hand_out(set_up(own(*runner), desc, queue), runner);
}
