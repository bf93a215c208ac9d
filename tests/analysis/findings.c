/* Each rule on a workload with its fault planted, and on the twin that has it fixed. */
#include "planted.h"

#include <string.h>

static void loads_data(program *program, int step, bool is_faulty)
{
    (void)step;
    static const char *const parts[] = {"read", "decode", "resize"};
    int64_t start_ns = program->now_ns;
    for (size_t i = 0; is_faulty && i < KT_COUNT(parts); i++)
        call(program, KT_EVENT_HOST_SCOPE, parts[i], MS);
    if (is_faulty)
        end_scope(program, KT_EVENT_HOST_SCOPE, "load", start_ns);
    launch(program, "train", 4 * MS);
}

static void host_code_is_named(void **state)
{
    (void)state;
    program slow = check_prediction("cuda", loads_data, "host_bound");
    assert_string_equal(slow.analysis->findings.items[0].responsible, "load");
    assert_int_equal(slow.analysis->findings.items[0].severity, KT_SEVERITY_HIGH);
    assert_int_equal(node_named(slow.analysis, "decode")->idle_ns, (STEPS - 1) * MS);
    assert_string_equal(slow.analysis->verdict,
                        "The GPU was idle 43% of the time. Host code in load keeps the GPU waiting 20 times; "
                        "moving that code off the launching thread should save about 60.0 ms of 140 ms.");
    end_program(&slow);
}

static void thinks_between_kernels(program *program, int step, bool is_faulty)
{
    (void)step;
    launch(program, "first", MS);
    program->now_ns += is_faulty ? 3 * MS : 0;
    launch(program, "second", MS);
}

static void unmarked_host_code_is_placed_between_its_kernels(void **state)
{
    (void)state;
    program slow = check_prediction("cuda", thinks_between_kernels, "host_bound");
    assert_contains(slow.analysis->verdict, "between first and second");
    assert_contains(slow.analysis->findings.items[0].advice, "NVTX");
    assert_int_equal(slow.analysis->findings.items[0].example.end_ns -
                         slow.analysis->findings.items[0].example.start_ns,
                     2 * MS + CALL_NS);
    end_program(&slow);
}

static void reads_back(program *program, int step, bool is_faulty)
{
    (void)step;
    for (int i = 0; i < 50; i++) {
        program->now_ns += 20 * US;
        launch(program, "sum", 40 * US);
        if (!is_faulty)
            continue;
        int64_t start_ns = program->now_ns++;
        copy(program, "device_to_host", 4, false, 2 * US);
        wait_for_gpu(program);
        end_scope(program, KT_EVENT_OPERATOR, "item", start_ns);
    }
    launch(program, "update", 10 * US);
}

static void read_backs_drain_the_queue(void **state)
{
    (void)state;
    program slow = check_prediction("cuda", reads_back, "sync_stall");
    assert_contains(slow.analysis->verdict, "1,000 read-backs in item drain the queue");
    end_program(&slow);
}

static void waits_after_each_submit(program *program, int step, bool is_faulty)
{
    (void)step;
    for (int i = 0; i < 8; i++) {
        program->now_ns += 400 * US;
        launch_as(program, KT_EVENT_BATCH, "commands", 600 * US, NO_FIELDS);
        if (is_faulty)
            wait_for_gpu(program);
    }
}

static void many_waits_in_a_frame_are_to_blame_for_the_host_code_between_them(void **state)
{
    (void)state;
    program slow = run("vulkan", waits_after_each_submit, true, true);
    program fixed = run("vulkan", waits_after_each_submit, false, true);
    int64_t saved_ns = slow.analysis->devices.items[0].whole.span_ns - fixed.analysis->devices.items[0].whole.span_ns;
    assert_string_equal(slow.analysis->findings.items[0].id, "sync_stall");
    assert_near(slow.analysis->findings.items[0].recoverable_ns, saved_ns, 0.2 * (double)saved_ns);
    assert_contains(slow.analysis->findings.items[0].advice, "vkQueueWaitIdle");
    end_program(&slow);
    end_program(&fixed);
}

static void launches_tiny_kernels(program *program, int step, bool is_faulty)
{
    (void)step;
    for (int i = 0; is_faulty && i < 200; i++) {
        program->now_ns += 10 * US;
        launch(program, "tiny", US);
    }
    if (!is_faulty)
        launch(program, "fused", 200 * US);
    launch(program, "large", 4 * MS);
}

