#include "random_trace.h"

#include "analysis/model/interpret.h"
#include "support/test.h"

#include <math.h>

#define ORIGIN_NS INT64_C(1790857026123456789)

static const char *const names[] = {"", "blur", "a \"quoted\"\nline; \\", "</script>", "=1+1", "\x1b[31m", "é😀"};

typedef struct rank_tracks {
    uint32_t threads[2], queues[2], device;
} rank_tracks;

static rank_tracks add_rank(kt_trace *trace, int32_t rank)
{
    uint32_t process =
        kt_trace_add_process(trace, (kt_process){.host = "node", .clock = "boot", .id = 70, .rank = rank},
                             KT_FIELDS(KT_TEXT_FIELD(COMMAND, "train --fast")));
    uint32_t device = kt_trace_add_device(trace, (kt_device){.process = process, .api = "vulkan", .name = "card"},
                                          KT_FIELDS(KT_INTEGER_FIELD(SOFTWARE, 1)));
    rank_tracks tracks = {.device = kt_trace_add_track(trace, (kt_track){KT_TRACK_DEVICE, process, device, 0, ""})};
    for (uint64_t i = 0; i < 2; i++) {
        tracks.threads[i] =
            kt_trace_add_track(trace, (kt_track){KT_TRACK_THREAD, process, 0, UINT64_MAX - i, "worker"});
        tracks.queues[i] = kt_trace_add_track(trace, (kt_track){KT_TRACK_QUEUE, process, device, i, ""});
    }
    return tracks;
}

static kt_event random_event(kt_trace *trace, uint64_t *seed, const rank_tracks *tracks)
{
    kt_event event = {0};
    while (!kt_event_kind_name(event.kind))
        event.kind = test_random(seed, KT_EVENT_KIND_LIMIT) & 63;
    uint32_t track = kt_is_on_gpu(event.kind)         ? tracks->queues[test_random(seed, 2)]
                     : event.kind == KT_EVENT_NOTE    ? 0
                     : event.kind >= KT_EVENT_COUNTER ? tracks->device
                                                      : tracks->threads[test_random(seed, 2)];
    event.track = track & (KT_TRACK_LIMIT - 1);
    event.name = kt_add_string(&trace->tables, names[test_random(seed, KT_COUNT(names))]);
    event.start_ns = track ? ORIGIN_NS + (int64_t)test_random(seed, 300) * 333 : 0;
    if (kt_has_span(event.kind))
        event.end_ns = event.start_ns + (int64_t)test_random(seed, 30) * 333;
    else if (event.kind == KT_EVENT_COUNTER)
        event.real = test_random(seed, 4) ? (double)test_random(seed, 1000) / 7 : NAN;
    else
        event.value = (int64_t)test_random(seed, 9);
    if (event.kind == KT_EVENT_GPU_SCOPE && test_random(seed, 2)) {
        event.flags = KT_EVENT_UNTIMED;
        event.end_ns = event.start_ns;
    }
    if (test_random(seed, 2))
        event.detail = kt_add_detail(&trace->tables, KT_FIELDS(KT_INTEGER_FIELD(BYTES, test_random(seed, 3)),
                                                               KT_REAL_FIELD(OCCUPANCY, 1.0 / 3),
                                                               KT_TEXT_FIELD(REASON, names[test_random(seed, 4)])));
    return event;
}

kt_trace *random_trace(uint64_t seed, size_t event_count)
{
    kt_trace *trace;
    assert_ok(kt_trace_create(NULL, &trace));
    const rank_tracks ranks[] = {add_rank(trace, 0), add_rank(trace, 1)};
    uint64_t launch_count = 0;
    for (size_t i = 0; i < event_count; i++) {
        kt_event event = random_event(trace, &seed, &ranks[test_random(&seed, 2)]);
        if (event.kind == KT_EVENT_LAUNCH_CALL)
            event.link = kt_trace_link(trace, 0, launch_count++);
        else if (kt_is_on_gpu(event.kind))
            event.link = kt_trace_link(trace, 0, test_random(&seed, launch_count + 1));
        assert_ok(kt_trace_add_event(trace, &event));
    }
    assert_ok(kt_trace_finish(trace));
    assert_ok(kt_interpret(trace));
    return trace;
}
