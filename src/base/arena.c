#include "base/arena.h"

#include "base/os/format.h"

#include <string.h>

#define SMALLEST_BLOCK ((size_t)4 << 10)
#define LARGEST_BLOCK ((size_t)1 << 20)

struct kt_arena_block {
    struct kt_arena_block *older;
    size_t used, capacity;
    _Alignas(8) char bytes[];
};

void *kt_arena_allocate(kt_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = (size + 7) & ~(size_t)7;
    struct kt_arena_block *block = arena->newest;
    if (!block || block->capacity - block->used < size) {
        size_t capacity = KT_MAX(size, block ? KT_MIN(2 * block->capacity, LARGEST_BLOCK) : SMALLEST_BLOCK);
        block = kt_reallocate(arena->allocator, NULL, sizeof *block + capacity);
        if (!block)
            return NULL;
        *block = (struct kt_arena_block){.older = arena->newest, .capacity = capacity};
        arena->newest = block;
    }
    void *memory = block->bytes + block->used;
    block->used += size;
    arena->bytes += size;
    return memset(memory, 0, size);
}

char *kt_arena_copy(kt_arena *arena, const void *bytes, size_t size)
{
    char *copy = kt_arena_allocate(arena, size + 1);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *kt_arena_format(kt_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = kt_vformat(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = kt_arena_allocate(arena, size);
    if (text) {
        va_start(arguments, format);
        kt_vformat(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

static void free_blocks(const kt_arena *arena, struct kt_arena_block *block)
{
    while (block) {
        struct kt_arena_block *older = block->older;
        kt_free(arena->allocator, block);
        block = older;
    }
}

void kt_arena_clear(kt_arena *arena)
{
    if (arena->newest) {
        free_blocks(arena, arena->newest->older);
        arena->newest->older = NULL;
        arena->newest->used = 0;
    }
    arena->bytes = 0;
}

void kt_arena_free(kt_arena *arena)
{
    free_blocks(arena, arena->newest);
    *arena = (kt_arena){.allocator = arena->allocator};
}
