/* A process's memory, as /proc/PID/maps lists it. */
#ifndef KT_BASE_OS_MAPPINGS_H
#define KT_BASE_OS_MAPPINGS_H

#include "base/buffer.h"

typedef struct kt_mapping {
    uintptr_t start, end;
    uint64_t offset;  /* in the file */
    int protection;   /* PROT_ flags */
    const char *name; /* a path or a label such as "[heap]", with no zero after it */
    size_t name_length;
} kt_mapping;

/* Reads this process's list into `text`, which the caller frees. Returns its start, which is empty if it cannot be
 * read. */
const char *kt_read_mappings(kt_buffer *text);

/* In the order of their addresses. False at the end. */
bool kt_next_mapping(const char **cursor, kt_mapping *mapping);

#endif
