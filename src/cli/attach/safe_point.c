#include "cli/attach/safe_point.h"

#ifdef __x86_64__

#include "cli/attach/image.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

/* The kernel's results for a call that it means to make again. */
#define ERESTARTSYS 512
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516

#define SYSCALL_INSTRUCTION_SIZE 2
#define STACK_NEEDED (32 << 10)
#define START_FRAMES 2 /* of the C library, under main or a thread's function */

kt_status cli_read_code_map(cli_code_map *map)
{
    cli_unwinder_close(map->unwinder);
    if (!(map->unwinder = cli_unwinder_open(map->process)) || !cli_read_mappings(map->process, &map->mappings))
        return kt_fail(KT_ERROR_IO, "it has ended");
    cli_image image;
    KT_EACH(code, &map->mappings.list)
        code->has_allocator = code->is_code && code->path[0] == '/' &&
                              cli_read_image(map->process, &map->mappings, code, &image) &&
                              cli_image_function(&image, "malloc");
    return KT_OK;
}

void cli_free_code_map(cli_code_map *map)
{
    cli_unwinder_close(map->unwinder);
    cli_free_mappings(&map->mappings);
}

/* No allocator waits for a descriptor, but some sleep or wait on a futex, with a lock held. glibc's locks use the
 * plain FUTEX_WAIT, and its conditions, semaphores and joins the other kind. A wait with a signal mask of its own could
 * miss the signal that it is for. */
