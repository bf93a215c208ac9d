/* Talking to the user: results go to stdout, and messages to stderr. */
#ifndef KT_CLI_SHELL_TERMINAL_H
#define KT_CLI_SHELL_TERMINAL_H

#include "base/buffer.h"

typedef struct cli_terminal {
    bool is_interactive; /* a terminal that can move its cursor */
    bool has_colour;     /* that, and NO_COLOR is not set */
    unsigned columns;    /* 100 where there is no terminal */
    unsigned rows;
} cli_terminal;

cli_terminal cli_terminal_of(FILE *stream);

#define CLI_PLAIN "\033[0m"
#define CLI_BOLD "\033[1m"
#define CLI_DIM "\033[2m"
#define CLI_RED "\033[31m"
#define CLI_GREEN "\033[32m"
#define CLI_YELLOW "\033[33m"
#define CLI_CYAN "\033[36m"

static inline const char *cli_style(const cli_terminal *terminal, const char *style)
{
    return terminal->has_colour ? style : "";
}

/* Writes text that starts in column `indent`, breaks it at spaces to fit `columns`, and ends the line. */
void cli_put_wrapped(kt_buffer *out, const char *text, size_t indent, size_t columns);

/* Flushes and frees a buffer on stdout. Returns the exit status, having reported any failure. */
int cli_finish_printing(kt_buffer *out);

/* Each writes one line to stderr, with whatever the arguments hold made safe to display. */
void cli_say(const char *format, ...) KT_PRINTF(1);
void cli_warn(const char *format, ...) KT_PRINTF(1);
int cli_error(const char *format, ...) KT_PRINTF(1); /* returns CLI_EXIT_USAGE */

/* CLI_EXIT_DONE for KT_OK; otherwise reports kt_last_error() and returns CLI_EXIT_USAGE. */
int cli_exit_status(kt_status status);

#endif
