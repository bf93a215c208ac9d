#include "import/formats.h"

#include "import/json.h"
#include "trace/reader.h"

#define NSIGHT_ADVICE \
    "it is an Nsight Systems report, which kerntime does not read; run the program under `kerntime record`"
#define XPLANE_ADVICE                                                                                              \
    "it is an XPlane profile, which kerntime does not read; use the .trace.json.gz that JAX writes beside it, or " \
    "pass create_perfetto_trace=True to jax.profiler.trace"
#define PERFETTO_ADVICE \
    "it is a Perfetto protobuf trace, which kerntime does not read; convert it with `traceconv json`"

typedef struct foreign_format {
    const char *signature, *suffix, *advice;
} foreign_format;

static const foreign_format foreign_formats[] = {
    {"NVIDIA Tegra Profiler Report", ".nsys-rep", NSIGHT_ADVICE},
    {NULL, ".qdrep", NSIGHT_ADVICE},
    {NULL, ".qdstrm", NSIGHT_ADVICE},
    {NULL, ".ncu-rep", "it is an Nsight Compute report, which kerntime does not read; use `kerntime record`"},
    {NULL, ".xplane.pb", XPLANE_ADVICE},
    {NULL, ".pftrace", PERFETTO_ADVICE},
    {NULL, ".perfetto-trace", PERFETTO_ADVICE},
    {NULL, ".tracy", "it is a Tracy capture, which kerntime does not read; run the program under `kerntime record`"},
    {"SQLite format 3", NULL, "it is an SQLite database, which kerntime writes but does not read; give it the trace"},
    {"PK\x03\x04", NULL, "it is a zip archive; unzip it first"},
    {"\x28\xb5\x2f\xfd", NULL, "it is compressed with zstd; unpack it with `zstd -d` first"},
    {"\xfd\x37zXZ", NULL, "it is compressed with xz; unpack it with `xz -d` first"},
    {"BZh", NULL, "it is compressed with bzip2; unpack it with `bzip2 -d` first"},
    {"\x1f\x8b", NULL, "it is gzipped twice; unpack it with `gunzip` first"},
    {"version https://git-lfs", NULL, "it is a Git LFS pointer; fetch the file with `git lfs pull`"},
};

static bool has_at(const kt_input *input, size_t offset, const char *text)
{
    size_t size = strlen(text);
    return (size_t)(input->end - input->next) >= offset + size && memcmp(input->next + offset, text, size) == 0;
}

static bool has_suffix(const char *path, const char *suffix)
{
    return strlen(path) >= strlen(suffix) && strcmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

/* A protobuf may begin with a newline and a brace, so this looks one token further. */
static bool looks_like_json(const kt_input *input)
{
    const char *first = kt_skip_space(input->next);
    if (first == input->end)
        return true;
    if (*first != '{' && *first != '[')
        return false;
    const char *second = first + 1 + strspn(first + 1, " \t\r\n");
    return second == input->end || (*second && strchr(*first == '{' ? "\"}" : "{[],\"-0123456789", *second));
}

static const char *name_foreign_format(const kt_input *input, const char *path)
{
    for (size_t i = 0; i < KT_COUNT(foreign_formats); i++) {
        const foreign_format *format = &foreign_formats[i];
        if ((format->signature && has_at(input, 0, format->signature)) ||
            (format->suffix && has_suffix(path, format->suffix)))
            return format->advice;
    }
    return has_at(input, 257, "ustar") ? "it is a tar archive; unpack it and name the folder" : NULL;
}

kt_input_format kt_recognise(const kt_input *input, const char *path)
{
    size_t size = (size_t)(input->end - input->next);
    if (kt_looks_like_ktrace(input->next, size))
        return KT_INPUT_KTRACE;
    if (looks_like_json(input))
        return KT_INPUT_JSON;
    const char *advice = name_foreign_format(input, path);

    /* Damage to its first chunk costs a .ktrace only that chunk. */
    if (!advice && (has_suffix(path, ".ktrace") || memmem(input->next, size, KT_CHUNK_MARKER, KT_CHUNK_MARKER_SIZE)))
        return KT_INPUT_KTRACE;
    kt_set_error("%s",
                 advice ? advice : "it is not a trace: kerntime reads .ktrace files and Chrome JSON, gzipped or not");
    return KT_INPUT_FOREIGN;
}
