/* Where each event goes on the timeline: a row for each band of each track, and in it a lane where nothing overlaps. */
#ifndef KT_REPORT_HTML_LANES_H
#define KT_REPORT_HTML_LANES_H

#include "analysis/analysis.h"

#define KT_NO_LANE UINT16_MAX /* outside the range, or nothing that a timeline shows */
#define KT_LANES_FULL (UINT16_MAX - 1)

/* In the order that a track's rows are drawn. */
typedef enum kt_band {
    KT_BAND_MARKS,
    KT_BAND_CODE, /* traced Python calls, or samples of the stack */
    KT_BAND_SCOPES,
    KT_BAND_RECORDINGS,
    KT_BAND_BATCHES,
    KT_BAND_WORK, /* a queue's operations, or a thread's API calls */
    KT_BAND_COUNT
} kt_band;

typedef struct kt_row_lane {
    uint16_t number;
    int64_t free_from_ns;
} kt_row_lane;

typedef struct kt_row {
    uint32_t track;
    kt_band band;
    KT_ARRAY(kt_row_lane) lanes;
    size_t last_depth;
} kt_row;

enum {
    KT_GPU_LIST,
    KT_HOST_LIST,
    KT_MARK_LIST,
    KT_LIST_COUNT
};

typedef struct kt_lanes {
    const kt_events *lists[KT_LIST_COUNT];
    uint16_t *lane_of[KT_LIST_COUNT]; /* for each event of each list */
    size_t lane_count;
    KT_ARRAY(kt_row) rows;
} kt_lanes;

/* Queues get their lanes first. False when memory runs out; free the lanes either way. */
bool kt_lanes_assign(kt_lanes *lanes, const kt_analysis *analysis, size_t lane_limit);
void kt_lanes_free(kt_lanes *lanes);

#endif
