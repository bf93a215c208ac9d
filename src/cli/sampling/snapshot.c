#include "cli/sampling/snapshot.h"

#include <errno.h>
#include <sys/uio.h>

size_t cli_read_memory(pid_t thread, uint64_t address, void *copy, size_t size)
{
    struct iovec source = {(void *)(uintptr_t)address, size}; /* NOLINT(*-no-int-to-ptr): it is the other process's */
    ssize_t count = process_vm_readv(thread, &(struct iovec){copy, size}, 1, &source, 1, 0);
    return count > 0 ? (size_t)count : 0;
}

kt_status cli_snapshot_in_place(pid_t thread, uint64_t stack_pointer, uint64_t instruction, cli_snapshot *snapshot)
{
    snapshot->known = 0;
    cli_set_register(snapshot, CLI_RSP, stack_pointer);
    cli_set_register(snapshot, CLI_RIP, instruction);
    snapshot->stack_start = stack_pointer - CLI_RED_ZONE;
    snapshot->stack_size = cli_read_memory(thread, snapshot->stack_start, snapshot->stack, sizeof snapshot->stack);
    if (snapshot->stack_size)
        return KT_OK;
    return errno == ESRCH || errno == EFAULT ? KT_NOT_READY : KT_ERROR_UNSUPPORTED;
}
