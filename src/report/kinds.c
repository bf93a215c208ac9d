#include "report/kinds.h"

#include "base/os/format.h"
#include "trace/chunk.h"
#include "trace/earlier.h"

/* A report in text is known by its end. */
#define READ_LIMIT ((int64_t)16 << 20)

static const struct {
    const char *start, *within; /* the second may be null */
    kt_file_kind kind;
} signatures[] = {
    {KT_CHUNK_MARKER, NULL, KT_FILE_KTRACE},
    {"{\"displayTimeUnit\":\"ns\",\"kerntime\":", NULL, KT_FILE_CHROME},
    {"\n\x04P\x01h\x01", NULL, KT_FILE_PERFETTO},
    {"id,kind,name,start_ns,duration_ns,", NULL, KT_FILE_CSV},
    {"SQLite format 3", "CREATE TABLE trace (kerntime_version", KT_FILE_SQLITE},
    {"# HELP kerntime_", NULL, KT_FILE_OPENMETRICS},
    {"<!doctype html>", "<title>kerntime</title>", KT_FILE_REPORT},
    {"{\n  \"schema\": ", "\n  \"base_runs\": ", KT_FILE_COMPARISON},
    {"{\n  \"schema\": ", "\n  \"trust\": ", KT_FILE_REPORT},
    {"{\n  \"schema\": ", "\n  \"actual_gpu_timing_measured\": ", KT_FILE_STUDY},
    {"Execution study: ", NULL, KT_FILE_STUDY},
    {"# Execution study: ", NULL, KT_FILE_STUDY},
    {"No regression. The ", NULL, KT_FILE_COMPARISON},
    {"Unclear. The ", NULL, KT_FILE_COMPARISON},
    {"Regression. The ", NULL, KT_FILE_COMPARISON},
    {"Cannot compare. ", NULL, KT_FILE_COMPARISON},
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The counts of samples are the last paragraph of text and Markdown alike. A page that only quotes them goes on. */
static bool ends_in_trust(const char *text)
{
    const char *last = text;
    for (const char *gap; (gap = strstr(last, "\n\n"));)
        last = gap + 2;
    last += strspn(last, "-* ");
    return (starts_with(last, "Complete trace:") || starts_with(last, "INCOMPLETE trace:")) && !strstr(last, "```");
}

static bool is_folded(const char *text)
{
    size_t length = strcspn(text, "\n");
    const char *space = memrchr(text, ' ', length);
    return (starts_with(text, "GPU ") || starts_with(text, "host time;")) && memchr(text, ';', length) && space &&
           space + 1 + strspn(space + 1, "0123456789") == text + length;
}

kt_file_kind kt_kind_of_content(const char *text, size_t size)
{
    if (!size)
        return KT_FILE_NONE;
    const char *plain = text + strspn(text, "*"); /* Markdown may begin in bold */
    for (size_t i = 0; i < KT_COUNT(signatures); i++) {
        const char *within = signatures[i].within;
        if (starts_with(plain, signatures[i].start) && (!within || memmem(text, size, within, strlen(within))))
            return signatures[i].kind;
    }
    return is_folded(text) ? KT_FILE_FOLDED : ends_in_trust(text) ? KT_FILE_REPORT : KT_FILE_FOREIGN;
}

kt_file_kind kt_kind_of_plain_file(const char *path)
{
    size_t room = (size_t)KT_MIN(kt_file_size(path), READ_LIMIT) + 1;
    char *text = room ? kt_allocate(NULL, room, 1) : NULL;
    size_t size = text ? kt_read_start(path, text, room) : 0;
    kt_file_kind kind = size ? kt_kind_of_content(text, size) : KT_FILE_FOREIGN;
    kt_free(NULL, text);
    return kind;
}

static kt_status check_kind(const char *path, kt_file_kind kind, kt_kind_reader *kind_of)
{
    static const char *const names[] = {
        [KT_FILE_KTRACE] = "a trace",
        [KT_FILE_CHROME] = "a Chrome JSON export",
        [KT_FILE_PERFETTO] = "a Perfetto export",
        [KT_FILE_CSV] = "a CSV export",
        [KT_FILE_SQLITE] = "an SQLite export",
        [KT_FILE_FOLDED] = "an export of folded stacks",
        [KT_FILE_OPENMETRICS] = "an OpenMetrics export",
        [KT_FILE_REPORT] = "a report",
        [KT_FILE_COMPARISON] = "a comparison",
        [KT_FILE_STUDY] = "a study",
    };
    kt_file_kind found = kt_file_size(path) <= 0 || kt_is_written_in_place(path) ? KT_FILE_NONE : kind_of(path);
    if (found == KT_FILE_NONE || found == kind)
        return KT_OK;
    if (found == KT_FILE_FOREIGN)
        return kt_fail(KT_ERROR_ARGUMENT, "%s is no output of kerntime's, and %s would overwrite it; name another file",
                       path, names[kind]);
    return kt_fail(KT_ERROR_ARGUMENT, "%s is %s, which %s would overwrite; name another file", path, names[found],
                   names[kind]);
}

/* The other kinds can be made again from a trace. `export -o rank*.ktrace` is an easy slip. */
static kt_status choose_kept_name(kt_output *output, kt_file_kind kind, kt_kind_reader *kind_of)
{
    const char *path = output->file.path;
    if (output->is_in_place || kt_file_size(path) <= 0 ||
        (kind != KT_FILE_KTRACE && kind != KT_FILE_CHROME && kind != KT_FILE_STUDY))
        return KT_OK;
    if (kind == KT_FILE_KTRACE)
        return kt_name_kept_trace(path, output->kept);
    kt_format(output->kept, sizeof output->kept, "%s" KT_OLD_ENDING, path);
    return check_kind(output->kept, kind, kind_of);
}

kt_status kt_output_open_as(kt_output *output, const char *path, kt_file_kind kind, kt_kind_reader *kind_of)
{
    KT_TRY(check_kind(path, kind, kind_of));
    KT_TRY(kt_output_open(output, path));
    kt_status status = choose_kept_name(output, kind, kind_of);
    return status == KT_OK ? KT_OK : kt_output_close(output, status);
}
