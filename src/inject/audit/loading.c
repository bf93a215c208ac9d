/* These use this namespace's libc, so no other tool's dlsym sees them, and the program's dlerror stays as it was. */
#include "inject/audit/audit.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

kt_function library_keep(const library *library, const char *name)
{
    void *handle = dlmopen(LM_ID_BASE, library->l_name, RTLD_LAZY | RTLD_NOLOAD);
    return handle ? (kt_function)(uintptr_t)dlsym(handle, name) : NULL;
}

kt_function load_recorder(const char *file, const char *function)
{
    static const char here;
    Dl_info self;
    dladdr(&here, &self);
    const char *slash = strrchr(self.dli_fname, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - self.dli_fname) : 0, self.dli_fname, file);
    void *handle = dlmopen(LM_ID_BASE, path, RTLD_NOW | RTLD_LOCAL);
    void *found = handle ? dlsym(handle, function) : NULL;
    if (!found)
        dprintf(STDERR_FILENO, "kerntime: a recorder cannot be loaded: %s\n", dlerror());
    return (kt_function)(uintptr_t)found;
}
