#include "analysis/stages.h"

#include "analysis/summary/accounts.h"
#include "analysis/summary/passes.h"

struct kt_analysis_index {
    const char *const *short_names; /* for each string, or null */
    bool has_links;
};

kt_status kt_analyse_part(kt_part *part, const kt_trace *shard, bool is_outside, const kt_analysis_options *options)
{
    const kt_allocator *allocator = shard->gpu.allocator;
    *part = (kt_part){.arena.allocator = allocator, .trace = shard};
    kt_workspace *workspace = &part->workspace;
    kt_workspace_init(workspace, allocator);
    workspace->kept = &part->arena;
    if (is_outside)
        return KT_OK;
    if (setjmp(workspace->escape))
        return kt_fail_memory();

    const kt_model *model = part->model = kt_build_model(workspace, shard);
    const kt_timeline *timeline = kt_build_timeline(workspace, model, options);
    if (!timeline)
        return KT_ERROR_ARGUMENT;
    kt_summary *summary = kt_summarise(workspace, model, timeline, options);
    const kt_graph *graph = kt_build_graph(workspace, model, timeline);
    part->idle = kt_explain_idle(workspace, summary, graph);
    kt_set_scope_idle(summary, part->idle->scope_ns);
    kt_code_finder *code = kt_open_code_finder(workspace, summary, graph);
    kt_charge_stacks(summary, code, part->idle);
    part->diagnosis = kt_make_diagnosis(workspace, summary, graph, part->idle, code);
    part->summary = summary;
    return KT_OK;
}

void kt_part_free(kt_part *part)
{
    kt_workspace_free(&part->workspace);
    kt_arena_free(&part->arena);
}

void kt_whole_init(kt_whole *whole, kt_analysis *analysis, const kt_analysis_options *options)
{
    *whole = (kt_whole){.analysis = analysis, .options = options};
    kt_workspace_init(&whole->workspace, analysis->arena.allocator);
    whole->workspace.kept = &analysis->arena;
    whole->levels = kt_open_levels(&whole->workspace, analysis->trace, options);
    whole->timeline = (kt_merged_timeline){&whole->workspace, analysis->trace, .options = options};
}

void kt_whole_free(kt_whole *whole)
{
    kt_workspace_free(&whole->workspace);
}

static void merge_results(kt_whole *whole, const kt_part *part)
{
    const kt_timeline *timeline = part->summary->timeline;
    kt_merge_timeline(&whole->timeline, timeline);
    for (size_t i = 0; i < timeline->devices.count; i++)
        kt_merge_idle(&whole->timeline, timeline->devices.items[i].summary.device, part->idle->devices[i].whole_ns,
                      part->idle->devices[i].steady_ns);
    if (!whole->summary)
        whole->summary = kt_open_summary(&whole->workspace, whole->analysis->trace, whole->options);
    kt_merge_summary(whole->summary, part->summary);
    kt_merge_accounts(whole->summary, part->summary, &whole->timeline.frames);
    kt_tally_trust(&whole->workspace, &whole->trust, part->summary);
    kt_merge_diagnosis(&whole->workspace, &whole->diagnosis, part->diagnosis);
}

kt_status kt_merge_part(kt_whole *whole, const kt_part *part)
{
    if (setjmp(whole->workspace.escape))
        return kt_fail_memory();
    kt_add_levels(&whole->levels, part->trace, part->model);
    kt_tally_marks(&whole->workspace, &whole->trust, part->trace);
    if (part->summary)
        merge_results(whole, part);
    return KT_OK;
}

#define SHARE(to, from) ((to).items = (from).items, (to).count = (from).count)

static void take_summary(kt_analysis *analysis, const kt_summary *summary)
{
    SHARE(analysis->operations, summary->operations);
    SHARE(analysis->calls, summary->calls);
    SHARE(analysis->families, summary->families);
    SHARE(analysis->operators, summary->operators);
    SHARE(analysis->modules, summary->modules);
    SHARE(analysis->collectives, summary->collectives);
    analysis->arithmetic = summary->arithmetic;
    analysis->phases = summary->phases;
    SHARE(analysis->scopes, summary->scopes);
    analysis->lines = summary->lines;
    analysis->frames.differences = summary->differences;
    analysis->bottleneck = summary->bottleneck;
    analysis->totals = summary->totals;
    analysis->index->short_names = summary->short_names;
}

kt_status kt_publish_whole(kt_whole *whole)
{
    kt_workspace *workspace = &whole->workspace;
    kt_analysis *analysis = whole->analysis;
    if (setjmp(workspace->escape))
        return kt_fail_memory();
    analysis->is_narrowed = whole->options->from_ns || whole->options->to_ns || whole->options->within;
    analysis->index = kt_keep(workspace, 1, sizeof *analysis->index);
    analysis->index->has_links = whole->timeline.has_links;
    kt_publish_timeline(&whole->timeline, analysis);
    kt_publish_levels(&whole->levels, analysis);
    kt_publish_summary(whole->summary, &analysis->devices);
    take_summary(analysis, whole->summary);
    kt_publish_accounts(whole->summary, analysis);
    kt_publish_drawing(whole->summary, &analysis->graphics);
    analysis->trust = kt_assess_trust(workspace, &whole->trust, analysis);
    kt_conclude(workspace, &whole->diagnosis, analysis);
    return KT_OK;
}

const char *kt_short_name(const kt_analysis *analysis, uint32_t string)
{
    const char *shortened = analysis->index->short_names[string];
    return shortened ? shortened : kt_string(&analysis->trace->tables, string);
}

uint32_t kt_frame_of(const kt_analysis *analysis, const kt_trace *shard, const kt_event *event)
{
    return kt_find_launching_frame(shard, &analysis->frames.totals, analysis->index->has_links, event);
}
