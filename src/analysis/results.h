/* The parts of an analysis. analysis.h gives the conventions. A `device` is an index into trace->devices. */
#ifndef KT_ANALYSIS_RESULTS_H
#define KT_ANALYSIS_RESULTS_H

#include "analysis/model/device_peaks.h"
#include "analysis/model/origins.h"
#include "analysis/statistics.h"
#include "trace/trace.h"

/* An array that never grows. KT_EACH loops over one. */
#define KT_LIST(type) \
    struct {          \
        type *items;  \
        size_t count; \
    }

typedef struct kt_range {
    int64_t start_ns, end_ns;
} kt_range;

/* A bit for each of the first 64 devices. */
typedef uint64_t kt_device_set;

static inline kt_device_set kt_only_device(uint32_t device)
{
    return device < 64 ? UINT64_C(1) << device : 0;
}

/* Trust */

typedef struct kt_trust {
    bool is_complete;
    bool lacks_only_work;                         /* the host's side is complete, and the GPU's is absent */
    int64_t valid, dropped, invalid, unsupported; /* samples; `dropped` is KT_ABSENT if some loss went uncounted */
    int64_t unlinked;                             /* operations with no known launch call */
    int64_t clock_error_ns;
    double recorded_share; /* the part of the run inside recording windows; 1 with none, and NaN with just one */
    int64_t windows;       /* 0 if it recorded all the time */
    double replay_error;   /* (replayed - measured) / measured, with no change */
    const char *recorder;  /* null with library scopes alone */
    KT_LIST(const char *) notes;
} kt_trust;

/* Devices */

typedef enum kt_cause {
    KT_CAUSE_HOST,
    KT_CAUSE_LAUNCH,
    KT_CAUSE_SYNC,
    KT_CAUSE_COPY,
    KT_CAUSE_ALLOCATION,
    KT_CAUSE_COMPILATION,
    KT_CAUSE_PRESENT,
    KT_CAUSE_DEPENDENCY,
    KT_CAUSE_PROFILER,
    KT_CAUSE_NO_WORK,
    KT_CAUSE_UNKNOWN,
    KT_CAUSE_COUNT
} kt_cause;

const char *kt_cause_name(kt_cause cause);  /* a key, such as "host" */
const char *kt_cause_label(kt_cause cause); /* for people, such as "host code" */

/* compute + exposed_copy + exposed_communication = busy; busy + idle = span; the causes add up to idle. */
typedef struct kt_breakdown {
    kt_range range; /* longer than the span if recording windows or `within` cut holes in it */
    int64_t span_ns, busy_ns, idle_ns;
    int64_t compute_ns, exposed_copy_ns, exposed_communication_ns;
    int64_t idle_by_cause[KT_CAUSE_COUNT];
} kt_breakdown;

typedef struct kt_queue_summary {
    uint32_t track;
    int64_t operations, busy_ns;
} kt_queue_summary;

typedef struct kt_device_summary {
    uint32_t device;
    const char *name, *api, *driver, *recorder; /* the last two may be null */
    int32_t rank;                               /* -1 outside a job */
    bool is_software;
    bool uses_scopes; /* it has GPU scopes and no operations, so its scopes stand in for them */
    int64_t operations;
    kt_breakdown whole, steady;
    const char *steady_reason;    /* what the steady state leaves out, as a phrase; null if it is the whole span */
    int64_t rests_ns;             /* of that, with no work offered */
    kt_distribution launch_delay; /* from the start of a launch call to the start of its first operation */
    double mean_queue_depth;      /* launches made and not yet begun, as each launch found it */
    int64_t max_queue_depth;
    double peak_bytes_per_second, peak_operations_per_second; /* measured or stated */
    kt_device_peaks peaks;                                    /* those, and the known ones of its model */
    int64_t throttled_ns;                                     /* KT_ABSENT with no such counter */
    const char *throttle_reason;                              /* of the longest stretch */
    KT_LIST(kt_queue_summary) queues;                         /* busiest first */
} kt_device_summary;

typedef KT_LIST(kt_device_summary) kt_device_summaries;

/* A pause that happened once: start-up, a lone compilation, a checkpoint. */
typedef struct kt_stall {
    uint32_t device;
    kt_range range;
    kt_cause cause;          /* the largest */
    const char *responsible; /* a call, scope or operator; may be null */
    bool is_warm_up;         /* before the steady state */
} kt_stall;

/* Frames */

