/* The entry points: each tells the recorder before and after it calls what it stands in for. */
#include "inject/opengl/preload/hooks.h"

#include "base/hash.h"
#include "inject/opengl/preload/signature.h"

#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>

#define GET_PROC_ADDRESS_CALLS(X) X(eglGetProcAddress) X(glXGetProcAddress) X(glXGetProcAddressARB)

#define NUMBER(name) HOOK_##name,
#define PROCEDURE(role, name, ...) NUMBER(name)
#define BARE_PROCEDURE(role, name) NUMBER(name)
#define FUNCTION(role, type, name, ...) NUMBER(name)
#define BARE_FUNCTION(role, type, name) NUMBER(name)
enum {
#include "inject/opengl/preload/hook_list.h"
    GET_PROC_ADDRESS_CALLS(NUMBER) HOOK_COUNT
};
#undef PROCEDURE
#undef BARE_PROCEDURE
#undef FUNCTION
#undef BARE_FUNCTION

static _Atomic kt_function targets[HOOK_COUNT][ROUTE_COUNT];
static const gl_recorder *_Atomic recorder;
static _Thread_local bool is_in_call __attribute__((tls_model("initial-exec")));

/* Plug-ins that each bring a GL of their own, outside the global scope, must each reach theirs. So there the target of
 * an export is kept for each place that calls it. */
#define CALL_SITE_COUNT 4096
#define CALL_SITE_TRIES 16

static struct call_site {
    _Atomic uint64_t key;
    _Atomic kt_function target;
} call_sites[CALL_SITE_COUNT];

__attribute__((noinline)) static kt_function find_target(size_t number, const char *name, const void *caller)
{
    uint64_t key = (uintptr_t)caller * HOOK_COUNT + number;
    struct call_site *site = NULL;
    for (size_t try = 0, place = kt_hash_mix(0, key); try < CALL_SITE_TRIES && !site; try++) {
        struct call_site *candidate = &call_sites[(place + try) % CALL_SITE_COUNT];
        uint64_t known = candidate->key;
        if (known == key || (!known && atomic_compare_exchange_strong(&candidate->key, &known, key)))
            site = candidate;
    }
    kt_function target = site ? site->target : NULL;
    if (target)
        return target;
    if ((target = find_global(name)))
        targets[number][0] = target;
    else if ((target = find_local(name, caller)) && site)
        site->target = target;
    return target;
}

static inline kt_function target_of_export(size_t number, const char *name, const void *caller)
{
    kt_function target = atomic_load_explicit(&targets[number][0], memory_order_acquire);
    return KT_LIKELY(target) ? target : find_target(number, name, caller);
}

/* False if the recorder is not to hear of this call. */
__attribute__((noinline)) static bool enter(gl_call *call)
{
    if (is_in_call || !call->next)
        return false;
    is_in_call = true;
    if (KT_UNLIKELY(!recorder) && call->role <= ROLE_MAKE_CURRENT)
        recorder = load_recorder();
    if (recorder)
        recorder->before(call);
    else
        is_in_call = false;
    return is_in_call;
}

__attribute__((noinline)) static void leave(gl_call *call)
{
    recorder->after(call);
    is_in_call = false;
}

/* Defining the entry points. `run_NAME` does the work, and takes its target after the call's own parameters. */

#define LIST(...) __VA_ARGS__

#define ROUTE(number, give, type, name, parameters, arguments)        \
    static type route_##number##_##name parameters                    \
    {                                                                 \
        give run_##name(LIST arguments targets[HOOK_##name][number]); \
    }

#define ENTRY_POINTS(give, type, name, parameters, arguments)                                              \
    KT_API type name parameters; /* NOLINT(readability-redundant-declaration) */                           \
    type name parameters                                                                                   \
    {                                                                                                      \
        give run_##name(LIST arguments target_of_export(HOOK_##name, #name, __builtin_return_address(0))); \
    }                                                                                                      \
    ROUTE(1, give, type, name, parameters, arguments)                                                      \
    ROUTE(2, give, type, name, parameters, arguments)                                                      \
    ROUTE(3, give, type, name, parameters, arguments)                                                      \
    ROUTE(4, give, type, name, parameters, arguments)

