#include "cli/comparing/folder.h"
#include "cli/comparing/trials.h"
#include "cli/shell/inputs.h"
#include "cli/shell/output.h"
#include "cli/shell/progress.h"
#include "cli/shell/terminal.h"
#include "import/import.h"
#include "import/study_run.h"
#include "report/comparison.h"

enum {
    TEXT,
    JSON,
    MARKDOWN,
    HTML, /* which a file's name may ask for in vain */
};

#define USUAL_RUN_COUNT 3

typedef struct settings {
    double threshold;
    int gate, format, scopes_on;
    const char *filter, *step, *output;
    cli_pair commands;
    int64_t top, run_count;
    bool is_strict, allows_different_devices;
} settings;

static const char *const formats[] = {[TEXT] = "text", [JSON] = "json", [MARKDOWN] = "markdown", NULL};
static const cli_ending endings[] = {
    {".json", JSON}, {".md", MARKDOWN}, {".markdown", MARKDOWN}, {".html", HTML}, {NULL, TEXT}};

static const cli_option options[] = {
    {"command", 0, CLI_PAIR(settings, commands, "LINE"),
     "Given twice, in place of BASE and NEW: record these two shell commands in turns"},
    {"runs", 0, CLI_COUNT(settings, run_count), "How often to record each command; 3 by default"},
    {"threshold", 0, CLI_PERCENT(settings, threshold), "A smaller change does not count; 5% by default"},
    {"gate", 0, CLI_CHOICE(settings, gate, kt_metric_names),
     "What the exit status follows; by default the time for each frame or step. The last three are counts for each "
     "step, which need no GPU"},
    {"filter", 0, CLI_TEXT(settings, filter, "GLOB"),
     "List only the operations and scopes with such a name, and gate on their time"},
    {"step", 0, CLI_TEXT(settings, step, "GLOB"),
     "Begin a step at each frame mark, scope, operator, call or operation with such a name, in place of a guess"},
    {"allow-different-devices", 0, CLI_FLAG(settings, allows_different_devices),
     "Compare runs on different devices, or jobs with different numbers of ranks"},
    {"strict", 0, CLI_FLAG(settings, is_strict), "Exit with 3 on an unclear verdict"},
    {"format", 0, CLI_CHOICE(settings, format, formats),
     "By default text, or what the output's name ends in: .json or .md. Markdown suits a comment on a pull request"},
    {"output", 'o', CLI_FILE(settings, output), "Write to this file, not to stdout"},
    {"top", 0, CLI_COUNT(settings, top), "Rows in each table of text or Markdown; 10 by default"},
    CLI_SCOPES_ON_OPTION(settings, scopes_on),
    {0},
};

static const cli_example examples[] = {
    {"kerntime compare before.ktrace after.ktrace", "What changed, and whether it is more than noise"},
    {"kerntime compare --command ./old --command ./new", "Record both in turns, and compare them"},
    {"kerntime compare main/ branch/ --strict --format markdown", "A gate on repeated runs, with a comment to post"},
    {"kerntime compare a.json b.json --filter '*attention*'", "Gate on some kernels alone"},
    {"kerntime compare base.ktrace new.ktrace --gate syncs", "Fail if each step waits for the GPU more often"},
    {0},
};

/* The same for a trace and its conversions. */
static uint64_t fingerprint_of(const kt_analysis *analysis)
{
    const kt_trace *trace = analysis->trace;
    uint64_t fingerprint = kt_hash_mix(kt_hash_mix(0, (uint64_t)trace->start_ns), (uint64_t)trace->end_ns);
    KT_EACH(process, &trace->processes)
        fingerprint += kt_hash_mix(kt_hash_text(process->host), (uint64_t)process->id);
    return kt_hash_mix(fingerprint, (uint64_t)analysis->totals.gpu_ns);
}

