#include "cli/shell/command.h"

#include "commands.h" /* made by the build, from the names of the files in src/cli */

#define DECLARE(name) extern const cli_command cli_##name##_command;
CLI_COMMANDS(DECLARE)

#define POINT_AT(name) &cli_##name##_command,
const cli_command *const cli_commands[] = {CLI_COMMANDS(POINT_AT) NULL};
