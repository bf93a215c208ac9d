#include "base/sort.h"

#include <stdlib.h>
#include <string.h>

/* So many are left to qsort, which may take as much memory again. */
#define RUN_ITEMS ((size_t)1 << 16)

static void merge(char *start, char *middle, const char *end, size_t size, kt_order *order, char *spare)
{
    char *into = middle;
    while (into > start && order(middle, into - size) < 0)
        into -= size;
    const char *left = memcpy(spare, into, (size_t)(middle - into));
    const char *left_end = left + (middle - into);
    for (const char *right = middle; left < left_end; into += size) {
        const char **next = right < end && order(right, left) < 0 ? &right : &left;
        memcpy(into, *next, size);
        *next += size;
    }
}

static void sort(char *items, size_t count, size_t size, kt_order *order, char *spare)
{
    if (count <= RUN_ITEMS) {
        qsort(items, count, size, order);
        return;
    }
    char *middle = items + count / 2 * size;
    sort(items, count / 2, size, order, spare);
    sort(middle, count - count / 2, size, order, spare);
    merge(items, middle, items + count * size, size, order, spare);
}

bool kt_sort(const kt_allocator *allocator, void *items, size_t count, size_t size, kt_order *order)
{
    if (!count)
        return true;
    char *spare = kt_reallocate(allocator, NULL, count / 2 * size);
    if (!spare)
        return false;
    sort(items, count, size, order, spare);
    kt_free(allocator, spare);
    return true;
}
