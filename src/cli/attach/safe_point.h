/* Whether a stopped thread can start another thread right where it is, and then go on as if nothing had happened.
 * That takes locks of the allocator and the loader, so it must hold none. In doubt the answer is no. x86-64 only. */
#ifndef KT_CLI_ATTACH_SAFE_POINT_H
#define KT_CLI_ATTACH_SAFE_POINT_H

#include "cli/attach/process.h"
#include "cli/sampling/unwinder.h"

#include <sys/user.h>

#define CLI_LIBC_NAMES "@(libc.so.6|libc-2.*.so)*" /* a file that was replaced has " (deleted)" after it */

typedef struct cli_code_map {
    pid_t process;
    cli_mappings mappings; /* with their allocators marked */
    cli_unwinder *unwinder;
} cli_code_map;

/* For map->process. Replaces what was there. */
kt_status cli_read_code_map(cli_code_map *map);
void cli_free_code_map(cli_code_map *map);

typedef enum cli_wait_kind {
    CLI_WAIT_EXACT,     /* goes on after a stop as it would have */
    CLI_WAIT_REPEATED,  /* is made again, and so a timeout starts anew */
    CLI_WAIT_UNSUITABLE /* or is no wait */
} cli_wait_kind;

cli_wait_kind cli_wait_kind_of(long call, const uint64_t arguments[6]);

/* If so, it also changes `held` to the registers to go on with, which make an interrupted call again. */
bool cli_is_safe_point(const cli_code_map *map, const cli_snapshot *snapshot, struct user_regs_struct *held);

typedef enum cli_pause_point {
    CLI_PAUSE_HERE,
    CLI_PAUSE_LATER, /* it may hold a lock that CUPTI needs: the driver's, the allocator's or the loader's */
    CLI_PAUSE_NEVER, /* it is the driver's or NCCL's own, and work that is under way may need it */
} cli_pause_point;

/* Whether a stopped thread may stay so while CUPTI starts. */
cli_pause_point cli_pause_point_of(const cli_code_map *map, const cli_snapshot *snapshot,
                                   const struct user_regs_struct *held);

#endif
