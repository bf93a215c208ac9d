/* An event lives for one sample, so a thread pays nothing between them. */
#include "cli/sampling/snapshot.h"

#include "base/os/thread.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PERIOD_NS (50 * KT_MICROSECOND)
#define LOOK_PERIOD_NS (500 * KT_MICROSECOND)
#define LOOK_LIMIT 100
#define PAGE_SIZE 4096
#define RING_SIZE (17 * PAGE_SIZE) /* a page for its header, and a power of two for samples */

/* By the numbers of asm/perf_regs.h, which is the order in which a sample has them. */
static const struct {
    unsigned bit;
    cli_register number;
} registers[] = {{1, CLI_RBX},  {6, CLI_RBP},  {7, CLI_RSP},  {8, CLI_RIP}, {18, CLI_R10},
                 {20, CLI_R12}, {21, CLI_R13}, {22, CLI_R14}, {23, CLI_R15}};

/* After the stack comes how much of it was filled. */
typedef struct sample {
    struct perf_event_header header;
    uint64_t abi;
    uint64_t registers[KT_COUNT(registers)];
    uint64_t stack_size;
    char stack[sizeof((cli_snapshot *)0)->stack];
    uint64_t filled_size;
} sample;

static int open_event(pid_t thread, bool sees_kernel)
{
    struct perf_event_attr event = {
        .size = sizeof event,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = PERIOD_NS,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_stack_user = sizeof((sample *)0)->stack,
        .wakeup_events = 1,
        .disabled = true,
        .exclude_kernel = !sees_kernel,
        .exclude_hv = true,
    };
    for (size_t i = 0; i < KT_COUNT(registers); i++)
        event.sample_regs_user |= UINT64_C(1) << registers[i].bit;
    return (int)syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

cli_perf cli_perf_open(void)
{
    int keeper = open_event(0, true);
    return keeper >= 0 ? (cli_perf){keeper, .sees_kernel = true} : (cli_perf){.keeper = open_event(0, false)};
}

void cli_perf_close(cli_perf *perf)
{
    if (perf->keeper >= 0)
        close(perf->keeper);
    perf->keeper = -1;
}

static kt_status read_ring(const struct perf_event_mmap_page *ring, cli_snapshot *snapshot)
{
    const sample *first = (const void *)((const char *)ring + PAGE_SIZE);
    if (__atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) < sizeof *first ||
        first->header.type != PERF_RECORD_SAMPLE || first->header.size != sizeof *first)
        return KT_NOT_READY;
    snapshot->known = 0;
    for (size_t i = 0; i < KT_COUNT(registers); i++)
        cli_set_register(snapshot, registers[i].number, first->registers[i]);
    snapshot->stack_start = snapshot->registers[CLI_RSP];
    snapshot->stack_size = KT_MIN(first->filled_size, sizeof first->stack);
    memcpy(snapshot->stack, first->stack, snapshot->stack_size);
    return KT_OK;
}

static bool waits_for_a_core(int event, pid_t thread)
{
    uint64_t ran_ns;
    return read(event, &ran_ns, sizeof ran_ns) == sizeof ran_ns && ran_ns < 4 * PERIOD_NS &&
           kt_thread_is_runnable((uint32_t)thread);
}

static kt_status wait_for_sample(int event, pid_t thread, cli_snapshot *snapshot)
{
    void *ring = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    if (ring == MAP_FAILED)
        return KT_ERROR_UNSUPPORTED;
    ioctl(event, PERF_EVENT_IOC_REFRESH, 1);
    struct pollfd sampled = {.fd = event, .events = POLLIN};
    for (int i = 0; i < LOOK_LIMIT; i++)
        if (ppoll(&sampled, 1, &(struct timespec){.tv_nsec = LOOK_PERIOD_NS}, NULL) || !waits_for_a_core(event, thread))
            break;
    kt_status status = read_ring(ring, snapshot);
    munmap(ring, RING_SIZE);
    return status;
}

kt_status cli_snapshot_by_perf(const cli_perf *perf, pid_t thread, cli_snapshot *snapshot)
{
    if (perf->keeper < 0)
        return KT_ERROR_UNSUPPORTED;
    int event = open_event(thread, perf->sees_kernel);
    if (event < 0)
        return errno == ESRCH ? KT_NOT_READY : KT_ERROR_UNSUPPORTED;
    kt_status status = wait_for_sample(event, thread, snapshot);
    close(event);
    return status;
}
