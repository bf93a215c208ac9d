/* Prose, tables and quantities. */
#include "report/quantities.h"
#include "report/table.h"
#include "support/test.h"

#include <math.h>

static const kt_column columns[] = {
    {"Time", KT_NUMBER, 0}, {"", KT_BAR, 1}, {"Max", KT_NUMBER, 2}, {"Idle", KT_NUMBER, 0}, {"Name", KT_WORDS, 0}};

static void put_table(kt_document *document, const char *name)
{
    kt_table table = KT_TABLE(document, columns);
    for (size_t row = 0; row < 2; row++) {
        kt_cell_time(&table, row ? 1500 : 12000000);
        kt_cell_bar(&table, KT_ACCENT, row ? 0.5 : 1);
        kt_cell_count(&table, 1200);
        kt_cell_time(&table, KT_ABSENT);
        kt_cell_nested(&table, row, name);
    }
    kt_table_end(&table);
}

static void assert_document(kt_document *document, const char *expected)
{
    kt_document_close(document);
    assert_string_equal(kt_buffer_text(document->out), expected);
    kt_buffer_free(document->out);
}

static void a_table_aligns_and_leaves_out_empty_columns(void **state)
{
    (void)state;
    kt_document document = {.out = &(kt_buffer){0}, .width = 30};
    put_table(&document, "畫a");
    assert_document(&document, "   Time             Max  Name\n"
                               "12.0 ms  ███████  1,200  畫a\n"
                               "1.50 µs  ███▌     1,200    畫a\n");
}

static void a_narrow_table_loses_spare_columns_and_then_the_middle_of_names(void **state)
{
    (void)state;
    kt_document document = {.out = &(kt_buffer){0}, .width = 21};
    put_table(&document, "abcdefghijklmnopqrstuvwxyz");
    assert_document(&document, "   Time  Name\n"
                               "12.0 ms  abcdefgh…xyz\n"
                               "1.50 µs    abcdef…xyz\n");
}

static void a_markdown_table_escapes_its_cells(void **state)
{
    (void)state;
    kt_document document = {.out = &(kt_buffer){0}, .is_markdown = true};
    put_table(&document, "a_b|<_c>");
    assert_document(&document, "| Time |  | Max | Name |\n|--:|---|--:|---|\n"
                               "| 12.0 ms | ████████████ | 1,200 | a_b\\|\\<\\_c\\> |\n"
                               "| 1.50 µs | ██████ | 1,200 | &emsp;a_b\\|\\<\\_c\\> |\n");
}

static void prose_wraps_beside_its_label_and_keeps_units_with_numbers(void **state)
{
    (void)state;
    kt_document document = {.out = &(kt_buffer){0}, .width = 24, .line_limit = 2};
    kt_heading(&document, "Title");
    kt_item(&document, KT_FAINT, "Fix:", "it would save %d ms, more or less, or not at all", 12);
    assert_document(&document, "Title\n  Fix: it would save\n       12 ms, more or…\n");
}

static void no_line_passes_the_width(void **state)
{
    (void)state;
    static const char *const pieces[] = {"a", " ", "µ", "畫", "\n", "\033", "\xff", "e\xcc\x81", "1", "long_word_"};
    for (uint64_t seed = 0, round = 0; round < 500; round++) {
        kt_buffer name = {0}, out = {0};
        for (uint64_t count = test_random(&seed, 150); count--;)
            kt_put(&name, pieces[test_random(&seed, KT_COUNT(pieces))]);
        kt_document document = {.out = &out, .width = 20 + test_random(&seed, 200), .line_limit = round % 3};
        kt_heading(&document, "%s", kt_buffer_text(&name));
        kt_item(&document, KT_PLAIN, kt_buffer_text(&name), "%s", kt_buffer_text(&name));
        put_table(&document, kt_buffer_text(&name));
        kt_document_close(&document);
        assert_null(strchr(kt_buffer_text(&out), '\033'));
        for (char *rest = out.bytes; rest;)
            assert_in_range(kt_text_width(strsep(&rest, "\n")), 0, document.width);
        kt_buffer_free(&name);
        kt_buffer_free(&out);
    }
}

static void quantities_never_round_to_nothing_or_everything(void **state)
{
    (void)state;
    static const struct {
        double share;
        const char *text;
    } shares[] = {{0, "0%"},        {1e-9, "<0.1%"},     {0.004, "0.4%"}, {0.474, "47%"},
                  {0.997, "99.7%"}, {0.99999, ">99.9%"}, {1, "100%"},     {NAN, "n/a"}};
    for (size_t i = 0; i < KT_COUNT(shares); i++)
        assert_string_equal(kt_format_share(shares[i].share).text, shares[i].text);
    assert_string_equal(kt_format_byte_rate(3.352e12).text, "3.35 TB/s");
    assert_string_equal(kt_format_operation_rate(999.7e9).text, "1 TFLOP/s");
    assert_string_equal(kt_format_real(12345.6).text, "12,346");
    assert_string_equal(kt_format_real(INFINITY).text, "n/a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_aligns_and_leaves_out_empty_columns),
        cmocka_unit_test(a_narrow_table_loses_spare_columns_and_then_the_middle_of_names),
        cmocka_unit_test(a_markdown_table_escapes_its_cells),
        cmocka_unit_test(prose_wraps_beside_its_label_and_keeps_units_with_numbers),
        cmocka_unit_test(no_line_passes_the_width),
        cmocka_unit_test(quantities_never_round_to_nothing_or_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
