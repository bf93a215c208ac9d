/* Work cannot start before its launch. Where a device's does, its clock was matched badly to the host's, and all of its
 * work moves later: just far enough, and never past the return of a call that waited for it. */
#include "analysis/model/calls.h"
#include "analysis/model/interpret.h"

typedef struct device_clock {
    int64_t room_ns; /* how much later its work could have ended; INT64_MAX if nothing says */
    int64_t shift_ns;
    size_t witness_count; /* of operations that lead their launches by about that much */
    uint32_t witness;     /* the place of one */
} device_clock;

static device_clock *clock_of(const kt_trace *trace, device_clock *clocks, const kt_event *event)
{
    uint32_t device = kt_event_track(trace, event)->device;
    return &clocks[device == KT_NONE ? trace->devices.count : device];
}

static bool is_any_early(const kt_trace *trace)
{
    KT_EACH(event, &trace->gpu)
        if (kt_lead_ns(trace, event) > KT_CLOCK_TOLERANCE_NS)
            return true;
    return false;
}

static bool list_device_waits(const kt_trace *trace, kt_events *waits)
{
    uint32_t name = KT_NONE;
    bool is_device_wait = false;
    KT_EACH(call, &trace->host) {
        if (call->kind != KT_EVENT_SYNC_CALL)
            continue;
        if (call->name != name)
            is_device_wait = kt_look_up_call(kt_event_name(trace, call)).traits & KT_CALL_WAITS_FOR_DEVICE;
        name = call->name;
        if (is_device_wait && !kt_array_push(waits, *call))
            return false;
    }
    return true;
}

/* A wait that returned before the work ended was for another device. */
static void measure_room(const kt_trace *trace, const kt_events *waits, device_clock *clocks)
{
    KT_EACH(event, &trace->gpu) {
        const kt_event *launch = kt_launch_of(trace, event);
        size_t next = launch ? kt_array_seek(waits, start_ns, launch->end_ns) : waits->count;
        if (next == waits->count || (event->flags & KT_EVENT_UNTIMED))
            continue;
        const kt_event *wait = &waits->items[next];
        device_clock *clock = clock_of(trace, clocks, event);
        if (kt_event_track(trace, wait)->process == kt_event_track(trace, launch)->process &&
            wait->end_ns >= event->end_ns)
            clock->room_ns = KT_MIN(clock->room_ns, wait->end_ns - event->end_ns);
    }
}

static void choose_shifts(const kt_trace *trace, device_clock *clocks)
{
    for (uint32_t place = 0; place < trace->gpu.count; place++) {
        device_clock *clock = clock_of(trace, clocks, &trace->gpu.items[place]);
        int64_t lead_ns = kt_lead_ns(trace, &trace->gpu.items[place]);
        if (lead_ns > KT_MAX(clock->shift_ns, KT_CLOCK_TOLERANCE_NS) && lead_ns <= clock->room_ns) {
            clock->shift_ns = lead_ns;
            clock->witness = place;
        }
    }
    KT_EACH(event, &trace->gpu) {
        device_clock *clock = clock_of(trace, clocks, event);
        clock->witness_count += kt_lead_ns(trace, event) > clock->shift_ns / 2;
    }
    /* One early record may be wrong by itself, unless the waits return late by about as much. */
    for (device_clock *clock = clocks; clock < clocks + trace->devices.count; clock++)
        if (clock->witness_count < 2 && clock->room_ns / 2 > clock->shift_ns)
            clock->shift_ns = 0;
    clocks[trace->devices.count].shift_ns = 0;
}

static kt_status shift(kt_trace *trace, device_clock *clocks, bool *has_changed)
{
    KT_EACH(event, &trace->gpu) {
        int64_t shift_ns = clock_of(trace, clocks, event)->shift_ns;
        event->start_ns += KT_MIN(shift_ns, KT_TIME_LIMIT_NS - event->start_ns);
        event->end_ns += KT_MIN(shift_ns, KT_TIME_LIMIT_NS - event->end_ns);
    }
    for (const device_clock *clock = clocks; clock < clocks + trace->devices.count; clock++) {
        if (!clock->shift_ns)
            continue;
        const kt_event *witness = &trace->gpu.items[clock->witness];
        *has_changed = true;
        KT_TRY(kt_trace_add_event(trace, &(kt_event){.kind = KT_EVENT_CALIBRATION,
                                                     .flags = KT_EVENT_MENDED,
                                                     .track = witness->track,
                                                     .start_ns = witness->start_ns,
                                                     .value = clock->shift_ns}));
    }
    return KT_OK;
}

kt_status kt_mend_clocks(kt_trace *trace, bool *has_changed)
{
    if (!is_any_early(trace))
        return KT_OK;
    kt_events waits = {.allocator = trace->gpu.allocator};
    device_clock *clocks = kt_allocate(waits.allocator, trace->devices.count + 1, sizeof *clocks);
    kt_status status = clocks && list_device_waits(trace, &waits) ? KT_OK : kt_fail_memory();
    if (status == KT_OK) {
        for (size_t i = 0; i <= trace->devices.count; i++)
            clocks[i].room_ns = INT64_MAX;
        measure_room(trace, &waits, clocks);
        choose_shifts(trace, clocks);
        status = shift(trace, clocks, has_changed);
    }
    kt_free(waits.allocator, clocks);
    kt_array_free(&waits);
    return status;
}
