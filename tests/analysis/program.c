#include "program.h"

#include <string.h>

program start_program_with(const kt_allocator *allocator, const char *api)
{
    program made = {0};
    assert_ok(kt_trace_create(allocator, &made.trace));
    made.process = kt_trace_add_process(made.trace, (kt_process){.id = 1, .rank = -1}, NO_FIELDS);
    made.device = kt_trace_add_device(
        made.trace, (kt_device){.process = made.process, .api = api, .name = "card"},
        KT_FIELDS(KT_TEXT_FIELD(RECORDER, "simulator"), KT_INTEGER_FIELD(VISIBLE_CALLS, 0x1ff),
                  KT_INTEGER_FIELD(MULTIPROCESSORS, 100), KT_INTEGER_FIELD(THREADS_PER_MULTIPROCESSOR, 2048),
                  KT_INTEGER_FIELD(WARP_SIZE, 32), KT_INTEGER_FIELD(REGISTERS_PER_MULTIPROCESSOR, 65536),
                  KT_INTEGER_FIELD(SHARED_BYTES_PER_MULTIPROCESSOR, 200 << 10),
                  KT_INTEGER_FIELD(MEMORY_BYTES, 1 << 30)));
    made.thread = add_thread(&made, 1, "main");
    made.queue = add_queue(&made, 1);
    made.counters = kt_trace_add_track(made.trace, (kt_track){KT_TRACK_DEVICE, made.process, made.device, 0, NULL});
    return made;
}

program start_program(const char *api)
{
    return start_program_with(NULL, api);
}

void end_program(program *program)
{
    kt_analysis_destroy(program->analysis);
    kt_trace_destroy(program->trace);
}

uint32_t add_thread(program *program, uint64_t id, const char *name)
{
    return kt_trace_add_track(program->trace, (kt_track){KT_TRACK_THREAD, program->process, KT_NONE, id, name});
}

uint32_t add_queue(program *program, uint64_t id)
{
    return kt_trace_add_track(program->trace, (kt_track){KT_TRACK_QUEUE, program->process, program->device, id, NULL});
}

kt_event *put(program *program, uint32_t track, kt_event_kind kind, const char *name, int64_t start_ns, int64_t end,
              kt_fields fields)
{
    kt_trace *trace = program->trace;
    kt_event event = {.start_ns = start_ns,
                      .end_ns = end,
                      .name = kt_add_string(&trace->tables, name),
                      .detail = kt_add_detail(&trace->tables, fields),
                      .track = track,
                      .kind = kind};
    assert_true(kt_event_is_sound(&event));
    assert_ok(kt_trace_add_event(trace, &event));
    return kt_array_last(kt_is_on_gpu(kind) ? &trace->gpu : kt_is_mark(kind) ? &trace->marks : &trace->host);
}

void put_counter(program *program, const char *name, int64_t time_ns, double value, kt_fields fields)
{
    put(program, program->counters, KT_EVENT_COUNTER, name, time_ns, 0, fields)->real = value;
}

void call(program *program, kt_event_kind kind, const char *name, int64_t length_ns)
{
    put(program, program->thread, kind, name, program->now_ns, program->now_ns + length_ns, NO_FIELDS);
    program->now_ns += length_ns;
}

/* Links the work to the last call. */
static void enqueue(program *program, kt_event_kind kind, const char *name, int64_t length_ns, kt_fields fields)
{
    int64_t start_ns = KT_MAX(program->now_ns, program->gpu_free_ns + BETWEEN_NS);
    program->gpu_free_ns = start_ns + length_ns;
    uint32_t link = kt_trace_link(program->trace, 0, ++program->launches);
    kt_array_last(&program->trace->host)->link = link;
    put(program, program->queue, kind, name, start_ns, program->gpu_free_ns, fields)->link = link;
}

void launch_as(program *program, kt_event_kind kind, const char *name, int64_t length_ns, kt_fields fields)
{
    call(program, KT_EVENT_LAUNCH_CALL, "launch", CALL_NS);
    enqueue(program, kind, name, length_ns, fields);
}

void launch(program *program, const char *name, int64_t length_ns)
{
    launch_as(program, KT_EVENT_KERNEL, name, length_ns, NO_FIELDS);
}

void copy(program *program, const char *direction, int64_t bytes, bool is_pageable, int64_t length_ns)
{
    call(program, KT_EVENT_COPY_CALL, "memcpy", CALL_NS);
    enqueue(program, KT_EVENT_COPY, direction, length_ns,
            KT_FIELDS(KT_TEXT_FIELD(DIRECTION, direction), KT_INTEGER_FIELD(BYTES, bytes),
                      KT_INTEGER_FIELD(PAGEABLE, is_pageable)));
    if (is_pageable)
        kt_array_last(&program->trace->host)->end_ns = program->now_ns = program->gpu_free_ns;
}

void wait_in(program *program, kt_event_kind kind, const char *name)
{
    call(program, kind, name, KT_MAX(program->gpu_free_ns - program->now_ns, 0) + WAKE_NS);
}

void wait_for_gpu(program *program)
{
    wait_in(program, KT_EVENT_SYNC_CALL, "wait");
}

void end_scope(program *program, kt_event_kind kind, const char *name, int64_t start_ns)
{
    put(program, program->thread, kind, name, start_ns, program->now_ns, NO_FIELDS);
}

void end_frame(program *program, const char *series)
{
    put(program, program->thread, KT_EVENT_FRAME, series, program->frame_start_ns, program->now_ns, NO_FIELDS);
    program->frame_start_ns = program->now_ns;
}

const kt_analysis *analyse_with(program *program, kt_analysis_options options)
{
    if (!program->analysis)
        assert_ok(kt_trace_finish(program->trace));
    kt_analysis_destroy(program->analysis);
    assert_ok(kt_analyse(program->trace, &options, &program->analysis));
    return program->analysis;
}

const kt_analysis *analyse(program *program)
{
    return analyse_with(program, (kt_analysis_options){0});
}

const kt_finding *finding_named(const kt_analysis *analysis, const char *id)
{
    KT_EACH(finding, &analysis->findings)
        if (!strcmp(finding->id, id))
            return finding;
    return NULL;
}

const kt_evidence *evidence_named(const kt_finding *finding, const char *key)
{
    assert_non_null(finding);
    KT_EACH(evidence, &finding->evidence)
        if (!strcmp(evidence->key, key))
            return evidence;
    fail_msg("%s has no evidence of %s", finding->id, key);
    return NULL;
}

const kt_scope_node *node_named(const kt_analysis *analysis, const char *name)
{
    KT_EACH(node, &analysis->scopes)
        if (!strcmp(node->name, name))
            return node;
    fail_msg("no scope is named %s", name);
    return NULL;
}

const kt_operation_summary *row_named(const kt_analysis *analysis, const char *name)
{
    KT_EACH(row, &analysis->operations)
        if (!strcmp(row->name, name))
            return row;
    fail_msg("no operation is named %s", name);
    return NULL;
}

bool has_note(const kt_analysis *analysis, const char *part)
{
    KT_EACH(note, &analysis->trust.notes)
        if (strstr(*note, part))
            return true;
    return false;
}
