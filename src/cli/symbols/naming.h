/* Gives native frames their functions, files and lines, so that a trace needs none of the binaries. A frame is named if
 * it has a binary and no function. It becomes several where calls were inlined. */
#ifndef KT_CLI_SYMBOLS_NAMING_H
#define KT_CLI_SYMBOLS_NAMING_H

#include "trace/scanner.h"

typedef struct cli_namer cli_namer;

/* Binaries are looked for under `root` first, and "~" stands for `home`. Both must last; null is ours. */
kt_status cli_namer_create(const char *root, const char *home, cli_namer **namer);
void cli_namer_destroy(cli_namer *namer);

/* The chunk with its frames named, which lasts until the next call; or else the chunk as it is. */
kt_chunk cli_name_chunk(cli_namer *namer, const kt_chunk *chunk);

#endif
