#include "cli/os/orphans.h"

#include "base/os/file.h"
#include "base/os/format.h"
#include "base/os/run.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct search {
    cli_orphans *orphans;
    cli_orphan_range range;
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

static bool is_parent(pid_t id)
{
    char path[64];
    char children[2];
    kt_format(path, sizeof path, "/proc/%d/task/%d/children", (int)id, (int)id);
    return kt_read_start(path, children, sizeof children) > 0;
}

static cli_orphan_range range_of(pid_t child)
{
    if (getsid(child) != getsid(0))
        return CLI_AND_DAEMONS;
    return kt_is_bare_fork((uint64_t)child) && !is_parent(child) ? CLI_AND_FORKS : CLI_PROGRAMS;
}

static bool is_wanted(const search *search, pid_t child)
{
    KT_EACH(earlier, &search->orphans->earlier)
        if (*earlier == child)
            return false;
    return child && range_of(child) <= search->range;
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

pid_t cli_find_orphan(cli_orphans *orphans, cli_orphan_range range)
{
    search search = {orphans, range};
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
