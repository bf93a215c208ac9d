/* One process that takes turns on OpenCL and OpenGL, with library scopes around both, and then uses Vulkan.
 * It waits for each piece of work, so on one clock none can overlap the next. */
#include "backend/probe.h"
#include "opencl/setup.h"
#include "opengl/setup.h"

#include <kerntime/opencl.h>
#include <kerntime/opengl.h>

#define ROUNDS 5

#ifdef HAS_VULKAN
static void ignore_device(void *user, const kt_probed_device *device)
{
    (void)user, (void)device;
}
#endif

int main(void)
{
    opencl opencl = open_opencl();
    lane lane = open_lane(&opencl, CL_QUEUE_PROFILING_ENABLE);
    opengl opengl = open_opengl(FLAVOUR_CORE);
    kt_profiler *profiler;
    kt_cl *cl;
    kt_gl *gl;
    if (kt_profiler_create(NULL, &profiler) != KT_OK || kt_gl_create(profiler, NULL, &gl) != KT_OK ||
        kt_cl_create(profiler, &KT_DESC(kt_cl_desc, .device = opencl.device), &cl) != KT_OK)
        return 1;

    for (int round = 0; round < ROUNDS; round++) {
        KT_SCOPE(profiler, "computing") {
            KT_CL_SCOPE(cl, lane.queue, "simulate")
                spin(&lane, 20000, kt_cl_event(cl, lane.queue));
            CHECK(clFinish(lane.queue));
        }
        KT_SCOPE(profiler, "drawing") {
            KT_GL_SCOPE(gl, "render")
                shade(500);
            glFinish();
        }
        kt_end_frame(profiler);
    }
    kt_profiler_destroy(profiler);
    close_opengl(&opengl);
    close_lane(&lane);
    close_opencl(&opencl);
#ifdef HAS_VULKAN
    puts(kt_vk_probe(&(kt_probe){.found = ignore_device, .runs_work = true}) == KT_OK ? "used Vulkan"
                                                                                      : kt_last_error());
#endif
    return 0;
}