static kt_status read_trace(const char *const *paths, size_t count, const settings *chosen, kt_run *run)
{
    cli_progress bar = {0};
    kt_source *source = NULL;
    kt_analysis *analysis = NULL;
    kt_status status = kt_import_source(&KT_DESC(kt_import_desc, .paths = paths, .path_count = count,
                                                 .scopes_on = (kt_scopes_on)chosen->scopes_on,
                                                 .progress = cli_progress_stage(&bar, "Reading", "Analysing")),
                                        &source);
    kt_analysis_hooks hooks = {.progress = cli_progress_stage(&bar, "Analysing", "Analysing")};
    if (status == KT_OK)
        status = kt_analyse_source(source, &(kt_analysis_options){.step = chosen->step}, &hooks, &analysis);
    if (status == KT_OK)
        status = kt_run_of(analysis, run);
    if (status == KT_OK)
        run->fingerprint = fingerprint_of(analysis);
    kt_analysis_destroy(analysis);
    kt_source_destroy(source);
    cli_progress_end(&bar);
    return status;
}

static bool is_repeat(const kt_runs *runs, const kt_run *run)
{
    KT_EACH(earlier, runs)
        if (run->fingerprint && earlier->fingerprint == run->fingerprint)
            return true;
    return false;
}

static kt_status add_run(kt_runs *runs, const char *const *paths, size_t count, const settings *chosen)
{
    const char *path = paths[0];
    kt_run run = {0};
    kt_status status = kt_file_size(path) == 0 ? KT_OK : kt_read_study(path, &run);
    if (status == KT_NOT_READY)
        status = read_trace(paths, count, chosen, &run);
    if (status == KT_OK && is_repeat(runs, &run)) {
        cli_warn("left out: %s repeats an earlier run", path);
        kt_run_free(&run);
        return KT_OK;
    }
    if (status == KT_OK && !kt_array_push(runs, run)) {
        kt_run_free(&run);
        return kt_fail_memory();
    }
    return status;
}

typedef struct folder_reading {
    kt_runs *runs;
    const settings *chosen;
    size_t *lost_count;
} folder_reading;

/* Notes may lie among the runs, but a file that is named as a trace was meant to count. */
static kt_status add_run_in_folder(void *user, const char *const *paths, size_t count)
{
    const folder_reading *reading = user;
    kt_status status = add_run(reading->runs, paths, count, reading->chosen);
    if (status == KT_OK || status == KT_ERROR_MEMORY || (status == KT_ERROR_ARGUMENT && reading->chosen->step))
        return status;
    cli_warn("left out: %s", kt_last_error());
    const char *name = strrchr(paths[0], '/');
    *reading->lost_count += name && (strstr(name, ".ktrace") || strstr(name, ".json"));
    return KT_OK;
}

static int exit_status_of(const kt_comparison *comparison, bool is_strict)
{
    if (comparison->result == KT_GATE_NOTHING || (is_strict && comparison->is_doubtful))
        return CLI_EXIT_NOTHING;
    return comparison->result == KT_GATE_FAILED ? CLI_EXIT_REGRESSION : CLI_EXIT_DONE;
}

static void write_comparison(const settings *chosen, const kt_comparison *comparison, kt_buffer *out)
{
    kt_document document = {.out = out,
                            .is_markdown = chosen->format == MARKDOWN,
                            .has_colour = out->file == stdout && cli_terminal_of(stdout).has_colour};
    if (chosen->format == JSON)
        kt_write_comparison_json(comparison, out);
    else
        kt_write_comparison(comparison, (size_t)chosen->top, &document);
}

