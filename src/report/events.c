/* The public iterator over a trace's events. */
#include "analysis/model/origins.h"
#include "trace/trace.h"

#include <math.h>

enum {
    LIST_COUNT = 3
};

struct kt_event_iterator {
    const kt_trace *trace;
    kt_origin *origins;
    size_t places[LIST_COUNT]; /* of the next event in each list */
    kt_trace_event event;
    kt_event_attribute attributes[KT_FIELD_LIMIT];
};

kt_status kt_event_iterator_create(const kt_trace *trace, kt_event_iterator **iterator)
{
    if (!trace || !iterator)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_event_iterator_create needs a trace and a place for the iterator");
    *iterator = KT_NEW(trace->gpu.allocator, kt_event_iterator);
    if (!*iterator)
        return kt_fail_memory();
    **iterator = (kt_event_iterator){.trace = trace, .origins = kt_find_origins(trace->gpu.allocator, &trace->tables)};
    if ((*iterator)->origins)
        return KT_OK;
    kt_event_iterator_destroy(*iterator);
    *iterator = NULL;
    return kt_fail_memory();
}

void kt_event_iterator_destroy(kt_event_iterator *iterator)
{
    if (!iterator)
        return;
    kt_free(iterator->trace->gpu.allocator, iterator->origins);
    kt_free(iterator->trace->gpu.allocator, iterator);
}

/* Events are numbered through the lists in this order, as in an export. */
static const kt_event *take_earliest(kt_event_iterator *iterator, int64_t *id)
{
    const kt_trace *trace = iterator->trace;
    const kt_events *lists[LIST_COUNT] = {&trace->host, &trace->gpu, &trace->marks};
    const kt_event *earliest = NULL;
    size_t chosen = 0;
    for (size_t list = 0, before = 0; list < LIST_COUNT; before += lists[list++]->count) {
        size_t place = iterator->places[list];
        if (place < lists[list]->count && (!earliest || lists[list]->items[place].start_ns < earliest->start_ns)) {
            earliest = &lists[list]->items[place];
            *id = (int64_t)(before + place + 1);
            chosen = list;
        }
    }
    iterator->places[chosen] += earliest != NULL;
    return earliest;
}

static void describe_place(const kt_trace *trace, const kt_event *event, kt_trace_event *out)
{
    const kt_track *track = kt_event_track(trace, event);
    const kt_process *process = track->process == KT_NONE ? NULL : &trace->processes.items[track->process];
    out->track = track->name;
    out->pid = process ? process->id : -1;
    out->rank = process ? process->rank : -1;
    out->device = track->device == KT_NONE ? -1 : (int32_t)track->device;
    out->device_name = track->device == KT_NONE ? "" : trace->devices.items[track->device].name;
}

static size_t list_attributes(const kt_tables *tables, uint32_t detail, kt_event_attribute into[KT_FIELD_LIMIT])
{
    kt_attributes attributes = kt_detail(tables, detail);
    size_t count = KT_MIN(attributes.count, KT_FIELD_LIMIT);
    for (size_t i = 0; i < count; i++) {
        kt_field field = kt_attribute_field(tables, &attributes.items[i]);
        double number = field.type == KT_INTEGER ? (double)field.integer : field.real;
        into[i] = field.type == KT_TEXT ? (kt_event_attribute){field.custom, field.text, NAN}
                                        : (kt_event_attribute){field.custom, NULL, number};
    }
    return count;
}

const kt_trace_event *kt_event_iterator_next(kt_event_iterator *iterator)
{
    int64_t id = 0;
    const kt_event *event = iterator ? take_earliest(iterator, &id) : NULL;
    if (!event)
        return NULL;
    const kt_trace *trace = iterator->trace;
    const kt_event *launch = kt_is_on_gpu(event->kind) ? kt_launch_of(trace, event) : NULL;
    kt_line line = kt_line_of(&trace->tables, iterator->origins[kt_event_stack(trace, event)].line);
    bool has_span = kt_has_span(event->kind);
    iterator->event = (kt_trace_event){
        .id = id,
        .kind = kt_event_kind_name(event->kind),
        .name = kt_event_name(trace, event),
        .start_ns = event->start_ns - trace->start_ns,
        .duration_ns = has_span && !(event->flags & KT_EVENT_UNTIMED) ? kt_event_duration_ns(event) : -1,
        .value = has_span                          ? NAN
                 : event->kind == KT_EVENT_COUNTER ? event->real
                                                   : (double)event->value,
        .launch_id = launch ? launch - trace->host.items + 1 : -1,
        .file = line.file ? line.file : "",
        .function = line.function ? line.function : "",
        .line = line.line ? (int32_t)line.line : -1,
        .attributes = iterator->attributes,
        .attribute_count = list_attributes(&trace->tables, event->detail, iterator->attributes),
    };
    describe_place(trace, event, &iterator->event);
    return &iterator->event;
}
