/* Another tool that is preloaded, as an overlay would be: it counts swaps, however the program finds them.
 * With OTHER_IGNORES_TOOLS it goes straight to libc's dlsym, as many do.
 * With OTHER_DISJOINT=N it also makes the Nth reading of GL_GPU_DISJOINT_EXT true. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))
#define GPU_DISJOINT 0x8fbb

typedef union symbol {
    void *address;
    void *(*dlsym)(void *, const char *);
    void *(*get_proc_address)(const char *);
    unsigned (*swap)(void *, void *);
    unsigned (*make_current)(void *, void *, void *, void *);
    void (*get_integer)(unsigned, int *);
} symbol;

EXPORT unsigned eglSwapBuffers(void *display, void *surface);
EXPORT unsigned eglMakeCurrent(void *display, void *draw, void *read, void *context);
EXPORT void *eglGetProcAddress(const char *name);

static symbol next_dlsym, next_swap, next_make_current, next_get_proc_address, next_get_integer;
static int swap_count;

__attribute__((noinline)) static void find_next_dlsym(void)
{
    symbol libc = {dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34")};
    next_dlsym.address = getenv("OTHER_IGNORES_TOOLS") ? libc.address : libc.dlsym(RTLD_NEXT, "dlsym");
}

static symbol next(symbol *known, const char *name)
{
    if (!next_dlsym.address)
        find_next_dlsym();
    if (!known->address)
        known->address = next_dlsym.dlsym(RTLD_NEXT, name);
    return *known;
}

static unsigned swap(void *display, void *surface)
{
    swap_count++;
    return next(&next_swap, "eglSwapBuffers").swap(display, surface);
}

static void get_integer(unsigned name, int *value)
{
    static long readings;
    next_get_integer.get_integer(name, value);
    if (name == GPU_DISJOINT && ++readings == strtol(getenv("OTHER_DISJOINT"), NULL, 10))
        *value = 1;
}

static void *get_proc_address(const char *name);

static void *wrap(const char *name, void *found)
{
    if (found && (strcmp(name, "eglSwapBuffers") == 0 || strcmp(name, "glXSwapBuffers") == 0)) {
        next_swap.address = found;
        return (symbol){.swap = swap}.address;
    }
    if (found && (strcmp(name, "eglGetProcAddress") == 0 || strcmp(name, "glXGetProcAddress") == 0)) {
        next_get_proc_address.address = found;
        return (symbol){.get_proc_address = get_proc_address}.address;
    }
    if (found && strcmp(name, "glGetIntegerv") == 0 && getenv("OTHER_DISJOINT")) {
        next_get_integer.address = found;
        return (symbol){.get_integer = get_integer}.address;
    }
    return found;
}

static void *get_proc_address(const char *name)
{
    return wrap(name, next(&next_get_proc_address, "eglGetProcAddress").get_proc_address(name));
}

unsigned eglMakeCurrent(void *display, void *draw, void *read, void *context)
{
    return next(&next_make_current, "eglMakeCurrent").make_current(display, draw, read, context);
}

unsigned eglSwapBuffers(void *display, void *surface)
{
    return swap(display, surface);
}

void *eglGetProcAddress(const char *name)
{
    return get_proc_address(name);
}

EXPORT void *dlsym(void *restrict handle, const char *restrict name)
{
    if (!next_dlsym.address)
        find_next_dlsym();
    if (handle == RTLD_NEXT || handle == RTLD_DEFAULT)
        return next_dlsym.dlsym(handle, name);
    return wrap(name, next_dlsym.dlsym(handle, name));
}

__attribute__((destructor)) static void report(void)
{
    if (swap_count)
        fprintf(stderr, "the other tool saw %d swaps\n", swap_count);
}
