/* The shim on a real wgpu-native: passes, each set of capabilities, and resolving under its validation. */
#include "support/inspect.h"
#include "support/test.h"
#include "workload.h"

static workload load;
static kt_profiler *profiler;
static kt_wgpu *gpu;
static caught diagnostics;

static void start(unsigned capabilities, kt_wgpu_desc desc)
{
    assert_true(open_workload(&load, capabilities));
    diagnostics = (caught){0};
    assert_ok(kt_profiler_create(&KT_DESC(kt_profiler_desc, .log = catch_into(&diagnostics)), &profiler));
    desc.size = sizeof desc;
    desc.instance = load.webgpu.instance;
    desc.adapter = load.webgpu.adapter;
    desc.device = load.webgpu.device;
    assert_ok(kt_wgpu_create(profiler, &desc, &gpu));
}

static void stop(void)
{
    kt_profiler_destroy(profiler);
    close_workload(&load);
    assert_int_equal(headless_error_count(), 0);
}

static void submit_every_kind_of_scope(kt_wgpu *on)
{
    WGPUCommandEncoder encoder = new_encoder(&load);
    KT_WGPU_SCOPE(on, encoder, "frame") {
        WGPUComputePassEncoder computing = kt_wgpu_begin_compute_pass(on, encoder, NULL, "compute", NULL);
        KT_WGPU_SCOPE(on, computing, "dispatch")
            dispatch(&load, computing, 10);
        kt_wgpu_end_compute_pass(on, computing);
        wgpuComputePassEncoderRelease(computing);

        kt_scope scope;
        WGPURenderPassDescriptor descriptor = {.colorAttachmentCount = 1, .colorAttachments = &load.color};
        WGPURenderPassEncoder rendering = kt_wgpu_begin_render_pass(on, encoder, &descriptor, "render", &scope);
        kt_scope_set_work(scope, &(kt_work){.bytes_written = 16384});
        wgpuRenderPassEncoderSetPipeline(rendering, load.painter);
        KT_WGPU_SCOPE(on, rendering, "draw")
            wgpuRenderPassEncoderDraw(rendering, 3, 1, 0, 0);
        kt_wgpu_end_render_pass(on, rendering);
        wgpuRenderPassEncoderRelease(rendering);
    }
    submit_encoder(&load, on, encoder);
}

static void each_set_of_capabilities_gives_the_same_tree(void **state)
{
    (void)state;
    static const struct {
        unsigned capabilities;
        const char *tree, *untimed, *reason;
    } cases[] = {
        {0, "frame?(compute?(dispatch?),render?(draw?))", "render", "without timestamp queries"},
        {KT_WGPU_AT_PASS_BOUNDARIES, "frame?(compute(dispatch?),render(draw?))", "frame", "inside encoders"},
        {ALL_CAPABILITIES - KT_WGPU_IN_PASSES, "frame(compute(dispatch?),render(draw?))", "draw", "inside passes"},
        {ALL_CAPABILITIES - KT_WGPU_IN_ENCODERS, "frame?(compute(dispatch),render(draw))", "frame", "inside encoders"},
        {ALL_CAPABILITIES, "frame(compute(dispatch),render(draw))", NULL, NULL},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        start(cases[i].capabilities, (kt_wgpu_desc){0});
        assert_int_equal(kt_wgpu_capabilities(gpu), cases[i].capabilities);
        submit_every_kind_of_scope(gpu);
        const kt_frame *frame = await_frame(profiler);
        assert_string_equal(tree_of(frame), cases[i].tree);
        assert_int_equal(scope_named(frame, "render")->work.bytes_written, 16384);
        if (cases[i].untimed) {
            assert_int_equal(scope_named(frame, cases[i].untimed)->timing, KT_TIMING_UNSUPPORTED);
            assert_contains(scope_named(frame, cases[i].untimed)->reason, cases[i].reason);
        }
        assert_int_equal(diagnostics.count, cases[i].capabilities == 0);
        stop();
    }
}

static void a_thousand_resolves_in_a_frame_give_no_zero(void **state)
{
    (void)state;
    for (int is_manual = 0; is_manual < 2; is_manual++) {
        start(ALL_CAPABILITIES, (kt_wgpu_desc){.resolves_manually = is_manual});
        static const int counts[] = {1, 3, 17, 33};
        size_t total = 0;
        for (size_t round = 0; round < 1000; round++) {
            WGPUCommandEncoder encoder = new_encoder(&load);
            for (int i = 0; i < (round < 2 * KT_COUNT(counts) ? counts[round / 2] : 1); i++, total++) {
                KT_WGPU_SCOPE(gpu, encoder, "work")
                    compute(&load, encoder, 1);
            }
            submit_encoder(&load, gpu, encoder);
            if (round % 2 || round > 2 * KT_COUNT(counts))
                kt_wgpu_resolve(gpu);
        }
        assert_int_equal(await_frame(profiler)->scope_count, total);
        assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), total);
        stop();
    }
}

static void a_scope_may_have_its_parent_on_another_encoder(void **state)
{
    (void)state;
    start(ALL_CAPABILITIES, (kt_wgpu_desc){0});
    WGPUCommandEncoder encoders[] = {new_encoder(&load), new_encoder(&load)};
    kt_scope parent = kt_wgpu_begin_static(gpu, encoders[0], "parent");
    kt_wgpu_end(gpu, encoders[1], kt_wgpu_begin_in(gpu, encoders[1], parent, "child"));
    kt_wgpu_end(gpu, encoders[0], kt_wgpu_begin_in(gpu, encoders[0], (kt_scope){0}, "root"));
    kt_wgpu_end(gpu, encoders[0], parent);
    submit_encoder(&load, gpu, encoders[0]);
    submit_encoder(&load, gpu, encoders[1]);
    assert_string_equal(tree_of(await_frame(profiler)), "parent(child),root");
    stop();
}

