/* The programs, shaders, buffers, textures and renderbuffers that contexts share. Asking a threaded driver anything
 * stalls it, so what is known of them is taken from the program's calls. */
#ifndef KT_INJECT_OPENGL_RECORDER_OBJECTS_H
#define KT_INJECT_OPENGL_RECORDER_OBJECTS_H

#include "backend/opengl/driver.h"
#include "trace/shaders.h"

#define LABEL_SIZE 128
#define STAGE_LIMIT 8

typedef struct gl_format {
    const char *name;
    uint8_t bytes, block_width, block_height;
} gl_format;

typedef struct gl_image {
    gl_format format;
    uint32_t width, height, depth; /* of level 0 */
    uint32_t copies;               /* samples, or faces */
    uint32_t levels;               /* a bit for each that it has */
    bool has_layers;               /* so its depth is the same at every level */
} gl_image;

typedef struct gl_stage {
    const char *ending;
    uint64_t code; /* its kt_hash_bytes */
} gl_stage;

typedef struct gl_program {
    bool is_used, knows_group_size; /* since it was linked */
    bool is_separable;
    bool is_deleted;       /* but held by a pipeline */
    uint32_t holder_count; /* stages of pipelines */
    GLbitfield stage_bits; /* that it has code for; 0 if they are not known */
    GLint group_size[3];
    char plain_name[20]; /* once it has been needed */
    struct {
        gl_stage items[STAGE_LIMIT];
        size_t count;
    } stages; /* with record --shaders */
} gl_program;

typedef struct gl_object {
    GLenum type; /* as glObjectLabel has it */
    GLuint name;
    char *label; /* or null */
    int64_t bytes, changed_ns;
    int64_t written_bytes; /* what the trace has of it, under this link */
    uint32_t link;
    union {
        GLenum target; /* that a buffer was allocated through, or 0 */
        gl_image image;
        gl_program program;
        uint64_t code; /* of a shader that was given SPIR-V: its kt_hash_bytes */
    };
} gl_object;

typedef struct gl_shared {
    kt_mutex lock; /* for all that follows, and for the objects */
    kt_map objects;
    kt_map unwritten; /* those whose bytes have changed: see memory.c */
    kt_kept_shaders shaders;
    kt_stream *stream; /* this and the next are set once a context is recorded */
    uint32_t track;
    _Atomic uint32_t context_count;
} gl_shared;

/* objects.c */

/* Another reference to `other`, or with null a new one. Null when memory runs out. */
gl_shared *share(gl_shared *other);

/* The last context frees all that they held. Accepts null. */
void stop_sharing(gl_shared *shared);

static inline gl_object *object_at(uint64_t value)
{
    return (gl_object *)(uintptr_t)value;
}

/* These three need the lock. The second adds the object if it is new, unless memory runs out. */
gl_object *find_object(const gl_shared *shared, GLenum type, GLuint name);
gl_object *get_object(gl_shared *shared, GLenum type, GLuint name);
void delete_object(gl_shared *shared, GLenum type, GLuint name);

void label_object(gl_shared *shared, GLenum type, GLuint name, const char *label);

/* memory.c */

/* Puts what has changed into the trace, if a window is open. */
void memory_write(gl_shared *shared);

/* Needs the lock. For an object that is about to be deleted. */
void memory_release(gl_shared *shared, gl_object *object);

/* formats.c */

/* `type` is that of the pixels given, or 0; it sizes a format that has no size of its own. An unknown format has no
 * name and no bytes. */
gl_format format_of(GLenum internal_format, GLenum type);

/* Of all its levels and copies, without the driver's padding. */
int64_t image_bytes(const gl_image *image);

#endif
