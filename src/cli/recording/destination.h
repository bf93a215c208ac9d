/* The file that a recording ends up in, which no other recording writes. */
#ifndef KT_CLI_RECORDING_DESTINATION_H
#define KT_CLI_RECORDING_DESTINATION_H

#include "cli/os/claim.h"
#include "cli/os/files.h"

#define CLI_NO_TRACE "/dev/null"

typedef struct cli_destination {
    char path[KT_PATH_SIZE];
    char pattern[KT_PATH_SIZE];
    bool is_taken; /* what is there is this recording's own */
    bool is_file;  /* and not a device or a pipe */
    cli_claim claim;
} cli_destination;

/* Whether a launcher started this process as one of several. */
bool cli_is_rank_of_job(void);

/* Expands the pattern, makes its folders and claims the name, leaving any file there as it is. */
kt_status cli_destination_open(cli_destination *destination, const char *pattern);
void cli_destination_close(cli_destination *destination);

/* Checks that it can be written, and that what is there may be replaced and can be kept. */
kt_status cli_destination_check(const cli_destination *destination);

/* Keeps the traces of an earlier job as NAME.old now, as they would be read as this one's ranks if it failed. */
void cli_destination_begin_job(cli_destination *destination);

/* As kt_output_open and kt_output_close. The first save keeps the earlier trace, and a name in .gz is gzipped. */
kt_status cli_destination_begin_save(const cli_destination *destination, kt_output *output);
kt_status cli_destination_end_save(cli_destination *destination, kt_output *output, kt_status status);

/* Makes the folder for the streams' files. It goes beside the destination: there is room for a trace there, and the
 * user will find it if we are killed. */
kt_status cli_make_parts_folder(const cli_destination *destination, char folder[KT_PATH_SIZE]);

/* The folder of a recording that is on its way to this file now, or was killed after the file was last written. */
bool cli_find_parts_of(const char *path, char folder[KT_PATH_SIZE]);

/* Gives the file as it is now a second name, such as run.saved-1.ktrace, which later saves leave alone. It takes
 * the lowest free number from `first` on, and returns it; or 0. */
unsigned cli_destination_keep(const cli_destination *destination, const char *word, unsigned first,
                              char name[KT_PATH_SIZE]);
void cli_name_kept(const cli_destination *destination, const char *word, unsigned number, char name[KT_PATH_SIZE]);

#endif
