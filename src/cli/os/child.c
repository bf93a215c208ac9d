#include "cli/os/child.h"

#include "base/os/format.h"
#include "base/os/process.h"
#include "base/os/thread.h"
#include "cli/os/files.h"
#include "cli/os/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define STOP_NS (100 * KT_MICROSECOND)

static bool search_path(const char *name, char path[KT_PATH_SIZE])
{
    const char *folders = kt_environment("PATH");
    for (const char *next = folders ? folders : "/bin:/usr/bin";; next++) {
        int length = (int)strcspn(next, ":");
        kt_format(path, KT_PATH_SIZE, "%.*s%s/%s", length, next, length ? "" : ".", name);
        if (cli_examine_file(path).is_executable)
            return true;
        next += length;
        if (!*next)
            return false;
    }
}

kt_status cli_find_program(const char *name, char path[KT_PATH_SIZE])
{
    cli_file_facts facts = cli_examine_file(name);
    if (!strchr(name, '/')) {
        if (search_path(name, path))
            return KT_OK;
        if (facts.is_executable)
            return kt_fail(KT_ERROR_IO, "cannot run %s: it is not in PATH; did you mean ./%s?", name, name);
        return kt_fail(KT_ERROR_IO, "cannot run %s: no such program in PATH", name);
    }
    kt_format(path, KT_PATH_SIZE, "%s", name);
    if (facts.is_executable)
        return KT_OK;
    return kt_fail(KT_ERROR_IO, "cannot run %s: %s", name,
                   facts.exists ? "it is not an executable file" : "no such file");
}

/* Returns only on failure. */
static void become(const cli_child *child)
{
    cli_restore_signals();
    if (child->output && dup2(fileno(child->output), STDOUT_FILENO) < 0)
        return;
    if (child->errors && dup2(fileno(child->errors), STDERR_FILENO) < 0)
        return;
    execvp(child->command[0], child->command);
}

kt_status cli_child_start(cli_child *child)
{
    (void)signal(SIGCHLD, SIG_DFL); /* ignoring it would discard the exit status */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    /* The pipe closes by itself if exec succeeds, and otherwise carries errno. */
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return kt_fail(KT_ERROR_IO, "cannot run %s: %s", child->command[0], strerror(errno));
    child->id = fork();
    int error = child->id < 0 ? errno : 0;
    if (child->id == 0) {
        become(child);
        error = errno;
        _exit(write(ends[1], &error, sizeof error) < 0 ? 126 : 127);
    }
    close(ends[1]);
    if (read(ends[0], &error, sizeof error) > 0)
        waitpid(child->id, NULL, 0);
    close(ends[0]);
    if (!error)
        return KT_OK;
    return kt_fail(KT_ERROR_IO, "cannot run %s: %s", child->command[0],
                   error == ENOENT ? "the interpreter or loader that it names is missing" : strerror(error));
}

static void note_end(cli_child *child, const siginfo_t *news)
{
    if (news->si_pid != child->id || child->has_ended)
        return;
    child->has_ended = true;
    child->signal = news->si_code == CLD_EXITED ? 0 : news->si_status;
    child->status = child->signal ? 128 + child->signal : news->si_status;
}

/* A wait also reports a thread that has been stopped for a sample. That news is left for the thread which stopped it.
 */
bool cli_child_update(cli_child *child)
{
    for (;;) {
        siginfo_t news = {0};
        if (waitid(P_ALL, 0, &news, WEXITED | WNOHANG | WNOWAIT) != 0)
            return false;
        if (!news.si_pid)
            return true;
        if (news.si_code == CLD_TRAPPED)
            kt_sleep_ns(STOP_NS);
        else if (waitid(P_PID, (id_t)news.si_pid, &news, WEXITED | WNOHANG) == 0)
            note_end(child, &news);
    }
}

kt_status cli_child_run(cli_child *child, int64_t limit_ns)
{
    KT_TRY(cli_child_start(child));
    for (int64_t end_ns = kt_now_ns() + limit_ns; kt_now_ns() < end_ns; kt_sleep_ns(5 * KT_MILLISECOND)) {
        cli_child_update(child);
        if (child->has_ended)
            return KT_OK;
    }
    /* SIGTERM lets it end its own children. One that is stuck in a driver may never die, so it is not waited for. */
    kill(child->id, SIGTERM);
    kt_sleep_ns(KT_SECOND);
    kill(child->id, SIGKILL);
    return kt_fail(KT_ERROR_DRIVER, "it gave no answer in %d seconds", (int)(limit_ns / KT_SECOND));
}

kt_status cli_set_environment(const char *name, const char *value)
{
    return (value ? setenv(name, value, 1) : unsetenv(name)) == 0 ? KT_OK : kt_fail_memory();
}
