/* Many small allocations that never move and are freed together. All zeros is an empty arena. */
#ifndef KT_BASE_ARENA_H
#define KT_BASE_ARENA_H

#include "base/memory.h"

typedef struct kt_arena {
    struct kt_arena_block *newest;
    size_t bytes; /* handed out so far */
    const kt_allocator *allocator;
} kt_arena;

/* Zeroed memory aligned to 8 bytes, or null. */
void *kt_arena_allocate(kt_arena *arena, size_t size);

/* A copy of the bytes with a zero after them, or null. */
char *kt_arena_copy(kt_arena *arena, const void *bytes, size_t size);

char *kt_arena_format(kt_arena *arena, const char *format, ...) KT_PRINTF(2);

/* Forgets every allocation and keeps the largest block for reuse. */
void kt_arena_clear(kt_arena *arena);
void kt_arena_free(kt_arena *arena);

#endif
