#ifndef KT_INJECT_CUDA_GUEST_BINDINGS_H
#define KT_INJECT_CUDA_GUEST_BINDINGS_H

#include "inject/redirect/library.h"

/* As library_redirect, for a library that is in use: those that need it are bound anew. What dlsym has given stays. */
void bindings_redirect(void *handle, redirector *redirect);

#endif
