/* Takes one rank out of a finished trace. */
#include "analysis/job/passes.h"

typedef struct copier {
    const kt_trace *from;
    kt_trace *into;
    int64_t shift_ns;
    uint32_t *tracks; /* the new number of each; KT_NONE for those of other ranks */
    kt_map names, details;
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

static uint32_t copy_name(const kt_tables *from, uint32_t name, kt_tables *into)
{
    return kt_add_string(into, kt_string(from, name));
}

static uint32_t translate(copier *copier, kt_map *known, uint32_t number,
                          uint32_t (*copy)(const kt_tables *, uint32_t, kt_tables *))
{
    uint64_t found = kt_map_get(known, number);
    if (found)
        return (uint32_t)(found - 1);
    uint32_t copied = copy(&copier->from->tables, number, &copier->into->tables);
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

static kt_status copy_events(copier *copier, const kt_events *events)
{
    KT_EACH(event, events) {
        if (copier->tracks[event->track] == KT_NONE)
            continue;
        kt_event copy = *event;
        copy.track = copier->tracks[event->track] & (KT_TRACK_LIMIT - 1);
        copy.name = translate(copier, &copier->names, event->name, copy_name);
        copy.detail = translate(copier, &copier->details, event->detail, kt_copy_detail);
        copy.link = link_of(copier, event);
        copy.start_ns = kt_moved(event->start_ns, copier->shift_ns);
        if (kt_has_span(event->kind))
            copy.end_ns = kt_moved(event->end_ns, copier->shift_ns);
        KT_TRY(kt_trace_add_event(copier->into, &copy));
    }
    return KT_OK;
}

static kt_status copy_all(copier *copier, int32_t rank)
{
    const kt_trace *from = copier->from;
    copier->tracks[0] = rank < 0 || !kt_holds_job(from) ? 0 : KT_NONE;
    for (size_t i = 1; i < from->tracks.count; i++) {
        bool is_wanted = from->processes.items[from->tracks.items[i].process].rank == rank;
        copier->tracks[i] = is_wanted ? copy_track(copier, from->tracks.items[i]) : KT_NONE;
        if (is_wanted && copier->tracks[i] == KT_NONE)
            return kt_fail_memory();
    }
    KT_TRY(copy_events(copier, &from->gpu));
    KT_TRY(copy_events(copier, &from->host));
    return copy_events(copier, &from->marks);
}

kt_status kt_copy_rank(const kt_trace *from, int32_t rank, int64_t shift_ns, kt_trace *into)
{
    copier copier = {
        .from = from,
        .into = into,
        .shift_ns = kt_moved(shift_ns, from->processes.count ? from->processes.items[0].wall_offset_ns : 0),
        .tracks = kt_allocate(NULL, from->tracks.count, sizeof *copier.tracks),
    };
    kt_status status = copier.tracks ? copy_all(&copier, rank) : kt_fail_memory();
    kt_free(NULL, copier.tracks);
    kt_map_free(&copier.names);
    kt_map_free(&copier.details);
    return status;
}

bool kt_holds_job(const kt_trace *trace)
{
    int32_t first = -1;
    KT_EACH(process, &trace->processes) {
        if (first < 0)
            first = process->rank;
        else if (process->rank >= 0 && process->rank != first)
            return true;
    }
    return false;
}
