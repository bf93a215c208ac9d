/* The audit library, which `kerntime record` names in LD_AUDIT. It runs in a namespace of its own, so a program cannot
 * see its symbols. When OpenGL, or an OpenCL loader without layers, has just been mapped, it points that library's own
 * symbols at hooks. Whatever is bound to the library afterwards reaches a hook, through the PLT, the GOT or dlsym, and
 * no other binding is touched. A hook loads its recorder into the program when it is first needed. */
#ifndef KT_INJECT_AUDIT_AUDIT_H
#define KT_INJECT_AUDIT_AUDIT_H

#include "base/os/library.h"

#include <link.h>

typedef struct link_map library;

/* Each API's hooks/ folder defines these, unless the build leaves that API out. */

__attribute__((weak)) void opengl_loaded(const library *library);
__attribute__((weak)) void opengl_unloaded(const library *library);
__attribute__((weak)) void opencl_loaded(const library *library);
__attribute__((weak)) void opencl_unloaded(const library *library);

/* library.c. All but the last two work before the library has been relocated. */

/* Whether its file is called "STEM.so", with any version, or "STEM-HASH.so" as in a Python wheel. */
bool library_is(const library *library, const char *stem);

bool library_holds_text(const library *library, const char *text);

/* How much static thread-local storage it may need: its own, if it or another library can address that directly. */
size_t library_static_tls_size(const library *library);

/* Returns what is to stand for a function, which may be the function itself. */
typedef kt_function redirector(const library *library, const char *name, kt_function function);

/* Passes each function that the library exports through `redirect`. Says so on stderr if it cannot. */
void library_redirect(const library *library, redirector *redirect);

/* A function of the library or of one that it needs, or null. The library stays loaded from now on. */
kt_function library_keep(const library *library, const char *name);

/* Loads a file from beside the audit library into the program, and finds a function in it. Null after a message. */
kt_function load_recorder(const char *file, const char *function);

/* static_tls.c. To be told of the start of the process, and of each library that is loaded with the program. */

void static_tls_start(void);
void static_tls_reserve(const library *library);

#endif
