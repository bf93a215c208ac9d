#include "report/table.h"

#include "report/quantities.h"

#include <errno.h>
#include <math.h>

enum {
    GAP = 2,
    SHORTEST_BAR = 5,
    LONGEST_BAR = 30,
    MARKDOWN_BAR = 12,
    SHORTEST_WORDS = 8,
    DEEPEST_INDENT = 12,
};

static void add(kt_table *table, kt_table_cell cell, const char *text)
{
    cell.text = table->text.size;
    kt_put_printable(&table->text, text ? text : "");
    kt_put_char(&table->text, '\0');
    if (!kt_array_push(&table->cells, cell))
        table->text.error = ENOMEM;
}

void kt_cell(kt_table *table, const char *text)
{
    kt_cell_styled(table, KT_PLAIN, text);
}

void kt_cell_styled(kt_table *table, kt_style style, const char *text)
{
    add(table, (kt_table_cell){.style = style}, text);
}

void kt_cell_nested(kt_table *table, size_t depth, const char *text)
{
    add(table, (kt_table_cell){.depth = KT_MIN(depth, DEEPEST_INDENT)}, text);
}

void kt_cell_time(kt_table *table, int64_t ns)
{
    kt_cell(table, kt_format_time(ns).text);
}

void kt_cell_count(kt_table *table, int64_t count)
{
    kt_cell(table, kt_format_count(count).text);
}

void kt_cell_bytes(kt_table *table, int64_t bytes)
{
    kt_cell(table, kt_format_bytes(bytes).text);
}

void kt_cell_share(kt_table *table, double share)
{
    kt_cell(table, kt_format_share(share).text);
}

void kt_cell_bar(kt_table *table, kt_style style, double share)
{
    add(table, (kt_table_cell){.style = style, .share = share > 0 ? fmin(share, 1) : 0}, "");
}

static const char *text_of(const kt_table *table, const kt_table_cell *cell)
{
    return table->text.bytes + cell->text;
}

/* What the column needs, or 0 if it has nothing to show. */
static size_t measure(const kt_table *table, size_t column)
{
    size_t width = kt_text_width(table->columns[column].title);
    bool has_value = false;
    for (size_t i = column; i < table->cells.count; i += table->column_count) {
        const kt_table_cell *cell = &table->cells.items[i];
        const char *text = text_of(table, cell);
        if (cell->share > 0)
            return SHORTEST_BAR;
        has_value |= *text && strcmp(text, "n/a") != 0;
        size_t needed = 2 * cell->depth + kt_text_width(text);
        width = KT_MAX(width, needed);
    }
    return has_value ? width : 0;
}

static size_t total_width(const kt_table *table, const size_t *widths)
{
    size_t total = 0;
    for (size_t column = 0; column < table->column_count; column++)
        total += widths[column] ? widths[column] + (total ? GAP : 0) : 0;
    return total + table->document->indent;
}

/* Drops the column that is easiest to spare before it cuts into a short name. Returns whether it could narrow. */
static bool narrow(const kt_table *table, size_t *widths)
{
    size_t sparest = 0, widest = 0;
    int spare = 0;
    for (size_t column = 0; column < table->column_count; column++) {
        if (widths[column] && table->columns[column].spare > spare)
            spare = table->columns[sparest = column].spare;
        if (table->columns[column].kind == KT_WORDS &&
            (table->columns[widest].kind != KT_WORDS || widths[column] > widths[widest]))
            widest = column;
    }
    if (spare && widths[widest] <= KT_SHORT_NAME_LIMIT)
        widths[sparest] = 0;
    else if (table->columns[widest].kind == KT_WORDS && widths[widest] > SHORTEST_WORDS)
        widths[widest] = KT_MIN(widths[widest] - 1, kt_document_width(table->document));
    else
        return false;
    return true;
}

static void fit(const kt_table *table, size_t *widths)
{
    while (total_width(table, widths) > kt_document_width(table->document))
        if (!narrow(table, widths))
            return;
    for (size_t column = 0; column < table->column_count; column++) {
        size_t left = kt_document_width(table->document) - total_width(table, widths);
        if (table->columns[column].kind == KT_BAR && widths[column])
            widths[column] = KT_MIN(widths[column] + left, LONGEST_BAR);
    }
}

/* Returns the columns used. */
static size_t put_bar(kt_buffer *out, double share, size_t width)
{
    static const char *const blocks[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    size_t used = 0;
    for (long eighths = lround(share * 8 * (double)width); eighths > 0; eighths -= 8, used++)
        kt_put(out, blocks[KT_MIN(eighths, 8)]);
    return used;
}

/* A null row is the titles. Spaces are owed until something follows them, so that no line ends in any. */
static void put_terminal_row(const kt_table *table, const size_t *widths, const kt_table_cell *row)
{
    const kt_document *document = table->document;
    size_t owed = document->indent;
    for (size_t column = 0; column < table->column_count; column++) {
        if (!widths[column])
            continue;
        kt_table_cell cell = row ? row[column] : (kt_table_cell){.style = KT_FAINT};
        const char *text = row ? text_of(table, &cell) : table->columns[column].title;
        size_t used = table->columns[column].kind == KT_NUMBER ? widths[column] - kt_text_width(text)
                                                               : KT_MIN(2 * cell.depth, widths[column] / 2);
        if (!*text && cell.share * 8 * (double)widths[column] < 0.5) {
            owed += widths[column] + GAP;
            continue;
        }
        kt_put_spaces(document->out, owed + used);
        kt_begin_style(document, cell.style);
        used += put_bar(document->out, cell.share, widths[column]);
        used += kt_put_fitted(document->out, text, widths[column] - used);
        kt_end_style(document, cell.style);
        owed = widths[column] - used + GAP;
    }
    kt_put_char(document->out, '\n');
}

static void put_markdown_row(const kt_table *table, const size_t *widths, const kt_table_cell *row)
{
    kt_buffer *out = table->document->out;
    for (size_t column = 0; column < table->column_count; column++) {
        if (!widths[column])
            continue;
        kt_put(out, "| ");
        for (size_t level = 0; row && level < row[column].depth; level++)
            kt_put(out, "&emsp;");
        put_bar(out, row ? row[column].share : 0, MARKDOWN_BAR);
        kt_put_markdown(out, row ? text_of(table, &row[column]) : table->columns[column].title);
        kt_put_char(out, ' ');
    }
    kt_put(out, "|\n");
    if (row)
        return;
    for (size_t column = 0; column < table->column_count; column++)
        if (widths[column])
            kt_put(out, table->columns[column].kind == KT_NUMBER ? "|--:" : "|---");
    kt_put(out, "|\n");
}

static void put_table(const kt_table *table)
{
    size_t widths[KT_COLUMN_LIMIT] = {0};
    for (size_t column = 0; column < table->column_count; column++)
        widths[column] = measure(table, column);
    bool is_markdown = table->document->is_markdown;
    if (!is_markdown)
        fit(table, widths);
    void (*put_row)(const kt_table *, const size_t *, const kt_table_cell *) =
        is_markdown ? put_markdown_row : put_terminal_row;
    kt_begin_block(table->document);
    put_row(table, widths, NULL);
    for (size_t first = 0; first + table->column_count <= table->cells.count; first += table->column_count)
        put_row(table, widths, &table->cells.items[first]);
}

void kt_table_end(kt_table *table)
{
    if (table->cells.count && !table->text.error)
        put_table(table);
    kt_document_release(table->document, &table->text);
    kt_array_free(&table->cells);
}
