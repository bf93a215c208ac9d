#include "inject/cuda/hooks/hooks.h"

#include "inject/audit/audit.h"

#include <string.h>

/* These functions take at most eleven integers and pointers. Passing on more than a caller gave does no harm in the C
 * calling conventions of Linux, so one type serves for all. */
typedef uintptr_t word;
#define PARAMETERS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k
typedef int any_function(PARAMETERS);

/* A name stands for several of the driver's functions: by version, by default stream, and by how it was found. */
#define VARIANT_LIMIT 12
#define EACH_VARIANT(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11)

/* A launch is told from others by its function or its graph, which is its first argument or its second. */
typedef enum role {
    FINDS,
    LAUNCHES_FIRST,
    LAUNCHES_SECOND,
    ROLE_COUNT
} role;

static any_function *_Atomic originals[ROLE_COUNT][VARIANT_LIMIT];
static launch_counter counter;

static kt_function redirect(const library *library, const char *name, kt_function function);

static int find(any_function *original, PARAMETERS)
{
    const char *name = (const char *)a;
    kt_function *found = (kt_function *)b;
    if (name && strcmp(name, LAUNCH_COUNTER_NAME) == 0) {
        *(launch_counter **)b = &counter;
        return 0;
    }
    int result = original(ARGUMENTS);
    if (result == 0 && *found)
        *found = redirect(NULL, name, *found);
    return result;
}

static inline void count(word key)
{
    kt_pace *pace = atomic_load_explicit(&counter, memory_order_acquire);
    if (pace)
        kt_pace_count(pace, KT_BEAT_LAUNCH, key);
}

#define HOOKS(variant)                                         \
    static int find_##variant(PARAMETERS)                      \
    {                                                          \
        return find(originals[FINDS][variant], ARGUMENTS);     \
    }                                                          \
    static int launch_first_##variant(PARAMETERS)              \
    {                                                          \
        count(a);                                              \
        return originals[LAUNCHES_FIRST][variant](ARGUMENTS);  \
    }                                                          \
    static int launch_second_##variant(PARAMETERS)             \
    {                                                          \
        count(b);                                              \
        return originals[LAUNCHES_SECOND][variant](ARGUMENTS); \
    }
EACH_VARIANT(HOOKS)

static kt_function hook_for(role role, any_function *function)
{
#define ROW(variant) {find_##variant, launch_first_##variant, launch_second_##variant},
    static any_function *const hooks[VARIANT_LIMIT][ROLE_COUNT] = {EACH_VARIANT(ROW)};
    for (size_t variant = 0; variant < VARIANT_LIMIT; variant++) {
        any_function *known = NULL;
        if (atomic_compare_exchange_strong(&originals[role][variant], &known, function) || known == function ||
            hooks[variant][role] == function)
            return (kt_function)hooks[variant][role];
    }
    return (kt_function)function;
}

static kt_function redirect(const library *library, const char *name, kt_function function)
{
    static const struct {
        const char *name;
        role role;
    } hooked[] = {
        {"cuGetProcAddress", FINDS},
        {"cuLaunchKernel", LAUNCHES_FIRST},
        {"cuLaunchCooperativeKernel", LAUNCHES_FIRST},
        {"cuGraphLaunch", LAUNCHES_FIRST},
        {"cuLaunchKernelEx", LAUNCHES_SECOND},
    };
    (void)library;
    size_t length = strcspn(name, "_"); /* with no _v2 or _ptsz */
    for (size_t i = 0; i < KT_COUNT(hooked); i++)
        if (strncmp(name, hooked[i].name, length) == 0 && !hooked[i].name[length])
            return hook_for(hooked[i].role, (any_function *)function);
    return function;
}

void cuda_loaded(const library *library)
{
    if (library_is(library, "libcuda"))
        library_redirect(library, redirect);
}
