/* The part of a trace between two times. */
#include "report/export/export.h"

typedef struct range {
    int64_t from_ns, to_ns;
} range;

/* What is said of the whole trace, or of a device's clock, holds for any part of it. */
static bool is_timeless(const kt_event *event)
{
    return !event->track || event->kind == KT_EVENT_METADATA || event->kind >= KT_EVENT_CALIBRATION;
}

static bool is_kept(const kt_event *event, range range)
{
    if (is_timeless(event))
        return true;
    if (kt_event_duration_ns(event))
        return event->end_ns > range.from_ns && event->start_ns < range.to_ns;
    return event->start_ns >= range.from_ns && event->start_ns <= range.to_ns;
}

/* With `places`, notes where each event went, counting from 1. */
static bool cut_events(const kt_events *events, range range, kt_events *into, uint32_t *places)
{
    for (size_t i = 0; i < events->count; i++) {
        if (!is_kept(&events->items[i], range))
            continue;
        if (!kt_array_push(into, events->items[i]))
            return false;
        if (places)
            places[i + 1] = (uint32_t)into->count;
    }
    return true;
}

static void relink(kt_trace *part, const uint32_t *places)
{
    KT_EACH(event, &part->host)
        event->link = event->kind == KT_EVENT_RECORDING ? places[event->link] : 0;
    for (uint32_t i = 0; i < part->gpu.count; i++) {
        uint32_t launch = part->gpu.items[i].link = places[part->gpu.items[i].link];
        if (launch && !part->host.items[launch - 1].link)
            part->host.items[launch - 1].link = i + 1;
    }
}

kt_status kt_trace_cut(const kt_trace *trace, int64_t from_ns, int64_t to_ns, kt_trace *part)
{
    range range = {
        from_ns ? trace->start_ns + KT_MIN(from_ns, KT_TIME_LIMIT_NS) : INT64_MIN,
        to_ns ? trace->start_ns + KT_MIN(to_ns, KT_TIME_LIMIT_NS) : INT64_MAX,
    };
    *part = *trace;
    part->gpu = part->host = part->marks = (kt_events){0};
    uint32_t *places = kt_allocate(NULL, trace->host.count + 1, sizeof *places);
    bool is_good = places && cut_events(&trace->host, range, &part->host, places) &&
                   cut_events(&trace->gpu, range, &part->gpu, NULL) &&
                   cut_events(&trace->marks, range, &part->marks, NULL);
    if (is_good)
        relink(part, places);
    else
        kt_trace_cut_free(part);
    kt_free(NULL, places);
    return is_good ? KT_OK : kt_fail_memory();
}

static bool is_earlier_memory(const kt_trace *trace, const kt_event *mark, int64_t from_ns)
{
    return mark->kind == KT_EVENT_MEMORY && mark->track && mark->start_ns - trace->start_ns < from_ns;
}

/* A free with no link goes by its name, so those and their allocations are all kept. */
kt_status kt_trace_cut_keep_memory(const kt_trace *trace, int64_t from_ns, kt_trace *part)
{
    kt_map latest = {0}; /* from a link to 1 + the place of its last mark */
    bool is_good = true;
    for (size_t i = 0; is_good && from_ns && i < trace->marks.count; i++)
        if (is_earlier_memory(trace, &trace->marks.items[i], from_ns) && trace->marks.items[i].link)
            is_good = kt_map_put(&latest, trace->marks.items[i].link, i + 1);
    for (size_t i = 0; is_good && from_ns && i < trace->marks.count; i++) {
        const kt_event *mark = &trace->marks.items[i];
        if (is_earlier_memory(trace, mark, from_ns) &&
            (!mark->link || (mark->value > 0 && kt_map_get(&latest, mark->link) == i + 1)))
            is_good = kt_array_push(&part->marks, *mark);
    }
    kt_map_free(&latest);
    return is_good ? KT_OK : kt_fail_memory();
}

void kt_trace_cut_free(kt_trace *part)
{
    kt_array_free(&part->gpu);
    kt_array_free(&part->host);
    kt_array_free(&part->marks);
}
