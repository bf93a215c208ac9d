/* What the libraries of a running program take from each other. */
#ifndef KT_INJECT_REDIRECT_BINDINGS_H
#define KT_INJECT_REDIRECT_BINDINGS_H

#include "inject/redirect/library.h"

/* As library_redirect, for a library that is in use: those that need it are bound anew. What dlsym has given stays. */
void bindings_redirect(void *handle, redirector *redirect);

/* Whether the program or a library of it is linked to a function whose name begins so. */
bool bindings_want(const char *prefix);

#endif
