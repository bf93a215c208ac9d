/* The functions and lines of one binary, from its own file and from its debug files on this machine. */
#ifndef KT_CLI_SYMBOLS_SYMBOLS_H
#define KT_CLI_SYMBOLS_SYMBOLS_H

#include "base/memory.h"

typedef struct cli_symbols cli_symbols;

/* Text is null where it is not known, and lasts as long as the symbols. */
typedef struct cli_place {
    const char *function; /* mangled, if it has such a name */
    const char *file;
    const char *folder; /* that the compiler ran in, which `file` may be relative to */
    uint32_t line;
} cli_place;

typedef KT_ARRAY(cli_place) cli_places;

/* Null if the file cannot be read, or is no longer the build that has this id. */
cli_symbols *cli_symbols_open(const char *path, const char *build_id);
void cli_symbols_close(cli_symbols *symbols);

/* Gives the function at an offset and then those that were inlined into it there: at least one place, outermost
 * first. False when memory runs out. */
bool cli_look_up_offset(cli_symbols *symbols, uint64_t offset, cli_places *places);

#endif
