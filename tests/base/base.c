/* Containers, text, JSON and files. */
#include "base/interner.h"
#include "base/json_writer.h"
#include "base/map.h"
#include "base/os/file.h"
#include "base/os/overflow.h"
#include "base/sort.h"
#include "base/text.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>

static void a_map_agrees_with_an_array(void **state)
{
    (void)state;
    uint64_t seed = 7;
    uint64_t expected[300] = {0};
    kt_map map = {0};
    for (int step = 0; step < 100000; step++) {
        uint64_t key = test_random(&seed, KT_COUNT(expected));
        assert_int_equal(kt_map_get(&map, key << 40), expected[key]);
        if (test_random(&seed, 2)) {
            expected[key] = 1 + test_random(&seed, 1000);
            assert_true(kt_map_put(&map, key << 40, expected[key]));
        } else {
            assert_int_equal(kt_map_take(&map, key << 40), expected[key]);
            expected[key] = 0;
        }
    }
    kt_map_free(&map);
}

static void interned_strings_keep_their_numbers_and_places(void **state)
{
    (void)state;
    kt_interner interner = {0};
    const char *first = kt_interner_get(&interner, kt_intern(&interner, "a\0b", 3)).bytes;
    for (int round = 0; round < 2; round++)
        for (uint32_t i = 0; i < 5000; i++)
            assert_int_equal(kt_intern(&interner, &i, sizeof i), i + 2);
    assert_ptr_equal(kt_interner_get(&interner, 1).bytes, first);
    assert_int_equal(kt_interner_find(&interner, "a\0c", 3), KT_NONE);
    assert_int_equal(kt_intern(&interner, "", 0), 0);
    kt_interner_free(&interner);
}

static void json_is_strict_whatever_it_is_given(void **state)
{
    (void)state;
    kt_buffer out = {0};
    kt_json json = {.out = &out, .for_html = true};
    kt_json_open_array(&json, NULL);
    kt_json_text(&json, NULL, "</\"\\\n\x7f µ\xc0\xaf\xed\xa0\x80\xe2\x80\xa8\xf0\x9f");
    kt_json_integer(&json, NULL, INT64_MIN + 1);
    kt_json_integer(&json, NULL, KT_ABSENT);
    kt_json_real(&json, NULL, 0.1);
    kt_json_real(&json, NULL, INFINITY);
    kt_json_close_array(&json);
    assert_string_equal(kt_buffer_text(&out),
                        "[\"\\u003c/\\\"\\\\\\u000a\\u007f µ\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD\\u2028\uFFFD\uFFFD\","
                        "-9223372036854775807,null,0.1,null]\n");
    kt_buffer_free(&out);
}

static void quantities_have_three_digits(void **state)
{
    (void)state;
    assert_string_equal(kt_format_time(999).text, "999 ns");
    assert_string_equal(kt_format_time(999600).text, "1.00 ms");
    assert_string_equal(kt_format_time(-12345).text, "-12.3 µs");
    assert_string_equal(kt_format_time(KT_ABSENT).text, "n/a");
    assert_string_equal(kt_format_bytes(3 << 29).text, "1.50 GiB");
    assert_string_equal(kt_format_count(-123456).text, "-123,456");
    assert_int_equal(kt_utf8_prefix("aµb", 2), 1);
}

static kt_status count_entry(void *count, const char *path)
{
    (void)path;
    ++*(int *)count;
    return KT_OK;
}

static void a_failed_output_spares_the_old_file(void **state)
{
    (void)state;
    const kt_status outcomes[] = {KT_OK, KT_ERROR_FORMAT};
    for (size_t i = 0; i < KT_COUNT(outcomes); i++) {
        kt_output output;
        assert_ok(kt_output_open(&output, test_path("file")));
        kt_print(&output.buffer, "version %zu", i);
        assert_int_equal(kt_output_close(&output, outcomes[i]), outcomes[i]);
        assert_int_equal(kt_file_size(output.file.temporary), -1);
    }
    char text[32];
    kt_read_line(test_path("file"), text, sizeof text);
    assert_string_equal(text, "version 0");
    int count = 0;
    assert_ok(kt_list_folder(test_path(""), count_entry, &count));
    assert_int_equal(count, 1);

    kt_output full;
    assert_ok(kt_output_open(&full, "/dev/full"));
    kt_put(&full.buffer, "x");
    assert_int_equal(kt_output_close(&full, KT_OK), KT_ERROR_IO);
    assert_contains(kt_last_error(), "/dev/full: No space");
}

static int ascending(const void *one, const void *other)
{
    return (*(const uint32_t *)one > *(const uint32_t *)other) - (*(const uint32_t *)one < *(const uint32_t *)other);
}

static void fill_and_sort(size_t expected_file_count)
{
    enum {
        COUNT = 300007,
        STRIDE = 7919
    }; /* both are prime, so each number comes once */
    kt_overflow overflow;
    kt_overflow_open(&overflow, 4096);
    KT_ARRAY(uint32_t) numbers = {.allocator = &overflow.allocator};
    for (uint64_t i = 0; i < COUNT; i++)
        assert_true(kt_array_push(&numbers, (uint32_t)(i * STRIDE % COUNT)));
    assert_int_equal(overflow.files.count, expected_file_count);
    overflow.evictor.tick(&overflow);
    assert_true(kt_array_sort(&numbers, ascending));
    for (uint32_t i = 0; i < COUNT; i++)
        assert_int_equal(numbers.items[i], i);
    kt_array_free(&numbers);
    assert_int_equal(overflow.files.count, 0);
    kt_overflow_close(&overflow);
}

static void a_large_array_is_sorted_in_a_file_or_else_in_memory(void **state)
{
    (void)state;
    setenv("TMPDIR", test_path(""), 1);
    fill_and_sort(1);
    setenv("TMPDIR", test_path("absent"), 1);
    fill_and_sort(0);
    unsetenv("TMPDIR");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(interned_strings_keep_their_numbers_and_places),
        cmocka_unit_test(json_is_strict_whatever_it_is_given),
        cmocka_unit_test(quantities_have_three_digits),
        cmocka_unit_test(a_failed_output_spares_the_old_file),
        cmocka_unit_test(a_large_array_is_sorted_in_a_file_or_else_in_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
