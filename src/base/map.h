/* A hash map from any 64-bit key to a nonzero 64-bit value. All zeros is an empty map. Not thread-safe. */
#ifndef KT_BASE_MAP_H
#define KT_BASE_MAP_H

#include "base/hash.h"
#include "base/memory.h"

typedef struct kt_map_entry {
    uint64_t key, value; /* a value of 0 marks a free entry */
} kt_map_entry;

typedef struct kt_map {
    kt_map_entry *entries;
    size_t count, capacity;
    const kt_allocator *allocator;
} kt_map;

static inline size_t kt_map_home(const kt_map *map, uint64_t key)
{
    return kt_hash_mix(0, key) & (map->capacity - 1);
}

/* The key's entry, or the free one where it belongs. */
static inline kt_map_entry *kt_map_probe(const kt_map *map, uint64_t key)
{
    size_t index = kt_map_home(map, key);
    while (map->entries[index].value && map->entries[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->entries[index];
}

/* The key's value, or 0. */
static inline uint64_t kt_map_get(const kt_map *map, uint64_t key)
{
    return map->count ? kt_map_probe(map, key)->value : 0;
}

/* Adds or replaces. False when memory runs out. */
bool kt_map_put(kt_map *map, uint64_t key, uint64_t value);

/* Removes the key and returns the value that it had, or 0. */
uint64_t kt_map_take(kt_map *map, uint64_t key);

void kt_map_clear(kt_map *map);
void kt_map_free(kt_map *map);

#endif
