/* kt_bottleneck_analysis, which owns all that it points to. */
#include "report/report.h"
#include "report/sections/sections.h"

typedef struct owner {
    kt_bottleneck_analysis value; /* first, so that the two have one address */
    kt_arena arena;
    bool has_failed;
} owner;

static void *keep(owner *into, const void *bytes, size_t size)
{
    void *copy = kt_arena_copy(&into->arena, bytes, size);
    into->has_failed |= !copy;
    return copy;
}

static const char *keep_text(owner *into, const char *text)
{
    return text ? keep(into, text, strlen(text)) : NULL;
}

/* Sets *count to 0 on failure, so that the caller's loop does nothing. */
static void *new_list(owner *into, size_t *count)
{
    void *list = kt_allocate_pointers(&into->arena, *count);
    into->has_failed |= !list;
    *count = list ? *count : 0;
    return list;
}

static const kt_time_share *keep_share(owner *into, kt_time_share share)
{
    share.type = keep_text(into, share.type);
    return keep(into, &share, sizeof share);
}

static const kt_variable_operation *keep_operation(owner *into, kt_variable_operation operation)
{
    operation.type = keep_text(into, operation.type);
    operation.name = keep_text(into, operation.name);
    return keep(into, &operation, sizeof operation);
}

static const kt_report_finding *keep_finding(owner *into, kt_report_finding finding)
{
    const char **texts[] = {&finding.id,     &finding.severity,    &finding.device, &finding.summary,
                            &finding.advice, &finding.responsible, &finding.file,   &finding.function};
    for (size_t i = 0; i < KT_COUNT(texts); i++)
        *texts[i] = keep_text(into, *texts[i]);
    const kt_report_evidence **list = new_list(into, &finding.evidence_count);
    for (size_t i = 0; i < finding.evidence_count; i++) {
        kt_report_evidence evidence = *finding.evidence[i];
        evidence.key = keep_text(into, evidence.key);
        evidence.text = keep_text(into, evidence.text);
        list[i] = keep(into, &evidence, sizeof evidence);
    }
    finding.evidence = list;
    return keep(into, &finding, sizeof finding);
}

/* Copies what the value still borrows, apart from the two lists that its maker has filled in, and hands it out. */
static kt_status hand_out(owner *made, kt_bottleneck_analysis **analysis)
{
    kt_bottleneck_analysis *value = &made->value;
    const kt_report_finding **suggestions = new_list(made, &value->suggestion_count);
    for (size_t i = 0; i < value->suggestion_count; i++)
        suggestions[i] = keep_finding(made, *value->suggestions[i]);
    value->suggestions = suggestions;
    value->primary_bottleneck = keep_text(made, value->primary_bottleneck);
    if (made->has_failed) {
        kt_bottleneck_analysis_destroy(value);
        return kt_fail_memory();
    }
    *analysis = value;
    return KT_OK;
}

static kt_status begin(const void *source, kt_bottleneck_analysis **analysis, owner **made)
{
    if (analysis)
        *analysis = NULL;
    if (!source || !analysis)
        return kt_fail(KT_ERROR_ARGUMENT, "a bottleneck analysis needs something to be made from and a place to go");
    *made = KT_NEW(NULL, owner);
    return *made ? KT_OK : kt_fail_memory();
}

kt_status kt_bottleneck_analysis_create(const kt_report *report, kt_bottleneck_analysis **analysis)
{
    owner *made;
    KT_TRY(begin(report, analysis, &made));
    const kt_bottleneck_summary *summary = &report->analysis->bottleneck;
    kt_bottleneck_analysis *value = &made->value;
    *value = (kt_bottleneck_analysis){
        .primary_bottleneck = summary->primary,
        .total_runtime_ns = summary->total_runtime_ns,
        .type_count = summary->distribution.count,
        .high_variance_count = summary->high_variance.count,
        .suggestions = report->results.findings,
        .suggestion_count = report->results.finding_count,
    };
    const kt_time_share **shares = new_list(made, &value->type_count);
    for (size_t i = 0; i < value->type_count; i++) {
        const kt_type_share *share = &summary->distribution.items[i];
        shares[i] = keep_share(made, (kt_time_share){share->type, share->time_ns, share->percent});
    }
    const kt_variable_operation **operations = new_list(made, &value->high_variance_count);
    for (size_t i = 0; i < value->high_variance_count; i++) {
        const kt_variance *row = &summary->high_variance.items[i];
        operations[i] = keep_operation(
            made, (kt_variable_operation){row->type, row->name, row->count, row->spread, row->robust_spread});
    }
    value->time_distribution = shares;
    value->high_variance_operations = operations;
    return hand_out(made, analysis);
}

kt_status kt_bottleneck_analysis_copy(const kt_bottleneck_analysis *analysis, kt_bottleneck_analysis **copy)
{
    owner *made;
    KT_TRY(begin(analysis, copy, &made));
    kt_bottleneck_analysis *value = &made->value;
    *value = *analysis;
    const kt_time_share **shares = new_list(made, &value->type_count);
    for (size_t i = 0; i < value->type_count; i++)
        shares[i] = keep_share(made, *analysis->time_distribution[i]);
    const kt_variable_operation **operations = new_list(made, &value->high_variance_count);
    for (size_t i = 0; i < value->high_variance_count; i++)
        operations[i] = keep_operation(made, *analysis->high_variance_operations[i]);
    value->time_distribution = shares;
    value->high_variance_operations = operations;
    return hand_out(made, copy);
}

void kt_bottleneck_analysis_destroy(kt_bottleneck_analysis *analysis)
{
    if (!analysis)
        return;
    kt_arena_free(&((owner *)analysis)->arena);
    kt_free(NULL, analysis);
}

static void show_tables(kt_document *document, const kt_bottleneck_analysis *analysis)
{
    kt_heading(document, "Total runtime: %s. Primary bottleneck: %s.", kt_format_time(analysis->total_runtime_ns).text,
               analysis->primary_bottleneck ? analysis->primary_bottleneck : "none");
    kt_table table = kt_time_share_table(document);
    for (size_t i = 0; i < analysis->type_count; i++)
        kt_add_time_share(&table, analysis->time_distribution[i]);
    kt_table_end(&table);

    if (analysis->high_variance_count)
        kt_heading(document, "High variance");
    table = kt_variance_table(document);
    for (size_t i = 0; i < analysis->high_variance_count; i++)
        kt_add_variance(&table, analysis->high_variance_operations[i]);
    kt_table_end(&table);
}

static void show_suggestions(kt_document *document, const kt_bottleneck_analysis *analysis)
{
    for (size_t i = 0; i < analysis->suggestion_count; i++) {
        const kt_report_finding *finding = analysis->suggestions[i];
        kt_heading(document, "Suggestion %zu: %s (%s)", i + 1, finding->id, finding->severity);
        kt_paragraph(document, KT_PLAIN, "%s", finding->summary);
        kt_item(document, KT_PLAIN, "Fix:", "%s", finding->advice);
        if (finding->recoverable_ns > 0)
            kt_item(document, KT_PLAIN, "Predicted saving:", "%s", kt_format_time(finding->recoverable_ns).text);
    }
}

kt_status kt_bottleneck_analysis_print(const kt_bottleneck_analysis *analysis, FILE *file)
{
    if (!analysis || !file)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_bottleneck_analysis_print needs an analysis and a file");
    kt_buffer out = {.file = file};
    kt_document document = {.out = &out};
    show_tables(&document, analysis);
    show_suggestions(&document, analysis);
    kt_document_close(&document);
    kt_status status = kt_buffer_finish(&out);
    kt_buffer_free(&out);
    return status;
}