static void tiny_kernels_are_not_blamed_on_the_wait_before_them(void **state)
{
    (void)state;
    program slow = check_prediction("cuda", launches_tiny_kernels, "launch_bound");
    assert_int_equal(evidence_named(slow.analysis->findings.items, "median_operation_ns")->integer, US);
    assert_contains(slow.analysis->findings.items[0].advice, "CUDA graph");
    assert_contains(slow.analysis->findings.items[0].advice, "batch size");
    end_program(&slow);
}

static void churns_memory(program *program, int step, bool is_faulty)
{
    (void)step;
    if (is_faulty)
        call(program, KT_EVENT_ALLOCATION_CALL, "allocate", 500 * US);
    program->now_ns += 20 * US;
    launch(program, "work", 2 * MS);
    if (is_faulty) {
        wait_in(program, KT_EVENT_ALLOCATION_CALL, "free");
        kt_array_last(&program->trace->host)->end_ns = program->now_ns += 900 * US;
    }
}

static void allocation_holds_the_gpu_up(void **state)
{
    (void)state;
    program slow = check_prediction("opencl", churns_memory, "allocation");
    assert_string_equal(slow.analysis->findings.items[0].responsible, "free");
    assert_contains(slow.analysis->findings.items[0].advice, "clCreateBuffer");
    end_program(&slow);
}

static void compiles_unseen(program *program, int step, bool is_faulty)
{
    (void)step;
    if (is_faulty) {
        program->now_ns += 30 * MS;
        call(program, KT_EVENT_MODULE_LOAD_CALL, "load module", 200 * US);
    }
    launch(program, "work", 2 * MS);
}

static void compiles_on_another_thread(program *program, int step, bool is_faulty)
{
    (void)step;
    if (is_faulty) {
        put(program, add_thread(program, 2, "worker"), KT_EVENT_COMPILE_CALL, "build", program->now_ns,
            program->now_ns + 5 * MS, NO_FIELDS);
        program->now_ns += 5 * MS;
    }
    launch(program, "work", 2 * MS);
}

static void compilation_is_found_wherever_it_runs(void **state)
{
    (void)state;
    program unseen = check_prediction("cuda", compiles_unseen, "compilation");
    program elsewhere = check_prediction("vulkan", compiles_on_another_thread, "compilation");
    assert_contains(elsewhere.analysis->findings.items[0].advice, "VkPipelineCache");
    end_program(&unseen);
    end_program(&elsewhere);
}

static void uploads(program *program, int step, bool is_faulty)
{
    (void)step;
    copy(program, "host_to_device", 100000000, is_faulty, is_faulty ? 10 * MS : 3 * MS);
    launch(program, "work", 2 * MS);
}

static void pinning_leaves_the_copy_exposed(void **state)
{
    (void)state;
    program slow = check_prediction("cuda", uploads, "pageable_copy");
    assert_near(evidence_named(slow.analysis->findings.items, "pageable_bytes_per_second")->real, 10e9, 1);
    assert_near(evidence_named(slow.analysis->findings.items, "assumed_pinned_bytes_per_second")->real, 40e9, 1);
    program pinned = run("cuda", uploads, false, true);
    assert_string_equal(pinned.analysis->findings.items[0].id, "exposed_copy");
    assert_near(pinned.analysis->findings.items[0].recoverable_ns, STEPS * 2 * MS, MS);
    end_program(&slow);
    end_program(&pinned);
}

static void communicates(program *program, int step, bool is_faulty)
{
    (void)step;
    launch(program, "work", 4 * MS);
    if (is_faulty)
        launch_as(program, KT_EVENT_COMMUNICATION, "allreduce", 3 * MS, NO_FIELDS);
    else
        put(program, add_queue(program, 2), KT_EVENT_COMMUNICATION, "allreduce", program->now_ns,
            program->now_ns + 3 * MS, NO_FIELDS);
}

static void communication_counts_only_where_nothing_hides_it(void **state)
{
    (void)state;
    program slow = check_prediction("cuda", communicates, "exposed_communication");
    assert_int_equal(slow.analysis->findings.items[0].recoverable_ns, STEPS * (3 * MS + BETWEEN_NS));
    end_program(&slow);
}

static void runs_a_narrow_grid(program *program, int step, bool is_faulty)
{
    (void)step;
    launch_as(program, KT_EVENT_KERNEL, "relax", is_faulty ? 5 * MS : MS / 2, grid(is_faulty ? 10 : 1000, 1024, 32, 0));
}

