/* The devices, stalls and frames of a whole trace, from the timelines of its shards in order. */
#ifndef KT_ANALYSIS_TIMELINE_MERGE_H
#define KT_ANALYSIS_TIMELINE_MERGE_H

#include "analysis/analysis.h"
#include "analysis/timeline/timeline.h"

/* Of a trace with more frames, each group of neighbours gives one record. */
#define KT_FRAME_RECORD_LIMIT ((size_t)1 << 15)

typedef struct kt_merged_frames {
    kt_frame_summary summary; /* of the settled ones */
    kt_step_series series;
    size_t seen_count, missed_count; /* of the shards that had the series, and of those since that had another */
    bool has_devices;

    kt_frame_records recent; /* which later shards may still add work to */
    kt_ranges gpu_ranges;    /* that reach them */

    kt_frame_record last_settled;
    kt_frame_records records, totals;
    size_t settled_count, batch_count;
    unsigned halvings; /* a group has 2 to this many frames */
    kt_sketch interval, host, gpu_busy;
} kt_merged_frames;

/* Set the first three fields and leave the rest zero. */
typedef struct kt_merged_timeline {
    kt_workspace *workspace;
    const kt_trace *trace;
    const kt_analysis_options *options;

    kt_range range;
    bool has_links;
    struct kt_merged_device *devices; /* for each of the trace's */
    kt_queue_summary *queues;         /* for each track */
    kt_stalls stalls;
    kt_merged_frames frames;
} kt_merged_timeline;

void kt_merge_timeline(kt_merged_timeline *whole, const kt_timeline *part);

/* Adds a shard's idle time by cause to a device that has been merged. */
void kt_merge_idle(kt_merged_timeline *whole, uint32_t device, const int64_t *whole_ns, const int64_t *steady_ns);

/* After one merge or more. */
kt_pause_ruling kt_ruling_for(const kt_merged_timeline *whole, uint32_t device);

/* Likewise: whether the shards, under this policy, left out just what those rulings do. */
bool kt_has_guessed_rulings(const kt_merged_timeline *whole, const kt_pause_policy *policy);

/* After one merge or more, gives an analysis its range, devices, stalls and frames. */
void kt_publish_timeline(kt_merged_timeline *whole, kt_analysis *analysis);

/* merge_frames.c */
void kt_merge_frames(kt_merged_timeline *whole, const kt_timeline *part);
kt_frame_summary kt_publish_frames(kt_merged_timeline *whole);

#endif
