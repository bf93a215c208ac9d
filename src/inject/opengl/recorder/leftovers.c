/* Reads the last results of a context that the program has let go. They can be read only while it is current, so it is
 * bound once more, with no surface. */
#include "inject/opengl/recorder/recorder.h"

typedef int make_current(void *display, uintptr_t draw, uintptr_t read, void *context);

static void *bind_and_drain(void *argument)
{
    gl_context *context = argument;
    make_current *bind = (make_current *)context->make_current;
    if (bind(context->display, 0, 0, context->handle)) {
        work_drain(context);
        bind(context->display, 0, 0, NULL);
    }
    return NULL;
}

/* Another thread leaves this one's binding and error as they are. With GLX it would block on a display that this one
 * has locked; and there a context before GL 3.0 needs a surface. */
void read_leftovers(gl_context *context)
{
    if (!context->gpu || !context->make_current || !work_is_unread(context))
        return;
    pthread_t thread;
    if (!context->is_egl) {
        if (context->gpu->driver.version >= 30 && !context->window_system.get_current_context())
            bind_and_drain(context);
    } else if (pthread_create(&thread, NULL, bind_and_drain, context) == 0) {
        pthread_join(thread, NULL);
    }
}
