/* Whether the driver gave what a call asked for. Its error is the program's to read, so it is asked for sizes. */
#include "inject/opengl/recorder/recorder.h"

int64_t granted_bytes(const gl_context *context, const gl_call *call)
{
    const kt_gl_driver *driver = &context->gpu->driver;
    GLint64 size = (GLint64)call->arguments[1];
    const char *getter = has_direct_access(call) ? "glGetNamedBufferParameteri64v" : "glGetBufferParameteri64v";
    if (driver->version >= (driver->is_embedded ? 30 : 32))
        CALL(context, PFNGLGETBUFFERPARAMETERI64VPROC, getter)((GLuint)call->arguments[0], GL_BUFFER_SIZE, &size);
    return size;
}

typedef struct extent {
    GLint width, height, depth;
} extent;

static bool has_extent(const gl_image *image, extent size)
{
    return (GLint)image->width == size.width && (GLint)image->height == size.height &&
           (GLint)image->depth == size.depth;
}

static void ask_renderbuffer(const gl_context *context, const gl_call *call, extent *size)
{
    PFNGLGETRENDERBUFFERPARAMETERIVPROC ask =
        CALL(context, PFNGLGETRENDERBUFFERPARAMETERIVPROC,
             has_direct_access(call) ? "glGetNamedRenderbufferParameteriv" : "glGetRenderbufferParameteriv");
    ask((GLuint)call->arguments[0], GL_RENDERBUFFER_WIDTH, &size->width);
    ask((GLuint)call->arguments[0], GL_RENDERBUFFER_HEIGHT, &size->height);
}

static void ask_texture(const gl_context *context, const gl_call *call, extent *size)
{
    bool is_direct = has_direct_access(call);
    GLuint texture = (GLuint)call->arguments[0];
    texture = !is_direct && texture == GL_TEXTURE_CUBE_MAP ? GL_TEXTURE_CUBE_MAP_POSITIVE_X : texture;
    PFNGLGETTEXLEVELPARAMETERIVPROC ask = CALL(context, PFNGLGETTEXLEVELPARAMETERIVPROC,
                                               is_direct ? "glGetTextureLevelParameteriv" : "glGetTexLevelParameteriv");
    ask(texture, 0, GL_TEXTURE_WIDTH, &size->width);
    ask(texture, 0, GL_TEXTURE_HEIGHT, &size->height);
    if (size->depth > 1)
        ask(texture, 0, GL_TEXTURE_DEPTH, &size->depth);
}

/* An old context cannot be asked, but programs there too probe for the largest size by asking for too much. */
const gl_image *granted_image(const gl_context *context, const gl_call *call, const gl_object *object,
                              const gl_image *asked)
{
    static const gl_image empty;
    const kt_gl_driver *driver = &context->gpu->driver;
    extent size = {(GLint)asked->width, (GLint)asked->height, (GLint)asked->depth};
    if (object->type == GL_RENDERBUFFER && (driver->is_embedded || driver->version >= 30))
        ask_renderbuffer(context, call, &size);
    else if (object->type == GL_TEXTURE && (!driver->is_embedded || driver->version >= 31))
        ask_texture(context, call, &size);
    else if (KT_MAX(size.width, size.height) > ask_integer(context, GL_MAX_TEXTURE_SIZE))
        return &object->image;
    return !size.width ? &empty : !has_extent(asked, size) && has_extent(&object->image, size) ? &object->image : asked;
}
