/* A stream runs its work in order, so a record that contains a later one has a wrong time. Its true end is unknown, so
 * it becomes untimed. */
#include "analysis/model/interpret.h"

#include <string.h>

/* A dependent launch lets a kernel run beside the end of the one before it. */
#define OVERLAP_TOLERANCE_NS (100 * KT_MICROSECOND)

/* A ROCm queue may serve several streams. It is taken to be in order if no more than one record in so many is not. */
#define ORDERLY_RECORDS 100

typedef struct queue {
    uint32_t latest; /* the place of its last operation, plus 1 */
    size_t count, containing_count;
} queue;

/* The branches of a graph run side by side, and may be reported on one stream. */
static bool contains(const kt_trace *trace, const kt_event *earlier, const kt_event *later)
{
    return earlier->end_ns - later->end_ns > OVERLAP_TOLERANCE_NS && earlier->link && later->link &&
           earlier->link != later->link && kt_detail_integer(&trace->tables, earlier->detail, KT_KEY_GRAPH) != 1 &&
           kt_detail_integer(&trace->tables, later->detail, KT_KEY_GRAPH) != 1;
}

static bool is_in_order(const kt_trace *trace, const kt_track *track, const queue *queue)
{
    const char *api = track->kind == KT_TRACK_QUEUE ? trace->devices.items[track->device].api : "";
    return !strcmp(api, "cuda") || (!strcmp(api, "rocm") && queue->containing_count * ORDERLY_RECORDS <= queue->count);
}

kt_status kt_mend_durations(kt_trace *trace, bool *has_changed)
{
    queue *queues = kt_allocate(trace->gpu.allocator, trace->tracks.count, sizeof *queues);
    KT_ARRAY(uint32_t) containing = {.allocator = trace->gpu.allocator};
    bool is_good = queues;
    for (uint32_t place = 0; is_good && place < trace->gpu.count; place++) {
        const kt_event *event = &trace->gpu.items[place];
        if (!kt_is_operation(event->kind) || (event->flags & KT_EVENT_UNTIMED))
            continue;
        queue *queue = &queues[event->track];
        if (queue->latest && contains(trace, &trace->gpu.items[queue->latest - 1], event)) {
            is_good = kt_array_push(&containing, queue->latest - 1);
            queue->containing_count++;
        }
        queue->latest = place + 1;
        queue->count++;
    }
    KT_EACH(place, &containing) {
        kt_event *event = &trace->gpu.items[*place];
        if (is_in_order(trace, kt_event_track(trace, event), &queues[event->track])) {
            event->flags |= KT_EVENT_UNTIMED | KT_EVENT_MENDED;
            event->end_ns = event->start_ns;
            *has_changed = true;
        }
    }
    kt_array_free(&containing);
    kt_free(trace->gpu.allocator, queues);
    return is_good ? KT_OK : kt_fail_memory();
}
