/* A GL context with a scripted clock, which counts each call that a real one would answer with an error or a wait. */
#ifndef KT_TESTS_OPENGL_FAKE_OPENGL_H
#define KT_TESTS_OPENGL_FAKE_OPENGL_H

#include <kerntime/opengl.h>

#include <GL/glcorearb.h>
#include <stdatomic.h>

#define FAKE_QUERY_LIMIT 65536
#define FAKE_MESSAGE_LIMIT 32

extern struct fake_opengl {
    /* The script. */
    const char *version, *extension;
    GLint counter_bits;
    double drift;
    bool has_stuck_clock; /* reading GL_TIMESTAMP gives 0 */
    bool is_current, is_stalled, is_disjoint, is_lost;
    GLint query_buffer;
    _Atomic int64_t now_ns;

    /* What it has seen. */
    unsigned errors, waits;
    int group_depth, deepest_group, live_queries;
    char last_group[FAKE_MESSAGE_LIMIT];

    GLuint last_name;
    struct {
        bool exists, is_written;
        GLuint64 result;
    } queries[FAKE_QUERY_LIMIT];
} fake;

/* The extension may be "". */
void fake_reset(const char *version, const char *extension);
int64_t fake_now_ns(void *user);
kt_gl_desc fake_desc(void);

#endif
