/* The operations, calls and host code of chosen frames, each beside its mean in the frames that are not slow. */
#include "analysis/summary/accounts.h"

#include "base/hash.h"

typedef struct ledger {
    const kt_summary *summary;
    const kt_timeline *timeline;
    kt_map item_numbers;   /* an item is the events of one name and kind */
    kt_durations usual_ns; /* for each, in all the usual frames */
    kt_frame_parts *parts; /* for each chosen frame */
    kt_places *part_items; /* beside those */
    kt_map slots;          /* from a frame's place to 1 + its place among the chosen */
    kt_map part_numbers;   /* from a slot and an item to 1 + the part's place */
    kt_map first_uses;     /* the names and shaders of the work so far */
} ledger;

/* A frame in a shard's margin may lack some of its events. */
static bool is_usual(const kt_trace *trace, const kt_frame_record *frame)
{
    return !frame->is_slow && !frame->is_partial && !frame->is_warm_up && kt_owns_frame(trace, frame);
}

static bool has_direction(const kt_tables *tables, const kt_event *event, const char *direction)
{
    const char *own = kt_detail_text(tables, event->detail, KT_KEY_DIRECTION);
    return own && !strcmp(own, direction);
}

static kt_activity activity_of_work(const kt_tables *tables, const kt_event *work)
{
    if (work->kind != KT_EVENT_COPY)
        return KT_ACTIVITY_WORK;
    return has_direction(tables, work, "host_to_device") ? KT_ACTIVITY_UPLOAD : KT_ACTIVITY_COPY;
}

static kt_activity activity_on_host(const kt_model *model, uint32_t place)
{
    static const kt_activity by_cause[KT_CAUSE_COUNT] = {
        [KT_CAUSE_HOST] = KT_ACTIVITY_CALL,
        [KT_CAUSE_LAUNCH] = KT_ACTIVITY_CALL,
        [KT_CAUSE_SYNC] = KT_ACTIVITY_WAIT,
        [KT_CAUSE_COPY] = KT_ACTIVITY_COPY,
        [KT_CAUSE_ALLOCATION] = KT_ACTIVITY_ALLOCATION,
        [KT_CAUSE_COMPILATION] = KT_ACTIVITY_COMPILATION,
        [KT_CAUSE_PRESENT] = KT_ACTIVITY_PRESENT,
        [KT_CAUSE_DEPENDENCY] = KT_ACTIVITY_WAIT,
        [KT_CAUSE_PROFILER] = KT_ACTIVITY_PROFILER,
        [KT_CAUSE_NO_WORK] = KT_ACTIVITY_CALL,
        [KT_CAUSE_UNKNOWN] = KT_ACTIVITY_CALL,
    };
    const kt_event *event = &model->trace->host.items[place];
    if (model->host[place].is_compiling)
        return KT_ACTIVITY_COMPILATION;
    if (!kt_is_call(event->kind))
        return event->kind == KT_EVENT_OVERHEAD ? KT_ACTIVITY_PROFILER : KT_ACTIVITY_HOST;
    const kt_event *copy = event->kind == KT_EVENT_COPY_CALL ? kt_first_launched_by(model->trace, event) : NULL;
    if (has_direction(model->tables, copy ? copy : event, "host_to_device"))
        return KT_ACTIVITY_UPLOAD;
    return event->kind == KT_EVENT_SYNC_CALL ? KT_ACTIVITY_WAIT : by_cause[model->host[place].cause];
}

/* Adds time to the usual frames' total or to a chosen frame's part, and returns that part if there is one. A null event
 * is the host's time outside every other. */
static kt_frame_part *enter(ledger *own, const kt_frame_record *frame, const kt_event *event, int64_t time_ns,
                            bool is_elsewhere)
{
    const kt_trace *trace = own->summary->trace;
    uint32_t device = event ? kt_event_track(trace, event)->device : KT_NONE;
    uint64_t key = event ? kt_hash_mix((uint64_t)device << 8 | event->kind << 1 | is_elsewhere, 0) + event->name : 0;
    uint32_t number = kt_number_of(&own->item_numbers, key);
    if (number == own->usual_ns.count)
        kt_append(&own->usual_ns, 0);
    if (is_usual(trace, frame))
        kt_accumulate(&own->usual_ns.items[number], time_ns);

    uint64_t slot = kt_map_get(&own->slots, (uint64_t)(frame - own->timeline->frames.records.items));
    if (!slot--)
        return NULL;
    kt_frame_parts *parts = &own->parts[slot];
    uint64_t place = kt_map_get(&own->part_numbers, slot << 32 | number);
    if (!place) {
        kt_append(parts, (kt_frame_part){.name = event ? kt_short_name_in(own->summary, event->name) : KT_UNMARKED_CODE,
                                         .kind = event ? event->kind : KT_EVENT_HOST_SCOPE,
                                         .activity = KT_ACTIVITY_HOST,
                                         .device = device,
                                         .is_elsewhere = is_elsewhere,
                                         .longest = event ? kt_range_of(event) : frame->range});
        kt_append(&own->part_items[slot], number);
        kt_certain(kt_map_put(&own->part_numbers, slot << 32 | number, place = parts->count));
    }
    kt_accumulate(&parts->items[place - 1].time_ns, time_ns);
    return &parts->items[place - 1];
}

