/* Reads finished queries, and the flag that says whether an ES driver's timer has spoiled them. */
#ifndef KT_BACKEND_OPENGL_RESULTS_H
#define KT_BACKEND_OPENGL_RESULTS_H

#include "backend/opengl/device.h"

/* Reads GL_GPU_DISJOINT_EXT, where there is one. */
void kt_gl_check_disjoint(kt_gl *gpu);

/* Takes in that someone else read it as set. */
void kt_gl_note_disjoint(kt_gl *gpu);

/* For the kt_backend. */
bool kt_gl_enter(kt_gpu *base);
void kt_gl_leave(kt_gpu *base);
kt_outcome kt_gl_poll(kt_gpu *base, kt_batch *batch);
void kt_gl_read(kt_gpu *base, kt_batch *batch, size_t index, uint64_t *ticks);

#endif
