/* Documents that are made from the tables of src/cli, so that they cannot drift from the command. */
#ifndef KT_PACKAGING_MANUAL_H
#define KT_PACKAGING_MANUAL_H

#include "cli/shell/command.h"

#define EACH_LISTED_COMMAND(command)                                                    \
    for (const cli_command *const *next = cli_commands, *command; (command = *next++);) \
        if (command->summary)

#define EACH_OPTION(option, command) for (const cli_option *option = command->options; option && option->name; option++)

static inline bool takes_program(const cli_command *command)
{
    return command->operands && strstr(command->operands, "-- COMMAND");
}

/* Other operands are files. Where they may stand in place of a program, the program needs its dashes. */
static inline bool takes_files(const cli_command *command)
{
    return command->operands && !command->runs_program;
}

static inline void put_choices(kt_buffer *out, const cli_value *value)
{
    for (size_t i = 0; value->choices && value->choices[i]; i++)
        kt_print(out, "%s%s", i ? " " : "", value->choices[i]);
}

void put_man_page(kt_buffer *out);
void put_bash_completion(kt_buffer *out);
void put_zsh_completion(kt_buffer *out);

#endif
