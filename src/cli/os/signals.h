/* The signals that a user sends, taken in turn rather than by handlers. */
#ifndef KT_CLI_OS_SIGNALS_H
#define KT_CLI_OS_SIGNALS_H

#include "base/status.h"

#include <signal.h>

typedef struct cli_signal {
    int number; /* 0 for none */
    pid_t sender;
    bool is_from_keyboard; /* and so went to the child as well */
} cli_signal;

/* Between these two, the signals that a user sends wait for cli_next_signal. Children are not affected. */
void cli_hold_signals(void);
void cli_release_signals(void);

/* Returns early, with no signal, when a child ends. */
cli_signal cli_next_signal(int64_t timeout_ns);

/* False if there is no such process. Signal 0 only asks that. */
bool cli_send_signal(pid_t process, int number);

/* Makes SIGPIPE end us quietly, even if our caller ignores it. */
void cli_end_on_closed_pipe(void);

/* For a child before its exec: undoes all of the above. */
void cli_restore_signals(void);

#endif