static void count_event(const ledger *own, kt_frame_part *part, const kt_event *event, kt_activity activity)
{
    const kt_summary *summary = own->summary;
    if (!part->count || kt_event_duration_ns(event) > kt_length(part->longest)) {
        part->longest = kt_range_of(event);
        part->detail = event->detail;
        part->activity = activity;
        part->source = kt_line_of(summary->tables, kt_origin_of(summary->model, event)->line);
    }
    part->count += kt_member_count(summary->trace, event);
    kt_accumulate(&part->bytes, KT_MAX(kt_detail_integer(summary->tables, event->detail, KT_KEY_BYTES), 0));
}

/* The GPU */

static bool is_first_use(ledger *own, uint32_t place)
{
    const kt_event *work = &own->summary->trace->gpu.items[place];
    const char *shaders = kt_detail_text(own->summary->tables, work->detail, KT_KEY_SHADERS);
    size_t known = own->first_uses.count;
    kt_number_of(&own->first_uses, kt_hash_mix(kt_hash_mix(0, work->name), (uintptr_t)shaders));
    return own->first_uses.count > known;
}

/* A software device compiles in the midst of its work: within a draw call, or when it first runs what was just made. */
static void enter_work(ledger *own, uint32_t place, const kt_frame_record *frame)
{
    const kt_timeline *timeline = own->timeline;
    const kt_event *work = &timeline->trace->gpu.items[place];
    const kt_ranges *compiling = &timeline->model->compiling;
    bool may_compile = kt_device_of(timeline, work)->summary.is_software && kt_is_compute(work->kind);
    bool is_new = may_compile && is_first_use(own, place);
    if (!frame)
        return;
    int64_t time_ns = kt_self_ns(timeline, place);
    if (may_compile)
        time_ns -= KT_MIN(kt_ranges_overlap(compiling, kt_range_of(work)), time_ns);
    kt_frame_part *part = enter(own, frame, work, time_ns, false);
    bool compiles = part && is_new && kt_ranges_touch(compiling, frame->range);
    if (part)
        count_event(own, part, work, compiles ? KT_ACTIVITY_COMPILATION : activity_of_work(timeline->tables, work));
}

/* The host */

/* Each event counts for its own time: what it adds to itself, it takes from the event around it. */
static void enter_lane(ledger *own)
{
    const kt_model *model = own->summary->model;
    const kt_event *host = model->trace->host.items;
    size_t hint = 0;
    KT_EACH(frame, &own->timeline->frames.records)
        enter(own, frame, NULL, kt_length(frame->range), false);
    KT_EACH(place, &model->lanes[own->timeline->frame_lane].events) {
        const kt_event *event = &host[*place];
        const kt_frame_record *frame = kt_frame_at(own->timeline, event->start_ns, &hint);
        if (!frame)
            continue;
        const kt_event *parent = model->parents[*place] == KT_NONE ? NULL : &host[model->parents[*place]];
        int64_t time_ns = kt_length(kt_clip(kt_range_of(event), frame->range));
        enter(own, frame, parent && parent->start_ns >= frame->range.start_ns ? parent : NULL, -time_ns, false);
        kt_frame_part *part = enter(own, frame, event, time_ns, false);
        if (part)
            count_event(own, part, event, activity_on_host(model, *place));
    }
}

