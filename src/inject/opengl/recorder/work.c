/* Turns the calls that give the GPU work into passes, draws, dispatches, copies and debug groups. */
#include "inject/opengl/recorder/recorder.h"

#include "inject/host/stacks.h"

#include "inject/ending.h"

#include <string.h>

#define NO_SLOT KT_SLOT_EXHAUSTED

/* A collection that takes longer shows in the trace as the profiler's own work. */
#define NOTABLE_OVERHEAD_NS (50 * KT_MICROSECOND)

/* A timestamp takes GPU time, so work that follows other work this closely begins at the one where that ended. */
#define NEIGHBOUR_NS (20 * KT_MICROSECOND)

/* Recording a call takes a few percent of this, so draws that are no further apart are recorded together. */
#define BURST_GAP_NS (2 * KT_MICROSECOND)

/* Reading results after a wait keeps an idle GPU waiting, so it is done no more often than this. */
#define DRAIN_PERIOD_NS (10 * KT_MILLISECOND)

/* An extra flush costs microseconds, so fewer timestamps than this are left for a later wait. */
#define WORTH_A_FLUSH 32

/* Each costs a software renderer a scene of its own. */
#define EAGER_REST_LIMIT 16

static bool is_suspended(const gl_context *context)
{
    return context->is_in_primitive || context->is_in_list;
}

/* A mark can use a timestamp only while the recorder still holds its block. */
static bool is_held(const gl_context *context, kt_slot slot)
{
    const kt_block *block = context->gpu->recorder->block;
    return block && kt_slot_is_timed(slot) && slot >> KT_SLOT_BITS == block->pooled.index;
}

static bool is_rested(const gl_context *context)
{
    return is_held(context, context->rest_slot);
}

static kt_slot stamp(gl_context *context, bool is_for_begin)
{
    kt_gl *gpu = context->gpu;
    if (!gpu->driver.timestamp_bits)
        return KT_GL_SLOT_UNSUPPORTED;
    if (is_suspended(context))
        return NO_SLOT;
    kt_slot slot = kt_recorder_reserve(gpu->recorder, 1, is_for_begin);
    if (!is_rested(context)) {
        context->rest_slot = slot;
        context->rest_ns = gpu->driver.is_software ? 0 : kt_now_ns();
    }
    kt_gl_write_timestamp(gpu, slot);
    return slot;
}

/* Bursts */

void work_end_burst(gl_context *context)
{
    gl_burst *burst = &context->burst;
    if (!burst->count)
        return;
    kt_field count = KT_INTEGER_FIELD(MEMBER_COUNT, burst->count);
    kt_stream_add(stream_of(context), &(kt_record){.kind = KT_EVENT_LAUNCH_CALL,
                                                   .track = kt_profiler_thread_track(context->gpu->base.profiler),
                                                   .stack = burst->stack,
                                                   .start_ns = burst->start_ns,
                                                   .end_ns = burst->end_ns,
                                                   .name = burst->name,
                                                   .fields = {&count, burst->count > 1}});
    burst->count = 0;
}

void work_add_to_burst(gl_context *context, const gl_call *call, int64_t end_ns)
{
    gl_burst *burst = &context->burst;
    if (!burst->count || burst->name != call->name || call->start_ns - burst->end_ns > BURST_GAP_NS) {
        work_end_burst(context);
        *burst = (gl_burst){.name = call->name, .start_ns = call->start_ns, .stack = kt_stack_of_call(0)};
    }
    burst->end_ns = end_ns;
    burst->count++;
}

/* Runs */

void work_rest(gl_context *context)
{
    if (context->is_in_run && !is_rested(context))
        stamp(context, false);
}

static kt_event_kind run_kind(const gl_context *context)
{
    return context->detail == KT_DETAIL_SUBMIT ? KT_EVENT_BATCH : KT_EVENT_PASS;
}

static void end(gl_context *context, kt_event_kind kind, kt_slot slot)
{
    kt_recorder_end_loose(context->gpu->recorder, kind, slot);
    kt_recorder_publish(context->gpu->recorder);
}

