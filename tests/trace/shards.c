/* Whatever order the chunks are in, the shards of a source own each event once and join work to its launch. */
#include "trace/shards.h"
#include "support/test.h"
#include "trace/encoder.h"
#include "trace/reader.h"

#include <stdlib.h>

#define PROCESSES 3
#define LAUNCHES 6000
#define SHARD_EVENTS 256

/* One process. Each launch has its number as its length, and so has its work. */
typedef struct program {
    kt_trace *trace;
    kt_encoder *encoder;
    kt_events events;
    uint64_t *seed;
} program;

static void add(program *program, kt_event_kind kind, int64_t start_ns, int64_t length_ns, uint32_t link)
{
    kt_event event = {.start_ns = start_ns, .end_ns = start_ns + length_ns, .link = link, .kind = kind & 63};
    event.track = kind == KT_EVENT_NOTE ? 0 : kt_is_on_gpu(kind) ? 2 : 1;
    assert_true(kt_array_push(&program->events, event));
}

static void flush(program *program, kt_buffer *out, uint8_t flags)
{
    kt_chunk_content content = {program->trace, &program->trace->tables, program->events.items, program->events.count};
    assert_ok(kt_encode_chunk(program->encoder, &content, flags, out));
    program->events.count = 0;
}

static program open_program(int64_t id, const char *clock, uint64_t *seed)
{
    program program = {.seed = seed};
    assert_ok(kt_trace_create(NULL, &program.trace));
    assert_ok(kt_encoder_create(NULL, &program.encoder));
    kt_process process = {.id = id, .clock = clock, .wall_offset_ns = id * 12345, .rank = -1};
    kt_trace_add_process(program.trace, process, (kt_fields){0});
    kt_trace_add_device(program.trace, (kt_device){0}, (kt_fields){0});
    kt_trace_add_track(program.trace, (kt_track){.kind = KT_TRACK_THREAD});
    kt_trace_add_track(program.trace, (kt_track){.kind = KT_TRACK_QUEUE});
    return program;
}

/* Work runs up to many shards after its launch and is delivered later still. Every chunk has a note at time 0, and
 * the last has a scope around everything. */
static size_t write_program(program program, kt_buffer *out)
{
    const int64_t period_ns = 10 * LAUNCHES;
    int64_t lag = (int64_t)test_random(program.seed, 1000);
    int64_t delay = (int64_t)test_random(program.seed, 2000);
    size_t count = 1 + 2 * LAUNCHES;
    for (int64_t i = 1; i <= LAUNCHES + delay; i++) {
        if (i <= LAUNCHES)
            add(&program, KT_EVENT_LAUNCH_CALL, i * period_ns, i, (uint32_t)i);
        if (i > delay)
            add(&program, KT_EVENT_KERNEL, (i - delay + lag) * period_ns + LAUNCHES, i - delay, (uint32_t)(i - delay));
        if (!test_random(program.seed, 300)) {
            add(&program, KT_EVENT_NOTE, 0, 0, 0);
            count++;
            flush(&program, out, 0);
        }
    }
    add(&program, KT_EVENT_HOST_SCOPE, 1, (LAUNCHES + 1) * period_ns, 0);
    flush(&program, out, KT_CHUNK_LAST);
    kt_encoder_destroy(program.encoder);
    kt_array_free(&program.events);
    kt_trace_destroy(program.trace);
    return count;
}

static kt_source *open_source(const kt_buffer *bytes, kt_source_desc desc)
{
    kt_source *source;
    assert_ok(kt_source_create(NULL, &source));
    kt_reader reader = {.trace = source->trace, .index = &source->index};
    assert_ok(kt_index_begin_input(&source->index, (kt_indexed_input){.path = "a pipe"}));
    assert_ok(kt_reader_feed(&reader, bytes->bytes, bytes->size));
    assert_ok(kt_reader_close(&reader, kt_reader_end_input(&reader, "a pipe")));
    assert_ok(kt_source_open(source, &desc));
    return source;
}

typedef struct census {
    const kt_source *source;
    size_t shards, events, work_in_range;
    kt_map launches; /* from a number to a launch's process and length */
    kt_map numbers;
    int64_t reached_ns;
} census;

