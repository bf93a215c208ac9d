/* The GL calls that the back end makes, and what the current context offers. Nothing here can raise a GL error. */
#ifndef KT_BACKEND_OPENGL_DRIVER_H
#define KT_BACKEND_OPENGL_DRIVER_H

#include <kerntime/opengl.h>

#include <GL/glcorearb.h>

/* From EXT_disjoint_timer_query, whose header cannot be included beside the desktop one. */
#define KT_GL_GPU_DISJOINT 0x8fbb

typedef struct kt_gl_driver {
    kt_gl_function (*get_proc_address)(const char *name);
    void *(*get_current_context)(void); /* may be null */

    const char *renderer, *version_text; /* valid while the context is */
    char uuid[33];                       /* "" if the driver tells none */
    int version;                         /* 33 for 3.3 */
    bool is_embedded, is_software;
    bool has_query_buffers, has_statistics;
    unsigned timestamp_bits;                       /* 0 if it has no timestamps */
    const char *problem;                           /* why it has none */
    GLint marker_length_limit, marker_depth_limit; /* 0 if it has no debug groups */

    PFNGLGETSTRINGPROC GetString;
    PFNGLGETSTRINGIPROC GetStringi;
    PFNGLGETINTEGERVPROC GetIntegerv;
    PFNGLGETINTEGER64VPROC GetInteger64v; /* may be null */
    PFNGLFLUSHPROC Flush;
    PFNGLBINDBUFFERPROC BindBuffer;
    PFNGLGENQUERIESPROC GenQueries;
    PFNGLDELETEQUERIESPROC DeleteQueries;
    PFNGLQUERYCOUNTERPROC QueryCounter;
    PFNGLBEGINQUERYPROC BeginQuery;
    PFNGLENDQUERYPROC EndQuery;
    PFNGLGETQUERYIVPROC GetQueryiv;
    PFNGLGETQUERYOBJECTUIVPROC GetQueryObjectuiv;
    PFNGLGETQUERYOBJECTUI64VPROC GetQueryObjectui64v;
    PFNGLPUSHDEBUGGROUPPROC PushDebugGroup;
    PFNGLPOPDEBUGGROUPPROC PopDebugGroup;
} kt_gl_driver;

/* Describes the context that is current. */
kt_status kt_gl_driver_load(kt_gl_driver *driver, const kt_gl_desc *desc);

bool kt_gl_has_extension(const kt_gl_driver *driver, const char *name);

/* In a list that is separated by spaces, and may be null. */
bool kt_gl_has_word(const char *list, const char *word);

#endif
