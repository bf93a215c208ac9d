/* opengl_passes [STEPS MODE]: prints the seconds that a run of passes takes, on two framebuffers by turns. In the mode
 * "queued" it waits once for each ten passes, as a frame would, and in "waited" for each. With "-profiled" added it
 * writes the timestamps that any profiler needs: one between passes, and one on each side of a wait.
 * With no arguments it prints the steps that make a pass take 100 µs, and whether the device is a GPU. */
#include "opengl/setup.h"

#include <kerntime/base.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PASS_SECONDS 100e-6
#define PASS_COUNT 2000

static GLuint queries[2 * PASS_COUNT]; /* zeros unless it is profiled */

/* The barrier makes each pass finish before the next, as when one reads what the last one drew. */
static double run(const opengl *opengl, int steps, int count, int passes_per_wait)
{
    int64_t start_ns = kt_now_ns();
    for (int pass = 1; pass <= count; pass++) {
        glBindFramebuffer(GL_FRAMEBUFFER, opengl->framebuffers[pass % 2]);
        if (queries[0] && (pass - 1) % passes_per_wait == 0)
            glQueryCounter(queries[PASS_COUNT + pass - 1], GL_TIMESTAMP);
        shade(steps);
        glTextureBarrier();
        if (queries[0])
            glQueryCounter(queries[pass - 1], GL_TIMESTAMP);
        if (pass % passes_per_wait == 0)
            glFinish();
    }
    return (double)(kt_now_ns() - start_ns) / 1e9;
}

int main(int argc, char **argv)
{
    opengl opengl = open_opengl(FLAVOUR_CORE);
    run(&opengl, 1, 10, 10);
    if (argc < 3) {
        double steps = 100;
        for (int round = 0; round < 6; round++)
            steps *= 200 * PASS_SECONDS / run(&opengl, (int)steps + 1, 200, 200);
        printf("%.0f %d\n", steps + 1, !opengl.is_software);
    } else {
        int steps = (int)strtol(argv[1], NULL, 10);
        int passes_per_wait = strstr(argv[2], "waited") ? 1 : 10;
        if (strstr(argv[2], "profiled"))
            glGenQueries(2 * PASS_COUNT, queries);
        run(&opengl, steps, PASS_COUNT / 10, passes_per_wait);
        printf("%.6f\n", run(&opengl, steps, PASS_COUNT, passes_per_wait));
    }
    close_opengl(&opengl);
    return 0;
}
