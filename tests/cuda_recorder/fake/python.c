/* A libpython that only tells its version. */
#include <stdlib.h>

__attribute__((visibility("default"))) const char *Py_GetVersion(void);

const char *Py_GetVersion(void)
{
    return getenv("FAKE_PYTHON");
}
