/* What can be told of programs and libraries from their files. */
#ifndef KT_CLI_OS_BINARY_H
#define KT_CLI_OS_BINARY_H

#include "base/os/file.h"

typedef enum cli_binary_kind {
    CLI_BINARY_OTHER, /* dynamically linked, a script, or unreadable */
    CLI_BINARY_STATIC,
    CLI_BINARY_32_BIT,
} cli_binary_kind;

cli_binary_kind cli_binary_kind_of(const char *path);

/* The file that a program in our environment would get for a soname. This loads the library. */
bool cli_locate_library(const char *soname, char path[KT_PATH_SIZE]);

/* Whether the dynamic linker takes a versioned symbol from another library than the one that it was linked from. */
bool cli_linker_follows_moved_symbols(void);

#endif
