/* Takes one rank out of a finished trace. */
#include "analysis/job/passes.h"

typedef struct copier {
    const kt_trace *from;
    kt_trace *into;
    int64_t shift_ns;
    kt_map tracks; /* to the new number of each but track 0 */
    kt_map names, details, stacks;
} copier;

static kt_fields fields_of(const kt_tables *tables, uint32_t detail, kt_field room[KT_FIELD_LIMIT])
{
    kt_attributes attributes = kt_detail(tables, detail);
    size_t count = KT_MIN(attributes.count, KT_FIELD_LIMIT);
    for (size_t i = 0; i < count; i++)
        room[i] = kt_attribute_field(tables, &attributes.items[i]);
    return (kt_fields){room, count};
}

uint32_t kt_copy_detail(const kt_tables *from, uint32_t detail, kt_tables *into)
{
    kt_field room[KT_FIELD_LIMIT];
    return detail ? kt_add_detail(into, fields_of(from, detail, room)) : 0;
}

static uint32_t copy_name(copier *copier, uint32_t name)
{
    return kt_add_string(&copier->into->tables, kt_string(&copier->from->tables, name));
}

/* Callers come before what they call, and each is copied once. */
static uint32_t copy_stack(copier *copier, uint32_t stack)
{
    const kt_tables *from = &copier->from->tables;
    kt_tables *into = &copier->into->tables;
    KT_ARRAY(uint32_t) pending = {0};
    bool is_good = true;
    for (; is_good && stack && !kt_map_get(&copier->stacks, stack); stack = kt_stack_node_at(from, stack).parent)
        is_good = kt_array_push(&pending, stack);
    uint32_t copied = (uint32_t)kt_map_get(&copier->stacks, stack);
    while (is_good && pending.count) {
        stack = pending.items[--pending.count];
        kt_stack_frame frame = kt_stack_frame_at(from, kt_stack_node_at(from, stack).frame);
        copied = kt_add_stack(into, copied, kt_add_stack_frame(into, &frame));
        is_good = copied != KT_NONE && kt_map_put(&copier->stacks, stack, copied);
    }
    kt_array_free(&pending);
    return is_good ? copied : KT_NONE;
}

static uint32_t copy_detail_and_stack(copier *copier, uint32_t detail)
{
    const kt_tables *from = &copier->from->tables;
    kt_tables *into = &copier->into->tables;
    return kt_with_stack(into, kt_copy_detail(from, detail, into), copy_stack(copier, kt_detail_stack(from, detail)));
}

static uint32_t translate(copier *copier, kt_map *known, uint32_t number, uint32_t (*copy)(struct copier *, uint32_t))
{
    uint64_t found = kt_map_get(known, number);
    if (found)
        return (uint32_t)(found - 1);
    uint32_t copied = copy(copier, number);
    return kt_map_put(known, number, (uint64_t)copied + 1) ? copied : KT_NONE;
}

static uint32_t copy_process(const copier *copier, uint32_t index)
{
    kt_field room[KT_FIELD_LIMIT];
    kt_process process = copier->from->processes.items[index];
    process.clock = "";
    process.wall_offset_ns = 0;
    return kt_trace_add_process(copier->into, process, fields_of(&copier->from->tables, process.detail, room));
}

static uint32_t copy_track(const copier *copier, kt_track track)
{
    if (track.device != KT_NONE) {
        kt_field room[KT_FIELD_LIMIT];
        kt_device device = copier->from->devices.items[track.device];
        device.process = copy_process(copier, device.process);
        track.device = kt_trace_add_device(copier->into, device, fields_of(&copier->from->tables, device.detail, room));
    }
    track.process = copy_process(copier, track.process);
    return kt_trace_add_track(copier->into, track);
}

/* A finished trace's links are places among its host events, which serve as well as the numbers that they were. */
static uint32_t link_of(const copier *copier, const kt_event *event)
{
    if (kt_is_mark(event->kind))
        return event->link;
    uint64_t place = kt_is_call(event->kind) ? (uint64_t)(event - copier->from->host.items) + 1 : event->link;
    return place ? kt_trace_link(copier->into, 0, place) : 0;
}

