/* A process that we did not start, as /proc shows it. Nothing here changes it. */
#ifndef KT_CLI_ATTACH_PROCESS_H
#define KT_CLI_ATTACH_PROCESS_H

#include "base/arena.h"
#include "base/os/file.h"

#include <sys/types.h>

/* The value of a line of a thread's status, such as "State"; empty if the thread has gone. */
typedef struct cli_status_value {
    char text[128];
} cli_status_value;

cli_status_value cli_thread_status(pid_t thread, const char *key);

/* The system call that a thread sleeps in, with its six arguments, the stack pointer and the instruction's address.
 * False if it runs, and in some sandboxes. */
bool cli_thread_call(pid_t process, pid_t thread, long *call, uint64_t words[8]);

/* When it started, which tells it from a later one with its id. 0 once it has ended. */
uint64_t cli_process_birth(pid_t process);

/* Visits its threads, or with 0 all processes, until `visit` returns false. */
void cli_list_ids(pid_t process, bool (*visit)(void *user, pid_t id), void *user);

/* From the environment that it started with. False if it had no such variable. */
bool cli_process_variable(pid_t process, const char *name, char *value, size_t size);

/* Whether it has a file open whose path begins so. */
bool cli_process_has_open(pid_t process, const char *prefix);

typedef struct cli_mapping {
    uint64_t start, end, offset;
    bool is_code;
    bool has_allocator;      /* for the caller to set */
    const char *path, *name; /* both may be empty */
} cli_mapping;

typedef struct cli_mappings {
    KT_ARRAY(cli_mapping) list;
    kt_arena paths;
} cli_mappings;

/* Replaces what was there. Sets errno on failure. */
bool cli_read_mappings(pid_t process, cli_mappings *mappings);
void cli_free_mappings(cli_mappings *mappings);

/* Null where nothing is mapped. */
const cli_mapping *cli_mapping_at(const cli_mappings *mappings, uint64_t address);

/* The next code after `previous`, or the first with null, of a file whose name matches the pattern. */
const cli_mapping *cli_find_code(const cli_mappings *mappings, const char *pattern, const cli_mapping *previous);

#endif
