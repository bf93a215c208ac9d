#include "report/report.h"
#include "base/os/format.h"
#include "cli/os/browser.h"
#include "cli/os/files.h"
#include "cli/shell/inputs.h"
#include "cli/shell/output.h"
#include "cli/shell/progress.h"
#include "cli/shell/terminal.h"

#include <kerntime/import.h>

#include <math.h>

#define SMALLEST_PAGE (256 << 10)

typedef struct settings {
    kt_report_desc desc;
    int format, scopes_on;
    const char *output, *peak_bandwidth, *peak_flops;
    int64_t frame, top, page_bytes;
    bool opens;
} settings;

static const char *const formats[] = {[KT_REPORT_TEXT] = "text",
                                      [KT_REPORT_JSON] = "json",
                                      [KT_REPORT_MARKDOWN] = "markdown",
                                      [KT_REPORT_HTML] = "html",
                                      NULL};

static const cli_ending endings[] = {
    {".html", KT_REPORT_HTML},   {".htm", KT_REPORT_HTML},          {".json", KT_REPORT_JSON},
    {".md", KT_REPORT_MARKDOWN}, {".markdown", KT_REPORT_MARKDOWN}, {NULL, KT_REPORT_TEXT},
};

static const cli_option options[] = {
    {"format", 0, CLI_CHOICE(settings, format, formats),
     "By default text, or what the output's name ends in: .json, .md or .html"},
    {"output", 'o', CLI_FILE(settings, output), "Write to this file, not to stdout"},
    {"open", 0, CLI_FLAG(settings, opens), "Show the page in a browser; without -o it is a temporary file"},
    {"from", 0, CLI_DURATION(settings, desc.from_ns), "Leave out what came before this time in the trace"},
    {"to", 0, CLI_DURATION(settings, desc.to_ns), "Leave out what came after this time"},
    {"within", 0, CLI_TEXT(settings, desc.within, "SCOPE"),
     "Analyse only the time inside the scopes or operators with this name, which may be a glob"},
    {"filter", 0, CLI_TEXT(settings, desc.filter, "GLOB"),
     "List only the operations and scopes with such a name; busy and idle time still count all work"},
    {"step", 0, CLI_TEXT(settings, desc.step, "GLOB"),
     "Begin a step at each frame mark, scope, operator, call or operation with such a name, in place of a guess"},
    {"budget", 0, CLI_DURATION(settings, desc.budget_ns), "Count the frames that take longer than this"},
    {"frame", 0, CLI_COUNT(settings, frame), "Show the frame or step with this number in full, beside a usual one"},
    {"top", 0, CLI_COUNT(settings, top), "Rows in each table of text or Markdown"},
    {"full", 0, CLI_FLAG(settings, desc.is_full), "Print every section as text, not just one screen"},
    {"peak-bandwidth", 0, CLI_TEXT(settings, peak_bandwidth, "RATE"),
     "Judge against this memory bandwidth, such as 3.35TB/s, in place of a measured one"},
    {"peak-flops", 0, CLI_TEXT(settings, peak_flops, "RATE"), "Likewise for arithmetic, such as 67TFLOP/s"},
    {"title", 0, CLI_TEXT(settings, desc.title, "TEXT"), "The heading of the Markdown or HTML"},
    {"html-size", 0, CLI_SIZE(settings, page_bytes), "Summarise a long trace to a page of this size; 4 MB by default"},
    CLI_SCOPES_ON_OPTION(settings, scopes_on),
    {0},
};

static const cli_example examples[] = {
    {"kerntime report", "The verdict on " CLI_DEFAULT_TRACE ", in one screen"},
    {"kerntime report --open", "The same as a page with a timeline, in a browser"},
    {"kerntime report trace.json.gz -o report.html", "That page as a file, from a PyTorch or JAX trace"},
    {"kerntime report --from 2s --budget 16.6ms", "Skip the loading, and count the frames that miss 60 Hz"},
    {"kerntime report --frame 120", "What made one of the slowest frames slow"},
    {"kerntime report job/ --format json", "Every figure of a job's traces, for scripts"},
    {0},
};

