#include "import/intake.h"

#include "import/names.h"

#include <math.h>

#define BATCH_EVENTS ((size_t)1 << 14)
#define LINKS_IN_PAGE 1024

void kt_intake_open(kt_intake *intake, kt_reading *reading)
{
    kt_source *source = reading->source;
    *intake = (kt_intake){reading, source->trace, .indexer = {.trace = source->trace, .index = &source->index}};
    intake->changes.allocator = source->trace->marks.allocator;
    kt_intake_check(intake, kt_encoder_create(NULL, &intake->encoder));
    kt_intake_check(intake, kt_index_begin_input(&source->index, (kt_indexed_input){.path = reading->path}));
}

void kt_intake_check(kt_intake *intake, kt_status status)
{
    if (intake->status == KT_OK)
        intake->status = status;
}

bool kt_intake_keep(kt_intake *intake, bool has_succeeded)
{
    if (!has_succeeded && intake->status == KT_OK)
        intake->status = kt_fail_memory();
    return has_succeeded;
}

uint32_t kt_intake_number(kt_intake *intake, uint32_t number)
{
    return kt_intake_keep(intake, number != KT_NONE) ? number : 0;
}

uint32_t kt_intake_string(kt_intake *intake, const char *text)
{
    return kt_intake_number(intake, kt_add_string(&intake->trace->tables, text));
}

static kt_fields present_among(kt_fields fields, kt_field present[static KT_FIELD_LIMIT])
{
    size_t count = 0;
    KT_EACH(field, &fields)
        if (field->type == KT_INTEGER ? field->integer != KT_ABSENT : field->type == KT_TEXT || isfinite(field->real))
            present[count++] = *field;
    return (kt_fields){present, count};
}

uint32_t kt_intake_detail(kt_intake *intake, kt_fields fields)
{
    kt_field present[KT_FIELD_LIMIT];
    return kt_intake_number(intake, kt_add_detail(&intake->trace->tables, present_among(fields, present)));
}

uint32_t kt_intake_process(kt_intake *intake, kt_process process, kt_fields fields)
{
    kt_field present[KT_FIELD_LIMIT];
    return kt_intake_number(intake, kt_trace_add_process(intake->trace, process, present_among(fields, present)));
}

uint32_t kt_intake_device(kt_intake *intake, kt_device device, kt_fields fields)
{
    kt_field present[KT_FIELD_LIMIT];
    if (intake->status != KT_OK)
        return 0;
    return kt_intake_number(intake, kt_trace_add_device(intake->trace, device, present_among(fields, present)));
}

uint32_t kt_intake_track(kt_intake *intake, kt_track track)
{
    uint32_t number = intake->status == KT_OK ? kt_trace_add_track(intake->trace, track) : 0;
    if (number == KT_NONE)
        intake->status = intake->trace->tracks.count < KT_TRACK_LIMIT ? KT_ERROR_MEMORY : KT_ERROR_LIMIT;
    return number == KT_NONE ? 0 : number;
}

uint32_t kt_intake_frame(kt_intake *intake, kt_stack_frame frame)
{
    char file[KT_PATH_SIZE];
    char binary[KT_PATH_SIZE];
    frame.file = kt_without_user(frame.file, intake->user, file);
    frame.binary = kt_without_user(frame.binary, intake->user, binary);
    return kt_intake_number(intake, kt_add_stack_frame(&intake->trace->tables, &frame));
}

uint32_t kt_intake_stack(kt_intake *intake, uint32_t parent, uint32_t frame)
{
    return frame ? kt_intake_number(intake, kt_add_stack(&intake->trace->tables, parent, frame)) : parent;
}

uint32_t kt_intake_with_stack(kt_intake *intake, uint32_t detail, uint32_t stack)
{
    return stack ? kt_intake_number(intake, kt_with_stack(&intake->trace->tables, detail, stack)) : detail;
}

