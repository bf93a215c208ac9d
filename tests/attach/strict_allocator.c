/* An allocator to preload, which is as unkind as the ABI allows: it aborts if a thread enters it twice, holds its lock
 * for long, and changes errno and the vector registers. With STUCK set, a large allocation never ends. */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>

#pragma GCC visibility push(default)

void *__libc_malloc(size_t size);               /* NOLINT(*-reserved-identifier,cert-dcl*) */
void *__libc_calloc(size_t count, size_t size); /* NOLINT(*-reserved-identifier,cert-dcl*) */

static _Thread_local __attribute__((tls_model("initial-exec"))) volatile bool is_inside;

static void enter(size_t size)
{
    if (is_inside)
        abort();
    is_inside = true;
    for (volatile int spins = 0; spins < 200; spins++)
        continue;
    while (size >> 30 && getenv("STUCK"))
        nanosleep(&(struct timespec){.tv_sec = 100}, NULL);
}

static void *leave(void *memory)
{
    if (__builtin_cpu_supports("avx"))
        __asm__ volatile("vzeroall" ::: "memory");
    errno = EDOM;
    is_inside = false;
    return memory;
}

void *malloc(size_t size)
{
    enter(size);
    return leave(__libc_malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
    enter(size);
    return leave(__libc_calloc(nmemb, size));
}
