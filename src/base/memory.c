#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static bool is_hooked(const kt_allocator *allocator)
{
    return allocator && allocator->reallocate;
}

void *kt_allocate(const kt_allocator *allocator, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return NULL;
    if (!is_hooked(allocator))
        return calloc(1, KT_MAX(bytes, 1));
    void *memory = kt_reallocate(allocator, NULL, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

void *kt_reallocate(const kt_allocator *allocator, void *memory, size_t size)
{
    size = KT_MAX(size, 1);
    return is_hooked(allocator) ? allocator->reallocate(allocator->user, memory, size) : realloc(memory, size);
}

void kt_free(const kt_allocator *allocator, void *memory)
{
    if (!is_hooked(allocator))
        free(memory);
    else if (memory)
        allocator->reallocate(allocator->user, memory, 0);
}

char *kt_copy_text(const kt_allocator *allocator, const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = kt_reallocate(allocator, NULL, size);
    return copy ? memcpy(copy, text, size) : NULL;
}

bool kt_array_grow(void *items, size_t *capacity, size_t wanted, size_t size, const kt_allocator *allocator)
{
    size_t grown = KT_MAX(KT_MAX(wanted, 8), *capacity + *capacity / 2);
    size_t bytes;
    if (__builtin_mul_overflow(grown, size, &bytes))
        return false;
    void *memory;
    memcpy(&memory, items, sizeof memory);
    memory = kt_reallocate(allocator, memory, bytes);
    if (!memory)
        return false;
    memcpy(items, &memory, sizeof memory);
    *capacity = grown;
    return true;
}

bool kt_array_zero(void *items, size_t *count, size_t wanted, size_t size)
{
    if (wanted > *count)
        memset((char *)items + *count * size, 0, (wanted - *count) * size);
    *count = wanted;
    return true;
}
