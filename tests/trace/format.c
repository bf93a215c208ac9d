/* The .ktrace format: round trips, and files that are cut, damaged, joined or from a later version. */
#include "base/os/format.h"
#include "support/inspect.h"
#include "support/test.h"
#include "trace/encoder.h"
#include "trace/reader.h"

#define CHUNKS 6
#define EVENTS_EACH 40

typedef struct file {
    kt_buffer bytes;
    size_t ends[CHUNKS];
} file;

static kt_trace *with_tracks(const char *host, int64_t wall_offset_ns)
{
    kt_trace *trace;
    assert_ok(kt_trace_create(NULL, &trace));
    kt_process process = {.host = host, .clock = host, .wall_offset_ns = wall_offset_ns, .id = 42, .rank = 3};
    kt_trace_add_process(trace, process, KT_FIELDS(KT_TEXT_FIELD(COMMAND, "solver --fast")));
    kt_trace_add_device(trace, (kt_device){.api = "cuda", .name = "GPU"}, KT_FIELDS(KT_TEXT_FIELD(DRIVER, "580")));
    assert_int_equal(kt_trace_add_track(trace, (kt_track){.kind = KT_TRACK_THREAD, .id = UINT64_MAX, .name = "main"}),
                     1);
    assert_int_equal(kt_trace_add_track(trace, (kt_track){.kind = KT_TRACK_QUEUE, .id = 7, .name = "stream"}), 2);
    return trace;
}

/* Chunk c holds kernels named after it, from c seconds on. */
static file write_chunks(const char *host, int64_t wall_offset_ns)
{
    file made = {0};
    kt_trace *trace = with_tracks(host, wall_offset_ns);
    kt_encoder *encoder;
    assert_ok(kt_encoder_create(NULL, &encoder));
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
        kt_event events[EVENTS_EACH];
        for (int i = 0; i < EVENTS_EACH; i++)
            events[i] = (kt_event){.kind = KT_EVENT_KERNEL,
                                   .track = 2,
                                   .start_ns = chunk * KT_SECOND + i,
                                   .end_ns = chunk * KT_SECOND + 2 * (int64_t)i,
                                   .name = kt_add_string(&trace->tables, (char[]){(char)('0' + chunk), 0})};
        kt_chunk_content content = {trace, &trace->tables, events, EVENTS_EACH};
        assert_ok(kt_encode_chunk(encoder, &content, chunk == CHUNKS - 1 ? KT_CHUNK_LAST : 0, &made.bytes));
        made.ends[chunk] = made.bytes.size;
    }
    kt_encoder_destroy(encoder);
    kt_trace_destroy(trace);
    return made;
}

/* Fed in small pieces, as from a file that is growing. */
static kt_trace *read_with(kt_reader reader, const char *bytes, size_t size)
{
    assert_ok(kt_trace_create(NULL, &reader.trace));
    for (size_t at = 0; at < size; at += 37)
        assert_ok(kt_reader_feed(&reader, bytes + at, KT_MIN(37, size - at)));
    assert_ok(kt_reader_close(&reader, kt_reader_end_input(&reader, "file")));
    assert_ok(kt_trace_finish(reader.trace));
    return reader.trace;
}

/* Checks that exactly the chunks in the mask were read, each with its definitions, and what is said of the rest. */
static void expect_chunks(const char *bytes, size_t size, unsigned mask, bool is_complete)
{
    kt_trace *trace = read_with((kt_reader){0}, bytes, size);
    for (int chunk = 0; chunk < CHUNKS; chunk++)
        assert_int_equal(count_events(trace, KT_EVENT_KERNEL, (char[]){(char)('0' + chunk), 0}),
                         mask >> chunk & 1 ? EVENTS_EACH : 0);
    if (mask)
        assert_string_equal(kt_detail_text(&trace->tables, trace->devices.items[0].detail, KT_KEY_DRIVER), "580");
    assert_int_equal(sum_marks(trace, KT_EVENT_NOTE) == 0, is_complete);
    kt_trace_destroy(trace);
}

#define ALL ((1U << CHUNKS) - 1)

static unsigned chunk_at(const file *file, size_t offset)
{
    unsigned chunk = 0;
    while (chunk < CHUNKS && file->ends[chunk] <= offset)
        chunk++;
    return chunk;
}

