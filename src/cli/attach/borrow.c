#include "cli/attach/borrow.h"

#ifdef __x86_64__

#include "base/os/format.h"
#include "base/os/thread.h"
#include "cli/attach/image.h"
#include "cli/attach/safe_point.h"

#include <cpuid.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#define PATIENCE_NS (5 * KT_SECOND)
#define PAUSE_GROWTH_NS (200 * KT_MICROSECOND) /* between rounds */
#define ROUNDS_PER_MAP 50
#define REPEAT_LIMIT 4 /* of rounds that put off the timeouts of waits */

/* The order in which threads are tried. The driver has two of its own that do little but wait. */
typedef enum rank {
    DRIVERS,
    WAITING,
    MAIN_WAITING, /* which is the one that signals are meant to wake */
    RUNNING,
    WAITING_REPEATABLY,
    RANK_COUNT
} rank;

typedef struct borrower {
    cli_code_map map;
    cli_loader_request *request;
    uint64_t code_address;
    cli_snapshot snapshot;

    rank rank;
    bool has_borrowed, has_repeated;
    int64_t pause_ns;
    kt_status status;
    char reason[512];
} borrower;

/* Finding the way about */

/* A sanitizer must hear of every thread. Before glibc 2.34, threads and loading had libraries of their own. */
static uint64_t find_function(const cli_code_map *map, const char *name)
{
    static const char *const libraries[] = {"lib[at]san.so*", "libpthread[-.]*", "libdl[-.]*", CLI_LIBC_NAMES};
    uint64_t address = 0;
    cli_image image;
    for (size_t i = 0; i < KT_COUNT(libraries) && !address; i++)
        if (cli_read_image(map->process, &map->mappings, cli_find_code(&map->mappings, libraries[i], NULL), &image))
            address = cli_image_function(&image, name);
    return address;
}

/* In a library that is never unloaded. */
static uint64_t find_room_for_code(const cli_code_map *map)
{
    static const char lasting[] = "@(ld-@(linux|2.)*|lib@(c|cuda|m|dl|rt|pthread)[-.]@(so|2.)*)";
    uint64_t size = (uint64_t)(cli_loader_code_end - cli_loader_code);
    cli_image image;
    for (const cli_mapping *code = NULL; (code = cli_find_code(&map->mappings, lasting, code));)
        if (cli_read_image(map->process, &map->mappings, code, &image) && image.padding_size >= size)
            return image.padding_end - size;
    return 0;
}

static kt_status read_map(borrower *borrower)
{
    cli_code_map *map = &borrower->map;
    KT_TRY(cli_read_code_map(map));
    const cli_mapping *code = cli_find_code(&map->mappings, CLI_LIBC_NAMES, NULL);
    cli_image libc;
    if (!cli_read_image(map->process, &map->mappings, code, &libc))
        return kt_fail(KT_ERROR_UNSUPPORTED, "it is not a 64-bit program that is linked dynamically with glibc");
    if (cli_find_code(&map->mappings, CLI_LIBC_NAMES, code))
        return kt_fail(KT_ERROR_UNSUPPORTED, "it has two copies of the C library, as LD_AUDIT and dlmopen give it");
#define FIND(member, symbol)                                         \
    if (!(borrower->request->member = find_function(map, (symbol)))) \
        return kt_fail(KT_ERROR_UNSUPPORTED, "its C library has no %s", symbol);
    CLI_LOADER_FUNCTIONS(FIND)
    borrower->code_address = find_room_for_code(map);
    return borrower->code_address ? KT_OK : kt_fail(KT_ERROR_UNSUPPORTED, "its libraries have no room for the loader");
}

/* A stopped thread */

/* An earlier loader may be running in it, so only what differs is written. */
static bool put_code(pid_t thread, uint64_t address)
{
    for (const char *next = cli_loader_code; next < cli_loader_code_end;
         next += sizeof(long), address += sizeof(long)) {
        long wanted;
        long present;
        memcpy(&wanted, next, sizeof wanted);
        if (cli_read_memory(thread, address, &present, sizeof present) != sizeof present ||
            (present != wanted && ptrace(PTRACE_POKETEXT, thread, address, wanted) != 0))
            return false;
    }
    return true;
}

static bool put_request(pid_t thread, uint64_t address, cli_loader_request *request)
{
    struct iovec place = {(void *)(uintptr_t)address, sizeof *request}; /* NOLINT(*-no-int-to-ptr) */
    return process_vm_writev(thread, &(struct iovec){request, sizeof *request}, 1, &place, 1, 0) == sizeof *request;
}

/* Only the last step changes anything that the program can see. */
static bool divert(void *user, pid_t thread, const struct user_regs_struct *stopped)
{
    borrower *borrower = user;
    struct user_regs_struct held = *stopped;
    if (!cli_is_safe_point(&borrower->map, &borrower->snapshot, &held))
        return false;
    borrower->request->resume = held.rip;
    held.rsp -= CLI_RED_ZONE + sizeof *borrower->request;
    held.rip = borrower->code_address;
    borrower->has_borrowed = put_code(thread, held.rip) && put_request(thread, held.rsp, borrower->request) &&
                             ptrace(PTRACE_SETREGS, thread, NULL, &held) == 0;
    return borrower->has_borrowed;
}

