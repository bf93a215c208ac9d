#include "opengl/setup.h"

static void draw_shadows(void)
{
    shade(10);
}

static void swap_buffers(void)
{
    glFinish();
}

int main(void)
{
    opengl opengl = open_opengl(FLAVOUR_CORE);

    /* The page's code goes here. */

    kt_profiler_destroy(profiler);
    close_opengl(&opengl);
    return 0;
}
