/* The file of the tuner's answers, and that of the peaks, which has the same format. A line that begins with a tab is
 * given its checksum, so that mutations reach the readers of the values. */
#include "../bench/fake_runner.h"
#include "base/store.h"
#include "fuzz.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>

static void ignore(void *user, kt_diagnostic id, const char *message)
{
    (void)user, (void)id, (void)message;
}

static bool refuse(const kt_launch *launch)
{
    (void)launch;
    return false;
}

static void write_sealed(const char *path, const char *text, size_t size)
{
    kt_buffer file = {0};
    for (size_t length; size; text += length, size -= length) {
        const char *end = memchr(text, '\n', size);
        length = end ? (size_t)(end - text) + 1 : size;
        if (text[0] == '\t')
            kt_print(&file, "%08x", (unsigned)kt_crc32c(text + 1, length - 1 - (end != NULL)));
        kt_put_bytes(&file, text, length);
    }
    fuzz_write_file(path, file.bytes, file.size);
    kt_buffer_free(&file);
}

/* Every candidate fails, so an answer can only be the file's. */
static void recall_tuning(kt_runner *runner, const char *path)
{
    static const kt_candidate candidates[] = {{.group_size = {32}}, {.group_size = {64}}};
    kt_tuning *tuning;
    if (kt_tune(runner,
                &KT_DESC(kt_tune_desc, .key = "sum", .candidates = candidates, .candidate_count = KT_COUNT(candidates),
                         .bench = &KT_DESC(kt_bench_desc, .dispatch = refuse), .path = path, .log.write = ignore),
                &tuning) == KT_OK)
        fuzz_require(tuning->is_remembered && tuning->best < KT_COUNT(candidates) && tuning->median_ns >= 0);
    kt_tuning_destroy(tuning);
}

static void recall_peaks(kt_runner *runner, kt_diagnostics *diagnostics)
{
    kt_peaks peaks;
    kt_peaks_recall(kt_runner_device(runner), diagnostics, &peaks);
    for (size_t i = 0; i < KT_PEAK_COUNT; i++)
        fuzz_require(isnan(peaks.values[i]) || (isfinite(peaks.values[i]) && peaks.values[i] > 0));
}

static void put_and_get(const kt_store *store)
{
    kt_buffer value = {0};
    if (kt_store_put(store, "added", "1 2") == KT_OK)
        fuzz_require(kt_store_get(store, "added", &value) && strcmp(kt_buffer_text(&value), "1 2") == 0);
    kt_buffer_free(&value);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static kt_runner *runner;
    static const char *path;
    if (!runner) {
        path = test_path("kerntime/peaks");
        fuzz_require(setenv("XDG_CACHE_HOME", test_path(""), true) == 0 && kt_make_folders_for(path, true) == KT_OK);
        runner = &fake_runner_create()->runner;
    }
    kt_diagnostics diagnostics = {.log.write = ignore};
    write_sealed(path, (const char *)bytes, size);
    recall_tuning(runner, path);
    recall_peaks(runner, &diagnostics);
    put_and_get(&(kt_store){"tuning", path, &diagnostics});
    return 0;
}
