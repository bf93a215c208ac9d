/* Makes events of CUPTI's activity records. One thread at a time. */
#ifndef KT_INJECT_CUDA_RECORDS_H
#define KT_INJECT_CUDA_RECORDS_H

#include "inject/cuda/driver.h"

/* `now_ns` is when the record was delivered. */
void records_add(const CUpti_Activity *record, int64_t now_ns);

/* Whether it is of a kernel that had a launch call to itself, unlike those of a graph. */
bool records_is_launched_kernel(const CUpti_Activity *record);

/* The id of the call that made it, or 0. */
uint32_t records_correlation(const CUpti_Activity *record);

#endif
