/* Failing with a message, and reading the descs that callers pass. */
#ifndef KT_BASE_STATUS_H
#define KT_BASE_STATUS_H

#include <kerntime/base.h>

#define KT_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define KT_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define KT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define KT_INLINE static inline __attribute__((always_inline)) /* for the few functions of the hot path */
#define KT_COLD __attribute__((cold, noinline))
#define KT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define KT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define KT_MAX(a, b) ((a) > (b) ? (a) : (b))

#define KT_MICROSECOND INT64_C(1000)
#define KT_MILLISECOND INT64_C(1000000)
#define KT_SECOND INT64_C(1000000000)

/* Sets what kt_last_error() returns. The arguments may include kt_last_error() itself. */
void kt_set_error(const char *format, ...) KT_PRINTF(1);

/* Sets the message and yields the status: `return kt_fail(KT_ERROR_IO, "cannot read %s", path);` */
#define kt_fail(status, ...) (kt_set_error(__VA_ARGS__), (kt_status)(status))
#define kt_fail_memory() kt_fail(KT_ERROR_MEMORY, "out of memory")

/* Returns from the calling function when the call fails. */
#define KT_TRY(call)               \
    do {                           \
        kt_status tried_ = (call); \
        if (tried_ != KT_OK)       \
            return tried_;         \
    } while (0)

/* Copies a caller's desc, which may be null, older or newer than ours, into *into; missing fields become zero. */
kt_status kt_read_desc(void *into, size_t size, const void *desc);

#endif
