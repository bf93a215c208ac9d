/* The whole of the terminal on stdout, for a while. It is given back on Ctrl-Z as well, and taken again after. */
#ifndef KT_CLI_OS_SCREEN_H
#define KT_CLI_OS_SCREEN_H

#include "base/status.h"

/* Without `reads_keys`, stdin is left alone for another program to use. */
void cli_screen_take(bool reads_keys);
void cli_screen_restore(void);

/* A key that has been pressed, or 0. Never waits. */
char cli_screen_read_key(void);

#endif
