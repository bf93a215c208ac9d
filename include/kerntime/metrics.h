/* What a program can tell a profiler besides its scopes, and what it can ask of one while it runs.
 * The rules at the top of kerntime.h hold here too. A ratio that cannot be measured is NaN. */
#ifndef KERNTIME_METRICS_H
#define KERNTIME_METRICS_H

#include <kerntime/kerntime.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Operation types. The bottleneck analysis knows these; any other text is a type of the program's own. */
#define KT_TYPE_MODULE_LOAD "module_load"
#define KT_TYPE_COMPILE "compile"
#define KT_TYPE_KERNEL "kernel"
#define KT_TYPE_TRANSFER "transfer"
#define KT_TYPE_SYNC "sync"
#define KT_TYPE_STARTUP "startup"
#define KT_TYPE_SHUTDOWN "shutdown"

/* As kt_scope_set_work: the scope's operation type, and how often the program's own buffer pool served it. */
KT_API void kt_scope_set_type(kt_scope scope, const char *type);
KT_API void kt_scope_set_pool_use(kt_scope scope, uint32_t hits, uint32_t misses);

/* Something that the program timed by its own means. It is never shown as GPU time. */
typedef struct kt_sample_desc {
    size_t size;
    const char *label;
    const char *type; /* default "custom" */
    int64_t duration_ns;
    int64_t end_ns; /* in kt_now_ns() time; default now */
    kt_work work;
    const char *const *metadata; /* keys and values in turn, then null; optional */
} kt_sample_desc;

KT_API kt_status kt_add_sample(kt_profiler *profiler, const kt_sample_desc *desc);

/* Puts a level on the timeline, which holds until the next one with that name. */
KT_API void kt_set_counter(kt_profiler *profiler, const char *name, double value);

/* Puts a key and a value in the trace, such as a build or a scene. */
KT_API void kt_set_metadata(kt_profiler *profiler, const char *key, const char *value);

/* States the ceilings of the profiler's devices, in place of measured ones; 0 leaves one as it is. */
KT_API kt_status kt_set_peaks(kt_profiler *profiler, double bytes_per_second, double operations_per_second);

/* Rolling statistics */

#define KT_STATISTICS_WINDOW 128

/* Every time is KT_ABSENT while the count is 0. This struct never grows. */
typedef struct kt_times {
    uint64_t count;
    int64_t total_ns; /* these two are of every sample; the rest are of the latest KT_STATISTICS_WINDOW */
    int64_t last_ns, mean_ns, min_ns, p50_ns, p95_ns, p99_ns, max_ns;
} kt_times;

/* The times of the scopes and samples with this label, as far as they have been collected; either may be null.
 * Cheap enough for every frame. The 1,024 labels in most recent use are kept; for another the counts are 0. */
KT_API void kt_get_statistics(kt_profiler *profiler, const char *label, kt_times *gpu, kt_times *host);

/* Finished profiles */

#define KT_PROFILE_LIMIT 4096

/* A finished scope or sample. Allocated by kerntime; later versions add fields at the end. */
typedef struct kt_profile {
    const char *label;
    int64_t host_ns, gpu_ns; /* KT_ABSENT where it has none */
    kt_work work;
    double gigabytes_per_second;  /* bytes over GPU time */
    double bandwidth_utilisation; /* that over the device's peak, 0 to 1 */
    double compute_efficiency;    /* operations over GPU time, over the device's peak */
    double workgroup_utilisation; /* how well its workgroups fill whole rounds of the device's multiprocessors */
    double pool_hit_rate;
} kt_profile;

typedef struct kt_profiles {
    size_t count;
    const kt_profile *const *items; /* in order of collection */
    uint64_t forgotten_count;       /* older ones, past KT_PROFILE_LIMIT */
} kt_profiles;

/* Collects, which may wait for the disk, and copies the list. The caller destroys it. */
KT_API kt_status kt_get_profiles(kt_profiler *profiler, kt_profiles **profiles);
KT_API void kt_profiles_destroy(kt_profiles *profiles);

/* Flushes, and forgets the profiles, the statistics and the history that reports inside the program see. The trace
 * keeps all. */
KT_API void kt_clear_profiles(kt_profiler *profiler);

/* Memory */

typedef enum kt_memory_kind {
    KT_MEMORY_DEVICE = 0,
    KT_MEMORY_PINNED = 1,
    KT_MEMORY_UNIFIED = 2,
    KT_MEMORY_ALL = 3, /* the three together, when asking */
} kt_memory_kind;

/* `id` is any number that no other live allocation has, such as its address or handle. The tag may be null. */
KT_API kt_status kt_track_allocation(kt_profiler *profiler, kt_memory_kind kind, uint64_t id, uint64_t bytes,
                                     const char *tag);
KT_API kt_status kt_track_free(kt_profiler *profiler, uint64_t id);

/* For memory that is not tracked by allocation: so many bytes more, and then so many fewer. */
KT_API kt_status kt_track_memory(kt_profiler *profiler, kt_memory_kind kind, uint64_t allocated, uint64_t freed);