static void a_file_cut_anywhere_gives_every_whole_chunk(void **state)
{
    (void)state;
    file file = write_chunks("a", 0);
    for (size_t size = 1; size <= file.bytes.size; size++)
        expect_chunks(file.bytes.bytes, size, (1U << chunk_at(&file, size)) - 1, size == file.bytes.size);
    kt_buffer_free(&file.bytes);
}

static void a_cut_that_ends_like_a_marker_is_still_a_cut(void **state)
{
    (void)state;
    file file = write_chunks("a", 0);
    file.bytes.bytes[KT_CHUNK_HEADER_SIZE] = KT_CHUNK_MARKER[0];
    expect_chunks(file.bytes.bytes, KT_CHUNK_HEADER_SIZE + 1, 0, false);
    kt_buffer_free(&file.bytes);
}

static void damage_to_any_byte_costs_only_its_chunk(void **state)
{
    (void)state;
    file file = write_chunks("a", 0);
    for (size_t at = 0; at < file.bytes.size; at++) {
        file.bytes.bytes[at] ^= 0x10;
        expect_chunks(file.bytes.bytes, file.bytes.size, ALL & ~(1U << chunk_at(&file, at)), false);
        file.bytes.bytes[at] ^= 0x10;
    }
    kt_buffer_free(&file.bytes);
}

static void deleting_a_chunk_or_half_of_one_loses_only_its_events(void **state)
{
    (void)state;
    file file = write_chunks("a", 0);
    for (unsigned chunk = 0; chunk < CHUNKS; chunk++) {
        for (size_t kept = 0; kept <= 100; kept += 100) {
            kt_buffer rest = {0};
            kt_put_bytes(&rest, file.bytes.bytes, (chunk ? file.ends[chunk - 1] : 0) + kept);
            kt_put_bytes(&rest, file.bytes.bytes + file.ends[chunk], file.bytes.size - file.ends[chunk]);
            expect_chunks(rest.bytes, rest.size, ALL & ~(1U << chunk), false);
            kt_buffer_free(&rest);
        }
    }
    kt_buffer_free(&file.bytes);
}

static void joined_traces_merge_on_one_clock(void **state)
{
    (void)state;
    file one = write_chunks("a", 1000 * KT_SECOND);
    file two = write_chunks("b", 1100 * KT_SECOND);
    kt_buffer joined = {0};
    kt_put_bytes(&joined, one.bytes.bytes, one.bytes.size);
    kt_put_bytes(&joined, one.bytes.bytes, one.bytes.size);
    expect_chunks(joined.bytes, joined.size, ALL, true);
    kt_put_bytes(&joined, two.bytes.bytes, two.bytes.size);
    kt_trace *trace = read_with((kt_reader){0}, joined.bytes, joined.size);
    assert_true(trace->gpu.count == 2 * (size_t)CHUNKS * EVENTS_EACH && trace->devices.count == 2);
    assert_int_equal(trace->gpu.items[trace->gpu.count / 2].start_ns, 100 * KT_SECOND);
    kt_trace_destroy(trace);
    kt_buffer_free(&joined);
    kt_buffer_free(&one.bytes);
    kt_buffer_free(&two.bytes);
}

static void rewrite_header(char *bytes, uint8_t kind, uint16_t version)
{
    kt_chunk_header header;
    assert_true(kt_chunk_header_read((unsigned char *)bytes, &header));
    header.kind = kind;
    header.version = version;
    kt_chunk_header_write(&header, (unsigned char *)bytes);
}

static void unknown_chunks_are_skipped_and_newer_ones_named(void **state)
{
    (void)state;
    file file = write_chunks("a", 0);
    rewrite_header(file.bytes.bytes + file.ends[0], 200, KT_FORMAT_VERSION);
    expect_chunks(file.bytes.bytes, file.bytes.size, ALL & ~2U, true);
    rewrite_header(file.bytes.bytes, KT_CHUNK_EVENTS, KT_FORMAT_VERSION + 1);
    expect_chunks(file.bytes.bytes, file.bytes.size, ALL & ~3U, false);

    kt_reader reader = {0};
    assert_ok(kt_trace_create(NULL, &reader.trace));
    assert_ok(kt_reader_feed(&reader, file.bytes.bytes, file.ends[0]));
    assert_int_equal(kt_reader_close(&reader, kt_reader_end_input(&reader, "x")), KT_ERROR_UNSUPPORTED);
    assert_contains(kt_last_error(), "newer kerntime");
    kt_trace_destroy(reader.trace);
    kt_buffer_free(&file.bytes);
}

