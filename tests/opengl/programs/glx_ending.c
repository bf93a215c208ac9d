/* Twice binds a context, starts a slow pass and lets the context go. Then destroys it, as a toolkit would. */
#include <GL/glx.h>

int main(void)
{
    Display *display = XOpenDisplay(NULL);
    XVisualInfo *visual = glXChooseVisual(display, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, None});
    Window root = DefaultRootWindow(display);
    XSetWindowAttributes attributes = {.colormap = XCreateColormap(display, root, visual->visual, AllocNone)};
    Window window = XCreateWindow(display, root, 0, 0, 1024, 1024, 0, visual->depth, InputOutput, visual->visual,
                                  CWColormap, &attributes);
    GLXContext context = glXCreateContext(display, visual, NULL, True);
    for (int pass = 0; pass < 2; pass++) {
        glXMakeCurrent(display, window, context);
        glEnable(GL_BLEND);
        for (int draw = 0; draw < 10; draw++)
            glRectf(-1, -1, 1, 1);
        glXMakeCurrent(display, None, NULL);
    }
    glXDestroyContext(display, context);
    XSync(display, False);
    return glXGetCurrentContext() != NULL;
}
