/* Looks for what cannot have happened, and counts what kt_interpret has mended. */
#include "analysis/model/checks.h"

#include "analysis/model/interpret.h"

/* So many operators with none of their usual launches are no accident. */
#define SILENT_OPERATORS 8

/* Bounds the time that a strange file can take. */
#define SEARCHED_EVENTS 4096

static void lose(kt_model *model, const kt_ranges *ranges)
{
    if (ranges->count)
        model->lost = kt_ranges_union(&model->lost, ranges);
}

/* Work with an impossible time ran at some time before the next on its queue. */
static kt_range range_of_impossible(const kt_trace *trace, const kt_event *event)
{
    const kt_event *next = event + 1;
    const kt_event *end = event + KT_MIN(trace->gpu.items + trace->gpu.count - event, SEARCHED_EVENTS);
    while (next < end && next->track != event->track)
        next++;
    return (kt_range){event->start_ns, next < end ? next->start_ns : event->start_ns};
}

static void check_times(kt_model *model)
{
    const kt_trace *trace = model->trace;
    kt_faults *faults = &model->faults;
    kt_ranges unknown = {.allocator = &model->workspace->allocator};
    KT_EACH(event, &trace->gpu) {
        kt_prefetch_launches(model, event);
        int64_t lead_ns = kt_lead_ns(trace, event);
        if (lead_ns > KT_CLOCK_TOLERANCE_NS && kt_is_own(event)) {
            faults->early_count++;
            faults->greatest_lead_ns = KT_MAX(faults->greatest_lead_ns, lead_ns);
        }
        if (event->flags & KT_EVENT_MENDED) {
            faults->impossible_count += kt_is_own(event);
            kt_ranges_add(&unknown, range_of_impossible(trace, event));
        }
    }
    lose(model, &unknown);
}

typedef struct operator_record {
    uint32_t count, launching_count;
    uint32_t latest; /* the place, plus 1, of the last one that launched */
} operator_record;

/* How many operators from a place on have names that launched work nearly every time before it. */
static size_t count_silent_operators(const kt_model *model, size_t first_silent)
{
    const kt_events *host = &model->trace->host;
    operator_record *records =
        kt_scratch(model->workspace, kt_interner_count(&model->tables->strings), sizeof *records);
    for (size_t place = 0; place < first_silent; place++) {
        uint32_t parent = model->parents[place];
        records[host->items[place].name].count += model->host[place].is_operator;
        if (model->host[place].launches && parent != KT_NONE) {
            operator_record *record = &records[host->items[parent].name];
            record->launching_count += record->latest != parent + 1;
            record->latest = parent + 1;
        }
    }
    size_t count = 0;
    for (size_t place = first_silent; place < host->count; place++) {
        const operator_record *record = &records[host->items[place].name];
        count += model->host[place].is_operator && record->launching_count > 1 &&
                 record->launching_count >= record->count - record->count / 10;
    }
    kt_free(&model->workspace->allocator, records);
    return count;
}

/* When its GPU buffer is full, PyTorch's profiler records no more calls or work, but goes on with operators. */
static void check_silence(kt_model *model)
{
    const kt_trace *trace = model->trace;
    if (!trace->gpu.count || !kt_host_has(model, KT_EVENT_OPERATOR) || trace->is_continued)
        return;
    size_t first_silent = trace->host.count;
    while (first_silent && !model->host[first_silent - 1].is_api)
        first_silent--;
    if (!first_silent || trace->host.count - first_silent < SILENT_OPERATORS ||
        count_silent_operators(model, first_silent) < SILENT_OPERATORS)
        return;
    kt_range silence = {trace->host.items[first_silent].start_ns, trace->end_ns};
    kt_ranges ranges = {.allocator = &model->workspace->allocator};
    kt_ranges_add(&ranges, silence);
    lose(model, &ranges);
    model->faults.silence_ns = kt_length(silence);
}

void kt_check(kt_model *model)
{
    model->lost = kt_find_missing_work(model);
    check_times(model);
    check_silence(model);
}
