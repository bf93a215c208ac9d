/* Pairs each free with its allocation. Profilers list them thread by thread, and one thread frees what another made. */
#include "base/sort.h"
#include "import/intake.h"
#include "import/names.h"

void kt_intake_change_memory(kt_intake *intake, kt_memory_change change, uint32_t track)
{
    change.mark.kind = KT_EVENT_MEMORY;
    change.mark.track = track & (KT_TRACK_LIMIT - 1);
    change.mark.value = KT_MAX(change.mark.value, 0);
    change.order = (uint32_t)intake->changes.count;
    if (track)
        kt_intake_keep(intake, kt_array_push(&intake->changes, change));
}

static int by_time(const void *a, const void *b)
{
    const kt_memory_change *left = a;
    const kt_memory_change *right = b;
    if (left->mark.start_ns != right->mark.start_ns)
        return left->mark.start_ns < right->mark.start_ns ? -1 : 1;
    return (left->order > right->order) - (left->order < right->order);
}

/* The first change's total tells what was held when the profiler started. */
static void add_held(kt_intake *intake, const kt_memory_change *first)
{
    kt_event held = first->mark;
    held.value = first->is_free ? kt_sum(first->total_bytes, held.value) : first->total_bytes - held.value;
    held.name = kt_intake_string(intake, KT_HELD_BEFORE);
    held.detail = kt_intake_number(
        intake, kt_extend_detail(&intake->trace->tables, held.detail, KT_FIELDS(KT_INTEGER_FIELD(HELD, 1))));
    if (held.value > 0)
        kt_intake_add(intake, held, held.track);
}

/* `live` has the place of each address's allocation, plus 1. */
static void add_change(kt_intake *intake, kt_map *live, kt_memory_change *change)
{
    kt_event *mark = &change->mark;
    uint64_t key = kt_hash_mix(kt_hash_mix(0, kt_event_track(intake->trace, mark)->process), change->address);
    uint64_t place = change->is_free ? kt_map_take(live, key) : (uint64_t)(change - intake->changes.items) + 1;
    if (!change->is_free) {
        mark->link = kt_intake_link(intake, KT_NONE, (int64_t)place);
        kt_intake_keep(intake, kt_map_put(live, key, place));
    } else if (place) {
        int64_t time_ns = mark->start_ns;
        *mark = intake->changes.items[place - 1].mark;
        mark->start_ns = time_ns;
    } else {
        mark->name = kt_intake_string(intake, KT_HELD_BEFORE);
    }
    if (change->is_free)
        mark->value = -mark->value;
    if (mark->value)
        kt_intake_add(intake, *mark, mark->track);
}

void kt_intake_pair_changes(kt_intake *intake)
{
    if (!intake->changes.count || intake->status != KT_OK)
        return;
    kt_intake_keep(intake, kt_array_sort(&intake->changes, by_time));
    kt_map live = {0};
    kt_map is_begun = {0};
    KT_EACH(change, &intake->changes) {
        if (change->total_bytes > 0 && !kt_map_get(&is_begun, change->mark.track))
            add_held(intake, change);
        kt_intake_keep(intake, kt_map_put(&is_begun, change->mark.track, true));
        add_change(intake, &live, change);
    }
    kt_map_free(&live);
    kt_map_free(&is_begun);
    intake->changes.count = 0;
}
