/* The memory that the program says it holds. */
#ifndef KT_CORE_MEMORY_TRACKER_H
#define KT_CORE_MEMORY_TRACKER_H

#include "base/map.h"
#include "base/os/thread.h"

#include <kerntime/metrics.h>

typedef struct kt_live_allocation {
    kt_allocation allocation; /* owns its tag */
    uint32_t link;
} kt_live_allocation;

typedef struct kt_pressure {
    uint64_t bytes;
    void (*callback)(void *user, uint64_t current_bytes);
    void *user;
} kt_pressure;

typedef struct kt_memory_tracker {
    kt_mutex lock;
    kt_memory_usage usage[KT_MEMORY_ALL + 1];
    kt_pressure pressure[KT_MEMORY_ALL + 1];
    uint64_t anonymous_bytes[KT_MEMORY_ALL];
    KT_ARRAY(kt_live_allocation) live;
    kt_map places; /* by id */
} kt_memory_tracker;

kt_memory_tracker kt_memory_tracker_with(const kt_allocator *allocator);
void kt_memory_tracker_free(kt_memory_tracker *tracker);

#endif
