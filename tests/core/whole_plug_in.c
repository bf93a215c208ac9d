/* A plug-in with a copy of the library and a profiler of its own. */
#include <kerntime/kerntime.h>

KT_API kt_profiler *own_profiler(void);

kt_profiler *own_profiler(void)
{
    static kt_profiler *profiler;
    if (!profiler)
        (void)kt_profiler_create(NULL, &profiler);
    return profiler;
}
