/* Showing a file in the user's web browser. */
#ifndef KT_CLI_OS_BROWSER_H
#define KT_CLI_OS_BROWSER_H

#include "base/status.h"

/* Through the first that works of the commands between colons in $BROWSER, or else xdg-open.
 * A browser that is still running after a moment is left to run. */
kt_status cli_open_in_browser(const char *path);

#endif
