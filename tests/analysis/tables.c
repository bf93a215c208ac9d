/* Operations, names, the scope tree, the bottleneck analysis, memory and counters. */
#include "analysis/model/names.h"
#include "program.h"

#include <kerntime/metrics.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

static void add_sample(program *program, const char *type, int64_t length_ns)
{
    put(program, program->thread, KT_EVENT_EXTERNAL, "sample", KT_SECOND - length_ns, KT_SECOND,
        KT_FIELDS(KT_TEXT_FIELD(TYPE, type)));
}

static void three_launches_give_the_worked_statistics(void **state)
{
    (void)state;
    program program = start_program("cuda");
    launch(&program, "k", 10 * MS);
    launch(&program, "k", 20 * MS);
    launch(&program, "k", 15 * MS);
    const kt_operation_summary *row = row_named(analyse(&program), "k");
    kt_distribution expected = {3, 45 * MS, 15 * MS, 5 * MS, 10 * MS, 15 * MS, 20 * MS, 20 * MS, 20 * MS};
    assert_memory_equal(&row->time, &expected, sizeof expected);
    assert_int_equal(row->histogram.counts[0], 1);
    assert_int_equal(row->histogram.counts[14], 1);
    assert_int_equal(row->histogram.counts[KT_HISTOGRAM_BINS - 1], 1);
    end_program(&program);
}

static void samples_add_up_even_where_they_overlap(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int i = 0; i < 10; i++)
        add_sample(&program, "transfer", 10 * MS);
    add_sample(&program, "kernel", 5 * MS);
    const kt_bottleneck_summary *bottleneck = &analyse(&program)->bottleneck;
    assert_string_equal(bottleneck->primary, "transfer");
    assert_int_equal(bottleneck->total_runtime_ns, 105 * MS);
    assert_near(bottleneck->distribution.items[1].percent, 100 * 5.0 / 105, 1e-9);
    assert_int_equal(program.analysis->totals.gpu_ns, KT_ABSENT);
    end_program(&program);
}

static void a_wait_on_a_running_kernel_is_the_kernels_time(void **state)
{
    (void)state;
    program program = start_program("cuda");
    put(&program, program.queue, KT_EVENT_KERNEL, "k", 0, 60, NO_FIELDS);
    put(&program, program.thread, KT_EVENT_HOST_SCOPE, "finish", 0, 70, KT_FIELDS(KT_TEXT_FIELD(TYPE, "sync")));
    put(&program, program.thread, KT_EVENT_HOST_SCOPE, "save", 75, 100, KT_FIELDS(KT_TEXT_FIELD(TYPE, "disk")));
    const kt_bottleneck_summary *bottleneck = &analyse(&program)->bottleneck;
    static const kt_type_share expected[] = {{"kernel", 60, 60}, {"disk", 25, 25}, {"sync", 10, 10}, {"idle", 5, 5}};
    assert_int_equal(bottleneck->distribution.count, KT_COUNT(expected));
    for (size_t i = 0; i < KT_COUNT(expected); i++) {
        assert_string_equal(bottleneck->distribution.items[i].type, expected[i].type);
        assert_near(bottleneck->distribution.items[i].percent, expected[i].percent, 1e-9);
    }
    end_program(&program);
}

static void a_wide_spread_is_flagged(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int i = 0; i < 10; i++) {
        launch(&program, "even", 100 * US + i);
        launch(&program, "uneven", i ? 100 * US : 1100 * US);
    }
    const kt_bottleneck_summary *bottleneck = &analyse(&program)->bottleneck;
    assert_int_equal(bottleneck->high_variance.count, 1);
    assert_string_equal(bottleneck->high_variance.items[0].name, "uneven");
    assert_near(bottleneck->high_variance.items[0].spread, 5, 1e-9);
    assert_near(bottleneck->high_variance.items[0].robust_spread, 10, 1e-9);
    end_program(&program);
}

