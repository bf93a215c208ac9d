/* A study as JSON, Markdown and text. */
#include "base/json_writer.h"
#include "base/os/format.h"
#include "base/text.h"
#include "bench/study.h"
#include "report/quantities.h"
#include "report/render.h"
#include "report/table.h"

#include <math.h>

static const kt_bench_check *check_named(const kt_study_entry *entry, const char *name)
{
    for (size_t i = 0; entry->result && i < entry->result->check_count; i++)
        if (strcmp(entry->result->checks[i]->name, name) == 0)
            return entry->result->checks[i];
    return NULL;
}

static void put_texts(kt_json *json, const char *key, const char *const *texts, size_t count)
{
    kt_json_open_array(json, key);
    for (size_t i = 0; i < count; i++)
        kt_json_text(json, NULL, texts[i]);
    kt_json_close_array(json);
}

static void put_benchmark(kt_json *json, const kt_bench_result *result)
{
    if (!result) {
        kt_json_null(json, "benchmark");
        return;
    }
    kt_json_open_object(json, "benchmark");
    kt_json_integer(json, "samples", (int64_t)result->sample_count);
    kt_json_integer(json, "median_ns", result->median_ns);
    kt_json_integer(json, "spread_ns", result->spread_ns);
    kt_json_integer(json, "interval_low_ns", result->interval_low_ns);
    kt_json_integer(json, "interval_high_ns", result->interval_high_ns);
    kt_json_integer(json, "timer_bias_ns", result->timer_bias_ns);
    kt_json_integer(json, "upload_ns", result->upload_ns);
    kt_json_integer(json, "reference_ns", result->reference_ns);
    kt_json_real(json, "bytes_per_second", result->gigabytes_per_second * 1e9);
    kt_json_real(json, "operations_per_second", result->operations_per_second);
    kt_json_bool(json, "converged", result->has_converged);
    kt_json_bool(json, "noisy", result->is_noisy);
    kt_json_bool(json, "throttled", result->is_throttled);
    kt_json_close_object(json);
}

static void put_checks(kt_json *json, const kt_owned_study *owned, const kt_study_entry *entry)
{
    kt_buffer key = {0};
    for (size_t i = 0; i < owned->output_count; i++) {
        const kt_bench_check *check = check_named(entry, owned->output_names[i]);
        key.size = 0;
        kt_print(&key, "mean_abs_%s_delta_vs_cpu", owned->output_names[i]);
        kt_json_real(json, kt_buffer_text(&key), check ? check->mean_error : NAN);
    }
    json->out->error = json->out->error ? json->out->error : key.error;
    kt_buffer_free(&key);
    kt_json_open_array(json, "checks");
    for (size_t i = 0; entry->result && i < entry->result->check_count; i++) {
        const kt_bench_check *check = entry->result->checks[i];
        kt_json_open_object(json, NULL);
        kt_json_text(json, "output", check->name);
        kt_json_real(json, "max_abs_delta", check->max_error);
        kt_json_real(json, "tolerance", check->tolerance);
        kt_json_bool(json, "passed", check->has_passed);
        kt_json_close_object(json);
    }
    kt_json_close_array(json);
}

