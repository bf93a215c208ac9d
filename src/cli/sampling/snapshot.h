/* A thread of another process at one moment, and the three ways to get that. Only x86-64 has them. */
#ifndef KT_CLI_SAMPLING_SNAPSHOT_H
#define KT_CLI_SAMPLING_SNAPSHOT_H

#include "base/status.h"

#include <sys/types.h>

#ifdef __x86_64__
#define CLI_HAS_SNAPSHOTS true
#else
#define CLI_HAS_SNAPSHOTS false
#endif

/* Those that a caller's frame may depend on, by DWARF's numbers. */
typedef enum cli_register {
    CLI_RBX = 3,
    CLI_RBP = 6,
    CLI_RSP = 7,
    CLI_R10 = 10,
    CLI_R12 = 12,
    CLI_R13,
    CLI_R14,
    CLI_R15,
    CLI_RIP,
    CLI_REGISTER_LIMIT
} cli_register;

#define CLI_RED_ZONE 128 /* under the stack pointer, where an epilogue leaves what it has popped */

typedef struct cli_snapshot {
    uint32_t known; /* a bit for each register */
    uint64_t registers[CLI_REGISTER_LIMIT];
    long cut_call;     /* after a stop, as in kt_stack_answer */
    uint64_t finisher; /* given before a stop, as in kt_stack_question; 0 where the process has none */
    uint64_t stack_start;
    size_t stack_size;
    char stack[60 << 10]; /* a perf event holds no more */
} cli_snapshot;

static inline void cli_set_register(cli_snapshot *snapshot, cli_register number, uint64_t value)
{
    snapshot->registers[number] = value;
    snapshot->known |= UINT32_C(1) << number;
}

/* Each of the three gives KT_ERROR_UNSUPPORTED if the system refuses, and KT_NOT_READY if it has missed the thread. */

/* snapshot.c: for a thread that stays where it is meanwhile. It has only these two registers. */
kt_status cli_snapshot_in_place(pid_t thread, uint64_t stack_pointer, uint64_t instruction, cli_snapshot *snapshot);

/* perf_event.c: for a thread that runs, and runs on. */
typedef struct cli_perf {
    int keeper;       /* an idle event, since the kernel takes many milliseconds to open the first one */
    bool sees_kernel; /* or else it misses a thread that is busy in a system call */
} cli_perf;

cli_perf cli_perf_open(void);
void cli_perf_close(cli_perf *perf);
kt_status cli_snapshot_by_perf(const cli_perf *perf, pid_t thread, cli_snapshot *snapshot);

/* ptrace.c: stops the thread, and is attached only for that moment. The calling thread must have no children. It
 * leaves a thread that dies meanwhile to cli_child_update. */
kt_status cli_snapshot_by_stop(pid_t thread, cli_snapshot *snapshot);

/* Likewise, and while it is stopped calls `visit`, which returns whether it has set the thread's registers.
 * It stays stopped during `linger` too, by when it is ready to go on even if kerntime is killed. Either may be null. */
struct user_regs_struct;
typedef bool cli_stop_visitor(void *user, pid_t thread, const struct user_regs_struct *held);
kt_status cli_visit_stopped(pid_t thread, cli_snapshot *snapshot, cli_stop_visitor *visit, void (*linger)(void *user),
                            void *user);

/* Returns how many of the bytes were there. Sets errno if none. */
size_t cli_read_memory(pid_t thread, uint64_t address, void *copy, size_t size);

#endif
