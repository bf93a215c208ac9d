#include "backend/probe.h"

#include "backend/opengl/headless.h"
#include "base/os/format.h"

#define CALL(driver, type, name) ((type)(driver)->get_proc_address(name))

/* Its objects go with the context. */
static void clear_a_framebuffer(const kt_gl_driver *driver)
{
    GLuint colour = 0;
    GLuint framebuffer = 0;
    CALL(driver, PFNGLGENRENDERBUFFERSPROC, "glGenRenderbuffers")(1, &colour);
    CALL(driver, PFNGLBINDRENDERBUFFERPROC, "glBindRenderbuffer")(GL_RENDERBUFFER, colour);
    CALL(driver, PFNGLRENDERBUFFERSTORAGEPROC, "glRenderbufferStorage")(GL_RENDERBUFFER, GL_RGBA8, 64, 64);
    CALL(driver, PFNGLGENFRAMEBUFFERSPROC, "glGenFramebuffers")(1, &framebuffer);
    CALL(driver, PFNGLBINDFRAMEBUFFERPROC, "glBindFramebuffer")(GL_FRAMEBUFFER, framebuffer);
    PFNGLFRAMEBUFFERRENDERBUFFERPROC attach =
        CALL(driver, PFNGLFRAMEBUFFERRENDERBUFFERPROC, "glFramebufferRenderbuffer");
    attach(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, colour);
    CALL(driver, PFNGLCLEARPROC, "glClear")(GL_COLOR_BUFFER_BIT);
    CALL(driver, PFNGLFINISHPROC, "glFinish")();
}

static void describe(const kt_probe *probe, const kt_gl_driver *driver)
{
    char timing[64];
    kt_format(timing, sizeof timing, "1 ns ticks, %u bits%s", driver->timestamp_bits,
              driver->is_embedded ? ", checked for disjoint time" : "");
    probe->found(probe->user, &(kt_probed_device){.name = driver->renderer,
                                                  .driver = driver->version_text,
                                                  .timing = driver->problem ? NULL : timing,
                                                  .problem = driver->problem,
                                                  .is_software = driver->is_software});
}

kt_status kt_gl_probe(const kt_probe *probe)
{
    kt_egl egl;
    KT_TRY(kt_egl_load(&egl));
    bool has_found = false;
    bool wants_work = probe->runs_work;
    for (int device = 0; device < egl.device_count; device++) {
        if (kt_egl_open(&egl, device, false) != KT_OK && kt_egl_open(&egl, device, true) != KT_OK)
            continue;
        kt_gl_driver driver;
        if (kt_gl_driver_load(&driver, &KT_DESC(kt_gl_desc, .get_proc_address = egl.GetProcAddress)) == KT_OK) {
            has_found = true;
            describe(probe, &driver);
            if (wants_work && !driver.problem) {
                clear_a_framebuffer(&driver);
                wants_work = false;
            }
        }
        kt_egl_close(&egl);
    }
    return has_found ? KT_OK : KT_ERROR_UNSUPPORTED;
}
