/* The processes that a program has left running, which have become our children. */
#ifndef KT_CLI_OS_ORPHANS_H
#define KT_CLI_OS_ORPHANS_H

#include "base/memory.h"

#include <sys/types.h>

/* All zeros is a fresh one. */
typedef struct cli_orphans {
    KT_ARRAY(pid_t) earlier; /* not the program's: a shell leaves us the `tee` of 2> >(tee log), which waits for us */
    pid_t latest;
} cli_orphans;

/* Call before the program starts. */
void cli_orphans_begin(cli_orphans *orphans);
void cli_orphans_free(cli_orphans *orphans);

/* One that is running, or 0. A daemon is one that has left our session. */
pid_t cli_find_orphan(cli_orphans *orphans, bool counts_daemons);

/* The name of its executable, without arguments. */
void cli_name_orphan(pid_t orphan, char *name, size_t size);

#endif
