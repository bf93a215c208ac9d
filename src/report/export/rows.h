/* Viewers lose a slice that partly overlaps another on its row. This deals each track's spans out to as many rows as it
 * takes for those of a row to nest. */
#ifndef KT_REPORT_EXPORT_ROWS_H
#define KT_REPORT_EXPORT_ROWS_H

#include "base/buffer.h"
#include "base/map.h"
#include "trace/trace.h"

/* Each has rows of its own, so that a frame or a scope never pushes an operation aside. */
typedef enum kt_row_group {
    KT_ROWS_WORK,
    KT_ROWS_SCOPES, /* GPU scopes, and on a thread their recording */
    KT_ROWS_BATCHES,
    KT_ROWS_FRAMES,
    KT_ROWS_SAMPLES,
    KT_ROWS_WINDOWS,
    KT_ROWS_STACK_SAMPLES,
    KT_ROW_GROUP_COUNT,
} kt_row_group;

typedef struct kt_row {
    uint32_t track;
    kt_row_group group;
    uint32_t order;         /* among its track's rows, from 0 */
    uint32_t next;          /* the rows of a group form a ring */
    KT_ARRAY(int64_t) open; /* the ends of the spans that may still take children, innermost last */
} kt_row;

/* All zeros is empty. */
typedef struct kt_rows {
    KT_ARRAY(kt_row) rows;
    kt_map rings;  /* by track and group, its first row and the one that was searched last, each plus 1 */
    kt_map counts; /* by track */

    /* If set, hears of each span's end before any later span goes on its row. */
    void (*close)(void *user, uint32_t row, int64_t end_ns);
    void *user;
} kt_rows;

/* The row for the next event in order of start, which is rows.count if it is a new one. KT_NONE when memory runs out.
 * An event that is no timed span takes no room. */
uint32_t kt_rows_place(kt_rows *rows, const kt_event *event);

/* Closes the spans that are still open, and frees the rows. */
void kt_rows_finish(kt_rows *rows);

/* Replaces what the buffer held, and returns its text. */
const char *kt_row_title(const kt_trace *trace, const kt_row *row, kt_buffer *text);

#endif
