/* The machine that kerntime is on. */
#ifndef KT_BASE_OS_SYSTEM_H
#define KT_BASE_OS_SYSTEM_H

#include "base/status.h"

void kt_system_host_name(char *name, size_t size);

/* Processes with the same boot id share kt_now_ns(). "" where there is none. */
void kt_system_boot_id(char *id, size_t size);

/* Added to kt_now_ns(), gives nanoseconds since 1970. */
int64_t kt_system_wall_offset_ns(void);

/* Whether the kernel itself keeps time by the TSC, which it does only if that is invariant and in step on all cores. */
bool kt_system_keeps_time_by_tsc(void);

unsigned kt_system_core_count(void);
uint64_t kt_system_random(void);

#endif
