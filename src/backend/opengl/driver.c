#include "backend/opengl/driver.h"

#include "base/os/format.h"
#include "base/os/library.h"

#include <stdlib.h>
#include <string.h>

#define DEVICE_UUID 0x9597 /* from EXT_memory_object */
#define UUID_SIZE 16

#define LOAD(driver, name, suffix) ((driver)->name = (__typeof__((driver)->name))find(driver, #name, suffix))

static kt_gl_function find(const kt_gl_driver *driver, const char *name, const char *suffix)
{
    char whole[64];
    kt_format(whole, sizeof whole, "gl%s%s", name, suffix);
    return driver->get_proc_address(whole);
}

/* Fills in what the desc left out, from the window system that has a context current. Loads no library. */
static void find_window_system(kt_gl_driver *driver)
{
    static const struct {
        const char *library, *get_current_context, *get_proc_address;
    } systems[] = {
        {"libEGL.so.1", "eglGetCurrentContext", "eglGetProcAddress"},
        {"libGLX.so.0", "glXGetCurrentContext", "glXGetProcAddressARB"},
        {"libGL.so.1", "glXGetCurrentContext", "glXGetProcAddressARB"},
    };
    for (size_t i = 0; i < KT_COUNT(systems); i++) {
        void *library = kt_library_loaded(systems[i].library);
        void *(*current)(void) =
            library ? (void *(*)(void))kt_library_function(library, systems[i].get_current_context) : NULL;
        if (!current || !current())
            continue;
        if (!driver->get_current_context)
            driver->get_current_context = current;
        if (!driver->get_proc_address)
            driver->get_proc_address =
                (kt_gl_function(*)(const char *))kt_library_function(library, systems[i].get_proc_address);
        return;
    }
}

/* "4.5 (Core Profile) Mesa 22.3" and "OpenGL ES 3.2 NVIDIA 580" give 45 and 32. */
static int parse_version(const char *text)
{
    char *end;
    long major = strtol(text + strcspn(text, "0123456789"), &end, 10);
    long minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
    return (int)(KT_MIN(major, 99) * 10 + KT_MIN(KT_MAX(minor, 0), 9));
}

bool kt_gl_has_word(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = list ? strstr(list, word) : NULL; at; at = strstr(at + length, word))
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

bool kt_gl_has_extension(const kt_gl_driver *driver, const char *name)
{
    if (driver->version < 30 || !driver->GetStringi)
        return kt_gl_has_word((const char *)driver->GetString(GL_EXTENSIONS), name);
    GLint count = 0;
    driver->GetIntegerv(GL_NUM_EXTENSIONS, &count);
    for (GLint i = 0; i < count; i++)
        if (kt_gl_has_word((const char *)driver->GetStringi(GL_EXTENSIONS, (GLuint)i), name))
            return true;
    return false;
}

/* Loaders hand out a function for any name, so only the version and the extensions say what may be called. */
static void load_timer(kt_gl_driver *driver)
{
    const char *suffix = driver->is_embedded ? "EXT" : "";
    driver->problem = driver->is_embedded ? "the context lacks GL_EXT_disjoint_timer_query"
                                          : "the context has neither OpenGL 3.3 nor GL_ARB_timer_query";
    bool is_offered = driver->is_embedded ? kt_gl_has_extension(driver, "GL_EXT_disjoint_timer_query")
                                          : driver->version >= 33 || kt_gl_has_extension(driver, "GL_ARB_timer_query");
    if (!is_offered || !LOAD(driver, GenQueries, suffix) || !LOAD(driver, DeleteQueries, suffix) ||
        !LOAD(driver, QueryCounter, suffix) || !LOAD(driver, GetQueryiv, suffix) ||
        !LOAD(driver, GetQueryObjectuiv, suffix) || !LOAD(driver, GetQueryObjectui64v, suffix))
        return;

    GLint bits = 0;
    driver->GetQueryiv(GL_TIMESTAMP, GL_QUERY_COUNTER_BITS, &bits);
    driver->timestamp_bits = (unsigned)KT_MIN(KT_MAX(bits, 0), 64);
    driver->problem = driver->timestamp_bits ? NULL : "the context's timestamps have no bits";
    LOAD(driver, GetInteger64v, driver->is_embedded && driver->version < 30 ? "EXT" : "");
    driver->has_query_buffers = !driver->is_embedded &&
                                (driver->version >= 44 || kt_gl_has_extension(driver, "GL_ARB_query_buffer_object") ||
                                 kt_gl_has_extension(driver, "GL_AMD_query_buffer_object")) &&
                                LOAD(driver, BindBuffer, "");
    driver->has_statistics =
        !driver->is_embedded && driver->timestamp_bits &&
        (driver->version >= 46 || kt_gl_has_extension(driver, "GL_ARB_pipeline_statistics_query")) &&
        LOAD(driver, BeginQuery, "") && LOAD(driver, EndQuery, "");
}

