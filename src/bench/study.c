#include "bench/study.h"

#include "base/os/format.h"
#include "bench/sampler.h"

#include <math.h>

static kt_status status_of(kt_owned_study *owned)
{
    bool has_failed = owned->keeper.has_failed;
    owned->keeper.has_failed = false;
    return has_failed ? kt_fail_memory() : KT_OK;
}

static void name_output(kt_owned_study *owned, const char *name)
{
    for (size_t i = 0; i < owned->output_count; i++)
        if (strcmp(owned->output_names[i], name) == 0)
            return;
    owned->output_names =
        kt_keep_item(&owned->keeper, owned->output_names, &owned->output_count, kt_keep_text(&owned->keeper, name));
}

static kt_status hand_out(kt_owned_study *owned, kt_study **study)
{
    kt_status status = status_of(owned);
    *study = status == KT_OK ? &owned->study : NULL;
    if (status != KT_OK)
        kt_study_destroy(&owned->study);
    return status;
}

kt_status kt_study_create(const kt_study_desc *desc, kt_study **study)
{
    if (!study)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_study_create needs a place for the study");
    *study = NULL;
    kt_study_desc settings;
    KT_TRY(kt_read_desc(&settings, sizeof settings, desc));
    kt_owned_study *owned = KT_NEW(NULL, kt_owned_study);
    if (!owned)
        return kt_fail_memory();
    owned->study.kernel_name = kt_keep_text(&owned->keeper, settings.kernel_name);
    owned->study.shader_language = kt_keep_text(&owned->keeper, settings.shader_language);
    for (const char *const *name = settings.output_names; name && *name; name++)
        name_output(owned, *name);
    return hand_out(owned, study);
}

void kt_study_destroy(kt_study *study)
{
    kt_owned_study *owned = (kt_owned_study *)study;
    if (owned)
        kt_arena_free(&owned->keeper.arena);
    kt_free(NULL, owned);
}

kt_status kt_study_add_note(kt_study *study, const char *note)
{
    if (!study || !note)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_study_add_note needs a study and a note");
    kt_keeper *keeper = &((kt_owned_study *)study)->keeper;
    study->notes = kt_keep_item(keeper, study->notes, &study->note_count, kt_keep_text(keeper, note));
    return status_of((kt_owned_study *)study);
}

/* Copies an entry whose text is still the caller's, and brings the study's own verdicts up to date. */
static void add_entry(kt_owned_study *owned, const kt_study_entry *given)
{
    kt_keeper *keeper = &owned->keeper;
    kt_study_entry entry = *given;
    const char **const texts[] = {&entry.label, &entry.scenario_id, &entry.resolution_tier, &entry.adapter_name,
                                  &entry.backend};
    for (size_t i = 0; i < KT_COUNT(texts); i++)
        *texts[i] = kt_keep_text(keeper, *texts[i]);
    entry.result = kt_keep_result(keeper, given->result);
    entry.notes = NULL;
    entry.note_count = 0;
    for (size_t i = 0; i < given->note_count; i++)
        entry.notes = kt_keep_item(keeper, entry.notes, &entry.note_count, kt_keep_text(keeper, given->notes[i]));
    for (size_t i = 0; given->result && i < given->result->check_count; i++)
        name_output(owned, given->result->checks[i]->name);
    if (keeper->has_failed)
        return;

    kt_study *study = &owned->study;
    kt_measurement_kind kind = entry.result ? entry.result->kind : KT_MEASUREMENT_NONE;
    study->measurement_kind = !study->entry_count || study->measurement_kind == kind ? kind : KT_MEASUREMENT_MIXED;
    study->actual_gpu_timing_measured = study->measurement_kind == KT_MEASUREMENT_GPU_TIMESTAMPS;
    study->entries =
        kt_keep_item(keeper, study->entries, &study->entry_count, kt_keep_bytes(keeper, &entry, sizeof entry));
}

kt_status kt_study_copy(const kt_study *study, kt_study **copy)
{
    if (!study)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_study_copy needs a study");
    const kt_owned_study *source = (const kt_owned_study *)study;
    KT_TRY(kt_study_create(
        &KT_DESC(kt_study_desc, .kernel_name = study->kernel_name, .shader_language = study->shader_language), copy));
    kt_owned_study *owned = (kt_owned_study *)*copy;
    for (size_t i = 0; i < source->output_count; i++)
        name_output(owned, source->output_names[i]);
    for (size_t i = 0; i < study->entry_count; i++)
        add_entry(owned, study->entries[i]);
    for (size_t i = 0; i < study->note_count; i++)
        owned->study.notes = kt_keep_item(&owned->keeper, owned->study.notes, &owned->study.note_count,
                                          kt_keep_text(&owned->keeper, study->notes[i]));
    return hand_out(owned, copy);
}

