/* The recorder proper. Each context gets a kt_gl of the recorder's own profiler, and its work becomes loose marks. */
#ifndef KT_INJECT_OPENGL_RECORDER_RECORDER_H
#define KT_INJECT_OPENGL_RECORDER_RECORDER_H

#include "backend/opengl/device.h"
#include "inject/opengl/call.h"
#include "inject/opengl/recorder/objects.h"
#include "inject/polling.h"
#include "inject/sampling.h"
#include "inject/shader_list.h"

#define GROUP_LIMIT 256

/* In place of a program's name: those that the bound pipeline draws with. */
#define PIPELINE_PROGRAMS UINT32_MAX

typedef struct gl_program_names {
    GLuint items[STAGE_LIMIT];
    size_t count;
} gl_program_names;

typedef struct gl_pipeline {
    GLuint programs[STAGE_LIMIT]; /* in the order of gl_stage_kinds */
    gl_program_names drawing;     /* those that a draw runs */
} gl_pipeline;

/* The largest allocation since the program last read its error, swapped or waited, and what it replaced. */
typedef struct gl_unchecked {
    int64_t asked_bytes;
    GLenum type;
    GLuint name; /* 0 if it is known to have been refused */
    int64_t former_bytes;
    gl_image former_image;
} gl_unchecked;

/* What the open pass has used. */
typedef struct gl_pass {
    struct {
        GLuint items[KT_SHADER_LIST_LIMIT];
        size_t count;
    } programs;
    bool has_other_programs;
    GLuint latest_program; /* that was added to those; 0 once a pipeline has changed */
    GLsizei width, height; /* that its viewports reach */
} gl_pass;

/* A glMemoryBarrier of every kind, since the latest work. */
typedef struct gl_barrier {
    bool has_come, is_timed;
    kt_slot before, after;
} gl_barrier;

/* Draws of one name that follow each other closely, inside a pass. They are written as one call, with their number. */
typedef struct gl_burst {
    const char *name;
    int64_t start_ns, end_ns;
    uint32_t count;
    uint32_t stack; /* of the first */
} gl_burst;

enum {
    GROUP_IS_RECORDED = 1,
    GROUP_IS_TRIGGER = 2,
};

/* All but the last fields belong to the thread that has the context current. */
typedef struct gl_context {
    kt_gl_desc window_system;
    kt_gl *gpu; /* made by the first call that needs it */
    bool has_failed;
    kt_detail_level detail;

    GLuint framebuffer, read_framebuffer, used_program; /* as bound */
    GLuint draw_program, compute_program;               /* that would run */
    gl_pipeline *pipeline;                              /* null if none is bound */
    GLsizei width, height;                              /* that the viewport reaches */
    GLuint drawn_program;             /* of the latest draw or dispatch; 0 once any has been linked again */
    bool is_first_use;                /* the call in progress is the first to use its program */
    bool is_in_primitive, is_in_list; /* where a timestamp would be an error, or be compiled instead of written */
    bool is_polling;                  /* it has asked whether a query is ready, so reading one is no wait */
    gl_role latest_role;

    /* A run is a pass or, with --detail submit, all the work up to the next flush. */
    bool is_in_run;
    GLuint run_framebuffer;
    gl_pass pass;
    gl_barrier barrier;
    uint32_t barrier_count; /* since the last swap or wait */
    bool is_counting, has_own_statistics;
    GLuint counters[KT_STATISTIC_COUNT]; /* the queries of those, or 0 */
    kt_sampling sampling;
    uint32_t eager_rests; /* see rest_eagerly */
    bool has_had_long_run;
    gl_burst burst;
    kt_slot rest_slot;            /* the first timestamp since the latest work, if it is timed */
    int64_t rest_ns;              /* when it was written; 0 once the driver may have sent it to the GPU */
    kt_event_kind open_operation; /* of the call in progress, or 0 */

    uint32_t group_depth;
    uint8_t groups[GROUP_LIMIT];
    int64_t attached_ns;
    bool may_be_busy; /* it has been given work since it last waited for all of it */
    kt_polling polling;
    struct {
        uint64_t items[8];
        size_t count;
    } unsent_fences;
    int64_t drained_ns; /* when results were last read after a wait */
    gl_shared *shared;
    kt_map framebuffers, pipelines; /* which contexts never share */
    gl_unchecked unchecked;
    char window_format[32];
    kt_buffer target_text;

    /* The lock in contexts.c guards these. */
    void *handle, *display;
    kt_function make_current; /* with two surfaces */
    bool is_egl, is_bound, is_destroyed, has_been_let_go;
    struct gl_context *next;
} gl_context;

