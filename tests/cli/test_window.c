/* Following and joining files that are still being written. */
#include "support/test.h"

#include "base/os/file.h"
#include "cli/live/window.h"
#include "cli/os/files.h"
#include "cli/recording/join.h"
#include "trace/encoder.h"
#include "trace/reader.h"

/* A stream with one chunk for each second, which holds `events` kernels that start in it. */
static kt_buffer make_stream(const char *clock, int64_t wall_offset_ns, int64_t first_second, int seconds,
                             size_t events)
{
    kt_trace *trace;
    kt_encoder *encoder;
    assert_ok(kt_trace_create(NULL, &trace));
    assert_ok(kt_encoder_create(NULL, &encoder));
    kt_trace_add_process(trace, (kt_process){.clock = clock, .wall_offset_ns = wall_offset_ns}, (kt_fields){0});
    kt_trace_add_device(trace, (kt_device){.name = "gpu"}, (kt_fields){0});
    uint32_t queue = kt_trace_add_track(trace, (kt_track){.kind = KT_TRACK_QUEUE});
    kt_event *kernels = kt_allocate(NULL, events, sizeof *kernels);
    kt_buffer bytes = {0};
    uint64_t seed = 1;
    for (int64_t second = first_second; second < first_second + seconds; second++) {
        for (size_t i = 0; i < events; i++) {
            int64_t start_ns = second * KT_SECOND + (int64_t)i;
            kernels[i] = (kt_event){.kind = KT_EVENT_KERNEL, .track = queue & 0xff, .start_ns = start_ns};
            kernels[i].end_ns = start_ns + (int64_t)test_random(&seed, 1000);
        }
        kt_chunk_content content = {trace, &trace->tables, kernels, events};
        assert_ok(kt_encode_chunk(encoder, &content, KT_CHUNK_RING, &bytes));
    }
    kt_free(NULL, kernels);
    kt_encoder_destroy(encoder);
    kt_trace_destroy(trace);
    return bytes;
}

static void append(const char *path, const char *bytes, size_t size)
{
    assert_ok(kt_make_folders_for(path, false));
    FILE *file = fopen(path, "ab");
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

static void write_stream(const char *path, kt_buffer bytes)
{
    append(path, bytes.bytes, bytes.size);
    kt_buffer_free(&bytes);
}

static size_t follow(cli_window *window)
{
    kt_trace *trace;
    assert_ok(cli_window_follow(window));
    assert_ok(cli_window_trace(window, &trace));
    size_t count = trace->gpu.count;
    kt_trace_destroy(trace);
    return count;
}

static void a_file_may_grow_by_any_amount(void **state)
{
    (void)state;
    cli_window window = {.path = test_path("growing.ktrace"), .length_ns = 100 * KT_SECOND};
    kt_buffer bytes = make_stream("a", 0, 0, 20, 10);
    uint64_t seed = 2;
    for (size_t done = 0, size; done < bytes.size; done += size) {
        size = 1 + test_random(&seed, KT_MIN(bytes.size - done, 200));
        append(window.path, bytes.bytes + done, size);
        assert_int_equal(follow(&window) % 10, 0);
    }
    assert_int_equal(window.event_count, 200);
    assert_int_equal(follow(&window), 200);
    assert_false(window.has_changed);
    kt_buffer_free(&bytes);

    kt_remove_file(window.path);
    write_stream(window.path, make_stream("a", 0, 1000, 30, 7));
    assert_int_equal(follow(&window), 210);
    cli_window_free(&window);
}

static void the_window_is_bounded_in_time_and_in_events(void **state)
{
    (void)state;
    cli_window window = {.path = test_path("long.ktrace"), .length_ns = 4500 * KT_MILLISECOND};
    write_stream(window.path, make_stream("a", 0, 0, 500, 1));
    assert_int_equal(follow(&window), 5);
    write_stream(window.path, make_stream("a", 0, 600, 4, 150000));
    assert_ok(cli_window_follow(&window));
    assert_int_equal(window.event_count, 300000);
    cli_window_free(&window);
}

static void machines_meet_on_the_wall_clock(void **state)
{
    (void)state;
    char folder[KT_PATH_SIZE];
    assert_ok(cli_make_private_folder(test_path("job"), folder));
    cli_window window = {.path = folder, .length_ns = 2500 * KT_MILLISECOND};
    kt_buffer path = {0};
    for (int machine = 0; machine < 2; machine++) {
        kt_buffer_clear(&path);
        kt_print(&path, "%s/%d.ktrace", folder, machine);
        write_stream(kt_buffer_text(&path),
                     make_stream(machine ? "a" : "b", machine ? 0 : 900 * KT_SECOND, 900 * machine, 10, 1));
    }
    assert_int_equal(follow(&window), 6);
    kt_buffer_free(&path);
    cli_window_free(&window);
    kt_remove_folder(folder);
}

static void a_ring_keeps_the_same_latest_stretch_of_every_stream(void **state)
{
    (void)state;
    char folder[KT_PATH_SIZE];
    assert_ok(cli_make_private_folder(test_path("ring"), folder));
    kt_buffer path = {0};
    for (int stream = 0; stream < 3; stream++) {
        kt_buffer_clear(&path);
        kt_print(&path, "%s/%d.ktrace", folder, stream);
        write_stream(kt_buffer_text(&path), make_stream("a", 0, 0, 100, 100));
        append(kt_buffer_text(&path), KT_CHUNK_MARKER "cut", KT_CHUNK_MARKER_SIZE + 3);
    }
    kt_buffer out = {0};
    cli_joined joined;
    assert_ok(cli_join(&(cli_join_desc){.folder = folder, .ring_bytes = 32 << 10}, &out, &joined));
    assert_in_range(out.size, 30 << 10, 32 << 10);

    kt_trace *trace;
    assert_ok(kt_trace_create(NULL, &trace));
    kt_reader reader = {.trace = trace, .is_live = true};
    assert_ok(kt_reader_feed(&reader, out.bytes, out.size));
    assert_int_equal(reader.scanner.damaged_bytes, 0);
    assert_int_equal(reader.streams.count, 3);
    KT_EACH(stream, &reader.streams) {
        assert_int_equal(stream->highest, 99);
        assert_int_equal(stream->count, 100 - stream->lowest);
        assert_near(stream->count, (double)joined.chunks / 3, 1);
    }
    assert_ok(kt_reader_close(&reader, KT_OK));
    kt_trace_destroy(trace);
    kt_trace_destroy(joined.evidence);
    kt_buffer_free(&out);
    kt_buffer_free(&path);
    kt_remove_folder(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_may_grow_by_any_amount),
        cmocka_unit_test(the_window_is_bounded_in_time_and_in_events),
        cmocka_unit_test(machines_meet_on_the_wall_clock),
        cmocka_unit_test(a_ring_keeps_the_same_latest_stretch_of_every_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
