/* Closes every descriptor in the middle of its work, as a daemon does, and opens files of its own.
 *
 * closer once|racing|stderr [confined]: racing closes and opens all the time; confined first takes away the system
 * calls by which a thread gets descriptors of its own. It fails if anybody else touches a descriptor of the process. */
#include <errno.h>
#include <fcntl.h>
#include <kerntime/kerntime.h>
#include <kerntime/trace.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OWN_FILES 8
#define FIRST 3

static atomic_bool is_done;

static void check(bool holds, const char *what)
{
    if (!holds) {
        (void)fprintf(stderr, "closer: %s\n", what);
        _exit(EXIT_FAILURE);
    }
}

static void confine(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_close_range, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_unshare, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
          "there is no seccomp");
}

static void reopen(bool counts_on_numbers)
{
    for (int descriptor = FIRST; descriptor < 64; descriptor++)
        close(descriptor);
    for (int i = 0; i < OWN_FILES; i++) {
        char name[] = {'o', 'w', 'n', (char)('0' + i), '\0'};
        int descriptor = open(name, O_WRONLY | O_CREAT | O_APPEND, 0644);
        check(descriptor == FIRST + i || !counts_on_numbers, "a number was taken");
    }
}

static void check_own_files(void)
{
    for (int i = 0; i < OWN_FILES; i++) {
        struct stat about;
        check(fstat(FIRST + i, &about) == 0, "a file was closed");
        check(about.st_size == 0, "a file was written to");
    }
}

static void *race(void *unused)
{
    while (!is_done) {
        reopen(true);
        check_own_files();
    }
    return unused;
}

/* Each round has a profiler of its own, so that opening and closing one meet the race too. */
static void work(int scopes, bool closes_midway)
{
    kt_profiler *profiler;
    check(kt_profiler_create(NULL, &profiler) == KT_OK, kt_last_error());
    for (int i = 0; i < scopes; i++) {
        kt_end(kt_begin(profiler, "work"));
        kt_flush(profiler);
        if (closes_midway && i == scopes / 2)
            reopen(false);
    }
    kt_trace *trace;
    check(kt_take_snapshot(profiler, &trace) == KT_OK && kt_trace_save_chrome(trace, "saved.json") == KT_OK,
          kt_last_error());
    check(!getenv("KERNTIME_OUTPUT") || kt_trace_save_chrome(trace, getenv("KERNTIME_OUTPUT")) == KT_ERROR_ARGUMENT,
          "a trace was overwritten");
    kt_trace_destroy(trace);
    kt_profiler_destroy(profiler);
}

/* Ending a scope twice earns a diagnostic. */
static void misuse_without_stderr(void)
{
    kt_profiler *profiler;
    check(kt_profiler_create(NULL, &profiler) == KT_OK, kt_last_error());
    close(STDERR_FILENO);
    check(open("own", O_WRONLY | O_CREAT, 0644) == STDERR_FILENO, "a number was taken");
    kt_scope scope = kt_begin(profiler, "work");
    kt_end(scope);
    kt_end(scope);
    kt_profiler_destroy(profiler);
}

int main(int count, char **arguments)
{
    if (count > 2)
        confine();
    if (count > 1 && strcmp(arguments[1], "racing") == 0) {
        pthread_t racer;
        check(pthread_create(&racer, NULL, race, NULL) == 0, "there is no thread");
        for (int round = 0; round < 5; round++)
            work(20, false);
        is_done = true;
        pthread_join(racer, NULL);
    } else if (count > 1 && strcmp(arguments[1], "stderr") == 0) {
        misuse_without_stderr();
    } else {
        work(100, true);
        check_own_files();
    }
    return EXIT_SUCCESS;
}
