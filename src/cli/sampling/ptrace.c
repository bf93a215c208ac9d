/* A stop cuts short a system call that the thread happens to be in. The kernel starts most of them again by itself.
 * The rest is done here, so that the program sees neither an EINTR nor a short transfer. */
#include "cli/sampling/snapshot.h"

#ifdef __x86_64__

#include "base/os/format.h"
#include "inject/host/finisher.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#define ERESTARTSYS 512           /* the kernel's: a signal is due */
#define ERESTARTNOHAND 514        /* likewise: start the call again, unless a signal handler is due */
#define ERESTART_RESTARTBLOCK 516 /* likewise: go on with restart_syscall */
#define SYSCALL_INSTRUCTION "\x0f\x05"
#define SYSCALL_INSTRUCTION_SIZE 2
#define SYSCALL_STOP (SIGTRAP | 0x80)
#define INTERRUPT_STOP (SIGTRAP | PTRACE_EVENT_STOP << 8)
#define MEMORY_DEVICES 1 /* the major number of /dev/zero and /dev/urandom */

typedef struct user_regs_struct registers;

typedef struct tracee {
    pid_t id;
    int stop; /* a signal, under the event if there is one; 0 once it has died */
    uint64_t finisher;
} tracee;

static long request(enum __ptrace_request what, const tracee *tracee, uintptr_t data)
{
    return ptrace(what, tracee->id, NULL, data);
}

/* An exec changes a thread's id, so this waits for any. */
static void wait_for_stop(tracee *tracee)
{
    siginfo_t news = {0};
    while (waitid(P_ALL, 0, &news, WSTOPPED | WEXITED | WNOWAIT | __WALL | __WNOTHREAD) != 0 && errno == EINTR)
        continue;
    tracee->id = news.si_pid;
    tracee->stop = news.si_code == CLD_TRAPPED ? news.si_status : 0;
}

/* Finishing a transfer */

typedef struct transfer {
    registers call;                     /* that moves one piece */
    unsigned long long *address, *size; /* its arguments for the piece; no address where the kernel keeps the place */
    struct iovec pieces[IOV_MAX];
    size_t count;
    size_t item_size; /* of what the call counts: bytes or messages */
} transfer;

static bool is_memory_device(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISCHR(facts.st_mode) && major(facts.st_rdev) == MEMORY_DEVICES;
}

static bool is_pipe(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISFIFO(facts.st_mode);
}

static bool is_stream(const char *path)
{
    char protocol[32] = "";
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return strstr(protocol, "TCP") || strstr(protocol, "STREAM");
}

