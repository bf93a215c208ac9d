/* A guest may bring a CUPTI of its own, as Triton's Proton does. The driver serves only the first copy that asks. */
#include "base/os/process.h"
#include "base/os/search.h"
#include "inject/cuda/guest/guest.h"
#include "inject/redirect/bindings.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <stdatomic.h>

typedef int exit_registrar(void (*function)(void *), void *argument, void *owner);

static exit_registrar *register_as_usual;
static uint32_t generation; /* in a forked child, the loader's lock may never be free */

static kt_function lead_to_ours(const library *library, const char *name, kt_function function)
{
    if (strncmp(name, "cupti", strlen("cupti")) != 0)
        return function;
    kt_function ours = kt_library_function(driver.cupti, name);
    (void)dlerror(); /* each version has some of its own */
    return guest_redirect(library, name, ours ? ours : function);
}

bool guest_is_cupti(const char *path)
{
    return strchr(path, '/') && library_is(&(library){.l_name = (char *)path}, "libcupti");
}

static void redirect_copy(const char *path)
{
    void *copy = kt_library_loaded(path);
    if (copy && copy != driver.cupti)
        bindings_redirect(copy, lead_to_ours);
}

typedef struct owner_search {
    uintptr_t address;
    const char *path;
} owner_search;

static int find_cupti_at(struct dl_phdr_info *object, size_t size, void *user)
{
    (void)size;
    owner_search *search = user;
    if (guest_is_cupti(object->dlpi_name) && bindings_holds(object, search->address, PF_R))
        search->path = object->dlpi_name;
    return search->path != NULL;
}

/* Without an audit library, as after an attach, this is how a load can be heard of: CUPTI's constructors register its
 * destructors, before dlopen returns. */
static int register_exit_function(void (*function)(void *), void *argument, void *owner)
{
    static void *_Atomic latest_owner;
    owner_search search = {(uintptr_t)owner, NULL};
    if (generation == kt_fork_generation() && atomic_exchange(&latest_owner, owner) != owner &&
        dl_iterate_phdr(find_cupti_at, &search))
        redirect_copy(search.path);
    return register_as_usual(function, argument, owner);
}

static kt_function listen_for_loads(const library *library, const char *name, kt_function function)
{
    (void)library;
    if (strcmp(name, "__cxa_atexit") != 0)
        return function;
    register_as_usual = (exit_registrar *)function;
    return (kt_function)register_exit_function;
}

/* That is the C library, unless another stands in front of it, as a sanitizer's does. */
static library *find_registrar(void)
{
    library *found = NULL;
    if (dladdr1(dlsym(RTLD_DEFAULT, "__cxa_atexit"), &(Dl_info){0}, (void **)&found, RTLD_DL_LINKMAP) &&
        strchr(found->l_name, '/'))
        return found;
    return dlinfo(kt_library_loaded(LIBC_SO), RTLD_DI_LINKMAP, &found) == 0 ? found : NULL;
}

void guest_redirect_copies(void)
{
    generation = kt_fork_generation();
    library *registrar = find_registrar();
    if (registrar)
        library_redirect(registrar, listen_for_loads);
    kt_buffer loaded = {0};
    kt_list_loaded_libraries(&loaded);
    for (const char *path = NULL; (path = kt_next_path(&loaded, path));)
        if (guest_is_cupti(path))
            redirect_copy(path);
    kt_buffer_free(&loaded);
}
