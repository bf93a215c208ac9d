/* What each role of call makes the recorder do, before the driver sees it and after. */
#include "inject/opengl/recorder/recorder.h"

#include "backend/opengl/results.h"
#include "base/os/format.h"

#include <string.h>

/* A map that takes this long, with work under way, has waited for that work. */
#define BLOCKED_MAP_NS (50 * KT_MICROSECOND)

/* Drivers finish compiling a program when it is first used. A first use that takes this long has done so. */
#define LATE_COMPILE_NS KT_MILLISECOND

/* A smaller upload's call is not given its size, which would cost more than it tells. */
#define NOTABLE_UPLOAD_BYTES (64 << 10)

static bool gives_work(gl_role role)
{
    return role >= ROLE_DRAW && role <= ROLE_FILL && role != ROLE_END_PRIMITIVE;
}

static bool allocates(gl_role role)
{
    return role >= ROLE_BUFFER_DATA && role <= ROLE_DELETE_RENDERBUFFERS;
}

/* With a buffer bound for them, pixels are copied to or from there by the GPU, and the program goes on. */
static gl_role role_of_pixel_transfer(const gl_context *context, bool reads)
{
    const kt_gl_driver *driver = &context->gpu->driver;
    bool has_pixel_buffers = driver->version >= (driver->is_embedded ? 30 : 21);
    if (reads)
        return has_pixel_buffers && ask_integer(context, GL_PIXEL_PACK_BUFFER_BINDING) ? ROLE_PACK : ROLE_WAIT;
    return has_pixel_buffers && ask_integer(context, GL_PIXEL_UNPACK_BUFFER_BINDING) ? ROLE_UNPACK : ROLE_UPLOAD;
}

/* API calls */

static void time_as(gl_call *call, kt_event_kind kind)
{
    call->kind = (int)kind;
    if (kt_stream_is_recording(stream_of(call->context)))
        call->start_ns = kt_now_ns();
}

/* The GPU may run dry during such a call, which must not count as time in a pass. */
static void time_between_runs(gl_call *call, kt_event_kind kind)
{
    work_end_run(call->context);
    call->context->rest_ns = 0;
    time_as(call, kind);
}

static void note_submit(gl_call *call)
{
    call->link = kt_stream_new_link(stream_of(call->context));
    kt_gl_note_submit(call->context->gpu, (kt_gl_submit){call->start_ns, call->link});
    fences_signal(call->context, call->start_ns);
}

static void time_submit(gl_call *call, kt_event_kind kind)
{
    time_between_runs(call, kind);
    if (call->start_ns)
        note_submit(call);
    if (kind == KT_EVENT_SYNC_CALL)
        work_before_wait(call->context);
}

static bool may_block(const gl_call *call)
{
    GLbitfield never = GL_MAP_UNSYNCHRONIZED_BIT | GL_MAP_INVALIDATE_BUFFER_BIT;
    return call->context->may_be_busy &&
           (call->role == ROLE_MAP || (call->role == ROLE_MAP_RANGE && !(call->arguments[3] & never)));
}

/* Nothing but the time that it takes tells whether a map waits. */
static void time_map(gl_call *call)
{
    if (may_block(call))
        work_rest(call->context);
    time_as(call, KT_EVENT_COPY_CALL);
}

static void class_map(gl_call *call, int64_t end_ns)
{
    if (!may_block(call) || end_ns - call->start_ns < BLOCKED_MAP_NS)
        return;
    call->kind = KT_EVENT_SYNC_CALL;
    note_submit(call);
    work_end_run(call->context);
    call->context->rest_ns = 0;
}

static bool is_poll(const gl_call *call)
{
    return call->role == ROLE_POLL_FENCE ||
           (call->role == ROLE_WAIT_FENCE && !call->arguments[call->argument_count - 1]);
}

static void time_query_read(gl_call *call)
{
    gl_context *context = call->context;
    context->is_polling |= call->arguments[1] == GL_QUERY_RESULT_AVAILABLE;
    if (call->arguments[1] != GL_QUERY_RESULT || context->is_polling ||
        (context->gpu->driver.has_query_buffers && ask_integer(context, GL_QUERY_BUFFER_BINDING)))
        return;
    work_rest(context);
    time_as(call, KT_EVENT_SYNC_CALL);
}

static kt_record span_of(const gl_call *call, kt_event_kind kind, const char *name, int64_t start_ns, int64_t end_ns)
{
    return (kt_record){.kind = kind,
                       .track = kt_profiler_thread_track(call->context->gpu->base.profiler),
                       .link = call->link,
                       .stack = call->stack,
                       .start_ns = start_ns,
                       .end_ns = end_ns,
                       .name = name};
}

