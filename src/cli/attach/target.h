/* The process that --pid names, and the checks that come before it is touched. */
#ifndef KT_CLI_ATTACH_TARGET_H
#define KT_CLI_ATTACH_TARGET_H

#include "cli/attach/process.h"

typedef struct cli_target {
    pid_t id;
    uint64_t birth;
    char name[32];
    uid_t user;
    gid_t group;
    char home[1024];
    bool has_recorder; /* from an earlier recording */
} cli_target;

/* KT_NOT_READY if it has no CUDA. A message is the reason alone, and says what to do about it. */
kt_status cli_examine_target(pid_t process, cli_target *target);

bool cli_target_is_running(const cli_target *target);

/* True a moment before that is false, once it has lost its memory. That is the true cause of any failure meanwhile. */
bool cli_target_is_ending(const cli_target *target);

/* Fails with KT_NOT_READY and this reason, and names the process's descendants that do have CUDA. */
kt_status cli_fail_for_no_cuda(const cli_target *target, const char *reason);

#endif