/* A hook with no target, which only a weak reference can reach, does nothing and gives 0. */
#define RUN(its_role, its_name, integers, count, invocation)                                                      \
    const uint64_t words[] = {LIST integers};                                                                     \
    gl_call call = {                                                                                              \
        .name = #its_name, .role = ROLE_##its_role, .next = next, .arguments = words, .argument_count = (count)}; \
    bool is_heard = enter(&call);                                                                                 \
    if (next)                                                                                                     \
        invocation;                                                                                               \
    if (is_heard)                                                                                                 \
        leave(&call);

#define PROCEDURE(role, name, ...)                                                                                    \
    __attribute__((noinline)) static void run_##name(PARAMETERS(__VA_ARGS__), kt_function next){RUN(                  \
        role, name, (INTEGERS(__VA_ARGS__)), KT_COUNT(words),                                                         \
        ((void (*)(__VA_ARGS__))next)(ARGUMENTS(__VA_ARGS__)))} ENTRY_POINTS(, void, name, (PARAMETERS(__VA_ARGS__)), \
                                                                             (ARGUMENTS(__VA_ARGS__), ))

#define BARE_PROCEDURE(role, name)                                                                                    \
    __attribute__((noinline)) static void run_##name(kt_function next){RUN(role, name, (0), 0, next())} ENTRY_POINTS( \
        , void, name, (void), ())

#define FUNCTION(role, type, name, ...)                                                              \
    __attribute__((noinline)) static type run_##name(PARAMETERS(__VA_ARGS__), kt_function next)      \
    {                                                                                                \
        type result = 0;                                                                             \
        RUN(role, name, (INTEGERS(__VA_ARGS__)), KT_COUNT(words),                                    \
            call.result = (uint64_t)(result = ((type(*)(__VA_ARGS__))next)(ARGUMENTS(__VA_ARGS__)))) \
        return result;                                                                               \
    }                                                                                                \
    ENTRY_POINTS(return, type, name, (PARAMETERS(__VA_ARGS__)), (ARGUMENTS(__VA_ARGS__), ))

#define BARE_FUNCTION(role, type, name)                                                     \
    __attribute__((noinline)) static type run_##name(kt_function next)                      \
    {                                                                                       \
        type result = 0;                                                                    \
        RUN(role, name, (0), 0, call.result = (uint64_t)(result = ((type(*)(void))next)())) \
        return result;                                                                      \
    }                                                                                       \
    ENTRY_POINTS(return, type, name, (void), ())

#include "inject/opengl/preload/hook_list.h"
#undef PROCEDURE
#undef BARE_PROCEDURE
#undef FUNCTION
#undef BARE_FUNCTION

static kt_function get_proc_address(const char *name, kt_function next)
{
    kt_function found = next ? ((kt_function(*)(const char *))next)(name) : NULL;
    const hook *hook = found && name ? find_hook(name) : NULL;
    return hook ? route_to(hook, found) : found;
}

#define run_eglGetProcAddress get_proc_address
#define run_glXGetProcAddress get_proc_address
#define run_glXGetProcAddressARB get_proc_address
#define GET_PROC_ADDRESS(name) ENTRY_POINTS(return, kt_function, name, (const char *wanted), (wanted, ))
GET_PROC_ADDRESS_CALLS(GET_PROC_ADDRESS)

/* The table */

#define ROW(name)                                                                                               \
    {#name,                                                                                                     \
     {(kt_function)name, (kt_function)route_1_##name, (kt_function)route_2_##name, (kt_function)route_3_##name, \
      (kt_function)route_4_##name}},
#define PROCEDURE(role, name, ...) ROW(name)
#define BARE_PROCEDURE(role, name) ROW(name)
#define FUNCTION(role, type, name, ...) ROW(name)
#define BARE_FUNCTION(role, type, name) ROW(name)
static const hook hooks[HOOK_COUNT] = {
#include "inject/opengl/preload/hook_list.h"
    GET_PROC_ADDRESS_CALLS(ROW)};

static bool is_same_text(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    return *a == *b;
}

const hook *find_hook(const char *name)
{
    const char *prefix = name + (name[0] == 'e');
    if (prefix[0] != 'g' || prefix[1] != 'l' || prefix[2] < 'A' || prefix[2] > 'Z')
        return NULL;
    for (const hook *hook = hooks; hook < hooks + HOOK_COUNT; hook++)
        if (is_same_text(hook->name, name))
            return hook;
    return NULL;
}

kt_function route_to(const hook *hook, kt_function target)
{
    for (size_t route = 0; route < ROUTE_COUNT; route++)
        if (!target || target == hook->entries[route])
            return target;
    for (size_t route = 1; route < ROUTE_COUNT; route++) {
        kt_function known = NULL;
        if (atomic_compare_exchange_strong(&targets[hook - hooks][route], &known, target) || known == target)
            return hook->entries[route];
    }
    return target;
}
