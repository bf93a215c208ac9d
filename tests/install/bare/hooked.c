/* Says whose eglWaitGL it is bound to, and uses a library with much static thread-local storage. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

unsigned eglWaitGL(void);
int get(void);

int main(void)
{
    Dl_info place;
    dladdr((void *)(uintptr_t)eglWaitGL, &place);
    printf("%u %d %s\n", eglWaitGL(), get(), basename(place.dli_fname));
    return 0;
}
