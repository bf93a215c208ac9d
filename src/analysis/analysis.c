#include "analysis/analysis.h"

#include "analysis/findings/diagnosis.h"
#include "analysis/trust.h"

struct kt_analysis_index {
    const char *const *short_names; /* for each string, or null */
    bool has_links;
};

#define SHARE(to, from) ((to).items = (from).items, (to).count = (from).count)

static void take_timeline(kt_workspace *workspace, kt_analysis *analysis, const kt_timeline *timeline)
{
    analysis->range = timeline->range;
    analysis->is_narrowed = timeline->options.from_ns || timeline->options.to_ns || timeline->options.within;
    analysis->frames = timeline->frames;
    analysis->index->has_links = timeline->has_links;
    analysis->devices.items = kt_keep(workspace, timeline->devices.count, sizeof(kt_device_summary));
    KT_EACH(device, &timeline->devices)
        analysis->devices.items[analysis->devices.count++] = device->summary;
    analysis->stalls.items = kt_keep_copy(workspace, timeline->stalls.items, timeline->stalls.count, sizeof(kt_stall));
    analysis->stalls.count = timeline->stalls.count;
}

static void take_summary(kt_analysis *analysis, const kt_summary *summary)
{
    SHARE(analysis->operations, summary->operations);
    SHARE(analysis->calls, summary->calls);
    SHARE(analysis->families, summary->families);
    SHARE(analysis->operators, summary->operators);
    SHARE(analysis->scopes, summary->scopes);
    SHARE(analysis->memory, summary->memory);
    SHARE(analysis->counters, summary->counters);
    SHARE(analysis->metadata, summary->metadata);
    analysis->frames.differences = summary->differences;
    analysis->bottleneck = summary->bottleneck;
    analysis->totals = summary->totals;
    analysis->index->short_names = summary->short_names;
}

static void take_idle(kt_analysis *analysis, kt_summary *summary, const kt_idle *idle)
{
    for (size_t i = 0; i < analysis->devices.count; i++) {
        kt_device_summary *device = &analysis->devices.items[i];
        memcpy(device->whole.idle_by_cause, idle->devices[i].whole_ns, sizeof device->whole.idle_by_cause);
        memcpy(device->steady.idle_by_cause, idle->devices[i].steady_ns, sizeof device->steady.idle_by_cause);
    }
    kt_set_scope_idle(summary, idle->scope_ns);
}

static kt_status run_stages(kt_workspace *workspace, const kt_analysis_options *options, kt_analysis *analysis)
{
    if (setjmp(workspace->escape))
        return kt_fail_memory();
    const kt_model *model = kt_build_model(workspace, analysis->trace);
    const kt_timeline *timeline = kt_build_timeline(workspace, model, options);
    if (!timeline)
        return KT_ERROR_ARGUMENT;
    kt_summary *summary = kt_summarise(workspace, model, timeline, options);

    analysis->index = kt_keep(workspace, 1, sizeof *analysis->index);
    take_timeline(workspace, analysis, timeline);
    take_summary(analysis, summary);
    kt_trust_tally tally = {0};
    kt_tally_marks(workspace, &tally, analysis->trace);
    kt_tally_trust(workspace, &tally, summary);
    analysis->trust = kt_assess_trust(workspace, &tally, analysis);

    const kt_graph *graph = kt_build_graph(workspace, model, timeline);
    const kt_idle *idle = kt_explain_idle(workspace, summary, graph);
    take_idle(analysis, summary, idle);
    kt_conclude(workspace, kt_make_diagnosis(workspace, summary, graph, idle), analysis);
    return KT_OK;
}

kt_status kt_analyse(const kt_trace *trace, const kt_analysis_options *options, kt_analysis **analysis)
{
    const kt_allocator *allocator = trace->gpu.allocator;
    *analysis = KT_NEW(allocator, kt_analysis);
    if (!*analysis)
        return kt_fail_memory();
    **analysis = (kt_analysis){.trace = trace, .arena.allocator = allocator};

    kt_workspace workspace;
    kt_workspace_init(&workspace, allocator);
    workspace.kept = &(*analysis)->arena;
    kt_status status = run_stages(&workspace, options ? options : &(kt_analysis_options){0}, *analysis);
    kt_workspace_free(&workspace);
    if (status != KT_OK) {
        kt_analysis_destroy(*analysis);
        *analysis = NULL;
    }
    return status;
}

void kt_analysis_destroy(kt_analysis *analysis)
{
    if (!analysis)
        return;
    const kt_allocator *allocator = analysis->arena.allocator;
    kt_arena_free(&analysis->arena);
    kt_free(allocator, analysis);
}

const char *kt_short_name(const kt_analysis *analysis, uint32_t string)
{
    const char *shortened = analysis->index->short_names[string];
    return shortened ? shortened : kt_string(&analysis->trace->tables, string);
}

uint32_t kt_frame_of(const kt_analysis *analysis, const kt_event *event)
{
    return kt_find_launching_frame(analysis->trace, &analysis->frames, analysis->index->has_links, event);
}
