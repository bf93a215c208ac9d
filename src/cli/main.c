#include "base/os/file.h"
#include "base/os/pages.h"
#include "cli/os/signals.h"
#include "cli/shell/command.h"
#include "cli/shell/terminal.h"
#include "cli/shell/values.h"

static const cli_command *find_command(const char *name)
{
    const cli_command *const *command = cli_commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

static int refuse_command(const char *name)
{
    cli_suggestion suggestion = {.typed = name};
    cli_suggest(&suggestion, "--help");
    cli_suggest(&suggestion, "--version");
    for (const cli_command *const *command = cli_commands; *command; command++)
        if ((*command)->summary)
            cli_suggest(&suggestion, (*command)->name);
    if (suggestion.best)
        return cli_error("there is no command '%s'; did you mean '%s'?", name, suggestion.best);
    if (kt_file_size(name) >= 0)
        return cli_error("'%s' is no command; put 'report' before a trace, or 'record --' before a program", name);
    return cli_usage_error(NULL, "there is no command '%s'", name);
}

static int print_help(const char *name)
{
    return name && !find_command(name) ? refuse_command(name) : cli_print_help(name ? find_command(name) : NULL);
}

static int print_version(void)
{
    kt_buffer out = {.file = stdout};
    kt_print(&out, "kerntime %s\n", kt_version());
    return cli_finish_printing(&out);
}

int main(int count, char **arguments)
{
    if (count < 2) {
        cli_print_help(NULL);
        return CLI_EXIT_USAGE;
    }
    const char *name = arguments[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
        return print_help(arguments[2]);
    if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0)
        return print_version();

    const cli_command *command = find_command(name);
    if (!command)
        return refuse_command(name);
    cli_end_on_closed_pipe();
    kt_keep_freed_pages();
    return command->run(command, arguments + 2);
}
