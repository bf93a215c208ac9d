/* The benchmark harness, the study and the tuner of bench.h, on OpenGL. */
#ifndef KERNTIME_OPENGL_BENCH_H
#define KERNTIME_OPENGL_BENCH_H

#include <kerntime/bench.h>
#include <kerntime/opengl.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A null desc gives the defaults. Every call on the runner needs its context current. OpenGL has no way to hold its
 * queue back, so time that `dispatch` spends on the host counts if the driver sends work off meanwhile. */
KT_API kt_status kt_gl_runner_create(const kt_gl_desc *desc, kt_runner **runner);

#ifdef __cplusplus
}
#endif

#endif