typedef struct kt_frame_record {
    size_t index;        /* among all the frames, once they are merged */
    kt_range range;      /* in host time */
    int64_t interval_ns; /* its length; where the host runs ahead, from the end of earlier work to the end of its own */
    kt_range gpu_range;  /* of the operations that it launched; both KT_ABSENT if there are none */
    int64_t host_ns;     /* its length less the time in sync and present calls */
    int64_t gpu_busy_ns; /* the union of those operations, summed over devices */
    int64_t paused_ns;   /* before or between them, in rests and one-off stalls */
    uint32_t operations, launches, syncs, allocations;
    bool is_partial; /* left out of the statistics */
    bool is_warm_up; /* before the steady state; in the statistics, but never called slow */
    bool is_slow;
} kt_frame_record;

typedef KT_LIST(kt_frame_record) kt_frame_list;

/* The name of the scope that stands for the host's time outside every scope and call. */
#define KT_UNMARKED_CODE "unmarked host code"

/* Something that took longer in the slow frames. Both times are means for one frame. */
typedef struct kt_frame_difference {
    const char *kind; /* "operation", "call" or "scope" */
    const char *name;
    int64_t usual_ns, slow_ns;
    bool is_collective;
} kt_frame_difference;

typedef KT_LIST(kt_frame_difference) kt_frame_differences;

typedef struct kt_frame_summary {
    const char *series;   /* the marks' name, the repeated scope's, or "inferred"; null with no frames */
    const char *noun;     /* "frame" or "step"; never null */
    bool is_inferred;     /* from the pattern of launches */
    bool is_guess;        /* inferred, or from a scope whose name does not say that it is a step */
    bool is_paced_by_gpu; /* the host runs ahead, so the intervals are taken on the GPU */
    int64_t count;        /* of whole frames */
    int64_t partial_count, slow_count;
    kt_distribution interval, host, gpu_busy;
    kt_histogram histogram;     /* of the interval */
    int64_t slowest_percent_ns; /* the mean interval of the slowest 1%: the "1% low" */
    double per_second, slowest_percent_per_second;
    int64_t budget_ns, over_budget_count; /* KT_ABSENT with no budget */

    /* In order of time, partial ones too. Of very many, each group of neighbours has one record, its longest, and one
     * total: a record with their ranges together and their counts added up, which is partial if it has too few. */
    kt_frame_list records, totals;
    size_t group_size;

    kt_frame_differences differences; /* largest first */
} kt_frame_summary;

/* Operations */

typedef enum kt_bound {
    KT_BOUND_UNKNOWN,
    KT_BOUND_MEMORY,
    KT_BOUND_COMPUTE,
} kt_bound;

const char *kt_bound_name(kt_bound bound); /* "memory", "compute", or null */

/* Over the launches for which each is known. Shares are 0 to 1. */
typedef struct kt_efficiency {
    int64_t bytes, operations; /* in all */
    double bytes_per_second, operations_per_second;
    double operations_per_byte;
    double bandwidth_utilisation, compute_efficiency;
    double attainable_operations_per_second;
    kt_bound bound;               /* the side of the roofline's ridge that it is on */
    double groups, group_size;    /* means: workgroups in a launch, threads in a workgroup */
    double occupancy;             /* what registers and shared memory allow; weighted by time, as the next three are */
    double workgroup_utilisation; /* the multiprocessors that the grid can reach */
    double multiprocessor_activity, tensor_activity; /* from sampled counters */
    int64_t sampled_count;                           /* launches long enough to be sampled */
    double pool_hit_rate;
} kt_efficiency;

/* The events of one name and kind on one device. */
typedef struct kt_group_member {
    const char *name;
    int64_t count;
} kt_group_member;

/* A group's members have no times of their own. So `time` counts members, and its other figures take a group as one. */
typedef struct kt_operation_summary {
    const char *name;
    const char *short_name; /* distinct for distinct names, and at most KT_SHORT_NAME_LIMIT bytes */
    const char *family;     /* for a call or a sample, its operation type */
    kt_event_kind kind;
    uint32_t device; /* KT_NONE for a call or a sample */
    uint32_t detail; /* of the longest one */
    kt_distribution time;
    kt_histogram histogram;
    int64_t self_ns; /* less the operations nested in it */
    double share;    /* self_ns over that of all operations, or of all calls; 0 to 1 */
    kt_range longest;
    kt_efficiency efficiency;
    int64_t group_count;              /* of several members */
    KT_LIST(kt_group_member) members; /* of those groups, the commonest first */
} kt_operation_summary;

