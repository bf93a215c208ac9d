/* What `top` shows of a window, as a screen or as one line. */
#ifndef KT_CLI_LIVE_VIEW_H
#define KT_CLI_LIVE_VIEW_H

#include "analysis/analysis.h"
#include "cli/shell/terminal.h"

typedef struct cli_view {
    const char *title;
    const char *hint; /* how to leave */
    int64_t elapsed_ns;
    const kt_analysis *analysis; /* null while there is no GPU work to show */
    const char *absence;         /* what to say then */
    bool is_damaged;
    const char *output; /* the end of the program's own, or null */
} cli_view;

/* Draws over the whole screen. */
void cli_draw_screen(kt_buffer *out, const cli_view *view, const cli_terminal *terminal);
void cli_draw_line(kt_buffer *out, const cli_view *view);

#endif
