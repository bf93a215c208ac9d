/* What a program may do to its stacks. Its arguments are two plug-ins. */
#include "gpu.h"

#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))

APART static void recurse(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth)
        recurse(depth - 1); /* recurse */
    else
        fake_launch("deep"); /* deep */
    STAY();
}

/* Each path is a stack of its own, which the kernel's name spells. */
APART static void branch(char *name, int depth, unsigned path) /* NOLINT(misc-no-recursion) */
{
    if (!depth) {
        fake_launch(name);
    } else if (path & 1) {
        name[depth] = 'l';
        branch(name, depth - 1, path >> 1); /* l */
        __asm__ volatile("# left");
    } else {
        name[depth] = 'r';
        branch(name, depth - 1, path >> 1); /* r */
    }
    STAY();
}

APART static void launch_below(size_t room, const char *kernel)
{
    __asm__ volatile("" : : "r"(alloca(room)) : "memory");
    fake_launch(kernel);
    STAY();
}

/* The launch is at the same depth for any `room`, and the frames above it are not. */
APART static void trade_room(size_t room)
{
    __asm__ volatile("" : : "r"(alloca(1024 - room)) : "memory");
    launch_below(room, "one"); /* one */
    launch_below(room, "two"); /* two */
    STAY();
}

static void launch_at_exit(void *kernel)
{
    fake_launch(kernel); /* exiting */
    STAY();
}

static void *work(void *key)
{
    pthread_setspecific(*(pthread_key_t *)key, "exiting");
    fake_launch("thread"); /* thread */
    return NULL;
}

/* A child that finds the loader's lock taken would never end. */
static int fork_beside_threads(void)
{
    pthread_key_t key;
    int failures = pthread_key_create(&key, launch_at_exit);
    for (int i = 0; i < 20; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, work, &key))
            return 1;
        pid_t child = fork();
        if (!child)
            _exit(!dlopen("libm.so.6", RTLD_NOW));
        int status = 1;
        waitpid(child, &status, 0);
        failures += status + pthread_join(thread, NULL);
    }
    return failures;
}

static ucontext_t caller;

/* As some coroutine libraries leave it, the return address leads nowhere. */
static void coroutine(void)
{
    ((void *volatile *)__builtin_frame_address(0))[1] = (void *)0xdeaddeaddeaddead;
    fake_launch("coroutine"); /* coroutine */
    setcontext(&caller);
}

static int run_coroutine(void)
{
    static char stack[1 << 20];
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&context, coroutine, 0);
    return swapcontext(&caller, &context);
}

APART static int run_plugin(const char *path, const char *kernel)
{
    void *plugin = dlopen(path, RTLD_NOW);
    void *address = plugin ? dlsym(plugin, "run") : NULL;
    void (*run)(const char *);
    memcpy(&run, &address, sizeof run);
    if (!address)
        return 1;
    run(kernel);
    return dlclose(plugin);
}

int main(int count, char **arguments)
{
    fake_start_cuda();
    int failures = fork_beside_threads() + run_coroutine();
    for (volatile int i = 0; i < 3 * (count - 1); i++)
        failures += run_plugin(arguments[1 + i % 2], i % 2 ? "second" : "first");
    recurse(10000);
    for (size_t i = 0; i < 100; i++)
        trade_room(16 + i % 8 * 64);
    char name[14] = "/";
    for (unsigned path = 0; path < 1 << 12; path++)
        branch(name, 12, path);
    return failures != 0;
}
