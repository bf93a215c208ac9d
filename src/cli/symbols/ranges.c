#include "cli/symbols/ranges.h"

#include <stdlib.h>

bool cli_add_ranges_of(cli_ranges *ranges, Dwarf_Die *entry)
{
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;) {
        bool is_discarded = start <= 1 || start >= end; /* linkers leave such code at 0, 1 or -1 */
        if (!is_discarded && !kt_array_push(ranges, (cli_range){(int64_t)start, (int64_t)end, .entry = *entry}))
            return false;
    }
    return true;
}

static int by_start(const void *left, const void *right)
{
    const cli_range *one = left;
    const cli_range *other = right;
    return (one->start > other->start) - (one->start < other->start);
}

void cli_sort_ranges(cli_ranges *ranges)
{
    if (ranges->count)
        qsort(ranges->items, ranges->count, sizeof(cli_range), by_start);
}

cli_range *cli_range_at(const cli_ranges *ranges, uint64_t address)
{
    size_t after = kt_array_seek(ranges, start, (int64_t)(address + 1));
    return after && address < (uint64_t)ranges->items[after - 1].end ? &ranges->items[after - 1] : NULL;
}
