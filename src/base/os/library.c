#include "base/os/library.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

void *kt_library_load(const char *name)
{
    if (name[0] != '/' && strchr(name, '/')) {
        kt_set_error("will not load %s: its path is relative to the current folder", name);
        return NULL;
    }
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        kt_set_error("%s", dlerror());
    return library;
}

void *kt_library_loaded(const char *name)
{
    return dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
}

kt_function kt_library_function(void *library, const char *name)
{
    void *address = dlsym(library, name);
    kt_function function;
    memcpy(&function, &address, sizeof function);
    return function;
}

static int find_executable(struct dl_phdr_info *object, size_t size, void *found)
{
    (void)size;
    if ((uintptr_t)object->dlpi_phdr != getauxval(AT_PHDR))
        return 0;
    kt_addresses *addresses = found;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD)
            continue;
        uintptr_t start = object->dlpi_addr + segment->p_vaddr; /* they ascend */
        if (!addresses->size)
            addresses->start = start;
        addresses->size = start + segment->p_memsz - addresses->start;
    }
    return 1;
}

kt_addresses kt_executable_addresses(void)
{
    kt_addresses addresses = {0};
    dl_iterate_phdr(find_executable, &addresses);
    return addresses;
}

void kt_stay_loaded(void)
{
    static const char here;
    kt_addresses executable = kt_executable_addresses();
    Dl_info own;
    if ((uintptr_t)&here - executable.start >= executable.size && dladdr(&here, &own) &&
        !dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
        (void)dlerror();
}