static void write_call(gl_call *call, int64_t end_ns)
{
    if (call->kind == KT_EVENT_LAUNCH_CALL && !call->link) {
        work_add_to_burst(call->context, call, end_ns);
        return;
    }
    work_end_burst(call->context);
    kt_polling *polling = &call->context->polling;
    if (is_poll(call) && !kt_keeps_poll(polling, fence_of(call), fence_was_set(call), call->start_ns))
        return;
    if (!is_poll(call) && polling->first_ns)
        *polling = (kt_polling){0};
    class_map(call, end_ns);
    kt_record made = span_of(call, (kt_event_kind)call->kind, call->name, call->start_ns, end_ns);
    uint64_t bytes = upload_bytes(call);
    kt_field upload[] = {KT_INTEGER_FIELD(BYTES, bytes), KT_TEXT_FIELD(DIRECTION, "host_to_device")};
    made.fields = (kt_fields){upload, bytes >= NOTABLE_UPLOAD_BYTES && bytes <= INT64_MAX ? KT_COUNT(upload) : 0};
    kt_stream_add_call(stream_of(call->context), &made);
    fences_after(call, end_ns);
}

/* The draw is counted as any other, and its time goes to the compiler. */
static void write_first_use(gl_call *call, int64_t end_ns)
{
    char program[LABEL_SIZE];
    char name[2 * LABEL_SIZE];
    write_call(call, call->start_ns);
    work_end_burst(call->context);
    kt_record compile = span_of(call, KT_EVENT_COMPILE_CALL, name, call->start_ns + 1, end_ns);
    compile.link = 0;
    kt_format(name, sizeof name, KT_FIRST_USE_PREFIX "%s",
              name_program(call->context, call->context->drawn_program, program));
    kt_stream_add_call(stream_of(call->context), &compile);
}

/* A software renderer draws when the work is ended, which is no part of compiling. */
static void finish_first_use(gl_call *call)
{
    int64_t returned_ns = kt_now_ns();
    work_end(call->context);
    call->context->is_first_use = false;
    if (call->start_ns && returned_ns - call->start_ns >= LATE_COMPILE_NS)
        write_first_use(call, returned_ns);
    else if (call->start_ns)
        write_call(call, kt_now_ns());
}

static void finish_call(gl_call *call)
{
    work_end(call->context);
    if (call->start_ns)
        write_call(call, kt_now_ns());
}

static void end_frame(const gl_call *call)
{
    int64_t now_ns = kt_now_ns();
    int64_t start_ns = frames_note_swap(call->context, call->arguments[1], now_ns);
    if (start_ns)
        kt_stream_beat(stream_of(call->context), KT_BEAT_FRAME, NULL);
    if (!start_ns || !call->start_ns)
        return;
    kt_record frame = span_of(call, KT_EVENT_FRAME, "present", start_ns, now_ns);
    kt_stream_add(stream_of(call->context), &frame);
}

/* State that the recorder follows */

static void bind_framebuffer(gl_context *context, GLenum target, GLuint name)
{
    if (target == GL_FRAMEBUFFER || target == GL_READ_FRAMEBUFFER)
        context->read_framebuffer = name;
    if (target != GL_FRAMEBUFFER && target != GL_DRAW_FRAMEBUFFER)
        return;
    if (name != context->run_framebuffer && context->detail != KT_DETAIL_SUBMIT)
        work_rest(context);
    context->framebuffer = name;
}

static void end_pass(gl_context *context)
{
    if (context->detail != KT_DETAIL_SUBMIT)
        work_end_run(context);
}

static void delete_framebuffers(gl_context *context, GLsizei count, const GLuint *names)
{
    for (GLsizei i = 0; names && i < count; i++) {
        if (names[i] && names[i] == context->run_framebuffer)
            end_pass(context);
        if (names[i] == context->framebuffer)
            context->framebuffer = 0;
        if (names[i] == context->read_framebuffer)
            context->read_framebuffer = 0;
        targets_delete(context, names[i]);
    }
}

/* A negative length stands for text that ends in a zero. */
static const char *copy_text(char *into, size_t size, const char *text, GLsizei length)
{
    size_t kept = text ? strnlen(text, KT_MIN((size_t)length, size - 1)) : 0;
    memcpy(into, text ? text : "", kept);
    into[kept] = '\0';
    return into;
}

