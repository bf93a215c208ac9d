/* Which kernels exchange data with other GPUs, by their names. */
#ifndef KT_ANALYSIS_MODEL_COLLECTIVES_H
#define KT_ANALYSIS_MODEL_COLLECTIVES_H

#include "trace/trace.h"

bool kt_is_collective_kernel(const char *name);

/* The KT_KEY_COLLECTIVE that a kernel's or a collective's name gives, or null. */
const char *kt_collective_named(const char *name);

/* That of a KT_EVENT_COMMUNICATION: as stated, or else by its name. Null if neither tells. */
const char *kt_collective_of(const kt_tables *tables, uint32_t name, uint32_t detail);

#endif
