/* What kerntime.h becomes with KT_DISABLE defined. Not to be included directly.
 * Arguments are type-checked but not evaluated; results are those of a null profiler. */
#ifndef KERNTIME_DETAIL_DISABLED_H
#define KERNTIME_DETAIL_DISABLED_H

#include <string.h>

#define KT_UNUSED_(call) ((void)sizeof((call), 0))

static inline kt_status kt_disabled_status_(kt_status status, void *result, size_t size)
{
    if (result)
        memset(result, 0, size);
    return status;
}

static inline kt_scope kt_disabled_scope_(void)
{
    kt_scope none = {NULL, 0};
    return none;
}

/* A macro is not expanded inside itself, so each of these still names the real function, unevaluated. */
#define KT_NO_SCOPE_(call) (KT_UNUSED_(call), kt_disabled_scope_())
#define KT_NO_STATUS_(call, status) (KT_UNUSED_(call), kt_disabled_status_(status, NULL, 0))
#define KT_NO_RESULT_(call, status, result) (KT_UNUSED_(call), kt_disabled_status_(status, result, sizeof(void *)))

#undef KT_GUARD_OF_
#undef KT_NUMBERED_BLOCK_
#define KT_GUARD_OF_(api, ...)                                                            \
    KT_BAR_JUMPS_ const size_t KT_NAME_(kt_guard_, __COUNTER__) __attribute__((unused)) = \
        sizeof api##_begin_block_(__VA_ARGS__)
#define KT_NUMBERED_BLOCK_(api, number, ...)                                                                     \
    for (size_t KT_NAME_(kt_once_, number) = sizeof api##_begin_block_(__VA_ARGS__); KT_NAME_(kt_once_, number); \
         KT_NAME_(kt_once_, number) = 0)                                                                         \
    KT_ONCE_(number, kt_on_break_(kt_disabled_scope_(), __FILE__, __LINE__))

#define kt_last_error() "kerntime is compiled out"
#define kt_status_name(status) ((status) == KT_OK ? "ok" : kt_last_error())
#define kt_profiler_create(desc, profiler) KT_NO_RESULT_(kt_profiler_create(desc, profiler), KT_OK, profiler)
#define kt_profiler_destroy(...) KT_UNUSED_(kt_profiler_destroy(__VA_ARGS__))
#define kt_enable_timer(...) KT_UNUSED_(kt_enable_timer(__VA_ARGS__))
#define kt_enable_markers(...) KT_UNUSED_(kt_enable_markers(__VA_ARGS__))
#define kt_flush(...) KT_UNUSED_(kt_flush(__VA_ARGS__))
#define kt_take_snapshot(profiler, trace) KT_NO_RESULT_(kt_take_snapshot(profiler, trace), KT_ERROR_UNSUPPORTED, trace)
#define kt_set_thread_name(...) KT_UNUSED_(kt_set_thread_name(__VA_ARGS__))
#define kt_get_tally(...) (KT_UNUSED_(kt_get_tally(__VA_ARGS__)), UINT64_C(0))
#define kt_begin_at_(...) KT_NO_SCOPE_(kt_begin_at_(__VA_ARGS__))
#define kt_begin_static_at_(...) KT_NO_SCOPE_(kt_begin_static_at_(__VA_ARGS__))
#define kt_end(...) KT_UNUSED_(kt_end(__VA_ARGS__))
#define kt_scope_set_work(...) KT_UNUSED_(kt_scope_set_work(__VA_ARGS__))
#define kt_scope_set_metadata(...) KT_UNUSED_(kt_scope_set_metadata(__VA_ARGS__))
#define kt_end_frame(...) KT_NO_STATUS_(kt_end_frame(__VA_ARGS__), KT_OK)
#define kt_abandon_scopes(...) KT_UNUSED_(kt_abandon_scopes(__VA_ARGS__))
#define kt_poll_frame(profiler, frame) KT_NO_RESULT_(kt_poll_frame(profiler, frame), KT_NOT_READY, frame)
#define kt_set_max_pending_frames(...) KT_NO_STATUS_(kt_set_max_pending_frames(__VA_ARGS__), KT_OK)
#define kt_frame_print(...) KT_NO_STATUS_(kt_frame_print(__VA_ARGS__), KT_OK)

#endif
