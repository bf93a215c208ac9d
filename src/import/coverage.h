/* The time between one recording and the next was not recorded, and so is no idle time. Windows say that. */
#ifndef KT_IMPORT_COVERAGE_H
#define KT_IMPORT_COVERAGE_H

#include "import/repeats.h"

/* `recordings` has a window for each process of each recording that a reader told of. Adds to `windows` those that the
 * source needs: for a process in several recordings, and for all of a rank whose files follow one another. The source
 * has not been opened, and its repeats are still in it. */
kt_status kt_find_coverage(kt_source *source, const kt_contribution *files, size_t file_count,
                           const kt_events *recordings, kt_events *windows);

#endif