static void each_kind_of_call_is_a_type_of_the_distribution(void **state)
{
    (void)state;
    static const struct {
        kt_event_kind kind;
        const char *type;
    } calls[] = {{KT_EVENT_STARTUP_CALL, KT_TYPE_STARTUP},
                 {KT_EVENT_COMPILE_CALL, KT_TYPE_COMPILE},
                 {KT_EVENT_MODULE_LOAD_CALL, KT_TYPE_MODULE_LOAD},
                 {KT_EVENT_COPY_CALL, KT_TYPE_TRANSFER},
                 {KT_EVENT_SYNC_CALL, KT_TYPE_SYNC},
                 {KT_EVENT_SHUTDOWN_CALL, KT_TYPE_SHUTDOWN}};
    program program = start_program("cuda");
    for (size_t i = 0; i < KT_COUNT(calls); i++)
        call(&program, calls[i].kind, "call", (int64_t)(6 - i) * MS);
    const kt_bottleneck_summary *bottleneck = &analyse(&program)->bottleneck;
    assert_int_equal(bottleneck->distribution.count, KT_COUNT(calls));
    for (size_t i = 0; i < KT_COUNT(calls); i++) {
        assert_string_equal(bottleneck->distribution.items[i].type, calls[i].type);
        assert_near(bottleneck->distribution.items[i].percent, 100 * (double)(6 - i) / 21, 1e-9);
    }
    end_program(&program);
}

static void pool_efficiency_is_over_all_requests(void **state)
{
    (void)state;
    program program = start_program("cuda");
    put(&program, program.queue, KT_EVENT_GPU_SCOPE, "warm", 0, 10, KT_FIELDS(KT_INTEGER_FIELD(POOL_HITS, 6)));
    put(&program, program.thread, KT_EVENT_HOST_SCOPE, "cold", 0, 10,
        KT_FIELDS(KT_INTEGER_FIELD(POOL_HITS, 1), KT_INTEGER_FIELD(POOL_MISSES, 3)));
    const kt_analysis *analysis = analyse(&program);
    assert_near(analysis->totals.pool_efficiency, 0.7, 1e-12);
    assert_near(node_named(analysis, "cold")->efficiency.pool_hit_rate, 0.25, 1e-12);
    end_program(&program);
}

static void short_names_say_what_differs_and_never_collide(void **state)
{
    (void)state;
    static const char *const names[][2] = {
        {"blur (horizontal)", "blur (horizontal)"},
        {"saxpy(int, float*)", "saxpy"},
        {"void lib::(anonymous namespace)::each<4, lib::Wrapper<lib::MulFunctor<float> > >(int)", "each<MulFunctor>"},
        {"void lib::each<4, lib::Wrapper<lib::AddFunctor<float> > >(int)", "each<AddFunctor>"},
        {"Cijk_Alik_Bljk_BBS_BH_Bias_HA_S_SAV_UserArgs_MT256x256x64_MI16x16x1_SN_LDSB1_AFC1_AFEM1_WS64_WG32_8_1",
         "Cijk_Alik_Bljk_BBS_BH_Bias_HA_…MT256x256x64_MI16x16x1_S…"},
        {"Cijk_Alik_Bljk_BBS_BH_Bias_HA_S_SAV_UserArgs_MT256x128x64_MI16x16x1_SN_LDSB1_AFC1_AFEM1_WS64_WG32_8_1",
         "Cijk_Alik_Bljk_BBS_BH_Bias_HA_…MT256x128x64_MI16x16x1_S…"},
        {"void norm<LayerNorm, half>(int)", "norm<LayerNorm>…half…"},
        {"void norm<LayerNorm, float>(int)", "norm<LayerNorm>…float…"},
    };
    program program = start_program("cuda");
    for (size_t i = 0; i < KT_COUNT(names); i++)
        launch(&program, names[i][0], US);
    for (int i = 0; i < 1000; i++) {
        char name[200];
        snprintf(name, sizeof name,
                 i % 2 ? "void tile<%d>(int)" : "ééééééééééééééééééééééééé%dééééééééééééééééééééééééé", i);
        launch(&program, name, US);
    }
    const kt_analysis *analysis = analyse(&program);
    for (size_t i = 0; i < KT_COUNT(names); i++)
        assert_string_equal(row_named(analysis, names[i][0])->short_name, names[i][1]);
    kt_interner seen = {0};
    KT_EACH(row, &analysis->operations) {
        assert_in_range(strlen(row->short_name), 1, KT_SHORT_NAME_LIMIT);
        kt_intern(&seen, row->short_name, strlen(row->short_name));
    }
    assert_int_equal(seen.entries.count, 1000 + KT_COUNT(names));
    kt_interner_free(&seen);
    end_program(&program);
}

