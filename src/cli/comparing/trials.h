/* Recording two commands in turns, so that a machine that drifts slows both alike. */
#ifndef KT_CLI_COMPARING_TRIALS_H
#define KT_CLI_COMPARING_TRIALS_H

#include "analysis/compare/comparison.h"
#include "base/os/temporary.h"

typedef struct cli_trials {
    kt_temporary_folder folder;
    char sides[KT_SIDE_COUNT][KT_PATH_SIZE]; /* in it, each with a trace for every run */
} cli_trials;

/* Runs each command line so many times in a shell. Returns an exit status, having said what went wrong. Signals are
 * held from here until cli_end_trials, which must follow. */
int cli_run_trials(cli_trials *trials, const char *const commands[KT_SIDE_COUNT], int64_t run_count);

/* Removes the traces. */
void cli_end_trials(cli_trials *trials);

#endif
