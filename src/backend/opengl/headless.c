#include "backend/opengl/headless.h"

#include "base/os/library.h"

#define LOAD(egl, name) ((egl)->name = (__typeof__((egl)->name))(egl)->GetProcAddress("egl" #name))

kt_status kt_egl_load(kt_egl *egl)
{
    *egl = (kt_egl){0};
    void *library = kt_library_load("libEGL.so.1");
    if (!library)
        return kt_fail(KT_ERROR_UNSUPPORTED, "no EGL loader: %s", kt_last_error());
    egl->GetProcAddress = (PFNEGLGETPROCADDRESSPROC)kt_library_function(library, "eglGetProcAddress");
    /* An address proves nothing of an extension. */
    bool has_devices = egl->GetProcAddress && LOAD(egl, QueryString) &&
                       kt_gl_has_word(egl->QueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS), "EGL_EXT_platform_device");
    if (!has_devices || !LOAD(egl, QueryDevicesEXT) || !LOAD(egl, GetPlatformDisplayEXT) || !LOAD(egl, Initialize) ||
        !LOAD(egl, Terminate) || !LOAD(egl, BindAPI) || !LOAD(egl, CreateContext) || !LOAD(egl, DestroyContext) ||
        !LOAD(egl, MakeCurrent))
        return kt_fail(KT_ERROR_UNSUPPORTED, "the EGL loader has no driver that lists its devices");
    if (!egl->QueryDevicesEXT(KT_EGL_DEVICE_LIMIT, egl->devices, &egl->device_count) || egl->device_count < 1)
        return kt_fail(KT_ERROR_UNSUPPORTED, "the EGL loader finds no device");
    return KT_OK;
}

kt_status kt_egl_open(kt_egl *egl, int device, bool is_embedded)
{
    EGLDisplay display = egl->GetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, egl->devices[device], NULL);
    if (!display || !egl->Initialize(display, NULL, NULL))
        return kt_fail(KT_ERROR_DRIVER, "EGL device %d cannot be opened", device);
    egl->display = display;
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, is_embedded ? 0 : 3, EGL_NONE};
    if (egl->BindAPI(is_embedded ? EGL_OPENGL_ES_API : EGL_OPENGL_API))
        egl->context = egl->CreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
    if (egl->context && egl->MakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, egl->context))
        return KT_OK;
    kt_egl_close(egl);
    return kt_fail(KT_ERROR_UNSUPPORTED, "EGL device %d gives no %s context without a window", device,
                   is_embedded ? "OpenGL ES 3.0" : "OpenGL 3.3");
}

void kt_egl_close(kt_egl *egl)
{
    if (egl->context) {
        egl->MakeCurrent(egl->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
        egl->DestroyContext(egl->display, egl->context);
    }
    if (egl->display)
        egl->Terminate(egl->display);
    egl->display = egl->context = NULL;
}