static void a_long_scope_keeps_its_end(void **state)
{
    (void)state;
    static const char *const names[][2] = {
        {"aten::item", "aten::item"},
        {"/opt/venv/lib/python3.12/site-packages/transformers/models/qwen2/modeling_qwen2.py(223): forward",
         "…/models/qwen2/modeling_qwen2.py(223): forward"},
        {"autograd::engine::evaluate_function: ScaledDotProductFlashAttentionBackward0",
         "autograd::engine:… ScaledDotProductFlashAttentionBackward0"},
    };
    kt_arena kept = {0};
    kt_workspace workspace;
    kt_workspace_init(&workspace, NULL);
    workspace.kept = &kept;
    for (size_t i = 0; i < KT_COUNT(names); i++)
        assert_string_equal(kt_shorten(&workspace, names[i][0]), names[i][1]);
    kt_workspace_free(&workspace);
    kt_arena_free(&kept);
}

static void operators_roll_up_with_their_shapes(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int i = 0; i < 3; i++) {
        int64_t start_ns = program.now_ns++;
        launch(&program, "opaque", MS);
        launch(&program, "opaque", MS);
        put(&program, program.thread, KT_EVENT_OPERATOR, "aten::mm", start_ns, program.now_ns,
            KT_FIELDS(KT_TEXT_FIELD(SHAPES, i ? "large" : "small"), KT_INTEGER_FIELD(OPERATIONS, 2e9)));
    }
    const kt_analysis *analysis = analyse(&program);
    assert_string_equal(analysis->families.items[0].name, "matrix product");
    assert_int_equal(analysis->operators.count, 2);
    assert_string_equal(analysis->operators.items[0].rollup.shapes, "large");
    assert_int_equal(analysis->operators.items[0].rollup.gpu_ns, 4 * MS);
    assert_near(analysis->operators.items[0].rollup.operations_per_second, 1e12, 1);
    end_program(&program);
}