/* A compilation on another thread belongs to the frame in which it ends, as that is the one that may have waited. */
static void enter_other_lanes(ledger *own)
{
    const kt_model *model = own->summary->model;
    for (uint32_t lane = 0; model->compiling.count && lane < model->trace->tracks.count; lane++) {
        size_t hint = 0;
        KT_EACH(place, &model->lanes[lane].calls) {
            const kt_event *call = &model->trace->host.items[*place];
            bool counts = lane != own->timeline->frame_lane && model->host[*place].cause == KT_CAUSE_COMPILATION;
            const kt_frame_record *frame = counts ? kt_frame_at(own->timeline, call->end_ns, &hint) : NULL;
            kt_frame_part *part =
                frame ? enter(own, frame, call, kt_length(kt_clip(kt_range_of(call), frame->range)), true) : NULL;
            if (part)
                count_event(own, part, call, KT_ACTIVITY_COMPILATION);
        }
    }
}

/* The line at which samples most often found the thread during a frame, with this event innermost; or 0. */
static uint32_t sampled_line(kt_workspace *workspace, const ledger *own, kt_range range, const kt_frame_part *part)
{
    const kt_model *model = own->summary->model;
    const kt_events *marks = &model->trace->marks;
    const kt_lane *lane = &model->lanes[own->timeline->frame_lane];
    kt_map times = {.allocator = &workspace->allocator};
    uint32_t best = 0;
    for (size_t i = kt_array_seek(marks, start_ns, range.start_ns); i < marks->count; i++) {
        const kt_event *sample = &marks->items[i];
        if (sample->start_ns >= range.end_ns)
            break;
        if (sample->kind != KT_EVENT_STACK_SAMPLE || model->lane_of[sample->track] != own->timeline->frame_lane)
            continue;
        uint32_t around = kt_innermost_at(model, lane, kt_middle(kt_range_of(sample)));
        const kt_event *event = around == KT_NONE ? NULL : &model->trace->host.items[around];
        bool is_marked = event && event->start_ns >= range.start_ns;
        uint32_t line = kt_origin_of(model, sample)->line;
        if (!line || (is_marked ? kt_short_name_in(own->summary, event->name) != part->name : part->count > 0))
            continue;
        kt_certain(kt_map_put(&times, line, kt_map_get(&times, line) + (uint64_t)kt_event_duration_ns(sample) + 1));
        best = kt_map_get(&times, line) > kt_map_get(&times, best) ? line : best;
    }
    kt_map_free(&times);
    return best;
}

static void complete(kt_workspace *workspace, const ledger *own, size_t slot, const kt_frame_record *frame,
                     int64_t usual_count)
{
    kt_frame_part *host = NULL; /* that grew most */
    for (size_t i = 0; i < own->parts[slot].count; i++) {
        kt_frame_part *part = &own->parts[slot].items[i];
        part->time_ns = KT_MAX(part->time_ns, 0);
        part->usual_ns = KT_MAX(own->usual_ns.items[own->part_items[slot].items[i]], 0) / KT_MAX(usual_count, 1);
        if (part->activity == KT_ACTIVITY_HOST &&
            (!host || part->time_ns - part->usual_ns > host->time_ns - host->usual_ns))
            host = part;
    }
    uint32_t line = host ? sampled_line(workspace, own, frame->range, host) : 0;
    if (line)
        host->source = kt_line_of(own->summary->tables, line);
}

kt_frame_parts *kt_itemise_frames(kt_workspace *workspace, const kt_summary *summary, const kt_places *frames)
{
    const kt_timeline *timeline = summary->timeline;
    const kt_allocator *scratch = &workspace->allocator;
    ledger own = {summary, timeline, .parts = kt_scratch(workspace, frames->count, sizeof *own.parts),
                  .part_items = kt_scratch(workspace, frames->count, sizeof *own.part_items)};
    own.usual_ns.allocator = own.item_numbers.allocator = own.slots.allocator = scratch;
    own.part_numbers.allocator = own.first_uses.allocator = scratch;
    for (size_t slot = 0; slot < frames->count; slot++) {
        own.parts[slot].allocator = own.part_items[slot].allocator = scratch;
        kt_certain(kt_map_put(&own.slots, frames->items[slot], slot + 1));
    }

    size_t hint = 0;
    for (uint32_t place = 0; place < summary->trace->gpu.count; place++)
        if (kt_is_work_of_any_shard(timeline, place))
            enter_work(&own, place, kt_launching_frame(timeline, &summary->trace->gpu.items[place], &hint));
    if (timeline->frame_lane != KT_NONE) {
        enter_lane(&own);
        enter_other_lanes(&own);
    }

    int64_t usual_count = 0;
    KT_EACH(frame, &timeline->frames.records)
        usual_count += is_usual(summary->trace, frame);
    for (size_t slot = 0; slot < frames->count; slot++)
        complete(workspace, &own, slot, &timeline->frames.records.items[frames->items[slot]], usual_count);
    return own.parts;
}