static void a_dropped_encoder_does_not_hang_the_device(void **state)
{
    (void)state;
    start(ALL_CAPABILITIES, (kt_wgpu_desc){0});
    for (int number = 0; number < 3; number++) {
        WGPUCommandEncoder encoder = new_encoder(&load);
        kt_wgpu_end(gpu, encoder, kt_wgpu_begin(gpu, encoder, "dropped"));
        if (number == 0)
            kt_wgpu_forget(gpu, encoder);
        wgpuCommandEncoderRelease(encoder);
        submit_every_kind_of_scope(gpu);
        assert_string_equal(tree_of(await_frame(profiler)), "frame(compute(dispatch),render(draw))");
    }
    kt_wgpu_destroy(gpu);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED), 2);
    stop();
}

static void maps_may_outlive_the_kt_wgpu_and_the_device(void **state)
{
    (void)state;
    start(ALL_CAPABILITIES, (kt_wgpu_desc){0});
    submit_every_kind_of_scope(gpu);
    kt_wgpu_destroy(gpu);
    wgpuDeviceDestroy(load.webgpu.device);
    assert_int_equal(await_frame(profiler)->scope_count, 5);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID) + kt_get_tally(profiler, KT_TALLY_DROPPED), 5);
    stop();
}

static void the_period_can_be_overridden(void **state)
{
    (void)state;
    start(ALL_CAPABILITIES, (kt_wgpu_desc){.timestamp_period_ns = 1e-12});
    submit_every_kind_of_scope(gpu);
    assert_int_equal(gpu_ns(await_frame(profiler)->first_scope), 0);
    stop();
}

static void the_calls_go_through_with_no_kt_wgpu_and_bad_descs_are_refused(void **state)
{
    (void)state;
    start(0, (kt_wgpu_desc){0});
    submit_every_kind_of_scope(NULL);
    assert_int_equal(await_frame(profiler)->scope_count, 0);
    WGPUFeatureName features[KT_WGPU_FEATURE_LIMIT];
    assert_int_equal(kt_wgpu_features(load.webgpu.adapter, features), 3);
    kt_wgpu *refused = gpu;
    assert_int_equal(kt_wgpu_create(profiler, NULL, &refused), KT_ERROR_ARGUMENT);
    assert_null(refused);
    assert_int_equal(kt_wgpu_create(profiler, &KT_DESC(kt_wgpu_desc, .device = load.webgpu.device), &refused),
                     KT_ERROR_ARGUMENT);
    assert_contains(kt_last_error(), "adapter");
    stop();
}

static void a_desc_is_read_only_as_far_as_its_size(void **state)
{
    (void)state;
    start(ALL_CAPABILITIES, (kt_wgpu_desc){0});
    kt_wgpu *other;
    kt_wgpu_desc desc = {.adapter = load.webgpu.adapter, .device = load.webgpu.device, .timestamp_period_ns = -1};
    assert_int_equal(kt_wgpu_create(profiler, &desc, &other), KT_ERROR_ARGUMENT);
    assert_contains(kt_last_error(), "size is not set");
    desc.size = sizeof desc;
    assert_int_equal(kt_wgpu_create(profiler, &desc, &other), KT_ERROR_ARGUMENT);
    assert_contains(kt_last_error(), "period");
    desc.size = offsetof(kt_wgpu_desc, timestamp_period_ns);
    assert_ok(kt_wgpu_create(profiler, &desc, &other));
    stop();
}

static void the_device_may_be_destroyed_before_the_profiler(void **state)
{
    (void)state;
    for (int was_mapped = 0; was_mapped < 2; was_mapped++) {
        start(ALL_CAPABILITIES, (kt_wgpu_desc){.resolves_manually = true});
        WGPUCommandEncoder unsubmitted = new_encoder(&load);
        kt_wgpu_end(gpu, unsubmitted, kt_wgpu_begin(gpu, unsubmitted, "unsubmitted"));
        submit_every_kind_of_scope(gpu);
        kt_wgpu_resolve(gpu);
        if (was_mapped)
            headless_wait(&load.webgpu);
        wgpuDeviceDestroy(load.webgpu.device);
        headless_wait(&load.webgpu);
        kt_wgpu_destroy(gpu);
        assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), 0);
        assert_int_equal(kt_get_tally(profiler, KT_TALLY_DROPPED), 6);
        wgpuCommandEncoderRelease(unsubmitted);
        stop();
    }
}

int main(void)
{
    if (!open_workload(&load, ALL_CAPABILITIES))
        return TEST_SKIPPED;
    close_workload(&load);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_set_of_capabilities_gives_the_same_tree),
        cmocka_unit_test(a_thousand_resolves_in_a_frame_give_no_zero),
        cmocka_unit_test(a_scope_may_have_its_parent_on_another_encoder),
        cmocka_unit_test(a_dropped_encoder_does_not_hang_the_device),
        cmocka_unit_test(maps_may_outlive_the_kt_wgpu_and_the_device),
        cmocka_unit_test(the_device_may_be_destroyed_before_the_profiler),
        cmocka_unit_test(the_period_can_be_overridden),
        cmocka_unit_test(the_calls_go_through_with_no_kt_wgpu_and_bad_descs_are_refused),
        cmocka_unit_test(a_desc_is_read_only_as_far_as_its_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
