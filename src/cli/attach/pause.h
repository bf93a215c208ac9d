/* Keeps the threads of another process from launching anything, by holding them stopped with ptrace. Those of the
 * driver, of NCCL and of the recorder run on. All go on unharmed if kerntime is killed meanwhile. */
#ifndef KT_CLI_ATTACH_PAUSE_H
#define KT_CLI_ATTACH_PAUSE_H

#include "base/status.h"

#include <sys/types.h>

typedef struct cli_pause cli_pause;

/* On failure no thread is paused. `finisher` is the address of the recorder's: see finisher.h. */
kt_status cli_pause_begin(pid_t process, uint64_t finisher, cli_pause **pause);

/* For the thread that began it. Accepts null. Gives the longest that any thread can have been stopped. */
int64_t cli_pause_end(cli_pause *pause);

#endif
