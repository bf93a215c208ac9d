/* The loop of `top`: follow, analyse, show, wait. */
#ifndef KT_CLI_LIVE_WATCH_H
#define KT_CLI_LIVE_WATCH_H

#include "cli/recording/recording.h"

typedef struct cli_watch_settings {
    int64_t interval_ns, window_ns;
} cli_watch_settings;

/* Until the user leaves or, with no terminal, until the trace has stopped growing. */
kt_status cli_watch_trace(const cli_watch_settings *settings, const char *path);

/* Starts the recording, shows it until it ends, and finishes it. Returns the exit status. */
int cli_watch_program(const cli_watch_settings *settings, cli_recording *recording);

#endif
