#include "analysis/timeline/passes.h"

const kt_timeline *kt_build_timeline(kt_workspace *workspace, const kt_model *model, const kt_analysis_options *options)
{
    kt_timeline *timeline = kt_scratch(workspace, 1, sizeof *timeline);
    *timeline = (kt_timeline){workspace, model, model->trace, model->tables, .options = *options};
    if (kt_analyse_selection(timeline) != KT_OK)
        return NULL;
    kt_analyse_devices(timeline);
    if (kt_analyse_frames(timeline) != KT_OK)
        return NULL;
    kt_analyse_pace(timeline);
    kt_analyse_steady_state(timeline);
    kt_analyse_slow_frames(timeline);
    timeline->frame_parts = timeline->frames.records;
    if (kt_is_shard(timeline->trace))
        kt_narrow_to_shard(timeline);
    kt_count_pauses(timeline);
    kt_measure_throttling(timeline);
    return timeline;
}