/* This struct never grows. */
typedef struct kt_memory_usage {
    uint64_t current_bytes, peak_bytes, allocated_bytes, freed_bytes;
    uint64_t allocation_count, free_count;
    uint64_t size_histogram[64]; /* entry i counts allocations of 2^i bytes up to twice that */
} kt_memory_usage;

KT_API kt_status kt_get_memory_usage(kt_profiler *profiler, kt_memory_kind kind, kt_memory_usage *usage);

/* Allocated by kerntime; later versions add fields at the end. */
typedef struct kt_allocation {
    uint64_t id, bytes;
    kt_memory_kind kind;
    const char *tag; /* "" if it has none */
    int64_t time_ns;
} kt_allocation;

/* Visits the live allocations, which at the end of a program are its leaks. `visit` must not call kerntime. */
KT_API void kt_visit_allocations(kt_profiler *profiler, void (*visit)(void *user, const kt_allocation *allocation),
                                 void *user);

/* Calls back, on the allocating thread, each time that usage rises from below `bytes` to it or above. The callback
 * may call kerntime. Each kind has one; null removes it. */
KT_API kt_status kt_set_memory_pressure(kt_profiler *profiler, kt_memory_kind kind, uint64_t bytes,
                                        void (*callback)(void *user, uint64_t current_bytes), void *user);

/* A timer: a plain value that needs no profiler and no GPU. Copy it by assignment. This struct never grows. */

typedef struct kt_timer {
    char label[128];
    bool is_set; /* an unset timer is not one that reads 0 */
    double elapsed_seconds;
    int64_t started_ns; /* KT_ABSENT unless it is running */
} kt_timer;

KT_API kt_timer kt_timer_create(const char *label);

/* Each of these replaces the value, or fails and leaves it. A negative, infinite or NaN time is refused. */
KT_API kt_status kt_timer_record(kt_timer *timer, double seconds);
KT_API kt_status kt_timer_record_scope(kt_timer *timer, const kt_scope_result *scope); /* its GPU time */
KT_API void kt_timer_start(kt_timer *timer);                                           /* on the host clock */
KT_API kt_status kt_timer_stop(kt_timer *timer);

KT_API kt_status kt_timer_print(const kt_timer *timer, FILE *file);

/* Adds the timer's value as a sample; the type may be null. */
KT_API kt_status kt_add_timer(kt_profiler *profiler, const kt_timer *timer, const char *type);

/* Timers still work with KT_DISABLE, and need the library. */
#ifdef KT_DISABLE
static inline void kt_disabled_times_(kt_times *times)
{
    kt_times none = {0, KT_ABSENT, KT_ABSENT, KT_ABSENT, KT_ABSENT, KT_ABSENT, KT_ABSENT, KT_ABSENT, KT_ABSENT};
    if (times)
        *times = none;
}

#define kt_scope_set_type(...) KT_UNUSED_(kt_scope_set_type(__VA_ARGS__))
#define kt_scope_set_pool_use(...) KT_UNUSED_(kt_scope_set_pool_use(__VA_ARGS__))
#define kt_set_counter(...) KT_UNUSED_(kt_set_counter(__VA_ARGS__))
#define kt_set_metadata(...) KT_UNUSED_(kt_set_metadata(__VA_ARGS__))
#define kt_profiles_destroy(...) KT_UNUSED_(kt_profiles_destroy(__VA_ARGS__))
#define kt_clear_profiles(...) KT_UNUSED_(kt_clear_profiles(__VA_ARGS__))
#define kt_visit_allocations(...) KT_UNUSED_(kt_visit_allocations(__VA_ARGS__))
#define kt_add_sample(...) KT_NO_STATUS_(kt_add_sample(__VA_ARGS__), KT_OK)
#define kt_set_peaks(...) KT_NO_STATUS_(kt_set_peaks(__VA_ARGS__), KT_OK)
#define kt_track_allocation(...) KT_NO_STATUS_(kt_track_allocation(__VA_ARGS__), KT_OK)
#define kt_track_free(...) KT_NO_STATUS_(kt_track_free(__VA_ARGS__), KT_OK)
#define kt_track_memory(...) KT_NO_STATUS_(kt_track_memory(__VA_ARGS__), KT_OK)
#define kt_set_memory_pressure(...) KT_NO_STATUS_(kt_set_memory_pressure(__VA_ARGS__), KT_OK)
#define kt_add_timer(...) KT_NO_STATUS_(kt_add_timer(__VA_ARGS__), KT_OK)
#define kt_get_statistics(profiler, label, gpu, host) \
    (KT_UNUSED_(kt_get_statistics(profiler, label, gpu, host)), kt_disabled_times_(gpu), kt_disabled_times_(host))
#define kt_get_profiles(profiler, profiles) \
    KT_NO_RESULT_(kt_get_profiles(profiler, profiles), KT_ERROR_UNSUPPORTED, profiles)
#define kt_get_memory_usage(profiler, kind, usage) \
    (KT_UNUSED_(kt_get_memory_usage(profiler, kind, usage)), kt_disabled_status_(KT_OK, usage, sizeof(kt_memory_usage)))
#endif

#ifdef __cplusplus
}
#endif

#endif
