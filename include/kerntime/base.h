/* What every kerntime header shares: statuses, descs, and the hooks for memory and diagnostics.
 *
 * A call is named kt_OBJECT_verb after the object that it takes first, and kt_verb if that is the profiler. What a
 * `create` or a `copy` gives goes to the `destroy` of its type, which accepts null. `print` and `write` take a FILE,
 * `save` a path. A name that ends in an underscore serves the headers' own macros and inline functions.
 *
 * A program written or built against one release works with every later one. Later releases add calls, enumerators,
 * and fields at the end of a desc or of a struct that kerntime allocates. No other struct ever grows. */
#ifndef KERNTIME_BASE_H
#define KERNTIME_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KT_VERSION_MAJOR 1
#define KT_VERSION_MINOR 0
#define KT_VERSION_PATCH 0

#ifndef KT_API
#define KT_API __attribute__((visibility("default")))
#endif

/* A desc begins with its own size and only grows at the end; a field left at zero takes its default.
 *
 *     kt_profiler_create(&KT_DESC(kt_profiler_desc, .output = "run.ktrace"), &profiler);
 *
 * In C++ write `kt_profiler_desc desc{sizeof desc};` and assign the fields. */
#define KT_DESC(type, ...) ((type){.size = sizeof(type), __VA_ARGS__})

/* A time or a size that was not measured. */
#define KT_ABSENT INT64_MIN

typedef enum kt_status {
    KT_OK = 0,
    KT_NOT_READY = 1,         /* no failure: nothing to hand out yet */
    KT_ERROR_ARGUMENT = 2,    /* a null, stale or out-of-range argument */
    KT_ERROR_MEMORY = 3,      /* an allocation failed */
    KT_ERROR_IO = 4,          /* a file could not be read or written */
    KT_ERROR_FORMAT = 5,      /* the input is not what it should be */
    KT_ERROR_LIMIT = 6,       /* the input is past a documented limit */
    KT_ERROR_UNSUPPORTED = 7, /* the driver, the device or this build lacks what is needed */
    KT_ERROR_DRIVER = 8,      /* a GPU call failed */
    KT_ERROR_OPEN_SCOPE = 9,  /* a frame cannot end while a scope is open */
    KT_ERROR_UNRESOLVED = 10, /* a frame cannot end before its queries are resolved */
    KT_ERROR_CALLBACK = 11,   /* a callback of the caller's reported a failure */
} kt_status;

/* The version of the library in use, as "major.minor.patch". */
KT_API const char *kt_version(void);

/* A few words for a status, such as "out of memory". */
KT_API const char *kt_status_name(kt_status status);

/* What the calling thread's last failed call could not do, and why. Valid until that thread's next failure. */
KT_API const char *kt_last_error(void);

/* The host clock that all of kerntime's times are on: CLOCK_MONOTONIC_RAW. */
KT_API int64_t kt_now_ns(void);

/* Behaves as realloc does, and frees when size is 0. Called from any thread, kerntime's own included. */
typedef struct kt_allocator {
    void *(*reallocate)(void *user, void *memory, size_t size);
    void *user;
} kt_allocator;

/* Things that go wrong where no status can be returned. Later versions may add ids. */
typedef enum kt_diagnostic {
    KT_DIAGNOSTIC_UNMATCHED_END = 0, /* an end with no open scope: a double end, or a stale handle */
    KT_DIAGNOSTIC_UNENDED_SCOPE = 1, /* a scope was never ended */
    KT_DIAGNOSTIC_MISUSE = 2,        /* a call broke its contract in another way, and was ignored */
    KT_DIAGNOSTIC_DROPPED = 3,       /* a buffer was full or memory ran out; the trace has the count */
    KT_DIAGNOSTIC_UNSUPPORTED = 4,   /* the device cannot time something */
    KT_DIAGNOSTIC_DRIVER = 5,        /* a GPU call failed, or the device was lost */
    KT_DIAGNOSTIC_OUTPUT = 6,        /* the trace cannot be written where it was asked for */
} kt_diagnostic;

/* Called from any thread, kerntime's own included, and must not call kerntime. */
typedef struct kt_log {
    void (*write)(void *user, kt_diagnostic id, const char *message);
    void *user;
} kt_log;

#ifdef __cplusplus
}
#endif

#endif