static void describe_pass(gl_context *context)
{
    kt_buffer *target = &context->target_text;
    kt_shader_list list = {0};
    int64_t pixels = describe_target(context, target);
    kt_field fields[] = {KT_TEXT_FIELD(SHADERS, list_programs(context, &list)),
                         KT_TEXT_FIELD(TARGET, kt_buffer_text(target)), KT_INTEGER_FIELD(PIXELS, pixels)};
    kt_recorder_note_loose(context->gpu->recorder, KT_EVENT_PASS, (kt_fields){fields, pixels ? 3 : 1});
    statistics_end(context, true);
}

void work_end_run(gl_context *context)
{
    work_end_burst(context);
    if (!context->is_in_run)
        return;
    kt_slot slot = is_rested(context) ? context->rest_slot : stamp(context, false);
    if (run_kind(context) == KT_EVENT_PASS)
        describe_pass(context);
    end(context, run_kind(context), slot);
    context->is_in_run = false;
}

void work_collect(gl_context *context)
{
    if (is_suspended(context))
        return;
    work_end_run(context);
    int64_t start_ns = kt_now_ns();
    context->barrier_count = 0;
    context->unchecked.asked_bytes = 0;
    memory_write(context->shared);
    kt_gpu_collect(&context->gpu->base);
    if (kt_now_ns() - start_ns >= NOTABLE_OVERHEAD_NS)
        kt_gpu_add_call(&context->gpu->base, KT_EVENT_OVERHEAD, "reading timestamps", start_ns, (kt_fields){0});
}

bool work_is_unread(const gl_context *context)
{
    return context->gpu->queue->batch_count;
}

void work_drain(gl_context *context)
{
    if (is_suspended(context) || !kt_gl_is_current(context->gpu))
        return;
    work_collect(context);
    if (work_is_unread(context))
        context->gpu->driver.Flush();
    for (int64_t end_ns = kt_now_ns() + KT_LAST_WAIT_NS; work_is_unread(context) && kt_now_ns() < end_ns;) {
        kt_sleep_ns(KT_LAST_WAIT_STEP_NS);
        kt_gpu_collect(&context->gpu->base);
    }
}

/* Earlier results are read while the GPU runs what the program is about to wait for. */
void work_before_wait(gl_context *context)
{
    if (context->gpu->uncollected > WORTH_A_FLUSH && !is_suspended(context)) {
        context->gpu->driver.Flush();
        work_collect(context);
    }
}

/* A program may be killed, or end while this thread still has its context current. */
void work_after_wait(gl_context *context)
{
    int64_t now_ns = kt_now_ns();
    if (now_ns - context->drained_ns >= DRAIN_PERIOD_NS) {
        context->drained_ns = now_ns;
        work_collect(context);
    }
}

/* Barriers */

/* One inside a pass is part of that. */
void work_before_drain(gl_context *context)
{
    gl_barrier *barrier = &context->barrier;
    if (is_suspended(context) || context->is_in_run || barrier->has_come || !kt_stream_is_recording(stream_of(context)))
        return;
    *barrier = (gl_barrier){.has_come = true, .before = context->rest_slot};
    barrier->is_timed = is_rested(context) &&
                        (context->gpu->driver.is_software || kt_now_ns() - context->rest_ns < NEIGHBOUR_NS) &&
                        kt_is_sampled(&context->sampling, context->barrier_count++);
}

void work_after_drain(gl_context *context)
{
    if (context->barrier.is_timed)
        context->barrier.after = stamp(context, true);
}

static void put_barrier(gl_context *context, kt_event_kind kind)
{
    gl_barrier barrier = context->barrier;
    context->barrier = (gl_barrier){0};
    if (barrier.has_come)
        kt_recorder_note_loose(context->gpu->recorder, kind, KT_FIELDS(KT_TEXT_FIELD(BARRIER, "drain")));
    if (barrier.is_timed && is_held(context, barrier.before) && is_held(context, barrier.after))
        kt_recorder_add_barrier(context->gpu->recorder, kind, barrier.before, barrier.after);
}

/* Operations */

static bool is_dispatch(gl_role role)
{
    return role >= ROLE_DISPATCH && role <= ROLE_DISPATCH_INDIRECT;
}

static bool draws_with_program(gl_role role)
{
    return role == ROLE_DRAW || role == ROLE_BEGIN_PRIMITIVE;
}

