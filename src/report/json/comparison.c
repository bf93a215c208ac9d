#include "report/comparison.h"

#include "base/json_writer.h"

static void put_change(kt_json *json, const kt_change *change, kt_metric metric)
{
    kt_json_text(json, "unit", metric >= KT_METRIC_LAUNCHES ? "calls" : metric == KT_METRIC_MEMORY ? "bytes" : "ns");
    kt_json_real(json, "base", change->base);
    kt_json_real(json, "new", change->newer);
    kt_json_real(json, "difference", change->newer - change->base);
    kt_json_real(json, "change", change->newer / change->base - 1);
    kt_json_real(json, "change_low", change->low / change->base);
    kt_json_real(json, "change_high", change->high / change->base);
    kt_json_real(json, "detectable_change", change->detectable);
    kt_json_text(json, "verdict", kt_verdict_name(change->verdict));
}

static void put_rows(kt_json *json, const kt_comparison *comparison, const char *key, kt_compared_table table)
{
    kt_json_open_array(json, key);
    KT_EACH(row, kt_rows_of(comparison, table)) {
        const kt_measure *measure = kt_compared_measure(row);
        if (kt_table_of(measure) != table)
            continue;
        kt_json_open_object(json, NULL);
        kt_json_text(json, "name", measure->name);
        kt_json_text(json, "base_name", row->measures[KT_BASE] ? row->measures[KT_BASE]->name : NULL);
        kt_json_text(json, "kind", kt_event_kind_name(measure->kind));
        if (table == KT_COMPARED_OPERATORS)
            kt_json_text(json, "shapes", measure->shapes);
        put_change(json, &row->change, KT_METRIC_TIME);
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
        kt_json_text(json, "name", kt_part_name(part));
        kt_json_bool(json, "idle", kt_is_idle_part(part));
        kt_json_integer(json, "base_ns", kt_round(comparison->parts[KT_BASE][part]));
        kt_json_integer(json, "new_ns", kt_round(comparison->parts[KT_NEWER][part]));
        kt_json_close_object(json);
    }
    kt_json_close_array(json);
    size_t leader = kt_leading_part(comparison);
    kt_json_text(json, "leading_part", leader < KT_PART_COUNT ? kt_part_name(leader) : NULL);
}

void kt_write_comparison_json(const kt_comparison *comparison, kt_buffer *out)
{
    static const char *const result_names[] = {"passed", "unclear", "failed", "nothing_to_compare"};
    kt_json json = {.out = out, .indent_depth = 2};
    kt_json_open_object(&json, NULL);
    kt_json_integer(&json, "schema", 1);
    kt_json_text(&json, "result", result_names[comparison->result]);
    kt_json_text(&json, "problem", comparison->problem);
    kt_json_text(&json, "per", comparison->noun ? comparison->noun : "run");
    kt_json_text(&json, "series", comparison->series);
    kt_json_real(&json, "threshold", comparison->options.threshold);
    kt_json_integer(&json, "base_runs", (int64_t)comparison->run_counts[KT_BASE]);
    kt_json_integer(&json, "new_runs", (int64_t)comparison->run_counts[KT_NEWER]);
    kt_json_open_object(&json, "gate");
    kt_json_text(&json, "metric", kt_metric_names[comparison->options.gate]);
    kt_json_text(&json, "filter", comparison->options.filter);
    put_change(&json, &comparison->gate, comparison->options.gate);
    kt_json_close_object(&json);
    kt_json_open_object(&json, "metrics");
    for (kt_metric metric = 0; metric < KT_METRIC_COUNT; metric++) {
        kt_json_open_object(&json, kt_metric_names[metric]);
        put_change(&json, &comparison->metrics[metric], metric);
        kt_json_close_object(&json);
    }
    kt_json_close_object(&json);
    put_parts(&json, comparison);
    put_rows(&json, comparison, "operations", KT_COMPARED_OPERATIONS);
    put_rows(&json, comparison, "operators", KT_COMPARED_OPERATORS);
    put_rows(&json, comparison, "scopes", KT_COMPARED_SCOPES);
    kt_json_open_array(&json, "warnings");
    KT_EACH(warning, &comparison->warnings)
        kt_json_text(&json, NULL, *warning);
    kt_json_close_array(&json);
    kt_json_close_object(&json);
}
