#include "opengl/fake_opengl.h"

#include <string.h>

#define FIRST_NS INT64_C(5000000000)
#define GPU_DISJOINT 0x8fbb
#define GROUP_LIMIT 64

struct fake_opengl fake;

void fake_reset(const char *version, const char *extension)
{
    memset(&fake, 0, sizeof fake);
    fake.version = version;
    fake.extension = extension;
    fake.counter_bits = 64;
    fake.is_current = true;
    fake.now_ns = FIRST_NS;
}

int64_t fake_now_ns(void *user)
{
    (void)user;
    return fake.now_ns;
}

/* Counts an error unless the call is a valid one, made with the context current. */
static bool allows(bool is_valid)
{
    fake.errors += !is_valid || !fake.is_current;
    return is_valid && fake.is_current && !fake.is_lost;
}

static bool is_embedded(void)
{
    return fake.version[0] == 'O';
}

static bool is_at_least(const char *desktop, const char *embedded)
{
    return strcmp(fake.version, is_embedded() ? embedded : desktop) >= 0;
}

static bool has_timer(void)
{
    return strstr(fake.extension, is_embedded() ? "GL_EXT_disjoint_timer_query" : "GL_ARB_timer_query") ||
           is_at_least("3.3", "never");
}

static bool has_groups(void)
{
    return is_at_least("4.3", "OpenGL ES 3.2");
}

static GLuint64 device_time(void)
{
    GLuint64 ticks = (GLuint64)(777 + fake.now_ns + (int64_t)(fake.drift * (double)(fake.now_ns - FIRST_NS)));
    return fake.counter_bits < 64 ? ticks & ((UINT64_C(1) << fake.counter_bits) - 1) : ticks;
}

static const char *get_string(GLenum name)
{
    if (!fake.is_current || !allows(name != GL_EXTENSIONS || !is_at_least("3.2", "never")))
        return NULL;
    return name == GL_VERSION ? fake.version : name == GL_EXTENSIONS ? fake.extension : "fake";
}

static const char *get_string_at(GLenum name, GLuint index)
{
    return allows(name == GL_EXTENSIONS && index == 0) ? fake.extension : NULL;
}

static void get_integer(GLenum name, GLint *value)
{
    if (name == GL_NUM_EXTENSIONS && allows(is_at_least("3.0", "OpenGL ES 3.0"))) {
        *value = 1;
    } else if (name == GL_QUERY_BUFFER_BINDING && allows(is_at_least("4.4", "never"))) {
        *value = fake.query_buffer;
    } else if (name == GL_MAX_DEBUG_MESSAGE_LENGTH && allows(has_groups())) {
        *value = FAKE_MESSAGE_LIMIT;
    } else if (name == GL_MAX_DEBUG_GROUP_STACK_DEPTH && allows(has_groups())) {
        *value = GROUP_LIMIT;
    } else if (!fake.is_lost && allows(name == GPU_DISJOINT && is_embedded() && has_timer())) {
        *value = fake.is_disjoint;
        fake.is_disjoint = false;
    }
}

static void get_integer64(GLenum name, GLint64 *value)
{
    if (allows(name == GL_TIMESTAMP && has_timer()))
        *value = fake.has_stuck_clock ? 0 : (GLint64)device_time();
}

static void bind_buffer(GLenum target, GLuint buffer)
{
    if (allows(target == GL_QUERY_BUFFER && is_at_least("4.4", "never")))
        fake.query_buffer = (GLint)buffer;
}

static void make_queries(GLsizei count, GLuint *names)
{
    for (GLsizei i = 0; i < count && allows(fake.last_name + 1 < FAKE_QUERY_LIMIT); i++) {
        fake.queries[names[i] = ++fake.last_name].exists = true;
        fake.live_queries++;
    }
}

