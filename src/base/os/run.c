#include "base/os/run.h"

#include "base/hash.h"
#include "base/os/aside.h"
#include "base/os/file.h"
#include "base/os/format.h"
#include "base/os/process.h"
#include "base/os/system.h"

#include <inttypes.h>
#include <stdlib.h>

#define PF_FORKNOEXEC 0x40 /* of the kernel's flags for a process; see proc(5) */
#define ENVIRONMENT_LIMIT ((size_t)8 << 20)

typedef struct ancestor {
    uint64_t id, parent, group, flags, start_ticks;
} ancestor;

/* All zeros but the id if it cannot be read. */
static ancestor read_ancestor(uint64_t id)
{
    enum {
        PARENT = 4,
        GROUP = 5,
        FLAGS = 9,
        START = 22,
    };
    char path[64];
    char status[1024];
    kt_format(path, sizeof path, "/proc/%" PRIu64 "/stat", id);
    kt_read_start(path, status, sizeof status);
    uint64_t fields[START + 1] = {0};
    const char *next = strrchr(status, ')');
    for (size_t field = 3; field <= START && next && (next = strchr(next + 1, ' ')); field++)
        fields[field] = strtoull(next, NULL, 10);
    return (ancestor){id, fields[PARENT], fields[GROUP], fields[FLAGS], fields[START]};
}

bool kt_is_bare_fork(uint64_t process_id)
{
    return read_ancestor(process_id).flags & PF_FORKNOEXEC;
}

static bool was_given(const ancestor *process, const char *variable)
{
    const char *value = kt_environment(variable);
    char path[64];
    kt_format(path, sizeof path, "/proc/%" PRIu64 "/environ", process->id);
    kt_buffer environment = {0};
    bool is_found = false;
    if (value && kt_read_file(path, ENVIRONMENT_LIMIT, &environment) == KT_OK) {
        const char *entries = kt_buffer_text(&environment);
        size_t length = strlen(variable);
        for (const char *entry = entries; entry < entries + environment.size; entry += strlen(entry) + 1)
            is_found |=
                strncmp(entry, variable, length) == 0 && entry[length] == '=' && strcmp(entry + length + 1, value) == 0;
    }
    kt_buffer_free(&environment);
    return is_found;
}

typedef struct search {
    const char *variable;
    ancestor first;
} search;

static kt_status find_first_process(void *user)
{
    search *search = user;
    search->first = read_ancestor(kt_process_id());
    while (search->first.parent) {
        ancestor parent = read_ancestor(search->first.parent);
        bool is_forked = (search->first.flags & PF_FORKNOEXEC) && parent.id != 1; /* and not an orphan */
        if (parent.group != search->first.group || !(is_forked || was_given(&parent, search->variable)))
            break;
        search->first = parent;
    }
    return KT_OK;
}

int64_t kt_run_id(const char *variable)
{
    search search = {.variable = variable};
    (void)kt_run_aside(find_first_process, &search);
    char boot[64];
    kt_system_boot_id(boot, sizeof boot);
    /* Without /proc, a process id that comes again must not pass for the same run. */
    uint64_t start = search.first.start_ticks ? search.first.start_ticks : kt_system_random();
    return (int64_t)(kt_hash_mix(kt_hash_mix(kt_hash_text(boot), search.first.id), start) >> 1);
}
