#include "cli/comparing/trials.h"

#include "base/os/format.h"
#include "cli/os/child.h"
#include "cli/os/files.h"
#include "cli/os/signals.h"
#include "cli/shell/command.h"
#include "cli/shell/terminal.h"

#include <inttypes.h>

static const char *const side_names[KT_SIDE_COUNT] = {"base", "new"};

/* The number of the last signal that asked us to end, or 0. */
static int wait_for(cli_child *child)
{
    int stop = 0;
    for (cli_child_update(child); !child->has_ended; cli_child_update(child)) {
        cli_signal signal = cli_next_signal(KT_SECOND);
        stop = signal.number ? signal.number : stop;
        if (signal.number && !signal.is_from_keyboard)
            cli_send_signal(child->id, SIGTERM);
    }
    return stop;
}

static void show_end_of(FILE *log)
{
    char text[4096];
    cli_read_end(log, text, sizeof text);
    (void)fputs(text, stderr);
}

/* What the program prints is shown only if it fails, as it would bury the comparison. */
static int record(const char *line, const char *path)
{
    char self[KT_PATH_SIZE];
    const char *command[] = {self, "record", "-o", path, "--", "/bin/sh", "-c", line, NULL};
    cli_child child = {.command = (char *const *)command};
    if (cli_find_self(self) != KT_OK || cli_open_scratch_file(&child.output) != KT_OK)
        return cli_error("%s", kt_last_error());
    child.errors = child.output;
    int status = cli_exit_status(cli_child_start(&child));
    int stop = status == CLI_EXIT_DONE ? wait_for(&child) : 0;
    if (stop) {
        status = 128 + stop;
    } else if (child.status) {
        show_end_of(child.output);
        cli_error("recording '%s' ended with status %d", line, child.status);
        status = child.status == CLI_EXIT_NOTHING ? CLI_EXIT_NOTHING : CLI_EXIT_USAGE;
    }
    (void)fclose(child.output);
    return status;
}

int cli_run_trials(cli_trials *trials, const char *const commands[KT_SIDE_COUNT], int64_t run_count)
{
    cli_hold_signals();
    int status = cli_exit_status(kt_make_temporary_folder(&trials->folder));
    for (size_t side = 0; side < KT_SIDE_COUNT; side++)
        kt_format(trials->sides[side], KT_PATH_SIZE, "%s/%s", trials->folder.path, side_names[side]);

    /* Each side goes first in every other round. */
    for (int64_t run = 1; run <= run_count; run++) {
        for (size_t turn = 0; turn < KT_SIDE_COUNT && status == CLI_EXIT_DONE; turn++) {
            size_t side = (turn + (size_t)run + 1) % KT_SIDE_COUNT;
            char path[KT_PATH_SIZE];
            kt_format(path, sizeof path, "%s/%" PRId64 ".ktrace", trials->sides[side], run);
            cli_say("recording the %s command, run %" PRId64 " of %" PRId64, side_names[side], run, run_count);
            status = record(commands[side], path);
        }
    }
    return status;
}

void cli_end_trials(cli_trials *trials)
{
    kt_remove_temporary_folder(&trials->folder);
    cli_release_signals();
}
