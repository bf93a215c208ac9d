#include "cli/attach/target.h"

#include "base/os/format.h"
#include "cli/sampling/snapshot.h"
#include "trace/session.h"
#include "trace/visit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DRIVER_NAMES "libcuda.so*"
#define DRIVER_DEVICE "/dev/nvidiactl"
#define DESCENDANT_LIMIT 8

static long status_number(pid_t process, const char *key)
{
    return strtol(cli_thread_status(process, key).text, NULL, 10);
}

/* Of the four ids on the line, the last is the one for files. */
static unsigned file_owner(pid_t process, const char *key)
{
    cli_status_value ids = cli_thread_status(process, key);
    char *rest = ids.text;
    unsigned long id = 0;
    for (int i = 0; i < 4; i++)
        id = strtoul(rest, &rest, 10);
    return (unsigned)id;
}

static kt_status fail_for_permission(const cli_target *target)
{
    char scope[8];
    kt_read_line("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope);
    if (scope[0] == '3')
        return kt_fail(KT_ERROR_UNSUPPORTED, "kernel.yama.ptrace_scope is 3, which forbids ptrace until the machine "
                                             "starts again with a lower value");
    const char *cause = target->user != geteuid() ? "it is another user's"
                        : scope[0] > '0'          ? "kernel.yama.ptrace_scope forbids it ('sudo sysctl "
                                                    "kernel.yama.ptrace_scope=0' allows it for one's own processes)"
                                         : "it has privileges that kerntime lacks, or a sandbox forbids ptrace";
    return kt_fail(KT_ERROR_UNSUPPORTED,
                   "there is no permission, as %s. Run kerntime with CAP_SYS_PTRACE: under sudo, or in a container "
                   "that was started with --cap-add SYS_PTRACE",
                   cause);
}

/* A driver that has been started holds its device open, on systems that have one. */
static bool may_have_started_cuda(pid_t process)
{
    char device[64];
    kt_format(device, sizeof device, "/proc/%d/root" DRIVER_DEVICE, (int)process);
    return access(device, F_OK) != 0 || cli_process_has_open(process, DRIVER_DEVICE);
}

typedef struct descendants {
    pid_t ancestor;
    kt_buffer ids;
    size_t count;
} descendants;

static bool note_descendant(void *user, pid_t process)
{
    descendants *found = user;
    long parent = process;
    while ((parent = status_number((pid_t)parent, "PPid")) && parent != found->ancestor)
        continue;
    cli_mappings mappings = {0};
    if (parent && cli_read_mappings(process, &mappings) && cli_find_code(&mappings, DRIVER_NAMES, NULL) &&
        may_have_started_cuda(process))
        kt_print(&found->ids, "%s%d", found->count++ ? ", " : "", (int)process);
    cli_free_mappings(&mappings);
    return found->count < DESCENDANT_LIMIT;
}

kt_status cli_fail_for_no_cuda(const cli_target *target, const char *reason)
{
    descendants found = {.ancestor = target->id};
    cli_list_ids(0, note_descendant, &found);
    if (found.count)
        kt_set_error("%s. Of the processes that it started, these have CUDA: %s", reason, kt_buffer_text(&found.ids));
    else
        kt_set_error("%s", reason);
    kt_buffer_free(&found.ids);
    return KT_NOT_READY;
}

static bool is_under_record(pid_t process)
{
    char session[KT_PATH_SIZE];
    char path[KT_PATH_SIZE];
    if (!cli_process_variable(process, KT_SESSION_VARIABLE, session, sizeof session) || !session[0])
        return false;
    kt_format(path, sizeof path, "/proc/%d/root%s", (int)process, session);
    return kt_is_folder(path);
}

static kt_status check_state(const cli_target *target)
{
    long tracer = status_number(target->id, "TracerPid");
    if (is_under_record(target->id))
        return kt_fail(KT_ERROR_UNSUPPORTED, "kerntime is recording it already");
    if (tracer)
        return kt_fail(KT_ERROR_UNSUPPORTED, "process %ld (%s) is tracing it, and only one can", tracer,
                       cli_thread_status((pid_t)tracer, "Name").text);
    if (cli_thread_status(target->id, "State").text[0] == 'T')
        return kt_fail(KT_ERROR_UNSUPPORTED, "it is stopped; 'kill -CONT %d' lets it go on", (int)target->id);
    return KT_OK;
}

static kt_status check_memory(cli_target *target, cli_mappings *mappings)
{
    if (!cli_read_mappings(target->id, mappings))
        return errno == EACCES || errno == EPERM ? fail_for_permission(target) : kt_fail_to("read", "its memory map");
    const cli_mapping *driver = cli_find_code(mappings, DRIVER_NAMES, NULL);
    if (!driver)
        return cli_fail_for_no_cuda(target, "it has not loaded CUDA, and --pid records nothing else");
    if (!cli_read_memory(target->id, driver->start, &(char){0}, 1) && errno != ESRCH)
        return fail_for_permission(target);
    if (!may_have_started_cuda(target->id))
        return cli_fail_for_no_cuda(target, KT_NO_CUDA_REFUSAL);
    target->has_recorder = cli_find_code(mappings, KT_RECORDER_NAME "*", NULL);
    return KT_OK;
}

kt_status cli_examine_target(pid_t process, cli_target *target)
{
    *target = (cli_target){process, cli_process_birth(process), .user = file_owner(process, "Uid"),
                           .group = file_owner(process, "Gid")};
    if (!CLI_HAS_SNAPSHOTS)
        return kt_fail(KT_ERROR_UNSUPPORTED, "that works only on x86-64. Start the program under 'kerntime record', or "
                                             "in Python use kerntime.record()");
    if (!target->birth)
        return kt_fail(KT_ERROR_ARGUMENT, "there is no such process");
    kt_format(target->name, sizeof target->name, "%s", cli_thread_status(process, "Name").text);
    long leader = status_number(process, "Tgid");
    if (leader != process)
        return kt_fail(KT_ERROR_ARGUMENT, "that is a thread of process %ld", leader);
    cli_mappings mappings = {0};
    kt_status status = check_memory(target, &mappings);
    cli_free_mappings(&mappings);
    cli_process_variable(process, "HOME", target->home, sizeof target->home);
    return status == KT_OK ? check_state(target) : status;
}

bool cli_target_is_running(const cli_target *target)
{
    return cli_process_birth(target->id) == target->birth;
}

bool cli_target_is_ending(const cli_target *target)
{
    return !cli_target_is_running(target) || !cli_thread_status(target->id, "VmSize").text[0];
}
