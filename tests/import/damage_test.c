/* Cut, broken and oversized JSON loses only what it must, and says so. */
#include "base/os/format.h"
#include "import/input.h"
#include "texts.h"

#define GOOD \
    "{'ph':'X','cat':'kernel','name':'good','pid':0,'tid':7,'ts':1700000000000000,'dur':2,'args':{'grid':[1,2,3]}}"

static void every_cut_keeps_the_whole_events(void **state)
{
    (void)state;
    static const char start[] = "{'traceEvents':[";
    static const char whole[] = "{'traceEvents':[" GOOD "," GOOD "," GOOD "],'traceName':'x'}";
    for (size_t size = strlen(start); size < sizeof whole; size++) {
        char text[sizeof whole];
        kt_format(text, size + 1, "%s", whole);
        kt_trace *trace = import_text(text);
        assert_int_equal(trace->gpu.count, KT_MIN((size - strlen(start) + 1) / sizeof GOOD, 3));
        assert_int_equal(is_complete(trace), size == strlen(whole));
        assert_int_equal(invalid_count(trace), 0);
        kt_trace_destroy(trace);
    }
}

static void a_broken_event_costs_only_itself(void **state)
{
    (void)state;
    static const char *const broken[] = {
        "{'ph':'X','name':'say 'hi' {}','ts':1,'dur':1,'args':{'a':{'name':1}}}",
        "{'ph':'X','name':'unclosed,'ts':1,'dur':1}",
        "{'ph':'X','name':'path\\','ts':1,'dur':1}",
        "{'ph':'X','name':'a','ts':7,757576,'dur':1}",
        "{'ph':'X','name':'a','ts':1,'dur':1,'args':{'list':[1,2}}",
        "{'ph':'X','name':'a','ts':1,'dur':1,'args':{}",
        "{'ph':'X','name':'a','ts':,'dur':1}",
        "{'name':'no phase','ts':1}",
        "null",
    };
    static const char *const layouts[] = {
        "{'traceEvents':[" GOOD ",%s," GOOD "," GOOD "],'host_name':'seen'}",
        "{'traceEvents':[" GOOD ",%s,\n  " GOOD "," GOOD "\n],\n'host_name':'seen'}",
    };
    for (size_t i = 0; i < KT_COUNT(broken) * KT_COUNT(layouts); i++) {
        char text[1024];
        kt_format(text, sizeof text, layouts[i % 2], broken[i / 2]);
        kt_trace *trace = import_text(text);
        assert_int_equal(trace->gpu.count, 3);
        assert_int_equal(trace->host.count, 0);
        assert_int_equal(invalid_count(trace), 1);
        assert_string_equal(trace->processes.items[0].host, "seen");
        kt_format(text, sizeof text, "1 event skipped as broken, at byte offset %zu.",
                  strlen("{'traceEvents':[" GOOD ","));
        assert_contains(notes_of(trace), text);
        kt_trace_destroy(trace);
    }
}

static void a_broken_last_event_spares_the_header(void **state)
{
    (void)state;
    kt_trace *trace =
        import_text("{'traceEvents':[" GOOD ",{'ph':'X','name':'a'b'},{'ph':'X','name':'c'd'}],'host_name':'seen'}");
    assert_int_equal(invalid_count(trace), 2);
    assert_string_equal(trace->processes.items[0].host, "seen");
    kt_trace_destroy(trace);
}

static void a_broken_header_spares_the_events(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "{'deviceProperties':[{'name':'a'b'}],'traceEvents':[" GOOD "]}",
        "{'traceName':'C:\\','traceEvents':[" GOOD "]}",
        "{'a':1 'b':2,oops,'traceEvents':[" GOOD "]}",
    };
    for (size_t i = 0; i < KT_COUNT(texts); i++) {
        kt_trace *trace = import_text(texts[i]);
        assert_int_equal(trace->gpu.count, 1);
        kt_trace_destroy(trace);
    }
}

static void impossible_times_are_counted_and_do_not_move_the_start(void **state)
{
    (void)state;
    kt_trace *trace =
        import_text("[" GOOD ",{'ph':'X','cat':'kernel','ts':0,'dur':0},{'ph':'X','cat':'kernel','ts':0,'dur':9},"
                    "{'ph':'X','cat':'kernel','ts':5,'dur':-1},{'ph':'X','cat':'kernel','ts':null,'dur':1},"
                    "{'ph':'X','cat':'kernel','ts':nan,'dur':1},{'ph':'X','cat':'kernel','ts':5},"
                    "{'ph':'X','cat':'kernel','ts':9e15,'dur':1},{'ph':'X','ts':-4e15,'dur':9e15}]");
    assert_int_equal(trace->gpu.count, 1);
    assert_int_equal(invalid_count(trace), 8);
    assert_int_equal(trace->start_ns, 1700000000000000000);
    kt_trace_destroy(trace);
}

