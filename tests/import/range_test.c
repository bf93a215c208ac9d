/* A range skips the chunks of a .ktrace that lie outside it, and nothing that a report on it needs. */
#include "base/os/file.h"
#include "texts.h"
#include "trace/encoder.h"

#define KERNEL_COUNT 400000
#define FIRST_NS (5 * KT_SECOND)

static const char *path;

/* A kernel each millisecond, and an allocation early on. */
static int write_long_trace(void **state)
{
    (void)state;
    kt_trace *trace;
    assert_ok(kt_trace_create(NULL, &trace));
    uint32_t process = kt_trace_add_process(trace, (kt_process){.rank = -1}, (kt_fields){0});
    uint32_t device = kt_trace_add_device(trace, (kt_device){.process = process}, (kt_fields){0});
    kt_event kernel = {.kind = KT_EVENT_KERNEL, .name = kt_add_string(&trace->tables, "_Z4stepv")};
    kernel.track = kt_trace_add_track(trace, (kt_track){KT_TRACK_QUEUE, process, device, 1, ""}) & 1;
    for (int64_t i = 0; i < KERNEL_COUNT; i++) {
        kernel.start_ns = FIRST_NS + i * KT_MILLISECOND;
        kernel.end_ns = kernel.start_ns + KT_MICROSECOND;
        assert_ok(kt_trace_add_event(trace, &kernel));
    }
    kt_event allocation = {.kind = KT_EVENT_MEMORY, .start_ns = FIRST_NS + KT_SECOND, .value = 4096};
    allocation.track = kt_trace_add_track(trace, (kt_track){KT_TRACK_DEVICE, process, device, 0, ""}) & 3;
    assert_ok(kt_trace_add_event(trace, &allocation));
    assert_ok(kt_trace_finish(trace));
    kt_output output;
    assert_ok(kt_output_open(&output, path = test_path("long.ktrace")));
    assert_ok(kt_output_close(&output, kt_encode_trace(trace, &output.buffer)));
    kt_trace_destroy(trace);
    return 0;
}

static void a_range_keeps_its_events_the_start_and_earlier_allocations(void **state)
{
    (void)state;
    kt_import_desc desc =
        KT_DESC(kt_import_desc, .paths = &path, .path_count = 1, .from_ns = 300 * KT_SECOND, .to_ns = 301 * KT_SECOND);
    kt_trace *trace;
    assert_ok(kt_trace_import(&desc, &trace));
    assert_int_equal(trace->start_ns, FIRST_NS);
    assert_true(trace->gpu.count < KERNEL_COUNT / 2);
    assert_true(trace->end_ns >= FIRST_NS + desc.to_ns);
    size_t inside = 0;
    KT_EACH(kernel, &trace->gpu)
        inside += kernel->start_ns >= FIRST_NS + desc.from_ns && kernel->start_ns < FIRST_NS + desc.to_ns;
    assert_int_equal(inside, 1000);
    assert_int_equal(trace->marks.count, 1);
    assert_int_equal(trace->marks.items[0].value, 4096);
    assert_string_equal(kt_event_name(trace, trace->gpu.items), "step()");
    kt_trace_destroy(trace);
}

static void a_range_past_the_end_leaves_the_length_true(void **state)
{
    (void)state;
    kt_trace *trace;
    assert_ok(
        kt_trace_import(&KT_DESC(kt_import_desc, .paths = &path, .path_count = 1, .from_ns = 999 * KT_SECOND), &trace));
    assert_int_equal(trace->end_ns - trace->start_ns, (KERNEL_COUNT - 1) * KT_MILLISECOND + KT_MICROSECOND);
    kt_trace_destroy(trace);
}

static void note_progress(void *latest, uint64_t done, uint64_t total)
{
    assert_in_range(done, *(uint64_t *)latest + 1, total);
    *(uint64_t *)latest = done;
}

static void progress_ends_at_the_size_of_the_input(void **state)
{
    (void)state;
    uint64_t latest = 0;
    kt_trace *trace;
    assert_ok(kt_trace_import(
        &KT_DESC(kt_import_desc, .paths = &path, .path_count = 1, .progress = {note_progress, &latest}), &trace));
    assert_int_equal(trace->gpu.count, KERNEL_COUNT);
    assert_int_equal(latest, kt_file_size(path));
    kt_trace_destroy(trace);
}

static void wrong_arguments_are_refused(void **state)
{
    (void)state;
    kt_trace *trace;
    assert_int_equal(kt_trace_import(NULL, &trace), KT_ERROR_ARGUMENT);
    assert_int_equal(kt_trace_import(&KT_DESC(kt_import_desc, .paths = &path, .path_count = 1, .output = path), &trace),
                     KT_ERROR_ARGUMENT);
    assert_contains(kt_last_error(), "also an input");
    assert_int_equal(kt_trace_import(&KT_DESC(kt_import_desc, .paths = &path, .path_count = 1, .from_ns = -1), &trace),
                     KT_ERROR_ARGUMENT);
}

static void a_report_reads_the_range_of_its_desc(void **state)
{
    (void)state;
    kt_report *report;
    const kt_import_desc input = KT_DESC(kt_import_desc, .paths = &path, .path_count = 1);
    assert_ok(kt_report_import(&input, &KT_DESC(kt_report_desc, .from_ns = 100 * KT_SECOND, .to_ns = 101 * KT_SECOND),
                               &report));
    const kt_report_results *results = kt_report_get_results(report);
    assert_string_equal(results->operations[0]->name, "step()");
    assert_int_equal(results->operations[0]->count, 1000);
    assert_int_equal(results->gpu_ns, 1000 * KT_MICROSECOND);
    kt_report_destroy(report);

    const char *absent = "absent.ktrace";
    assert_int_equal(kt_report_import(&KT_DESC(kt_import_desc, .paths = &absent, .path_count = 1), NULL, &report),
                     KT_ERROR_IO);
    assert_null(report);
    assert_contains(kt_last_error(), absent);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_report_reads_the_range_of_its_desc),
        cmocka_unit_test(a_range_keeps_its_events_the_start_and_earlier_allocations),
        cmocka_unit_test(a_range_past_the_end_leaves_the_length_true),
        cmocka_unit_test(progress_ends_at_the_size_of_the_input),
        cmocka_unit_test(wrong_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, write_long_trace, NULL);
}
