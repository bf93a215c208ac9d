#include "manual.h"

typedef struct entry {
    const char *term, *meaning;
} entry;

static const entry values[] = {
    {"TRACE", "A .ktrace, a Chrome JSON file (gzipped or not), or a folder of them; - is stdin"},
    {"T", "A time with its unit, such as 500us, 16.7ms, 2s or 5min"},
    {"SIZE", "Bytes, in powers of 1024, such as 4096, 512K or 1.5G"},
    {"P%", "A percentage with its sign, such as 5%"},
    {0},
};

static const entry exit_statuses[] = {
    {"0", "Done"},
    {"1", "compare found a regression"},
    {"2", "Wrong usage, input that cannot be read, or output that cannot be written"},
    {"3", "record saw no GPU work; compare has nothing comparable, or with --strict cannot tell"},
    {"other", "The program that record or top ran has failed: its status, or 128 plus its signal"},
    {0},
};

static const entry variables[] = {
    {"KERNTIME_OUTPUT", "The trace that a program with scopes writes, with or without record"},
    {"KERNTIME_CUPTI", "The CUPTI library that the CUDA recorder loads, in place of the one that it would find"},
    {"KERNTIME_SKIP_IDLE_CHECK", "Attaches to a CUDA job at once, which hangs it if a kernel waits for a later launch"},
    {"NO_COLOR", "Turns colour off"},
    {"XDG_CACHE_HOME", "Holds kerntime/peaks, the measured ceilings; by default ~/.cache"},
    {0},
};

/* Text that starts a line or goes on with one. A newline in it starts a paragraph. */
static void put_text(kt_buffer *out, const char *text)
{
    for (const char *next = text; *next; next++) {
        if (*next == '.' && (next == text || next[-1] == '\n'))
            kt_put(out, "\\&");
        const char *escaped = *next == '-'    ? "\\-"
                              : *next == '\\' ? "\\e"
                              : *next == '\'' ? "\\(aq"
                              : *next == '~'  ? "\\(ti"
                              : *next == '\n' ? "\n.PP\n"
                                              : (const char[]){*next, '\0'};
        kt_put(out, escaped);
    }
}

static void put_line(kt_buffer *out, const char *text)
{
    put_text(out, text);
    kt_put_char(out, '\n');
}

static void put_entry(kt_buffer *out, const char *term, const char *meaning)
{
    kt_put(out, ".TP\n\\fB");
    put_text(out, term);
    kt_put(out, "\\fR\n");
    put_line(out, meaning);
}

static void put_section(kt_buffer *out, const char *heading, const entry *entries)
{
    kt_print(out, ".SH %s\n", heading);
    for (; entries->term; entries++)
        put_entry(out, entries->term, entries->meaning);
}

static void put_examples(kt_buffer *out, const cli_command *command)
{
    for (const cli_example *example = command->examples; example && example->line; example++) {
        kt_put(out, ".PP\n");
        put_text(out, example->purpose);
        kt_put(out, ":\n.RS 4\n");
        put_line(out, example->line);
        kt_put(out, ".RE\n");
    }
}

static void put_command(kt_buffer *out, const cli_command *command, kt_buffer *scratch)
{
    kt_print(out, ".SS kerntime %s\n", command->name);
    put_line(out, command->description ? command->description : command->summary);
    EACH_OPTION(option, command) {
        kt_buffer_clear(scratch);
        cli_put_option(scratch, option);
        put_entry(out, kt_buffer_text(scratch), option->help);
    }
    put_examples(out, command);
}

void put_man_page(kt_buffer *out)
{
    kt_buffer scratch = {0};
    kt_print(out, ".TH KERNTIME 1 \"\" \"kerntime %s\" \"User Commands\"\n.nh\n.ad l\n", kt_version());
    kt_print(out, ".SH NAME\nkerntime \\- %s\n.SH SYNOPSIS\n", cli_overview.summary);
    EACH_LISTED_COMMAND(command) {
        kt_buffer_clear(&scratch);
        cli_put_usage(&scratch, command);
        put_line(out, kt_buffer_text(&scratch));
        kt_put(out, ".br\n");
    }
    put_line(out, "kerntime [COMMAND] --help");
    kt_put(out, ".br\n");
    put_line(out, "kerntime --version");

    kt_put(out, ".SH DESCRIPTION\n");
    put_line(out, cli_overview.description);
    put_examples(out, &cli_overview);
    kt_put(out, ".SH COMMANDS\n");
    EACH_LISTED_COMMAND(command)
        put_command(out, command, &scratch);
    put_section(out, "VALUES", values);
    put_section(out, "EXIT STATUS", exit_statuses);
    put_section(out, "ENVIRONMENT", variables);
    kt_buffer_free(&scratch);
}
