#include "trace/stream/backlog.h"

#define EVENT_LIMIT ((size_t)128 << 10)
#define TEXT_LIMIT ((size_t)3 << 20)

void kt_backlog_init(kt_backlog *backlog, const kt_allocator *allocator)
{
    kt_interner interner = kt_interner_with(allocator);
    backlog->filling = backlog->taken = (kt_backlog_half){.tables = {.strings = interner, .details = interner},
                                                          .events.allocator = allocator,
                                                          .tracks.allocator = allocator,
                                                          .track_places.allocator = allocator};
}

static void free_half(kt_backlog_half *half)
{
    kt_tables_free(&half->tables);
    kt_array_free(&half->events);
    kt_array_free(&half->tracks);
    kt_map_free(&half->track_places);
}

void kt_backlog_free(kt_backlog *backlog)
{
    free_half(&backlog->filling);
    free_half(&backlog->taken);
}

static void count_loss(kt_losses *losses, kt_loss added)
{
    if (!added.count)
        return;
    /* The last places are kept for one catch-all of each kind, so that no count is lost or changes its kind. */
    for (;;) {
        KT_EACH(loss, losses) {
            if (loss->kind == added.kind && loss->reason == added.reason && (loss->count < 0) == (added.count < 0)) {
                loss->count += KT_MAX(added.count, 0);
                return;
            }
        }
        if (losses->count < KT_LOSS_LIMIT - 6 || !added.reason)
            break;
        added.reason = NULL;
    }
    losses->items[losses->count++] = added;
}

void kt_backlog_count(kt_backlog *backlog, kt_loss loss)
{
    kt_lock(&backlog->lock);
    count_loss(&backlog->losses, loss);
    kt_unlock(&backlog->lock);
}

static bool is_filled_to(const kt_backlog_half *half, size_t quarters)
{
    size_t text_bytes = half->tables.strings.arena.bytes + half->tables.details.arena.bytes + half->spelled_bytes;
    return half->events.count >= EVENT_LIMIT / 4 * quarters || text_bytes >= TEXT_LIMIT / 4 * quarters;
}

static bool place_on_track(kt_backlog_half *half, kt_event *event, uint32_t track)
{
    uint64_t place = kt_map_get(&half->track_places, track);
    if (track && !place) {
        place = half->tracks.count + 1;
        if (track == KT_NONE || !kt_array_push(&half->tracks, track) || !kt_map_put(&half->track_places, track, place))
            return false;
    }
    event->track = place & (KT_TRACK_LIMIT - 1);
    return true;
}

static bool append(kt_backlog_half *half, kt_event event, const char *name, kt_fields fields, uint32_t stack)
{
    if (!half->is_ready)
        half->is_ready = kt_tables_reset(&half->tables);
    if (!half->is_ready)
        return false;
    event.name = kt_add_string(&half->tables, name);
    size_t known = kt_interner_count(&half->tables.details);
    event.detail = kt_add_detail(&half->tables, fields);
    if (event.detail == known)
        KT_EACH(field, &fields)
            half->spelled_bytes += field->type == KT_TEXT && field->text ? strnlen(field->text, KT_TEXT_LIMIT) : 0;
    if (stack != KT_NONE)
        event.detail = kt_with_stack(&half->tables, event.detail, stack);
    return event.name != KT_NONE && event.detail != KT_NONE && kt_array_push(&half->events, event);
}

/* A recording is the other half of a GPU scope, and what is untimed was counted when it lost its time. */
static bool is_sample(const kt_record *record)
{
    return record->kind != KT_EVENT_RECORDING && record->kind != KT_EVENT_CALIBRATION &&
           !(record->flags & KT_EVENT_UNTIMED);
}

void kt_backlog_add(kt_backlog *backlog, const kt_record *record)
{
    kt_event event = {
        .start_ns = record->start_ns,
        .end_ns = record->end_ns,
        .link = record->link,
        .kind = record->kind & 63,
        .flags = record->flags & 63,
    };
    kt_lock(&backlog->lock);
    if (!kt_event_is_sound(&event))
        count_loss(&backlog->losses, (kt_loss){KT_EVENT_INVALID, "it ends before it starts", 1});
    else if (is_filled_to(&backlog->filling, 4))
        count_loss(&backlog->losses,
                   (kt_loss){KT_EVENT_DROPPED, "the trace could not be written fast enough", is_sample(record)});
    else if (!place_on_track(&backlog->filling, &event, record->track) ||
             !append(&backlog->filling, event, record->name, record->fields, record->stack))
        count_loss(&backlog->losses, (kt_loss){KT_EVENT_DROPPED, "memory ran out", 1});
    if (is_filled_to(&backlog->filling, 1))
        atomic_store_explicit(&backlog->is_filling, true, memory_order_relaxed);
    if (is_filled_to(&backlog->filling, 3))
        atomic_store_explicit(&backlog->is_crowded, true, memory_order_relaxed);
    kt_unlock(&backlog->lock);
}

void kt_backlog_take(kt_backlog *backlog, int64_t now_ns)
{
    kt_backlog_half empty = backlog->taken;
    empty.events.count = empty.tracks.count = empty.spelled_bytes = 0;
    kt_map_clear(&empty.track_places);
    empty.is_ready = kt_tables_reset(&empty.tables);

    kt_lock(&backlog->lock);
    while (backlog->losses.count) {
        const kt_loss *loss = kt_array_last(&backlog->losses);
        kt_event event = {.kind = loss->kind & 63, .start_ns = now_ns, .value = loss->count};
        if (!append(&backlog->filling, event, loss->reason ? loss->reason : "other reasons", (kt_fields){0}, 0))
            break;
        backlog->losses.count--;
    }
    backlog->taken = backlog->filling;
    backlog->filling = empty;
    atomic_store_explicit(&backlog->is_filling, false, memory_order_relaxed);
    atomic_store_explicit(&backlog->is_crowded, false, memory_order_relaxed);
    kt_unlock(&backlog->lock);
}