static void odd_numbers_in_arguments_only_warn(void **state)
{
    (void)state;
    kt_trace *trace =
        import_text("[{'ph':'X','cat':'gpu_memset','ts':1,'dur':0,'args':{'rate':inf,'a':-nan,'bytes':4}},"
                    " {'ph':'X','cat':'gpu_memset','ts':2,'dur':1,'args':{'rate':7,757576,'bytes':4}}]");
    assert_int_equal(trace->gpu.count, 2);
    assert_int_equal(kt_detail_integer(&trace->tables, trace->gpu.items[1].detail, KT_KEY_BYTES), 4);
    assert_contains(notes_of(trace), "2 events with a number that JSON does not allow");
    assert_true(is_complete(trace));
    kt_trace_destroy(trace);
}

static void loose_structure_reads_like_the_clean(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "[," GOOD ",]",
        GOOD "\n{'ph':'M'}\n",
        "[" GOOD ",{}]",
        "{'displayTimeUnit':'ns','stackFrames':{'1':{'name':']}\\''}},'traceEvents':[" GOOD "]}",
        "{'traceEvents':{'traceEvents':[" GOOD "]}}",
        "{'traceEvents':[{'name':'inner','traceEvents':[" GOOD "]}]}",
        "\xef\xbb\xbf\r\n\t{ 'traceEvents'\r\n:\t[ " GOOD " ] }\r\n",
    };
    for (size_t i = 0; i < KT_COUNT(texts); i++) {
        kt_trace *trace = import_text(texts[i]);
        assert_int_equal(trace->gpu.count, 1);
        assert_string_equal(notes_of(trace), "");
        kt_trace_destroy(trace);
    }
}

/* The window ends in a different place of some event for each length of padding. */
static void no_place_is_bad_for_a_window_to_end(void **state)
{
    (void)state;
    static const char event[] = "{'ph':'X','name':'a\\\\b','ts':12.5,'dur':1,'args':{'on':true,'n':[-1]}},";
    for (size_t padding = 0; padding < sizeof event; padding++) {
        kt_buffer text = {0};
        kt_print(&text, "{'traceEvents':[%*s", (int)((128 << 10) - 3 * sizeof event + padding), "");
        for (int i = 0; i < 4; i++)
            kt_put(&text, event);
        kt_put(&text, "]}");
        kt_trace *trace = import_text(kt_buffer_text(&text));
        assert_string_equal(notes_of(trace), "");
        assert_int_equal(trace->host.count, 4);
        KT_EACH(span, &trace->host) {
            assert_int_equal(span->end_ns, 13500);
            assert_string_equal(kt_event_name(trace, span), "a\\b");
        }
        kt_trace_destroy(trace);
        kt_buffer_free(&text);
    }
}

static kt_status try_repeating(const char *before, char byte, size_t count, const char *after, kt_trace **trace)
{
    kt_buffer text = {0};
    kt_put(&text, before);
    memset(kt_buffer_room(&text, count), byte, count);
    text.size += count;
    kt_put(&text, after);
    kt_status status = try_text(kt_buffer_text(&text), trace);
    kt_buffer_free(&text);
    return status;
}

static void limits_are_refused_by_name(void **state)
{
    (void)state;
    kt_trace *trace;
    static const char *const places[] = {"", "{'other':", "{'deviceProperties':", "[{'ph':'X','args':{'a':"};
    for (size_t i = 0; i < KT_COUNT(places); i++) {
        assert_int_equal(try_repeating(places[i], '[', 100000, "", &trace), KT_ERROR_LIMIT);
        assert_contains(kt_last_error(), "deeper than the limit of 256");
    }
    assert_int_equal(try_repeating("[{'name':'", 'n', KT_INPUT_WINDOW_LIMIT + (1 << 20), "'}]", &trace),
                     KT_ERROR_LIMIT);
    assert_contains(kt_last_error(), "limit of 16 MiB");

    assert_ok(try_repeating("[{'ph':'X','ts':1,'dur':1,'name':'", 'n', 1 << 20, "'}]", &trace));
    assert_int_equal(strlen(kt_event_name(trace, trace->host.items)), KT_TEXT_LIMIT);
    kt_trace_destroy(trace);
}

static void json_that_is_no_trace_is_refused(void **state)
{
    (void)state;
    static const char *const texts[] = {"{}", "{'name':'package','version':1}", "[1,2,3]", "[{'a':1}]", "42", "hello"};
    kt_trace *trace;
    for (size_t i = 0; i < KT_COUNT(texts); i++) {
        assert_int_equal(try_text(texts[i], &trace), KT_ERROR_FORMAT);
        assert_contains(kt_last_error(), "not a trace");
        assert_null(trace);
    }
    assert_int_equal(try_text(" \n", &trace), KT_ERROR_FORMAT);
    assert_contains(kt_last_error(), "empty");
    kt_trace_destroy(import_text("[]"));
    kt_trace_destroy(import_text("{'traceEvents':[]}"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_cut_keeps_the_whole_events),
        cmocka_unit_test(a_broken_event_costs_only_itself),
        cmocka_unit_test(a_broken_last_event_spares_the_header),
        cmocka_unit_test(a_broken_header_spares_the_events),
        cmocka_unit_test(impossible_times_are_counted_and_do_not_move_the_start),
        cmocka_unit_test(odd_numbers_in_arguments_only_warn),
        cmocka_unit_test(loose_structure_reads_like_the_clean),
        cmocka_unit_test(no_place_is_bad_for_a_window_to_end),
        cmocka_unit_test(limits_are_refused_by_name),
        cmocka_unit_test(json_that_is_no_trace_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