static void push_group(gl_context *context, const char *text, GLsizei length)
{
    char label[KT_LABEL_LIMIT + 1];
    work_push_group(context, copy_text(label, sizeof label, text, length));
}

static void follow_label(gl_context *context, const gl_call *call)
{
    char label[LABEL_SIZE];
    copy_text(label, sizeof label, pointer_argument(call, 3), (GLsizei)call->arguments[2]);
    if (call->arguments[0] == GL_FRAMEBUFFER)
        targets_label(context, (GLuint)call->arguments[1], label);
    else
        label_object(context->shared, (GLenum)call->arguments[0], (GLuint)call->arguments[1], label);
    context->drawn_program = 0;
}

static bool drains(const gl_call *call)
{
    return call->role == ROLE_BARRIER && (GLbitfield)call->arguments[0] == GL_ALL_BARRIER_BITS;
}

static void yield_query(gl_context *context, const gl_call *call)
{
    bool begins = call->role == ROLE_NAME_QUERY;
    GLuint name = (GLuint)call->arguments[begins ? call->argument_count - 1 : 0];
    statistics_yield(context, begins ? (GLenum)call->arguments[0] : 0, name);
    kt_gl_yield_query(context->gpu, name);
}

/* Reading GL_GPU_DISJOINT_EXT clears it, so the program and the recorder each pass on what they read. */
static void relay_disjoint(const gl_call *call)
{
    kt_gl *gpu = call->context->gpu;
    void *place = pointer_argument(call, 1);
    if (call->arguments[0] != KT_GL_GPU_DISJOINT || !place || !gpu->driver.is_embedded || !gpu->driver.timestamp_bits)
        return;
#define RELAY(type)               \
    if (*(type *)place != 0)      \
        kt_gl_note_disjoint(gpu); \
    *(type *)place = (type)gpu->was_disjoint
    if (call->role == ROLE_GET_BOOLEAN) {
        RELAY(GLboolean);
    } else if (call->role == ROLE_GET_INTEGER) {
        RELAY(GLint);
    } else if (call->role == ROLE_GET_INTEGER64) {
        RELAY(GLint64);
    } else {
        RELAY(GLfloat);
    }
    gpu->was_disjoint = false;
}

static void follow_state(gl_context *context, const gl_call *call)
{
    const uint64_t *arguments = call->arguments;
    switch (call->role) {
    case ROLE_BIND_FRAMEBUFFER:
        bind_framebuffer(context, (GLenum)arguments[0], (GLuint)arguments[1]);
        break;
    case ROLE_DELETE_FRAMEBUFFERS:
        delete_framebuffers(context, (GLsizei)arguments[0], pointer_argument(call, 1));
        break;
    case ROLE_ATTACH_RENDERBUFFER:
    case ROLE_ATTACH_TEXTURE:
    case ROLE_ATTACH_FACE:
        end_pass(context);
        targets_attach(context, call);
        break;
    case ROLE_VIEWPORT:
        context->width = (GLsizei)(arguments[0] + arguments[2]);
        context->height = (GLsizei)(arguments[1] + arguments[3]);
        break;
    case ROLE_LABEL:
        follow_label(context, call);
        break;
    case ROLE_USE_PROGRAM:
        pipelines_use_program(context, (GLuint)arguments[0]);
        break;
    case ROLE_PUSH_GROUP:
        if (arguments[0] == KT_GL_MARKER_SOURCE && arguments[1] == KT_GL_MARKER_ID)
            work_push_group(context, NULL);
        else
            push_group(context, pointer_argument(call, 3), (GLsizei)arguments[2]);
        break;
    case ROLE_PUSH_MARKER:
        push_group(context, pointer_argument(call, 1), arguments[0] ? (GLsizei)arguments[0] : -1);
        break;
    case ROLE_POP_GROUP:
        work_pop_group(context);
        break;
    case ROLE_BEGIN_LIST:
        work_end_run(context);
        context->is_in_list = true;
        break;
    case ROLE_WRITE_TIMESTAMP: /* the program times its own work, as the library does, and ours must lie inside */
        work_rest(context);
        context->rest_ns = 0;
        yield_query(context, call);
        break;
    case ROLE_NAME_QUERY:
        yield_query(context, call);
        break;
    default:
        programs_follow(context, call);
        break;
    }
}

/* Before and after */

