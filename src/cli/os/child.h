/* Running another program. */
#ifndef KT_CLI_OS_CHILD_H
#define KT_CLI_OS_CHILD_H

#include "base/os/file.h"

#include <sys/types.h>

/* Set the first fields and leave the rest zero. */
typedef struct cli_child {
    char *const *command;
    FILE *output, *errors; /* in place of its stdout and stderr; null leaves it ours */

    pid_t id;
    bool has_ended;
    int status; /* as a shell gives it: the exit status, or 128 + `signal` */
    int signal; /* that ended it, or 0 */
} cli_child;

/* The file that a shell would run for this name. */
kt_status cli_find_program(const char *name, char path[KT_PATH_SIZE]);

/* It has our environment, and its orphans become our children. */
kt_status cli_child_start(cli_child *child);

/* Notes whether the child has ended, without waiting. False once it and all its descendants have. */
bool cli_child_update(cli_child *child);

/* Starts the child and waits for it, and kills it if it takes longer than the limit. */
kt_status cli_child_run(cli_child *child, int64_t limit_ns);

/* For children started from now on. A null value removes the variable. */
kt_status cli_set_environment(const char *name, const char *value);

#endif
