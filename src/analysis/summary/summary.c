#include "analysis/summary/passes.h"

kt_summary *kt_summarise(kt_workspace *workspace, const kt_model *model, const kt_timeline *timeline,
                         const kt_analysis_options *options)
{
    kt_summary *summary = kt_scratch(workspace, 1, sizeof *summary);
    *summary = (kt_summary){workspace, model, timeline, model->trace, model->tables, .options = *options};
    summary->shapes = kt_make_shape_cache(workspace);
    kt_analyse_counters(summary);
    kt_analyse_memory(summary);
    kt_analyse_operations(summary);
    kt_analyse_members(summary);
    kt_analyse_rollups(summary);
    kt_analyse_scopes(summary);
    kt_finish_scopes(summary);
    kt_analyse_differences(summary);
    kt_analyse_bottleneck(summary);
    kt_analyse_totals(summary);
    return summary;
}
