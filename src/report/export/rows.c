#include "report/export/rows.h"

#include "report/export/export.h"

/* A span tries this many rows before it gets a new one, which keeps thousands of overlapping spans from costing the
 * square of their number. */
#define SEARCH_LIMIT 64

/* Perfetto drops a slice that lies too deep. */
#define DEPTH_LIMIT 250

static kt_row_group group_of(unsigned kind)
{
    switch (kind) {
    case KT_EVENT_GPU_SCOPE:
    case KT_EVENT_RECORDING:
        return KT_ROWS_SCOPES;
    case KT_EVENT_BATCH:
        return KT_ROWS_BATCHES;
    case KT_EVENT_FRAME:
        return KT_ROWS_FRAMES;
    case KT_EVENT_EXTERNAL:
        return KT_ROWS_SAMPLES;
    case KT_EVENT_WINDOW:
        return KT_ROWS_WINDOWS;
    case KT_EVENT_STACK_SAMPLE:
        return KT_ROWS_STACK_SAMPLES;
    default:
        return KT_ROWS_WORK;
    }
}

static void close_until(kt_rows *rows, uint32_t number, int64_t time_ns)
{
    kt_row *row = &rows->rows.items[number];
    for (; row->open.count && *kt_array_last(&row->open) <= time_ns; row->open.count--)
        if (rows->close)
            rows->close(rows->user, number, *kt_array_last(&row->open));
}

static bool fits(kt_rows *rows, uint32_t number, const kt_event *event)
{
    close_until(rows, number, event->start_ns);
    const kt_row *row = &rows->rows.items[number];
    return !row->open.count || (event->end_ns <= *kt_array_last(&row->open) && row->open.count < DEPTH_LIMIT);
}

/* Adds a row to the ring after `previous`, or starts a ring. */
static uint32_t add_row(kt_rows *rows, const kt_event *event, uint32_t previous)
{
    uint32_t number = (uint32_t)rows->rows.count;
    kt_row row = {
        .track = event->track,
        .group = group_of(event->kind),
        .order = (uint32_t)kt_map_get(&rows->counts, event->track),
        .next = previous == KT_NONE ? number : rows->rows.items[previous].next,
    };
    if (!kt_map_put(&rows->counts, event->track, row.order + 1) || !kt_array_push(&rows->rows, row))
        return KT_NONE;
    if (previous != KT_NONE)
        rows->rows.items[previous].next = number;
    return number;
}

static uint32_t find_row(kt_rows *rows, const kt_event *event, bool takes_room)
{
    uint64_t key = (uint64_t)event->track * KT_ROW_GROUP_COUNT + group_of(event->kind);
    uint64_t ring = kt_map_get(&rows->rings, key);
    uint32_t first = (uint32_t)ring - 1;
    if (ring && (!takes_room || fits(rows, first, event)))
        return first;
    uint32_t number = (uint32_t)(ring >> 32) - 1;
    const uint32_t searched_last = number;
    bool is_found = false;
    for (int tried = 0; ring && !is_found && tried < SEARCH_LIMIT && (!tried || number != searched_last); tried++) {
        number = rows->rows.items[number].next;
        is_found = fits(rows, number, event);
    }
    if (!is_found)
        number = add_row(rows, event, number);
    ring = (uint64_t)(number + 1) << 32 | ((ring ? first : number) + 1);
    return number != KT_NONE && kt_map_put(&rows->rings, key, ring) ? number : KT_NONE;
}

uint32_t kt_rows_place(kt_rows *rows, const kt_event *event)
{
    bool takes_room = kt_has_span(event->kind) && kt_has_time(event);
    uint32_t number = find_row(rows, event, takes_room);
    if (number == KT_NONE || !kt_has_time(event))
        return number;
    close_until(rows, number, event->start_ns);
    return !takes_room || kt_array_push(&rows->rows.items[number].open, event->end_ns) ? number : KT_NONE;
}

void kt_rows_finish(kt_rows *rows)
{
    for (uint32_t number = 0; number < rows->rows.count; number++) {
        close_until(rows, number, INT64_MAX);
        kt_array_free(&rows->rows.items[number].open);
    }
    kt_array_free(&rows->rows);
    kt_map_free(&rows->rings);
    kt_map_free(&rows->counts);
}

const char *kt_row_title(const kt_trace *trace, const kt_row *row, kt_buffer *text)
{
    static const char *const suffixes[KT_ROW_GROUP_COUNT] = {
        "", " scopes", " batches", " frames", " samples", " recorded", " sampled stacks",
    };
    kt_track_title(trace, row->track, text);
    kt_put(text, suffixes[row->group]);
    return kt_buffer_text(text);
}
