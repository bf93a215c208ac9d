/* Framebuffers: their names, and the size and formats of what is attached to them. */
#include "inject/opengl/recorder/recorder.h"

#include "base/os/format.h"

#define COLOUR_LIMIT 8
#define RED_BITS 0x0d52 /* before GL 3.0; green, blue, alpha, depth and stencil follow */

typedef struct attachment {
    GLenum type;
    GLuint name;
    uint32_t level;
} attachment;

typedef struct framebuffer {
    char label[LABEL_SIZE];
    attachment attachments[COLOUR_LIMIT + 1]; /* the last is the depth */
} framebuffer;

static framebuffer *framebuffer_at(uint64_t value)
{
    return (framebuffer *)(uintptr_t)value;
}

/* Null for the window, or when memory runs out. */
static framebuffer *get_framebuffer(gl_context *context, GLuint name)
{
    return state_of_object(&context->framebuffers, name, sizeof(framebuffer));
}

void targets_attach(gl_context *context, const gl_call *call)
{
    const uint64_t *arguments = call->arguments;
    GLuint bound = arguments[0] == GL_READ_FRAMEBUFFER ? context->read_framebuffer : context->framebuffer;
    framebuffer *target = get_framebuffer(context, has_direct_access(call) ? (GLuint)arguments[0] : bound);
    bool is_depth = arguments[1] == GL_DEPTH_ATTACHMENT || arguments[1] == GL_DEPTH_STENCIL_ATTACHMENT;
    uint64_t place = is_depth ? COLOUR_LIMIT : arguments[1] - GL_COLOR_ATTACHMENT0;
    if (!target || (!is_depth && place >= COLOUR_LIMIT))
        return;
    size_t name = call->role == ROLE_ATTACH_TEXTURE ? 2 : 3;
    target->attachments[place] = call->role == ROLE_ATTACH_RENDERBUFFER
                                     ? (attachment){GL_RENDERBUFFER, (GLuint)arguments[name], 0}
                                     : (attachment){GL_TEXTURE, (GLuint)arguments[name], arguments[name + 1] % 32};
}

void targets_label(gl_context *context, GLuint name, const char *label)
{
    framebuffer *target = get_framebuffer(context, name);
    if (target)
        kt_format(target->label, sizeof target->label, "%s", label);
}

void targets_delete(gl_context *context, GLuint name)
{
    kt_free(NULL, framebuffer_at(kt_map_take(&context->framebuffers, name)));
}

void targets_free(gl_context *context)
{
    for (size_t i = 0; i < context->framebuffers.capacity; i++)
        kt_free(NULL, framebuffer_at(context->framebuffers.entries[i].value));
    kt_map_free(&context->framebuffers);
    kt_buffer_free(&context->target_text);
}

const char *target_name(gl_context *context, GLuint name)
{
    framebuffer *target = get_framebuffer(context, name);
    if (target && !*target->label)
        kt_format(target->label, sizeof target->label, "framebuffer %u", name);
    return target ? target->label : name ? "framebuffer" : "default framebuffer";
}

/* The window */

enum {
    RED,
    GREEN,
    BLUE,
    ALPHA,
    DEPTH,
    STENCIL,
    CHANNEL_COUNT
};

/* The size of an attachment that is absent must not be asked for. */
static GLint ask_bits(const gl_context *context, int channel)
{
    const kt_gl_driver *driver = &context->gpu->driver;
    if (driver->is_embedded || driver->version < 30)
        return ask_integer(context, (GLenum)(RED_BITS + channel));
    PFNGLGETFRAMEBUFFERATTACHMENTPARAMETERIVPROC ask =
        CALL(context, PFNGLGETFRAMEBUFFERATTACHMENTPARAMETERIVPROC, "glGetFramebufferAttachmentParameteriv");
    GLenum colour = ask_integer(context, GL_DOUBLEBUFFER) ? GL_BACK_LEFT : GL_FRONT_LEFT;
    GLenum place = channel == DEPTH ? GL_DEPTH : channel == STENCIL ? GL_STENCIL : colour;
    GLint type = GL_NONE;
    GLint bits = 0;
    ask(GL_DRAW_FRAMEBUFFER, place, GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE, &type);
    if (type != GL_NONE)
        ask(GL_DRAW_FRAMEBUFFER, place, (GLenum)(GL_FRAMEBUFFER_ATTACHMENT_RED_SIZE + channel), &bits);
    return bits;
}

void targets_meet_window(gl_context *context)
{
    char *text = context->window_format;
    if (*text || context->framebuffer)
        return;
    GLint viewport[4] = {0};
    context->gpu->driver.GetIntegerv(GL_VIEWPORT, viewport);
    context->width = viewport[0] + viewport[2];
    context->height = viewport[1] + viewport[3];
    GLint bits[CHANNEL_COUNT];
    for (int channel = 0; channel < CHANNEL_COUNT; channel++)
        bits[channel] = ask_bits(context, channel) & 0xff;
    size_t size = sizeof context->window_format;
    size_t length = kt_format(text, size, bits[RED] == bits[GREEN] ? "rgb%s%d" : "rgb%s%d%d%d", bits[ALPHA] ? "a" : "",
                              bits[RED], bits[GREEN], bits[BLUE]);
    if (bits[DEPTH])
        kt_format(text + length, size - length, bits[STENCIL] ? "+d%ds%d" : "+d%d", bits[DEPTH], bits[STENCIL]);
}

/* Descriptions */

/* Without printf, since this is done for every pass. Returns the pixels. */
static int64_t put_image(kt_buffer *text, int64_t width, int64_t height, const char *format)
{
    kt_put_integer(text, width);
    kt_put_char(text, 'x');
    kt_put_integer(text, height);
    kt_put_char(text, ' ');
    kt_put(text, format);
    return (int64_t)((uint64_t)width * (uint64_t)height);
}

/* GL does not tell a window's size, so the viewports stand in for it. */
static int64_t describe_window(const gl_context *context, kt_buffer *text)
{
    const gl_pass *pass = &context->pass;
    return *context->window_format ? put_image(text, pass->width, pass->height, context->window_format) : 0;
}

int64_t describe_target(gl_context *context, kt_buffer *text)
{
    kt_buffer_clear(text);
    const framebuffer *target = get_framebuffer(context, context->run_framebuffer);
    if (!target)
        return context->run_framebuffer ? 0 : describe_window(context, text);
    int64_t pixels = 0;
    kt_lock(&context->shared->lock);
    for (const attachment *at = target->attachments; at <= &target->attachments[COLOUR_LIMIT]; at++) {
        const gl_object *object = at->name ? find_object(context->shared, at->type, at->name) : NULL;
        if (!object || !object->image.width)
            continue;
        const char *format = object->image.format.name ? object->image.format.name : "other";
        uint32_t width = KT_MAX(object->image.width >> at->level, 1);
        uint32_t height = KT_MAX(object->image.height >> at->level, 1);
        if (pixels) {
            kt_put_char(text, '+');
            kt_put(text, format);
        } else {
            pixels = put_image(text, width, height, format);
        }
    }
    kt_unlock(&context->shared->lock);
    return pixels;
}
