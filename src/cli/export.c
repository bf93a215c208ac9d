#include "report/export/export.h"
#include "base/text.h"
#include "cli/exports/shaders.h"
#include "cli/exports/sqlite.h"
#include "cli/shell/inputs.h"
#include "cli/shell/output.h"
#include "cli/shell/progress.h"
#include "cli/shell/terminal.h"
#include "import/import.h"
#include "trace/writer.h"

typedef enum format {
    PERFETTO,
    CHROME,
    CSV,
    SQLITE,
    FOLDED,
    OPENMETRICS,
    KTRACE,
    SHADERS,
} format;

typedef struct settings {
    int format, scopes_on;
    const char *output;
    int64_t from_ns, to_ns;
} settings;

static const char *const format_names[] = {"perfetto",    "chrome", "csv",     "sqlite", "folded",
                                           "openmetrics", "ktrace", "shaders", NULL};

static const kt_file_kind kinds[] = {
    [PERFETTO] = KT_FILE_PERFETTO, [CHROME] = KT_FILE_CHROME,           [CSV] = KT_FILE_CSV,
    [SQLITE] = KT_FILE_SQLITE,     [OPENMETRICS] = KT_FILE_OPENMETRICS, [FOLDED] = KT_FILE_FOLDED,
    [KTRACE] = KT_FILE_KTRACE,
};

static const cli_ending endings[] = {
    {".pftrace", PERFETTO}, {".perfetto-trace", PERFETTO}, {".json", CHROME},    {".csv", CSV},
    {".sqlite", SQLITE},    {".sqlite3", SQLITE},          {".db", SQLITE},      {".folded", FOLDED},
    {".prom", OPENMETRICS}, {".ktrace", KTRACE},           {NULL, CLI_UNCHOSEN},
};

static const cli_option options[] = {
    {"format", 0, CLI_CHOICE(settings, format, format_names),
     "By default what the output's name ends in: .pftrace, .json, .csv, .sqlite, .folded, .prom or .ktrace. With "
     "shaders, the output is a folder"},
    {"output", 'o', CLI_FILE(settings, output), "Write to this file, gzipped if it ends in .gz, or with - to stdout"},
    {"from", 0, CLI_DURATION(settings, from_ns), "Leave out what came before this time in the trace"},
    {"to", 0, CLI_DURATION(settings, to_ns), "Leave out what came after this time"},
    CLI_SCOPES_ON_OPTION(settings, scopes_on),
    {0},
};

static const cli_example examples[] = {
    {"kerntime export -o run.pftrace", "A timeline of " CLI_DEFAULT_TRACE " for ui.perfetto.dev"},
    {"kerntime export trace.json.gz -o run.ktrace", "Convert a PyTorch trace, to keep it small and read it fast"},
    {"kerntime export job/ --from 2s --to 3s -o second.sqlite", "One second of every rank, for SQL"},
    {"kerntime export --format folded -o - | flamegraph.pl > gpu.svg", "A flame graph of GPU time"},
    {"kerntime export --format shaders -o shaders/", "The SPIR-V and GLSL that 'record --shaders' kept"},
    {0},
};

static kt_status complete_settings(settings *chosen)
{
    if (chosen->format == SHADERS && (!chosen->output || !*chosen->output || strcmp(chosen->output, "-") == 0))
        return kt_fail(KT_ERROR_ARGUMENT, "name a folder for the shaders with -o");
    if (chosen->format == SHADERS && (chosen->from_ns || chosen->to_ns != KT_ABSENT))
        return kt_fail(KT_ERROR_ARGUMENT, "shaders belong to the whole trace; leave out --from and --to");
    if (!chosen->output)
        return kt_fail(KT_ERROR_ARGUMENT, "name the file to write with -o, or stdout with -o -");
    if (chosen->format == CLI_UNCHOSEN)
        chosen->format = cli_format_of_name(chosen->output, endings);
    if (chosen->format == CLI_UNCHOSEN)
        return kt_fail(KT_ERROR_ARGUMENT, "the name %s does not say which format to write; choose with --format",
                       chosen->output);
    if (chosen->format == SQLITE && cli_names_gzip(chosen->output))
        return kt_fail(KT_ERROR_ARGUMENT, "SQLite cannot open a gzipped database; leave out the .gz");
    return cli_settle_range(chosen->from_ns, &chosen->to_ns);
}

