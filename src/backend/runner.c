#include "backend/runner.h"

kt_status kt_runner_create(size_t size, kt_runner **runner)
{
    if (!runner)
        return kt_fail(KT_ERROR_ARGUMENT, "creating a runner needs a place for it");
    *runner = kt_allocate(NULL, 1, size);
    if (!*runner)
        return kt_fail_memory();
    kt_status status = kt_profiler_create_with(NULL, (kt_profiler_options){.is_private = true}, &(*runner)->profiler);
    if (status == KT_OK)
        kt_enable_markers((*runner)->profiler, false);
    return kt_runner_hand_out(status, runner);
}

kt_status kt_runner_hand_out(kt_status status, kt_runner **runner)
{
    if (status != KT_OK) {
        kt_runner_destroy(*runner);
        *runner = NULL;
    }
    return status;
}

void kt_runner_destroy(kt_runner *runner)
{
    if (!runner)
        return;
    if (runner->calls)
        runner->calls->destroy(runner);
    kt_profiler_destroy(runner->profiler);
    kt_free(NULL, runner);
}
