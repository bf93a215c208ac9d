#include "cli/os/orphans.h"

#include "base/os/file.h"
#include "base/os/format.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct search {
    cli_orphans *orphans;
    bool counts_daemons;
} search;

static bool has_child(idtype_t kind, pid_t id)
{
    siginfo_t unused;
    return waitid(kind, (id_t)id, &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* Our child that a folder of /proc is about, or 0. */
static pid_t child_at(const char *path)
{
    pid_t id = (pid_t)strtol(strrchr(path, '/') + 1, NULL, 10);
    return id > 0 && has_child(P_PID, id) ? id : 0;
}

static kt_status note_earlier(void *user, const char *path)
{
    cli_orphans *orphans = user;
    pid_t child = child_at(path);
    return !child || kt_array_push(&orphans->earlier, child) ? KT_OK : kt_fail_memory();
}

void cli_orphans_begin(cli_orphans *orphans)
{
    if (has_child(P_ALL, 0))
        (void)kt_list_folder("/proc", note_earlier, orphans);
}

void cli_orphans_free(cli_orphans *orphans)
{
    kt_array_free(&orphans->earlier);
}

static bool is_wanted(const search *search, pid_t child)
{
    KT_EACH(earlier, &search->orphans->earlier)
        if (*earlier == child)
            return false;
    return child && (search->counts_daemons || getsid(child) == getsid(0));
}

static kt_status stop_at_orphan(void *user, const char *path)
{
    const search *search = user;
    pid_t child = child_at(path);
    if (!is_wanted(search, child))
        return KT_OK;
    search->orphans->latest = child;
    return KT_NOT_READY;
}

pid_t cli_find_orphan(cli_orphans *orphans, bool counts_daemons)
{
    search search = {orphans, counts_daemons};
    if (!is_wanted(&search, orphans->latest) || !has_child(P_PID, orphans->latest)) {
        orphans->latest = 0;
        (void)kt_list_folder("/proc", stop_at_orphan, &search);
    }
    return orphans->latest;
}

void cli_name_orphan(pid_t orphan, char *name, size_t size)
{
    char path[64];
    kt_format(path, sizeof path, "/proc/%d/comm", (int)orphan);
    kt_read_line(path, name, size);
}
