/* A profiler and a kt_wgpu on the fake driver, with the calls that kerntime/webgpu.h would make. */
#ifndef KT_TESTS_WEBGPU_SCRIPTED_H
#define KT_TESTS_WEBGPU_SCRIPTED_H

#include "fake_driver.h"
#include "support/fake_gpu.h"
#include "support/inspect.h"
#include "support/scarce.h"
#include "support/test.h"

#define ALL_CAPABILITIES (KT_WGPU_AT_PASS_BOUNDARIES | KT_WGPU_IN_ENCODERS | KT_WGPU_IN_PASSES)

static kt_profiler *profiler;
static kt_wgpu *gpu;
static caught diagnostics;
static scarcity supply;

/* Late callbacks come after everything is gone, and then nothing may be left. */
static inline int stop_scripted(void **state)
{
    (void)state;
    kt_profiler_destroy(profiler);
    profiler = NULL;
    fake_finish_maps();
    assert_int_equal(fake.live_objects, 0);
    assert_int_equal(supply.live_blocks, 0);
    return 0;
}

static inline kt_status try_start(kt_wgpu_device_desc desc)
{
    fake = (fake_webgpu){
        .now_ns = 1000 * KT_SECOND, .period_ns = desc.timestamp_period_ns, .capabilities = desc.capabilities};
    diagnostics = (caught){0};
    kt_profiler_desc settings = KT_DESC(kt_profiler_desc, .history_bytes = 4096, .log = catch_into(&diagnostics),
                                        .allocator = {reallocate_scarcely, &supply});
    KT_TRY(kt_profiler_create_with(&settings, (kt_profiler_options){.time = fake_time(&fake.now_ns)}, &profiler));
    desc.size = sizeof desc;
    desc.driver = &fake_driver;
    desc.device = &fake;
    return kt_wgpu_create_(profiler, &desc, &gpu);
}

static inline void restart(kt_wgpu_device_desc desc)
{
    stop_scripted(NULL);
    assert_ok(try_start(desc));
}

static inline int start_scripted(void **state)
{
    (void)state;
    restart((kt_wgpu_device_desc){.capabilities = ALL_CAPABILITIES, .timestamp_period_ns = 1});
    return 0;
}

#define SCRIPTED(test) cmocka_unit_test_setup_teardown(test, start_scripted, stop_scripted)

static inline kt_wgpu_object new_encoder(void)
{
    return (kt_wgpu_object){KT_WGPU_ENCODER, fake_driver.create_encoder(NULL)};
}

static inline kt_scope begin(kt_wgpu_object target, const char *label)
{
    return kt_wgpu_begin_(gpu, target, label);
}

static inline void leaf(kt_wgpu_object target, const char *label, int64_t ns)
{
    kt_scope scope = begin(target, label);
    fake_webgpu_work(target, ns);
    kt_wgpu_end_(gpu, target, scope);
}

static inline kt_wgpu_object begin_pass(kt_wgpu_object encoder, const char *label, bool has_timestamps)
{
    void *pass = kt_wgpu_begin_pass_(gpu, encoder.handle, KT_WGPU_COMPUTE_PASS, NULL, has_timestamps, label, NULL);
    return (kt_wgpu_object){KT_WGPU_COMPUTE_PASS, pass};
}

static inline void end_pass(kt_wgpu_object pass)
{
    kt_wgpu_end_pass_(gpu, pass);
    fake_driver.release(pass);
}

/* Releases the encoder. */
static inline void *finish(kt_wgpu_object encoder)
{
    void *commands = kt_wgpu_finish_(gpu, encoder.handle, NULL);
    fake_driver.release(encoder);
    return commands;
}

/* Releases the command buffers. */
static inline void submit_all(size_t count, void *const *commands)
{
    kt_wgpu_submit_(gpu, NULL, count, commands);
    for (size_t i = 0; i < count; i++)
        fake_driver.release((kt_wgpu_object){KT_WGPU_COMMAND_BUFFER, commands[i]});
}

static inline void submit(kt_wgpu_object encoder)
{
    submit_all(1, (void *[]){finish(encoder)});
}

static inline void submit_leaf(const char *label, int64_t ns)
{
    kt_wgpu_object encoder = new_encoder();
    leaf(encoder, label, ns);
    submit(encoder);
}

static inline const kt_frame *finish_frame(void)
{
    const kt_frame *frame;
    assert_ok(kt_end_frame(profiler));
    assert_ok(kt_poll_frame(profiler, &frame));
    return frame;
}

static inline void expect_diagnostic(kt_diagnostic id, const char *part)
{
    assert_int_equal(diagnostics.count, 1);
    assert_int_equal(diagnostics.id, id);
    assert_contains(diagnostics.message, part);
    diagnostics.count = 0;
}

#endif
