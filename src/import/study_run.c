#include "import/study_run.h"

#include "base/os/file.h"
#include "import/input.h"
#include "import/json.h"

#include <math.h>

#define INTERVAL_REACH 1.96

static const char *text_of(kt_run *run, kt_value value)
{
    kt_buffer text = {0};
    kt_put_value(&text, value);
    const char *copy = text.error ? NULL : kt_arena_copy(&run->arena, text.bytes, text.size);
    kt_buffer_free(&text);
    return copy;
}

/* A scenario may have been run for several frames, or twice. */
static const char *distinct_name(kt_run *run, kt_interner *names, const char *name)
{
    size_t known = kt_interner_count(names);
    uint32_t number = name ? kt_intern(names, name, strlen(name)) : KT_NONE;
    if (number == KT_NONE)
        return NULL;
    return number == known ? name : kt_arena_format(&run->arena, "%s (entry %zu)", name, run->measures.count + 1);
}

static kt_status add_entry(kt_run *run, kt_interner *names, kt_value entry)
{
    double ns = kt_value_real(kt_member(entry, "dispatch_ms")) * (double)KT_MILLISECOND;
    if (!(ns > 0 && isfinite(ns)))
        return KT_OK;
    kt_value benchmark = kt_member(entry, "benchmark");
    double width_ns = kt_value_real(kt_member(benchmark, "interval_high_ns")) -
                      kt_value_real(kt_member(benchmark, "interval_low_ns"));
    kt_measure measure = {.kind = KT_EVENT_DISPATCH, .path = ""};
    measure.name = measure.short_name = distinct_name(run, names, text_of(run, kt_member(entry, "scenario_id")));
    measure.time[KT_FOR_THE_RUN] = (kt_estimate){ns, fabs(width_ns) / 2 / INTERVAL_REACH, .freedom = KT_FREEDOM_LIMIT};
    const char *adapter = text_of(run, kt_member(entry, "adapter_name"));
    bool is_host_time = kt_value_is(kt_member(entry, "measurement_kind"), "host_time");
    run->devices = adapter && is_host_time ? kt_arena_format(&run->arena, "%s (host time)", adapter) : adapter;
    return measure.name && run->devices && kt_array_push(&run->measures, measure) ? KT_OK : kt_fail_memory();
}

static kt_status parse(const char *text, size_t size, kt_run *run)
{
    kt_scan scan = {.end = text + size};
    kt_value study;
    if (!kt_scan_value(&scan, kt_skip_space(text), 0, &study) || !kt_member(study, "measurement_kind").form ||
        kt_member(study, "entries").form != KT_FORM_ARRAY)
        return KT_NOT_READY;
    run->is_study = true;
    for (size_t metric = 0; metric < KT_METRIC_COUNT; metric++)
        run->metrics[KT_FOR_THE_RUN][metric] = kt_exact(NAN);
    kt_interner names = {0};
    kt_status status = KT_OK;
    for (kt_members entries = kt_members_of(kt_member(study, "entries")); status == KT_OK && kt_next_member(&entries);)
        status = add_entry(run, &names, entries.value);
    kt_interner_free(&names);
    return status;
}

/* Whatever cannot be read here is left to the reader of traces, which says why. A pipe can be read only once. */
kt_status kt_read_study(const char *path, kt_run *run)
{
    *run = (kt_run){0};
    int64_t size = kt_file_size(path);
    FILE *file = size > 0 && (size_t)size <= KT_INPUT_WINDOW_LIMIT ? fopen(path, "rbe") : NULL;
    if (!file)
        return KT_NOT_READY;
    kt_input input;
    kt_status status = KT_NOT_READY;
    if (kt_input_open(&input, file, NULL) == KT_OK) {
        while (kt_input_refill(&input))
            continue;
        if (input.status == KT_OK && !input.is_damaged)
            status = parse(input.next, (size_t)(input.end - input.next), run);
    }
    kt_input_close(&input);
    if (status != KT_OK)
        kt_run_free(run);
    return status;
}