#define KT_SHORT_NAME_LIMIT 60

typedef struct kt_rollup {
    const char *name;
    const char *shapes; /* an operator's, or null */
    int64_t count;      /* of operations */
    int64_t gpu_ns;     /* nested operations counted once */
    double share;       /* of all operations' time, 0 to 1 */
    double operations_per_second;
} kt_rollup;

/* Lines */

/* What came from one stack, without the stacks that it calls. Idle time is that of the steady state. */
typedef struct kt_stack_time {
    uint32_t stack;
    int64_t count, gpu_ns, idle_ns; /* the first is of operations */
} kt_stack_time;

/* Likewise from all the stacks that have one line of the user's. */
typedef struct kt_line_summary {
    kt_line line;
    int64_t count, gpu_ns, idle_ns;
} kt_line_summary;

typedef struct kt_line_table {
    KT_LIST(kt_line_summary) rows; /* the most time, of both kinds together, first */
    KT_LIST(kt_stack_time) stacks;
    const kt_origin *origins; /* for each stack of the trace */
    bool are_function_starts; /* the profiler traced calls, and gave each the first line of its function */
} kt_line_table;
/* What a count of arithmetic is held against. */
typedef struct kt_arithmetic_basis {
    kt_precision precision; /* that took the most time */
    kt_peak_rate peak;      /* in that precision */
    bool is_upper_bound;    /* the count may include what a mask skips, or a gradient that nobody wanted */
} kt_arithmetic_basis;

/* The work of one operator with one list of shapes. */
typedef struct kt_operator_summary {
    kt_rollup rollup;
    int64_t calls;          /* that launched some */
    const char *family;     /* of its arithmetic; null if its shapes give none */
    int64_t batch, m, n, k; /* likewise, of its first call: see model/arithmetic.h */
    kt_efficiency efficiency;
    kt_arithmetic_basis basis;
} kt_operator_summary;

/* The products, convolutions and attention of the steady state. */
typedef struct kt_steady_arithmetic {
    double operations;            /* 0 if no shapes are known */
    double operations_per_second; /* for each device, idle time included */
    double utilisation;           /* the share of the time that they would take at the peaks of their precisions */
    double counted_share;         /* of such kernels' time, that whose shapes are known */
    kt_arithmetic_basis basis;
} kt_steady_arithmetic;

/* The work launched inside the nn.Modules of one class. */
typedef struct kt_module_summary {
    const char *name;
    int64_t count; /* of calls, which only torch.profiler shows */
    int64_t operations;
    int64_t gpu_ns, self_ns;  /* with the modules inside it, and without */
    int64_t backward_ns;      /* the part of gpu_ns; KT_ABSENT where no backward work is known to be its own */
    double share, self_share; /* of all operations' time */
} kt_module_summary;

typedef enum kt_phase {
    KT_PHASE_FORWARD,
    KT_PHASE_BACKWARD,
    KT_PHASE_OPTIMIZER,
    KT_PHASE_PREFILL,
    KT_PHASE_DECODE,
    KT_PHASE_MIXED, /* a batch with both of those */
    KT_PHASE_OTHER,
    KT_PHASE_COUNT
} kt_phase;

const char *kt_phase_name(kt_phase phase);

/* The operations' time, by the phase that launched them. */
typedef struct kt_phases {
    bool are_known;
    int64_t gpu_ns[KT_PHASE_COUNT], total_ns;
} kt_phases;

/* The collectives of one kind, size and number of ranks. In a job, counts and times are means over the ranks. */
typedef struct kt_collective_summary {
    const char *name;
    int64_t bytes, ranks; /* the size is the larger of the input and the output */
    int64_t count, gpu_ns;
    int64_t mean_ns;
    int64_t wait_ns, transfer_ns;                           /* add up to the mean; known only with every rank's trace */
    double bus_bytes_per_second, transfer_bytes_per_second; /* over the mean, and over the transfer alone */
} kt_collective_summary;

/* Scopes */

/* Deeper scopes are counted in their ancestor at this depth. Python's reader of JSON gives up a little further on. */
#define KT_SCOPE_DEPTH_LIMIT 400

