/* A private folder in $TMPDIR, for files that need a name. It goes however this process ends: a shell waits beside it,
 * and removes the folder if this process and its children are gone first. */
#ifndef KT_BASE_OS_TEMPORARY_H
#define KT_BASE_OS_TEMPORARY_H

#include "base/os/file.h"

/* All zeros is none. */
typedef struct kt_temporary_folder {
    char path[KT_PATH_SIZE];
    int watcher;  /* the shell's process id, or 0 where there is no shell */
    int lifeline; /* a socket to it, which children inherit */
} kt_temporary_folder;

kt_status kt_make_temporary_folder(kt_temporary_folder *folder);
void kt_remove_temporary_folder(kt_temporary_folder *folder);

/* $TMPDIR, or else /tmp. */
const char *kt_temporary_root(void);

/* Fails with errno's reason why nothing can be kept there. */
kt_status kt_fail_temporary(void);

/* With all that is in it. */
void kt_remove_folder(const char *path);

#endif
