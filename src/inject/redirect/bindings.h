/* What the libraries of a running program take from each other. */
#ifndef KT_INJECT_REDIRECT_BINDINGS_H
#define KT_INJECT_REDIRECT_BINDINGS_H

#include "inject/redirect/library.h"

/* As library_redirect, for a library that is in use. Every other library but ours is bound anew: in its tables, and in
 * the static variables where it keeps what dlsym gave it. A pointer on the heap or a stack stays. */
void bindings_redirect(void *handle, redirector *redirect);

/* Whether the address is in one of its segments that have any of these PF_ flags. */
bool bindings_holds(const struct dl_phdr_info *object, uintptr_t address, unsigned flags);

#endif
