/* Opens GL contexts with no window, through EGL, for probes. */
#ifndef KT_BACKEND_OPENGL_HEADLESS_H
#define KT_BACKEND_OPENGL_HEADLESS_H

#include "backend/opengl/driver.h"

#include <EGL/egl.h>
#include <EGL/eglext.h>

#define KT_EGL_DEVICE_LIMIT 16

typedef struct kt_egl {
    EGLDeviceEXT devices[KT_EGL_DEVICE_LIMIT];
    EGLint device_count;
    EGLDisplay display; /* of the open context, or null */
    EGLContext context;

    PFNEGLGETPROCADDRESSPROC GetProcAddress;
    PFNEGLQUERYSTRINGPROC QueryString;
    PFNEGLQUERYDEVICESEXTPROC QueryDevicesEXT;
    PFNEGLGETPLATFORMDISPLAYEXTPROC GetPlatformDisplayEXT;
    PFNEGLINITIALIZEPROC Initialize;
    PFNEGLTERMINATEPROC Terminate;
    PFNEGLBINDAPIPROC BindAPI;
    PFNEGLCREATECONTEXTPROC CreateContext;
    PFNEGLDESTROYCONTEXTPROC DestroyContext;
    PFNEGLMAKECURRENTPROC MakeCurrent;
} kt_egl;

/* Fails if there is no EGL, or it has no device. */
kt_status kt_egl_load(kt_egl *egl);

/* Makes a context current on this thread: OpenGL 3.3 core or later, or OpenGL ES 3.0 or later. */
kt_status kt_egl_open(kt_egl *egl, int device, bool is_embedded);
void kt_egl_close(kt_egl *egl);

#endif
