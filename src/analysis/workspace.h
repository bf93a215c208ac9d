/* Memory for a computation that either finishes or is thrown away whole. No allocation from a workspace returns
 * failure: running out jumps to `escape`, where the owner frees everything at once. */
#ifndef KT_ANALYSIS_WORKSPACE_H
#define KT_ANALYSIS_WORKSPACE_H

#include "base/interner.h"
#include "base/map.h"

#include <setjmp.h>

typedef struct kt_workspace {
    kt_allocator allocator; /* for arrays, maps and interners */
    const kt_allocator *source;
    struct kt_workspace_block *newest;
    jmp_buf escape;
} kt_workspace;

void kt_workspace_init(kt_workspace *workspace, const kt_allocator *source);
void kt_workspace_free(kt_workspace *workspace);

/* Takes the result of a call that fails only for want of memory, made on a container in a workspace. */
static inline void kt_certain(bool has_succeeded)
{
    if (!has_succeeded)
        __builtin_unreachable();
}

#define kt_append(array, ...) kt_certain(kt_array_push(array, __VA_ARGS__))

/* Numbers keys from 0 in order of arrival: a new one gets the count that the map had. */
static inline uint32_t kt_number_of(kt_map *map, uint64_t key)
{
    uint64_t known = kt_map_get(map, key);
    if (!known) {
        known = map->count + 1;
        kt_certain(kt_map_put(map, key, known));
    }
    return (uint32_t)(known - 1);
}

#endif
