/* Where a subcommand's result goes: stdout, or a file that appears whole or not at all.
 * A closed pipe ends the process quietly, by SIGPIPE. */
#ifndef KT_CLI_SHELL_OUTPUT_H
#define KT_CLI_SHELL_OUTPUT_H

#include "base/os/file.h"
#include "cli/shell/command.h"

/* Fails if `path` is one of the inputs, or a file in one that is a folder. Null and "-" stand for stdout. */
kt_status cli_check_output(const char *path, cli_operands inputs);

/* Checks as above and opens. Write to output->buffer. If a signal ends the process, no half file is left. */
kt_status cli_output_open(kt_output *output, const char *path, cli_operands inputs);

/* Likewise for a result that is a .ktrace itself: only that may replace one. */
kt_status cli_trace_output_open(kt_output *output, const char *path, cli_operands inputs);

/* As kt_output_close. */
kt_status cli_output_close(kt_output *output, kt_status status);

#endif
