/* Reads a library as the dynamic linker has mapped it, and points its symbols elsewhere. This needs only the C library,
 * and works before the library has been relocated. */
#ifndef KT_INJECT_REDIRECT_LIBRARY_H
#define KT_INJECT_REDIRECT_LIBRARY_H

#include "base/os/library.h"

#include <link.h>

typedef struct link_map library;

/* An entry of its dynamic section, as a number or as an address. Zero if it has no such entry. */
uintptr_t library_value(const library *library, ElfW(Sxword) tag);
void *library_table(const library *library, ElfW(Sxword) tag);

/* Whether its file is called "STEM.so", with any version, or "STEM-HASH.so" as in a Python wheel. */
bool library_is(const library *library, const char *stem);

bool library_holds_text(const library *library, const char *text);

/* How much static thread-local storage it may need: its own, if it or another library can address that directly. */
size_t library_static_tls_size(const library *library);

/* Returns what is to stand for a function, which may be the function itself. */
typedef kt_function redirector(const library *library, const char *name, kt_function function);

/* Such a function, and what stands for it. */
typedef struct library_move {
    kt_function from, to;
} library_move;

/* Fills `moves` with up to `limit` of the changes that library_redirect would make, and returns how many. */
size_t library_list_moves(const library *library, redirector *redirect, library_move *moves, size_t limit);

/* Passes each function that the library exports through `redirect`. Says so on stderr if it cannot. */
void library_redirect(const library *library, redirector *redirect);

#endif