static int compare(const settings *chosen, cli_operands inputs, kt_output *output)
{
    kt_runs sides[KT_SIDE_COUNT] = {{0}};
    kt_comparison comparison = {.result = KT_GATE_NOTHING};
    kt_comparison_options asked = {.threshold = chosen->threshold,
                                   .gate = chosen->gate,
                                   .filter = chosen->filter,
                                   .allows_different_devices = chosen->allows_different_devices};
    kt_status status = KT_OK;
    for (size_t side = 0; side < KT_SIDE_COUNT && status == KT_OK; side++) {
        const char *path = inputs.items[side];
        folder_reading reading = {&sides[side], chosen, &asked.lost_run_count};
        status = kt_is_folder(path) ? cli_list_runs(path, add_run_in_folder, &reading)
                                    : add_run(&sides[side], &path, 1, chosen);
    }
    if (status == KT_OK)
        status = kt_compare(sides, asked, &comparison);
    if (status == KT_OK)
        write_comparison(chosen, &comparison, &output->buffer);
    status = cli_output_close(output, status);
    KT_EACH(warning, &comparison.warnings)
        cli_warn("%s", *warning);
    int exit_status = status == KT_OK ? exit_status_of(&comparison, chosen->is_strict) : cli_exit_status(status);
    kt_comparison_free(&comparison);
    for (size_t side = 0; side < KT_SIDE_COUNT; side++) {
        KT_EACH(run, &sides[side])
            kt_run_free(run);
        kt_array_free(&sides[side]);
    }
    return exit_status;
}

static int compare_commands(const settings *chosen, kt_output *output)
{
    cli_trials trials = {0};
    int status = cli_run_trials(&trials, chosen->commands.items, chosen->run_count);
    if (status == CLI_EXIT_DONE)
        status =
            compare(chosen, (cli_operands){(char *[]){trials.sides[0], trials.sides[1]}, KT_SIDE_COUNT, false}, output);
    else
        cli_output_close(output, KT_ERROR_IO);
    cli_end_trials(&trials);
    return status;
}

static kt_status settle(settings *chosen, cli_operands inputs)
{
    if (chosen->commands.count && (inputs.count || chosen->commands.count != KT_SIDE_COUNT))
        return kt_fail(KT_ERROR_ARGUMENT, "give --command twice, each with its whole line in quotes, and no traces");
    if (!chosen->commands.count && inputs.count != KT_SIDE_COUNT)
        return kt_fail(KT_ERROR_ARGUMENT, "it takes a BASE and a NEW; put repeated runs in a folder for each");
    if (chosen->run_count != KT_ABSENT && (!chosen->commands.count || !chosen->run_count))
        return kt_fail(KT_ERROR_ARGUMENT, "--runs: %s",
                       chosen->run_count ? "it needs --command" : "it must be more than 0");
    chosen->run_count = chosen->run_count == KT_ABSENT ? USUAL_RUN_COUNT : chosen->run_count;
    KT_TRY(cli_choose_format(chosen->output, endings, &chosen->format));
    if (chosen->format == HTML)
        return kt_fail(KT_ERROR_ARGUMENT, "a comparison has no HTML form; write it to a .md, .json or .txt file");
    return KT_OK;
}

static int run(const cli_command *command, char **arguments)
{
    settings chosen = {.threshold = 0.05, .format = CLI_UNCHOSEN, .top = 10, .run_count = KT_ABSENT};
    cli_operands inputs = cli_parse(command, arguments, &chosen);
    if (settle(&chosen, inputs) != KT_OK)
        return cli_usage_error(command, "%s", kt_last_error());
    kt_output output;
    kt_status status = cli_output_open(&output, chosen.output, KT_FILE_COMPARISON, inputs);
    if (status != KT_OK)
        return cli_exit_status(status);
    return chosen.commands.count ? compare_commands(&chosen, &output) : compare(&chosen, inputs, &output);
}

const cli_command cli_compare_command = {
    .name = "compare",
    .summary = "Say whether one run is slower than another, and where",
    .operands = "BASE NEW",
    .description = "Compares two traces, two execution studies, or two folders of repeated runs, and gives each change "
                   "with its confidence interval.\n"
                   "The exit status is 1 for a regression, and 3 when the sides cannot be compared: one is empty or "
                   "incomplete, or "
                   "their devices differ.",
    .options = options,
    .examples = examples,
    .run = run,
};
