#include "cli/live/watch.h"
#include "cli/live/window.h"
#include "cli/shell/command.h"
#include "cli/shell/terminal.h"

/* Bounds what is on disk when no trace is to be kept. */
#define RING_BYTES ((int64_t)16 << 20)

#define SHORTEST_INTERVAL_NS (50 * KT_MILLISECOND)

typedef struct choices {
    cli_watch_settings watch;
    cli_recording_settings recording;
} choices;

static const cli_option options[] = {
    {"interval", 0, CLI_DURATION(choices, watch.interval_ns), "Update this often; the default is 1s"},
    {"window", 0, CLI_DURATION(choices, watch.window_ns), "Show the latest stretch of this length; the default is 5s"},
    {"output", 'o', CLI_FILE(choices, recording.output), "Keep the program's whole trace, as record would"},
    {"pid", 0, CLI_COUNT(choices, recording.process), "Attach to this running CUDA process, as for record"},
    {"api", 0, CLI_TEXT(choices, recording.apis, "LIST"), "Which APIs to record in the program, as for record"},
    {"detail", 0, CLI_CHOICE(choices, recording.detail, cli_detail_names),
     "What to time in the program, as for record"},
    {"keep-arguments", 0, CLI_FLAG(choices, recording.keeps_arguments),
     "Put whole command lines in that trace, as for record"},
    {0},
};

static const cli_example examples[] = {
    {"kerntime top -- python train.py", "Watch a program as it runs"},
    {"kerntime top --pid 4242", "Watch a job that was started with no kerntime"},
    {"kerntime top server.ktrace",
     "Watch what 'kerntime record -o server.ktrace', or a program with scopes, is writing"},
    {"kerntime top --interval 10s -- ./solver > gpu.log", "Log a line every ten seconds"},
    {0},
};

static int run(const cli_command *command, char **arguments)
{
    choices chosen = {.watch = {KT_SECOND, 5 * KT_SECOND},
                      .recording = {.detail = KT_DETAIL_PASS, .wait_ns = KT_ABSENT}};
    cli_operands operands = cli_parse(command, arguments, &chosen);
    if (chosen.watch.interval_ns < SHORTEST_INTERVAL_NS || chosen.watch.window_ns < SHORTEST_INTERVAL_NS)
        return cli_usage_error(command, "--interval and --window must be at least 50ms");
    if (chosen.recording.process && (operands.count || chosen.recording.apis))
        return cli_usage_error(command, "--pid watches a process's CUDA work, and takes no program, trace or --api");
    if (chosen.recording.process || (operands.follow_dashes && operands.count)) {
        cli_recording recording = {.settings = chosen.recording, .child.command = operands.items};
        if (!chosen.recording.output) {
            recording.settings.output = CLI_NO_TRACE;
            recording.settings.ring_bytes = RING_BYTES;
        }
        return cli_watch_program(&chosen.watch, &recording);
    }

    const char *path = operands.count ? operands.items[0] : CLI_DEFAULT_TRACE;
    char program[KT_PATH_SIZE];
    if (operands.count > 1 || chosen.recording.output || chosen.recording.apis ||
        (!cli_can_follow(path) && cli_find_program(path, program) == KT_OK))
        return cli_usage_error(command, "name one trace, or a program after --, as in: kerntime top -- ./program");
    return cli_exit_status(cli_watch_trace(&chosen.watch, path));
}

const cli_command cli_top_command = {
    .name = "top",
    .summary = "Watch a running program, or a growing trace, live",
    .operands = "-- COMMAND... | --pid N | TRACE",
    .description = "Shows how busy each GPU is, frame or step times, the first finding and the top operations of the "
                   "last few seconds. A program's own output is shown in full once it ends.\n"
                   "When stdout is not a terminal, it prints one line for each update.",
    .options = options,
    .examples = examples,
    .run = run,
};
