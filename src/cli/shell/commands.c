#include "cli/shell/command.h"

#include "commands.h" /* made by the build, from the names of the files in src/cli */

#define DECLARE(name) extern const cli_command cli_##name##_command;
CLI_COMMANDS(DECLARE)

#define POINT_AT(name) &cli_##name##_command,
const cli_command *const cli_commands[] = {CLI_COMMANDS(POINT_AT) NULL};

static const cli_example examples[] = {
    {"kerntime record -- python train.py", "Record an unchanged program, and end with a summary"},
    {"kerntime report -o report.html", "Explore that recording in a browser"},
    {0},
};

const cli_command cli_overview = {
    .name = "kerntime",
    .summary = "find where GPU time goes",
    .description = "A GPU profiler: it says where the time went, and what to fix first.",
    .examples = examples,
};
