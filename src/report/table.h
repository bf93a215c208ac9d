/* A table in a document: aligned columns that fit a terminal, or a Markdown table. Cells are added row by row.
 *
 *     static const kt_column columns[] = {{"Total", KT_NUMBER, 0}, {"Name", KT_WORDS, 0}};
 *     kt_table table = KT_TABLE(document, columns);
 *     kt_cell_time(&table, total_ns);
 *     kt_cell(&table, name);
 *     kt_table_end(&table);
 *
 * A column that has nothing but "" and "n/a" is left out. */
#ifndef KT_REPORT_TABLE_H
#define KT_REPORT_TABLE_H

#include "report/document.h"

#define KT_COLUMN_LIMIT 16

typedef enum kt_column_kind {
    KT_WORDS,  /* set left; on a terminal, the widest is cut if the table is still too wide */
    KT_NUMBER, /* set right */
    KT_BAR,    /* takes what room is left */
} kt_column_kind;

typedef struct kt_column {
    const char *title;
    kt_column_kind kind;
    int spare; /* a table too wide for the terminal loses its columns, highest number first; 0 is never lost */
} kt_column;

typedef struct kt_table_cell {
    size_t text; /* its place in kt_table.text */
    size_t depth;
    double share;
    kt_style style;
} kt_table_cell;

typedef struct kt_table {
    kt_document *document;
    const kt_column *columns;
    size_t column_count;
    KT_ARRAY(kt_table_cell) cells;
    kt_buffer text;
} kt_table;

#define KT_TABLE(in, array) ((kt_table){.document = (in), .columns = (array), .column_count = KT_COUNT(array)})

/* Null text is "". */
void kt_cell(kt_table *table, const char *text);
void kt_cell_styled(kt_table *table, kt_style style, const char *text);
void kt_cell_nested(kt_table *table, size_t depth, const char *text);
void kt_cell_time(kt_table *table, int64_t ns);
void kt_cell_count(kt_table *table, int64_t count);
void kt_cell_bytes(kt_table *table, int64_t bytes);
void kt_cell_share(kt_table *table, double share);
void kt_cell_bar(kt_table *table, kt_style style, double share);

/* Writes the table if it has a row, and frees it. */
void kt_table_end(kt_table *table);

#endif