static kt_event random_event(kt_trace *trace, uint64_t *seed)
{
    kt_event event = {.flags = test_random(seed, 4) & 3};
    do
        event.kind = test_random(seed, KT_EVENT_KIND_LIMIT) & 63;
    while (!kt_event_kind_name(event.kind));
    char name[8] = {(char)test_random(seed, 256), (char)test_random(seed, 4)};
    event.track = kt_is_on_gpu(event.kind) ? 2 : 1;
    event.name = kt_add_string(&trace->tables, name);
    event.detail = kt_add_detail(&trace->tables, KT_FIELDS(KT_INTEGER_FIELD(BYTES, test_random(seed, 9) - 4),
                                                           KT_REAL_FIELD(OCCUPANCY, 0.1),
                                                           {.custom = "x", .type = KT_TEXT, .text = name}));
    event.start_ns = (int64_t)test_random(seed, UINT64_C(1) << test_random(seed, 62)) - 1000;
    event.value = (int64_t)test_random(seed, UINT64_MAX);
    if (kt_has_span(event.kind))
        event.end_ns = event.start_ns + (int64_t)test_random(seed, UINT64_C(1) << test_random(seed, 60));
    event.link = test_random(seed, 2) ? kt_trace_link(trace, 0, test_random(seed, 50000) * 3) : 0;
    return event;
}

static void expect_same(const kt_trace *one, const kt_events *ones, const kt_trace *two, const kt_events *twos)
{
    assert_int_equal(ones->count, twos->count);
    for (size_t i = 0; i < ones->count; i++) {
        const kt_event *a = &ones->items[i];
        const kt_event *b = &twos->items[i];
        assert_true(a->start_ns == b->start_ns && a->value == b->value && a->kind == b->kind && a->flags == b->flags);
        assert_true(kt_is_mark(a->kind) || a->link == b->link);
        assert_true(i == 0 || b[-1].start_ns <= b->start_ns);
        assert_string_equal(kt_event_name(one, a), kt_event_name(two, b));
        assert_int_equal(kt_event_track(one, a)->id, kt_event_track(two, b)->id);
        assert_int_equal(kt_detail_integer(&one->tables, a->detail, KT_KEY_BYTES),
                         kt_detail_integer(&two->tables, b->detail, KT_KEY_BYTES));
        assert_true(kt_detail_real(&two->tables, b->detail, KT_KEY_OCCUPANCY) == 0.1);
    }
}

static void random_traces_come_back_exactly(void **state)
{
    (void)state;
    uint64_t seed = 1;
    kt_trace *trace = with_tracks("a", 0);
    for (int i = 0; i < 160000; i++) {
        kt_event event = random_event(trace, &seed);
        assert_ok(kt_trace_add_event(trace, &event));
    }
    assert_ok(kt_trace_finish(trace));
    kt_buffer bytes = {0};
    assert_ok(kt_encode_trace(trace, &bytes));
    kt_trace *back = read_with((kt_reader){0}, bytes.bytes, bytes.size);
    expect_same(trace, &trace->gpu, back, &back->gpu);
    expect_same(trace, &trace->host, back, &back->host);
    expect_same(trace, &trace->marks, back, &back->marks);
    assert_true(back->processes.items[0].rank == 3 && back->processes.items[0].id == 42);
    kt_trace_destroy(back);
    kt_trace_destroy(trace);
    kt_buffer_free(&bytes);
}

static void the_checksum_is_crc32c(void **state)
{
    (void)state;
    assert_int_equal(kt_crc32c("123456789", 9), 0xe3069283);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_cut_anywhere_gives_every_whole_chunk),
        cmocka_unit_test(a_cut_that_ends_like_a_marker_is_still_a_cut),
        cmocka_unit_test(damage_to_any_byte_costs_only_its_chunk),
        cmocka_unit_test(deleting_a_chunk_or_half_of_one_loses_only_its_events),
        cmocka_unit_test(joined_traces_merge_on_one_clock),
        cmocka_unit_test(unknown_chunks_are_skipped_and_newer_ones_named),
        cmocka_unit_test(random_traces_come_back_exactly),
        cmocka_unit_test(the_checksum_is_crc32c),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
