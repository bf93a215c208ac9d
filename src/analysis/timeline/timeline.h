/* The second stage of an analysis: which time and events count, what each device ran, the steps, and the steady state.
 *
 * "Frame" in a name means a frame or a step alike. Lists that go into a kt_analysis are in the kept arena. */
#ifndef KT_ANALYSIS_TIMELINE_TIMELINE_H
#define KT_ANALYSIS_TIMELINE_TIMELINE_H

#include "analysis/model/model.h"
#include "analysis/options.h"
#include "analysis/timeline/pause_tally.h"

/* Work or host code this brief is on the scale of a launch's own cost. */
#define KT_BRIEF_NS (50 * KT_MICROSECOND)

typedef struct kt_gpu_facts {
    uint8_t is_selected : 1;
    uint8_t is_work : 1;          /* selected, and a timed operation or a scope that stands in for one */
    uint8_t is_borrowed_work : 1; /* it would be, but another shard counts it */
} kt_gpu_facts;

/* What a steady state can leave out. */
typedef enum kt_omission {
    KT_OMITS_START_UP,
    KT_OMITS_NO_WORK,
    KT_OMITS_ONE_OFF,
    KT_OMITS_CHANGEOVER,
    KT_OMITS_LOST,
    KT_OMITS_END,
    KT_OMISSION_COUNT
} kt_omission;

typedef KT_ARRAY(kt_stall) kt_stalls;
typedef KT_ARRAY(kt_frame_record) kt_frame_records;

typedef struct kt_device_timeline {
    kt_device_summary summary; /* but for the causes of idle time, and what merge.h makes of the last fields */
    uint32_t detail;
    kt_places work;    /* in order of start, and outermost first */
    kt_ranges span;    /* each range begins and ends with work */
    kt_ranges steady;  /* what conclusions are about; it takes in its steps' host time, so may reach outside the span */
    kt_ranges no_work; /* gaps in which none was offered */
    kt_ranges one_offs;     /* gaps that are listed apart from the steady state */
    kt_ranges changeovers;  /* from one process's last step to the end of the next one's start-up */
    kt_ranges running;      /* the steady state, with the stretches that lost data */
    kt_range run;           /* from the end of start-up to the end of the last step */
    size_t main_part_count; /* more than one where processes take the device in turn */
    bool sees_waits;

    int64_t left_out_ns[KT_OMISSION_COUNT];
    kt_pause_tally pauses;
    kt_sketch launch_delay;
    kt_weighted queue_depth;
} kt_device_timeline;

/* The devices that a lane launches work on. */
typedef struct kt_lane_devices {
    uint32_t count, last;
} kt_lane_devices;

typedef enum kt_step_source {
    KT_STEPS_NONE,
    KT_STEPS_BY_MARKS,
    KT_STEPS_BY_NAME, /* that the options give */
    KT_STEPS_BY_SCOPE,
    KT_STEPS_BY_ANCHOR,
    KT_STEPS_BY_ROUND_TRIP,
} kt_step_source;

/* What it takes to find the same steps in another shard of the trace. */
typedef struct kt_step_series {
    kt_step_source source;
    uint32_t lane;         /* KT_NONE if unknown */
    uint64_t key;          /* of the marks, the scope or the anchor */
    uint32_t period, tail; /* the launches in a step, and from its anchor to its end */
    bool is_whole;         /* the scope holds nearly all of a step's work */
    bool is_of_one_lane;   /* other threads mark steps of their own at the same time */
    bool is_guess;

    /* Start-up may outlast many shards. If it is known, it ends where the first usual step and its work begin. */
    bool has_start_up;
    int64_t first_usual_ns, first_usual_work_ns;
} kt_step_series;

