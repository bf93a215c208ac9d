/* Usage: refusing WHAT COMMAND...
 * Runs the command as a container might, with the calls refused that WHAT has the words for: perf, ptrace, or kernel
 * for perf events that see the kernel, as for an ordinary user. */
#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int refuse(unsigned call)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof steps / sizeof *steps, steps});
}

int main(int count, char **arguments)
{
    if (count < 3 || (strstr(arguments[1], "perf") && refuse(SYS_perf_event_open)) ||
        (strstr(arguments[1], "ptrace") && refuse(SYS_ptrace)))
        return 125;
    if (strstr(arguments[1], "kernel")) { /* these fail for a user who has neither */
        prctl(PR_CAPBSET_DROP, CAP_PERFMON);
        prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN);
    }
    execvp(arguments[2], arguments + 2);
    return 127;
}
