/* Which libraries are OpenGL, and which route leads to each of their functions. */
#include "inject/opengl/hooks/hooks.h"

#include "base/hash.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define INDEX_SIZE 1024
_Static_assert(2 * HOOK_COUNT < INDEX_SIZE, "the index has room to spare");

route routes[HOOK_COUNT][ROUTE_COUNT];

/* Filled when the first library is redirected, and so before any hook can run. */
static const hook *hooks_by_name[INDEX_SIZE];
static bool has_index;

static const hook **place_of(const char *name)
{
    size_t place = kt_hash_text(name) % INDEX_SIZE;
    while (hooks_by_name[place] && strcmp(hooks_by_name[place]->name, name) != 0)
        place = (place + 1) % INDEX_SIZE;
    return &hooks_by_name[place];
}

kt_function route_to(const library *library, const char *name, kt_function target)
{
    const hook *hook = target ? *place_of(name) : NULL;
    if (!hook)
        return target;
    route *choices = routes[hook - hooks];
    for (size_t i = 0; i < ROUTE_COUNT; i++)
        if (hook->entries[i] == target || (choices[i].owner && choices[i].target == target))
            return hook->entries[i];
    for (size_t i = 0; i < ROUTE_COUNT; i++) {
        const void *none = NULL;
        if (atomic_compare_exchange_strong(&choices[i].owner, &none, library ? library : (const void *)&choices[i])) {
            choices[i].target = target;
            return hook->entries[i];
        }
    }
    static atomic_bool has_told;
    if (!atomic_exchange(&has_told, true))
        dprintf(STDERR_FILENO, "kerntime: some OpenGL calls are not being recorded: over %d libraries have %s\n",
                ROUTE_COUNT, name);
    return target;
}

static bool is_opengl(const library *library)
{
    static const char *const stems[] = {"libGL",     "libOpenGL",    "libGLX",    "libEGL",
                                        "libGLESv2", "libGLESv1_CM", "libOSMesa", "libmali"};
    for (size_t i = 0; i < KT_COUNT(stems); i++)
        if (library_is(library, stems[i]))
            return true;
    return false;
}

void opengl_loaded(const library *library)
{
    if (!is_opengl(library))
        return;
    for (const hook *hook = hooks; !has_index && hook < hooks + HOOK_COUNT; hook++)
        *place_of(hook->name) = hook;
    has_index = true;
    library_redirect(library, route_to);
}

/* The targets stay, since at exit this comes while other threads and destructors may still make calls. */
void opengl_unloaded(const library *library)
{
    for (size_t hook = 0; has_index && hook < HOOK_COUNT; hook++)
        for (size_t i = 0; i < ROUTE_COUNT; i++)
            if (routes[hook][i].owner == library)
                routes[hook][i].owner = NULL;
}

static kt_function find_in_library_of(kt_function neighbour, const char *name)
{
    Dl_info info;
    void *library = NULL;
    dladdr1((void *)(uintptr_t)neighbour, &info, &library, RTLD_DL_LINKMAP);
    return library ? library_keep(library, name) : NULL;
}

/* An extension's function may lie in a vendor's library, which exports nothing; then any window system will do. */
kt_function find_beside(kt_function neighbour, const char *name)
{
    kt_function found = find_in_library_of(neighbour, name);
    const route *others = routes[name[0] == 'e' ? HOOK_eglGetProcAddress : HOOK_glXGetProcAddressARB];
    for (size_t i = 0; !found && i < ROUTE_COUNT; i++)
        if (others[i].owner)
            found = find_in_library_of(others[i].target, name);
    const hook *hook = *place_of(name);
    for (size_t i = 0; hook && i < ROUTE_COUNT; i++)
        if (hook->entries[i] == found)
            return routes[hook - hooks][i].target;
    return found;
}
