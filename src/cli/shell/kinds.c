#include "cli/shell/kinds.h"

#include "base/os/file.h"
#include "import/input.h"
#include "trace/chunk.h"

/* The window's text ends in a zero, and may hold others. */
typedef struct content {
    const char *text;
    size_t size;
} content;

static const struct {
    const char *start, *within; /* the second may be null */
    cli_kind kind;
} signatures[] = {
    {KT_CHUNK_MARKER, NULL, CLI_KIND_KTRACE},
    {"{\"displayTimeUnit\":\"ns\",\"kerntime\":", NULL, CLI_KIND_CHROME},
    {"\n\x04P\x01h\x01", NULL, CLI_KIND_PERFETTO},
    {"id,kind,name,start_ns,duration_ns,", NULL, CLI_KIND_CSV},
    {"SQLite format 3", "CREATE TABLE trace (kerntime_version", CLI_KIND_SQLITE},
    {"# HELP kerntime_", NULL, CLI_KIND_OPENMETRICS},
    {"<!doctype html>", "<title>kerntime</title>", CLI_KIND_REPORT},
    {"{\n  \"schema\": ", "\n  \"base_runs\": ", CLI_KIND_COMPARISON},
    {"{\n  \"schema\": ", "\n  \"trust\": ", CLI_KIND_REPORT},
    {"No regression. The ", NULL, CLI_KIND_COMPARISON},
    {"Unclear. The ", NULL, CLI_KIND_COMPARISON},
    {"Regression. The ", NULL, CLI_KIND_COMPARISON},
    {"Cannot compare. ", NULL, CLI_KIND_COMPARISON},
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

static cli_kind kind_of_content(content content)
{
    if (!content.size)
        return CLI_KIND_NONE;
    const char *plain = content.text + strspn(content.text, "*"); /* Markdown may begin in bold */
    for (size_t i = 0; i < KT_COUNT(signatures); i++) {
        const char *within = signatures[i].within;
        if (starts_with(plain, signatures[i].start) &&
            (!within || memmem(content.text, content.size, within, strlen(within))))
            return signatures[i].kind;
    }
    return is_folded(content.text) ? CLI_KIND_FOLDED : ends_in_trust(content.text) ? CLI_KIND_REPORT : CLI_KIND_FOREIGN;
}

static cli_kind kind_of(const char *path)
{
    if (kt_file_size(path) <= 0 || kt_is_written_in_place(path))
        return CLI_KIND_NONE;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return CLI_KIND_FOREIGN;
    kt_input input;
    cli_kind kind = CLI_KIND_FOREIGN;
    if (kt_input_open(&input, file, NULL) == KT_OK) {
        do
            kind = kind_of_content((content){input.next, (size_t)(input.end - input.next)});
        while (kind == CLI_KIND_FOREIGN && kt_input_refill(&input));
    }
    if (input.is_damaged && kind == CLI_KIND_NONE)
        kind = CLI_KIND_FOREIGN;
    kt_input_close(&input);
    return kind;
}

kt_status cli_check_kind(const char *path, cli_kind kind)
{
    static const char *const names[] = {
        [CLI_KIND_KTRACE] = "a trace",
        [CLI_KIND_CHROME] = "a Chrome JSON export",
        [CLI_KIND_PERFETTO] = "a Perfetto export",
        [CLI_KIND_CSV] = "a CSV export",
        [CLI_KIND_SQLITE] = "an SQLite export",
        [CLI_KIND_FOLDED] = "an export of folded stacks",
        [CLI_KIND_OPENMETRICS] = "an OpenMetrics export",
        [CLI_KIND_REPORT] = "a report",
        [CLI_KIND_COMPARISON] = "a comparison",
    };
    cli_kind found = kind_of(path);
    if (found == CLI_KIND_NONE || found == kind)
        return KT_OK;
    if (found == CLI_KIND_FOREIGN)
        return kt_fail(KT_ERROR_ARGUMENT,
                       "%s is no output of kerntime's, and %s would overwrite it; name another file with -o", path,
                       names[kind]);
    return kt_fail(KT_ERROR_ARGUMENT, "%s is %s, which %s would overwrite; name another file with -o", path,
                   names[found], names[kind]);
}