/* All the executions of one path of scopes, on any thread. Times include the children's. */
typedef struct kt_scope_node {
    const char *name;
    kt_event_kind kind; /* KT_EVENT_HOST_SCOPE, KT_EVENT_OPERATOR or KT_EVENT_GPU_SCOPE */
    uint32_t depth;     /* 0 for a root. The first root is scopes.items[0] */
    const struct kt_scope_node *parent, *first_child, *next_sibling; /* siblings are in order of first appearance */
    int64_t count, untimed_count;
    const char *untimed_reason;
    int64_t cpu_ns, self_cpu_ns;
    int64_t gpu_ns, self_gpu_ns;    /* a GPU scope's own time; for a host scope, that of the work launched in it */
    int64_t idle_ns;                /* the GPU's, while the launching thread was in it */
    kt_distribution time;           /* of each execution: on the GPU for a GPU scope, else on the host */
    kt_efficiency efficiency;       /* from the work that the program stated */
    KT_LIST(kt_attribute) metadata; /* the last value that the program gave each key of its own */
} kt_scope_node;

/* The bottleneck analysis and the totals */

typedef struct kt_type_share {
    /* kernel, transfer, communication, sync, allocation, compile, module_load, launch, present, startup, shutdown,
     * host, idle, or a type of the program's own */
    const char *type;
    int64_t time_ns;
    double percent;
} kt_type_share;

typedef struct kt_variance {
    const char *type, *name, *short_name;
    int64_t count;
    double spread;        /* (max - min) / mean, which is above 2 */
    double robust_spread; /* (p95 - p50) / p50 */
} kt_variance;

typedef struct kt_bottleneck_summary {
    const char *primary; /* null when the trace is empty */
    int64_t total_runtime_ns;
    KT_LIST(kt_type_share) distribution; /* largest first; adds up to total_runtime_ns */
    KT_LIST(kt_variance) high_variance;  /* largest total time first */
} kt_bottleneck_summary;

/* Shares are 0 to 1. */
typedef struct kt_totals {
    int64_t gpu_ns;  /* busy time, summed over devices */
    int64_t host_ns; /* in outermost host scopes, operators, recordings and calls, summed over threads */
    double gpu_utilisation, bandwidth_utilisation, compute_efficiency, pool_efficiency;
    const char *efficiency_note; /* why bandwidth or compute is absent and how to get it; null if neither is */
} kt_totals;

/* Findings */

typedef enum kt_unit {
    KT_UNIT_TEXT,       /* in `text` */
    KT_UNIT_COUNT,      /* in `integer` */
    KT_UNIT_NS,         /* in `integer` */
    KT_UNIT_BYTES,      /* in `integer` */
    KT_UNIT_SHARE,      /* in `real`, 0 to 1 */
    KT_UNIT_REAL,       /* in `real` */
    KT_UNIT_BYTE_RATE,  /* in `real`, for each second */
    KT_UNIT_FLOAT_RATE, /* in `real`: arithmetic operations for each second */
    KT_UNIT_LIMIT
} kt_unit;

/* Whether evidence of this unit is in `integer`. */
static inline bool kt_is_whole_number(kt_unit unit)
{
    return unit == KT_UNIT_COUNT || unit == KT_UNIT_NS || unit == KT_UNIT_BYTES;
}

/* Never absent: a rule leaves out what it does not know. */
typedef struct kt_evidence {
    const char *key; /* distinct within a finding, ending in its unit, and listed in docs/report.schema.json */
    kt_unit unit;
    union {
        const char *text;
        int64_t integer;
        double real;
    };
} kt_evidence;

typedef enum kt_severity {
    KT_SEVERITY_INFO,
    KT_SEVERITY_LOW,
    KT_SEVERITY_MEDIUM,
    KT_SEVERITY_HIGH,
} kt_severity;

const char *kt_severity_name(kt_severity severity);

typedef struct kt_finding {
    const char *id;
    uint32_t device; /* KT_NONE for memory that belongs to none */
    kt_severity severity;
    int64_t recoverable_ns; /* with this fix alone; KT_ABSENT where there is no time to recover */
    double share;           /* of the steady state, 0 to 1 */
    const char *summary, *advice;
    const char *responsible; /* the scope, operator or operation; may be null */
    kt_range example;        /* a place on the timeline that shows it */
    kt_line source;          /* the user's line; its file is null if there is none */
    KT_LIST(kt_line) stack;  /* innermost first */
    KT_LIST(kt_evidence) evidence;
    bool opens_plan; /* it gains little alone, but much with the plan's other first fixes */
} kt_finding;

