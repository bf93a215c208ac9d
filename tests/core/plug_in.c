/* A plug-in whose labels begin with NAME. */
#include <kerntime/kerntime.h>

KT_API const char gpu_label[] = NAME " on the GPU";
KT_API kt_scope work(kt_profiler *profiler);

kt_scope work(kt_profiler *profiler)
{
    KT_SCOPE(profiler, NAME " block") {
    }
    return kt_begin_static(profiler, NAME " left open");
}
