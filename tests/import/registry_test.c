/* What the registry gives a reader. */
#include "import/formats.h"
#include "support/test.h"

#include <zlib.h>

static void a_gzipped_file_is_copied_whole_and_a_plain_one_is_not(void **state)
{
    (void)state;
    static char content[300000];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof content; i++)
        content[i] = (char)('a' + test_random(&seed, 26));
    for (int is_gzipped = 0; is_gzipped < 2; is_gzipped++) {
        const char *given = test_path("database");
        gzFile file = gzopen(given, is_gzipped ? "w" : "wT");
        assert_int_equal(gzwrite(file, content, sizeof content), sizeof content);
        assert_int_equal(gzclose(file), Z_OK);

        kt_input input;
        assert_ok(kt_input_open(&input, fopen(given, "rbe"), NULL));
        kt_reading reading = {.path = given, .input = &input};
        const char *path;
        assert_ok(kt_reading_as_file(&reading, &path));
        assert_int_equal(path != given, is_gzipped);
        kt_buffer read = {0};
        assert_ok(kt_read_file(path, sizeof content, &read));
        assert_int_equal(read.size, sizeof content);
        assert_memory_equal(read.bytes, content, sizeof content);
        kt_buffer_free(&read);
        kt_input_close(&input);
        kt_remove_file(path);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_gzipped_file_is_copied_whole_and_a_plain_one_is_not)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
