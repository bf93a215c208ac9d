/* Stacks in the tables, in a file and in a stream. */
#include "support/inspect.h"
#include "support/test.h"
#include "trace/encoder.h"
#include "trace/reader.h"
#include "trace/stream.h"

#include <stdlib.h>
#include <zstd.h>

static const kt_stack_frame outer = {
    .function = "main", .binary = "/opt/app", .build_id = "c0ffee", .offset = 1ULL << 40};
static const kt_stack_frame inner = {.function = "forward", .file = "model.py", .line = 41, .module_class = "Block"};

/* Innermost first. */
static const char *spelled(const kt_trace *trace, uint32_t stack)
{
    static kt_buffer text;
    kt_buffer_clear(&text);
    for (; stack; stack = kt_stack_node_at(&trace->tables, stack).parent) {
        kt_stack_frame frame = kt_stack_frame_at(&trace->tables, kt_stack_node_at(&trace->tables, stack).frame);
        kt_print(&text, "[%s %s:%u %s %s %s+%llx]", frame.function, frame.file, frame.line, frame.module_class,
                 frame.binary, frame.build_id, (unsigned long long)frame.offset);
    }
    return kt_buffer_text(&text);
}

#define OUTER "[main :0  /opt/app c0ffee+10000000000]"
#define INNER "[forward model.py:41 Block  +0]"

static void add(kt_trace *trace, kt_event_kind kind, const char *name, uint32_t stack, kt_fields fields)
{
    kt_tables *tables = &trace->tables;
    assert_ok(
        kt_trace_add_event(trace, &(kt_event){.kind = kind & 63,
                                              .track = kt_is_on_gpu(kind) ? 2 : 1,
                                              .link = kt_trace_link(trace, 0, 1),
                                              .name = kt_add_string(tables, name),
                                              .detail = kt_with_stack(tables, kt_add_detail(tables, fields), stack)}));
}

/* The launch is `depth` calls deep, and one of its two kernels has a stack of its own. */
static kt_buffer write_file(uint32_t depth)
{
    kt_trace *trace;
    assert_ok(kt_trace_create(NULL, &trace));
    kt_trace_add_process(trace, (kt_process){0}, (kt_fields){0});
    kt_trace_add_device(trace, (kt_device){0}, (kt_fields){0});
    kt_trace_add_track(trace, (kt_track){.kind = KT_TRACK_THREAD});
    kt_trace_add_track(trace, (kt_track){.kind = KT_TRACK_QUEUE});
    kt_add_stack(&trace->tables, 0, kt_add_stack_frame(&trace->tables, &(kt_stack_frame){.function = "unused"}));
    uint32_t root = kt_add_stack(&trace->tables, 0, kt_add_stack_frame(&trace->tables, &outer));
    uint32_t stack = root;
    for (uint32_t i = 1; i < depth; i++)
        stack = kt_add_stack(&trace->tables, stack, kt_add_stack_frame(&trace->tables, &inner));
    add(trace, KT_EVENT_LAUNCH_CALL, "launch", stack, (kt_fields){0});
    add(trace, KT_EVENT_KERNEL, "plain", 0, KT_FIELDS(KT_INTEGER_FIELD(GRAPH, 1)));
    add(trace, KT_EVENT_KERNEL, "captured", root, KT_FIELDS(KT_INTEGER_FIELD(GRAPH, 1)));
    add(trace, KT_EVENT_STACK_SAMPLE, "running", root, (kt_fields){0});
    assert_ok(kt_trace_finish(trace));
    kt_buffer file = {0};
    assert_ok(kt_encode_trace(trace, &file));
    kt_trace_destroy(trace);
    return file;
}

static kt_trace *read_file(kt_buffer file)
{
    kt_reader reader = {0};
    assert_ok(kt_trace_create(NULL, &reader.trace));
    assert_ok(kt_reader_close(&reader, kt_reader_feed(&reader, file.bytes, file.size)));
    assert_ok(kt_trace_finish(reader.trace));
    kt_buffer_free(&file);
    return reader.trace;
}

