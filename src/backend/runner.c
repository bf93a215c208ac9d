#include "backend/runner.h"

kt_status kt_runner_create(size_t size, kt_runner **runner)
{
    *runner = kt_allocate(NULL, 1, size);
    if (!*runner)
        return kt_fail_memory();
    kt_status status = kt_profiler_create_with(NULL, (kt_profiler_options){.is_private = true}, &(*runner)->profiler);
    if (status != KT_OK) {
        kt_runner_destroy(*runner);
        *runner = NULL;
        return status;
    }
    kt_enable_markers((*runner)->profiler, false);
    return KT_OK;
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