/* Choosing one */

/* Unwinding reads the binaries' tables, which is better done before the thread is stopped. */
static void warm_up(borrower *borrower, pid_t thread, uint64_t stack_pointer, uint64_t instruction)
{
    if (cli_snapshot_in_place(thread, stack_pointer, instruction, &borrower->snapshot) == KT_OK)
        cli_unwind(borrower->map.unwinder, &borrower->snapshot, &(kt_stack_answer){0});
}

static rank rank_of(const borrower *borrower, pid_t thread, uint64_t words[8])
{
    long call;
    bool is_known = cli_thread_call(borrower->map.process, thread, &call, words);
    char state = cli_thread_status(thread, "State").text[0];
    bool is_drivers = strncmp(cli_thread_status(thread, "Name").text, "cuda", 4) == 0;
    if (state != 'S' && state != 'R')
        return RANK_COUNT;
    if (!is_known)
        return is_drivers ? DRIVERS : state == 'R' ? RUNNING : WAITING_REPEATABLY;
    cli_wait_kind kind = cli_wait_kind_of(call, words);
    if (kind != CLI_WAIT_EXACT)
        return kind == CLI_WAIT_REPEATED ? WAITING_REPEATABLY : RANK_COUNT;
    return thread == borrower->map.process ? MAIN_WAITING : is_drivers ? DRIVERS : WAITING;
}

static bool try_thread(void *user, pid_t thread)
{
    borrower *borrower = user;
    uint64_t words[8] = {0};
    if (rank_of(borrower, thread, words) != borrower->rank)
        return true;
    if (words[6])
        warm_up(borrower, thread, words[6], words[7]);
    borrower->has_repeated |= borrower->rank == WAITING_REPEATABLY;
    int64_t start_ns = kt_now_ns();
    if (cli_visit_stopped(thread, &borrower->snapshot, divert, NULL, borrower) == KT_ERROR_UNSUPPORTED)
        kt_format(borrower->reason, sizeof borrower->reason, "ptrace is refused (%s)", strerror(errno));
    else
        borrower->reason[0] = '\0';
    borrower->pause_ns = KT_MAX(borrower->pause_ns, kt_now_ns() - start_ns);
    return !borrower->has_borrowed;
}

static kt_status search(borrower *borrower)
{
    int64_t deadline_ns = kt_now_ns() + PATIENCE_NS;
    int repeats = 0;
    for (int round = 0; kt_now_ns() < deadline_ns; round++) {
        if (round % ROUNDS_PER_MAP == 0)
            KT_TRY(read_map(borrower));
        rank limit = round && repeats < REPEAT_LIMIT ? RANK_COUNT : WAITING_REPEATABLY;
        for (borrower->rank = DRIVERS; borrower->rank < limit; borrower->rank++) {
            cli_list_ids(borrower->map.process, try_thread, borrower);
            if (borrower->has_borrowed)
                return KT_OK;
        }
        repeats += borrower->has_repeated;
        borrower->has_repeated = false;
        kt_sleep_ns(round * PAUSE_GROWTH_NS);
    }
    if (borrower->reason[0])
        return kt_fail(KT_ERROR_UNSUPPORTED, "%s", borrower->reason);
    return kt_fail(KT_ERROR_LIMIT, "for 5 s none of its threads was at a point where it is sure to hold no lock of the "
                                   "allocator or the loader");
}

static void *run(void *user)
{
    borrower *borrower = user;
    borrower->status = search(borrower);
    kt_format(borrower->reason, sizeof borrower->reason, "%s", kt_last_error());
    return NULL;
}

static kt_status check_processor(pid_t process)
{
    unsigned features[4] = {0};
    __get_cpuid(1, &features[0], &features[1], &features[2], &features[3]);
    if (!(features[2] & bit_OSXSAVE))
        return kt_fail(KT_ERROR_UNSUPPORTED, "this processor has no XSAVE, to keep a thread's registers with");
    if (strstr(cli_thread_status(process, "x86_Thread_features").text, "shstk"))
        return kt_fail(KT_ERROR_UNSUPPORTED, "it has shadow stacks, which let no thread be borrowed");
    return KT_OK;
}

/* On a thread of its own, which has no children, and whose end lets go of any thread that died while it was stopped. */
kt_status cli_borrow_thread(pid_t process, cli_loader_request *request, int64_t *pause_ns)
{
    KT_TRY(check_processor(process));
    borrower *self = KT_NEW(NULL, borrower);
    if (!self)
        return kt_fail_memory();
    self->map.process = process;
    self->request = request;
    pthread_t thread;
    kt_status status = kt_thread_start(&thread, run, self);
    if (status == KT_OK && pthread_join(thread, NULL) == 0 && self->status != KT_OK)
        status = kt_fail(self->status, "%s", self->reason);
    *pause_ns = self->pause_ns;
    cli_free_code_map(&self->map);
    kt_free(NULL, self);
    return status;
}

#else

kt_status cli_borrow_thread(pid_t process, cli_loader_request *request, int64_t *pause_ns)
{
    (void)process, (void)request, (void)pause_ns;
    return kt_fail(KT_ERROR_UNSUPPORTED, "only x86-64 has that");
}

#endif
