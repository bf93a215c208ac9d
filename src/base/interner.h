/* Gives each distinct byte string a small number, in order of arrival. 0 is always the empty string.
 * All zeros is an empty interner. Not thread-safe. */
#ifndef KT_BASE_INTERNER_H
#define KT_BASE_INTERNER_H

#include "base/arena.h"

#define KT_NONE UINT32_MAX

typedef struct kt_interned {
    const char *bytes; /* aligned to 8, followed by a zero, and never moved */
    uint32_t size, hash;
} kt_interned;

typedef struct kt_interner {
    KT_ARRAY(kt_interned) entries; /* entry i has number i + 1 */
    uint32_t *table;
    size_t table_size;
    kt_arena arena;
} kt_interner;

kt_interner kt_interner_with(const kt_allocator *allocator);

/* The string's number, or KT_NONE when memory runs out. A string that it knows changes nothing, so other threads
 * may be reading meanwhile. */
uint32_t kt_intern(kt_interner *interner, const void *bytes, size_t size);

/* The string's number, or KT_NONE when it has none. */
uint32_t kt_interner_find(const kt_interner *interner, const void *bytes, size_t size);

static inline kt_interned kt_interner_get(const kt_interner *interner, uint32_t number)
{
    return number ? interner->entries.items[number - 1] : (kt_interned){.bytes = ""};
}

/* One more than the largest number in use. */
static inline size_t kt_interner_count(const kt_interner *interner)
{
    return interner->entries.count + 1;
}

void kt_interner_clear(kt_interner *interner);
void kt_interner_free(kt_interner *interner);

#endif
