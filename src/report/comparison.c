#include "report/comparison.h"

#include "base/json_writer.h"
#include "base/os/format.h"
#include "report/quantities.h"
#include "report/table.h"

#include <math.h>

static const char *const metric_labels[KT_METRIC_COUNT] = {"time",     "p99",   "peak memory",
                                                           "launches", "syncs", "allocations"};
static const char *const result_names[] = {"passed", "unclear", "failed", "nothing_to_compare"};

static const char *part_name(size_t part)
{
    static const char *const busy[] = {"compute", "exposed_copy", "exposed_communication"};
    return part < KT_COUNT(busy) ? busy[part] : kt_cause_name((kt_cause)(part - KT_COUNT(busy)));
}

static bool is_idle_part(size_t part)
{
    return part >= KT_PART_COUNT - KT_CAUSE_COUNT;
}

static double moved(const kt_comparison *comparison, size_t part)
{
    return comparison->parts[KT_NEWER][part] - comparison->parts[KT_BASE][part];
}

/* The part that moved most in the direction of the whole; KT_PART_COUNT if none did. */
static size_t leading_part(const kt_comparison *comparison)
{
    const kt_change *time = &comparison->metrics[KT_METRIC_TIME];
    size_t leader = KT_PART_COUNT;
    double most = 0;
    for (size_t part = 0; part < KT_PART_COUNT; part++) {
        double along = moved(comparison, part) * (time->newer - time->base);
        leader = along > most ? part : leader;
        most = along > most ? along : most;
    }
    return leader;
}

static bool is_one_run_a_side(const kt_comparison *comparison)
{
    return comparison->run_counts[KT_BASE] == 1 || comparison->run_counts[KT_NEWER] == 1;
}

/* JSON */

static void put_change(kt_json *json, const kt_change *change)
{
    kt_json_real(json, "base", change->base);
    kt_json_real(json, "new", change->newer);
    kt_json_real(json, "difference", change->newer - change->base);
    kt_json_real(json, "change", change->newer / change->base - 1);
    kt_json_real(json, "change_low", change->low / change->base);
    kt_json_real(json, "change_high", change->high / change->base);
    kt_json_real(json, "detectable_change", change->detectable);
    kt_json_text(json, "verdict", kt_verdict_name(change->verdict));
}

static void put_rows(kt_json *json, const kt_comparison *comparison, const char *key, bool of_operations)
{
    kt_json_open_array(json, key);
    KT_EACH(row, &comparison->rows) {
        const kt_measure *measure = kt_compared_measure(row);
        if (kt_is_operation(measure->kind) != of_operations)
            continue;
        kt_json_open_object(json, NULL);
        kt_json_text(json, "name", measure->name);
        kt_json_text(json, "base_name", row->measures[KT_BASE] ? row->measures[KT_BASE]->name : NULL);
        kt_json_text(json, "kind", kt_event_kind_name(measure->kind));
        put_change(json, &row->change);
        kt_json_close_object(json);
    }
    kt_json_close_array(json);
}

static void put_parts(kt_json *json, const kt_comparison *comparison)
{
    kt_json_open_array(json, "parts");
    for (size_t part = 0; part < KT_PART_COUNT; part++) {
        if (!(comparison->parts[KT_BASE][part] + comparison->parts[KT_NEWER][part] > 0))
            continue;
        kt_json_open_object(json, NULL);
        kt_json_text(json, "name", part_name(part));
        kt_json_bool(json, "idle", is_idle_part(part));
        kt_json_real(json, "base", comparison->parts[KT_BASE][part]);
        kt_json_real(json, "new", comparison->parts[KT_NEWER][part]);
        kt_json_close_object(json);
    }
    kt_json_close_array(json);
    size_t leader = leading_part(comparison);
    kt_json_text(json, "leading_part", leader < KT_PART_COUNT ? part_name(leader) : NULL);
}

void kt_write_comparison_json(const kt_comparison *comparison, kt_buffer *out)
{
    kt_json json = {.out = out, .indent_depth = 2};
    kt_json_open_object(&json, NULL);
    kt_json_integer(&json, "schema", 1);
    kt_json_text(&json, "result", result_names[comparison->result]);
    kt_json_text(&json, "problem", comparison->problem);
    kt_json_text(&json, "per", comparison->noun ? comparison->noun : "run");
    kt_json_real(&json, "threshold", comparison->options.threshold);
    kt_json_integer(&json, "base_runs", (int64_t)comparison->run_counts[KT_BASE]);
    kt_json_integer(&json, "new_runs", (int64_t)comparison->run_counts[KT_NEWER]);
    kt_json_open_object(&json, "gate");
    kt_json_text(&json, "metric", kt_metric_names[comparison->options.gate]);
    kt_json_text(&json, "filter", comparison->options.filter);
    put_change(&json, &comparison->gate);
    kt_json_close_object(&json);
    kt_json_open_object(&json, "metrics");
    for (size_t metric = 0; metric < KT_METRIC_COUNT; metric++) {
        kt_json_open_object(&json, kt_metric_names[metric]);
        put_change(&json, &comparison->metrics[metric]);
        kt_json_close_object(&json);
    }
    kt_json_close_object(&json);
    put_parts(&json, comparison);
    put_rows(&json, comparison, "operations", true);
    put_rows(&json, comparison, "scopes", false);
    kt_json_open_array(&json, "warnings");
    KT_EACH(warning, &comparison->warnings)
        kt_json_text(&json, NULL, *warning);
    kt_json_close_array(&json);
    kt_json_close_object(&json);
}

