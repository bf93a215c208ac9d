#include "opengl/setup.h"

static void draw_shadows(void)
{
    shade(10);
}

int main(void)
{
    opengl opengl = open_opengl(FLAVOUR_CORE);
    kt_profiler *profiler;
    if (kt_profiler_create(NULL, &profiler) != KT_OK)
        return 1;

    /* The page's code goes here. */

    glFinish();
    kt_profiler_destroy(profiler);
    close_opengl(&opengl);
    return 0;
}