static void a_small_grid_leaves_multiprocessors_unused(void **state)
{
    (void)state;
    program slow = check_prediction("cuda", runs_a_narrow_grid, "small_grid");
    assert_contains(slow.analysis->verdict, "relax runs only 10 workgroups of 1,024 threads on 100 multiprocessors");
    end_program(&slow);
}

static void hides_a_narrow_grid(program *program, int step, bool is_host_slow)
{
    (void)step;
    launch_as(program, KT_EVENT_KERNEL, "relax", 2 * MS, grid(10, 1024, 32, 0));
    if (!is_host_slow)
        put(program, add_queue(program, 2), KT_EVENT_KERNEL, "wide", program->now_ns, program->gpu_free_ns,
            grid(1000, 256, 32, 0));
    program->now_ns += is_host_slow ? 3 * MS : 0;
}

static void a_small_grid_costs_nothing_beside_other_work_or_a_slower_host(void **state)
{
    (void)state;
    program overlapped = run("cuda", hides_a_narrow_grid, false, true);
    program late = run("cuda", hides_a_narrow_grid, true, true);
    assert_string_equal(overlapped.analysis->findings.items[0].id, "gpu_bound");
    assert_null(finding_named(overlapped.analysis, "small_grid"));
    assert_string_equal(late.analysis->findings.items[0].id, "host_bound");
    end_program(&overlapped);
    end_program(&late);
}

static void hoards_shared_memory(program *program, int step, bool is_faulty)
{
    (void)step;
    launch_as(program, KT_EVENT_KERNEL, "stencil", is_faulty ? 4 * MS : MS,
              grid(5000, 128, 32, is_faulty ? 150 << 10 : 0));
}

static void multiplies_matrices(program *program, int step, bool is_known_by_name)
{
    (void)step;
    launch_as(program, KT_EVENT_KERNEL, is_known_by_name ? "sgemm" : "k", 4 * MS,
              grid(5000, 128, is_known_by_name ? 64 : 232, 150 << 10));
}

static void low_occupancy_spares_tiled_kernels(void **state)
{
    (void)state;
    program slow = check_prediction("cuda", hoards_shared_memory, "low_occupancy");
    assert_near(evidence_named(slow.analysis->findings.items, "occupancy")->real, 0.0625, 0);
    assert_contains(slow.analysis->findings.items[0].advice, "less shared memory");
    end_program(&slow);
    for (int is_known_by_name = 0; is_known_by_name < 2; is_known_by_name++) {
        program tuned = run("cuda", multiplies_matrices, is_known_by_name, true);
        assert_int_equal(tuned.analysis->findings.count, 1); /* nor is its host's wait a fault */
        assert_string_equal(tuned.analysis->findings.items[0].id, "gpu_bound");
        end_program(&tuned);
    }
}

static void collects_garbage(program *program, int step, bool is_faulty)
{
    if (is_faulty && (step == 8 || step == 15))
        call(program, KT_EVENT_HOST_SCOPE, "collect", 9 * MS);
    launch(program, "draw", 4 * MS);
}

static void rebuilds_now_and_then(program *program, int step, bool is_faulty)
{
    launch(program, "shadows", is_faulty && (step == 8 || step == 15) ? 10 * MS : MS);
    launch(program, "draw", 4 * MS);
}

static void spikes_say_what_differed(void **state)
{
    (void)state;
    program host = check_prediction("vulkan", collects_garbage, "spikes");
    assert_string_equal(host.analysis->findings.items[0].responsible, "collect");
    assert_null(finding_named(host.analysis, "host_bound"));
    program gpu = check_prediction("vulkan", rebuilds_now_and_then, "spikes");
    assert_contains(gpu.analysis->verdict,
                    "2 of 20 steps took far longer than the usual 5.01 ms, with 9.00 ms more in shadows");
    end_program(&host);
    end_program(&gpu);
}

static void without_frames_a_spike_is_a_slow_operation(void **state)
{
    (void)state;
    program program = start_program("cuda");
    for (int i = 0; i < 100; i++)
        launch(&program, "lookup", i == 60 ? 51 * MS : MS);
    assert_int_equal(finding_named(analyse(&program), "spikes")->recoverable_ns, 50 * MS);
    end_program(&program);
}