/* A chunk's links belong to its stream, so they need only differ within the file. */
uint32_t kt_intake_link(kt_intake *intake, uint32_t process, int64_t id)
{
    if (id <= 0 || intake->status != KT_OK)
        return 0;
    uint64_t key = kt_hash_mix(0, process) + (uint64_t)id / LINKS_IN_PAGE;
    uint64_t page = kt_map_get(&intake->link_pages, key);
    if (!page) {
        page = intake->link_pages.count + 1;
        if (page >= KT_NONE / LINKS_IN_PAGE)
            intake->status = kt_fail(KT_ERROR_LIMIT, "its correlation ids are too many and too far apart");
        kt_intake_keep(intake, kt_map_put(&intake->link_pages, key, page));
    }
    return (uint32_t)(page * LINKS_IN_PAGE + (uint64_t)id % LINKS_IN_PAGE);
}

static kt_status index_batch(kt_intake *intake, bool is_last)
{
    kt_buffer_clear(&intake->packed);
    KT_TRY(kt_encode_events(intake->encoder, intake->trace, intake->batch.items, intake->batch.count, &intake->packed));
    intake->batch.count = 0;
    if (is_last)
        KT_TRY(kt_encode_end(intake->encoder, intake->trace, &intake->packed));
    return kt_reader_feed(&intake->indexer, intake->packed.bytes, intake->packed.size);
}

static void widen_extent(kt_intake *intake, const kt_event *span)
{
    uint32_t process = kt_event_track(intake->trace, span)->process;
    if (process >= intake->extents.count && !kt_intake_keep(intake, kt_array_resize(&intake->extents, process + 1)))
        return;
    kt_event *extent = &intake->extents.items[process];
    if (!extent->kind)
        *extent = (kt_event){.kind = KT_EVENT_WINDOW, .start_ns = span->start_ns, .end_ns = span->end_ns};
    extent->start_ns = KT_MIN(extent->start_ns, span->start_ns);
    extent->end_ns = KT_MAX(extent->end_ns, span->end_ns);
    if (!extent->track && !kt_is_on_gpu(span->kind))
        extent->track = span->track;
}

static bool move_to_base(const kt_intake *intake, kt_event *event)
{
    if (!kt_event_is_sound(event))
        return false;
    event->start_ns += kt_clamp_time(intake->base_ns);
    if (kt_has_span(event->kind))
        event->end_ns += kt_clamp_time(intake->base_ns);
    return kt_event_is_sound(event);
}

void kt_intake_add(kt_intake *intake, kt_event event, uint32_t track)
{
    if (intake->status != KT_OK)
        return;
    if (!track || !move_to_base(intake, &event)) {
        intake->untimely_count++;
        return;
    }
    event.track = track & (KT_TRACK_LIMIT - 1);
    if (kt_has_span(event.kind))
        widen_extent(intake, &event);
    if (kt_intake_keep(intake, kt_array_push(&intake->batch, event)) && intake->batch.count == BATCH_EVENTS)
        kt_intake_check(intake, index_batch(intake, false));
}

void kt_intake_count(kt_intake *intake, kt_event_kind kind, const char *reason, int64_t count)
{
    if (!count || intake->status != KT_OK)
        return;
    kt_event mark = {
        .kind = kind & (KT_EVENT_KIND_LIMIT - 1), .name = kt_intake_string(intake, reason), .value = count};
    kt_intake_check(intake, kt_trace_add_event(intake->trace, &mark));
}

kt_status kt_intake_close(kt_intake *intake)
{
    kt_intake_pair_changes(intake);
    kt_intake_count(intake, KT_EVENT_INVALID, "its time is missing, negative in length or out of range",
                    intake->untimely_count);
    if (intake->status == KT_OK)
        intake->status = index_batch(intake, true);
    KT_EACH(extent, &intake->extents)
        if (extent->track)
            kt_intake_keep(intake, kt_array_push(intake->reading->windows, *extent));
    kt_status status = kt_reader_close(&intake->indexer, intake->status);
    kt_encoder_destroy(intake->encoder);
    kt_buffer_free(&intake->packed);
    kt_map_free(&intake->link_pages);
    kt_array_free(&intake->batch);
    kt_array_free(&intake->extents);
    kt_array_free(&intake->changes);
    return status;
}