static void gpu_scopes_nest_by_path_under_the_scope_of_their_submit(void **state)
{
    (void)state;
    program program = start_program("vulkan");
    uint32_t link = kt_trace_link(program.trace, 0, 1);
    kt_fields in_frame = KT_FIELDS(KT_TEXT_FIELD(PARENT, "frame"));
    put(&program, program.thread, KT_EVENT_RECORDING, "frame", 0, 9, NO_FIELDS)->link = link;
    put(&program, program.thread, KT_EVENT_HOST_SCOPE, "render", 10, 30, NO_FIELDS);
    put(&program, program.thread, KT_EVENT_LAUNCH_CALL, "submit", 11, 20, NO_FIELDS)->link = link;
    put(&program, program.thread, KT_EVENT_LAUNCH_CALL, "submit", 12, 19, NO_FIELDS);
    put(&program, program.queue, KT_EVENT_GPU_SCOPE, "frame", 100, 200, NO_FIELDS)->link = link;
    put(&program, program.queue, KT_EVENT_GPU_SCOPE, "shadows", 100, 130, in_frame)->link = link;
    put(&program, program.queue, KT_EVENT_GPU_SCOPE, "blur", 150, 170,
        KT_FIELDS(KT_TEXT_FIELD(PARENT, "frame\x1fpost")))
        ->link = link;
    kt_event *untimed = put(&program, program.queue, KT_EVENT_GPU_SCOPE, "post", 11, 11,
                            KT_FIELDS(KT_TEXT_FIELD(PARENT, "frame"), KT_TEXT_FIELD(REASON, "in a pass")));
    untimed->link = link;
    untimed->flags = KT_EVENT_UNTIMED;

    const kt_analysis *analysis = analyse(&program);
    assert_true(analysis->devices.items[0].uses_scopes);
    assert_int_equal(analysis->devices.items[0].whole.span_ns, 100);
    assert_int_equal(analysis->calls.items[0].time.count, 1);
    assert_int_equal(analysis->scopes.count, 5);
    assert_int_equal(node_named(analysis, "render")->gpu_ns, 100);
    const kt_scope_node *frame = node_named(analysis, "frame");
    assert_ptr_equal(frame->parent, node_named(analysis, "render"));
    assert_int_equal(frame->cpu_ns, 9);
    assert_int_equal(frame->self_gpu_ns, 50);
    const kt_scope_node *post = node_named(analysis, "blur")->parent;
    assert_int_equal(post->gpu_ns, KT_ABSENT);
    assert_string_equal(post->untimed_reason, "in a pass");
    end_program(&program);
}

static void the_autograd_thread_works_for_the_scope_that_waits(void **state)
{
    (void)state;
    program program = start_program("cuda");
    uint32_t main_thread = program.thread;
    launch(&program, "forward", MS);
    int64_t start_ns = program.now_ns++;
    program.thread = add_thread(&program, 2, "pt_autograd_0");
    launch(&program, "gradient", 3 * MS);
    program.thread = add_thread(&program, 3, "loader");
    launch(&program, "prefetch", 7 * MS);
    program.thread = main_thread;
    end_scope(&program, KT_EVENT_HOST_SCOPE, "backward", start_ns);
    assert_int_equal(node_named(analyse(&program), "backward")->gpu_ns, 3 * MS);
    end_program(&program);
}

static void the_tree_has_a_depth_limit(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int64_t depth = 0; depth < 100000; depth++)
        put(&program, program.thread, KT_EVENT_HOST_SCOPE, "recurse", depth, KT_SECOND - depth, NO_FIELDS);
    program.now_ns = MS;
    launch(&program, "leaf", MS);
    const kt_analysis *analysis = analyse(&program);
    assert_int_equal(analysis->scopes.count, KT_SCOPE_DEPTH_LIMIT);
    assert_int_equal(kt_array_last(&analysis->scopes)->count, 1);
    assert_int_equal(kt_array_last(&analysis->scopes)->gpu_ns, MS);
    end_program(&program);
}

static void memory_gives_the_worked_values(void **state)
{
    (void)state;
    static const int64_t changes[] = {1000, 500, -200, -800};
    program program = start_program("cuda");
    for (size_t i = 0; i < KT_COUNT(changes); i++)
        put(&program, program.thread, KT_EVENT_MEMORY, "", (int64_t)i, changes[i], NO_FIELDS);
    put(&program, program.thread, KT_EVENT_MEMORY, "staging", 9, 64, KT_FIELDS(KT_TEXT_FIELD(MEMORY, "pinned")));
    const kt_memory_summary *memory = analyse(&program)->memory.items;
    assert_int_equal(memory->allocated_bytes, 1500);
    assert_int_equal(memory->freed_bytes, 1000);
    assert_int_equal(memory->peak_bytes, 1500);
    assert_int_equal(memory->current_bytes, 500);
    assert_int_equal(memory->size_histogram[9], 1);
    assert_near(memory->timeline.items[2].value, 1300, 0);
    assert_string_equal(memory[1].live.items[0].tag, "staging");
    end_program(&program);
}

