/* The traces that a subcommand is given, and the part of them that it is to look at. */
#ifndef KT_CLI_SHELL_INPUTS_H
#define KT_CLI_SHELL_INPUTS_H

#include "cli/shell/command.h"

/* The operands, or else the default trace. Points out any recording to one of them that has not been saved. */
cli_operands cli_traces_of(cli_operands operands);

/* Checks --from and --to, and turns a --to that is KT_ABSENT into the library's 0. */
kt_status cli_settle_range(int64_t from_ns, int64_t *to_ns);

#endif
