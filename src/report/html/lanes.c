#include "report/html/lanes.h"

#include "analysis/model/calls.h"

/* A search for a free lane starts from the first, unless the last one ended deeper than this. */
#define SEARCHED_LANES 48

/* KT_BAND_COUNT for what is not drawn. Frames and counters come from the report. */
static kt_band band_of(const kt_trace *trace, const kt_event *event)
{
    if (event->flags & KT_EVENT_UNTIMED)
        return KT_BAND_COUNT;
    if (event->kind == KT_EVENT_STACK_SAMPLE || kt_is_python_call(trace, event))
        return KT_BAND_CODE;
    if (kt_is_mark(event->kind))
        return event->kind == KT_EVENT_INSTANT ? KT_BAND_MARKS : KT_BAND_COUNT;
    if (event->kind == KT_EVENT_BATCH)
        return KT_BAND_BATCHES;
    if (kt_is_operation(event->kind) || kt_is_call(event->kind) || event->kind == KT_EVENT_OVERHEAD)
        return KT_BAND_WORK;
    return event->kind == KT_EVENT_RECORDING || event->kind == KT_EVENT_EXTERNAL ? KT_BAND_RECORDINGS : KT_BAND_SCOPES;
}

/* The first lane that is free. Events come outermost first, so for those that nest it is their depth, which lies
 * near the last one's. */
static size_t find_depth(const kt_row *row, const kt_event *event)
{
    const kt_row_lane *lanes = row->lanes.items;
    size_t depth = row->last_depth > SEARCHED_LANES ? row->last_depth : 0;
    while (depth && lanes[depth - 1].free_from_ns <= event->start_ns)
        depth--;
    while (depth < row->lanes.count && lanes[depth].free_from_ns > event->start_ns)
        depth++;
    return depth;
}

/* No row takes more than half of the lanes. False when memory runs out. */
static bool take_lane(kt_lanes *lanes, kt_row *row, const kt_event *event, size_t lane_limit, uint16_t *lane)
{
    size_t depth = row->last_depth = find_depth(row, event);
    if (depth == row->lanes.count) {
        if (depth > lane_limit / 2 || lanes->lane_count == lane_limit)
            return true;
        if (!kt_array_push(&row->lanes, (kt_row_lane){.number = (uint16_t)lanes->lane_count++}))
            return false;
    }
    row->lanes.items[depth].free_from_ns = kt_event_end_ns(event);
    *lane = row->lanes.items[depth].number;
    return true;
}

static bool assign_list(kt_lanes *lanes, size_t list, const kt_analysis *analysis, kt_map *row_numbers,
                        size_t lane_limit)
{
    kt_range range = analysis->range;
    uint16_t *lane = lanes->lane_of[list] = kt_allocate(NULL, lanes->lists[list]->count + 1, sizeof *lane);
    if (!lane)
        return false;
    KT_EACH(event, lanes->lists[list]) {
        kt_band band = band_of(analysis->trace, event);
        if (band == KT_BAND_COUNT || event->start_ns > range.end_ns || kt_event_end_ns(event) < range.start_ns) {
            *lane++ = KT_NO_LANE;
            continue;
        }
        uint64_t key = (uint64_t)event->track * KT_BAND_COUNT + band, number = kt_map_get(row_numbers, key);
        if (!number && lanes->lane_count < lane_limit) {
            number = lanes->rows.count + 1;
            if (!kt_array_push(&lanes->rows, (kt_row){.track = event->track, .band = band}) ||
                !kt_map_put(row_numbers, key, number))
                return false;
        }
        *lane = KT_LANES_FULL;
        if (number && !take_lane(lanes, &lanes->rows.items[number - 1], event, lane_limit, lane))
            return false;
        lane++;
    }
    return true;
}

bool kt_lanes_assign(kt_lanes *lanes, const kt_analysis *analysis, size_t lane_limit)
{
    const kt_trace *trace = analysis->trace;
    *lanes = (kt_lanes){.lists = {&trace->gpu, &trace->host, &trace->marks}};
    kt_map row_numbers = {0};
    bool is_done = true;
    for (size_t list = 0; is_done && list < KT_LIST_COUNT; list++)
        is_done = assign_list(lanes, list, analysis, &row_numbers, lane_limit);
    kt_map_free(&row_numbers);
    return is_done;
}

void kt_lanes_free(kt_lanes *lanes)
{
    for (size_t list = 0; list < KT_LIST_COUNT; list++)
        kt_free(NULL, lanes->lane_of[list]);
    KT_EACH(row, &lanes->rows)
        kt_array_free(&row->lanes);
    kt_array_free(&lanes->rows);
}
