/* An allocator for a trace that is read whole. Its large arrays get huge pages where the system has them, since with
 * small ones the page faults take a fifth of the time of a report. */
#ifndef KT_BASE_OS_PAGES_H
#define KT_BASE_OS_PAGES_H

#include "base/status.h"

extern const kt_allocator kt_page_allocator;

/* How much a block of that allocator holds, which may be more than was asked for; 0 for null. */
size_t kt_page_block_size(const void *memory);

/* For a program, and not a library, to call: the C library keeps what is freed for the next allocation. Otherwise each
 * shard of a long trace faults all its pages in again. */
void kt_keep_freed_pages(void);

#endif