static void under_vsync_nothing_else_is_worth_fixing(void **state)
{
    (void)state;
    program program = start_program("vulkan");
    for (int64_t frame = 1; frame <= 60; frame++) {
        program.now_ns += 3 * MS;
        launch_as(&program, KT_EVENT_PASS, "scene", 2 * MS, NO_FIELDS);
        call(&program, KT_EVENT_PRESENT_CALL, "present", frame * KT_SECOND / 60 - program.now_ns);
        end_frame(&program, "present");
    }
    const kt_analysis *analysis = analyse(&program);
    assert_string_equal(analysis->findings.items[0].id, "present_bound");
    assert_in_range(finding_named(analysis, "host_bound")->recoverable_ns, 0,
                    6 * MS); /* the first frame and the last */
    assert_string_equal(analysis->plan.items[1].id, "host_bound");
    assert_int_equal(evidence_named(finding_named(analysis, "present_bound"), "refreshes_per_second")->integer, 60);
    assert_int_equal(analysis->frames.host.p50_ns, 3 * MS + CALL_NS);
    end_program(&program);
}

static void keeps_memory(program *program, int step, bool is_faulty)
{
    uint32_t link = kt_trace_link(program->trace, 1, (uint64_t)step);
    put(program, program->counters, KT_EVENT_MEMORY, "history", program->now_ns, 50 << 20, NO_FIELDS)->link = link;
    launch(program, "work", 4 * MS);
    /* A cache fills up in the first steps, and then stays as it is. */
    if (!is_faulty && step > 5)
        put(program, program->counters, KT_EVENT_MEMORY, "", program->now_ns, -(50 << 20), NO_FIELDS)->link = link;
}

static void a_leak_is_never_left_out(void **state)
{
    (void)state;
    program leaky = run("cuda", keeps_memory, true, true);
    program cached = run("cuda", keeps_memory, false, true);
    const kt_finding *leak = finding_named(leaky.analysis, "leak");
    assert_near(evidence_named(leak, "growth_per_frame_bytes")->integer, 50 << 20, 5 << 20);
    assert_string_equal(leak->responsible, "history");
    assert_int_equal(leak->recoverable_ns, KT_ABSENT);
    assert_int_equal(evidence_named(finding_named(leaky.analysis, "memory_pressure"), "peak_bytes")->integer,
                     1000 << 20);
    assert_contains(finding_named(leaky.analysis, "memory_pressure")->summary, "is `history`");
    assert_int_equal(cached.analysis->findings.count, 1);
    end_program(&leaky);
    end_program(&cached);
}

static bool leaks_by_counter(const char *counter)
{
    program program = start_program("cuda");
    kt_trace_add_device(program.trace, program.trace->devices.items[0], KT_FIELDS(KT_TEXT_FIELD(RECORDER, "cupti")));
    for (int step = 0; step < 30; step++) {
        put_counter(&program, counter, program.now_ns, (step + 1) << 20, NO_FIELDS);
        launch(&program, "work", 4 * MS);
        wait_for_gpu(&program);
        end_frame(&program, "step");
    }
    bool leaks = finding_named(analyse(&program), "leak");
    end_program(&program);
    return leaks;
}

static void another_process_that_grows_is_no_leak(void **state)
{
    (void)state;
    assert_true(leaks_by_counter(KT_COUNTER_PROCESS_MEMORY));
    assert_false(leaks_by_counter(KT_COUNTER_MEMORY_USED));
}

static void element_wise_work_calls_for_fusion(void **state)
{
    (void)state;
    program program = start_program("cuda");
    launch(&program, "sgemm", 3 * MS);
    launch(&program, "void elementwise_kernel<Add>(int)", 2 * MS);
    launch(&program, "void elementwise_kernel<Mul>(int)", 2 * MS);
    const kt_finding *finding = finding_named(analyse(&program), "gpu_bound");
    assert_contains(finding->summary, "sgemm takes 43% of it, and all element-wise work 57%");
    assert_contains(finding->advice, "Fuse");
    end_program(&program);
}

