/* Borrows one thread of another process for a moment, to have the recorder loaded: see loader.h. */
#ifndef KT_CLI_ATTACH_BORROW_H
#define KT_CLI_ATTACH_BORROW_H

#include "cli/attach/loader.h"

#include <sys/types.h>

/* The caller fills in the request's text. On success the loading is under way; on failure the process is as it was.
 * Gives the longest time for which any thread was stopped. */
kt_status cli_borrow_thread(pid_t process, cli_loader_request *request, int64_t *pause_ns);

#endif
