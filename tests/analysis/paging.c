/* Findings about the page faults of unified memory. */
#include "planted.h"

static void migrate(program *program, bool is_upload, const char *cause, int64_t start_ns, int64_t bytes)
{
    uint32_t queue = add_queue(program, 100 + is_upload);
    put(program, queue, KT_EVENT_COPY, "migration", start_ns, start_ns + bytes / 25,
        KT_FIELDS(KT_TEXT_FIELD(DIRECTION, is_upload ? "host_to_device" : "device_to_host"),
                  KT_INTEGER_FIELD(BYTES, bytes), KT_TEXT_FIELD(MIGRATION, cause)));
}

/* A kernel faults on 25 MB and then computes for 4 ms, and the host takes a part back between steps. */
static void pages(program *program, int step, bool is_faulty)
{
    (void)step;
    if (is_faulty) {
        launch_as(program, KT_EVENT_KERNEL, "stencil", 14 * MS, grid(400, 256, 32, 0));
        for (int64_t i = 0; i < 50; i++)
            migrate(program, true, "fault", program->gpu_free_ns - 14 * MS + i * 200 * US + 180 * US, 500000);
    } else {
        call(program, KT_EVENT_COPY_CALL, "prefetch", CALL_NS);
        migrate(program, true, "prefetch", program->now_ns, 25000000);
        program->gpu_free_ns = program->now_ns + MS;
        launch_as(program, KT_EVENT_KERNEL, "stencil", 4 * MS, grid(400, 256, 32, 0));
    }
    wait_for_gpu(program);
    migrate(program, false, "fault", program->now_ns + 100 * US, 500000);
    program->now_ns += 300 * US;
    launch(program, "update", MS);
}

static void a_prefetch_saves_the_faults_but_not_the_transfer(void **state)
{
    (void)state;
    program slow = check_prediction("cuda", pages, "page_faults");
    const kt_finding *found = slow.analysis->findings.items;
    assert_near(found->recoverable_ns, STEPS * 9 * MS, MS);
    assert_int_equal(evidence_named(found, "migrated_bytes")->integer, STEPS * 25000000);
    assert_contains(found->summary, "stencil waits for 477 MiB of unified memory");
    assert_null(finding_named(slow.analysis, "exposed_copy"));
    assert_int_equal(slow.analysis->devices.items[0].steady.idle_by_cause[KT_CAUSE_UNKNOWN], 0);
    end_program(&slow);
}

/* Each of a kernel's 1,000 small pieces takes 3 µs, 164 ns of it for its bytes. The host then faults on ten pages. */
static void pages_in_small_pieces(program *program, int step, bool is_faulty)
{
    (void)step, (void)is_faulty;
    launch_as(program, KT_EVENT_KERNEL, "stencil", 10 * MS, grid(400, 256, 32, 0));
    for (int64_t i = 0, start_ns = program->gpu_free_ns - 10 * MS; i < 1000; i++)
        put(program, add_queue(program, 101), KT_EVENT_COPY, "migration", start_ns + i * 10 * US + 7 * US,
            start_ns + (i + 1) * 10 * US,
            KT_FIELDS(KT_TEXT_FIELD(DIRECTION, "host_to_device"), KT_INTEGER_FIELD(BYTES, i ? 4096 : 300000),
                      KT_TEXT_FIELD(MIGRATION, "fault")));
    wait_for_gpu(program);
    for (int i = 0; i < 10; i++, program->now_ns += 300 * US)
        migrate(program, false, "fault", program->now_ns + 100 * US, 500000);
}

static void the_cost_of_tracing_migrations_is_in_no_saving(void **state)
{
    (void)state;
    program made = run("cuda", pages_in_small_pieces, true, true);
    const kt_finding *found = finding_named(made.analysis, "page_faults");
    assert_int_equal(evidence_named(found, "tracing_ns")->integer, STEPS * (3 * MS - 164 * US));
    assert_near(found->recoverable_ns, STEPS * 7 * MS, MS);
    assert_contains(finding_named(made.analysis, "host_bound")->advice, "faults on unified memory");
    assert_int_equal(made.analysis->trust.unlinked, 0);
    end_program(&made);
}

/* It computes for all its time in either case, and the pages come meanwhile. */
static void pages_unhindered(program *program, int step, bool is_faulty)
{
    launch(program, "stencil", 10 * MS);
    for (int64_t i = 0; is_faulty && step % 2 && i < 50; i++)
        migrate(program, true, "fault", program->gpu_free_ns - 10 * MS + i * 200 * US + 180 * US, 500000);
}

static void faults_that_cost_a_kernel_nothing_are_no_finding(void **state)
{
    (void)state;
    program made = run("cuda", pages_unhindered, true, true);
    assert_null(finding_named(made.analysis, "page_faults"));
    end_program(&made);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prefetch_saves_the_faults_but_not_the_transfer),
        cmocka_unit_test(the_cost_of_tracing_migrations_is_in_no_saving),
        cmocka_unit_test(faults_that_cost_a_kernel_nothing_are_no_finding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
