/* What the files that build a timeline share. */
#ifndef KT_ANALYSIS_TIMELINE_PASSES_H
#define KT_ANALYSIS_TIMELINE_PASSES_H

#include "analysis/timeline/timeline.h"

/* The passes, in the order in which they run. Each has the file of its name. */
kt_status kt_analyse_selection(kt_timeline *timeline);
void kt_analyse_devices(kt_timeline *timeline);
kt_status kt_analyse_frames(kt_timeline *timeline);
void kt_analyse_pace(kt_timeline *timeline);
void kt_analyse_steady_state(kt_timeline *timeline);
void kt_analyse_slow_frames(kt_timeline *timeline); /* pace.c */
void kt_narrow_to_shard(kt_timeline *timeline);     /* shard.c */
void kt_count_pauses(kt_timeline *timeline);        /* frames.c */
void kt_measure_throttling(kt_timeline *timeline);

/* kt_device_of, for a pass that changes the device. */
static inline kt_device_timeline *kt_own_device_of(kt_timeline *timeline, const kt_event *event)
{
    uint32_t device = kt_event_track(timeline->trace, event)->device;
    return device == KT_NONE ? NULL : timeline->device_of[device];
}

/* devices.c: each of the ranges, cut down to begin and end with the device's work. */
kt_ranges kt_trim_to_work(kt_timeline *timeline, const kt_device_timeline *device, const kt_ranges *ranges);

/* pace.c: sets each frame's interval, once its work is counted. `earlier` is the frame before them, or null. */
void kt_measure_intervals(kt_timeline *timeline, const kt_frame_record *earlier);

/* frames.c: the statistics of the records, and the rates that follow from those. */
void kt_summarise_frames(kt_timeline *timeline, bool has_devices);
void kt_rate_frames(kt_frame_summary *frames);

/* frames.c: the value of frame_parts. */
kt_frame_list kt_count_own_parts(const kt_timeline *timeline);

/* steady_state.c: the breakdown of the device's steady state, and what that leaves out. */
void kt_measure_steady_state(const kt_timeline *timeline, kt_device_timeline *device);

/* steady_state.c: sorts them, and drops all but the first few. */
void kt_keep_longest_stalls(kt_stalls *stalls);

static inline bool kt_is_notable(const kt_stall *stall, const kt_device_summary *device)
{
    return kt_length(stall->range) >= device->whole.span_ns / 100;
}

static inline bool kt_is_partial(const kt_event *event)
{
    return event->flags & (KT_EVENT_PARTIAL | KT_EVENT_UNTIMED);
}

/* A compiler may run its trials on other threads than the one that it is seen on. */
static inline bool kt_is_compilers_trial(const kt_timeline *timeline, const kt_event *work)
{
    return work->link &&
           kt_ranges_contain(&timeline->model->compiling, kt_range_of(kt_launch_of(timeline->trace, work)));
}

static inline bool kt_computes(const kt_event *work)
{
    return work->kind != KT_EVENT_COPY && work->kind != KT_EVENT_FILL;
}

/* The series that says when a long trace's start-up ends, or null. */
static inline const kt_step_series *kt_surveyed_start(const kt_timeline *timeline)
{
    const kt_step_series *series = timeline->options.step_series;
    return series && series->has_start_up ? series : NULL;
}

/* Whether what is selected begins as the run does, so that its first part may be start-up. */
static inline bool kt_sees_start(const kt_timeline *timeline)
{
    return !timeline->options.from_ns && !timeline->options.within && !timeline->trace->is_continuation;
}

#endif