static void stacks_go_through_a_file_and_leave_the_attributes_alone(void **state)
{
    (void)state;
    kt_trace *trace = read_file(write_file(3));
    const kt_event *captured = event_named(trace, KT_EVENT_KERNEL, "captured");
    assert_string_equal(spelled(trace, kt_event_stack(trace, captured)), OUTER);
    assert_string_equal(spelled(trace, kt_event_stack(trace, event_named(trace, KT_EVENT_KERNEL, "plain"))),
                        INNER INNER OUTER);
    assert_string_equal(spelled(trace, kt_event_stack(trace, event_named(trace, KT_EVENT_STACK_SAMPLE, "running"))),
                        OUTER);
    assert_int_equal(kt_interner_count(&trace->tables.stacks) - 1, 3);
    assert_int_equal(kt_detail(&trace->tables, captured->detail).count, 1);

    uint32_t extended = kt_extend_detail(&trace->tables, captured->detail, KT_FIELDS(KT_INTEGER_FIELD(BYTES, 8)));
    assert_string_equal(spelled(trace, kt_detail_stack(&trace->tables, extended)), OUTER);
    assert_int_equal(kt_with_stack(&trace->tables, trace->host.items[0].detail, 0), 0);
    kt_trace_destroy(trace);
}

static void a_stack_may_be_very_deep(void **state)
{
    (void)state;
    kt_trace *trace = read_file(write_file(100000));
    assert_int_equal(strlen(spelled(trace, kt_event_stack(trace, &trace->host.items[0]))),
                     99999 * strlen(INNER) + strlen(OUTER));
    kt_trace_destroy(trace);
}

static void no_payload_gives_a_stack_that_is_not_in_the_table(void **state)
{
    (void)state;
    kt_buffer file = write_file(3);
    kt_chunk_header header;
    assert_true(kt_chunk_header_read((const unsigned char *)file.bytes, &header));
    unsigned char payload[512];
    unsigned char packed[1024];
    size_t size = ZSTD_decompress(payload, sizeof payload, file.bytes + KT_CHUNK_HEADER_SIZE, header.packed_size);
    assert_int_equal(size, header.unpacked_size);
    kt_decoder decoder = {0};
    size_t refused = 0;
    for (size_t change = 0; change < 8 * size; change++) {
        kt_trace *trace;
        assert_ok(kt_trace_create(NULL, &trace));
        payload[change / 8] ^= (unsigned char)(1 << change % 8);
        header.packed_size = (uint32_t)ZSTD_compress(packed, sizeof packed, payload, size, 1);
        payload[change / 8] ^= (unsigned char)(1 << change % 8);
        refused += kt_decode_chunk(&decoder, &header, packed, trace) != KT_OK;
        for (uint32_t stack = 1; stack < kt_interner_count(&trace->tables.stacks); stack++) {
            assert_true(kt_stack_node_at(&trace->tables, stack).parent < stack);
            assert_in_range(kt_stack_node_at(&trace->tables, stack).frame, 1, trace->tables.frames.entries.count);
        }
        KT_EACH(mark, &trace->marks)
            assert_true(kt_event_stack(trace, mark) < kt_interner_count(&trace->tables.stacks));
        kt_trace_destroy(trace);
    }
    assert_true(refused > size);
    kt_decoder_free(&decoder);
    kt_buffer_free(&file);
}

static void each_chunk_of_a_stream_has_its_stacks_and_no_home_folder(void **state)
{
    (void)state;
    setenv("HOME", "/home/ada/", 1);
    kt_stream *stream;
    assert_ok(kt_stream_open(&(kt_stream_desc){.history_bytes = 1 << 20}, &stream));
    uint32_t stack = kt_stream_stack(stream, 0, &(kt_stack_frame){.file = "/home/adam/a.py"});
    stack = kt_stream_stack(stream, stack, &(kt_stack_frame){.file = "/home/ada/b.py"});
    kt_record call = {.kind = KT_EVENT_SYNC_CALL, .track = kt_stream_thread_track(stream, 1, "main"), .stack = stack};
    kt_stream_add(stream, &call);
    kt_stream_forget_history(stream);
    kt_stream_add(stream, &call);
    kt_trace *trace;
    assert_ok(kt_stream_snapshot(stream, &trace));
    assert_int_equal(trace->host.count, 1);
    assert_string_equal(spelled(trace, kt_event_stack(trace, &trace->host.items[0])),
                        "[ ~/b.py:0   +0][ /home/adam/a.py:0   +0]");
    kt_trace_destroy(trace);
    kt_stream_close(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stacks_go_through_a_file_and_leave_the_attributes_alone),
        cmocka_unit_test(a_stack_may_be_very_deep),
        cmocka_unit_test(no_payload_gives_a_stack_that_is_not_in_the_table),
        cmocka_unit_test(each_chunk_of_a_stream_has_its_stacks_and_no_home_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
