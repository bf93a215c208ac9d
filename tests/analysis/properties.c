/* What must hold on any timeline, however senseless. */
#include "program.h"

#include <stdlib.h>
#include <string.h>

static int64_t any_below(uint64_t *seed, int64_t limit)
{
    return (int64_t)test_random(seed, (uint64_t)limit);
}

/* From 0 to the limit, with every order of magnitude about as likely. */
static int64_t any_length(uint64_t *seed, int64_t limit)
{
    return any_below(seed, limit) >> any_below(seed, 64 - __builtin_clzll((uint64_t)limit));
}

static void put_anything(program *program, uint64_t *seed, int64_t reach_ns)
{
    static const char *const names[] = {"",
                                        "a",
                                        "b",
                                        "present",
                                        "autograd::engine",
                                        KT_COUNTER_THROTTLED,
                                        KT_COUNTER_MEMORY_USED,
                                        KT_COUNTER_DRAM_RATE};
    static const char *const directions[] = {"device_to_host", "host_to_device", "device_to_device"};
    kt_event_kind kind;
    do
        kind = (kt_event_kind)any_below(seed, any_below(seed, 3) ? KT_EVENT_KIND_LIMIT : KT_EVENT_HOST_SCOPE);
    while (!kt_event_kind_name(kind) || (kind == KT_EVENT_WINDOW && any_below(seed, 4)));
    uint64_t id = test_random(seed, 3);
    uint32_t track = kt_is_on_gpu(kind)  ? add_queue(program, id)
                     : kt_has_span(kind) ? add_thread(program, id, NULL)
                                         : program->counters;
    int64_t start_ns = any_below(seed, 2 * reach_ns) - reach_ns;
    int64_t length_ns = any_length(seed, reach_ns);
    kt_field fields[] = {
        KT_INTEGER_FIELD(BYTES, any_length(seed, INT64_MAX)),
        KT_INTEGER_FIELD(PAGEABLE, id & 1),
        KT_TEXT_FIELD(DIRECTION, directions[id]),
        KT_INTEGER_FIELD(GROUPS_X, any_length(seed, 1000)),
        KT_INTEGER_FIELD(GROUP_SIZE_X, any_length(seed, 2000)),
        KT_INTEGER_FIELD(SHARED_BYTES, any_length(seed, 1 << 20)),
        KT_TEXT_FIELD(PARENT, id ? "a\x1f\x1f"
                                   "b"
                                 : "a"),
        KT_TEXT_FIELD(TYPE, names[id]),
    };
    kt_event *event = put(program, track, kind, names[any_below(seed, KT_COUNT(names))], start_ns,
                          kt_has_span(kind) ? KT_MIN(start_ns + length_ns, KT_TIME_LIMIT_NS)
                          : id              ? length_ns
                                            : -length_ns,
                          (kt_fields){fields, test_random(seed, KT_COUNT(fields) + 1)});
    event->link = any_below(seed, 4) ? kt_trace_link(program->trace, 1, test_random(seed, 20)) : 0;
    event->flags = any_below(seed, 10) ? 0 : any_below(seed, 4) & 3;
}

static void do_anything(program *program, uint64_t *seed)
{
    static const char *const names[] = {"a", "b", "c"};
    int64_t length_ns = any_length(seed, 20 * MS);
    switch (any_below(seed, 9)) {
    case 0:
        program->now_ns += length_ns;
        break;
    case 1:
        wait_for_gpu(program);
        break;
    case 2:
        call(program, (kt_event_kind)(KT_EVENT_LAUNCH_CALL + any_below(seed, 10)), "call", length_ns);
        break;
    case 3:
        copy(program, any_below(seed, 2) ? "device_to_host" : "host_to_device", length_ns, any_below(seed, 2),
             length_ns);
        break;
    case 4:
        end_frame(program, "frame");
        break;
    case 5:
        end_scope(program, KT_EVENT_HOST_SCOPE, names[any_below(seed, 3)], program->now_ns - length_ns);
        break;
    default:
        launch_as(program, KT_EVENT_KERNEL, names[any_below(seed, 3)], length_ns,
                  KT_FIELDS(KT_INTEGER_FIELD(GROUPS_X, any_length(seed, 1000))));
    }
}

static void check_breakdown(const kt_breakdown *parts)
{
    int64_t idle_ns = 0;
    for (size_t cause = 0; cause < KT_CAUSE_COUNT; cause++) {
        assert_true(parts->idle_by_cause[cause] >= 0);
        idle_ns += parts->idle_by_cause[cause];
    }
    assert_true(parts->compute_ns >= 0 && parts->exposed_copy_ns >= 0 && parts->exposed_communication_ns >= 0);
    assert_int_equal(parts->compute_ns + parts->exposed_copy_ns + parts->exposed_communication_ns, parts->busy_ns);
    assert_int_equal(parts->busy_ns + parts->idle_ns, parts->span_ns);
    assert_int_equal(idle_ns, parts->idle_ns);
}