/* Makes the call the launch of whatever begins in it, and returns the timestamp for that. */
static kt_slot launch(gl_context *context, gl_call *call)
{
    call->kind = KT_EVENT_LAUNCH_CALL;
    call->start_ns = kt_now_ns();
    call->link = kt_stream_new_link(stream_of(context));
    call->stack = kt_stack_of_call(0);
    kt_recorder_link(context->gpu->recorder, call->link, call->stack, call->start_ns);
    bool is_neighbour = is_rested(context) && call->start_ns - context->rest_ns < NEIGHBOUR_NS;
    return is_neighbour ? context->rest_slot : stamp(context, true);
}

static void begin_run(gl_context *context, GLuint framebuffer, const char *label, kt_slot slot)
{
    kt_recorder_begin_loose(context->gpu->recorder, run_kind(context), label, slot, (kt_fields){0});
    context->is_in_run = true;
    context->run_framebuffer = framebuffer;
    context->eager_rests = 0;
    if (run_kind(context) != KT_EVENT_PASS)
        return;
    if (!framebuffer)
        targets_meet_window(context);
    context->pass.programs.count = context->pass.latest_program = 0;
    context->pass.has_other_programs = false;
    context->pass.width = context->pass.height = 0;
    put_barrier(context, KT_EVENT_PASS);
    statistics_begin(context, label);
}

static void add_program(gl_pass *pass, GLuint program)
{
    for (size_t i = pass->programs.count; i--;)
        if (pass->programs.items[i] == program)
            return;
    pass->has_other_programs |= program && pass->programs.count == KT_SHADER_LIST_LIMIT;
    if (program && !pass->has_other_programs)
        pass->programs.items[pass->programs.count++] = program;
}

static void add_to_pass(gl_context *context, GLuint program)
{
    gl_pass *pass = &context->pass;
    pass->width = KT_MAX(pass->width, context->width);
    pass->height = KT_MAX(pass->height, context->height);
    if (program == pass->latest_program)
        return;
    pass->latest_program = program;
    if (program != PIPELINE_PROGRAMS)
        add_program(pass, program);
    else
        KT_EACH(name, &context->pipeline->drawing)
            add_program(pass, *name);
}

static void begin_operation(gl_context *context, kt_event_kind kind, const char *label, kt_slot slot, kt_fields fields)
{
    kt_recorder_begin_loose(context->gpu->recorder, kind, label, slot, fields);
    put_barrier(context, kind);
    context->open_operation = kind;
}

static void begin_draw(gl_context *context, gl_call *call, GLuint framebuffer)
{
    if (context->run_framebuffer != framebuffer)
        work_end_run(context);
    if (!context->is_in_run || context->detail == KT_DETAIL_DRAW) {
        kt_slot slot = launch(context, call);
        if (!context->is_in_run)
            begin_run(context, framebuffer, target_name(context, framebuffer), slot);
        if (context->detail == KT_DETAIL_DRAW)
            begin_operation(context, KT_EVENT_DRAW, call->name, slot, (kt_fields){0});
    }
    add_to_pass(context, draws_with_program(call->role) ? context->draw_program : 0);
}

static void begin_dispatch(gl_context *context, gl_call *call)
{
    work_end_run(context);
    gl_kernel kernel = describe_kernel(context, call->role != ROLE_DISPATCH_SIZED);
    kt_field fields[6];
    size_t count = 0;
    for (int axis = 0; axis < 3; axis++) {
        int64_t size = call->role == ROLE_DISPATCH_SIZED ? (int64_t)call->arguments[3 + axis] : kernel.group_size[axis];
        if (call->role != ROLE_DISPATCH_INDIRECT)
            fields[count++] = (kt_field){.key = KT_KEY_GROUPS_X + axis, .integer = (int64_t)call->arguments[axis]};
        if (size)
            fields[count++] = (kt_field){.key = KT_KEY_GROUP_SIZE_X + axis, .integer = size};
    }
    begin_operation(context, KT_EVENT_DISPATCH, kernel.name, launch(context, call), (kt_fields){fields, count});
}