static void put_entry(kt_json *json, const kt_owned_study *owned, const kt_study_entry *entry)
{
    kt_json_open_object(json, NULL);
    kt_json_text(json, "label", entry->label);
    kt_json_text(json, "scenario_id", entry->scenario_id);
    kt_json_integer(json, "width", entry->width ? entry->width : KT_ABSENT);
    kt_json_integer(json, "height", entry->height ? entry->height : KT_ABSENT);
    kt_json_integer(json, "frame_index", (int64_t)KT_MIN(entry->frame_index, INT64_MAX));
    kt_json_text(json, "resolution_tier", entry->resolution_tier);
    kt_json_bool(json, "gpu_path_available", entry->gpu_path_available);
    kt_json_bool(json, "actual_gpu_timing_measured", entry->actual_gpu_timing_measured);
    kt_json_text(json, "measurement_kind", kt_measurement_kind_name(entry->result ? entry->result->kind : 0));
    kt_json_text(json, "adapter_name", entry->adapter_name);
    kt_json_text(json, "backend", entry->backend);
    kt_json_real(json, "total_ms", entry->total_ms);
    kt_json_real(json, "dispatch_ms", entry->dispatch_ms);
    kt_json_real(json, "readback_ms", entry->readback_ms);
    if (entry->workgroup_size[0]) {
        kt_json_open_array(json, "workgroup_size");
        for (size_t i = 0; i < 3; i++)
            kt_json_integer(json, NULL, KT_MAX(entry->workgroup_size[i], 1));
        kt_json_close_array(json);
    } else {
        kt_json_null(json, "workgroup_size");
    }
    put_checks(json, owned, entry);
    put_benchmark(json, entry->result);
    put_texts(json, "notes", entry->notes, entry->note_count);
    kt_json_close_object(json);
}

static void write_json(const kt_study *study, kt_buffer *out)
{
    kt_json json = {.out = out, .indent_depth = 3};
    kt_json_open_object(&json, NULL);
    kt_json_integer(&json, "schema", 1);
    kt_json_text(&json, "measurement_kind", kt_measurement_kind_name(study->measurement_kind));
    kt_json_bool(&json, "actual_gpu_timing_measured", study->actual_gpu_timing_measured);
    kt_json_text(&json, "shader_language", study->shader_language);
    kt_json_text(&json, "kernel_name", study->kernel_name);
    kt_json_open_array(&json, "entries");
    for (size_t i = 0; i < study->entry_count; i++)
        put_entry(&json, (const kt_owned_study *)study, study->entries[i]);
    kt_json_close_array(&json);
    put_texts(&json, "notes", study->notes, study->note_count);
    kt_json_close_object(&json);
}

static void put_verdict(kt_table *table, const kt_bench_result *result)
{
    double largest = 0;
    for (size_t i = 0; i < result->check_count; i++)
        largest = KT_MAX(largest, result->checks[i]->max_error);
    char text[64];
    kt_format(text, sizeof text, "within %.2g", largest);
    kt_cell(table, !result->check_count ? "n/a" : !result->is_correct ? "FAILED" : largest > 0 ? text : "equal");
}

static void put_row(kt_table *table, const kt_study_entry *entry)
{
    static const kt_bench_result none = {
        .median_ns = KT_ABSENT, .spread_ns = KT_ABSENT, .readback_ns = KT_ABSENT, .gigabytes_per_second = NAN};
    const kt_bench_result *result = entry->result ? entry->result : &none;
    char text[64];
    kt_cell(table, entry->label);
    kt_format(text, sizeof text, "%u×%u", entry->width, entry->height);
    kt_cell(table, entry->width ? text : "n/a");
    kt_cell_time(table, result->median_ns);
    kt_cell_time(table, result->spread_ns);
    kt_cell_count(table, entry->result ? (int64_t)result->sample_count : KT_ABSENT);
    kt_cell(table, kt_format_real(result->gigabytes_per_second).text);
    kt_cell_time(table, result->readback_ns);
    kt_cell_time(table, entry->result ? llround(entry->total_ms * (double)KT_MILLISECOND) : KT_ABSENT);
    put_verdict(table, result);
}

static void put_devices(kt_document *document, const kt_study *study)
{
    const char *previous = "";
    for (size_t i = 0; i < study->entry_count; i++) {
        const kt_study_entry *entry = study->entries[i];
        if (entry->adapter_name && strcmp(entry->adapter_name, previous) != 0)
            kt_item(document, KT_PLAIN, "Device:", "%s (%s)", entry->adapter_name, entry->backend);
        previous = entry->adapter_name ? entry->adapter_name : previous;
    }
}

static bool has_note(const kt_study_entry *entry, const char *note)
{
    for (size_t i = 0; i < entry->note_count; i++)
        if (strcmp(entry->notes[i], note) == 0)
            return true;
    return false;
}

