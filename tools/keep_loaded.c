/* Preloaded under AddressSanitizer. Once a driver is unloaded, whatever its globals held looks like a leak. */
#include <dlfcn.h>

int dlclose(void *handle)
{
    (void)handle;
    return 0;
}
