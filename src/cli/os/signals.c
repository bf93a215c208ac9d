#include "cli/os/signals.h"

/* How we were started, for the children to inherit. */
static bool ignored_closed_pipes;

static sigset_t held_signals(void)
{
    static const int held[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD, SIGPIPE, SIGXFSZ};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < KT_COUNT(held); i++)
        sigaddset(&set, held[i]);
    return set;
}

void cli_hold_signals(void)
{
    sigset_t held = held_signals();
    sigprocmask(SIG_BLOCK, &held, NULL);
}

void cli_release_signals(void)
{
    sigset_t held = held_signals();
    while (sigtimedwait(&held, NULL, &(struct timespec){0}) > 0)
        continue;
    /* Only these may cut the summary short. Losing stderr must not replace the program's exit status. */
    sigemptyset(&held);
    sigaddset(&held, SIGINT);
    sigaddset(&held, SIGTERM);
    sigprocmask(SIG_UNBLOCK, &held, NULL);
}

cli_signal cli_next_signal(int64_t timeout_ns)
{
    sigset_t held = held_signals();
    siginfo_t about;
    timeout_ns = KT_MAX(timeout_ns, 0);
    int number = sigtimedwait(&held, &about, &(struct timespec){timeout_ns / KT_SECOND, timeout_ns % KT_SECOND});
    if (number < 0 || number == SIGCHLD || number == SIGPIPE || number == SIGXFSZ)
        return (cli_signal){0};
    return (cli_signal){
        .number = number,
        .sender = about.si_pid,
        .is_from_keyboard = about.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT),
    };
}

bool cli_send_signal(pid_t process, int number)
{
    return process > 0 && kill(process, number) == 0;
}

void cli_end_on_closed_pipe(void)
{
    ignored_closed_pipes = signal(SIGPIPE, SIG_DFL) == SIG_IGN;
}

void cli_restore_signals(void)
{
    sigset_t held = held_signals();
    sigprocmask(SIG_UNBLOCK, &held, NULL);
    if (ignored_closed_pipes)
        (void)signal(SIGPIPE, SIG_IGN);
}
