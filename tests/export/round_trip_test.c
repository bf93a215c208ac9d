/* Chrome JSON loses nothing, rows nest, and a cut keeps what lies in it. */
#include "base/os/file.h"
#include "random_trace.h"
#include "report/export/export.h"
#include "report/export/rows.h"
#include "support/test.h"
#include "trace/writer.h"

#include <kerntime/import.h>
#include <math.h>

static void assert_same_detail(const kt_trace *one, uint32_t detail, const kt_trace *other, uint32_t other_detail)
{
    kt_buffer texts[2] = {{0}};
    kt_put_attributes(&texts[0], &one->tables, detail);
    kt_put_attributes(&texts[1], &other->tables, other_detail);
    assert_string_equal(kt_buffer_text(&texts[0]), kt_buffer_text(&texts[1]));
    kt_buffer_free(&texts[0]);
    kt_buffer_free(&texts[1]);
}

static void assert_same_events(const kt_trace *one, const kt_events *events, const kt_trace *other,
                               const kt_events *copies)
{
    assert_int_equal(events->count, copies->count);
    for (size_t i = 0; i < events->count; i++) {
        const kt_event *event = &events->items[i];
        const kt_event *copy = &copies->items[i];
        assert_int_equal(event->kind, copy->kind);
        assert_int_equal(event->flags, copy->flags);
        assert_int_equal(event->track, copy->track);
        assert_int_equal(event->link, copy->link);
        assert_int_equal(event->start_ns, copy->start_ns);
        if (event->kind == KT_EVENT_COUNTER && isnan(event->real))
            assert_true(isnan(copy->real));
        else
            assert_int_equal(event->value, copy->value);
        assert_string_equal(kt_event_name(one, event), kt_event_name(other, copy));
        assert_same_detail(one, event->detail, other, copy->detail);
    }
}

static void chrome_json_reads_back_the_same(void **state)
{
    (void)state;
    const char *path = test_path("trace.json");
    for (uint64_t seed = 0; seed < 40; seed++) {
        kt_trace *trace = random_trace(seed << 32, seed * 20);
        kt_trace *copy;
        assert_ok(kt_trace_save_chrome(trace, path));
        assert_ok(kt_trace_import(&KT_DESC(kt_import_desc, .paths = &path, .path_count = 1), &copy));
        assert_same_events(trace, &trace->gpu, copy, &copy->gpu);
        assert_same_events(trace, &trace->host, copy, &copy->host);
        assert_same_events(trace, &trace->marks, copy, &copy->marks);
        assert_int_equal(copy->tracks.count, trace->tracks.count);
        assert_int_equal(copy->tracks.items[2].id, UINT64_MAX);
        assert_int_equal(copy->processes.items[1].rank, 1);
        assert_same_detail(trace, trace->devices.items[1].detail, copy, copy->devices.items[1].detail);
        kt_trace_destroy(trace);
        kt_trace_destroy(copy);
    }
}

static void spans_on_a_row_nest(void **state)
{
    (void)state;
    kt_trace *trace = random_trace(1, 4000);
    const kt_events *gpu = &trace->gpu;
    uint32_t *places = kt_allocate(NULL, gpu->count, sizeof *places);
    kt_rows rows = {0};
    for (size_t i = 0; i < gpu->count; i++) {
        places[i] = kt_rows_place(&rows, &gpu->items[i]);
        for (size_t j = 0; j < i; j++)
            assert_true(places[j] != places[i] || gpu->items[j].end_ns <= gpu->items[i].start_ns ||
                        gpu->items[j].end_ns >= gpu->items[i].end_ns);
    }
    assert_in_range(rows.rows.count, 4 * 3 + 1, gpu->count / 8);
    kt_rows_finish(&rows);
    kt_free(NULL, places);
    kt_trace_destroy(trace);
}

/* Of the spans that begin before one time and end after another. */
static int64_t total_of(const kt_events *events, int64_t before_ns, int64_t after_ns)
{
    int64_t total = 0;
    KT_EACH(event, events)
        total += event->start_ns < before_ns && event->end_ns > after_ns ? kt_event_duration_ns(event) : 0;
    return total;
}

static kt_trace *cut(const kt_trace *trace, int64_t from_ns, int64_t to_ns)
{
    kt_source source = kt_source_of(trace);
    kt_source_narrow(&source, from_ns, to_ns);
    const char *path = test_path("cut.ktrace");
    kt_output output;
    assert_ok(kt_output_open(&output, path));
    assert_ok(kt_output_close(&output, kt_encode_source(&source, (kt_progress){0}, &output.buffer)));
    kt_trace *part;
    assert_ok(kt_trace_open(path, &part));
    return part;
}

static void a_cut_keeps_the_spans_that_touch_it(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed < 30; seed++) {
        kt_trace *trace = random_trace(seed << 32, 500);
        int64_t middle_ns = (int64_t)seed * 3330;
        kt_trace *before = cut(trace, 0, middle_ns);
        kt_trace *after = cut(trace, middle_ns, 0);
        int64_t cut_ns = trace->start_ns + middle_ns;
        assert_int_equal(total_of(&before->gpu, INT64_MAX, 0), total_of(&trace->gpu, cut_ns, 0));
        assert_int_equal(total_of(&after->host, INT64_MAX, 0), total_of(&trace->host, INT64_MAX, cut_ns));
        KT_EACH(event, &after->gpu) {
            assert_true(event->end_ns >= cut_ns);
            assert_true(!event->link || kt_launch_of(after, event)->kind == KT_EVENT_LAUNCH_CALL);
        }
        kt_trace_destroy(before);
        kt_trace_destroy(after);
        kt_trace_destroy(trace);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chrome_json_reads_back_the_same),
        cmocka_unit_test(spans_on_a_row_nest),
        cmocka_unit_test(a_cut_keeps_the_spans_that_touch_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
