/* Bytes that are put aside to be read again: the first few megabytes in memory, and the rest in a nameless file. */
#ifndef KT_BASE_OS_SPOOL_H
#define KT_BASE_OS_SPOOL_H

#include "base/os/file.h"

/* All zeros is an empty one. */
typedef struct kt_spool {
    kt_buffer memory;
    uint64_t size;
    int descriptor;
    bool has_file;
} kt_spool;

/* Makes an empty spool keep all its bytes in a new private file in that folder. The caller removes it. */
kt_status kt_spool_use_named_file(kt_spool *spool, const char *folder, char path[KT_PATH_SIZE]);

/* Opens an empty file there that has no name, and so goes when it is closed. */
kt_status kt_make_nameless_file(int *descriptor);

/* Whether so many more bytes would stay in memory. */
bool kt_spool_has_room(const kt_spool *spool, size_t size);

/* The bytes go at the offset that is spool->size before the call. The file is made in $TMPDIR, or else in /tmp. */
kt_status kt_spool_append(kt_spool *spool, const void *bytes, size_t size);

/* Reads what one append wrote. Several threads may read at once. */
kt_status kt_spool_read(const kt_spool *spool, uint64_t offset, void *bytes, size_t size);
void kt_spool_free(kt_spool *spool);

#endif
