#include "planted.h"

program run(const char *api, workload *step, bool is_faulty, bool is_marked)
{
    program made = start_program(api);
    for (int i = 0; i < STEPS; i++) {
        step(&made, i, is_faulty);
        wait_for_gpu(&made);
        if (is_marked)
            end_frame(&made, "step");
    }
    analyse(&made);
    return made;
}

program check_prediction(const char *api, workload *step, const char *id)
{
    for (bool is_marked = false;; is_marked = true) {
        program slow = run(api, step, true, is_marked);
        program fixed = run(api, step, false, is_marked);
        int64_t saved_ns =
            slow.analysis->devices.items[0].whole.span_ns - fixed.analysis->devices.items[0].whole.span_ns;
        assert_true(slow.analysis->findings.count);
        assert_string_equal(slow.analysis->findings.items[0].id, id);
        assert_near(slow.analysis->findings.items[0].recoverable_ns, saved_ns, 0.16 * (double)saved_ns);
        assert_null(finding_named(fixed.analysis, id));
        end_program(&fixed);
        if (is_marked)
            return slow;
        end_program(&slow);
    }
}

static kt_field grid_fields[4];

kt_fields grid(int groups, int threads, int registers, int shared_bytes)
{
    grid_fields[0] = KT_INTEGER_FIELD(GROUPS_X, groups);
    grid_fields[1] = KT_INTEGER_FIELD(GROUP_SIZE_X, threads);
    grid_fields[2] = KT_INTEGER_FIELD(REGISTERS, registers);
    grid_fields[3] = KT_INTEGER_FIELD(SHARED_BYTES, shared_bytes);
    return (kt_fields){grid_fields, KT_COUNT(grid_fields)};
}
