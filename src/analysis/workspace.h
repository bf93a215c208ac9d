/* Memory for a computation that either finishes or is thrown away whole. No allocation from a workspace returns
 * failure: running out jumps to `escape`, where the owner frees everything at once. It is all that the stages of an
 * analysis share. */
#ifndef KT_ANALYSIS_WORKSPACE_H
#define KT_ANALYSIS_WORKSPACE_H

#include "base/arena.h"
#include "base/interner.h"
#include "base/map.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

typedef struct kt_workspace {
    kt_allocator allocator; /* for arrays, maps and interners */
    const kt_allocator *source;
    kt_arena *kept; /* for what outlasts the workspace; its owner sets it before kt_keep or kt_say */
    struct kt_workspace_block *newest;
    jmp_buf escape;
} kt_workspace;

void kt_workspace_init(kt_workspace *workspace, const kt_allocator *source);
void kt_workspace_free(kt_workspace *workspace);

/* Zeroed memory until the workspace is freed, or until kt_free(&workspace->allocator, ...). */
void *kt_scratch(kt_workspace *workspace, size_t count, size_t size) __attribute__((returns_nonnull));

/* Zeroed memory and text that last as long as the kept arena. */
void *kt_keep(kt_workspace *workspace, size_t count, size_t size) __attribute__((returns_nonnull));
const char *kt_say(kt_workspace *workspace, const char *format, ...) KT_PRINTF(2) __attribute__((returns_nonnull));
void *kt_keep_copy(kt_workspace *workspace, const void *items, size_t count, size_t size);

/* Moves an array of the workspace into a list that is kept. */
#define KT_PUBLISH(workspace, list, array)                                                            \
    ((list)->items = kt_keep_copy(workspace, (array)->items, (array)->count, sizeof *(array)->items), \
     (list)->count = (array)->count, kt_array_free(array))

#define KT_SORT(array, compare) \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare) : (void)0)

/* For comparisons that put the larger first. */
#define KT_DESCENDING(a, b) (((a) < (b)) - ((a) > (b)))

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
