#include "cli/shell/command.h"

#include "cli/shell/terminal.h"

#define HELP_COLUMN 28
#define WIDEST_HELP 100

typedef struct page {
    kt_buffer out;
    cli_terminal terminal;
} page;

void cli_put_value_name(kt_buffer *out, const cli_value *value)
{
    if (value->name)
        kt_put(out, value->name);
    for (size_t i = 0; value->choices && value->choices[i]; i++)
        kt_print(out, "%s%s", i ? "|" : "", value->choices[i]);
}

void cli_put_option(kt_buffer *out, const cli_option *option)
{
    if (option->letter)
        kt_print(out, "-%c, ", option->letter);
    kt_print(out, "--%s%s", option->name, option->value.kind == CLI_VALUE_FLAG ? "" : " ");
    cli_put_value_name(out, &option->value);
}

void cli_put_usage(kt_buffer *out, const cli_command *command)
{
    kt_print(out, "kerntime %s%s", command->name, command->options ? " [OPTIONS]" : "");
    if (command->operands)
        kt_print(out, " %s", command->operands);
}

static void put_heading(page *page, const char *heading)
{
    kt_print(&page->out, "\n%s%s%s\n", cli_style(&page->terminal, CLI_BOLD), heading,
             cli_style(&page->terminal, CLI_PLAIN));
}

static void put_entry(page *page, const char *term, size_t column, const char *meaning)
{
    kt_print(&page->out, "  %s%s%s", cli_style(&page->terminal, CLI_CYAN), term, cli_style(&page->terminal, CLI_PLAIN));
    size_t used = 2 + strlen(term);
    if (used + 2 > column) {
        kt_put_char(&page->out, '\n');
        used = 0;
    }
    kt_print(&page->out, "%*s", (int)(column - used), "");
    cli_put_wrapped(&page->out, meaning, column, page->terminal.columns);
}

static void put_options(page *page, const cli_option *options)
{
    put_heading(page, "Options");
    kt_buffer term = {0};
    for (const cli_option *option = options; option && option->name; option++) {
        kt_buffer_clear(&term);
        cli_put_option(&term, option);
        put_entry(page, kt_buffer_text(&term), HELP_COLUMN, option->help);
    }
    kt_buffer_free(&term);
    put_entry(page, "-h, --help", HELP_COLUMN, "Show this help");
}

static void put_examples(page *page, const cli_example *examples)
{
    if (examples)
        put_heading(page, "Examples");
    for (; examples && examples->line; examples++)
        put_entry(page, examples->line, 6, examples->purpose);
}

static void put_command(page *page, const cli_command *command)
{
    kt_put(&page->out, "Usage: ");
    cli_put_usage(&page->out, command);
    kt_put(&page->out, "\n\n");
    cli_put_wrapped(&page->out, command->description ? command->description : command->summary, 0,
                    page->terminal.columns);
    put_options(page, command->options);
    put_examples(page, command->examples);
}

static void put_overview(page *page)
{
    kt_put(&page->out, "Usage: kerntime COMMAND [OPTIONS]\n\n");
    cli_put_wrapped(&page->out, cli_overview.description, 0, page->terminal.columns);
    put_heading(page, "Commands");
    for (const cli_command *const *command = cli_commands; *command; command++)
        if ((*command)->summary)
            put_entry(page, (*command)->name, 16, (*command)->summary);
    put_heading(page, "Options");
    put_entry(page, "-h, --help", 16, "Show this help; after a command, show that command's");
    put_entry(page, "-V, --version", 16, "Show the version");
    put_examples(page, cli_overview.examples);
}

int cli_print_help(const cli_command *command)
{
    page page = {.out.file = stdout, .terminal = cli_terminal_of(stdout)};
    page.terminal.columns = KT_MIN(page.terminal.columns, WIDEST_HELP);
    if (command)
        put_command(&page, command);
    else
        put_overview(&page);
    return cli_finish_printing(&page.out);
}
