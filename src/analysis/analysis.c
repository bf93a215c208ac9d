#include "analysis/study.h"

static kt_status run_passes(kt_study *study)
{
    if (setjmp(study->workspace.escape))
        return kt_fail_memory();
    study->analysis->index = kt_keep(study, 1, sizeof *study->analysis->index);
    kt_study_threads(study);
    KT_TRY(kt_study_selection(study));
    kt_study_devices(study);
    kt_study_counters(study);
    kt_study_memory(study);
    kt_study_operations(study);
    kt_study_rollups(study);
    kt_study_scopes(study);
    kt_study_frames(study);
    kt_study_pace(study);
    kt_study_steady_state(study);
    kt_study_slow_frames(study);
    kt_study_idle(study);
    kt_finish_scopes(study);
    kt_study_bottleneck(study);
    kt_study_totals(study);
    kt_study_findings(study);
    kt_study_trust(study);
    kt_study_verdict(study);
    return KT_OK;
}

kt_status kt_analyse(const kt_trace *trace, const kt_analysis_options *options, kt_analysis **analysis)
{
    const kt_allocator *allocator = trace->gpu.allocator;
    *analysis = KT_NEW(allocator, kt_analysis);
    if (!*analysis)
        return kt_fail_memory();
    **analysis = (kt_analysis){.trace = trace, .arena.allocator = allocator};

    kt_study study = {.trace = trace, .tables = &trace->tables, .analysis = *analysis};
    if (options)
        study.options = *options;
    kt_workspace_init(&study.workspace, allocator);
    study.scratch = &study.workspace.allocator;
    study.stalls.allocator = study.findings.allocator = study.notes.allocator = study.scratch;

    kt_status status = run_passes(&study);
    kt_workspace_free(&study.workspace);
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

const kt_operation_summary *kt_operation_of(const kt_analysis *analysis, const kt_event *event)
{
    uint32_t row = analysis->index->rows[event - analysis->trace->gpu.items];
    return row < analysis->operations.count ? &analysis->operations.items[row] : NULL;
}

const char *kt_short_name(const kt_analysis *analysis, uint32_t string)
{
    const char *shortened = analysis->index->short_names[string];
    return shortened ? shortened : kt_string(&analysis->trace->tables, string);
}