static void begin_api_call(gl_call *call)
{
    const uint64_t *arguments = call->arguments;
    switch (call->role) {
    case ROLE_SWAP:
        time_submit(call, KT_EVENT_PRESENT_CALL);
        break;
    case ROLE_FLUSH: /* on a software renderer the library's scopes flush after each timestamp */
        if (call->context->latest_role != ROLE_WRITE_TIMESTAMP || !call->context->gpu->driver.is_software)
            time_submit(call, KT_EVENT_LAUNCH_CALL);
        break;
    case ROLE_FENCE: /* it need not send anything to the GPU */
    case ROLE_QUEUE_WAIT:
        time_between_runs(call, KT_EVENT_OTHER_CALL);
        break;
    case ROLE_WAIT:
    case ROLE_WAIT_FENCE:
    case ROLE_POLL_FENCE:
        if (is_poll(call))
            time_as(call, KT_EVENT_OTHER_CALL);
        else
            time_submit(call, KT_EVENT_SYNC_CALL);
        break;
    case ROLE_READ_QUERY:
        time_query_read(call);
        break;
    case ROLE_MAP:
    case ROLE_MAP_RANGE:
        time_map(call);
        break;
    case ROLE_UPLOAD:
        time_as(call, KT_EVENT_COPY_CALL);
        break;
    case ROLE_COMPILE:
    case ROLE_LINK:
    case ROLE_CREATE_PROGRAM:
        time_between_runs(call, KT_EVENT_COMPILE_CALL);
        break;
    case ROLE_ASK_COMPILER: /* a driver that compiles in the background waits here */
        if (arguments[1] == GL_COMPILE_STATUS || arguments[1] == GL_LINK_STATUS)
            time_between_runs(call, KT_EVENT_COMPILE_CALL);
        break;
    default:
        if (allocates(call->role))
            time_as(call, KT_EVENT_ALLOCATION_CALL);
        break;
    }
}

static bool is_getter(gl_role role)
{
    return role >= ROLE_GET_BOOLEAN && role <= ROLE_GET_ERROR;
}

/* A program that only asks what a context offers leaves no trace. */
static void before(gl_call *call)
{
    is_in_driver = true;
    if (call->role <= ROLE_MAKE_CURRENT) {
        contexts_before(call);
        return;
    }
    if (is_getter(call->role) && call->arguments[0] != KT_GL_GPU_DISJOINT)
        return;
    gl_context *context = call->context = current_context();
    if (!context)
        return;
    if (call->role == ROLE_READ_PIXELS || call->role == ROLE_UPLOAD_PIXELS)
        call->role = role_of_pixel_transfer(context, call->role == ROLE_READ_PIXELS);
    if (gives_work(call->role))
        work_begin(context, call);
    else if (drains(call))
        work_before_drain(context);
    else if (call->role < ROLE_SWAP)
        follow_state(context, call);
    else
        begin_api_call(call);
}

static void after(gl_call *call)
{
    gl_context *context = call->context;
    is_in_driver = false;
    if (call->role <= ROLE_MAKE_CURRENT)
        contexts_after(call);
    if (!context) {
        if (call->role == ROLE_GET_ERROR)
            memory_follow_error(recorded_context(), (GLenum)call->result);
        return;
    }
    if (call->role == ROLE_BEGIN_PRIMITIVE || call->role == ROLE_END_PRIMITIVE)
        context->is_in_primitive = call->role == ROLE_BEGIN_PRIMITIVE;
    else if (call->role == ROLE_END_LIST)
        context->is_in_list = context->is_in_primitive = false;
    else if (call->role == ROLE_LINK || call->role == ROLE_CREATE_PROGRAM)
        programs_linked(context, call);
    else if (allocates(call->role) || call->role == ROLE_MIPMAPS)
        memory_follow(context, call);
    else if (drains(call))
        work_after_drain(context);
    else if (is_getter(call->role))
        relay_disjoint(call);
    else if (call->role == ROLE_WAIT && !call->argument_count)
        context->may_be_busy = false;

    context->latest_role = call->role;
    if (context->is_first_use)
        finish_first_use(call);
    else
        finish_call(call);
    if (is_egl_failure(call))
        return;
    if (call->role == ROLE_SWAP) {
        end_frame(call);
        work_collect(context);
    } else if (call->kind == KT_EVENT_SYNC_CALL && call->role != ROLE_READ_QUERY) {
        work_after_wait(context);
    } else if (!context->is_in_primitive && !context->is_in_list) {
        kt_gl_collect_if_due(context->gpu);
    }
}

const gl_recorder *kt_gl_recorder_start(gl_finder *find)
{
    static const gl_recorder recorder = {before, after};
    contexts_start(find);
    return &recorder;
}
