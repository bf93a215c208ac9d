/* The files that the paths of an import stand for, and what became of each. */
#ifndef KT_IMPORT_FILES_H
#define KT_IMPORT_FILES_H

#include "base/arena.h"
#include "base/status.h"

#include <kerntime/import.h>

typedef struct kt_import_file {
    const char *path;
    const char *folder;       /* null if it was named itself */
    int64_t size;             /* -1 unless it is a regular file */
    char *failure;            /* why it was left out of its folder, or null */
    bool is_stray;            /* it is no trace at all, and so no loss */
    size_t earlier_run_count; /* in the first file of a folder that holds several runs */
    bool hides_files;         /* likewise: its run lies in a subfolder, and the folder has files of its own */
} kt_import_file;

/* All zeros is an empty list. */
typedef struct kt_import_files {
    KT_ARRAY(kt_import_file) list;
    uint64_t total_bytes;
    bool has_pipe; /* which can be read only once, and whose size is unknown */
    kt_arena paths;
} kt_import_files;

/* Checks the desc too. Free the files whether or not this fails. */
kt_status kt_list_files(const kt_import_desc *desc, kt_import_files *files);
void kt_import_files_free(kt_import_files *files);

/* Fails for what a folder holds besides regular files. */
kt_status kt_check_file(kt_import_file *file);

/* Takes the result of reading a file. One of a folder that failed is left out, and that is no failure. */
kt_status kt_settle_file(kt_import_file *file, kt_status status);

/* Fails if all of a folder was left out, and otherwise gives the notes on what was. */
typedef kt_status kt_note_taker(void *user, bool is_loss, const char *text);
kt_status kt_note_left_out(const kt_import_files *files, kt_note_taker *take, void *user);

#endif
