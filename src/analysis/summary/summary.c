#include "analysis/summary/accounts.h"
#include "analysis/summary/passes.h"

kt_summary *kt_open_summary(kt_workspace *workspace, const kt_trace *trace, const kt_analysis_options *options)
{
    kt_summary *summary = kt_scratch(workspace, 1, sizeof *summary);
    *summary = (kt_summary){workspace, .trace = trace, .tables = &trace->tables, .options = *options};
    return summary;
}

kt_summary *kt_summarise(kt_workspace *workspace, const kt_model *model, const kt_timeline *timeline,
                         const kt_analysis_options *options)
{
    kt_summary *summary = kt_open_summary(workspace, model->trace, options);
    summary->model = model;
    summary->timeline = timeline;
    summary->shapes = kt_make_shape_cache(workspace);
    kt_gather_samples(summary);
    kt_gather_operations(summary);
    kt_gather_members(summary);
    kt_gather_lines(summary);
    kt_gather_operators(summary);
    kt_gather_phases(summary);
    kt_gather_modules(summary);
    kt_gather_collectives(summary);
    kt_gather_scopes(summary);
    kt_publish_scopes(summary);
    kt_gather_differences(summary);
    kt_gather_accounts(summary);
    kt_gather_drawing(summary);
    kt_gather_bottleneck(summary);
    kt_gather_totals(summary);
    return summary;
}

void kt_merge_summary(kt_summary *whole, const kt_summary *part)
{
    kt_merge_operations(whole, part);
    kt_merge_lines(whole, part);
    kt_merge_operators(whole, part);
    kt_merge_phases(whole, part);
    kt_merge_modules(whole, part);
    kt_merge_collectives(whole, part);
    kt_merge_scopes(whole, part);
    kt_merge_differences(whole, part);
    kt_merge_drawing(whole, part);
    kt_merge_bottleneck(whole, part);
    kt_merge_totals(whole, part);
}

void kt_publish_summary(kt_summary *whole, const kt_device_summaries *devices)
{
    kt_publish_operations(whole);
    kt_publish_lines(whole);
    kt_publish_operators(whole, devices);
    kt_publish_families(whole);
    kt_publish_phases(whole);
    kt_publish_modules(whole);
    kt_publish_collectives(whole);
    kt_publish_scopes(whole);
    kt_publish_differences(whole);
    kt_publish_bottleneck(whole);
    kt_publish_totals(whole, devices);
}