static inline bool is_egl(const gl_call *call)
{
    return call->name[0] == 'e';
}

static inline void *pointer_argument(const gl_call *call, size_t index)
{
    return (void *)(uintptr_t)call->arguments[index];
}

static inline bool has_direct_access(const gl_call *call)
{
    return strstr(call->name, "Named") || !strncmp(call->name, "glTexture", strlen("glTexture")) ||
           strstr(call->name, "TextureMipmap");
}

static inline GLint ask_integer(const gl_context *context, GLenum name)
{
    GLint value = 0;
    context->gpu->driver.GetIntegerv(name, &value);
    return value;
}

/* What a map of a context holds for an object, zeroed at first. Null for the name 0, or when memory runs out. */
static inline void *state_of_object(kt_map *states, GLuint name, size_t size)
{
    void *known = (void *)(uintptr_t)kt_map_get(states, name);
    if (known || !name)
        return known;
    known = kt_allocate(NULL, 1, size);
    if (known && kt_map_put(states, name, (uintptr_t)known))
        return known;
    kt_free(NULL, known);
    return NULL;
}

/* For calls that are rarely made. */
#define CALL(context, type, name) ((type)(context)->window_system.get_proc_address(name))

/* Any EGL call resets what eglGetError gives, so after one that failed the recorder must make none. */
static inline bool is_egl_failure(const gl_call *call)
{
    return is_egl(call) && !call->result;
}

/* contexts.c */

/* A signal handler or a callback may call exit from there, and the driver must then be left alone. */
extern _Thread_local bool is_in_driver;

void contexts_start(gl_finder *find);
void contexts_before(gl_call *call);
void contexts_after(const gl_call *call);

/* The calling thread's, with its gpu made. Null if it has none, or that failed. */
gl_context *current_context(void);

/* Likewise, but null too if it has not been recorded so far. */
gl_context *recorded_context(void);

/* work.c */

static inline kt_stream *stream_of(const gl_context *context)
{
    return context->gpu->base.profiler->stream;
}

/* Around a call that gives the GPU work. */
void work_begin(gl_context *context, gl_call *call);
void work_end(gl_context *context);

/* For a draw that began nothing, once it has returned. */
void work_add_to_burst(gl_context *context, const gl_call *call, int64_t end_ns);
void work_end_burst(gl_context *context);

/* The run may go on, but if it does not, it ended here. */
void work_rest(gl_context *context);
void work_end_run(gl_context *context);

/* Ends the run, and writes what the GPU has finished. */
void work_collect(gl_context *context);

/* Whether a collection has left results to be read. */
bool work_is_unread(const gl_context *context);

/* Collects, and waits a while for what is still running. */
void work_drain(gl_context *context);

/* Before and after the program waits for the GPU. */
void work_before_wait(gl_context *context);
void work_after_wait(gl_context *context);

/* Around a glMemoryBarrier that makes all later work wait for all earlier work. */
void work_before_drain(gl_context *context);
void work_after_drain(gl_context *context);

/* The label is null for a group that is only to be counted. */
void work_push_group(gl_context *context, const char *label);
void work_pop_group(gl_context *context);

/* leftovers.c. For a context that no thread has current, or will bind meanwhile. */

void read_leftovers(gl_context *context);

/* fences.c */

/* Of a wait or a poll; the second, once it has returned. */
uint64_t fence_of(const gl_call *call);
bool fence_was_set(const gl_call *call);

