/* What a profiler remembers of its finished scopes, for the program to ask about: the latest profiles, and rolling
 * statistics by label. Both are bounded. Thread-safe; no other lock is taken while this one is held. */
#ifndef KT_CORE_RESULTS_H
#define KT_CORE_RESULTS_H

#include "base/buffer.h"
#include "base/map.h"
#include "base/os/thread.h"
#include "trace/stream.h"

#include <kerntime/metrics.h>

typedef struct kt_window {
    uint64_t count;
    int64_t total_ns;
    int64_t latest[KT_STATISTICS_WINDOW];
} kt_window;

typedef struct kt_label_windows {
    uint64_t hash;
    bool is_recent;
    kt_window gpu, host;
} kt_label_windows;

typedef struct kt_kept_profile {
    kt_profile profile; /* its label and its ratios but the last are filled in when it is handed out */
    uint32_t device;
    kt_buffer label;
} kt_kept_profile;

typedef struct kt_results {
    kt_mutex lock;
    KT_ARRAY(kt_kept_profile) profiles; /* a ring */
    uint64_t profile_count;
    KT_ARRAY(kt_label_windows) labels;
    kt_map label_places;
    size_t next_evicted;
    double peak_bytes, peak_operations; /* as stated, or 0 */
} kt_results;

kt_results kt_results_with(const kt_allocator *allocator);
void kt_results_free(kt_results *results);

/* `device` is the stream's, or KT_NONE for what ran on the host. */
void kt_results_add(kt_results *results, const kt_scope_result *scope, uint32_t device, kt_fields notes);

/* Gives a device the peaks that the program has stated. */
void kt_results_describe_device(kt_results *results, kt_stream *stream, uint32_t device);

/* statistics.c; needs the lock. */
void kt_statistics_add(kt_results *results, const char *label, size_t length, int64_t gpu_ns, int64_t host_ns);

#endif
