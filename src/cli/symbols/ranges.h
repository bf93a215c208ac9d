/* Finds what lies at an address. libdw's own searches are linear, and miss code that has no .debug_aranges. */
#ifndef KT_CLI_SYMBOLS_RANGES_H
#define KT_CLI_SYMBOLS_RANGES_H

#include "base/memory.h"

#include <elfutils/libdw.h>

typedef struct cli_range {
    int64_t start, end;
    union {
        const char *symbol;
        Dwarf_Die entry;
    };
} cli_range;

typedef KT_ARRAY(cli_range) cli_ranges;

/* Adds the code of a unit or a function. False when memory runs out. */
bool cli_add_ranges_of(cli_ranges *ranges, Dwarf_Die *entry);

void cli_sort_ranges(cli_ranges *ranges);

/* Among sorted ranges; null if none has the address. */
cli_range *cli_range_at(const cli_ranges *ranges, uint64_t address);

#endif
