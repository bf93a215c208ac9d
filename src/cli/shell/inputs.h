/* The traces that a subcommand is given, and the part of them that it is to look at. */
#ifndef KT_CLI_SHELL_INPUTS_H
#define KT_CLI_SHELL_INPUTS_H

#include "cli/shell/command.h"

/* The operands, or else the default trace. Points out any recording to one of them that has not been saved. */
cli_operands cli_traces_of(cli_operands operands);

/* The option that sets a kt_scopes_on, in an int of the settings. */
extern const char *const cli_scope_sides[];
#define CLI_SCOPES_ON_OPTION(owner, field)                                                                         \
    {                                                                                                              \
        "scopes-on", 0, CLI_CHOICE(owner, field, cli_scope_sides),                                                 \
            "Whose time the scopes of plain Chrome JSON are; by default the host's, unless wgpu-profiler wrote it" \
    }

/* Checks --from and --to, and turns a --to that is KT_ABSENT into the library's 0. */
kt_status cli_settle_range(int64_t from_ns, int64_t *to_ns);

#endif