typedef struct kt_timeline {
    kt_workspace *workspace; /* that it lives in */
    const kt_model *model;
    const kt_trace *trace;
    const kt_tables *tables;
    kt_analysis_options options;

    /* The selection. */
    kt_range range;                    /* of the trace, as the options narrow it */
    kt_ranges windows;                 /* empty if it recorded all the time */
    kt_ranges host_ranges, gpu_ranges; /* what the options and the windows select */
    bool *is_host_selected;            /* for each host event */
    kt_places outline; /* the selected host events that lie in no other selected one, or are API calls or samples */

    /* For each GPU event. */
    kt_gpu_facts *gpu;
    int64_t *nested_ns; /* covered by the work inside it; null if nothing nests */

    /* Devices. */
    KT_LIST(kt_device_timeline) devices; /* those that ran something, in the trace's order */
    kt_device_timeline **device_of;      /* for each of the trace's devices, or null */
    const kt_device_timeline *busiest;   /* null if there are no devices */
    kt_lane_devices *lane_devices;       /* for each track */
    bool has_links;                      /* some work is linked to its launch */

    /* Steps and their pace. */
    kt_frame_summary frames;   /* all but the differences */
    kt_frame_list frame_parts; /* beside its records: what each has of the shard's own events */
    kt_step_series step_series;
    uint32_t frame_lane;    /* KT_NONE if unknown */
    int64_t usual_frame_ns; /* 0 with no frames */
    int64_t slow_excess_ns; /* what the slow frames took beyond that */
    double slow_frame_ns;   /* a longer frame is slow */
    bool host_runs_ahead;   /* so frames are measured by the GPU's pace */
    const kt_frame_record *worst_frame;
    int64_t refresh_rate; /* of the display that paces the frames, or 0 */

    kt_stalls stalls; /* the longest pauses outside the steady state, longest first */
} kt_timeline;

/* Null, with the message of a KT_ERROR_ARGUMENT set, when the options select nothing of a trace that has something,
 * or name steps that it lacks. */
const kt_timeline *kt_build_timeline(kt_workspace *workspace, const kt_model *model,
                                     const kt_analysis_options *options);

/* The KT_ERROR_ARGUMENT for a --step that nothing is named. */
kt_status kt_refuse_step(const char *pattern);

/* The frame that holds a host time, or that launched a GPU event; null if none does. The hint starts as 0, and makes
 * a series of calls in order of time fast. */
const kt_frame_record *kt_frame_at(const kt_timeline *timeline, int64_t time_ns, size_t *hint);
const kt_frame_record *kt_launching_frame(const kt_timeline *timeline, const kt_event *event, size_t *hint);

/* A frame's interval, less the time in which no work was offered. */
int64_t kt_working_interval_ns(const kt_timeline *timeline, const kt_frame_record *frame);

/* The place of the latter, or KT_NONE, for when the timeline is gone. */
uint32_t kt_find_launching_frame(const kt_trace *trace, const kt_frame_list *frames, bool has_links,
                                 const kt_event *event);

/* How a device spent these ranges: all but the causes. */
kt_breakdown kt_break_down(const kt_timeline *timeline, const kt_device_timeline *device, const kt_ranges *ranges);

/* A stretch in which a device ran nothing. */
typedef struct kt_gap {
    kt_range range;
    uint32_t before, after; /* the places of the work on each side */
    size_t position;        /* of `after` in the device's work */
} kt_gap;

/* Moves a gap that starts as all zeros to the next one in the device's span. False after the last. */
bool kt_next_gap(const kt_timeline *timeline, const kt_device_timeline *device, kt_gap *gap);

#define KT_CROWD_OF_DEVICES 64

static inline bool kt_is_crowded(const kt_timeline *timeline, const kt_lane *lane)
{
    return timeline->lane_devices[lane - timeline->model->lanes].count > KT_CROWD_OF_DEVICES;
}

static inline bool kt_is_work_of_any_shard(const kt_timeline *timeline, size_t place)
{
    return timeline->gpu[place].is_work || timeline->gpu[place].is_borrowed_work;
}

/* As a pass does whose draws are timed too. */
static inline bool kt_holds_work(const kt_timeline *timeline, uint32_t place)
{
    return timeline->nested_ns && timeline->nested_ns[place];
}

/* A frame is counted by the shard in which it starts. */
static inline bool kt_owns_frame(const kt_trace *trace, const kt_frame_record *frame)
{
    return !kt_is_shard(trace) ||
           (frame->range.start_ns >= trace->own_from_ns && frame->range.start_ns < trace->own_to_ns);
}

/* Whether a selected host event lies in another, and so adds no time of its own. */
static inline bool kt_is_covered(const kt_timeline *timeline, size_t place)
{
    return timeline->model->host[place].is_nested && timeline->is_host_selected[timeline->model->parents[place]];
}

/* The time of the work at a place, less that of the work inside it. */
static inline int64_t kt_self_ns(const kt_timeline *timeline, uint32_t place)
{
    return kt_event_duration_ns(&timeline->trace->gpu.items[place]) -
           (timeline->nested_ns ? timeline->nested_ns[place] : 0);
}

static inline const kt_device_timeline *kt_device_of(const kt_timeline *timeline, const kt_event *event)
{
    uint32_t device = kt_event_track(timeline->trace, event)->device;
    return device == KT_NONE ? NULL : timeline->device_of[device];
}

#endif
