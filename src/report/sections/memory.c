/* Memory, and the counters and metadata that a program adds. */
#include "report/sections/sections.h"

static void show_live_allocations(const kt_view *view)
{
    static const kt_column columns[] = {{"Size", KT_NUMBER, 0},
                                        {"Count", KT_NUMBER, 0},
                                        {"GPU", KT_NUMBER, 0},
                                        {"Kind", KT_WORDS, 0},
                                        {"Tag", KT_WORDS, 0}};
    kt_table table = KT_TABLE(view->document, columns);
    KT_EACH(memory, &view->analysis->memory) {
        for (size_t i = 0; i < kt_rows_shown(view, memory->live.count); i++) {
            kt_cell_bytes(&table, memory->live.items[i].bytes);
            kt_cell_count(&table, memory->live.items[i].count);
            kt_cell_device(&table, view, memory->device);
            kt_cell(&table, memory->kind);
            kt_cell(&table, memory->live.items[i].tag);
        }
    }
    if (table.cells.count)
        kt_heading(view->document, "Still allocated at the end");
    kt_table_end(&table);
}

/* `list` is the offset of one of a kt_memory_summary's. */
static void show_holders(const kt_view *view, const char *title, size_t list)
{
    static const kt_column columns[] = {{"Share", KT_NUMBER, 0}, {"Size", KT_NUMBER, 0}, {"Count", KT_NUMBER, 1},
                                        {"GPU", KT_NUMBER, 0},   {"Kind", KT_WORDS, 0},  {"Holder", KT_WORDS, 0}};
    kt_table table = KT_TABLE(view->document, columns);
    int64_t largest_bytes = 0;
    KT_EACH(memory, &view->analysis->memory)
        largest_bytes = KT_MAX(largest_bytes, memory->peak_bytes);
    KT_EACH(memory, &view->analysis->memory) {
        const kt_holders *holders = (const void *)((const char *)memory + list);
        bool is_known = holders != &memory->holders || kt_knows_holders(memory);
        bool is_worth_showing = is_known && memory->peak_bytes >= largest_bytes / 1000;
        for (size_t i = 0; is_worth_showing && i < kt_rows_shown(view, holders->count); i++) {
            kt_cell_share(&table, kt_ratio(holders->items[i].bytes, memory->peak_bytes));
            kt_cell_bytes(&table, holders->items[i].bytes);
            kt_cell_count(&table, holders->items[i].count);
            kt_cell_device(&table, view, memory->device);
            kt_cell(&table, view->analysis->memory.count > 1 ? memory->kind : "");
            kt_cell(&table, holders->items[i].name);
        }
    }
    if (table.cells.count)
        kt_heading(view->document, "%s", title);
    kt_table_end(&table);
}

static void show_heaps(const kt_view *view)
{
    static const kt_column columns[] = {
        {"GPU", KT_NUMBER, 0},    {"Heap", KT_NUMBER, 0},      {"Kind", KT_WORDS, 0},  {"Peak", KT_NUMBER, 0},
        {"Budget", KT_NUMBER, 0}, {"Of budget", KT_NUMBER, 0}, {"Size", KT_NUMBER, 0}, {"At the end", KT_NUMBER, 1}};
    kt_table table = KT_TABLE(view->document, columns);
    KT_EACH(memory, &view->analysis->memory) {
        KT_EACH(heap, &memory->heaps) {
            kt_cell_device(&table, view, memory->device);
            kt_cell_count(&table, heap->index);
            kt_cell(&table, memory->kind);
            kt_cell_bytes(&table, heap->peak_bytes);
            kt_cell_bytes(&table, heap->budget_bytes);
            kt_cell_share(&table, kt_ratio(heap->peak_bytes, heap->budget_bytes));
            kt_cell_bytes(&table, heap->size_bytes);
            kt_cell_bytes(&table, heap->current_bytes);
        }
    }
    if (table.cells.count)
        kt_heading(view->document, "Heaps");
    kt_table_end(&table);
}

void kt_show_memory(const kt_view *view)
{
    static const kt_column columns[] = {
        {"GPU", KT_NUMBER, 0},       {"Kind", KT_WORDS, 0},        {"Peak", KT_NUMBER, 0},
        {"Capacity", KT_NUMBER, 1},  {"At the end", KT_NUMBER, 0}, {"Allocations", KT_NUMBER, 0},
        {"Allocated", KT_NUMBER, 2}, {"Frees", KT_NUMBER, 0},      {"Freed", KT_NUMBER, 2}};
    size_t shown = kt_rows_shown(view, view->analysis->memory.count);
    if (!shown)
        return;
    kt_counted_heading(view, "Memory", shown, view->analysis->memory.count);
    kt_table table = KT_TABLE(view->document, columns);
    for (const kt_memory_summary *memory = view->analysis->memory.items; shown--; memory++) {
        kt_cell_device(&table, view, memory->device);
        kt_cell(&table, memory->kind);
        kt_cell_bytes(&table, memory->peak_bytes);
        kt_cell_bytes(&table, memory->capacity_bytes);
        kt_cell_bytes(&table, memory->current_bytes);
        kt_cell_count(&table, memory->allocations);
        kt_cell_bytes(&table, memory->allocated_bytes);
        kt_cell_count(&table, memory->frees);
        kt_cell_bytes(&table, memory->freed_bytes);
    }
    kt_table_end(&table);
    show_heaps(view);
    show_holders(view, "Largest images and buffers", offsetof(kt_memory_summary, resources));
    show_holders(view, "Tracked by the program", offsetof(kt_memory_summary, tracked));
    show_holders(view, "Allocated at the peak", offsetof(kt_memory_summary, holders));
    show_live_allocations(view);
}

void kt_show_counters(const kt_view *view)
{
    static const kt_column columns[] = {{"Min", KT_NUMBER, 1},  {"Mean", KT_NUMBER, 0},    {"Max", KT_NUMBER, 0},
                                        {"Last", KT_NUMBER, 2}, {"Samples", KT_NUMBER, 3}, {"GPU", KT_NUMBER, 0},
                                        {"Name", KT_WORDS, 0},  {"Unit", KT_WORDS, 0}};
    size_t shown = kt_rows_shown(view, view->analysis->counters.count);
    if (!shown)
        return;
    kt_counted_heading(view, "Counters", shown, view->analysis->counters.count);
    kt_table table = KT_TABLE(view->document, columns);
    for (const kt_counter_summary *counter = view->analysis->counters.items; shown--; counter++) {
        kt_cell(&table, kt_format_real(counter->min).text);
        kt_cell(&table, kt_format_real(counter->mean).text);
        kt_cell(&table, kt_format_real(counter->max).text);
        kt_cell(&table, kt_format_real(counter->last).text);
        kt_cell_count(&table, counter->count);
        kt_cell_device(&table, view, counter->device);
        kt_cell(&table, counter->name);
        kt_cell(&table, counter->unit);
    }
    kt_table_end(&table);
}

void kt_show_metadata(const kt_view *view)
{
    static const kt_column columns[] = {{"Key", KT_WORDS, 0}, {"Value", KT_WORDS, 0}};
    size_t shown = kt_rows_shown(view, view->analysis->metadata.count);
    if (!shown)
        return;
    kt_counted_heading(view, "Metadata", shown, view->analysis->metadata.count);
    kt_table table = KT_TABLE(view->document, columns);
    for (const kt_metadatum *metadatum = view->analysis->metadata.items; shown--; metadatum++) {
        kt_cell(&table, metadatum->key);
        kt_cell(&table, metadatum->value);
    }
    kt_table_end(&table);
}