/* A prefix is required, since a bare "3350" could be bytes or gigabytes. */
static kt_status parse_rate(const char *option, const char *text, const char *unit, double *rate)
{
    static const char prefixes[] = "kMGTP";
    if (!text)
        return KT_OK;
    char *rest;
    double number = kt_parse_real(text, &rest);
    rest += strspn(rest, " ");
    const char *prefix = *rest ? strchr(prefixes, *rest) : NULL;
    if (prefix) {
        *rate = number * pow(1000, (double)(prefix - prefixes + 1));
        bool has_unit = strncmp(++rest, unit, strlen(unit)) == 0;
        rest += has_unit ? strlen(unit) : 0;
        if (*rate > 0 && isfinite(*rate) && (!*rest || strcmp(rest, "/s") == 0 || strcmp(rest, "S") == 0))
            return KT_OK;
    }
    return kt_fail(KT_ERROR_ARGUMENT, "--%s: '%s' is no rate; write one such as 900G%s/s or 3.35T%s/s", option, text,
                   unit, unit);
}

/* Checks the options, and turns those that were not given into the desc's zeros. */
static kt_status settle(settings *chosen)
{
    kt_report_desc *desc = &chosen->desc;
    KT_TRY(cli_settle_range(desc->from_ns, &desc->to_ns));
    if (desc->budget_ns == 0 || chosen->top == 0)
        return kt_fail(KT_ERROR_ARGUMENT, "--%s: it must be more than 0", chosen->top ? "budget" : "top");
    if (chosen->page_bytes != KT_ABSENT && chosen->page_bytes < SMALLEST_PAGE)
        return kt_fail(KT_ERROR_ARGUMENT, "--html-size: it must be at least 256K");
    KT_TRY(parse_rate("peak-bandwidth", chosen->peak_bandwidth, "B", &desc->peak_bytes_per_second));
    KT_TRY(parse_rate("peak-flops", chosen->peak_flops, "FLOP", &desc->peak_operations_per_second));
    desc->budget_ns = KT_MAX(desc->budget_ns, 0);
    desc->has_frame = chosen->frame != KT_ABSENT;
    desc->frame = (uint64_t)KT_MAX(chosen->frame, 0);
    desc->top = (size_t)KT_MAX(chosen->top, 0);
    desc->html_bytes = (size_t)KT_MAX(chosen->page_bytes, 0);
    if (chosen->output && strcmp(chosen->output, "-") == 0)
        chosen->output = NULL;
    if (chosen->opens && !chosen->output && chosen->format == CLI_UNCHOSEN)
        chosen->format = KT_REPORT_HTML;
    KT_TRY(cli_choose_format(chosen->output, endings, &chosen->format));
    if (chosen->opens && (chosen->format != KT_REPORT_HTML || cli_names_gzip(chosen->output)))
        return kt_fail(KT_ERROR_ARGUMENT, "--open shows the HTML page; with it, -o must name a .html file");
    if (chosen->format == KT_REPORT_HTML && !chosen->output && !chosen->opens && cli_terminal_of(stdout).is_interactive)
        return kt_fail(KT_ERROR_ARGUMENT, "a page would flood the terminal; add -o report.html");
    desc->has_colour = !chosen->output && cli_terminal_of(stdout).has_colour;
    return KT_OK;
}

/* The last part of a path: a page is sent to others, who have no use for the folders. */
static const char *name_of(const char *path)
{
    const char *name = path;
    for (const char *next = path; *next; next++)
        if (*next == '/' && next[1] && next[1] != '/')
            name = next + 1;
    return name;
}

/* Only a .ktrace names the script: other tools' traces know it as "python" at best. */
static const char *default_title(const kt_trace *trace, cli_operands inputs, char *title, size_t size)
{
    if (strstr(inputs.items[0], ".ktrace") && kt_recorded_command(trace))
        return kt_recorded_command(trace);
    if (inputs.count == 1)
        return name_of(inputs.items[0]);
    kt_format(title, size, "%s and %zu more", name_of(inputs.items[0]), inputs.count - 1);
    return title;
}

