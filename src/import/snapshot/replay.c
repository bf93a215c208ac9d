/* A history has the sizes that were asked for, but torch.cuda.max_memory_allocated() counts those of the blocks that
 * were given. So the allocator's rules, from c10/cuda/CUDACachingAllocator.cpp, are played over it. */
#include "base/text.h"
#include "import/names.h"
#include "import/snapshot/snapshot.h"

#include <stdlib.h>

#define MIB (INT64_C(1) << 20)
#define GRAIN_BYTES 512
#define SMALL_BYTES MIB /* the largest request for the small pool, and remainder that a large block keeps */
#define UNSPLIT_SLACK_BYTES (20 * MIB) /* how much larger than the request a block that is never split may be */

typedef struct block {
    int64_t bytes;
    uint32_t detail, name;
} block;

typedef struct stretch {
    int64_t start, end;
} stretch;

typedef struct replay {
    kt_intake *intake;
    uint32_t track;
    const kt_allocator_record *record;
    const kt_allocator_settings *settings;

    KT_ARRAY(block) blocks;
    kt_map live; /* from an address to a place in `blocks`, plus 1 */

    /* Where a free stretch of the large pool ends. Each kind is over 1 MiB from the next, so they are kept by the MiB.
     */
    kt_map block_starts, segment_ends;
    KT_ARRAY(stretch) expandable; /* in order of start; each end is the highest so far */
    int64_t allocated_bytes, reserved_bytes, most_reserved_bytes;
    uint32_t device_memory;
} replay;

static int64_t round_up(int64_t bytes, int64_t grain)
{
    return (bytes + grain - 1) / grain * grain;
}

static int64_t round_request(const kt_allocator_settings *settings, int64_t bytes)
{
    if (bytes <= GRAIN_BYTES)
        return GRAIN_BYTES;
    int power = 63 - __builtin_clzll((uint64_t)bytes);
    int64_t divisions = settings->divisions[KT_MIN(KT_MAX(power - 20, 0), KT_ROUNDING_COUNT - 1)];
    bool is_divided = divisions > 1 && bytes / GRAIN_BYTES >= divisions && bytes != GRAIN_BYTES * divisions;
    return round_up(bytes, is_divided ? (INT64_C(1) << power) / divisions : GRAIN_BYTES);
}

static void set_wall(replay *replay, kt_map *walls, int64_t address, bool is_there)
{
    if (is_there && address)
        kt_intake_keep(replay->intake, kt_map_put(walls, (uint64_t)(address / MIB), (uint64_t)address));
    else if (kt_map_get(walls, (uint64_t)(address / MIB)) == (uint64_t)address)
        kt_map_take(walls, (uint64_t)(address / MIB));
}

static int64_t nearest_wall(const kt_map *walls, int64_t from, int64_t to)
{
    for (int64_t mib = from / MIB; mib <= to / MIB; mib++) {
        int64_t wall = (int64_t)kt_map_get(walls, (uint64_t)mib);
        if (wall >= from && wall <= to)
            return wall;
    }
    return INT64_MAX;
}

static bool is_expandable(const replay *replay, int64_t address)
{
    size_t next = kt_array_seek(&replay->expandable, start, address + 1);
    return next && replay->expandable.items[next - 1].end > address;
}

/* A large block keeps what is left of its free stretch, if that is too little to split off. In an expandable segment
 * nothing is. */
static int64_t size_of_block(const replay *replay, const kt_allocator_step *request)
{
    int64_t bytes = round_request(replay->settings, request->bytes);
    if (bytes <= SMALL_BYTES || is_expandable(replay, request->address))
        return bytes;
    int64_t unsplit_bytes = replay->settings->unsplit_bytes;
    int64_t end = request->address + bytes;
    int64_t limit = end + (unsplit_bytes > 0 && bytes >= unsplit_bytes ? UNSPLIT_SLACK_BYTES : SMALL_BYTES);
    int64_t wall = nearest_wall(&replay->block_starts, end, limit);
    wall = KT_MIN(wall, nearest_wall(&replay->segment_ends, end, limit));
    return wall == INT64_MAX ? bytes : wall - request->address;
}

