/* Where a subcommand's result goes: stdout, or a file that appears whole or not at all.
 * A closed pipe ends the process quietly, by SIGPIPE. */
#ifndef KT_CLI_SHELL_OUTPUT_H
#define KT_CLI_SHELL_OUTPUT_H

#include "base/os/file.h"
#include "cli/shell/command.h"
#include "report/kinds.h"

/* What a format option holds until it is given. */
#define CLI_UNCHOSEN (-1)

typedef struct cli_ending {
    const char *text;
    int format;
} cli_ending;

/* The format that a name asks for, before any .gz. The list ends with a null text, whose format is for other names. */
int cli_format_of_name(const char *path, const cli_ending *endings);

/* Likewise, unless `*format` is chosen. A name with no extension, or that of a text file, gets the list's last format,
 * and one with an unknown extension is refused. */
kt_status cli_choose_format(const char *path, const cli_ending *endings, int *format);

bool cli_names_gzip(const char *path);

/* A kt_kind_reader that sees through gzip. */
kt_file_kind cli_kind_of_file(const char *path);

/* Opens a file, making its folders, or stdout for null and "-". Fails if it is one of the inputs, or a file in one that
 * is a folder, or of another kind. A trace that it replaces is kept as NAME.old. Write to output->buffer; a name that
 * ends in .gz is compressed. If a signal ends the process, nothing is left. */
kt_status cli_output_open(kt_output *output, const char *path, kt_file_kind kind, cli_operands inputs);

/* As kt_output_close. */
kt_status cli_output_close(kt_output *output, kt_status status);

#endif