/* Text and Markdown */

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
        verdict = change->verdict == KT_VERDICT_SLOWER ? "more" : "less";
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
    size_t leader = leading_part(comparison);
    if (leader == KT_PART_COUNT || (verdict != KT_VERDICT_SLOWER && verdict != KT_VERDICT_FASTER))
        return;
    double idle_ns = 0;
    double busy_ns = 0;
    for (size_t part = 0; part < KT_PART_COUNT; part++)
        *(is_idle_part(part) ? &idle_ns : &busy_ns) += moved(comparison, part);
    kt_paragraph(document, KT_PLAIN, "Busy time moved by %s%s and idle time by %s%s. The largest part, %s, is in %s%s.",
                 busy_ns > 0 ? "+" : "", kt_format_time(kt_round(busy_ns)).text, idle_ns > 0 ? "+" : "",
                 kt_format_time(kt_round(idle_ns)).text, kt_format_time(kt_round(fabs(moved(comparison, leader)))).text,
                 is_idle_part(leader) ? "idle time from " : "",
                 is_idle_part(leader) ? kt_cause_label((kt_cause)(leader - KT_COUNT(busy))) : busy[leader]);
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

static void put_table(const kt_comparison *comparison, size_t top, bool of_operations, kt_document *document)
{
    size_t count = 0;
    kt_table table = KT_TABLE(document, columns);
    KT_EACH(row, &comparison->rows) {
        const kt_measure *measure = kt_compared_measure(row);
        const kt_measure *base = row->measures[KT_BASE];
        bool fails_gate = kt_gates_on_rows(comparison) &&
                          (row->change.verdict == KT_VERDICT_SLOWER || row->change.verdict == KT_VERDICT_VANISHED);
        if (kt_is_operation(measure->kind) != of_operations || (count++ >= top && !fails_gate))
            continue;
        char name[256];
        kt_format(name, sizeof name, "%.120s, was %.120s", measure->short_name, base ? base->short_name : "");
        kt_cell(&table, base && strcmp(base->name, measure->name) != 0 ? name : measure->short_name);
        put_change_cells(&table, &row->change, KT_METRIC_TIME);
    }
    if (count)
        kt_heading(document, "%s, by time lost or gained",
                   comparison->is_of_studies ? "Scenarios"
                   : of_operations           ? "Operations"
                                             : "Scopes");
    kt_table_end(&table);
    if (count > top)
        kt_paragraph(document, KT_FAINT, "There are %zu in all; --top lists more.", count);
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
    char frames[96] = "";
    if (comparison->noun)
        kt_format(frames, sizeof frames, ", with %zu and %zu %ss", comparison->frame_counts[KT_BASE],
                  comparison->frame_counts[KT_NEWER], comparison->noun);
    kt_paragraph(document, KT_PLAIN, "%zu run%s against %zu%s. Names that appeared: %zu; that vanished: %zu.",
                 comparison->run_counts[KT_BASE], kt_plural((int64_t)comparison->run_counts[KT_BASE]),
                 comparison->run_counts[KT_NEWER], frames, appeared, vanished);
    if (isfinite(comparison->gate.detectable))
        kt_paragraph(document, KT_PLAIN,
                     "With a threshold of %g%%, the smallest slowdown that this could detect is %.1f%%.",
                     100 * comparison->options.threshold, 100 * comparison->gate.detectable);
    if (is_one_run_a_side(comparison))
        kt_paragraph(document, KT_PLAIN, "One run a side cannot show run-to-run noise; folders of repeated runs can.");
    KT_EACH(warning, &comparison->warnings)
        if (document->is_markdown)
            kt_item(document, KT_WARNING, "Warning", "%s", *warning);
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
    put_table(comparison, top, true, document);
    put_table(comparison, top, false, document);
    if (comparison->result != KT_GATE_NOTHING)
        put_trust(comparison, document);
    kt_document_close(document);
}
