/* The recorder proper. Each context gets a kt_gl of the recorder's own profiler, and its work becomes loose marks. */
#ifndef KT_INJECT_OPENGL_RECORDER_RECORDER_H
#define KT_INJECT_OPENGL_RECORDER_RECORDER_H

#include "backend/opengl/device.h"
#include "inject/opengl/call.h"

#define GROUP_LIMIT 256
#define OBJECT_CACHE_SIZE 64

/* What a framebuffer or a program is called, and the size of a compute program's groups. */
typedef struct gl_object {
    GLenum type;
    GLuint name;
    uint32_t generation;
    GLint group_size[3];
    char label[128];
} gl_object;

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

    GLuint framebuffer, program;      /* as bound */
    bool is_in_primitive, is_in_list; /* where a timestamp would be an error, or be compiled instead of written */
    bool is_polling;                  /* it has asked whether a query is ready, so reading one is no wait */
    gl_role latest_role;

    /* A run is a pass or, with --detail submit, all the work up to the next flush. */
    bool is_in_run;
    GLuint run_framebuffer;
    uint32_t eager_rests; /* see rest_eagerly */
    bool has_had_long_run;
    kt_slot rest_slot;            /* the first timestamp since the latest work, if it is timed */
    int64_t rest_ns;              /* when it was written; 0 once the driver may have sent it to the GPU */
    kt_event_kind open_operation; /* of the call in progress, or 0 */

    uint32_t group_depth;
    uint8_t groups[GROUP_LIMIT];
    int64_t frame_start_ns;
    int64_t drained_ns; /* when results were last read after a wait */
    gl_object objects[OBJECT_CACHE_SIZE];

    void *handle;
    bool is_bound, is_destroyed; /* the lock in contexts.c guards these */
} gl_context;

/* Any EGL call resets what eglGetError gives, so after one that failed the recorder must make none. */
static inline bool is_egl_failure(const gl_call *call)
{
    return call->name[0] == 'e' && !call->result;
}

/* contexts.c */

void contexts_start(gl_finder *find);
void contexts_before(gl_call *call);
void contexts_after(const gl_call *call);

/* The calling thread's, with its gpu made. Null if it has none, or that failed. */
gl_context *current_context(void);

/* work.c */

static inline kt_stream *stream_of(const gl_context *context)
{
    return context->gpu->base.profiler->stream;
}

/* Around a call that gives the GPU work. */
void work_begin(gl_context *context, gl_call *call);
void work_end(gl_context *context);

/* The run may go on, but if it does not, it ended here. */
void work_rest(gl_context *context);
void work_end_run(gl_context *context);

/* Ends the run, and writes what the GPU has finished. */
void work_collect(gl_context *context);

/* Before and after the program waits for the GPU. */
void work_before_wait(gl_context *context);
void work_after_wait(gl_context *context);

/* The label is null for a group that is only to be counted. */
void work_push_group(gl_context *context, const char *label);
void work_pop_group(gl_context *context);

/* objects.c. Results are valid until the next call. */

const gl_object *describe_framebuffer(gl_context *context, GLuint name);
const gl_object *describe_program(gl_context *context, bool has_fixed_group_size);

/* Any context's descriptions may be out of date. */
void forget_objects(void);

#endif
