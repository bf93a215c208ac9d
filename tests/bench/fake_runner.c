#include "fake_runner.h"

#include "support/test.h"

static kt_status start(kt_runner *runner)
{
    fake_reset(runner->backend, 1);
    return KT_OK;
}

static kt_status flush_cache(kt_runner *runner)
{
    ((fake_runner *)runner)->flush_count++;
    fake_work(runner->backend, 1, 300 * KT_MICROSECOND);
    return KT_OK;
}

static kt_scope begin(kt_runner *runner)
{
    kt_recorder *recorder = fake_recorder(runner->backend, 1);
    if (((fake_runner *)runner)->has_no_timestamps)
        return kt_recorder_handle(recorder,
                                  kt_recorder_begin(recorder, kt_static_label("sample", NULL, 0), 0, FAKE_UNSUPPORTED));
    kt_scope scope = fake_begin(runner->backend, 1, "sample");
    fake_work(runner->backend, 1, FAKE_BIAS_NS);
    return scope;
}

static void end(kt_runner *runner, kt_scope scope)
{
    fake_end(runner->backend, 1, scope);
}

static kt_status finish(kt_runner *runner)
{
    ((fake_runner *)runner)->now_ns = fake_submit(runner->backend, 0, 1);
    return KT_OK;
}

static const char *throttle_reason(kt_runner *runner)
{
    return ((fake_runner *)runner)->throttle_reason;
}

static void destroy(kt_runner *runner)
{
    fake_destroy(runner->backend);
}

fake_runner *fake_runner_create(void)
{
    static const kt_runner_calls calls = {start, flush_cache, begin, end, NULL, finish, throttle_reason, destroy};
    fake_runner *made = KT_NEW(NULL, fake_runner);
    assert_non_null(made);
    made->now_ns = KT_SECOND;
    kt_profiler_options options = {.is_private = true, .time = fake_time(&made->now_ns)};
    fake_gpu *fake;
    assert_ok(kt_profiler_create_with(NULL, options, &made->runner.profiler));
    assert_ok(fake_create(made->runner.profiler, NULL, &fake));
    made->runner.calls = &calls;
    made->runner.gpu = &fake->gpu;
    made->runner.backend = fake;
    return made;
}

void fake_dispatch(const kt_launch *launch, int64_t ns)
{
    fake_work(launch->gpu, 1, ns);
}
