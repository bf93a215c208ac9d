/* A guest may bring a CUPTI of its own, as Triton's Proton does. The driver serves only the first copy that asks. */
#include "base/os/search.h"
#include "inject/cuda/guest/guest.h"
#include "inject/redirect/bindings.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <stdatomic.h>

typedef int exit_registrar(void (*function)(void *), void *argument, void *owner);

static exit_registrar *register_in_libc;

static kt_function lead_to_ours(const library *library, const char *name, kt_function function)
{
    (void)library;
    kt_function ours = strncmp(name, "cupti", strlen("cupti")) == 0 ? kt_library_function(driver.cupti, name) : NULL;
    (void)dlerror(); /* each version has some of its own */
    return ours ? ours : function;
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
    if (atomic_exchange(&latest_owner, owner) != owner && dl_iterate_phdr(find_cupti_at, &search))
        redirect_copy(search.path);
    return register_in_libc(function, argument, owner);
}

static kt_function listen_for_loads(const library *library, const char *name, kt_function function)
{
    (void)library;
    if (strcmp(name, "__cxa_atexit") != 0)
        return function;
    register_in_libc = (exit_registrar *)function;
    return (kt_function)register_exit_function;
}

void guest_redirect_copies(void)
{
    library *libc = NULL;
    if (dlinfo(kt_library_loaded(LIBC_SO), RTLD_DI_LINKMAP, &libc) == 0)
        library_redirect(libc, listen_for_loads);
    kt_buffer loaded = {0};
    kt_list_loaded_libraries(&loaded);
    for (const char *path = NULL; (path = kt_next_path(&loaded, path));)
        if (guest_is_cupti(path))
            redirect_copy(path);
    kt_buffer_free(&loaded);
}
