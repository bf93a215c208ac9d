#include "analysis/draft.h"

static kt_status run_passes(kt_draft *draft)
{
    if (setjmp(draft->workspace.escape))
        return kt_fail_memory();
    draft->analysis->index = kt_keep(draft, 1, sizeof *draft->analysis->index);
    kt_analyse_threads(draft);
    KT_TRY(kt_analyse_selection(draft));
    kt_analyse_devices(draft);
    kt_analyse_counters(draft);
    kt_analyse_memory(draft);
    kt_analyse_operations(draft);
    kt_analyse_rollups(draft);
    kt_analyse_scopes(draft);
    kt_analyse_frames(draft);
    kt_analyse_pace(draft);
    kt_analyse_steady_state(draft);
    kt_analyse_slow_frames(draft);
    kt_analyse_idle(draft);
    kt_finish_scopes(draft);
    kt_analyse_bottleneck(draft);
    kt_analyse_totals(draft);
    kt_analyse_findings(draft);
    kt_analyse_trust(draft);
    kt_analyse_verdict(draft);
    return KT_OK;
}

kt_status kt_analyse(const kt_trace *trace, const kt_analysis_options *options, kt_analysis **analysis)
{
    const kt_allocator *allocator = trace->gpu.allocator;
    *analysis = KT_NEW(allocator, kt_analysis);
    if (!*analysis)
        return kt_fail_memory();
    **analysis = (kt_analysis){.trace = trace, .arena.allocator = allocator};

    kt_draft draft = {.trace = trace, .tables = &trace->tables, .analysis = *analysis};
    if (options)
        draft.options = *options;
    kt_workspace_init(&draft.workspace, allocator);
    draft.scratch = &draft.workspace.allocator;
    draft.stalls.allocator = draft.findings.allocator = draft.notes.allocator = draft.scratch;

    kt_status status = run_passes(&draft);
    kt_workspace_free(&draft.workspace);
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
