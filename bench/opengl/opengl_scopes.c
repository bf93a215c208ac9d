/* A scope with its debug group. A software driver's timestamp takes a thousand times what a scope adds to it, which no
 * subtraction survives; so with the argument "stubbed", both sides call functions that do nothing instead. */
#include "opengl/setup.h"
#include "scope_cost.h"

#include <kerntime/opengl.h>
#include <string.h>

static kt_gl *gpu;
static GLuint queries[2 * BURST];
static bool is_stubbed;
static GLint64 polled_at;
static PFNGLQUERYCOUNTERPROC query_counter;
static PFNGLPUSHDEBUGGROUPPROC push_group;
static PFNGLPOPDEBUGGROUPPROC pop_group;
static PFNGLFLUSHPROC flush; /* null on hardware, where scopes make no such call */

static void do_nothing(void)
{
}

static void write_nothing(GLuint query, GLenum target)
{
    (void)query, (void)target;
}

static void push_nothing(GLenum source, GLuint id, GLsizei length, const GLchar *text)
{
    (void)source, (void)id, (void)length, (void)text;
}

static void say_available(GLuint query, GLenum name, GLuint *result)
{
    (void)query, (void)name;
    glGetInteger64v(GL_TIMESTAMP, &polled_at);
    *result = GL_TRUE;
}

static void say_when_polled(GLuint query, GLenum name, GLuint64 *result)
{
    (void)query, (void)name;
    *result = (GLuint64)polled_at;
}

static kt_gl_function find(const char *name)
{
    static const struct {
        const char *name;
        kt_gl_function function;
    } stubs[] = {
        {"glQueryCounter", (kt_gl_function)write_nothing},
        {"glPushDebugGroup", (kt_gl_function)push_nothing},
        {"glPopDebugGroup", do_nothing},
        {"glFlush", do_nothing},
        {"glGetQueryObjectuiv", (kt_gl_function)say_available},
        {"glGetQueryObjectui64v", (kt_gl_function)say_when_polled},
    };
    for (size_t i = 0; is_stubbed && i < sizeof stubs / sizeof *stubs; i++)
        if (strcmp(name, stubs[i].name) == 0)
            return stubs[i].function;
    return eglGetProcAddress(name);
}

static void scopes(void)
{
    for (int i = 0; i < BURST; i++)
        KT_GL_SCOPE(gpu, "scope")
            __asm__ volatile("");
}

static void write_timestamp(GLuint query)
{
    query_counter(query, GL_TIMESTAMP);
    if (flush)
        flush();
}

static void bare_calls(void)
{
    for (int i = 0; i < BURST; i++) {
        push_group(GL_DEBUG_SOURCE_THIRD_PARTY, 0, 5, "scope");
        write_timestamp(queries[2 * i]);
        write_timestamp(queries[2 * i + 1]);
        pop_group();
    }
}

int main(int argc, char **argv)
{
    is_stubbed = argc > 1 && strcmp(argv[1], "stubbed") == 0;
    opengl opengl = open_opengl(FLAVOUR_CORE);
    query_counter = (PFNGLQUERYCOUNTERPROC)find("glQueryCounter");
    push_group = (PFNGLPUSHDEBUGGROUPPROC)find("glPushDebugGroup");
    pop_group = find("glPopDebugGroup");
    flush = opengl.is_software ? find("glFlush") : NULL;
    glGenQueries(2 * BURST, queries);
    scope_cost cost = {.scopes = scopes, .bare_calls = bare_calls, .settle = glFinish};
    if (kt_profiler_create(NULL, &cost.profiler) != KT_OK ||
        kt_gl_create(cost.profiler, &KT_DESC(kt_gl_desc, .get_proc_address = find), &gpu) != KT_OK)
        return 2;
    int status = print_scope_cost(&cost);
    kt_profiler_destroy(cost.profiler);
    close_opengl(&opengl);
    return status;
}
