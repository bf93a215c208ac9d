/* How much of a command line a trace has. Any argument may be a secret, so none is judged by its looks: what stays is
 * the program's name and, if that is an interpreter, its script's, both without their folders. */
#ifndef KT_TRACE_COMMAND_H
#define KT_TRACE_COMMAND_H

#include "base/status.h"

#define KT_COMMAND_SIZE 1024

/* This process's, or with `keeps_arguments` as much of the whole line as fits. */
void kt_own_command(bool keeps_arguments, char command[KT_COMMAND_SIZE]);

/* That of a line whose words are joined by spaces. Returns `command`. */
const char *kt_shorten_command(const char *line, char command[KT_COMMAND_SIZE]);

#endif
