#include "base/interner.h"

#include "base/hash.h"

kt_interner kt_interner_with(const kt_allocator *allocator)
{
    return (kt_interner){.entries.allocator = allocator, .arena.allocator = allocator};
}

/* The table cell that holds the string's number, or the empty one where it belongs. */
static uint32_t *probe(const kt_interner *interner, const void *bytes, size_t size, uint32_t hash)
{
    for (size_t index = hash;; index++) {
        uint32_t *cell = &interner->table[index & (interner->table_size - 1)];
        if (!*cell)
            return cell;
        const kt_interned *entry = &interner->entries.items[*cell - 1];
        if (entry->hash == hash && entry->size == size && memcmp(entry->bytes, bytes, size) == 0)
            return cell;
    }
}

static bool grow_table(kt_interner *interner)
{
    size_t size = interner->table_size ? 2 * interner->table_size : 256;
    uint32_t *table = kt_allocate(interner->arena.allocator, size, sizeof *table);
    if (!table)
        return false;
    kt_free(interner->arena.allocator, interner->table);
    interner->table = table;
    interner->table_size = size;
    uint32_t number = 0;
    KT_EACH(entry, &interner->entries)
        *probe(interner, entry->bytes, entry->size, entry->hash) = ++number;
    return true;
}

uint32_t kt_intern(kt_interner *interner, const void *bytes, size_t size)
{
    if (!size)
        return 0;
    if (size > UINT32_MAX || interner->entries.count >= KT_NONE - 1)
        return KT_NONE;
    uint32_t hash = (uint32_t)kt_hash_bytes(bytes, size);
    uint32_t known = interner->table ? *probe(interner, bytes, size, hash) : 0;
    if (known)
        return known;
    if (2 * interner->entries.count >= interner->table_size && !grow_table(interner))
        return KT_NONE;
    kt_interned entry = {kt_arena_copy(&interner->arena, bytes, size), (uint32_t)size, hash};
    if (!entry.bytes || !kt_array_push(&interner->entries, entry))
        return KT_NONE;
    return *probe(interner, bytes, size, hash) = (uint32_t)interner->entries.count;
}

uint32_t kt_interner_find(const kt_interner *interner, const void *bytes, size_t size)
{
    if (!size)
        return 0;
    uint32_t number = interner->table ? *probe(interner, bytes, size, (uint32_t)kt_hash_bytes(bytes, size)) : 0;
    return number ? number : KT_NONE;
}

void kt_interner_clear(kt_interner *interner)
{
    if (interner->entries.count)
        memset(interner->table, 0, interner->table_size * sizeof *interner->table);
    interner->entries.count = 0;
    kt_arena_clear(&interner->arena);
}

void kt_interner_free(kt_interner *interner)
{
    kt_array_free(&interner->entries);
    kt_free(interner->arena.allocator, interner->table);
    kt_arena_free(&interner->arena);
    *interner = kt_interner_with(interner->arena.allocator);
}
