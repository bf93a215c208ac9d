/* An allocator for a trace that is read whole. Its large arrays get huge pages where the system has them, since with
 * small ones the page faults take a fifth of the time of a report. */
#ifndef KT_BASE_OS_PAGES_H
#define KT_BASE_OS_PAGES_H

#include "base/status.h"

extern const kt_allocator kt_page_allocator;

#endif