static void add_counter(replay *replay, const char *name, const kt_allocator_step *step, int64_t bytes)
{
    kt_event counter = {.kind = KT_EVENT_COUNTER, .start_ns = step->time_ns, .real = (double)bytes};
    counter.name = kt_intake_string(replay->intake, name);
    counter.detail = kt_intake_detail(replay->intake, KT_FIELDS(KT_TEXT_FIELD(UNIT, "bytes")));
    counter.detail = kt_intake_with_stack(replay->intake, counter.detail, step->stack);
    kt_intake_add(replay->intake, counter, replay->track);
}

static void add_change(replay *replay, uint64_t place, int64_t time_ns, int sign)
{
    const block *block = &replay->blocks.items[place - 1];
    kt_event mark = {.kind = KT_EVENT_MEMORY, .start_ns = time_ns, .value = sign * block->bytes};
    mark.name = block->name;
    mark.detail = block->detail;
    mark.link = kt_intake_link(replay->intake, replay->track, (int64_t)place);
    kt_intake_add(replay->intake, mark, replay->track);
    replay->allocated_bytes += mark.value;
}

static void allocate(replay *replay, const kt_allocator_step *step, int64_t time_ns, int64_t bytes, const char *name)
{
    kt_intake *intake = replay->intake;
    block made = {bytes, kt_intake_with_stack(intake, replay->device_memory, step->stack),
                  kt_intake_string(intake, name)};
    if (kt_intake_keep(intake, kt_array_push(&replay->blocks, made) &&
                                   kt_map_put(&replay->live, (uint64_t)step->address, replay->blocks.count)))
        add_change(replay, replay->blocks.count, time_ns, 1);
}

static void grow(replay *replay, const kt_allocator_step *step)
{
    int64_t free_bytes = KT_MAX(replay->reserved_bytes - replay->allocated_bytes, 0);
    replay->reserved_bytes += step->bytes;
    if (replay->reserved_bytes > replay->most_reserved_bytes)
        add_counter(replay, KT_COUNTER_MEMORY_STRANDED, step, free_bytes);
    replay->most_reserved_bytes = KT_MAX(replay->most_reserved_bytes, replay->reserved_bytes);
}

static void play(replay *replay, const kt_allocator_step *step)
{
    uint64_t place;
    switch (step->action) {
    case KT_ACTION_ALLOCATE:
        allocate(replay, step, step->time_ns, size_of_block(replay, step), "tensor");
        set_wall(replay, &replay->block_starts, step->address, true);
        return;
    case KT_ACTION_FREE:
        if ((place = kt_map_take(&replay->live, (uint64_t)step->address)))
            add_change(replay, place, step->time_ns, -1);
        return;
    case KT_ACTION_RELEASE:
        set_wall(replay, &replay->block_starts, step->address, false);
        return;
    case KT_ACTION_REFUSE:
        add_counter(replay, KT_COUNTER_MEMORY_STRANDED, step, replay->reserved_bytes - replay->allocated_bytes);
        add_counter(replay, KT_COUNTER_MEMORY_REFUSED, step, step->bytes);
        return;
    case KT_ACTION_ADD_SEGMENT:
    case KT_ACTION_MAP:
        grow(replay, step);
        break;
    case KT_ACTION_DROP_SEGMENT:
    case KT_ACTION_UNMAP:
        replay->reserved_bytes -= step->bytes;
        break;
    }
    set_wall(replay, &replay->segment_ends, step->address + step->bytes, step->action == KT_ACTION_ADD_SEGMENT);
    add_counter(replay, KT_COUNTER_MEMORY_USED, step, replay->reserved_bytes);
}

/* The start */

static bool is_on_segment(const kt_allocator_step *step)
{
    return step->action >= KT_ACTION_ADD_SEGMENT;
}

static bool is_first_at_address(replay *replay, kt_map *seen, const kt_allocator_step *step)
{
    uint64_t key = (uint64_t)step->address * 2 + is_on_segment(step);
    return !kt_map_get(seen, key) && kt_intake_keep(replay->intake, kt_map_put(seen, key, true));
}

/* What was there before the history is what it removes without having made it, and what it never touches. */
static kt_allocator_steps find_earlier(replay *replay, size_t *estimated_count)
{
    kt_allocator_steps earlier = {0};
    kt_map seen = {0};
    KT_EACH(step, &replay->record->history) {
        bool is_growth = step->action == KT_ACTION_ADD_SEGMENT || step->action == KT_ACTION_MAP;
        if (step->action == KT_ACTION_REFUSE)
            continue;
        if (is_on_segment(step))
            replay->reserved_bytes -= is_growth ? step->bytes : -step->bytes;
        if (is_first_at_address(replay, &seen, step) && !is_growth && step->action != KT_ACTION_ALLOCATE)
            kt_intake_keep(replay->intake, kt_array_push(&earlier, *step));
    }
    *estimated_count = earlier.count;
    KT_EACH(step, &replay->record->end) {
        replay->reserved_bytes += is_on_segment(step) ? step->bytes : 0;
        if (is_first_at_address(replay, &seen, step))
            kt_intake_keep(replay->intake, kt_array_push(&earlier, *step));
    }
    kt_map_free(&seen);
    return earlier;
}

