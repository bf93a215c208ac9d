#include "report/comparison.h"

#include "base/os/format.h"
#include "report/quantities.h"
#include "report/table.h"

#include <math.h>

static const char *const metric_labels[KT_METRIC_COUNT] = {"time",     "p99",   "peak memory",
                                                           "launches", "syncs", "allocations"};

static kt_quantity format_amount(double amount, kt_metric metric)
{
    if (isnan(amount) || metric >= KT_METRIC_LAUNCHES)
        return amount == floor(amount) ? kt_format_count(kt_round(amount)) : kt_format_real(amount);
    return metric == KT_METRIC_MEMORY ? kt_format_bytes(kt_round(amount)) : kt_format_time(kt_round(amount));
}

static kt_quantity format_percent(double difference, double base)
{
    kt_quantity text = {"n/a"};
    double percent = 100 * difference / base;
    if (fabs(percent) < 0.05)
        return (kt_quantity){"0.0%"};
    if (isfinite(percent))
        kt_format(text.text, sizeof text.text, "%+.*f%%", fabs(percent) < 99.95, percent);
    return text;
}

static void put_change_cells(kt_table *table, const kt_change *change, kt_metric metric)
{
    static const kt_style styles[] = {KT_WARNING, KT_PLAIN, KT_GOOD, KT_BAD, KT_WARNING, KT_WARNING};
    bool is_compared = change->verdict < KT_VERDICT_APPEARED;
    char text[80];
    kt_cell(table, change->verdict == KT_VERDICT_APPEARED ? "" : format_amount(change->base, metric).text);
    kt_cell(table, change->verdict == KT_VERDICT_VANISHED ? "" : format_amount(change->newer, metric).text);
    kt_cell(table, is_compared ? format_percent(change->newer - change->base, change->base).text : "");
    kt_format(text, sizeof text, "%s to %s", format_percent(change->low, change->base).text,
              format_percent(change->high, change->base).text);
    kt_cell(table, is_compared && change->high > change->low && change->base > 0 ? text : "");
    const char *verdict = kt_verdict_name(change->verdict);
    if (metric >= KT_METRIC_MEMORY && (change->verdict == KT_VERDICT_SLOWER || change->verdict == KT_VERDICT_FASTER))
        verdict = change->verdict == KT_VERDICT_SLOWER ? "more" : metric == KT_METRIC_MEMORY ? "less" : "fewer";
    kt_cell_styled(table, styles[change->verdict], verdict);
}

static void put_headline(const kt_comparison *comparison, kt_document *document)
{
    static const char *const openings[] = {"No regression.", "Unclear.", "Regression."};
    static const kt_style styles[] = {KT_GOOD, KT_WARNING, KT_BAD};
    const kt_change *gate = &comparison->gate;
    kt_metric metric = comparison->options.gate;
    char subject[96];
    kt_format(subject, sizeof subject, "%s%s%s%s", metric_labels[metric],
              comparison->is_of_studies      ? " of the scenarios"
              : kt_gates_on_rows(comparison) ? " of what the filter names"
                                             : "",
              metric == KT_METRIC_MEMORY || comparison->is_of_studies ? ""
              : comparison->noun                                      ? " for each "
                                                                      : " for the whole run",
              metric != KT_METRIC_MEMORY && comparison->noun ? comparison->noun : "");
    kt_paragraph(document, styles[comparison->result], "%s The %s went from %s to %s (%s).",
                 openings[comparison->result], subject, format_amount(gate->base, metric).text,
                 format_amount(gate->newer, metric).text,
                 gate->base > 0 ? format_percent(gate->newer - gate->base, gate->base).text : "from nothing");
    if (comparison->result == KT_GATE_FAILED && gate->verdict != KT_VERDICT_SLOWER)
        kt_paragraph(document, KT_PLAIN, "One of them is slower by itself, which fails the gate.");
}

static void put_leading_part(const kt_comparison *comparison, kt_document *document)
{
    static const char *const busy[] = {"kernels", "copies that no compute hides",
                                       "communication that no compute hides"};
    kt_verdict verdict = comparison->metrics[KT_METRIC_TIME].verdict;
    size_t leader = kt_leading_part(comparison);
    if (leader == KT_PART_COUNT || (verdict != KT_VERDICT_SLOWER && verdict != KT_VERDICT_FASTER))
        return;
    double idle_ns = 0;
    double busy_ns = 0;
    for (size_t part = 0; part < KT_PART_COUNT; part++)
        *(kt_is_idle_part(part) ? &idle_ns : &busy_ns) += kt_part_moved(comparison, part);
    kt_paragraph(document, KT_PLAIN, "Busy time moved by %s%s and idle time by %s%s. The largest part, %s, is in %s%s.",
                 busy_ns > 0 ? "+" : "", kt_format_time(kt_round(busy_ns)).text, idle_ns > 0 ? "+" : "",
                 kt_format_time(kt_round(idle_ns)).text,
                 kt_format_time(kt_round(fabs(kt_part_moved(comparison, leader)))).text,
                 kt_is_idle_part(leader) ? "idle time from " : "",
                 kt_is_idle_part(leader) ? kt_cause_label((kt_cause)(leader - KT_COUNT(busy))) : busy[leader]);
}

static const kt_column columns[] = {
    {"Name", KT_WORDS, 0},    {"Base", KT_NUMBER, 0},         {"New", KT_NUMBER, 0},
    {"Change", KT_NUMBER, 0}, {"95% interval", KT_NUMBER, 0}, {"Verdict", KT_WORDS, 0},
};