/* MSG_WAITALL means nothing to a socket that is no stream. */
static bool waits_for_all(const char *path, uint64_t flags)
{
    return (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && is_stream(path);
}

static bool read_pieces(pid_t thread, uint64_t address, size_t count, transfer *transfer)
{
    size_t size = KT_MIN(count, IOV_MAX) * sizeof *transfer->pieces;
    transfer->count = cli_read_memory(thread, address, transfer->pieces, size) / sizeof *transfer->pieces;
    return transfer->count == count;
}

static bool take_one_piece(transfer *transfer, unsigned long long *address, unsigned long long *size)
{
    transfer->address = address;
    transfer->size = size;
    transfer->pieces[0] = (struct iovec){address ? (void *)*address : NULL, *size}; /* NOLINT(*-no-int-to-ptr) */
    transfer->count = 1;
    return true;
}

/* What is sent has taken its control data along. That of what is yet to be received would be lost. */
static bool read_message(pid_t thread, bool is_sent, transfer *transfer)
{
    registers *call = &transfer->call;
    struct msghdr message;
    call->rax = is_sent ? SYS_sendto : SYS_recvfrom;
    call->r10 = call->rdx;
    call->r8 = call->r9 = 0;
    return cli_read_memory(thread, call->rsi, &message, sizeof message) == sizeof message &&
           (is_sent || !message.msg_control) &&
           read_pieces(thread, (uintptr_t)message.msg_iov, message.msg_iovlen, transfer);
}

/* With no offset and no flags, these two are the older calls. */
static uint64_t plainest_form(const registers *cut)
{
    if ((int64_t)cut->r10 != -1 || (int)cut->r9)
        return cut->orig_rax;
    return cut->orig_rax == SYS_pwritev2 ? SYS_writev : cut->orig_rax == SYS_preadv2 ? SYS_readv : cut->orig_rax;
}

/* False for a call that may move less than it was asked to, even with no signal. */
static bool describe_transfer(pid_t thread, const registers *cut, transfer *transfer)
{
    registers *call = &transfer->call;
    *call = *cut;
    call->rax = cut->orig_rax;
    call->rip -= SYSCALL_INSTRUCTION_SIZE;
    take_one_piece(transfer, &call->rsi, &call->rdx);
    transfer->item_size = cut->orig_rax == SYS_sendmmsg || cut->orig_rax == SYS_recvmmsg ? sizeof(struct mmsghdr) : 1;
    char file[64];
    kt_format(file, sizeof file, "/proc/%d/fd/%d", (int)thread, (int)cut->rdi);
    switch (plainest_form(cut)) {
    case SYS_write:
    case SYS_sendto:
        return true;
    case SYS_getrandom:
        return take_one_piece(transfer, &call->rdi, &call->rsi);
    case SYS_sendfile:
        return !is_pipe(file) && take_one_piece(transfer, NULL, &call->r10);
    case SYS_copy_file_range:
        return take_one_piece(transfer, NULL, &call->r8);
    case SYS_recvfrom:
        return waits_for_all(file, cut->r10);
    case SYS_read:
        return is_memory_device(file);
    case SYS_readv:
        call->rax = SYS_read;
        return is_memory_device(file) && read_pieces(thread, cut->rsi, cut->rdx, transfer);
    case SYS_writev:
        call->rax = SYS_write;
        return read_pieces(thread, cut->rsi, cut->rdx, transfer);
    case SYS_sendmsg:
        return read_message(thread, true, transfer);
    case SYS_recvmsg:
        return waits_for_all(file, cut->rdx) && read_message(thread, false, transfer);
    case SYS_sendmmsg:
        return !is_stream(file); /* where the last message may be a part */
    case SYS_recvmmsg:
        return !is_stream(file) && !(cut->r10 & (MSG_WAITFORONE | MSG_PEEK)) && !cut->r8;
    default:
        return false;
    }
}

/* Moves the call to the finisher, unless an exec has taken that away or the stack has no room. */
static void use_finisher(const tracee *tracee, const registers *cut, registers *call)
{
    kt_finisher_frame frame = {cut->rbx, cut->rdi, cut->rsi, cut->rdx, cut->r10, cut->r8, cut->r9, cut->rip};
    uint64_t address = cut->rsp - CLI_RED_ZONE - sizeof frame;
    struct iovec place = {(void *)address, sizeof frame}; /* NOLINT(*-no-int-to-ptr) */
    char code[SYSCALL_INSTRUCTION_SIZE];
    if (cli_read_memory(tracee->id, tracee->finisher, code, sizeof code) != sizeof code ||
        memcmp(code, SYSCALL_INSTRUCTION, sizeof code) != 0 ||
        process_vm_writev(tracee->id, &(struct iovec){&frame, sizeof frame}, 1, &place, 1, 0) != sizeof frame)
        return;
    call->rsp = address;
    call->rip = tracee->finisher;
}

/* Has the thread make the call, and returns its result. Any other stop, as for a signal, comes first, and gives 0. */
static int64_t make_call(tracee *tracee, registers call)
{
    request(PTRACE_SETREGS, tracee, (uintptr_t)&call);
    for (int entry_and_exit = 2; entry_and_exit--;) {
        request(PTRACE_SYSCALL, tracee, 0);
        wait_for_stop(tracee);
        if (tracee->stop != SYSCALL_STOP)
            return 0;
    }
    return request(PTRACE_GETREGS, tracee, (uintptr_t)&call) == 0 ? (int64_t)call.rax : 0;
}

/* A recvmmsg that was cut short leaves the reason with its socket, for the next call to fail with. */
static size_t move_piece(tracee *tracee, registers call)
{
    int64_t result = make_call(tracee, call);
    if (call.rax == SYS_recvmmsg && (result == -ERESTARTSYS || result == -EINTR))
        result = make_call(tracee, call);
    return (size_t)KT_MAX(result, 0);
}

/* Returns the total. It lasts as long as the call would have. */
static uint64_t finish_transfer(tracee *tracee, const registers *cut)
{
    transfer transfer;
    uint64_t total = cut->rax;
    uint64_t piece_start = 0;
    bool is_transfer = describe_transfer(tracee->id, cut, &transfer);
    for (size_t i = 0; is_transfer && i < transfer.count && total >= piece_start; i++) {
        uint64_t done = total - piece_start;
        piece_start += transfer.pieces[i].iov_len;
        if (total >= piece_start)
            continue;
        if (transfer.address)
            *transfer.address = (uintptr_t)transfer.pieces[i].iov_base + done * transfer.item_size;
        *transfer.size = piece_start - total;
        if (transfer.call.rsp == cut->rsp)
            use_finisher(tracee, cut, &transfer.call);
        transfer.call.rbx = transfer.call.rsp == cut->rsp ? cut->rbx : total;
        total += move_piece(tracee, transfer.call);
    }
    return total;
}

/* The stop */

static void mend_call(tracee *tracee, registers cut)
{
    int64_t result = (int64_t)cut.rax;
    if ((int64_t)cut.orig_rax < 0)
        return;
    if (result == -EINTR && cut.orig_rax != SYS_close) /* which has closed its descriptor all the same */
        cut.rax = (uint64_t)-ERESTARTNOHAND;
    else if (result > 0 && tracee->stop == INTERRUPT_STOP)
        cut.rax = finish_transfer(tracee, &cut);
    request(PTRACE_SETREGS, tracee, (uintptr_t)&cut);
}

static kt_status copy_thread(pid_t thread, const registers *held, cli_snapshot *snapshot)
{
    KT_TRY(cli_snapshot_in_place(thread, held->rsp, held->rip, snapshot));
    cli_set_register(snapshot, CLI_RBX, held->rbx);
    cli_set_register(snapshot, CLI_RBP, held->rbp);
    cli_set_register(snapshot, CLI_R10, held->r10);
    cli_set_register(snapshot, CLI_R12, held->r12);
    cli_set_register(snapshot, CLI_R13, held->r13);
    cli_set_register(snapshot, CLI_R14, held->r14);
    cli_set_register(snapshot, CLI_R15, held->r15);
    bool is_cut = (int64_t)held->rax == -ERESTART_RESTARTBLOCK && held->orig_rax != SYS_restart_syscall;
    snapshot->cut_call = is_cut ? (long)held->orig_rax : 0;
    return KT_OK;
}

kt_status cli_visit_stopped(pid_t thread, cli_snapshot *snapshot, cli_stop_visitor *visit, void (*linger)(void *user),
                            void *user)
{
    tracee tracee = {.id = thread, .finisher = snapshot->finisher};
    if (request(PTRACE_SEIZE, &tracee, PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD) != 0)
        return errno == ESRCH ? KT_NOT_READY : KT_ERROR_UNSUPPORTED;
    request(PTRACE_INTERRUPT, &tracee, 0);
    wait_for_stop(&tracee);
    kt_status status = KT_NOT_READY;
    registers held;
    bool is_for_signal = tracee.stop && tracee.stop < NSIG;
    if ((tracee.stop == INTERRUPT_STOP || is_for_signal) && request(PTRACE_GETREGS, &tracee, (uintptr_t)&held) == 0) {
        status = copy_thread(tracee.id, &held, snapshot);
        if (!visit || status != KT_OK || is_for_signal || !visit(user, tracee.id, &held))
            mend_call(&tracee, held);
    }
    if (tracee.stop && linger)
        linger(user);
    if (tracee.stop)
        request(PTRACE_DETACH, &tracee, tracee.stop < NSIG ? (uintptr_t)tracee.stop : 0);
    return status;
}

kt_status cli_snapshot_by_stop(pid_t thread, cli_snapshot *snapshot)
{
    return cli_visit_stopped(thread, snapshot, NULL, NULL, NULL);
}

#else

kt_status cli_snapshot_by_stop(pid_t thread, cli_snapshot *snapshot)
{
    (void)thread;
    (void)snapshot;
    return KT_ERROR_UNSUPPORTED;
}

#endif
