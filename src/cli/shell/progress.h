/* A bar on stderr, which appears only on a terminal and once the work has taken a second. A thread of its own draws
 * it, so it also moves through work that cannot say how far it is. */
#ifndef KT_CLI_SHELL_PROGRESS_H
#define KT_CLI_SHELL_PROGRESS_H

#include "base/os/thread.h"

#include <kerntime/trace.h>

/* All zeros is a bar that has not started. */
typedef struct cli_progress {
    kt_worker painter;
    int64_t due_ns;
    bool is_drawn;

    kt_mutex lock;
    const char *label, *next_label;
    uint64_t done, total;
} cli_progress;

/* Starts a stage, and the bar if this is its first. Returns the stage's callback. `next_label` is for the work that
 * goes on once the callback has said that all is done. */
kt_progress cli_progress_stage(cli_progress *bar, const char *label, const char *next_label);

/* Erases the bar. Call it before writing to the terminal; it may be repeated. */
void cli_progress_end(cli_progress *bar);

#endif
