#include "opengl/setup.h"
#include "suite.h"

#include <kerntime/opengl_bench.h>

static opengl context;

static void work(const kt_launch *launch, unsigned amount)
{
    (void)launch;
    shade((int)amount * (context.is_software ? 8 : 4000));
}

static int test_flavour(flavour flavour)
{
    context = open_opengl(flavour);
    subject subject = {.api = "opengl", .work = work, .cannot_hold_queue = true};
    int failures = test_runner(kt_gl_runner_create(NULL, &subject.runner), &subject);
    GLint bound;
    glGetIntegerv(GL_COPY_WRITE_BUFFER_BINDING, &bound);
    failures += bound != 0 || glGetError() != GL_NO_ERROR;
    close_opengl(&context);
    return failures;
}

int main(void)
{
    return test_flavour(FLAVOUR_CORE) + test_flavour(FLAVOUR_EMBEDDED);
}
