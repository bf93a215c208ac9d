/* What the two halves of the OpenGL recorder share. hooks/ is part of the audit library, and only intercepts calls; it
 * loads recorder/ when a program first makes or binds a context. */
#ifndef KT_INJECT_OPENGL_CALL_H
#define KT_INJECT_OPENGL_CALL_H

#include "base/os/library.h"

/* What a call means to the recorder. The comments name the arguments that it reads. A call with direct
 * state access has the object's name in place of a target. */
typedef enum gl_role {
    /* Calls to EGL and GLX that need no context. */
    ROLE_CREATE_CONTEXT,       /* the third is the context to share with */
    ROLE_CREATE_TYPED_CONTEXT, /* the fourth is */
    ROLE_DESTROY_CONTEXT,      /* display, context */
    ROLE_DESTROY_SURFACE,      /* display, surface */
    ROLE_TERMINATE,            /* display */
    ROLE_MAKE_CURRENT,         /* display, if it has arguments */

    ROLE_DRAW,
    ROLE_CLEAR,   /* or any other work on the framebuffer that is bound, with no program */
    ROLE_DRAW_TO, /* framebuffer */
    ROLE_BLIT_TO, /* source, framebuffer */
    ROLE_BEGIN_PRIMITIVE,
    ROLE_END_PRIMITIVE,
    ROLE_DISPATCH,       /* groups in x, y and z */
    ROLE_DISPATCH_SIZED, /* likewise, then their size */
    ROLE_DISPATCH_INDIRECT,
    ROLE_COPY,
    ROLE_MIPMAPS,    /* target */
    ROLE_COPY_BYTES, /* the fifth is the size */
    ROLE_PACK,       /* a ROLE_READ_PIXELS that goes to a buffer */
    ROLE_UNPACK,     /* a ROLE_UPLOAD_PIXELS that comes from a buffer */
    ROLE_FILL,

    ROLE_BIND_FRAMEBUFFER,    /* target, framebuffer */
    ROLE_DELETE_FRAMEBUFFERS, /* count, names */
    ROLE_ATTACH_RENDERBUFFER, /* target, attachment, type, name */
    ROLE_ATTACH_TEXTURE,      /* target, attachment, name, level */
    ROLE_ATTACH_FACE,         /* target, attachment, face, name, level */
    ROLE_VIEWPORT,            /* x, y, width, height */
    ROLE_BARRIER,             /* bits */
    ROLE_USE_PROGRAM,         /* program */
    ROLE_DELETE_PROGRAM,      /* program */
    ROLE_SET_PROGRAM,         /* program, name, value */
    ROLE_BIND_PIPELINE,       /* pipeline */
    ROLE_USE_STAGES,          /* pipeline, bits, program */
    ROLE_DELETE_PIPELINES,    /* count, names */
    ROLE_SHADER_BINARY,       /* count, shaders, format, code, size */
    ROLE_LABEL,               /* type, name, length, text */
    ROLE_PUSH_GROUP,          /* source, id, length, text */
    ROLE_PUSH_MARKER,         /* length, text */
    ROLE_POP_GROUP,
    ROLE_BEGIN_LIST,
    ROLE_END_LIST,
    ROLE_NAME_QUERY,      /* the query is the last of two or three */
    ROLE_WRITE_TIMESTAMP, /* query */
    ROLE_GET_BOOLEAN,     /* name, place; as are the next three */
    ROLE_GET_INTEGER,
    ROLE_GET_INTEGER64,
    ROLE_GET_FLOAT,
    ROLE_GET_ERROR,

    ROLE_SWAP, /* display, window */
    ROLE_FLUSH,
    ROLE_FENCE,
    ROLE_QUEUE_WAIT, /* see fences.c */
    ROLE_POLL_FENCE,
    ROLE_WAIT,
    ROLE_READ_PIXELS,
    ROLE_WAIT_FENCE, /* the last is a timeout */
    ROLE_READ_QUERY, /* query, name */
    ROLE_MAP,
    ROLE_MAP_RANGE, /* buffer, offset, length, access bits */
    ROLE_UPLOAD,
    ROLE_UPLOAD_PIXELS,

    /* Calls that allocate or free. */
    ROLE_BUFFER_DATA,          /* target, size, data */
    ROLE_IMAGE_2D,             /* target, level, format, width, height; the last is the data */
    ROLE_IMAGE_3D,             /* likewise, with a depth */
    ROLE_STORAGE_2D,           /* target, levels, format, width, height */
    ROLE_STORAGE_3D,           /* likewise, with a depth */
    ROLE_SAMPLED_TEXTURE,      /* target, samples, format, width, height */
    ROLE_SAMPLED_RENDERBUFFER, /* likewise */
    ROLE_RENDERBUFFER,         /* target, format, width, height */
    ROLE_DELETE_BUFFERS,       /* count, names; as are the next two */
    ROLE_DELETE_TEXTURES,
    ROLE_DELETE_RENDERBUFFERS,

    ROLE_COMPILE,
    ROLE_LINK,           /* program */
    ROLE_CREATE_PROGRAM, /* stage, count, texts */
    ROLE_ASK_COMPILER,   /* object, name */
} gl_role;

typedef struct gl_call {
    const char *name;
    gl_role role;
    kt_function next;          /* what the hook calls */
    const uint64_t *arguments; /* as integers; 0 in place of a float */
    size_t argument_count;
    uint64_t result;

    /* The recorder's, from `before` to `after`. */
    struct gl_context *context;
    int64_t start_ns; /* 0 if the call is not recorded */
    uint32_t link, stack;
    int kind; /* a kt_event_kind */
} gl_call;

/* Neither is called for a call that is made inside another, whether by a driver, another tool or the recorder. */
typedef struct gl_recorder {
    void (*before)(gl_call *call);
    void (*after)(gl_call *call);
} gl_recorder;

/* Finds a function of the EGL or GLX that `neighbour` is part of, past our own hooks, and keeps that library loaded. */
typedef kt_function gl_finder(kt_function neighbour, const char *name);

#define GL_RECORDER_FILE "libkerntime_opengl.so"

/* That file's one export. It may be called more than once. */
KT_API const gl_recorder *kt_gl_recorder_start(gl_finder *find);

#endif