static void put_metrics(const kt_comparison *comparison, kt_document *document)
{
    if (comparison->is_of_studies)
        return;
    kt_heading(document, "For %s %s", comparison->noun ? "each" : "the whole",
               comparison->noun ? comparison->noun : "run");
    kt_table table = KT_TABLE(document, columns);
    for (kt_metric metric = 0; metric < KT_METRIC_COUNT; metric++) {
        const kt_change *change = &comparison->metrics[metric];
        if (metric == comparison->options.gate || (change->base + change->newer > 0 && !isnan(change->low))) {
            kt_cell(&table, metric_labels[metric]);
            put_change_cells(&table, change, metric);
        }
    }
    kt_table_end(&table);
}

static void put_name(kt_table *table, const kt_compared *row)
{
    const kt_measure *measure = kt_compared_measure(row);
    const kt_measure *base = row->measures[KT_BASE];
    char name[256];
    if (measure->shapes)
        kt_format(name, sizeof name, "%.120s %.120s", measure->short_name, measure->shapes);
    else if (base && strcmp(base->short_name, measure->short_name) != 0)
        kt_format(name, sizeof name, "%.120s, was %.120s", measure->short_name, base->short_name);
    else
        name[0] = '\0';
    kt_cell(table, name[0] ? name : measure->short_name);
}

static void put_table(const kt_comparison *comparison, size_t top, kt_compared_table wanted, kt_document *document)
{
    static const char *const titles[] = {"Operators", "Operations", "Scopes"};
    const kt_compared_rows *rows = kt_rows_of(comparison, wanted);
    size_t count = 0;
    kt_table table = KT_TABLE(document, columns);
    KT_EACH(row, rows) {
        bool fails_gate = kt_gates_on_rows(comparison) && rows == &comparison->rows &&
                          (row->change.verdict == KT_VERDICT_SLOWER || row->change.verdict == KT_VERDICT_VANISHED);
        if (kt_table_of(kt_compared_measure(row)) != wanted || (count++ >= top && !fails_gate))
            continue;
        put_name(&table, row);
        put_change_cells(&table, &row->change, KT_METRIC_TIME);
    }
    if (count)
        kt_heading(document, "%s, by time lost or gained", comparison->is_of_studies ? "Scenarios" : titles[wanted]);
    kt_table_end(&table);
    if (count > top)
        kt_paragraph(document, KT_FAINT, "There are %zu in all; --top lists more.", count);
}

static bool have_names_changed(const kt_comparison *comparison)
{
    KT_EACH(row, &comparison->rows) {
        const kt_measure *base = row->measures[KT_BASE];
        const kt_measure *newer = row->measures[KT_NEWER];
        if (kt_table_of(kt_compared_measure(row)) != KT_COMPARED_SCOPES &&
            (!base || !newer || strcmp(base->name, newer->name) != 0))
            return true;
    }
    return false;
}

static void put_trust(const kt_comparison *comparison, kt_document *document)
{
    size_t appeared = 0;
    size_t vanished = 0;
    KT_EACH(row, &comparison->rows) {
        appeared += row->change.verdict == KT_VERDICT_APPEARED;
        vanished += row->change.verdict == KT_VERDICT_VANISHED;
    }
    kt_heading(document, "Trust");
    char frames[192] = "";
    if (comparison->noun)
        kt_format(frames, sizeof frames, ", with %zu and %zu %ss (%.*s)", comparison->frame_counts[KT_BASE],
                  comparison->frame_counts[KT_NEWER], comparison->noun,
                  (int)kt_utf8_prefix(comparison->series, KT_SHORT_NAME_LIMIT), comparison->series);
    kt_paragraph(document, KT_PLAIN, "%zu run%s against %zu%s. Names that appeared: %zu; that vanished: %zu.",
                 comparison->run_counts[KT_BASE], kt_plural((int64_t)comparison->run_counts[KT_BASE]),
                 comparison->run_counts[KT_NEWER], frames, appeared, vanished);
    if (isfinite(comparison->gate.detectable))
        kt_paragraph(document, KT_PLAIN,
                     "With a threshold of %g%%, the smallest slowdown that this could detect is %.1f%%.",
                     100 * comparison->options.threshold, 100 * comparison->gate.detectable);
    if (comparison->run_counts[KT_BASE] == 1 || comparison->run_counts[KT_NEWER] == 1)
        kt_paragraph(document, KT_PLAIN, "One run a side cannot show run-to-run noise; folders of repeated runs can.");
    KT_EACH(warning, &comparison->warnings)
        if (document->is_markdown)
            kt_item(document, KT_WARNING, "Warning:", "%s", *warning);
}

void kt_write_comparison(const kt_comparison *comparison, size_t top, kt_document *document)
{
    if (comparison->result == KT_GATE_NOTHING) {
        kt_paragraph(document, KT_BAD, "Cannot compare. %s", comparison->problem);
    } else {
        put_headline(comparison, document);
        put_leading_part(comparison, document);
        put_metrics(comparison, document);
    }
    if (comparison->options.filter || have_names_changed(comparison))
        put_table(comparison, top, KT_COMPARED_OPERATORS, document);
    put_table(comparison, top, KT_COMPARED_OPERATIONS, document);
    put_table(comparison, top, KT_COMPARED_SCOPES, document);
    if (comparison->result != KT_GATE_NOTHING)
        put_trust(comparison, document);
    kt_document_close(document);
}
