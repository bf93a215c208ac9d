/* What a file is, going by its content, so that an output replaces only an earlier one of its own kind. */
#ifndef KT_CLI_SHELL_KINDS_H
#define KT_CLI_SHELL_KINDS_H

#include "base/status.h"

/* All but the first two are what kerntime itself writes, gzipped or not. */
typedef enum cli_kind {
    CLI_KIND_FOREIGN,
    CLI_KIND_NONE, /* absent or empty, or no regular file */
    CLI_KIND_KTRACE,
    CLI_KIND_CHROME,
    CLI_KIND_PERFETTO,
    CLI_KIND_CSV,
    CLI_KIND_SQLITE,
    CLI_KIND_FOLDED,
    CLI_KIND_OPENMETRICS,
    CLI_KIND_REPORT,
    CLI_KIND_COMPARISON,
} cli_kind;

/* Fails if the file at `path` is there and of another kind. */
kt_status cli_check_kind(const char *path, cli_kind kind);

#endif