static const char *tier_of(uint64_t pixels)
{
    static const struct {
        uint64_t pixels;
        const char *name;
    } tiers[] = {{33177600, "8k"}, {8294400, "4k"}, {3686400, "1440p"}, {2073600, "1080p"},
                 {921600, "720p"}, {230400, "sd"},  {1, "thumbnail"}};
    for (size_t i = 0; i < KT_COUNT(tiers); i++)
        if (pixels >= tiers[i].pixels)
            return tiers[i].name;
    return NULL;
}

static double milliseconds(int64_t ns)
{
    return ns == KT_ABSENT ? NAN : (double)ns / (double)KT_MILLISECOND;
}

static void take_times(kt_study_entry *entry, const kt_bench_result *result)
{
    entry->result = result;
    entry->actual_gpu_timing_measured = result->kind == KT_MEASUREMENT_GPU_TIMESTAMPS;
    entry->dispatch_ms = milliseconds(result->median_ns);
    entry->readback_ms = milliseconds(result->readback_ns);
    entry->total_ms = milliseconds(result->median_ns + KT_MAX(result->upload_ns, 0) + KT_MAX(result->readback_ns, 0));
}

/* `entry` has what is known of the device and the kernel. */
static kt_status add_scenario(kt_study *study, const kt_scenario_desc *scenario, kt_study_entry entry,
                              const kt_bench_result *result, const char *problem)
{
    entry.label = scenario->label;
    entry.scenario_id = scenario->id ? scenario->id : scenario->label;
    entry.width = scenario->width;
    entry.height = scenario->height;
    entry.frame_index = scenario->frame_index;
    entry.resolution_tier =
        scenario->resolution_tier ? scenario->resolution_tier : tier_of((uint64_t)entry.width * entry.height);
    entry.total_ms = entry.dispatch_ms = entry.readback_ms = NAN;
    if (result)
        take_times(&entry, result);

    KT_ARRAY(const char *) notes = {0};
    bool is_whole =
        (!scenario->note || kt_array_push(&notes, scenario->note)) && (!problem || kt_array_push(&notes, problem));
    for (size_t i = 0; result && i < result->warning_count; i++)
        is_whole = is_whole && kt_array_push(&notes, result->warnings[i]);
    entry.notes = notes.items;
    entry.note_count = notes.count;
    if (is_whole)
        add_entry((kt_owned_study *)study, &entry);
    kt_array_free(&notes);
    return is_whole ? status_of((kt_owned_study *)study) : kt_fail_memory();
}

static kt_status read_scenario(const kt_study *study, kt_scenario_desc *into, const kt_scenario_desc *scenario)
{
    KT_TRY(kt_read_desc(into, sizeof *into, scenario));
    return study && into->label ? KT_OK : kt_fail(KT_ERROR_ARGUMENT, "a scenario needs a study and a label");
}

kt_status kt_study_skip(kt_study *study, const kt_scenario_desc *scenario, const char *reason)
{
    kt_scenario_desc settings;
    KT_TRY(read_scenario(study, &settings, scenario));
    return add_scenario(study, &settings, (kt_study_entry){0}, NULL, reason ? reason : "It was skipped.");
}

kt_status kt_study_run(kt_study *study, kt_runner *runner, const kt_scenario_desc *scenario, const kt_bench_desc *bench)
{
    if (!runner)
        return kt_study_skip(study, scenario, "There is no device to run it on.");
    kt_scenario_desc settings;
    KT_TRY(read_scenario(study, &settings, scenario));
    kt_device device = kt_runner_device(runner).device;
    kt_study_entry entry = {.gpu_path_available = true, .adapter_name = device.name, .backend = device.api};
    kt_bench_desc kernel;
    if (kt_read_bench_desc(&kernel, bench) == KT_OK)
        memcpy(entry.workgroup_size, kernel.work.group_size, sizeof entry.workgroup_size);

    kt_bench_result *result;
    char problem[512];
    if (kt_bench_run(runner, bench, &result) != KT_OK)
        kt_format(problem, sizeof problem, "It was not measured: %s.", kt_last_error());
    kt_status status = add_scenario(study, &settings, entry, result, result ? NULL : problem);
    kt_bench_result_destroy(result);
    return status;
}
