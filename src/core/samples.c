/* What the program measures or knows by itself: samples, counters and metadata. */
#include "base/text.h"
#include "core/notes.h"
#include "core/profiler.h"

#include <math.h>

void kt_scope_set_type(kt_scope scope, const char *type)
{
    kt_scope_note(scope, KT_FIELDS(KT_TEXT_FIELD(TYPE, type)));
}

void kt_scope_set_pool_use(kt_scope scope, uint32_t hits, uint32_t misses)
{
    kt_scope_note(scope, KT_FIELDS(KT_INTEGER_FIELD(POOL_HITS, hits), KT_INTEGER_FIELD(POOL_MISSES, misses)));
}

static void trace_sample(kt_profiler *profiler, const kt_sample_desc *sample)
{
    kt_field fields[KT_FIELD_LIMIT];
    char keys[KT_FIELD_LIMIT][KT_USER_KEY_SIZE];
    size_t count = kt_work_fields(&sample->work, fields).count;
    fields[count++] = KT_TEXT_FIELD(TYPE, sample->type ? sample->type : "custom");
    for (const char *const *pair = sample->metadata; pair && pair[0] && pair[1] && count < KT_FIELD_LIMIT; pair += 2) {
        fields[count] = kt_user_field(pair[0], pair[1], keys[count]);
        count++;
    }
    kt_stream_add(profiler->stream, &(kt_record){.kind = KT_EVENT_EXTERNAL,
                                                 .track = kt_profiler_thread_track(profiler),
                                                 .start_ns = sample->end_ns - sample->duration_ns,
                                                 .end_ns = sample->end_ns,
                                                 .name = sample->label,
                                                 .fields = {fields, count}});
}

kt_status kt_add_sample(kt_profiler *profiler, const kt_sample_desc *desc)
{
    kt_sample_desc sample;
    KT_TRY(kt_read_desc(&sample, sizeof sample, desc));
    if (!sample.label)
        return kt_fail(KT_ERROR_ARGUMENT, "a sample needs a label");
    if (sample.duration_ns < 0 || sample.duration_ns > KT_TIME_LIMIT_NS || sample.end_ns < 0 ||
        sample.end_ns > KT_TIME_LIMIT_NS)
        return kt_fail(KT_ERROR_ARGUMENT, "the sample \"%.200s\" has a negative or impossible time", sample.label);
    if (!profiler || kt_profiler_is_inherited(profiler))
        return KT_OK;
    if (!sample.end_ns)
        sample.end_ns = kt_clock_now_ns(&profiler->clock);
    if (kt_stream_is_recording(profiler->stream))
        trace_sample(profiler, &sample);

    char label[KT_LABEL_LIMIT + 1] = "";
    memcpy(label, sample.label, kt_utf8_prefix(sample.label, KT_LABEL_LIMIT));
    kt_scope_result result = {.label = label,
                              .start_ns = KT_ABSENT,
                              .end_ns = KT_ABSENT,
                              .host_start_ns = sample.end_ns - sample.duration_ns,
                              .host_end_ns = sample.end_ns,
                              .work = sample.work};
    kt_results_add(&profiler->results, &result, KT_NONE, (kt_fields){0});
    return KT_OK;
}

static void add_mark(kt_profiler *profiler, kt_record mark)
{
    mark.track = kt_profiler_thread_track(profiler);
    mark.start_ns = kt_clock_now_ns(&profiler->clock);
    kt_stream_add(profiler->stream, &mark);
}

void kt_set_counter(kt_profiler *profiler, const char *name, double value)
{
    if (!profiler || !name || !kt_stream_is_recording(profiler->stream))
        return;
    if (isfinite(value))
        add_mark(profiler, (kt_record){.kind = KT_EVENT_COUNTER, .name = name, .real = value});
    else
        kt_diagnose(&profiler->diagnostics, KT_DIAGNOSTIC_MISUSE, "the counter \"%.200s\" was given no finite value",
                    name);
}

void kt_set_metadata(kt_profiler *profiler, const char *key, const char *value)
{
    if (profiler && key && value)
        add_mark(profiler,
                 (kt_record){.kind = KT_EVENT_METADATA, .name = key, .fields = KT_FIELDS(KT_TEXT_FIELD(VALUE, value))});
}
