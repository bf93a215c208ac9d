/* The audit library, which `kerntime record` names in LD_AUDIT. It runs in a namespace of its own, so a program cannot
 * see its symbols. When OpenGL, an OpenCL loader without layers or a watched CUDA driver has just been mapped, it
 * points that library's own symbols at hooks. Whatever is bound to the library afterwards reaches a hook, through the
 * PLT, the GOT or dlsym, and no other binding is touched. A hook loads its recorder into the program when it is first
 * needed. */
#ifndef KT_INJECT_AUDIT_AUDIT_H
#define KT_INJECT_AUDIT_AUDIT_H

#include "inject/redirect/library.h"

/* Each API's hooks/ folder defines these, unless the build leaves that API out. */

__attribute__((weak)) void opengl_loaded(const library *library);
__attribute__((weak)) void opengl_unloaded(const library *library);
__attribute__((weak)) void opencl_loaded(const library *library);
__attribute__((weak)) void opencl_unloaded(const library *library);
__attribute__((weak)) void cuda_loaded(const library *library);

/* loading.c. For a library that has been relocated. */

/* A function of the library or of one that it needs, or null. The library stays loaded from now on. */
kt_function library_keep(const library *library, const char *name);

/* Loads a file from beside the audit library into the program, and finds a function in it. Null after a message. */
kt_function load_recorder(const char *file, const char *function);

/* static_tls.c. To be told of the start of the process, and of each library that is loaded with the program. */

void static_tls_start(void);
void static_tls_reserve(const library *library);

#endif