static kt_status check_destination(format format, const kt_output *output)
{
    if (format == SQLITE && !output->file.temporary[0])
        return kt_fail(KT_ERROR_ARGUMENT, "an SQLite database cannot be written to a pipe or a device; name a file");
    if ((format == PERFETTO || format == KTRACE) && cli_terminal_of(output->buffer.file).is_interactive)
        return kt_fail(KT_ERROR_ARGUMENT, "%s is a binary format, which a terminal cannot show; name a file",
                       format_names[format]);
    return KT_OK;
}

static kt_status write_range(const kt_source *source, const settings *chosen, kt_progress progress, kt_output *output)
{
    static kt_exporter *const exporters[] = {
        [PERFETTO] = kt_export_perfetto, [CHROME] = kt_export_chrome,           [CSV] = kt_export_csv,
        [FOLDED] = kt_export_folded,     [OPENMETRICS] = kt_export_openmetrics, [KTRACE] = kt_encode_source,
    };
    if (chosen->from_ns && chosen->from_ns >= source->trace->end_ns - source->trace->start_ns)
        return kt_fail(KT_ERROR_ARGUMENT, "--from: the trace has nothing after %s",
                       kt_format_time(chosen->from_ns).text);
    if (chosen->format != SQLITE)
        return exporters[chosen->format](source, progress, &output->buffer);
    kt_status status = kt_export_sqlite(source, progress, output);
    return status == KT_OK ? KT_OK : kt_fail(status, "cannot write %s: %s", output->file.path, kt_last_error());
}

/* Most formats have no place for a report's notes, so the user hears of them here. */
static void repeat_notes(const kt_source *source)
{
    KT_EACH(note, source->notes)
        (note->value ? cli_warn : cli_say)("%s", kt_event_name(source->trace, note));
}

static kt_status export_traces(cli_operands inputs, const settings *chosen, kt_output *output)
{
    KT_TRY(check_destination(chosen->format, output));
    cli_progress bar = {0};
    kt_source *source;
    kt_status status = kt_import_source(&KT_DESC(kt_import_desc, .paths = (const char *const *)inputs.items,
                                                 .path_count = inputs.count, .from_ns = chosen->from_ns,
                                                 .to_ns = chosen->to_ns, .scopes_on = (kt_scopes_on)chosen->scopes_on,
                                                 .progress = cli_progress_stage(&bar, "Reading", "Sorting")),
                                        &source);
    if (cli_terminal_of(output->buffer.file).is_interactive)
        cli_progress_end(&bar);
    kt_events notes = {0};
    if (status == KT_OK) {
        source->notes = &notes;
        status = write_range(source, chosen, cli_progress_stage(&bar, "Writing", "Finishing"), output);
    }
    cli_progress_end(&bar);
    if (status == KT_OK)
        repeat_notes(source);
    kt_array_free(&notes);
    kt_source_destroy(source);
    return status;
}

static kt_status export_shaders(cli_operands inputs, const char *folder)
{
    cli_progress bar = {0};
    kt_source *source;
    size_t count = 0;
    kt_status status = kt_import_source(&KT_DESC(kt_import_desc, .paths = (const char *const *)inputs.items,
                                                 .path_count = inputs.count,
                                                 .progress = cli_progress_stage(&bar, "Reading", "Sorting")),
                                        &source);
    cli_progress_end(&bar);
    if (status == KT_OK)
        status = kt_export_shaders(source, (kt_progress){0}, folder, &count);
    if (status == KT_OK)
        cli_say("wrote %zu shader%s to %s", count, count == 1 ? "" : "s", folder);
    kt_source_destroy(source);
    return status;
}

static int run(const cli_command *command, char **arguments)
{
    settings chosen = {.format = CLI_UNCHOSEN, .to_ns = KT_ABSENT};
    cli_operands inputs = cli_traces_of(cli_parse(command, arguments, &chosen));
    if (complete_settings(&chosen) != KT_OK)
        return cli_usage_error(command, "%s", kt_last_error());
    if (chosen.format == SHADERS)
        return cli_exit_status(export_shaders(inputs, chosen.output));
    kt_output output = {0};
    kt_status status = cli_output_open(&output, chosen.output, kinds[chosen.format], inputs);
    if (status == KT_OK)
        status = cli_output_close(&output, export_traces(inputs, &chosen, &output));
    return cli_exit_status(status);
}

const cli_command cli_export_command = {
    .name = "export",
    .summary = "Write a trace for Perfetto, SQL, flame graphs or Prometheus",
    .operands = "[TRACE...]",
    .description =
        "Writes a trace in a format that other tools open, or converts one to a .ktrace.\n"
        "A TRACE is a .ktrace, another profiler's file (gzipped or not), or a folder of them; several are merged. "
        "The default is " CLI_DEFAULT_TRACE ".",
    .options = options,
    .examples = examples,
    .run = run,
};
