/* A profiler and a fake GPU on a clock that only the test moves. */
#ifndef KT_TESTS_CORE_SCRIPTED_H
#define KT_TESTS_CORE_SCRIPTED_H

#include "support/fake_gpu.h"
#include "support/inspect.h"
#include "support/test.h"

static _Atomic int64_t now_ns;
static kt_profiler *profiler;
static fake_gpu *fake;
static caught diagnostics;

static inline int stop_scripted(void **state)
{
    (void)state;
    kt_profiler_destroy(profiler);
    profiler = NULL;
    return 0;
}

static inline void start_scripted(kt_profiler_desc desc, fake_desc device)
{
    stop_scripted(NULL);
    now_ns = 1000 * KT_SECOND;
    diagnostics = (caught){0};
    desc.size = sizeof desc;
    desc.log = catch_into(&diagnostics);
    assert_ok(kt_profiler_create_with(&desc, (kt_profiler_options){.time = fake_time(&now_ns)}, &profiler));
    assert_ok(fake_create(profiler, &device, &fake));
}

static inline void leaf(uint64_t list, const char *label, int64_t ns)
{
    kt_scope scope = fake_begin(fake, list, label);
    fake_work(fake, list, ns);
    fake_end(fake, list, scope);
}

/* Submits, lets the work finish, and readies the list for reuse. */
static inline void run(uint64_t list)
{
    now_ns = fake_submit(fake, 0, list);
    fake_reset(fake, list);
}

static inline const kt_frame *finish_frame(void)
{
    const kt_frame *frame;
    assert_ok(kt_end_frame(profiler));
    assert_ok(kt_poll_frame(profiler, &frame));
    return frame;
}

static inline kt_trace *snapshot(void)
{
    kt_trace *trace;
    assert_ok(kt_take_snapshot(profiler, &trace));
    return trace;
}

#define SCRIPTED(test) cmocka_unit_test_teardown(test, stop_scripted)

#endif