static void begin_transfer(gl_context *context, gl_call *call)
{
    work_end_run(context);
    kt_field fields[2];
    size_t count = 0;
    if (call->role == ROLE_COPY || call->role == ROLE_MIPMAPS || call->role == ROLE_COPY_BYTES)
        fields[count++] = KT_TEXT_FIELD(DIRECTION, "device_to_device");
    if (call->role == ROLE_COPY_BYTES)
        fields[count++] = KT_INTEGER_FIELD(BYTES, call->arguments[4]);
    kt_event_kind kind = call->role == ROLE_FILL ? KT_EVENT_FILL : KT_EVENT_COPY;
    begin_operation(context, kind, call->name, launch(context, call), (kt_fields){fields, count});
}

void work_begin(gl_context *context, gl_call *call)
{
    if (is_suspended(context))
        return;
    context->is_polling = false;
    context->may_be_busy = true;
    if (draws_with_program(call->role))
        programs_use(context, context->draw_program);
    else if (is_dispatch(call->role))
        programs_use(context, context->compute_program);
    if (!kt_stream_is_recording(stream_of(context))) {
        work_end_run(context);
    } else if (context->detail == KT_DETAIL_SUBMIT) {
        if (!context->is_in_run)
            begin_run(context, 0, "commands", launch(context, call));
    } else if (call->role == ROLE_DRAW || call->role == ROLE_CLEAR || call->role == ROLE_BEGIN_PRIMITIVE) {
        begin_draw(context, call, context->framebuffer);
    } else if (call->role == ROLE_DRAW_TO || call->role == ROLE_BLIT_TO) {
        begin_draw(context, call, (GLuint)call->arguments[call->role == ROLE_BLIT_TO]);
    } else if (is_dispatch(call->role)) {
        begin_dispatch(context, call);
    } else {
        begin_transfer(context, call);
    }
    context->rest_slot = NO_SLOT;
    context->barrier = (gl_barrier){0};
    if (context->is_in_run && !call->start_ns) {
        call->kind = KT_EVENT_LAUNCH_CALL;
        call->start_ns = kt_now_ns();
    }
}

/* A software renderer has taken the run's first timestamp already, so one that waited for the run's end would count
 * all that the host does until then as drawing. */
static void rest_eagerly(gl_context *context)
{
    if (!context->is_in_run || is_rested(context))
        return;
    if (context->eager_rests < EAGER_REST_LIMIT) {
        context->eager_rests++;
        work_rest(context);
    } else if (!context->has_had_long_run) {
        context->has_had_long_run = true;
        kt_stream_note(stream_of(context), false,
                       "On a software renderer, a pass of over %d draws includes host time after its last draw; "
                       "--detail draw leaves that out.",
                       EAGER_REST_LIMIT);
    }
}

void work_end(gl_context *context)
{
    if (is_suspended(context))
        return;
    if (context->open_operation)
        end(context, context->open_operation, stamp(context, false));
    else if (context->gpu->driver.is_software)
        rest_eagerly(context);
    context->open_operation = 0;
}

/* Debug groups */

void work_push_group(gl_context *context, const char *label)
{
    if (context->group_depth++ >= GROUP_LIMIT)
        return;
    uint8_t *group = &context->groups[context->group_depth - 1];
    const char *trigger = context->gpu->base.profiler->trigger_scope;
    *group = 0;
    if (label && trigger && strcmp(label, trigger) == 0) {
        *group |= GROUP_IS_TRIGGER;
        kt_stream_trigger(stream_of(context), true);
    }
    if (label && !is_suspended(context) && kt_stream_is_recording(stream_of(context))) {
        *group |= GROUP_IS_RECORDED;
        kt_recorder_link(context->gpu->recorder, 0, 0, 0);
        kt_recorder_begin_loose(context->gpu->recorder, KT_EVENT_GPU_SCOPE, label, stamp(context, true),
                                (kt_fields){0});
    }
}

void work_pop_group(gl_context *context)
{
    if (!context->group_depth || --context->group_depth >= GROUP_LIMIT)
        return;
    uint8_t group = context->groups[context->group_depth];
    if (group & GROUP_IS_RECORDED)
        end(context, KT_EVENT_GPU_SCOPE, stamp(context, false));
    if (group & GROUP_IS_TRIGGER) {
        work_end_run(context);
        kt_stream_trigger(stream_of(context), false);
    }
}
