/* A file that only grows, and that one writer at a time holds. Every call for a journal is a job of the same kt_aside,
 * where SIGPIPE and SIGXFSZ do no harm. */
#ifndef KT_BASE_OS_JOURNAL_H
#define KT_BASE_OS_JOURNAL_H

#include "base/os/file.h"

typedef struct kt_journal {
    int descriptor;
    bool is_open;
    uint64_t device, inode;
    char path[KT_PATH_SIZE]; /* absolute */
} kt_journal;

/* Makes a file that has `bytes` from the moment that it appears. */
kt_status kt_journal_create(kt_journal *journal, const char *path, const void *bytes, size_t size);

/* Opens a file, a pipe or a device that is there already, and appends `bytes`. */
kt_status kt_journal_continue(kt_journal *journal, const char *path, const void *bytes, size_t size);

/* The message of a failure is its cause alone. */
kt_status kt_journal_append(kt_journal *journal, const void *bytes, size_t size);
void kt_journal_close(kt_journal *journal);

#endif
