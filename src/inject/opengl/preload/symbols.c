/* The dynamic linker's side: our dlsym, and finding what the hooks stand in for. */
#include "inject/opengl/preload/hooks.h"

#include "trace/session.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void *dlsym_function(void *library, const char *name);

/* C has no cast between the two kinds of pointer. */
typedef union symbol {
    void *address;
    kt_function function;
} symbol;

static dlsym_function *_Atomic libc_dlsym;
static dlsym_function *_Atomic next_dlsym; /* libc's, or that of another tool that is preloaded after us */

/* Only libc's has a version, which depends on its age and on the processor. */
__attribute__((noinline)) static void find_dlsym(void)
{
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17", "GLIBC_2.27", "GLIBC_2.0"};
    symbol found = {NULL};
    for (size_t i = 0; i < KT_COUNT(versions) && !found.address; i++)
        found.address = dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    if (!found.address)
        return;
    libc_dlsym = (dlsym_function *)found.function;
    found.address = libc_dlsym(RTLD_NEXT, "dlsym");
    next_dlsym = (dlsym_function *)found.function;
}

/* RTLD_NEXT and RTLD_DEFAULT depend on who calls, so this must stay a call that returns here. */
static kt_function look_up(dlsym_function *_Atomic *with, void *library, const char *name)
{
    if (!next_dlsym)
        find_dlsym();
    void *volatile address = *with ? (*with)(library, name) : NULL;
    return (symbol){address}.function;
}

static const struct link_map *object_at(const void *address)
{
    Dl_info info;
    void *object = NULL;
    return dladdr1(address, &info, &object, RTLD_DL_LINKMAP) ? object : NULL;
}

static const struct link_map *own_object(void)
{
    return object_at((const void *)&libc_dlsym);
}

static bool precedes_us(const struct link_map *object)
{
    for (const struct link_map *earlier = own_object()->l_prev; earlier; earlier = earlier->l_prev)
        if (earlier == object)
            return true;
    return false;
}

static kt_function keep_loaded(kt_function function)
{
    const struct link_map *object = function ? object_at((symbol){.function = function}.address) : NULL;
    if (object)
        dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD);
    dlerror();
    return function;
}

/* Searches a library that is loaded already, and those that it needs. */
static kt_function find_in(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    kt_function found = library ? look_up(&libc_dlsym, library, name) : NULL;
    if (library)
        dlclose(library);
    return found && object_at((symbol){.function = found}.address) != own_object() ? found : NULL;
}

static kt_function find_near(const void *address, const char *name)
{
    const struct link_map *object = object_at(address);
    return object && !precedes_us(object) ? find_in(object->l_name, name) : NULL;
}

kt_function find_global(const char *name)
{
    return keep_loaded(look_up(&libc_dlsym, RTLD_NEXT, name));
}

kt_function find_local(const char *name, const void *caller)
{
    static const char *const libraries[] = {"libGL.so.1", "libOpenGL.so.0", "libGLESv2.so.2", "libGLX.so.0",
                                            "libEGL.so.1"};
    kt_function found = find_near(caller, name);
    for (size_t i = 0; i < KT_COUNT(libraries) && !found; i++)
        found = find_in(libraries[i], name);
    return keep_loaded(found);
}

/* dlsym. Our exports are in every process, so each answer has to be what it would be without them. */

__attribute__((noinline)) static bool would_find_only_us(const char *name, const void *caller)
{
    return precedes_us(object_at(caller)) && !look_up(&libc_dlsym, RTLD_NEXT, name);
}

__attribute__((noinline)) static void *find_hooked(const hook *hook, void *library, const void *caller)
{
    kt_function found = look_up(&next_dlsym, library, hook->name);
    if (found == hook->entries[0] && !look_up(&libc_dlsym, RTLD_NEXT, hook->name)) {
        found = library == RTLD_DEFAULT ? find_near(caller, hook->name) : NULL;
        if (!found)
            return (symbol){.function = look_up(&libc_dlsym, RTLD_NEXT, hook->name)}.address; /* fails, for dlerror */
        dlerror();
    }
    return (symbol){.function = route_to(hook, found)}.address;
}

/* All but GL's names go on by a tail call, so that the dynamic linker still sees who is asking. */
KT_API void *dlsym(void *restrict handle, const char *restrict name)
{
    if (KT_UNLIKELY(!next_dlsym))
        find_dlsym();
    const hook *hook = find_hook(name);
    if (hook && handle != RTLD_NEXT)
        return find_hooked(hook, handle, __builtin_return_address(0));
    if (hook && would_find_only_us(name, __builtin_return_address(0)))
        return find_hooked(hook, handle, NULL);
    return next_dlsym ? next_dlsym(handle, name) : NULL;
}

/* The recorder */

static kt_function find_for_recorder(const char *name, kt_function neighbour)
{
    kt_function found = keep_loaded(find_near((symbol){.function = neighbour}.address, name));
    if (!found)
        found = find_global(name);
    return found ? found : find_local(name, NULL);
}

static const gl_recorder *loaded;

static void load_once(void)
{
    if (!secure_getenv(KT_SESSION_VARIABLE))
        return;
    const char *own_path = own_object()->l_name;
    const char *slash = strrchr(own_path, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s" GL_RECORDER_FILE, slash ? (int)(slash + 1 - own_path) : 0, own_path);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    kt_function start = library ? look_up(&libc_dlsym, library, "kt_gl_recorder_start") : NULL;
    if (start)
        loaded = ((__typeof__(&kt_gl_recorder_start))start)(find_for_recorder);
    else
        fprintf(stderr, "kerntime: OpenGL is not being recorded: %s\n", dlerror());
}

const gl_recorder *load_recorder(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return loaded;
}
