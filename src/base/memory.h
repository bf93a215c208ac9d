/* Allocation through an optional hook, and growable arrays. A null allocator is the C library's. */
#ifndef KT_BASE_MEMORY_H
#define KT_BASE_MEMORY_H

#include "base/status.h"

/* Zeroed memory for count items, or null. */
void *kt_allocate(const kt_allocator *allocator, size_t count, size_t size);
void *kt_reallocate(const kt_allocator *allocator, void *memory, size_t size);
void kt_free(const kt_allocator *allocator, void *memory);
char *kt_copy_text(const kt_allocator *allocator, const char *text);

#define KT_NEW(allocator, type) ((type *)kt_allocate(allocator, 1, sizeof(type)))

/* A growable array; all zeros is an empty one. The macros take its address and evaluate that more than once. */
#define KT_ARRAY(type)                 \
    struct {                           \
        type *items;                   \
        size_t count, capacity;        \
        const kt_allocator *allocator; \
    }

/* Makes room for `wanted` items in all, zeroing none. False when memory runs out, with the array unchanged. */
#define kt_array_reserve(array, wanted) \
    ((wanted) <= (array)->capacity ||   \
     kt_array_grow(&(array)->items, &(array)->capacity, wanted, sizeof *(array)->items, (array)->allocator))

/* Appends a value. False when memory runs out. */
#define kt_array_push(array, ...) \
    (kt_array_reserve(array, (array)->count + 1) && ((array)->items[(array)->count] = (__VA_ARGS__), ++(array)->count))

/* Sets the count, zeroing any new items. False when memory runs out. */
#define kt_array_resize(array, wanted) \
    (kt_array_reserve(array, wanted) && kt_array_zero((array)->items, &(array)->count, wanted, sizeof *(array)->items))

#define kt_array_last(array) (&(array)->items[(array)->count - 1])

#define kt_array_free(array) \
    (kt_free((array)->allocator, (array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

/* Loops with `item` pointing at each element. The array must not grow meanwhile. */
#define KT_EACH(item, array) \
    for (__typeof__(*(array)->items) *item = (array)->items; item && item != (array)->items + (array)->count; item++)

/* In an array that is sorted by an int64_t field, the place of the first item that has `value` or more there. */
#define kt_array_seek(array, field, value) \
    kt_seek((array)->items, (array)->count, sizeof *(array)->items, offsetof(__typeof__(*(array)->items), field), value)

static inline size_t kt_seek(const void *items, size_t count, size_t size, size_t offset, int64_t value)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (*(const int64_t *)((const char *)items + middle * size + offset) < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool kt_array_grow(void *items, size_t *capacity, size_t wanted, size_t size, const kt_allocator *allocator);
bool kt_array_zero(void *items, size_t *count, size_t wanted, size_t size);

#endif