static void check_findings(const kt_analysis *analysis)
{
    int64_t path_ns = 0;
    for (size_t kind = 0; kind < KT_PATH_KIND_COUNT; kind++) {
        assert_true(analysis->critical_path.by_kind_ns[kind] >= 0);
        path_ns += analysis->critical_path.by_kind_ns[kind];
    }
    assert_int_equal(path_ns, analysis->critical_path.length_ns);

    int64_t last_ns = path_ns;
    KT_EACH(finding, &analysis->findings) {
        assert_true(*finding->summary && *finding->advice && finding->evidence.count);
        assert_null(strstr(finding->summary, "nan"));
        if (finding->recoverable_ns == KT_ABSENT || finding->opens_plan)
            continue;
        assert_in_range(finding->recoverable_ns, 0, last_ns);
        last_ns = finding->recoverable_ns;
    }
    last_ns = 0;
    KT_EACH(row, &analysis->plan) {
        assert_non_null(finding_named(analysis, row->id));
        assert_in_range(row->recoverable_ns, last_ns, path_ns);
        last_ns = row->recoverable_ns;
    }
}

static void check(const kt_analysis *analysis)
{
    KT_EACH(device, &analysis->devices) {
        check_breakdown(&device->whole);
        check_breakdown(&device->steady);
        assert_true(device->steady.busy_ns <= device->whole.busy_ns);
    }
    check_findings(analysis);
    double percent = 0;
    KT_EACH(share, &analysis->bottleneck.distribution)
        percent += share->percent;
    if (analysis->bottleneck.primary && analysis->bottleneck.total_runtime_ns < INT64_MAX)
        assert_near(percent, 100, 1e-6);
    KT_EACH(row, &analysis->operations)
        assert_in_range(row->self_ns, 0, row->time.total_ns);
    KT_EACH(node, &analysis->scopes)
        assert_true((node->self_cpu_ns >= 0 || node->self_cpu_ns == KT_ABSENT) &&
                    (node->self_gpu_ns >= 0 || node->self_gpu_ns == KT_ABSENT));
}

static void check_with_options(program *program, uint64_t *seed)
{
    check(analyse(program));
    int64_t length_ns = program->trace->end_ns - program->trace->start_ns;
    kt_analysis_options options = {.from_ns = any_below(seed, length_ns / 2 + 1),
                                   .within = any_below(seed, 2) ? "a" : NULL,
                                   .filter = any_below(seed, 2) ? "b" : NULL};
    options.to_ns = options.from_ns + any_below(seed, length_ns / 2 + 1);
    kt_analysis *narrowed;
    if (kt_analyse(program->trace, &options, &narrowed) == KT_OK)
        check(narrowed);
    kt_analysis_destroy(narrowed);
}

static void the_parts_add_up_in_random_programs(void **state)
{
    (void)state;
    for (uint64_t seed = 0, round = 0; round < 500; round++) {
        program program = start_program("cuda");
        for (int64_t left = any_below(&seed, 300); left; left--)
            do_anything(&program, &seed);
        check_with_options(&program, &seed);
        end_program(&program);
    }
}

static void the_parts_add_up_in_random_events(void **state)
{
    (void)state;
    static const int64_t reaches_ns[] = {20, KT_SECOND, KT_TIME_LIMIT_NS};
    for (uint64_t seed = 1 << 30, round = 0; round < 1500; round++) {
        program program = start_program("vulkan");
        for (int64_t left = any_below(&seed, 200); left; left--)
            put_anything(&program, &seed, reaches_ns[round % KT_COUNT(reaches_ns)]);
        check_with_options(&program, &seed);
        end_program(&program);
    }
}

static void a_wait_may_have_sent_work_that_is_not_selected(void **state)
{
    (void)state;
    program program = start_program("opengl");
    for (uint64_t frame = 1; frame <= 3; frame++) {
        uint32_t link = kt_trace_link(program.trace, 1, frame);
        int64_t now_ns = program.now_ns;
        put(&program, program.thread, KT_EVENT_SYNC_CALL, "wait", now_ns, now_ns + US, NO_FIELDS)->link = link;
        put(&program, program.queue, KT_EVENT_KERNEL, "a", now_ns + 9 * MS, now_ns + 10 * MS, NO_FIELDS)->link = link;
        program.now_ns += MS;
        end_frame(&program, "frame");
    }
    const kt_analysis *analysis = analyse_with(&program, (kt_analysis_options){.to_ns = 3 * MS});
    assert_int_equal(analysis->devices.count, 0);
    end_program(&program);
}