/* One more fix, and what it saves together with those in the rows before it. */
typedef struct kt_plan_row {
    const char *id;
    int64_t recoverable_ns;
    double share;
} kt_plan_row;

typedef enum kt_path_kind {
    KT_PATH_COMPUTE,
    KT_PATH_COPY,
    KT_PATH_COMMUNICATION,
    KT_PATH_HOST,    /* its code and its calls */
    KT_PATH_LAUNCH,  /* the moment that work takes to start */
    KT_PATH_WAITING, /* for the display, or for something that the trace does not show */
    KT_PATH_KIND_COUNT
} kt_path_kind;

const char *kt_path_kind_name(kt_path_kind kind);

/* The chain of host time and work that set the length of the steady state. The kinds add up to the length. */
typedef struct kt_critical_path {
    int64_t length_ns;
    int64_t by_kind_ns[KT_PATH_KIND_COUNT];
} kt_critical_path;

typedef struct kt_track_range {
    kt_range range;
    uint32_t track;
} kt_track_range;

typedef struct kt_forecast {
    KT_LIST(const char *) fixes;
    const kt_range *ranges; /* where each of the preview's nodes would lie */
} kt_forecast;

/* The replay, for drawing on a timeline. In a long trace it is of the first shard that has a steady state. */
typedef struct kt_preview {
    KT_LIST(kt_track_range) path;   /* the critical one, in order of time */
    kt_range range;                 /* the beginning of the steady state, */
    KT_LIST(kt_track_range) nodes;  /* and what ran in it, in order on each track */
    KT_LIST(kt_forecast) forecasts; /* of the whole plan, if it has several fixes, and of the best fixes alone */
} kt_preview;

/* Memory, counters and metadata */

typedef struct kt_sample {
    int64_t time_ns;
    double value;
} kt_sample;

/* A longer series is thinned to this many samples, keeping its peaks. */
#define KT_SERIES_LIMIT 512

typedef KT_LIST(kt_sample) kt_series;

typedef struct kt_live_allocations {
    const char *tag; /* "" for none */
    int64_t count, bytes;
} kt_live_allocations;

/* The allocations from one place that were live at the peak. */
typedef struct kt_holder {
    const char *name; /* the next four in a phrase; never null */
    const char *tag;
    kt_line source;
    uint32_t stack;             /* of one of them, or 0 */
    const char *module, *scope; /* the scope may be an operator */
    int64_t count, bytes;
} kt_holder;

typedef KT_LIST(kt_holder) kt_holders;

/* One of a Vulkan device's. */
typedef struct kt_heap {
    int64_t index, size_bytes;
    int64_t current_bytes, peak_bytes;
    int64_t budget_bytes; /* what the driver offered the process at the peak */
} kt_heap;

#define KT_SIZE_BINS 48

/* One kind of memory on one device. */
typedef struct kt_memory_summary {
    uint32_t device;  /* or KT_NONE */
    const char *kind; /* device, pinned or unified */
    int64_t allocations, frees, allocated_bytes, freed_bytes;
    int64_t current_bytes, peak_bytes, peak_time_ns;
    int64_t capacity_bytes;
    uint32_t size_histogram[KT_SIZE_BINS]; /* bin i counts allocations of 2^i bytes up to twice that */
    KT_LIST(kt_live_allocations) live;     /* at the end, by tag, largest first */
    kt_holders holders;                    /* largest first; they add up to the peak */
    kt_holders resources;                  /* the images and buffers inside the allocations, when they held most */
    kt_holders tracked;                    /* what the program itself said of the same memory, likewise */
    KT_LIST(kt_heap) heaps;
    kt_series timeline; /* of current_bytes */
} kt_memory_summary;

static inline bool kt_is_known_holder(const kt_holder *holder)
{
    return holder->tag || holder->source.file || holder->module || holder->scope;
}

static inline bool kt_knows_holders(const kt_memory_summary *memory)
{
    return memory->holders.count > 1 || (memory->holders.count && kt_is_known_holder(memory->holders.items));
}

typedef struct kt_counter_summary {
    const char *name, *unit; /* the unit may be null */
    uint32_t device;         /* or KT_NONE */
    int64_t count;
    double min, mean, max, last; /* the mean is weighted by time */
    kt_series timeline;
    uint32_t last_stack; /* or 0 */
} kt_counter_summary;

/* The last value that the program gave each key. */
typedef struct kt_metadatum {
    const char *key, *value;
} kt_metadatum;

#endif
