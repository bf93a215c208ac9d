/* The dynamic linker's calls: see rtld-audit(7). There is no la_symbind, which would miss bindings through the GOT, and
 * no la_pltenter, which would slow down every call in the process. */
#include "inject/audit/audit.h"

#include "trace/session.h"

#include <stdlib.h>
#include <string.h>

static bool wants_opengl, wants_opencl, wants_cuda;
static bool has_started; /* the libraries that come with the program have all been loaded */

KT_API unsigned la_version(unsigned version)
{
    static_tls_start();
    const char *apis = getenv(KT_REDIRECT_VARIABLE);
    if (apis && getenv(KT_SESSION_VARIABLE)) {
        wants_opengl = opengl_loaded && strstr(apis, "opengl");
        wants_opencl = opencl_loaded && strstr(apis, "opencl");
        wants_cuda = cuda_loaded && strstr(apis, "cuda");
    }
    return KT_MIN(version, LAV_CURRENT);
}

/* NOLINTBEGIN(readability-non-const-parameter,readability-inconsistent-declaration-parameter-name): as in link.h */

KT_API void la_activity(uintptr_t *cookie, unsigned activity)
{
    bool is_program = !((const library *)*cookie)->l_name[0];
    has_started |= is_program && activity == LA_ACT_CONSISTENT;
}

KT_API unsigned la_objopen(struct link_map *library, Lmid_t namespace, uintptr_t *cookie)
{
    (void)cookie;
    if (namespace != LM_ID_BASE || !strchr(library->l_name, '/'))
        return 0;
    if (!has_started)
        static_tls_reserve(library);
    if (wants_opengl)
        opengl_loaded(library);
    if (wants_opencl)
        opencl_loaded(library);
    if (wants_cuda)
        cuda_loaded(library);
    return 0;
}

KT_API unsigned la_objclose(uintptr_t *cookie)
{
    if (wants_opengl)
        opengl_unloaded((const library *)*cookie);
    if (wants_opencl)
        opencl_unloaded((const library *)*cookie);
    return 0;
}

/* NOLINTEND(readability-non-const-parameter,readability-inconsistent-declaration-parameter-name) */