static void busy_time_is_what_counting_each_nanosecond_gives(void **state)
{
    (void)state;
    enum {
        LENGTH = 300
    };
    for (uint64_t seed = 1 << 20, round = 0; round < 300; round++) {
        program program = start_program("vulkan");
        uint32_t running[LENGTH] = {0};
        for (int i = 0; i < 12; i++) {
            kt_event_kind kind = (kt_event_kind)(1 + any_below(&seed, KT_EVENT_BATCH));
            int64_t start_ns = any_below(&seed, LENGTH - 40);
            const kt_event *event = put(&program, add_queue(&program, test_random(&seed, 2)), kind, "", start_ns,
                                        start_ns + any_below(&seed, 40), NO_FIELDS);
            for (int64_t time_ns = start_ns; time_ns < event->end_ns; time_ns++)
                running[time_ns] |= 1U << kind;
        }
        int64_t busy_ns = 0;
        int64_t communication_ns = 0;
        int64_t copy_ns = 0;
        for (size_t i = 0; i < LENGTH; i++) {
            uint32_t exposed = running[i] & ((1U << KT_EVENT_COPY) - 1) ? 0 : running[i];
            busy_ns += running[i] != 0;
            communication_ns += (exposed & 1U << KT_EVENT_COMMUNICATION) != 0;
            copy_ns +=
                !(exposed & 1U << KT_EVENT_COMMUNICATION) && exposed & (1U << KT_EVENT_COPY | 1U << KT_EVENT_FILL);
        }
        const kt_breakdown *whole = &analyse(&program)->devices.items[0].whole;
        assert_int_equal(whole->span_ns, program.trace->end_ns - program.trace->start_ns);
        assert_int_equal(whole->busy_ns, busy_ns);
        assert_int_equal(whole->exposed_communication_ns, communication_ns);
        assert_int_equal(whole->exposed_copy_ns, copy_ns);
        end_program(&program);
    }
}

static int ascending(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static void percentiles_are_nearest_rank(void **state)
{
    (void)state;
    static int64_t values[5000];
    for (uint64_t seed = 5, count = 1; count <= KT_COUNT(values); count += count < 400 ? 1 : 31) {
        int64_t offset = count % 2 ? 0 : INT64_C(1) << count % 50; /* which crowds them into one bucket */
        for (size_t i = 0; i < count; i++)
            values[i] = offset + any_length(&seed, 1000);
        kt_distribution found = kt_distribution_of(values, count);
        qsort(values, count, sizeof *values, ascending);
        assert_int_equal(found.p50_ns, values[(count * 50 + 99) / 100 - 1]);
        assert_int_equal(found.p95_ns, values[(count * 95 + 99) / 100 - 1]);
        assert_int_equal(found.p99_ns, values[(count * 99 + 99) / 100 - 1]);
    }
}

typedef struct heap {
    int64_t allowed, live;
} heap;

static void *reallocate(void *user, void *memory, size_t size)
{
    heap *heap = user;
    if (size && heap->allowed-- <= 0)
        return NULL;
    heap->live += (size != 0) - (memory != NULL);
    if (size)
        return realloc(memory, size);
    free(memory);
    return NULL;
}

static void running_out_of_memory_anywhere_fails_cleanly(void **state)
{
    (void)state;
    uint64_t seed = 3;
    heap heap = {.allowed = INT64_MAX};
    program program = start_program_with(&(kt_allocator){reallocate, &heap}, "cuda");
    for (int i = 0; i < 200; i++)
        do_anything(&program, &seed);
    analyse(&program);
    int64_t live = heap.live;
    int64_t failures = 0;
    for (kt_status status = KT_ERROR_MEMORY; status != KT_OK; failures++) {
        kt_analysis *analysis;
        heap.allowed = failures;
        status = kt_analyse(program.trace, NULL, &analysis);
        assert_int_equal(status, analysis ? KT_OK : KT_ERROR_MEMORY);
        kt_analysis_destroy(analysis);
        assert_int_equal(heap.live, live);
    }
    assert_true(failures > 50);
    end_program(&program);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_parts_add_up_in_random_programs),
        cmocka_unit_test(the_parts_add_up_in_random_events),
        cmocka_unit_test(a_wait_may_have_sent_work_that_is_not_selected),
        cmocka_unit_test(busy_time_is_what_counting_each_nanosecond_gives),
        cmocka_unit_test(percentiles_are_nearest_rank),
        cmocka_unit_test(running_out_of_memory_anywhere_fails_cleanly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
