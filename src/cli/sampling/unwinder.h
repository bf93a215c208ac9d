/* Unwinds snapshots of one process by the tables in its binaries, so it needs no frame pointers. */
#ifndef KT_CLI_SAMPLING_UNWINDER_H
#define KT_CLI_SAMPLING_UNWINDER_H

#include "cli/sampling/snapshot.h"
#include "inject/host/mailbox.h"

typedef struct cli_unwinder cli_unwinder;

/* For the binaries that the process of this thread has now. Null if they cannot be read. */
cli_unwinder *cli_unwinder_open(pid_t thread);
void cli_unwinder_close(cli_unwinder *unwinder);

/* The path of the file that is mapped there, or "". */
const char *cli_file_at(cli_unwinder *unwinder, uint64_t address);

/* Fills in the answer's addresses. False if a register that the snapshot lacks might have led further. */
bool cli_unwind(cli_unwinder *unwinder, const cli_snapshot *snapshot, kt_stack_answer *answer);

/* Whether the tables say that code there has no caller, as at a thread's start. */
bool cli_is_outermost(cli_unwinder *unwinder, uint64_t address);

#endif
