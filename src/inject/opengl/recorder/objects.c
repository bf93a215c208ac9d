/* Names for passes and dispatches. Asking a threaded driver anything stalls it, so the answers are kept. */
#include "inject/opengl/recorder/recorder.h"

#include "base/os/format.h"

#define CALL(context, type, name) ((type)(context)->window_system.get_proc_address(name))

static _Atomic uint32_t generation;

void forget_objects(void)
{
    atomic_fetch_add(&generation, 1);
}

/* False if the object's place had to be cleared for it. */
static bool look_up(gl_context *context, GLenum type, GLuint name, gl_object **object)
{
    uint32_t now = generation;
    gl_object *place = *object = &context->objects[(2 * name + (type == GL_PROGRAM)) % OBJECT_CACHE_SIZE];
    if (place->type == type && place->name == name && place->generation == now)
        return true;
    *place = (gl_object){.type = type, .name = name, .generation = now};
    return false;
}

/* The object must exist. */
static void read_label(const gl_context *context, gl_object *object)
{
    const kt_gl_driver *driver = &context->gpu->driver;
    const char *name = driver->is_embedded && driver->version < 32 ? "glGetObjectLabelKHR" : "glGetObjectLabel";
    PFNGLGETOBJECTLABELPROC get_label = CALL(context, PFNGLGETOBJECTLABELPROC, name);
    if (driver->marker_depth_limit && get_label)
        get_label(object->type, object->name, sizeof object->label, NULL, object->label);
}

const gl_object *describe_framebuffer(gl_context *context, GLuint name)
{
    gl_object *object;
    if (look_up(context, GL_FRAMEBUFFER, name, &object))
        return object;
    if (name && context->gpu->driver.marker_depth_limit &&
        CALL(context, PFNGLISFRAMEBUFFERPROC, "glIsFramebuffer")(name))
        read_label(context, object);
    if (!object->label[0])
        kt_format(object->label, sizeof object->label, name ? "framebuffer %u" : "default framebuffer", name);
    return object;
}

/* Asking a program with no compute stage for its group size is an error, but the very one that its dispatch gives. */
const gl_object *describe_program(gl_context *context, bool has_fixed_group_size)
{
    gl_object *object;
    if (look_up(context, GL_PROGRAM, context->program, &object))
        return object;
    GLint bound = 0;
    context->gpu->driver.GetIntegerv(GL_CURRENT_PROGRAM, &bound);
    if ((GLuint)bound != context->program) {
        object->type = 0;
        context->program = (GLuint)bound;
        if (look_up(context, GL_PROGRAM, context->program, &object))
            return object;
    }
    if (bound) {
        PFNGLGETPROGRAMIVPROC ask = CALL(context, PFNGLGETPROGRAMIVPROC, "glGetProgramiv");
        GLint is_linked = 0;
        ask(object->name, GL_LINK_STATUS, &is_linked);
        if (is_linked && has_fixed_group_size)
            ask(object->name, GL_COMPUTE_WORK_GROUP_SIZE, object->group_size);
        read_label(context, object);
    }
    if (!object->label[0])
        kt_format(object->label, sizeof object->label, bound ? "program %u" : "program pipeline", object->name);
    return object;
}
