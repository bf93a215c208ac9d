#include "report/export/nesting.h"

#include "report/export/export.h"

/* Work nests only in work of a lower level. */
static int level_of(const kt_event *event)
{
    return event->kind == KT_EVENT_BATCH ? 0 : event->kind == KT_EVENT_PASS ? 1 : 2;
}

static bool can_hold(const kt_event *outer, const kt_event *inner)
{
    return outer->end_ns >= inner->end_ns && (inner->kind == KT_EVENT_GPU_SCOPE || level_of(outer) < level_of(inner));
}

/* `latest` has two places for each track: the last operation, and the last scope. Of events with the same times, the
 * inner may come first. */
static void nest(kt_nesting *nesting, uint32_t place, uint32_t *latest)
{
    const kt_event *gpu = nesting->trace->gpu.items;
    const kt_event *event = &gpu[place];
    uint32_t *link = &latest[2 * event->track + (event->kind == KT_EVENT_GPU_SCOPE)];
    while (*link != KT_NONE && !can_hold(&gpu[*link], event)) {
        bool is_inside = gpu[*link].start_ns == event->start_ns && can_hold(event, &gpu[*link]);
        if (is_inside)
            link = &nesting->outer.items[*link];
        else
            *link = nesting->outer.items[*link];
    }
    nesting->outer.items[place] = *link;
    *link = place;
}

bool kt_find_nesting(kt_nesting *nesting, const kt_trace *trace)
{
    nesting->trace = trace;
    nesting->scope_tracks.count = 0;
    KT_EACH(scopes, &nesting->scopes)
        scopes->count = 0;
    uint32_t *latest = kt_allocate(NULL, 2 * trace->tracks.count, sizeof *latest);
    bool has_room = latest && kt_array_resize(&nesting->outer, trace->gpu.count) &&
                    kt_array_resize(&nesting->scopes, trace->tracks.count) &&
                    kt_array_resize(&nesting->scope_tracks, trace->devices.count);
    for (size_t i = 0; has_room && i < 2 * trace->tracks.count; i++)
        latest[i] = KT_NONE;
    for (uint32_t place = 0; has_room && place < trace->gpu.count; place++) {
        const kt_event *event = &trace->gpu.items[place];
        nesting->outer.items[place] = KT_NONE;
        if (!kt_has_time(event))
            continue;
        nest(nesting, place, latest);
        if (event->kind == KT_EVENT_GPU_SCOPE) {
            nesting->scope_tracks.items[kt_event_track(trace, event)->device] = event->track;
            has_room = kt_array_push(&nesting->scopes.items[event->track], place);
        }
    }
    kt_free(NULL, latest);
    return has_room;
}

void kt_nesting_free(kt_nesting *nesting)
{
    KT_EACH(scopes, &nesting->scopes)
        kt_array_free(scopes);
    kt_array_free(&nesting->scopes);
    kt_array_free(&nesting->scope_tracks);
    kt_array_free(&nesting->outer);
}

static const kt_gpu_places *scopes_beside(const kt_nesting *nesting, const kt_event *work)
{
    const kt_trace *trace = nesting->trace;
    uint32_t other = nesting->scope_tracks.items[kt_event_track(trace, work)->device];
    bool is_layered = !strcmp(trace->tracks.items[other].name, KT_WEBGPU_QUEUE);
    return &nesting->scopes.items[nesting->scopes.items[work->track].count || !is_layered ? work->track : other];
}

uint32_t kt_scope_holding(const kt_nesting *nesting, const kt_event *work)
{
    enum {
        DEPTH_LIMIT = 256
    };
    const kt_event *gpu = nesting->trace->gpu.items;
    const kt_gpu_places *scopes = scopes_beside(nesting, work);
    int64_t middle_ns = work->start_ns + kt_event_duration_ns(work) / 2;
    size_t low = 0;
    for (size_t high = scopes->count; low < high;) {
        size_t probe = low + (high - low) / 2;
        if (gpu[scopes->items[probe]].start_ns <= middle_ns)
            low = probe + 1;
        else
            high = probe;
    }
    uint32_t place = low ? scopes->items[low - 1] : KT_NONE;
    for (int depth = 0; place != KT_NONE && depth < DEPTH_LIMIT; place = nesting->outer.items[place], depth++)
        if (kt_is_held(work, gpu[place].start_ns, gpu[place].end_ns))
            return place;
    return KT_NONE;
}
