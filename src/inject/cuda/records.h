/* Makes events of CUPTI's activity records. One thread at a time. */
#ifndef KT_INJECT_CUDA_RECORDS_H
#define KT_INJECT_CUDA_RECORDS_H

#include "inject/cuda/driver.h"

/* `now_ns` is when the record was delivered. */
void records_add(const CUpti_Activity *record, int64_t now_ns);

/* Whether it is of a kernel that had a launch call to itself, unlike those of a graph. */
bool records_is_launched_kernel(const CUpti_Activity *record);

typedef struct record_origin {
    uint32_t correlation; /* of the call that made it, or 0 */
    int64_t start_ns;
} record_origin;

/* Zeros for a kind that is not recorded. */
record_origin records_origin(const CUpti_Activity *record);

#endif