static void samples_describe_only_kernels_that_are_long_enough(void **state)
{
    (void)state;
    program program = start_program("cuda");
    launch(&program, "long", 100 * MS);
    launch(&program, "short", 150 * US);
    for (int64_t time_ns = 0; time_ns < 101 * MS; time_ns += 100 * US)
        put_counter(&program, KT_COUNTER_DRAM_RATE, time_ns, time_ns && time_ns < 100 * MS ? 2e12 : 7e12, NO_FIELDS);
    const kt_analysis *analysis = analyse_with(&program, (kt_analysis_options){.peak_bytes_per_second = 2.5e12});
    assert_near(row_named(analysis, "long")->efficiency.bandwidth_utilisation, 0.8, 1e-9);
    assert_int_equal(row_named(analysis, "long")->efficiency.sampled_count, 1);
    assert_true(isnan(row_named(analysis, "short")->efficiency.bytes_per_second));
    assert_int_equal(analysis->counters.items[0].count, 1010);
    assert_int_equal(analysis->counters.items[0].timeline.count, KT_SERIES_LIMIT);
    assert_near(analysis->counters.items[0].timeline.items[0].value, 7e12, 0);
    end_program(&program);
}

static void globs_match_whole_names(void **state)
{
    (void)state;
    assert_true(kt_glob_matches("*gemm*n", "sgemm_nn"));
    assert_true(kt_glob_matches("caf?", "café"));
    assert_true(kt_glob_matches("f(int\\*)", "f(int*)"));
    assert_false(kt_glob_matches("f(int\\*)", "f(int, int)"));
    assert_false(kt_glob_matches("gemm", "sgemm"));
    assert_false(kt_glob_matches("*a*a*a*a*a*a*a*a*b", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"));
}

static void xlas_names_give_the_phases(void **state)
{
    (void)state;
    static const char *const names[] = {"jit(step)/jvp(Dense_0)/dot_general",
                                        "jit(step)/transpose(jvp(Dense_0))/dot_general"};
    program program = start_program("cuda");
    for (int64_t i = 0; i < 2; i++) {
        launch(&program, "gemm_fusion", (i + 1) * MS);
        kt_event work = *kt_array_last(&program.trace->gpu);
        put(&program, program.queue, KT_EVENT_GPU_SCOPE, names[i], work.start_ns, work.end_ns, NO_FIELDS);
    }
    launch(&program, "loop_subtract_fusion", 300 * US);
    const kt_phases *phases = &analyse(&program)->phases;
    assert_int_equal(phases->gpu_ns[KT_PHASE_FORWARD], 1 * MS);
    assert_int_equal(phases->gpu_ns[KT_PHASE_BACKWARD], 2 * MS);
    assert_int_equal(phases->gpu_ns[KT_PHASE_OPTIMIZER], 300 * US);
    end_program(&program);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(three_launches_give_the_worked_statistics),
        cmocka_unit_test(samples_add_up_even_where_they_overlap),
        cmocka_unit_test(a_wait_on_a_running_kernel_is_the_kernels_time),
        cmocka_unit_test(a_wide_spread_is_flagged),
        cmocka_unit_test(each_kind_of_call_is_a_type_of_the_distribution),
        cmocka_unit_test(pool_efficiency_is_over_all_requests),
        cmocka_unit_test(short_names_say_what_differs_and_never_collide),
        cmocka_unit_test(a_long_scope_keeps_its_end),
        cmocka_unit_test(operators_roll_up_with_their_shapes),
        cmocka_unit_test(gpu_scopes_nest_by_path_under_the_scope_of_their_submit),
        cmocka_unit_test(the_autograd_thread_works_for_the_scope_that_waits),
        cmocka_unit_test(the_tree_has_a_depth_limit),
        cmocka_unit_test(memory_gives_the_worked_values),
        cmocka_unit_test(samples_describe_only_kernels_that_are_long_enough),
        cmocka_unit_test(globs_match_whole_names),
        cmocka_unit_test(xlas_names_give_the_phases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
