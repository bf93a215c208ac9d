/* Which processes make up one run of a program. */
#ifndef KT_BASE_OS_RUN_H
#define KT_BASE_OS_RUN_H

#include "base/status.h"

/* A number, never negative, that a process keeps across an exec and shares with its forked children. A command that
 * was given `variable` also shares it with the programs that it starts, unless they get a process group of their own,
 * as each command of an interactive shell does. */
int64_t kt_run_id(const char *variable);

/* Whether a process has run no program since it was forked. */
bool kt_is_bare_fork(uint64_t process_id);

#endif
