/* The file that a recording ends up in, which no other recording writes. */
#ifndef KT_CLI_RECORDING_DESTINATION_H
#define KT_CLI_RECORDING_DESTINATION_H

#include "cli/os/files.h"

typedef struct cli_destination {
    char path[KT_PATH_SIZE];
    bool is_file; /* and not a device or a pipe */
    cli_claim claim;
} cli_destination;

/* Expands the pattern, makes its folders, and checks that it can be written, leaving any file there as it is. */
kt_status cli_destination_open(cli_destination *destination, const char *pattern);
void cli_destination_close(cli_destination *destination);

/* Gives the file as it is now a second name, such as run.saved-1.ktrace, which later saves leave alone. */
bool cli_destination_keep(const cli_destination *destination, char name[KT_PATH_SIZE]);

#endif
