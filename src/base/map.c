#include "base/map.h"

static bool grow(kt_map *map)
{
    kt_map grown = *map;
    grown.capacity = map->capacity ? 2 * map->capacity : 16;
    grown.entries = kt_allocate(map->allocator, grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            *kt_map_probe(&grown, map->entries[i].key) = map->entries[i];
    kt_free(map->allocator, map->entries);
    *map = grown;
    return true;
}

bool kt_map_put(kt_map *map, uint64_t key, uint64_t value)
{
    if (!value) {
        kt_map_take(map, key);
        return true;
    }
    if (4 * map->count >= 3 * map->capacity && !kt_map_get(map, key) && !grow(map))
        return false;
    kt_map_entry *entry = kt_map_probe(map, key);
    map->count += !entry->value;
    *entry = (kt_map_entry){key, value};
    return true;
}

uint64_t kt_map_take(kt_map *map, uint64_t key)
{
    uint64_t value = kt_map_get(map, key);
    if (!value)
        return 0;
    /* Later entries of the run move back into the hole, so that there are no tombstones to pile up. */
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(kt_map_probe(map, key) - map->entries);
    for (size_t next = (hole + 1) & mask; map->entries[next].value; next = (next + 1) & mask) {
        if (((next - kt_map_home(map, map->entries[next].key)) & mask) >= ((next - hole) & mask)) {
            map->entries[hole] = map->entries[next];
            hole = next;
        }
    }
    map->entries[hole].value = 0;
    map->count--;
    return value;
}

void kt_map_clear(kt_map *map)
{
    if (map->count)
        memset(map->entries, 0, map->capacity * sizeof *map->entries);
    map->count = 0;
}

void kt_map_free(kt_map *map)
{
    kt_free(map->allocator, map->entries);
    *map = (kt_map){.allocator = map->allocator};
}
