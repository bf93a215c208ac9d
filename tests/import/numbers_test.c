/* Times, ids and strings come out exactly. */
#include "base/os/format.h"
#include "import/input.h"
#include "import/json.h"
#include "texts.h"

#include <inttypes.h>

static int64_t nanoseconds(const char *microseconds)
{
    char padded[128 + KT_INPUT_PADDING] = "";
    return kt_value_scaled((kt_value){padded, (uint32_t)kt_format(padded, 128, "%s", microseconds), KT_FORM_WORD}, 3);
}

static void times_are_exact_in_every_spelling(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t ns;
    } cases[] = {
        {"0", 0},
        {"7.5", 7500},
        {"-0.001", -1},
        {"1692108548132154.5", 1692108548132154500},
        {"1.6921085481321545e+15", 1692108548132154500},
        {"1692108548132154501E-3", 1692108548132154501},
        {"1e-3", 1},
        {"1e-400", 0},
        {"0e999999999999", 0},
        {"0.80000000000000004", 800},
        {"0.0019", 1},
        {"000000000000000000000000012", 12000},
        {"9223372036854775.807", INT64_MAX},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_int_equal(nanoseconds(cases[i].text), cases[i].ns);
}

static void what_is_no_time_is_never_guessed(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "",
        "-",
        ".",
        "null",
        "nan",
        "inf",
        "7,5",
        "1e",
        "1e+",
        "1.2.3",
        "0x10",
        "12us",
        "1e30",
        "9223372036854775.808",
        "18446744073709551617",
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_int_equal(nanoseconds(cases[i]), KT_ABSENT);
}

static void random_times_survive_both_forms(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        int64_t ns = (int64_t)test_random(&seed, UINT64_C(1) << test_random(&seed, 63));
        char text[64];
        kt_format(text, sizeof text, "%" PRId64 ".%03" PRId64, ns / 1000, ns % 1000);
        assert_int_equal(nanoseconds(text), ns);
        kt_format(text, sizeof text, "0.%019" PRId64 "e16", ns);
        assert_int_equal(nanoseconds(text), ns);
    }
}

static void ids_keep_64_bits_and_quotes_do_not_matter(void **state)
{
    (void)state;
    kt_trace *trace = import_text("[{'ph':'X','name':'a','pid':1,'tid':3239786240,'ts':1,'dur':1},"
                                  " {'ph':'X','name':'b','pid':'1','tid':'3239786240','ts':'3','dur':1},"
                                  " {'ph':'X','name':'c','pid':1,'tid':18446744073709551615,'ts':5,'dur':1},"
                                  " {'ph':'X','name':'d','pid':1,'tid':18446744073709551614,'ts':5,'dur':1},"
                                  " {'ph':'X','name':'e','pid':1,'tid':'worker','ts':5,'dur':1},"
                                  " {'ph':'X','name':'f','pid':1,'tid':'','ts':5,'dur':1}]");
    assert_int_equal(trace->tracks.count, 1 + 5);
    assert_int_equal(named(trace, &trace->host, "a")->track, named(trace, &trace->host, "b")->track);
    assert_int_equal(named(trace, &trace->host, "b")->start_ns, 3000);
    assert_int_equal(kt_event_track(trace, named(trace, &trace->host, "c"))->id, UINT64_MAX);
    assert_string_equal(kt_event_track(trace, named(trace, &trace->host, "e"))->name, "worker");
    kt_trace_destroy(trace);
}

static void escapes_are_undone_and_bad_ones_kept(void **state)
{
    (void)state;
    kt_trace *trace = import_text("[{'ph':'X','name':'\\'\\\\\\n\\u00e9\\ud83d\\ude00','ts':1,'dur':1},"
                                  " {'ph':'X','name':'C:\\dir\\u12 \\ud800\\u0000','ts':2,'dur':1},"
                                  " {'ph':'X','name':'raw\n\x01\xff','ts':3,'dur':1}]");
    assert_string_equal(kt_event_name(trace, &trace->host.items[0]), "\"\\\n\xc3\xa9\xf0\x9f\x98\x80");
    assert_string_equal(kt_event_name(trace, &trace->host.items[1]), "C:\\dir\\u12 \xef\xbf\xbd\xef\xbf\xbd");
    assert_string_equal(kt_event_name(trace, &trace->host.items[2]), "raw\n\x01\xff");
    assert_true(is_complete(trace));
    kt_trace_destroy(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_exact_in_every_spelling),
        cmocka_unit_test(what_is_no_time_is_never_guessed),
        cmocka_unit_test(random_times_survive_both_forms),
        cmocka_unit_test(ids_keep_64_bits_and_quotes_do_not_matter),
        cmocka_unit_test(escapes_are_undone_and_bad_ones_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
