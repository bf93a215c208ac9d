#include "base/os/temporary.h"

#include "base/os/format.h"
#include "base/os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A line dismisses it. A scheduler sends SIGTERM to every process of a job, and this one must be the last to go. */
#define WATCH "trap '' HUP INT TERM; exec >/dev/null 2>&1; read -r line || command -p rm -rf -- \"$1\""

const char *kt_temporary_root(void)
{
    const char *chosen = kt_environment("TMPDIR");
    return chosen ? chosen : "/tmp";
}

kt_status kt_fail_temporary(void)
{
    return kt_fail(KT_ERROR_IO, "cannot keep a temporary file in %s: %s; TMPDIR chooses another folder",
                   kt_temporary_root(), strerror(errno));
}

/* In a session of its own, which a signal to our process group does not reach. Returns its id, or 0. */
static pid_t start_watcher(char *path, int input)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    pid_t watcher = 0;
    if (posix_spawn_file_actions_init(&actions))
        return 0;
    if (!posix_spawnattr_init(&attributes)) {
        if (posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID) ||
            posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) ||
            posix_spawn(&watcher, "/bin/sh", &actions, &attributes,
                        (char *[]){"sh", "-c", WATCH, "kerntime", path, NULL}, (char *[]){NULL}))
            watcher = 0;
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&actions);
    return watcher;
}

static void watch(kt_temporary_folder *folder)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    folder->lifeline = ends[0];
    folder->watcher = start_watcher(folder->path, ends[1]);
    close(ends[1]);
    if (folder->watcher)
        fcntl(folder->lifeline, F_SETFD, 0); /* a child that outlives us may yet write there */
    else
        close(folder->lifeline);
}

kt_status kt_make_temporary_folder(kt_temporary_folder *folder)
{
    char name[KT_PATH_SIZE];
    *folder = (kt_temporary_folder){0};
    kt_format(name, sizeof name, "%s/kerntime-XXXXXX", kt_temporary_root());
    if (!mkdtemp(name))
        return kt_fail_temporary();
    if (!realpath(name, folder->path))
        kt_format(folder->path, sizeof folder->path, "%s", name);
    watch(folder);
    return KT_OK;
}

void kt_remove_temporary_folder(kt_temporary_folder *folder)
{
    if (folder->path[0])
        kt_remove_folder(folder->path);
    if (folder->watcher) {
        (void)send(folder->lifeline, "\n", 1, MSG_NOSIGNAL);
        close(folder->lifeline);
        while (waitpid(folder->watcher, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    folder->path[0] = '\0';
    folder->watcher = 0;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    (void)remove(path);
    return 0;
}

void kt_remove_folder(const char *path)
{
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
