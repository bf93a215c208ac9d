/* The lock that `record --pid` holds in a session's folder for as long as it wants the recording. */
#ifndef KT_INJECT_CUDA_LEASE_H
#define KT_INJECT_CUDA_LEASE_H

#include "base/status.h"

bool lease_is_held(const char *folder);

/* Returns once it is not. */
void lease_wait(const char *folder);

#endif