static void workgroup_size_and_layout_are_advised_only_on_evidence(void **state)
{
    (void)state;
    static const struct {
        int threads, bytes;
        const char *advice;
    } cases[] = {
        {40, 500000000, "workgroup size of blur, 40, leaves lanes unused: make it a multiple of 32"},
        {64, 100000000, "reaches 10% of the bandwidth: lay the data out"},
        {64, 500000000, "Make blur cheaper"},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++) {
        program program = start_program("vulkan");
        launch_as(&program, KT_EVENT_DISPATCH, "blur", MS,
                  KT_FIELDS(KT_INTEGER_FIELD(GROUPS_X, 5000), KT_INTEGER_FIELD(GROUP_SIZE_X, cases[i].threads),
                            KT_INTEGER_FIELD(BYTES_READ, cases[i].bytes), KT_INTEGER_FIELD(OPERATIONS, 1e6)));
        kt_analysis_options peaks = {.peak_bytes_per_second = 1e12, .peak_operations_per_second = 5e12};
        assert_contains(finding_named(analyse_with(&program, peaks), "gpu_bound")->advice, cases[i].advice);
        end_program(&program);
    }
}

static void ceilings_need_peaks(void **state)
{
    (void)state;
    program program = start_program("vulkan");
    launch_as(&program, KT_EVENT_DISPATCH, "stream", MS,
              KT_FIELDS(KT_INTEGER_FIELD(BYTES_READ, 9e8), KT_INTEGER_FIELD(OPERATIONS, 4.5e8)));
    launch_as(&program, KT_EVENT_DISPATCH, "crunch", MS,
              KT_FIELDS(KT_INTEGER_FIELD(BYTES_READ, 4e8), KT_INTEGER_FIELD(OPERATIONS, 4e9)));
    assert_int_equal(analyse(&program)->findings.count, 1);
    assert_contains(program.analysis->totals.efficiency_note, "kerntime peaks");

    const kt_analysis *analysis = analyse_with(
        &program, (kt_analysis_options){.peak_bytes_per_second = 1e12, .peak_operations_per_second = 5e12});
    assert_string_equal(finding_named(analysis, "memory_bound")->responsible, "stream");
    assert_contains(finding_named(analysis, "memory_bound")->advice, "shared memory");
    assert_string_equal(finding_named(analysis, "compute_bound")->responsible, "crunch");
    assert_int_equal(row_named(analysis, "stream")->efficiency.bound, KT_BOUND_MEMORY);
    assert_near(row_named(analysis, "stream")->efficiency.attainable_operations_per_second, 500e9, 1);
    assert_int_equal(row_named(analysis, "crunch")->efficiency.bound, KT_BOUND_COMPUTE);
    assert_near(row_named(analysis, "crunch")->efficiency.attainable_operations_per_second, 5000e9, 1);
    assert_near(analysis->totals.bandwidth_utilisation, 0.65, 1e-9);
    assert_null(analysis->totals.efficiency_note);
    assert_contains(finding_named(analysis, "memory_bound")->summary, "90% of the device's bandwidth.");

    analysis = analyse_with(&program, (kt_analysis_options){.peak_bytes_per_second = 6e11});
    assert_contains(finding_named(analysis, "memory_bound")->summary, "150% of the device's bandwidth, so a cache");
    end_program(&program);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_code_is_named),
        cmocka_unit_test(unmarked_host_code_is_placed_between_its_kernels),
        cmocka_unit_test(read_backs_drain_the_queue),
        cmocka_unit_test(many_waits_in_a_frame_are_to_blame_for_the_host_code_between_them),
        cmocka_unit_test(tiny_kernels_are_not_blamed_on_the_wait_before_them),
        cmocka_unit_test(allocation_holds_the_gpu_up),
        cmocka_unit_test(compilation_is_found_wherever_it_runs),
        cmocka_unit_test(pinning_leaves_the_copy_exposed),
        cmocka_unit_test(communication_counts_only_where_nothing_hides_it),
        cmocka_unit_test(a_small_grid_leaves_multiprocessors_unused),
        cmocka_unit_test(a_small_grid_costs_nothing_beside_other_work_or_a_slower_host),
        cmocka_unit_test(low_occupancy_spares_tiled_kernels),
        cmocka_unit_test(spikes_say_what_differed),
        cmocka_unit_test(without_frames_a_spike_is_a_slow_operation),
        cmocka_unit_test(under_vsync_nothing_else_is_worth_fixing),
        cmocka_unit_test(a_leak_is_never_left_out),
        cmocka_unit_test(another_process_that_grows_is_no_leak),
        cmocka_unit_test(element_wise_work_calls_for_fusion),
        cmocka_unit_test(workgroup_size_and_layout_are_advised_only_on_evidence),
        cmocka_unit_test(ceilings_need_peaks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
