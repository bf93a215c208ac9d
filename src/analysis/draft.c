#include "analysis/draft.h"

kt_draft kt_open_draft(const kt_summary *summary, kt_analysis *analysis)
{
    kt_workspace *workspace = summary->workspace;
    const kt_timeline *timeline = summary->timeline;
    const kt_trace *trace = summary->trace;
    kt_draft draft = {workspace,
                      summary->model,
                      timeline,
                      summary,
                      analysis,
                      trace,
                      summary->tables,
                      summary->options,
                      .scratch = &workspace->allocator,
                      .findings.allocator = &workspace->allocator};
    draft.gpu = kt_scratch(workspace, trace->gpu.count, sizeof *draft.gpu);
    draft.devices.items = kt_scratch(workspace, timeline->devices.count, sizeof *draft.devices.items);
    draft.devices.count = timeline->devices.count;
    for (size_t i = 0; i < draft.devices.count; i++)
        draft.devices.items[i] = (kt_device_draft){&timeline->devices.items[i], &analysis->devices.items[i],
                                                   .rows.allocator = draft.scratch};
    draft.device_of = (kt_device_draft **)kt_scratch(workspace, trace->devices.count, sizeof(kt_device_draft *));
    for (size_t i = 0; i < trace->devices.count; i++)
        if (timeline->device_of[i])
            draft.device_of[i] = &draft.devices.items[timeline->device_of[i] - timeline->devices.items];
    draft.busiest = timeline->busiest ? draft.device_of[timeline->busiest->summary.device] : NULL;
    for (uint32_t i = 0; i < summary->all_operations.count; i++)
        kt_append(&draft.device_of[summary->all_operations.items[i].device]->rows, i);
    return draft;
}
