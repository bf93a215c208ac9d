#include "sample.h"

#include "support/test.h"

typedef struct builder {
    kt_trace *trace;
    const char *name;
    uint32_t thread, queue, device_track;
    uint32_t link;
} builder;

static const kt_fields no_fields;

static void add(builder *to, kt_event event, const char *name, kt_fields fields)
{
    event.name = kt_add_string(&to->trace->tables, name);
    event.detail = kt_add_detail(&to->trace->tables, fields);
    assert_ok(kt_trace_add_event(to->trace, &event));
}

static void add_span(builder *to, kt_event_kind kind, int64_t start_us, int64_t length_us, const char *name,
                     kt_fields fields)
{
    kt_event event = {.start_ns = start_us * KT_MICROSECOND,
                      .end_ns = (start_us + length_us) * KT_MICROSECOND,
                      .kind = kind,
                      .track = kt_is_on_gpu(kind) ? to->queue : to->thread,
                      .link = kt_is_on_gpu(kind) || kind == KT_EVENT_LAUNCH_CALL ? to->link : 0};
    add(to, event, name, fields);
}

static void add_gpu_work(builder *to, int number, int64_t start_us)
{
    kt_field scene = {.custom = "user.scene", .type = KT_TEXT, .text = "cave"};
    kt_field last = {.custom = "user.last", .integer = number};
    kt_fields in_frame = KT_FIELDS(KT_TEXT_FIELD(PARENT, "frame"));
    add_span(to, KT_EVENT_BATCH, start_us, 5100, "command buffer", no_fields);
    add_span(to, KT_EVENT_GPU_SCOPE, start_us, 5100, "frame", no_fields);
    add_span(to, KT_EVENT_GPU_SCOPE, start_us, 3000, "post",
             number ? KT_FIELDS(in_frame.items[0], last) : KT_FIELDS(in_frame.items[0], scene));
    add_span(to, KT_EVENT_GPU_SCOPE, start_us + 3000, 2000, "lighting", in_frame);
    add_span(to, KT_EVENT_DISPATCH, start_us, 3000, "blur",
             KT_FIELDS(KT_INTEGER_FIELD(BYTES_READ, 1000000000), KT_INTEGER_FIELD(BYTES_WRITTEN, 500000000),
                       KT_INTEGER_FIELD(OPERATIONS, 750000000), KT_INTEGER_FIELD(GROUPS_X, 240),
                       KT_INTEGER_FIELD(GROUPS_Y, 135), KT_INTEGER_FIELD(GROUPS_Z, 1)));
    add_span(to, KT_EVENT_DISPATCH, start_us + 3000, 2000, "shade",
             KT_FIELDS(KT_INTEGER_FIELD(BYTES_READ, 200000000), KT_INTEGER_FIELD(OPERATIONS, 4000000000)));
    add_span(to, KT_EVENT_PASS, start_us + 5000, 100, to->name, no_fields);
}

/* Returns where the next frame starts. */
static int64_t add_frame(builder *to, int number, int64_t start_us)
{
    int64_t compile_us = number == 40 ? 25000 : 0, submit_us = start_us + 4000 + compile_us;
    to->link = kt_trace_link(to->trace, 1, (uint64_t)number);
    add_span(to, KT_EVENT_FRAME, start_us, 10000 + compile_us, "present", no_fields);
    add_span(to, KT_EVENT_HOST_SCOPE, start_us, 4000, to->name, no_fields);
    if (compile_us)
        add_span(to, KT_EVENT_COMPILE_CALL, start_us + 4000, compile_us, "vkCreateComputePipelines", no_fields);
    add_span(to, KT_EVENT_LAUNCH_CALL, submit_us, 400, "vkQueueSubmit", no_fields);
    add_span(to, KT_EVENT_SYNC_CALL, submit_us + 400, 5600, "vkWaitForFences", no_fields);
    add_gpu_work(to, number, submit_us + 800);

    kt_event mark = {.start_ns = start_us * KT_MICROSECOND, .track = to->device_track, .kind = KT_EVENT_COUNTER};
    mark.real = 1000.5 + number % 7 * 100;
    add(to, mark, to->name, no_fields);
    mark.kind = KT_EVENT_MEMORY;
    mark.value = 1 << 20;
    mark.link = kt_trace_link(to->trace, 2, (uint64_t)number);
    add(to, mark, to->name, KT_FIELDS(KT_TEXT_FIELD(MEMORY, "device")));
    return submit_us + 6000;
}

kt_trace *sample_trace(const char *name)
{
    builder to = {.name = name};
    assert_ok(kt_trace_create(NULL, &to.trace));
    uint32_t process =
        kt_trace_add_process(to.trace, (kt_process){.id = 7, .rank = -1}, KT_FIELDS(KT_TEXT_FIELD(COMMAND, name)));
    uint32_t device = kt_trace_add_device(
        to.trace, (kt_device){.process = process, .api = "vulkan", .name = name},
        KT_FIELDS(KT_REAL_FIELD(PEAK_BYTES_PER_SECOND, 1e12), KT_REAL_FIELD(PEAK_OPERATIONS_PER_SECOND, 5e12)));
    to.thread = kt_trace_add_track(to.trace, (kt_track){KT_TRACK_THREAD, process, KT_NONE, 7, "main"});
    to.queue = kt_trace_add_track(to.trace, (kt_track){KT_TRACK_QUEUE, process, device, 1, name});
    to.device_track = kt_trace_add_track(to.trace, (kt_track){KT_TRACK_DEVICE, process, device, 0, NULL});
    int64_t next_us = 1000000;
    for (int number = 0; number < 60; number++)
        next_us = add_frame(&to, number, next_us);
    add(&to, (kt_event){.start_ns = KT_SECOND, .kind = KT_EVENT_METADATA, .track = to.thread}, name,
        KT_FIELDS(KT_TEXT_FIELD(VALUE, name)));
    assert_ok(kt_trace_add_note(to.trace, false, "%s", name));
    assert_ok(kt_trace_finish(to.trace));
    return to.trace;
}
