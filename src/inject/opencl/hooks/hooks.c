/* Stands for the functions of an OpenCL loader that has no layers, such as the CUDA toolkit's. */
#include "inject/audit/audit.h"
#include "inject/opencl/hook_list.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* OpenCL's functions take at most fourteen integers and pointers. Passing on more than a caller gave does no harm in
 * the C calling conventions of Linux, so one type serves for all. */
typedef uintptr_t word;
#define PARAMETERS \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m, word n
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n
typedef word any_function(PARAMETERS);

static const library *loader;
static kt_function originals[CL_CALL_COUNT];
static const kt_function *_Atomic targets; /* the recorder's functions, or `originals` if it does not record */

__attribute__((noinline)) static const kt_function *start_recorder(void)
{
    library_keep(loader, "clFinish");
    kt_function start = load_recorder(CL_RECORDER_FILE, "kt_cl_recorder_start");
    const kt_function *hooks = start ? ((__typeof__(&kt_cl_recorder_start))start)(originals) : NULL;
    const kt_function *chosen = hooks ? hooks : originals;
    targets = chosen;
    return chosen;
}

#define ENTRY(function)                                                                             \
    static word function(PARAMETERS)                                                                \
    {                                                                                               \
        const kt_function *known = targets;                                                         \
        return ((any_function *)(known ? known : start_recorder())[CL_CALL_##function])(ARGUMENTS); \
    }
HOOKED_CALLS(ENTRY)

static kt_function redirect(const library *library, const char *name, kt_function function)
{
#define NAME(function) #function,
#define ADDRESS(function) (kt_function) function,
    static const char *const names[] = {HOOKED_CALLS(NAME) OTHER_CALLS(NAME)};
    static const kt_function entries[CL_CALL_COUNT] = {HOOKED_CALLS(ADDRESS)};
    (void)library;
    for (size_t call = 0; call < CL_CALL_COUNT; call++) {
        if (strcmp(names[call], name) == 0) {
            originals[call] = function;
            return entries[call] ? entries[call] : function;
        }
    }
    return function;
}

/* OpenCL has no query for layers, but a loader that has them must hold the name of their variable. */
void opencl_loaded(const library *library)
{
    if (!library_is(library, "libOpenCL") || library_holds_text(library, "OPENCL_LAYERS"))
        return;
    if (loader) {
        dprintf(STDERR_FILENO, "kerntime: calls to %s are not being recorded: %s came first\n", library->l_name,
                loader->l_name);
        return;
    }
    loader = library;
    memset(originals, 0, sizeof originals);
    library_redirect(library, redirect);
}

void opencl_unloaded(const library *library)
{
    if (library == loader && !targets)
        loader = NULL;
}