static void check_launch(census *census, const kt_shard *shard, const kt_event *launch)
{
    uint64_t number = kt_event_number(shard, launch);
    uint64_t identity =
        (uint64_t)kt_event_duration_ns(launch) * PROCESSES + kt_event_track(shard->trace, launch)->process;
    uint64_t known = kt_map_get(&census->launches, number);
    assert_true(known ? known == identity : kt_map_put(&census->launches, number, identity));
}

static void check_own(census *census, const kt_shard *shard, const kt_event *event)
{
    const kt_trace *trace = shard->trace;
    census->events++;
    assert_true(!kt_is_shard(trace) || (event->start_ns >= trace->own_from_ns && event->start_ns < trace->own_to_ns));
    assert_false(kt_map_get(&census->numbers, kt_event_number(shard, event)));
    assert_true(kt_map_put(&census->numbers, kt_event_number(shard, event), 1));
    if (event->kind != KT_EVENT_KERNEL || !kt_is_in_range(census->source, event))
        return;
    census->work_in_range++;
    const kt_event *launch = kt_launch_of(trace, event);
    assert_non_null(launch);
    assert_int_equal(kt_event_duration_ns(launch), kt_event_duration_ns(event));
    assert_int_equal(kt_event_track(trace, launch)->process, kt_event_track(trace, event)->process);
    bool has_scope = false;
    for (const kt_event *scope = trace->host.items; scope < launch && !has_scope; scope++)
        has_scope = scope->kind == KT_EVENT_HOST_SCOPE && scope->track == launch->track;
    assert_true(has_scope);
}

static kt_status check_shard(void *user, const kt_shard *shard)
{
    census *census = user;
    const kt_trace *trace = shard->trace;
    census->shards++;
    if (trace->is_continuation && !shard->is_outside)
        assert_int_equal(trace->own_from_ns, census->reached_ns);
    census->reached_ns = trace->own_to_ns;
    const kt_events *const all[] = {&trace->gpu, &trace->host, &trace->marks};
    for (size_t i = 0; i < KT_COUNT(all); i++) {
        KT_EACH(event, all[i]) {
            assert_true(event == all[i]->items || event[-1].start_ns <= event->start_ns);
            if (event->kind == KT_EVENT_LAUNCH_CALL)
                check_launch(census, shard, event);
            if (kt_is_own(event))
                check_own(census, shard, event);
        }
    }
    return KT_OK;
}

static census take_census(const kt_buffer *bytes, kt_source_desc desc)
{
    kt_source *source = open_source(bytes, desc);
    census census = {.source = source};
    assert_ok(kt_visit_shards(source, (kt_progress){0}, check_shard, &census));
    kt_map_free(&census.launches);
    kt_map_free(&census.numbers);
    kt_source_destroy(source);
    return census;
}

static void shards_add_up_to_the_whole(void **state)
{
    (void)state;
    for (uint64_t round = 1; round <= 4; round++) {
        uint64_t seed = round << 32;
        kt_buffer bytes = {0};
        size_t count = 0;
        for (int64_t id = 0; id < PROCESSES; id++)
            count += write_program(open_program(id, id && round % 2 ? "another boot" : "boot", &seed), &bytes);
        census all = take_census(&bytes, (kt_source_desc){0});
        assert_int_equal(all.events, count);
        assert_int_equal(all.work_in_range, PROCESSES * LAUNCHES);
        assert_in_range(all.shards, count / SHARD_EVENTS / 2, count / SHARD_EVENTS + 1);

        kt_source_desc range = {.from_ns = 100 * KT_MILLISECOND, .to_ns = 200 * KT_MILLISECOND};
        census part = take_census(&bytes, range);
        range.must_be_whole = true;
        assert_int_equal(part.work_in_range, take_census(&bytes, range).work_in_range);
        assert_in_range(part.work_in_range, PROCESSES * 1666, PROCESSES * 1668);
        kt_buffer_free(&bytes);
    }
}

static void a_size_that_is_no_number_is_refused(void **state)
{
    (void)state;
    kt_source *source;
    assert_ok(kt_source_create(NULL, &source));
    setenv("KERNTIME_SHARD_EVENTS", "many", 1);
    assert_int_equal(kt_source_open(source, &(kt_source_desc){0}), KT_ERROR_ARGUMENT);
    assert_contains(kt_last_error(), "KERNTIME_SHARD_EVENTS");
    kt_source_destroy(source);
}

int main(void)
{
    setenv("KERNTIME_SHARD_EVENTS", "256", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shards_add_up_to_the_whole),
        cmocka_unit_test(a_size_that_is_no_number_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