/* In a call that sends the context's work to the GPU. */
void fences_signal(gl_context *context, int64_t at_ns);

/* After any call that is recorded. */
void fences_after(const gl_call *call, int64_t end_ns);

/* frames.c */

/* If the swap ends a frame, when that began; otherwise 0. */
int64_t frames_note_swap(const gl_context *context, uint64_t window, int64_t now_ns);

/* With 0, any window may be gone. */
void frames_forget_window(uint64_t window);

/* For a forked child. */
void frames_reset(void);

/* targets.c */

void targets_attach(gl_context *context, const gl_call *call);
void targets_label(gl_context *context, GLuint name, const char *label);
void targets_delete(gl_context *context, GLuint name);
void targets_free(gl_context *context);

const char *target_name(gl_context *context, GLuint name);

/* Before the first work of a pass on the window. */
void targets_meet_window(gl_context *context);

/* Returns the pixels of what the pass that is ending drew on, or 0 if they are not known. */
int64_t describe_target(gl_context *context, kt_buffer *text);

/* pipelines.c */

void pipelines_use_program(gl_context *context, GLuint program);
void pipelines_bind(gl_context *context, GLuint name);
void pipelines_use_stages(gl_context *context, GLuint name, GLbitfield bits, GLuint program);
void pipelines_delete(gl_context *context, GLsizei count, const GLuint *names);
void pipelines_free(gl_context *context);

/* sources.c */

typedef struct gl_stage_kind {
    GLenum type;
    GLbitfield bit;
    const char *ending, *spirv_ending; /* of its file */
} gl_stage_kind;

/* In the order that they run in, and compute last. */
extern const gl_stage_kind gl_stage_kinds[STAGE_LIMIT];

/* Finds the stages of a program that a call has just linked or made, and with record --shaders keeps their code. */
void sources_read(gl_context *context, const gl_call *call, gl_program *program);

/* For glShaderBinary. */
void sources_keep_binary(gl_context *context, const gl_call *call);

/* programs.c */

/* Before a call that may change programs or pipelines, and after one that links. */
void programs_follow(gl_context *context, const gl_call *call);
void programs_linked(gl_context *context, const gl_call *call);

/* For a stage of a pipeline. False, and the program is not held, if it has no code for that stage. */
bool programs_hold(gl_context *context, GLuint name, GLbitfield stage_bit);
void programs_release(gl_context *context, GLuint name);

/* Before a draw or a dispatch. */
void programs_use(gl_context *context, GLuint program);

/* A pipeline is named after all its programs. */
const char *name_program(const gl_context *context, GLuint program, char name[LABEL_SIZE]);

typedef struct gl_kernel {
    char name[LABEL_SIZE];
    GLint group_size[3];
} gl_kernel;

gl_kernel describe_kernel(gl_context *context, bool has_fixed_group_size);

/* Of the pass that is ending. */
const char *list_programs(gl_context *context, kt_shader_list *list);

/* memory.c */

/* After a call that allocates, frees or makes mipmaps. */
void memory_follow(gl_context *context, const gl_call *call);

/* The program has read this from glGetError. Accepts a null context. */
void memory_follow_error(gl_context *context, GLenum error);

/* What a call sends from the program's memory, as far as its arguments tell. */
uint64_t upload_bytes(const gl_call *call);

/* granted.c. What the driver says that an object holds after a call that allocates. None of this reads GL's error, and
 * it raises none but what that call did. */

/* What was asked for, if the driver cannot tell. */
int64_t granted_bytes(const gl_context *context, const gl_call *call);

/* The image that was asked for, the former one or an empty one. */
const gl_image *granted_image(const gl_context *context, const gl_call *call, const gl_object *object,
                              const gl_image *asked);

/* statistics.c */

void statistics_begin(gl_context *context, const char *name);

/* Before the end of the pass is marked. */
void statistics_end(gl_context *context, bool is_whole);

/* The program is about to begin a query. */
void statistics_yield(gl_context *context, GLenum target, GLuint name);

#endif
