/* Independent tasks, one at a time on each core. */
#ifndef KT_BASE_OS_PARALLEL_H
#define KT_BASE_OS_PARALLEL_H

#include "base/status.h"

typedef kt_status kt_task(void *user, size_t index);

/* Runs the task for each index below `count`, on this thread and on others that end before it returns.
 * After a failure no more are begun, and the one with the lowest index gives the status and kt_last_error(). */
kt_status kt_in_parallel(size_t count, kt_task *task, void *user);

#endif