/* A note that neighbouring scenarios share is given once, under the first and the last of them. */
static void put_notes(kt_document *document, const kt_study *study)
{
    for (size_t i = 0; i < study->note_count; i++)
        kt_item(document, KT_PLAIN, "all:", "%s", study->notes[i]);
    kt_buffer label = {0};
    for (size_t first = 0; first < study->entry_count; first++) {
        const kt_study_entry *entry = study->entries[first];
        for (size_t i = 0; i < entry->note_count; i++) {
            if (first && has_note(study->entries[first - 1], entry->notes[i]))
                continue;
            size_t last = first;
            while (last + 1 < study->entry_count && has_note(study->entries[last + 1], entry->notes[i]))
                last++;
            label.size = 0;
            if (last > first)
                kt_print(&label, "%s to ", entry->label);
            kt_print(&label, "%s:", study->entries[last]->label);
            kt_item(document, KT_PLAIN, kt_buffer_text(&label), "%s", entry->notes[i]);
        }
    }
    kt_document_release(document, &label);
}

static void write_document(const kt_study *study, kt_document document)
{
    static const char *const kinds[] = {
        [KT_MEASUREMENT_NONE] = "Nothing was measured.",
        [KT_MEASUREMENT_GPU_TIMESTAMPS] = "Dispatch times are from the GPU's own timestamps.",
        [KT_MEASUREMENT_SOFTWARE_DEVICE] = "This ran on a software device: no time here is a GPU's.",
        [KT_MEASUREMENT_HOST_TIME] = "All times are the host's: the device gave no timestamps.",
        [KT_MEASUREMENT_MIXED] = "The scenarios were not all measured the same way: see the notes.",
    };
    static const kt_column columns[] = {
        {"Scenario", KT_WORDS, 0},   {"Size", KT_NUMBER, 2},    {"Dispatch", KT_NUMBER, 0},
        {"Spread", KT_NUMBER, 0},    {"Samples", KT_NUMBER, 3}, {"GB/s", KT_NUMBER, 1},
        {"Read-back", KT_NUMBER, 1}, {"Total", KT_NUMBER, 1},   {"Against the CPU", KT_WORDS, 0},
    };
    kt_title(&document, "Execution study: %s", study->kernel_name ? study->kernel_name : "an unnamed kernel");
    kt_paragraph(&document, KT_PLAIN, "%s", kinds[study->measurement_kind]);
    put_devices(&document, study);
    if (study->shader_language)
        kt_item(&document, KT_PLAIN, "Language:", "%s", study->shader_language);
    kt_heading(&document, "Scenarios");
    kt_table table = KT_TABLE(&document, columns);
    size_t note_count = study->note_count;
    for (size_t i = 0; i < study->entry_count; i++) {
        put_row(&table, study->entries[i]);
        note_count += study->entries[i]->note_count;
    }
    kt_table_end(&table);
    if (note_count)
        kt_heading(&document, "Notes");
    put_notes(&document, study);
    kt_document_close(&document);
}

static kt_status render(const void *study, kt_report_format format, kt_buffer *out)
{
    if (format == KT_REPORT_JSON)
        write_json(study, out);
    else if (format == KT_REPORT_TEXT || format == KT_REPORT_MARKDOWN)
        write_document(study, (kt_document){.out = out, .is_markdown = format == KT_REPORT_MARKDOWN});
    else
        return kt_fail(KT_ERROR_UNSUPPORTED, "a study is written as text, JSON or Markdown");
    return KT_OK;
}

kt_status kt_study_write(const kt_study *study, kt_report_format format, FILE *file)
{
    return kt_render_to_file((kt_rendering){__func__, render, study, format}, file);
}

kt_status kt_study_save(const kt_study *study, kt_report_format format, const char *path)
{
    return kt_render_to_path((kt_rendering){__func__, render, study, format}, path, KT_FILE_STUDY);
}

kt_status kt_study_to_string(const kt_study *study, kt_report_format format, char **text)
{
    return kt_render_to_string((kt_rendering){__func__, render, study, format}, text);
}
