#ifndef KT_BASE_SORT_H
#define KT_BASE_SORT_H

#include "base/memory.h"

typedef int kt_order(const void *one, const void *other);

/* qsort for a KT_ARRAY that may be larger than memory: it goes through the items in order, and takes its spare room
 * from the array's allocator. False when that runs out. */
#define kt_array_sort(array, order) \
    kt_sort((array)->allocator, (void *)(array)->items, (array)->count, sizeof *(array)->items, order)

bool kt_sort(const kt_allocator *allocator, void *items, size_t count, size_t size, kt_order *order);

#endif
