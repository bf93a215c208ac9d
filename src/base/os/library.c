#include "base/os/library.h"

#include <dlfcn.h>
#include <string.h>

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
