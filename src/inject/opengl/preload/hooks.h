/* The table of hooks. A process may reach one call at several addresses: in libGL and libGLESv2, from a GetProcAddress,
 * in another tool's wrapper, in a second GL that is built on the first. So each hook has several routes, each an entry
 * point of ours that leads to one such address. */
#ifndef KT_INJECT_OPENGL_PRELOAD_HOOKS_H
#define KT_INJECT_OPENGL_PRELOAD_HOOKS_H

#include "inject/opengl/call.h"

#include <stdatomic.h>

/* Route 0 is the exported symbol. The others are handed out by dlsym and GetProcAddress. */
#define ROUTE_COUNT 5

typedef struct hook {
    const char *name;
    kt_function entries[ROUTE_COUNT];
} hook;

/* hooks.c */

/* Null if the name is not intercepted. Calls nothing, since a sanitizer asks before it has set libc up. */
const hook *find_hook(const char *name);

/* An entry point that leads to `target`; `target` itself if it is null or ours, or no route is free. */
kt_function route_to(const hook *hook, kt_function target);

/* symbols.c */

/* What an exported hook stands in for: in the global scope, or in a library that is outside it, `caller`'s own first.
 * Null if there is none. The library that has it stays loaded. */
kt_function find_global(const char *name);
kt_function find_local(const char *name, const void *caller);

/* Null outside `kerntime record`, or if it cannot be loaded. */
const gl_recorder *load_recorder(void);

#endif