static void load_markers(kt_gl_driver *driver)
{
    bool is_core = driver->version >= (driver->is_embedded ? 32 : 43);
    const char *suffix = driver->is_embedded && !is_core ? "KHR" : "";
    if (!(is_core || kt_gl_has_extension(driver, "GL_KHR_debug")) || !LOAD(driver, PushDebugGroup, suffix) ||
        !LOAD(driver, PopDebugGroup, suffix))
        return;
    driver->GetIntegerv(GL_MAX_DEBUG_MESSAGE_LENGTH, &driver->marker_length_limit);
    driver->GetIntegerv(GL_MAX_DEBUG_GROUP_STACK_DEPTH, &driver->marker_depth_limit);
    driver->marker_depth_limit /= 4; /* overflow is an error, so most of the stack is left to the program */
}

static void identify(kt_gl_driver *driver)
{
    static const char *const software[] = {"llvmpipe", "softpipe", "SwiftShader", "Software Rasterizer"};
    for (size_t i = 0; i < KT_COUNT(software); i++)
        driver->is_software |= strstr(driver->renderer, software[i]) != NULL;

    void (*get_bytes)(GLenum, GLuint, GLubyte *) =
        (void (*)(GLenum, GLuint, GLubyte *))find(driver, "GetUnsignedBytei_v", "EXT");
    if (!get_bytes || !kt_gl_has_extension(driver, "GL_EXT_memory_object"))
        return;
    GLubyte uuid[UUID_SIZE] = {0};
    get_bytes(DEVICE_UUID, 0, uuid);
    for (size_t i = 0; i < UUID_SIZE; i++)
        kt_format(&driver->uuid[2 * i], 3, "%02x", uuid[i]);
}

kt_status kt_gl_driver_load(kt_gl_driver *driver, const kt_gl_desc *desc)
{
    *driver =
        (kt_gl_driver){.get_proc_address = desc->get_proc_address, .get_current_context = desc->get_current_context};
    if (!driver->get_proc_address || !driver->get_current_context)
        find_window_system(driver);
    if (!driver->get_proc_address)
        return kt_fail(KT_ERROR_ARGUMENT, "no EGL or GLX context is current on this thread; make one current, or set "
                                          "kt_gl_desc.get_proc_address");
    if (!LOAD(driver, GetString, "") || !LOAD(driver, GetIntegerv, "") || !LOAD(driver, Flush, ""))
        return kt_fail(KT_ERROR_UNSUPPORTED, "the OpenGL loader does not find glGetString, glGetIntegerv or glFlush");
    driver->version_text = (const char *)driver->GetString(GL_VERSION);
    driver->renderer = (const char *)driver->GetString(GL_RENDERER);
    if (!driver->version_text || !driver->renderer)
        return kt_fail(KT_ERROR_ARGUMENT, "no OpenGL context is current on this thread, or it has been lost");

    driver->is_embedded = strncmp(driver->version_text, "OpenGL ES", strlen("OpenGL ES")) == 0;
    driver->version = parse_version(driver->version_text);
    LOAD(driver, GetStringi, "");
    load_timer(driver);
    load_markers(driver);
    identify(driver);
    return KT_OK;
}
