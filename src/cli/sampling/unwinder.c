#include "cli/sampling/unwinder.h"

#include "base/os/file.h"
#include "base/os/format.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>

struct cli_unwinder {
    Dwfl *session;
    pid_t thread;
    const cli_snapshot *snapshot;
};

static pid_t give_only_thread(Dwfl *session, void *unwinder, void **thread)
{
    pid_t id = *thread ? 0 : dwfl_pid(session);
    *thread = unwinder;
    return id;
}

static bool give_word(Dwfl *session, Dwarf_Addr address, Dwarf_Word *word, void *user)
{
    (void)session;
    const cli_snapshot *snapshot = ((const cli_unwinder *)user)->snapshot;
    uint64_t offset = address - snapshot->stack_start;
    if (offset >= snapshot->stack_size || snapshot->stack_size - offset < sizeof *word)
        return false;
    memcpy(word, snapshot->stack + offset, sizeof *word);
    return true;
}

static bool give_registers(Dwfl_Thread *thread, void *user)
{
    const cli_snapshot *snapshot = ((const cli_unwinder *)user)->snapshot;
    for (int i = 0; i < CLI_REGISTER_LIMIT; i++)
        if (snapshot->known >> i & 1 && !dwfl_thread_state_registers(thread, i, 1, &snapshot->registers[i]))
            return false;
    return true;
}

/* The tables are in the binary itself. */
static int find_no_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base, const char *file,
                              const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)user, (void)name, (void)base, (void)file, (void)link, (void)checksum, (void)found;
    return -1;
}

/* A process in a container has files of its own under the same names. */
static int find_binary(Dwfl_Module *module, void **unwinder, const char *name, Dwarf_Addr base, char **found, Elf **elf)
{
    char path[KT_PATH_SIZE];
    kt_format(path, sizeof path, "/proc/%d/root%s", (int)((const cli_unwinder *)*unwinder)->thread, name);
    bool is_inside = name[0] == '/' && kt_file_size(path) > 0;
    return dwfl_linux_proc_find_elf(module, unwinder, is_inside ? path : name, base, found, elf);
}

static int give_owner(Dwfl_Module *module, void **owner, const char *name, Dwarf_Addr base, void *unwinder)
{
    (void)module, (void)name, (void)base;
    *owner = unwinder;
    return DWARF_CB_OK;
}

cli_unwinder *cli_unwinder_open(pid_t thread)
{
    static const Dwfl_Callbacks files = {.find_elf = find_binary, .find_debuginfo = find_no_debug_file};
    static const Dwfl_Thread_Callbacks snapshots = {
        .next_thread = give_only_thread, .memory_read = give_word, .set_initial_registers = give_registers};
    cli_unwinder *unwinder = KT_NEW(NULL, cli_unwinder);
    if (unwinder && (unwinder->thread = thread) && (unwinder->session = dwfl_begin(&files)) &&
        dwfl_linux_proc_report(unwinder->session, thread) == 0 && dwfl_report_end(unwinder->session, NULL, NULL) == 0 &&
        dwfl_getmodules(unwinder->session, give_owner, unwinder, 0) == 0 &&
        dwfl_attach_state(unwinder->session, NULL, thread, &snapshots, unwinder))
        return unwinder;
    cli_unwinder_close(unwinder);
    return NULL;
}

void cli_unwinder_close(cli_unwinder *unwinder)
{
    if (unwinder)
        dwfl_end(unwinder->session);
    kt_free(NULL, unwinder);
}

const char *cli_file_at(cli_unwinder *unwinder, uint64_t address)
{
    Dwfl_Module *module = dwfl_addrmodule(unwinder->session, address);
    return module ? dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL) : "";
}

static int take_frame(Dwfl_Frame *frame, void *user)
{
    kt_stack_answer *answer = user;
    Dwarf_Addr address;
    bool is_interrupted;
    if (!dwfl_frame_pc(frame, &address, &is_interrupted))
        return DWARF_CB_ABORT;
    answer->addresses[answer->count++] = address - !is_interrupted;
    return answer->count < KT_SAMPLE_DEPTH_LIMIT ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* Null where the tables say nothing. The caller frees it. */
static Dwarf_Frame *rules_at(cli_unwinder *unwinder, Dwarf_Addr address)
{
    Dwfl_Module *module = dwfl_addrmodule(unwinder->session, address);
    Dwarf_Addr bias;
    Dwarf_CFI *table = module ? dwfl_module_eh_cfi(module, &bias) : NULL;
    Dwarf_Frame *frame = NULL;
    return table && dwarf_cfi_addrframe(table, address - bias, &frame) == 0 ? frame : NULL;
}

bool cli_is_outermost(cli_unwinder *unwinder, uint64_t address)
{
    Dwarf_Frame *frame = rules_at(unwinder, address);
    Dwarf_Op room[3];
    Dwarf_Op *rule;
    size_t size;
    bool is = frame && dwarf_frame_register(frame, CLI_RIP, room, &rule, &size) == 0 && !size && rule == room;
    free(frame);
    return is;
}

/* As against by a frame pointer. */
static bool finds_caller_by_stack_pointer(cli_unwinder *unwinder, Dwarf_Addr address)
{
    Dwarf_Frame *frame = rules_at(unwinder, address);
    Dwarf_Op *rule;
    size_t size;
    bool does = frame && dwarf_frame_cfa(frame, &rule, &size) == 0 && size == 1 && rule->atom == DW_OP_bregx &&
                rule->number == CLI_RSP;
    free(frame);
    return does;
}

bool cli_unwind(cli_unwinder *unwinder, const cli_snapshot *snapshot, kt_stack_answer *answer)
{
    unwinder->snapshot = snapshot;
    answer->count = 0;
    dwfl_getthread_frames(unwinder->session, dwfl_pid(unwinder->session), take_frame, answer);
    return snapshot->known >> CLI_RBP & 1 ||
           (answer->count && finds_caller_by_stack_pointer(unwinder, answer->addresses[answer->count - 1]));
}
