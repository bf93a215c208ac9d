/* The entry points: each tells the recorder before and after it calls what it stands in for. */
#include "inject/opengl/hooks/hooks.h"

#include "inject/opengl/hooks/signature.h"

#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>

static const gl_recorder *_Atomic recorder;
static _Thread_local bool is_in_call __attribute__((tls_model("initial-exec")));

static void start_recorder(void)
{
    static atomic_bool has_failed;
    kt_function start = has_failed ? NULL : load_recorder(GL_RECORDER_FILE, "kt_gl_recorder_start");
    if (start)
        recorder = ((__typeof__(&kt_gl_recorder_start))start)(find_beside);
    else
        has_failed = true;
}

/* False if the recorder is not to hear of this call. */
__attribute__((noinline)) static bool enter(gl_call *call)
{
    if (is_in_call)
        return false;
    is_in_call = true;
    if (KT_UNLIKELY(!recorder) && call->role <= ROLE_MAKE_CURRENT)
        start_recorder();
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

#define ROUTE(number, give, type, name, parameters, arguments)              \
    static type route_##number##_##name parameters                          \
    {                                                                       \
        give run_##name(LIST arguments routes[HOOK_##name][number].target); \
    }

/* Where GL's headers declare the name, they check the types in the list. */
#define ENTRY_POINTS(give, type, name, parameters, arguments)             \
    type name parameters; /* NOLINT(readability-redundant-declaration) */ \
    ROUTE(0, give, type, name, parameters, arguments)                     \
    ROUTE(1, give, type, name, parameters, arguments)                     \
    ROUTE(2, give, type, name, parameters, arguments)                     \
    ROUTE(3, give, type, name, parameters, arguments)                     \
    ROUTE(4, give, type, name, parameters, arguments)                     \
    ROUTE(5, give, type, name, parameters, arguments)

#define RUN(its_role, its_name, integers, count, invocation)                                                      \
    const uint64_t words[] = {LIST integers};                                                                     \
    gl_call call = {                                                                                              \
        .name = #its_name, .role = ROLE_##its_role, .next = next, .arguments = words, .argument_count = (count)}; \
    bool is_heard = enter(&call);                                                                                 \
    invocation;                                                                                                   \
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

#include "inject/opengl/hooks/hook_list.h"
#undef PROCEDURE
#undef BARE_PROCEDURE
#undef FUNCTION
#undef BARE_FUNCTION

static kt_function get_proc_address(const char *name, kt_function next)
{
    kt_function found = ((kt_function(*)(const char *))next)(name);
    return name ? route_to(NULL, name, found) : found;
}

#define run_eglGetProcAddress get_proc_address
#define run_glXGetProcAddress get_proc_address
#define run_glXGetProcAddressARB get_proc_address
#define GET_PROC_ADDRESS(name) ENTRY_POINTS(return, kt_function, name, (const char *wanted), (wanted, ))
GET_PROC_ADDRESS_CALLS(GET_PROC_ADDRESS)

/* The table */

#define ROW(name)                                                                            \
    {#name,                                                                                  \
     {(kt_function)route_0_##name, (kt_function)route_1_##name, (kt_function)route_2_##name, \
      (kt_function)route_3_##name, (kt_function)route_4_##name, (kt_function)route_5_##name}},
#define PROCEDURE(role, name, ...) ROW(name)
#define BARE_PROCEDURE(role, name) ROW(name)
#define FUNCTION(role, type, name, ...) ROW(name)
#define BARE_FUNCTION(role, type, name) ROW(name)
const hook hooks[HOOK_COUNT] = {
#include "inject/opengl/hooks/hook_list.h"
    GET_PROC_ADDRESS_CALLS(ROW)};
