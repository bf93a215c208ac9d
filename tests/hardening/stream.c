/* What a stream must not do however long it runs: grow with its threads, or make its callers wait for the disk. */
#include "base/os/format.h"
#include "support/failing_allocator.h"
#include "support/fake_gpu.h"
#include "support/test.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define EVENTS 300000
#define ROUNDS 20
#define THREADS_EACH 500
#define FIRST_ID 5000000 /* past the largest that Linux gives, so these have all gone */

static void add_thread(kt_stream *stream, uint32_t id, int64_t now_ns)
{
    char name[32];
    kt_format(name, sizeof name, "%u", id);
    kt_stream_add(stream, &(kt_record){.kind = KT_EVENT_HOST_SCOPE,
                                       .track = kt_stream_thread_track(stream, id, name),
                                       .start_ns = now_ns,
                                       .end_ns = now_ns,
                                       .name = name});
}

static void only_living_threads_are_remembered(void **state)
{
    (void)state;
    _Atomic int64_t now_ns = KT_SECOND;
    failing_allocator counted = {0};
    kt_allocator allocator = failing_allocator_of(&counted);
    kt_stream *stream;
    assert_ok(kt_stream_open(
        &(kt_stream_desc){.history_bytes = 16 << 20, .allocator = &allocator, .time = fake_time(&now_ns)}, &stream));
    uint32_t own_track = kt_stream_thread_track(stream, kt_thread_id(), "alive");
    for (uint32_t i = 0; i < ROUNDS * THREADS_EACH; i++) {
        add_thread(stream, FIRST_ID + i, now_ns);
        if (i % THREADS_EACH == 0) {
            now_ns += 3 * KT_SECOND;
            kt_stream_flush(stream);
        }
    }
    assert_in_range(counted.live, 1, 3 * THREADS_EACH);
    kt_stream_add(stream, &(kt_record){.kind = KT_EVENT_HOST_SCOPE, .track = own_track, .name = "alive"});

    kt_trace *trace;
    assert_ok(kt_stream_snapshot(stream, &trace));
    assert_int_equal(trace->tracks.count, 2 + ROUNDS * THREADS_EACH);
    KT_EACH(event, &trace->host) {
        const kt_track *track = kt_event_track(trace, event);
        assert_string_equal(track->name, kt_event_name(trace, event));
        assert_true(track->id == kt_thread_id() || track->id == strtoul(track->name, NULL, 10));
    }
    kt_trace_destroy(trace);
    kt_stream_close(stream);
    assert_int_equal(counted.live, 0);
}

/* Collectors call these with locks that the program wants. The disk is a pipe that nobody reads. */
static void making_room_never_waits_for_the_disk(void **state)
{
    (void)state;
    const char *path = test_path("pipe");
    int reader = mkfifo(path, 0600) == 0 ? open(path, O_RDONLY | O_NONBLOCK) : -1;
    kt_diagnostics diagnostics = {0};
    kt_stream *stream;
    assert_true(reader >= 0);
    assert_ok(kt_stream_open(&(kt_stream_desc){.output = path, .history_bytes = 16 << 20, .diagnostics = &diagnostics},
                             &stream));
    uint32_t track = kt_stream_thread_track(stream, kt_thread_id(), NULL);
    uint64_t seed = 0;
    alarm(60);
    for (int i = 0; i < EVENTS; i++) {
        int64_t end_ns = (int64_t)test_random(&seed, KT_SECOND);
        kt_stream_add(stream, &(kt_record){.kind = KT_EVENT_HOST_SCOPE, .track = track, .end_ns = end_ns});
        (i < EVENTS / 2 ? kt_stream_make_room : kt_stream_relieve)(stream);
    }
    alarm(0);

    close(reader);
    kt_trace *trace;
    assert_ok(kt_stream_snapshot(stream, &trace));
    assert_int_equal(trace->host.count, EVENTS);
    kt_trace_destroy(trace);
    kt_stream_close(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_living_threads_are_remembered),
        cmocka_unit_test(making_room_never_waits_for_the_disk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