cli_wait_kind cli_wait_kind_of(long call, const uint64_t arguments[6])
{
    switch (call) {
    case SYS_futex:
        return (arguments[1] & (uint32_t)FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ? CLI_WAIT_EXACT : CLI_WAIT_UNSUITABLE;
    case SYS_ppoll:
        return arguments[3] ? CLI_WAIT_UNSUITABLE : CLI_WAIT_EXACT;
    case SYS_pselect6:
        return arguments[5] ? CLI_WAIT_UNSUITABLE : CLI_WAIT_EXACT;
    case SYS_epoll_pwait:
        return arguments[4] ? CLI_WAIT_UNSUITABLE : CLI_WAIT_REPEATED;
    case SYS_poll:
    case SYS_select:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_wait4:
    case SYS_waitid:
        return CLI_WAIT_EXACT;
    case SYS_epoll_wait:
    case SYS_read:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_accept:
    case SYS_accept4:
        return CLI_WAIT_REPEATED;
    default:
        return CLI_WAIT_UNSUITABLE;
    }
}

static bool waits_for_descriptor(const struct user_regs_struct *held)
{
    long call = (long)held->orig_rax;
    return call >= 0 && call != SYS_futex && call != SYS_nanosleep && call != SYS_clock_nanosleep &&
           call != SYS_restart_syscall && call != SYS_read;
}

static bool is_interrupted_wait(const struct user_regs_struct *held)
{
    int64_t error = -(int64_t)held->rax;
    const uint64_t arguments[] = {held->rdi, held->rsi, held->rdx, held->r10, held->r8, held->r9};
    return (error == EINTR || (error >= ERESTARTSYS && error <= ERESTARTNOHAND) || error == ERESTART_RESTARTBLOCK) &&
           cli_wait_kind_of((long)held->orig_rax, arguments) != CLI_WAIT_UNSUITABLE;
}

typedef enum code_kind {
    PROGRAM,
    C_LIBRARY,
    ALLOCATOR, /* another than the C library's */
    FORBIDDEN,
} code_kind;

/* A handler returns to these instructions, and may have interrupted anything. */
static bool is_signal_frame(pid_t process, uint64_t address)
{
    static const unsigned char sigreturn[] = {0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0, 0, 0x0f, 0x05};
    char code[1 + sizeof sigreturn];
    return memmem(code, cli_read_memory(process, address, code, sizeof code), sigreturn, sizeof sigreturn);
}

static code_kind kind_at(const cli_code_map *map, uint64_t address)
{
    const cli_mapping *code = cli_mapping_at(&map->mappings, address);
    if (!code || !code->is_code || code->path[0] != '/' || fnmatch("ld-@(linux|2.)*", code->name, FNM_EXTMATCH) == 0)
        return FORBIDDEN;
    if (fnmatch("@(" CLI_LIBC_NAMES "|libpthread[-.]*)", code->name, FNM_EXTMATCH) == 0)
        return is_signal_frame(map->process, address) ? FORBIDDEN : C_LIBRARY;
    return code->has_allocator ? ALLOCATOR : PROGRAM;
}

/* The C library may be at the top of the stack for a wait, and at the bottom, where it started the thread. Anywhere
 * else it has called the program back, perhaps with a lock held. */
static bool has_safe_stack(const cli_code_map *map, const cli_snapshot *snapshot, const struct user_regs_struct *held)
{
    kt_stack_answer stack;
    cli_unwind(map->unwinder, snapshot, &stack);
    if (!stack.count || !cli_is_outermost(map->unwinder, stack.addresses[stack.count - 1]))
        return false;
    size_t inner = 0;
    size_t outer = stack.count - (kind_at(map, stack.addresses[stack.count - 1]) != C_LIBRARY); /* _start */
    for (size_t i = 0; i < START_FRAMES && outer && kind_at(map, stack.addresses[outer - 1]) == C_LIBRARY; i++)
        outer--;
    while ((long)held->orig_rax >= 0 && inner < outer && kind_at(map, stack.addresses[inner]) == C_LIBRARY)
        inner++;
    for (size_t i = inner; i < outer; i++) {
        code_kind kind = kind_at(map, stack.addresses[i]);
        if (kind != PROGRAM && !(kind == ALLOCATOR && waits_for_descriptor(held)))
            return false;
    }
    return inner < outer;
}

static bool has_room(const cli_code_map *map, uint64_t stack_pointer)
{
    const cli_mapping *stack = cli_mapping_at(&map->mappings, stack_pointer);
    return stack && stack_pointer - stack->start >= STACK_NEEDED;
}

bool cli_is_safe_point(const cli_code_map *map, const cli_snapshot *snapshot, struct user_regs_struct *held)
{
    bool is_in_call = (long)held->orig_rax >= 0;
    if ((is_in_call && !is_interrupted_wait(held)) || !has_room(map, held->rsp) || !has_safe_stack(map, snapshot, held))
        return false;
    if (is_in_call) {
        held->rax = -(int64_t)held->rax == ERESTART_RESTARTBLOCK ? SYS_restart_syscall : held->orig_rax;
        held->rip -= SYSCALL_INSTRUCTION_SIZE;
        held->orig_rax = UINT64_MAX;
    }
    return true;
}

static bool is_in(const cli_code_map *map, uint64_t address, const char *names)
{
    const cli_mapping *code = cli_mapping_at(&map->mappings, address);
    return code && fnmatch(names, code->name, FNM_EXTMATCH) == 0;
}

static bool is_service_thread(const cli_code_map *map, const kt_stack_answer *stack)
{
    size_t outer = stack->count;
    if (!outer || !cli_is_outermost(map->unwinder, stack->addresses[outer - 1]))
        return false;
    while (outer && (kind_at(map, stack->addresses[outer - 1]) == C_LIBRARY ||
                     is_in(map, stack->addresses[outer - 1], "libstdc++.so*")))
        outer--;
    return outer && is_in(map, stack->addresses[outer - 1], "lib@(cuda|nccl).so*");
}

static bool is_allocators_call(long call)
{
    return call == SYS_mmap || call == SYS_munmap || call == SYS_mremap || call == SYS_mprotect ||
           call == SYS_madvise || call == SYS_brk;
}

cli_pause_point cli_pause_point_of(const cli_code_map *map, const cli_snapshot *snapshot,
                                   const struct user_regs_struct *held)
{
    kt_stack_answer stack;
    cli_unwind(map->unwinder, snapshot, &stack);
    if (is_service_thread(map, &stack))
        return CLI_PAUSE_NEVER;
    bool may_allocate = (long)held->orig_rax < 0 || is_allocators_call((long)held->orig_rax);
    for (size_t i = 0; i < stack.count; i++) {
        code_kind kind = kind_at(map, stack.addresses[i]);
        if (is_in(map, stack.addresses[i], "@(libcuda.so|ld-linux|ld-2.)*") ||
            (may_allocate && (kind == ALLOCATOR || (kind == C_LIBRARY && i == 0))))
            return CLI_PAUSE_LATER;
    }
    return CLI_PAUSE_HERE;
}

#endif
