/* What can be told of programs from their files. */
#ifndef KT_CLI_OS_BINARY_H
#define KT_CLI_OS_BINARY_H

#include "base/os/file.h"

typedef enum cli_binary_kind {
    CLI_BINARY_OTHER, /* dynamically linked, a script, or unreadable */
    CLI_BINARY_STATIC,
    CLI_BINARY_32_BIT,
} cli_binary_kind;

cli_binary_kind cli_binary_kind_of(const char *path);

#endif
