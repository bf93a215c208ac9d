/* A program without GL, which prints what it can find out about that. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static void look(const char *how, void *library, const char *name)
{
    dlerror();
    const char *answer = dlsym(library, name) ? "found" : "absent";
    printf("%s by %s: %s, %s\n", name, how, answer, dlerror() ? "with an error" : "with no error");
}

int main(void)
{
    const char *const names[] = {"glClear", "eglGetProcAddress", "glXSwapBuffers", "glob", "puts", "", "e", "dlsym"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        look("default", RTLD_DEFAULT, names[i]);
        look("next", RTLD_NEXT, names[i]);
        look("the program's handle", dlopen(NULL, RTLD_NOW), names[i]);
        look("libc's handle", dlopen("libc.so.6", RTLD_NOW), names[i]);
    }
    Dl_info place;
    if (dladdr(dlsym(RTLD_DEFAULT, "dlsym"), &place))
        printf("dlsym is in %s\n", strrchr(place.dli_fname, '/') + 1);
    return 0;
}
