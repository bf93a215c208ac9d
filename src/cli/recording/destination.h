/* The file that a recording ends up in, which no other recording writes. */
#ifndef KT_CLI_RECORDING_DESTINATION_H
#define KT_CLI_RECORDING_DESTINATION_H

#include "cli/os/claim.h"
#include "cli/os/files.h"

#define CLI_NO_TRACE "/dev/null"

typedef struct cli_destination {
    char path[KT_PATH_SIZE];
    bool is_file; /* and not a device or a pipe */
    cli_claim claim;
} cli_destination;

/* Expands the pattern, makes its folders, and checks that it can be written, leaving any file there as it is. */
kt_status cli_destination_open(cli_destination *destination, const char *pattern);
void cli_destination_close(cli_destination *destination);

/* Makes the folder for the streams' files. It goes beside the destination: there is room for a trace there, and the
 * user will find it if we are killed. */
kt_status cli_make_parts_folder(const cli_destination *destination, char folder[KT_PATH_SIZE]);

/* The folder of a recording that is on its way to this file now, or was killed after the file was last written. */
bool cli_find_parts_of(const char *path, char folder[KT_PATH_SIZE]);

/* Gives the file as it is now a second name, such as run.saved-1.ktrace, which later saves leave alone. */
bool cli_destination_keep(const cli_destination *destination, char name[KT_PATH_SIZE]);

#endif