static kt_status write_report(const settings *chosen, cli_operands inputs, cli_progress *bar, kt_buffer *out)
{
    kt_import_desc import =
        KT_DESC(kt_import_desc, .paths = (const char *const *)inputs.items, .path_count = inputs.count,
                .output = chosen->output, .scopes_on = (kt_scopes_on)chosen->scopes_on,
                .progress = cli_progress_stage(bar, "Reading", "Analysing"));
    kt_report *report;
    KT_TRY(kt_report_import(&import, &chosen->desc, &report));
    cli_progress_stage(bar, "Writing", "Writing");
    if (!chosen->output)
        cli_progress_end(bar);
    char title[256];
    if (!chosen->desc.title)
        report->desc.title = default_title(report->analysis->trace, inputs, title, sizeof title);
    const kt_analysis *analysis = report->analysis;
    if (chosen->desc.filter && !analysis->operations.count && !analysis->calls.count && !analysis->scopes.count)
        cli_warn("--filter '%s' matches no operation, call or scope; it must match a whole name, as '*gemm*' does",
                 chosen->desc.filter);
    kt_status status = kt_render_report(report, (kt_report_format)chosen->format, out);
    kt_report_destroy(report);
    return status;
}

static kt_status write_output(const settings *chosen, cli_operands inputs)
{
    kt_output output;
    cli_progress bar = {0};
    KT_TRY(cli_output_open(&output, chosen->output, KT_FILE_REPORT, inputs));
    kt_status status = cli_output_close(&output, write_report(chosen, inputs, &bar, &output.buffer));
    cli_progress_end(&bar);
    return status;
}

/* A temporary page stays, since the browser reads it after we have ended. */
static kt_status write_and_open(settings chosen, cli_operands inputs)
{
    char folder[KT_PATH_SIZE] = "", page[KT_PATH_SIZE];
    if (!chosen.output) {
        KT_TRY(cli_make_private_folder(NULL, folder));
        kt_format(page, sizeof page, "%s/report.html", folder);
        chosen.output = page;
    }
    kt_status status = write_output(&chosen, inputs);
    if (status != KT_OK && folder[0])
        kt_remove_folder(folder);
    KT_TRY(status);
    cli_say("wrote %s", chosen.output);
    if (cli_open_in_browser(chosen.output) != KT_OK)
        cli_warn("no browser was opened: %s; name one in BROWSER", kt_last_error());
    return KT_OK;
}

static int run(const cli_command *command, char **arguments)
{
    settings chosen = {.desc = KT_DESC(kt_report_desc, .to_ns = KT_ABSENT, .budget_ns = KT_ABSENT),
                       .format = CLI_UNCHOSEN,
                       .frame = KT_ABSENT,
                       .top = KT_ABSENT,
                       .page_bytes = KT_ABSENT};
    cli_operands inputs = cli_traces_of(cli_parse(command, arguments, &chosen));
    if (settle(&chosen) != KT_OK)
        return cli_usage_error(command, "%s", kt_last_error());
    return cli_exit_status(chosen.opens ? write_and_open(chosen, inputs) : write_output(&chosen, inputs));
}

const cli_command cli_report_command = {
    .name = "report",
    .summary = "Say where a trace's time went, and what to fix first",
    .operands = "[TRACE...]",
    .description =
        "Says where the GPU's time went and what each fix would save.\n"
        "A TRACE is a .ktrace, a file of PyTorch, JAX, Nsight Systems, rocprofv3 or any writer of Chrome JSON "
        "(gzipped or not), or a "
        "folder of them; several are merged, and the ranks of a job are compared. The default is " CLI_DEFAULT_TRACE
        ".",
    .options = options,
    .examples = examples,
    .run = run,
};
