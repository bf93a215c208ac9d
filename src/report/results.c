/* The analysis in the public structs, whose layout must hold while the analysis's own changes. */
#include "report/quantities.h"
#include "report/report.h"

#include <math.h>

static const kt_report_evidence *publish_evidence(kt_arena *arena, const kt_evidence *evidence)
{
    kt_report_evidence *made = kt_arena_allocate(arena, sizeof *made);
    if (!made)
        return NULL;
    if (evidence->unit == KT_UNIT_TEXT) {
        *made = (kt_report_evidence){evidence->key, evidence->text, NAN};
        return made;
    }
    made->key = evidence->key;
    made->text = kt_arena_format(arena, "%s", kt_format_evidence(evidence).text);
    made->value = kt_is_whole_number(evidence->unit) ? (double)evidence->integer : evidence->real;
    return made->text ? made : NULL;
}

static const kt_report_finding *publish_finding(kt_report *report, const kt_finding *finding)
{
    kt_report_finding *made = kt_arena_allocate(&report->arena, sizeof *made);
    const kt_report_evidence **evidence = kt_allocate_pointers(&report->arena, finding->evidence.count);
    if (!made || !evidence)
        return NULL;
    for (size_t i = 0; i < finding->evidence.count; i++)
        if (!(evidence[i] = publish_evidence(&report->arena, &finding->evidence.items[i])))
            return NULL;
    *made = (kt_report_finding){
        .id = finding->id,
        .severity = kt_severity_name(finding->severity),
        .device = finding->device == KT_NONE ? NULL : report->analysis->trace->devices.items[finding->device].name,
        .recoverable_ns = finding->recoverable_ns,
        .summary = finding->summary,
        .advice = finding->advice,
        .responsible = finding->responsible,
        .evidence = evidence,
        .evidence_count = finding->evidence.count,
        .file = finding->source.file,
        .function = finding->source.function,
        .line = finding->source.line,
    };
    return made;
}

static kt_report_entry entry_of(const char *name, kt_event_kind kind, const kt_distribution *time,
                                const kt_efficiency *efficiency)
{
    return (kt_report_entry){
        .name = name,
        .kind = kt_event_kind_name(kind),
        .count = time->count,
        .gpu_ns = time->total_ns,
        .host_ns = KT_ABSENT,
        .mean_ns = time->mean_ns,
        .min_ns = time->min_ns,
        .p50_ns = time->p50_ns,
        .p95_ns = time->p95_ns,
        .p99_ns = time->p99_ns,
        .max_ns = time->max_ns,
        .bytes_per_second = efficiency->bytes_per_second,
        .operations_per_second = efficiency->operations_per_second,
        .bandwidth_utilisation = efficiency->bandwidth_utilisation,
        .compute_efficiency = efficiency->compute_efficiency,
        .groups = efficiency->groups,
        .group_size = efficiency->group_size,
        .occupancy = efficiency->occupancy,
        .workgroup_utilisation = efficiency->workgroup_utilisation,
        .pool_hit_rate = efficiency->pool_hit_rate,
    };
}

static kt_report_entry scope_entry(const kt_scope_node *node, const kt_report_entry *parent)
{
    kt_report_entry entry = entry_of(node->name, node->kind, &node->time, &node->efficiency);
    entry.parent = parent;
    entry.count = node->count;
    entry.gpu_ns = node->gpu_ns;
    entry.host_ns = node->cpu_ns;
    return entry;
}

static kt_report_entry sample_entry(const kt_operation_summary *row)
{
    kt_report_entry entry = entry_of(row->name, row->kind, &row->time, &row->efficiency);
    entry.gpu_ns = KT_ABSENT;
    entry.host_ns = row->time.total_ns;
    entry.type = row->family;
    return entry;
}

static bool publish_entries(kt_report *report)
{
    const kt_analysis *analysis = report->analysis;
    kt_report_results *results = &report->results;
    size_t most = analysis->scopes.count + analysis->operations.count + analysis->calls.count;
    kt_report_entry *entries = kt_arena_allocate(&report->arena, (most + 1) * sizeof *entries);
    const kt_report_entry **pointers = kt_allocate_pointers(&report->arena, most);
    if (!entries || !pointers)
        return false;
    size_t count = 0;
    KT_EACH(node, &analysis->scopes)
        entries[count++] = scope_entry(node, node->parent ? &entries[node->parent - analysis->scopes.items] : NULL);
    KT_EACH(row, &analysis->operations)
        entries[count++] = entry_of(row->name, row->kind, &row->time, &row->efficiency);
    KT_EACH(row, &analysis->calls)
        if (row->kind == KT_EVENT_EXTERNAL)
            entries[count++] = sample_entry(row);
    for (size_t i = 0; i < count; i++)
        pointers[i] = &entries[i];
    results->scopes = pointers;
    results->operations = results->scopes + results->scope_count;
    results->samples = results->operations + results->operation_count;
    results->sample_count = count - results->scope_count - results->operation_count;
    return true;
}

kt_status kt_gather_results(kt_report *report)
{
    const kt_analysis *analysis = report->analysis;
    const kt_report_finding **findings = kt_allocate_pointers(&report->arena, analysis->findings.count);
    if (!findings)
        return kt_fail_memory();
    for (size_t i = 0; i < analysis->findings.count; i++)
        if (!(findings[i] = publish_finding(report, &analysis->findings.items[i])))
            return kt_fail_memory();
    report->results = (kt_report_results){
        .verdict = analysis->verdict,
        .is_complete = analysis->trust.is_complete,
        .gpu_ns = analysis->totals.gpu_ns,
        .host_ns = analysis->totals.host_ns,
        .gpu_utilisation = analysis->totals.gpu_utilisation,
        .bandwidth_utilisation = analysis->totals.bandwidth_utilisation,
        .compute_efficiency = analysis->totals.compute_efficiency,
        .pool_efficiency = analysis->totals.pool_efficiency,
        .findings = findings,
        .finding_count = analysis->findings.count,
        .operation_count = analysis->operations.count,
        .scope_count = analysis->scopes.count,
    };
    return publish_entries(report) ? KT_OK : kt_fail_memory();
}