static void delete_queries(GLsizei count, const GLuint *names)
{
    for (GLsizei i = 0; i < count && allows(true); i++) {
        fake.live_queries -= fake.queries[names[i]].exists;
        fake.queries[names[i]].exists = false;
    }
}

static void query_counter(GLuint name, GLenum target)
{
    if (allows(has_timer() && target == GL_TIMESTAMP && fake.queries[name].exists)) {
        fake.queries[name].is_written = true;
        fake.queries[name].result = device_time();
    }
}

static void get_query(GLenum target, GLenum name, GLint *value)
{
    if (allows(has_timer() && target == GL_TIMESTAMP && name == GL_QUERY_COUNTER_BITS))
        *value = fake.counter_bits;
}

static bool can_read(GLuint name)
{
    return allows(fake.queries[name].exists && fake.queries[name].is_written && !fake.query_buffer);
}

static void get_availability(GLuint name, GLenum what, GLuint *value)
{
    if (fake.is_lost || (what == GL_QUERY_RESULT_AVAILABLE && can_read(name)))
        *value = fake.is_lost || !fake.is_stalled;
}

static void get_result(GLuint name, GLenum what, GLuint64 *value)
{
    fake.waits += fake.is_stalled;
    if (!fake.is_lost && what == GL_QUERY_RESULT && can_read(name))
        *value = fake.queries[name].result;
}

static void push_group(GLenum source, GLuint id, GLsizei length, const char *text)
{
    (void)source, (void)id;
    if (!allows(has_groups() && length >= 0 && length < FAKE_MESSAGE_LIMIT && fake.group_depth + 1 < GROUP_LIMIT))
        return;
    memcpy(fake.last_group, text, (size_t)length);
    fake.last_group[length] = '\0';
    if (++fake.group_depth > fake.deepest_group)
        fake.deepest_group = fake.group_depth;
}

static void pop_group(void)
{
    if (!fake.is_lost && allows(fake.group_depth > 0))
        fake.group_depth--;
}

/* As real loaders do, it hands out something for any name. */
static void unknown_function(void)
{
    fake.errors++;
}

static kt_gl_function get_proc_address(const char *name)
{
    static const struct {
        const char *desktop, *embedded;
        kt_gl_function function;
    } functions[] = {
        {"glGetString", "glGetString", (kt_gl_function)get_string},
        {"glGetStringi", "glGetStringi", (kt_gl_function)get_string_at},
        {"glGetIntegerv", "glGetIntegerv", (kt_gl_function)get_integer},
        {"glGetInteger64v", "glGetInteger64v", (kt_gl_function)get_integer64},
        {"glGetInteger64v", "glGetInteger64vEXT", (kt_gl_function)get_integer64},
        {"glBindBuffer", "glBindBuffer", (kt_gl_function)bind_buffer},
        {"glGenQueries", "glGenQueriesEXT", (kt_gl_function)make_queries},
        {"glDeleteQueries", "glDeleteQueriesEXT", (kt_gl_function)delete_queries},
        {"glQueryCounter", "glQueryCounterEXT", (kt_gl_function)query_counter},
        {"glGetQueryiv", "glGetQueryivEXT", (kt_gl_function)get_query},
        {"glGetQueryObjectuiv", "glGetQueryObjectuivEXT", (kt_gl_function)get_availability},
        {"glGetQueryObjectui64v", "glGetQueryObjectui64vEXT", (kt_gl_function)get_result},
        {"glPushDebugGroup", "glPushDebugGroup", (kt_gl_function)push_group},
        {"glPopDebugGroup", "glPopDebugGroup", pop_group},
    };
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (strcmp(name, is_embedded() ? functions[i].embedded : functions[i].desktop) == 0)
            return functions[i].function;
    return unknown_function;
}

static void *get_current_context(void)
{
    return fake.is_current ? &fake : NULL;
}

kt_gl_desc fake_desc(void)
{
    return KT_DESC(kt_gl_desc, .get_proc_address = get_proc_address, .get_current_context = get_current_context);
}
