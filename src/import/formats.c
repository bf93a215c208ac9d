#include "import/formats.h"

#include "base/os/spool.h"

#include <string.h>

/* The first that recognises a file reads it, so a kind of JSON goes before Chrome's, and of SQLite before Nsight's. */
#define READERS(X)        \
    X(kt_rocpd_reader)    \
    X(kt_nsight_reader)   \
    X(kt_xplane_reader)   \
    X(kt_snapshot_reader) \
    X(kt_rocprof_reader)  \
    X(kt_chrome_reader)   \
    X(kt_ktrace_reader)

#define DECLARE(reader) extern const kt_format_reader reader;
#define ADDRESS_OF(reader) &(reader),
READERS(DECLARE)
static const kt_format_reader *const registry[] = {READERS(ADDRESS_OF)};

_Static_assert(KT_COUNT(registry) <= KT_READER_LIMIT, "kt_readers must have a state for each");

#define PERFETTO_ADVICE \
    "it is a Perfetto protobuf trace, which kerntime does not read; convert it with `traceconv json`"

typedef struct foreign_format {
    const char *signature, *suffix, *advice;
} foreign_format;

static const foreign_format foreign_formats[] = {
    {NULL, ".ncu-rep", "it is an Nsight Compute report, which kerntime does not read; use `kerntime record`"},
    {NULL, ".qdstrm", "it is Nsight Systems' raw stream; make a report of it with `QdstrmImporter -i FILE` first"},
    {NULL, ".pftrace", PERFETTO_ADVICE},
    {NULL, ".perfetto-trace", PERFETTO_ADVICE},
    {NULL, ".csv",
     "it is CSV, which kerntime does not read; name the trace that it was made from, or give rocprofv3 "
     "`--output-format json`"},
    {NULL, ".tracy", "it is a Tracy capture, which kerntime does not read; run the program under `kerntime record`"},
    {"PK\x03\x04", NULL, "it is a zip archive; unzip it first"},
    {"\x28\xb5\x2f\xfd", NULL, "it is compressed with zstd; unpack it with `zstd -d` first"},
    {"\xfd\x37zXZ", NULL, "it is compressed with xz; unpack it with `xz -d` first"},
    {"BZh", NULL, "it is compressed with bzip2; unpack it with `bzip2 -d` first"},
    {"\x1f\x8b", NULL, "it is gzipped twice; unpack it with `gunzip` first"},
    {"version https://git-lfs", NULL, "it is a Git LFS pointer; fetch the file with `git lfs pull`"},
};

bool kt_has_at(const kt_input *input, size_t offset, const char *text)
{
    size_t size = strlen(text);
    return (size_t)(input->end - input->next) >= offset + size && memcmp(input->next + offset, text, size) == 0;
}

bool kt_has_suffix(const char *path, const char *suffix)
{
    return strlen(path) >= strlen(suffix) && strcmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

const char *kt_advice_on(const kt_input *input, const char *path)
{
    for (size_t i = 0; i < KT_COUNT(foreign_formats); i++) {
        const foreign_format *format = &foreign_formats[i];
        if ((format->signature && kt_has_at(input, 0, format->signature)) ||
            (format->suffix && kt_has_suffix(path, format->suffix)))
            return format->advice;
    }
    return kt_has_at(input, 257, "ustar") ? "it is a tar archive; unpack it and name the folder" : NULL;
}

static kt_status refuse(kt_reading *reading)
{
    const char *advice = kt_advice_on(reading->input, reading->path);
    reading->is_stray = true;
    return kt_fail(KT_ERROR_FORMAT, "%s",
                   advice ? advice
                          : "it is not a trace: kerntime reads .ktrace files, Chrome JSON, Nsight Systems, XPlane, "
                            "rocprofv3 and PyTorch's memory snapshots");
}

kt_status kt_readers_read(kt_readers *readers, kt_reading *reading)
{
    size_t row = 0;
    while (row < KT_COUNT(registry) && !registry[row]->recognises(reading->input, reading->path))
        row++;
    if (row == KT_COUNT(registry))
        return refuse(reading);
    size_t state_size = registry[row]->state_size;
    if (state_size && !readers->states[row] && !(readers->states[row] = kt_allocate(NULL, 1, state_size)))
        return kt_fail_memory();
    reading->state = readers->states[row];
    kt_status status = registry[row]->read(reading);
    kt_remove_temporary_folder(&reading->scratch);
    return status;
}

bool kt_find_run(const char *folder, char run[KT_PATH_SIZE], size_t *other_count)
{
    for (size_t row = 0; row < KT_COUNT(registry); row++)
        if (registry[row]->finds_run && registry[row]->finds_run(folder, run, other_count))
            return true;
    return false;
}

bool kt_has_original(const char *path)
{
    for (size_t row = 0; row < KT_COUNT(registry); row++)
        if (registry[row]->has_original && registry[row]->has_original(path))
            return true;
    return false;
}

kt_status kt_readers_close(kt_readers *readers, kt_status status)
{
    for (size_t row = 0; row < KT_COUNT(registry); row++) {
        if (readers->states[row])
            status = registry[row]->close(readers->states[row], status);
        kt_free(NULL, readers->states[row]);
    }
    return status;
}

kt_status kt_reading_as_file(kt_reading *reading, const char **path)
{
    kt_input *input = reading->input;
    *path = reading->path;
    if (kt_input_is_plain(input) && kt_file_size(reading->path) >= 0)
        return KT_OK;
    *path = reading->copy;
    KT_TRY(kt_make_temporary_folder(&reading->scratch));
    kt_spool copy = {0};
    kt_status status = kt_spool_use_named_file(&copy, reading->scratch.path, reading->copy);
    for (bool has_more = true; status == KT_OK && has_more; has_more = kt_input_refill(input)) {
        status = kt_spool_append(&copy, input->next, (size_t)(input->end - input->next));
        input->next = input->end;
    }
    kt_spool_free(&copy);
    if (status == KT_OK && input->is_damaged)
        return kt_fail(KT_ERROR_FORMAT, "its gzip data is cut or damaged");
    return status == KT_OK ? input->status : status;
}

kt_status kt_reading_whole(kt_reading *reading, size_t limit, kt_buffer *content)
{
    kt_input *input = reading->input;
    bool is_too_long = kt_input_is_plain(input) && kt_file_size(reading->path) > (int64_t)limit;
    for (bool has_more = !is_too_long; has_more && !content->error; has_more = !is_too_long && kt_input_refill(input)) {
        kt_put_bytes(content, input->next, (size_t)(input->end - input->next));
        input->next = input->end;
        is_too_long = content->size > limit;
    }
    if (is_too_long)
        return kt_fail(KT_ERROR_LIMIT, "it is longer than the limit of %zu MiB", limit >> 20);
    KT_TRY(input->status);
    return kt_buffer_finish(content);
}