static int by_start(const void *a, const void *b)
{
    const stretch *left = a;
    const stretch *right = b;
    return (left->start > right->start) - (left->start < right->start);
}

static void find_expandable(replay *replay)
{
    const kt_allocator_steps *const lists[] = {&replay->record->history, &replay->record->end};
    for (size_t i = 0; i < KT_COUNT(lists); i++)
        KT_EACH(step, lists[i])
            if (step->action == KT_ACTION_MAP || step->action == KT_ACTION_UNMAP)
                kt_intake_keep(replay->intake, kt_array_push(&replay->expandable,
                                                             (stretch){step->address, step->address + step->bytes}));
    stretch *all = replay->expandable.items;
    if (replay->expandable.count)
        qsort(all, replay->expandable.count, sizeof *all, by_start);
    for (size_t i = 1; i < replay->expandable.count; i++)
        all[i].end = KT_MAX(all[i].end, all[i - 1].end);
}

static void begin(replay *replay, int64_t time_ns)
{
    find_expandable(replay);
    size_t estimated_count;
    kt_allocator_steps earlier = find_earlier(replay, &estimated_count);
    KT_EACH(step, &earlier)
        set_wall(replay, is_on_segment(step) ? &replay->segment_ends : &replay->block_starts,
                 step->address + (is_on_segment(step) ? step->bytes : 0), true);
    for (size_t i = 0; i < earlier.count; i++) {
        kt_allocator_step step = earlier.items[i];
        if (i >= estimated_count && step.action == KT_ACTION_ALLOCATE) {
            allocate(replay, &step, time_ns, step.bytes, step.stack ? "tensor" : KT_HELD_BEFORE);
        } else if (i < estimated_count && step.action == KT_ACTION_FREE) {
            step.stack = 0;
            allocate(replay, &step, time_ns, size_of_block(replay, &step), KT_HELD_BEFORE);
        }
    }
    kt_array_free(&earlier);
    replay->most_reserved_bytes = replay->reserved_bytes;
    add_counter(replay, KT_COUNTER_MEMORY_USED, &(kt_allocator_step){.time_ns = time_ns}, replay->reserved_bytes);
}

static void check_end(replay *replay)
{
    int64_t stated_bytes = 0;
    KT_EACH(step, &replay->record->end)
        stated_bytes += step->action == KT_ACTION_ALLOCATE ? step->bytes : 0;
    if (stated_bytes != replay->allocated_bytes)
        kt_intake_note(
            replay->intake, true,
            "A device's history of allocations ends %s from what its segments hold, so its levels may be off.",
            kt_format_bytes(llabs(stated_bytes - replay->allocated_bytes)).text);
}

void kt_replay_allocator(kt_intake *intake, uint32_t track, const kt_allocator_record *record,
                         const kt_allocator_settings *settings)
{
    replay replay = {intake, track, record, settings,
                     .device_memory = kt_intake_detail(intake, KT_FIELDS(KT_TEXT_FIELD(MEMORY, "device")))};
    int64_t start_ns = record->history.count ? record->history.items[0].time_ns : record->end.items[0].time_ns;
    begin(&replay, start_ns);
    if (!record->history.count)
        add_counter(&replay, KT_COUNTER_MEMORY_STRANDED, &(kt_allocator_step){.time_ns = start_ns},
                    record->stranded_bytes);
    else if (replay.allocated_bytes)
        kt_intake_note(intake, false,
                       "A device held %s when its history began, so an earlier peak may have been higher.",
                       kt_format_bytes(replay.allocated_bytes).text);
    KT_EACH(step, &record->history)
        play(&replay, step);
    check_end(&replay);
    kt_array_free(&replay.blocks);
    kt_map_free(&replay.live);
    kt_array_free(&replay.expandable);
    kt_map_free(&replay.block_starts);
    kt_map_free(&replay.segment_ends);
}
