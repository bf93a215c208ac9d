/* The table of hooks. A process may reach one call at several addresses: in libGL and libGLESv2, from a GetProcAddress,
 * in a second GL that is built on the first. So each hook has several routes, each an entry point of ours that leads to
 * one such address. */
#ifndef KT_INJECT_OPENGL_HOOKS_HOOKS_H
#define KT_INJECT_OPENGL_HOOKS_HOOKS_H

#include "inject/audit/audit.h"
#include "inject/opengl/call.h"

#include <stdatomic.h>

#define ROUTE_COUNT 6

#define GET_PROC_ADDRESS_CALLS(X) X(eglGetProcAddress) X(glXGetProcAddress) X(glXGetProcAddressARB)

#define NUMBER(name) HOOK_##name,
#define PROCEDURE(role, name, ...) NUMBER(name)
#define BARE_PROCEDURE(role, name) NUMBER(name)
#define FUNCTION(role, type, name, ...) NUMBER(name)
#define BARE_FUNCTION(role, type, name) NUMBER(name)
enum {
#include "inject/opengl/hooks/hook_list.h"
    GET_PROC_ADDRESS_CALLS(NUMBER) HOOK_COUNT
};
#undef PROCEDURE
#undef BARE_PROCEDURE
#undef FUNCTION
#undef BARE_FUNCTION

typedef struct hook {
    const char *name;
    kt_function entries[ROUTE_COUNT];
} hook;

typedef struct route {
    _Atomic kt_function target;
    const void *_Atomic owner; /* the library that exports the target, or the route itself; null while it is free */
} route;

/* hooks.c */

extern const hook hooks[HOOK_COUNT];

/* routes.c */

extern route routes[HOOK_COUNT][ROUTE_COUNT];

/* An entry point that leads to `target`; `target` itself if it is null or ours, the name has no hook, or no route is
 * free. With no library, the route is kept for good. */
kt_function route_to(const library *library, const char *name, kt_function target);

gl_finder find_beside;

#endif
