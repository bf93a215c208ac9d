#include "cli/symbols/symbols.h"

#include "base/map.h"
#include "base/os/file.h"
#include "cli/os/child.h"
#include "cli/symbols/ranges.h"
#include "trace/stacks.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

struct cli_symbols {
    Dwfl *session;
    Dwfl_Module *module;
    Dwarf_Addr bias; /* to take from an offset to get the debug file's address */
    cli_ranges symbols, units;
    KT_ARRAY(cli_ranges) functions; /* of each unit that has been looked into */
    kt_map unit_places;             /* from a unit's address in memory to 1 + its place in those */
};

static bool list_symbols(cli_symbols *symbols)
{
    for (int i = 1, count = dwfl_module_getsymtab(symbols->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name = dwfl_module_getsym_info(symbols->module, i, &symbol, &start, NULL, NULL, NULL);
        if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF || !symbol.st_size)
            continue;
        cli_range range = {(int64_t)start, (int64_t)(start + symbol.st_size), .symbol = name};
        if (!kt_array_push(&symbols->symbols, range))
            return false;
    }
    cli_sort_ranges(&symbols->symbols);
    return true;
}

static bool list_units(cli_symbols *symbols)
{
    Dwarf *dwarf = dwfl_module_getdwarf(symbols->module, &symbols->bias);
    Dwarf_Die entry;
    for (Dwarf_CU *unit = NULL; dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;)
        if (!cli_add_ranges_of(&symbols->units, &entry))
            return false;
    cli_sort_ranges(&symbols->units);
    return true;
}

static bool has_build_id(Dwfl_Module *module, const char *wanted)
{
    const unsigned char *bytes = NULL;
    char text[KT_BUILD_ID_SIZE];
    int size = dwfl_module_build_id(module, &bytes, &(GElf_Addr){0});
    kt_format_build_id(bytes, (size_t)KT_MAX(size, 0), text);
    return strcmp(text, wanted) == 0;
}

cli_symbols *cli_symbols_open(const char *path, const char *build_id)
{
    static const Dwfl_Callbacks on_this_machine = {.find_debuginfo = dwfl_standard_find_debuginfo};

    /* libdw would ask these servers for what it cannot find. The program has its own copy of the variable by now. */
    if (cli_set_environment("DEBUGINFOD_URLS", NULL) != KT_OK || kt_file_size(path) <= 0)
        return NULL;
    cli_symbols *symbols = KT_NEW(NULL, cli_symbols);
    if (symbols && (symbols->session = dwfl_begin(&on_this_machine)) &&
        (symbols->module = dwfl_report_elf(symbols->session, path, path, -1, 0, true)) &&
        dwfl_report_end(symbols->session, NULL, NULL) == 0 && has_build_id(symbols->module, build_id) &&
        list_symbols(symbols) && list_units(symbols))
        return symbols;
    cli_symbols_close(symbols);
    return NULL;
}

void cli_symbols_close(cli_symbols *symbols)
{
    if (!symbols)
        return;
    KT_EACH(functions, &symbols->functions)
        kt_array_free(functions);
    kt_array_free(&symbols->functions);
    kt_map_free(&symbols->unit_places);
    kt_array_free(&symbols->units);
    kt_array_free(&symbols->symbols);
    dwfl_end(symbols->session);
    kt_free(NULL, symbols);
}

static int add_function(Dwarf_Die *function, void *functions)
{
    return cli_add_ranges_of(functions, function) ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* Null when memory runs out. */
static const cli_ranges *functions_of(cli_symbols *symbols, Dwarf_Die *unit)
{
    uint64_t place = kt_map_get(&symbols->unit_places, (uintptr_t)unit->addr);
    if (place)
        return &symbols->functions.items[place - 1];
    if (!kt_array_push(&symbols->functions, (cli_ranges){0}) ||
        !kt_map_put(&symbols->unit_places, (uintptr_t)unit->addr, symbols->functions.count))
        return NULL;
    uint8_t type = 0;
    Dwarf_Die split = {0}; /* with -gsplit-dwarf, the functions are in a .dwo file */
    dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    cli_ranges *functions = kt_array_last(&symbols->functions);
    dwarf_getfuncs(type == DW_UT_skeleton && split.addr ? &split : unit, add_function, functions, 0);
    cli_sort_ranges(functions);
    return functions;
}

static const char *text_of(Dwarf_Die *entry, unsigned attribute)
{
    return dwarf_formstring(dwarf_attr_integrate(entry, attribute, &(Dwarf_Attribute){0}));
}

/* GCC gives a local C++ function its whole name only in its symbol. That of a C function may end in ".part.0". */
static const char *name_of(Dwarf_Die *function, const char *symbol)
{
    const char *name = text_of(function, DW_AT_linkage_name);
    if (!name && symbol && strncmp(symbol, "_Z", 2) == 0)
        name = symbol;
    if (!name)
        name = text_of(function, DW_AT_name);
    return name ? name : symbol;
}

static void find_call(Dwarf_Die *inlined, cli_place *place)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    Dwarf_Word line;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) == 0 &&
        dwarf_getsrcfiles(dwarf_diecu(inlined, &unit, NULL, NULL), &files, NULL) == 0) {
        place->file = dwarf_filesrc(files, file, NULL, NULL);
        place->line = (uint32_t)line;
    }
}

/* Moves to the block or inlined call in `scope` that has the address. */
static bool step_inside(Dwarf_Die *scope, Dwarf_Addr address)
{
    if (dwarf_child(scope, scope) != 0)
        return false;
    while (dwarf_haspc(scope, address) != 1)
        if (dwarf_siblingof(scope, scope) != 0)
            return false;
    return true;
}

/* Adds the places that call inlined functions, and leaves the innermost function in `place`. */
static bool add_callers(Dwarf_Die scope, Dwarf_Addr address, cli_place *place, cli_places *places)
{
    place->function = name_of(&scope, place->function);
    while (step_inside(&scope, address)) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        if (!kt_array_push(places, *place))
            return false;
        find_call(&scope, kt_array_last(places));
        place->function = name_of(&scope, NULL);
    }
    return true;
}

bool cli_look_up_offset(cli_symbols *symbols, uint64_t offset, cli_places *places)
{
    places->count = 0;
    const cli_range *symbol = cli_range_at(&symbols->symbols, offset);
    cli_place place = {.function = symbol ? symbol->symbol : NULL};
    Dwarf_Addr address = offset - symbols->bias;
    cli_range *unit = cli_range_at(&symbols->units, address);
    if (!unit)
        return kt_array_push(places, place);

    place.folder = text_of(&unit->entry, DW_AT_comp_dir);
    const cli_ranges *functions = functions_of(symbols, &unit->entry);
    const cli_range *function = functions ? cli_range_at(functions, address) : NULL;
    if (!functions || (function && !add_callers(function->entry, address, &place, places)))
        return false;
    Dwarf_Line *row = dwarf_getsrc_die(&unit->entry, address);
    int line;
    if (dwarf_lineno(row, &line) == 0) {
        place.file = dwarf_linesrc(row, NULL, NULL);
        place.line = (uint32_t)line;
    }
    return kt_array_push(places, place);
}