static kt_status copy_events(copier *copier, const kt_events *events, const kt_indices *places)
{
    KT_EACH(place, places) {
        const kt_event *event = &events->items[*place];
        kt_event copy = *event;
        copy.track = kt_map_get(&copier->tracks, event->track) & (KT_TRACK_LIMIT - 1);
        copy.name = translate(copier, &copier->names, event->name, copy_name);
        copy.detail = translate(copier, &copier->details, event->detail, copy_detail_and_stack);
        copy.link = link_of(copier, event);
        copy.start_ns = kt_moved(event->start_ns, copier->shift_ns);
        if (kt_has_span(event->kind))
            copy.end_ns = kt_moved(event->end_ns, copier->shift_ns);
        KT_TRY(kt_trace_add_event(copier->into, &copy));
    }
    return KT_OK;
}

static kt_status copy_all(copier *copier, const kt_portion *portion)
{
    const kt_trace *from = copier->from;
    KT_EACH(track, &portion->tracks) {
        uint32_t copied = copy_track(copier, from->tracks.items[*track]);
        if (copied == KT_NONE || !kt_map_put(&copier->tracks, *track, copied))
            return kt_fail_memory();
    }
    KT_TRY(copy_events(copier, &from->gpu, &portion->gpu));
    KT_TRY(copy_events(copier, &from->host, &portion->host));
    return copy_events(copier, &from->marks, &portion->marks);
}

/* Nothing says which names and details the portion uses, so all are copied. */
static bool copy_definitions(copier *copier, const kt_portion *portion, kt_translation *translation)
{
    const kt_tables *tables = &copier->from->tables;
    if (!kt_array_resize(&translation->tracks, copier->from->tracks.count) ||
        !kt_array_resize(&translation->strings, kt_interner_count(&tables->strings)) ||
        !kt_array_resize(&translation->details, kt_interner_count(&tables->details)))
        return false;
    KT_EACH(track, &translation->tracks)
        *track = KT_NONE;
    translation->tracks.items[0] = portion->has_trackless ? 0 : KT_NONE;
    KT_EACH(track, &portion->tracks)
        if ((translation->tracks.items[*track] = copy_track(copier, copier->from->tracks.items[*track])) == KT_NONE)
            return false;
    for (uint32_t i = 0; i < translation->strings.count; i++)
        if ((translation->strings.items[i] = copy_name(copier, i)) == KT_NONE)
            return false;
    for (uint32_t i = 0; i < translation->details.count; i++)
        if ((translation->details.items[i] = copy_detail_and_stack(copier, i)) == KT_NONE)
            return false;
    return true;
}

kt_status kt_open_portion(const kt_source *source, const kt_portion *portion, int64_t shift_ns, kt_trace *into,
                          kt_source *opened)
{
    const kt_trace *from = source->trace;
    int64_t to_wall_ns = from->processes.count ? from->processes.items[0].wall_offset_ns : 0;
    copier copier = {.from = from, .into = into, .shift_ns = kt_moved(shift_ns, to_wall_ns)};
    *opened = kt_source_of(into);
    if (source->is_long) {
        opened->translation = (kt_translation){.from = from, .shift_ns = copier.shift_ns};
        bool is_copied = copy_definitions(&copier, portion, &opened->translation);
        kt_map_free(&copier.stacks);
        KT_TRY(is_copied ? kt_trace_finish(into) : kt_fail_memory());
        return kt_source_view(source, opened->translation, into, opened);
    }
    kt_status status = copy_all(&copier, portion);
    kt_map_free(&copier.tracks);
    kt_map_free(&copier.names);
    kt_map_free(&copier.details);
    kt_map_free(&copier.stacks);
    return status == KT_OK ? kt_trace_finish(into) : status;
}
