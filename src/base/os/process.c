#include "base/os/process.h"

#include "base/os/file.h"
#include "base/os/thread.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

static _Atomic uint32_t fork_generation = 1;
static kt_mutex hooks_lock;
static kt_exit_hook *hooks;

/* The C++ ABI's exit handlers, which unlike those of atexit can be taken back: each belongs to a token. */
/* NOLINTBEGIN(*-reserved-identifier,cert-*): their header is for C++ only */
int __cxa_atexit(void (*handler)(void *), void *argument, void *token);
void __cxa_finalize(void *token);
/* NOLINTEND(*-reserved-identifier,cert-*) */

/* One handler stays from the first hook on. A second moves to the front, and is taken back when no driver is in use:
 * a handler that stayed would keep the C library from reusing the places of a driver that is unloaded and loaded again,
 * and every dlclose goes through all those places. */
static struct {
    kt_mutex lock;
    bool has_lasting_handler;
    unsigned driver_count;
} front;
static _Thread_local bool is_withdrawing;

uint32_t kt_process_id(void)
{
    return (uint32_t)getpid();
}

size_t kt_process_arguments(char *arguments, size_t size)
{
    return kt_read_start("/proc/self/cmdline", arguments, size);
}

bool kt_process_read(void *copy, uintptr_t address, size_t size)
{
    struct iovec source = {(void *)address, size}; /* NOLINT(performance-no-int-to-ptr): it may be garbage */
    return process_vm_readv((pid_t)kt_thread_id(), &(struct iovec){copy, size}, 1, &source, 1, 0) == (ssize_t)size;
}

const char *kt_environment(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

/* -1 unless it is set to a number. */
static int number_in(const char *variable)
{
    const char *value = variable ? kt_environment(variable) : NULL;
    char *end = NULL;
    long number = value ? strtol(value, &end, 10) : -1;
    return number >= 0 && number <= INT_MAX && !*end ? (int)number : -1;
}

static const char *first_with_number(const char *const *variables)
{
    while (*variables && number_in(*variables) < 0)
        variables++;
    return *variables;
}

const char *const kt_rank_variables[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID", NULL};
const char *const kt_world_size_variables[] = {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS", NULL};

const char *kt_rank_variable(void)
{
    return first_with_number(kt_rank_variables);
}

int kt_process_rank(void)
{
    return number_in(kt_rank_variable());
}

int kt_process_world_size(void)
{
    return number_in(first_with_number(kt_world_size_variables));
}

static void become_child(void)
{
    fork_generation++;
    kt_known_thread_id = 0;
    hooks_lock = front.lock = (kt_mutex)PTHREAD_MUTEX_INITIALIZER;
    hooks = NULL;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, become_child);
}

uint32_t kt_fork_generation(void)
{
    return atomic_load_explicit(&fork_generation, memory_order_relaxed);
}

void kt_exit_hooks_run(void)
{
    bool is_interrupted = kt_held_locks > 0;
    kt_lock(&hooks_lock);
    for (; hooks; hooks = hooks->next)
        hooks->run(hooks->user, is_interrupted);
    kt_unlock(&hooks_lock);
    if (is_interrupted)
        fork_generation++; /* so that later exit handlers may call kerntime, and find that it does nothing */
}

static void run_hooks_in_front(void *unused)
{
    (void)unused;
    if (!is_withdrawing)
        kt_exit_hooks_run();
}

/* Also when this library is unloaded, which runs the lasting handler. */
__attribute__((destructor)) static void withdraw_from_front(void)
{
    is_withdrawing = true;
    __cxa_finalize(&front);
    is_withdrawing = false;
}

static void move_to_front(unsigned new_drivers)
{
    kt_lock(&front.lock);
    front.driver_count += new_drivers;
    if (front.has_lasting_handler) {
        withdraw_from_front();
        (void)__cxa_atexit(run_hooks_in_front, NULL, &front);
    } else {
        front.has_lasting_handler = atexit(kt_exit_hooks_run) == 0;
    }
    kt_unlock(&front.lock);
}

void kt_exit_hooks_add_driver(void)
{
    move_to_front(1);
}

void kt_exit_hooks_remove_driver(void)
{
    kt_lock(&front.lock);
    if (!--front.driver_count)
        withdraw_from_front();
    kt_unlock(&front.lock);
}

void kt_exit_hook_remove(kt_exit_hook *hook)
{
    kt_lock(&hooks_lock);
    kt_exit_hook **link = &hooks;
    while (*link && *link != hook)
        link = &(*link)->next;
    if (*link)
        *link = hook->next;
    kt_unlock(&hooks_lock);
}

void kt_exit_hook_add(kt_exit_hook *hook)
{
    kt_exit_hook_remove(hook);
    kt_lock(&hooks_lock);
    hook->next = hooks;
    hooks = hook;
    kt_unlock(&hooks_lock);
    move_to_front(0);
}
