/* An allocator for arrays that may outgrow memory, and are gone through in order. A large block is a mapping of a
 * nameless file in $TMPDIR, of which only the pages in recent use stay resident.
 *
 * A small block is kt_page_allocator's, and may be handed on to it. So is a large one where no file can hold it. */
#ifndef KT_BASE_OS_OVERFLOW_H
#define KT_BASE_OS_OVERFLOW_H

#include "base/memory.h"
#include "base/os/thread.h"

typedef struct kt_mapped_file {
    void *start;
    size_t size;
    int descriptor;
} kt_mapped_file;

/* It must not move once it is open. */
typedef struct kt_overflow {
    kt_allocator allocator;
    size_t limit; /* the largest block that is small */

    kt_mutex lock;
    KT_ARRAY(kt_mapped_file) files;
    kt_worker evictor;
} kt_overflow;

void kt_overflow_open(kt_overflow *overflow, size_t limit);

/* Once the large blocks are freed. */
void kt_overflow_close(kt_overflow *overflow);

#endif
