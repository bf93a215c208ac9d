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

/* Each takes in those before it. */
typedef enum cli_orphan_range {
    CLI_PROGRAMS,    /* one that has run a program since it was forked, or has a child, as a subshell has */
    CLI_AND_FORKS,   /* the workers of a pool, say */
    CLI_AND_DAEMONS, /* which have left our session */
} cli_orphan_range;

/* One that is running, or 0. */
pid_t cli_find_orphan(cli_orphans *orphans, cli_orphan_range range);

/* The name of its executable, without arguments. */
void cli_name_orphan(pid_t orphan, char *name, size_t size);

#endif
