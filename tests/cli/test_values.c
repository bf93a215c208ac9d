#include "support/test.h"

#include "cli/shell/values.h"

#include <stdio.h>

typedef kt_status parser(const char *text, int64_t *value);

static int64_t parsed(parser *parse, const char *text)
{
    int64_t value = KT_ABSENT;
    assert_ok(parse(text, &value));
    return value;
}

static void durations_are_exact(void **state)
{
    (void)state;
    assert_int_equal(parsed(cli_parse_duration, "0"), 0);
    assert_int_equal(parsed(cli_parse_duration, "7ns"), 7);
    assert_int_equal(parsed(cli_parse_duration, "1.5us"), 1500);
    assert_int_equal(parsed(cli_parse_duration, "2µs"), 2000);
    assert_int_equal(parsed(cli_parse_duration, "16.7ms"), 16700000);
    assert_int_equal(parsed(cli_parse_duration, ".25s"), 250000000);
    assert_int_equal(parsed(cli_parse_duration, "1.5min"), 90 * KT_SECOND);
    assert_int_equal(parsed(cli_parse_duration, "24h"), 86400 * KT_SECOND);
    assert_int_equal(parsed(cli_parse_duration, "100000000.000000001s"), 100000000000000001);
}

static void any_time_in_seconds_comes_back(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 1000; i++) {
        long long ns = (long long)test_random(&seed, UINT64_C(1) << (1 + i % 61));
        char text[64];
        snprintf(text, sizeof text, "%lld.%09llds", ns / KT_SECOND, ns % KT_SECOND);
        assert_int_equal(parsed(cli_parse_duration, text), ns);
    }
}

static void what_is_no_duration_is_refused(void **state)
{
    (void)state;
    const char *const wrong[] = {"", "5", "s", "-1s", "+1s", "1 s", "1.s", "1,5s", "1e3s", "nans", "1sx", "0x10s"};
    for (size_t i = 0; i < KT_COUNT(wrong); i++) {
        assert_int_equal(cli_parse_duration(wrong[i], &(int64_t){0}), KT_ERROR_ARGUMENT);
        assert_contains(kt_last_error(), "such as 500us");
    }
    assert_int_equal(cli_parse_duration("9999999999s", &(int64_t){0}), KT_ERROR_LIMIT);
    assert_int_equal(cli_parse_count("99999999999999999999", &(int64_t){0}), KT_ERROR_LIMIT);
}

static void sizes_counts_and_percentages(void **state)
{
    (void)state;
    assert_int_equal(parsed(cli_parse_size, "4096"), 4096);
    assert_int_equal(parsed(cli_parse_size, "64M"), 64 << 20);
    assert_int_equal(parsed(cli_parse_size, "1.5gib"), 3 << 29);
    assert_int_equal(parsed(cli_parse_count, "120"), 120);
    assert_int_equal(cli_parse_count("1.5", &(int64_t){0}), KT_ERROR_ARGUMENT);
    double fraction;
    assert_ok(cli_parse_percent("2.5%", &fraction));
    assert_true(fraction == 0.025);
    assert_int_equal(cli_parse_percent("0.05", &fraction), KT_ERROR_ARGUMENT);
}

static const char *suggested(const char *typed)
{
    const char *const words[] = {"record", "report", "export", "top", "duration"};
    cli_suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < KT_COUNT(words); i++)
        cli_suggest(&suggestion, words[i]);
    return suggestion.best ? suggestion.best : "";
}

static void the_nearest_word_is_suggested(void **state)
{
    (void)state;
    assert_string_equal(suggested("recrod"), "record");
    assert_string_equal(suggested("reprt"), "report");
    assert_string_equal(suggested("tpo"), "top");
    assert_string_equal(suggested("dur"), "duration");
    assert_string_equal(suggested("banana"), "");
    assert_string_equal(suggested("a word that is far longer than any that we would compare"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_exact),
        cmocka_unit_test(any_time_in_seconds_comes_back),
        cmocka_unit_test(what_is_no_duration_is_refused),
        cmocka_unit_test(sizes_counts_and_percentages),
        cmocka_unit_test(the_nearest_word_is_suggested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
