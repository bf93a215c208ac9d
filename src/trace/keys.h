/* The attributes that kerntime knows. Files store the text of a key, so this list may be added to anywhere.
 * A value is an integer unless its comment says otherwise. */
#ifndef KT_TRACE_KEYS_H
#define KT_TRACE_KEYS_H

/* Between the labels of KT_KEY_PARENT. */
#define KT_PATH_SEPARATOR '\x1f'

/* The program's own keys begin with this, so that they never collide with ours. */
#define KT_USER_KEY_PREFIX "user."

/* Of a group: this and a name make the key of how many members have that name. See KT_KEY_MEMBER_COUNT. */
#define KT_MEMBER_KEY_PREFIX "member."

/* After a KT_KEY_MEMORY: the mark is of an image or a buffer that lies inside allocations of that kind. */
#define KT_RESOURCES_SUFFIX " resources"

#define KT_KEYS(X)                                                                                                     \
    /* Of events. */                                                                                                   \
    X(PARENT, "parent")     /* text: the labels of the GPU scopes around it, outermost first */                        \
    X(REASON, "reason")     /* text: why it is untimed */                                                              \
    X(GROUPS_X, "groups_x") /* the grid, in workgroups */                                                              \
    X(GROUPS_Y, "groups_y")                                                                                            \
    X(GROUPS_Z, "groups_z")                                                                                            \
    X(GROUP_SIZE_X, "group_size_x") /* a workgroup, in threads */                                                      \
    X(GROUP_SIZE_Y, "group_size_y")                                                                                    \
    X(GROUP_SIZE_Z, "group_size_z")                                                                                    \
    X(REGISTERS, "registers")       /* for each thread */                                                              \
    X(SHARED_BYTES, "shared_bytes") /* for each workgroup */                                                           \
    X(OCCUPANCY, "occupancy")       /* real, 0 to 1: what registers and shared memory allow */                         \
    X(BYTES, "bytes")               /* copied or filled */                                                             \
    X(BYTES_READ, "bytes_read")                                                                                        \
    X(BYTES_WRITTEN, "bytes_written")                                                                                  \
    X(OPERATIONS, "operations")     /* arithmetic ones */                                                              \
    X(DIRECTION, "direction")       /* text: host_to_device, device_to_host, device_to_device, host_to_host or peer */ \
    X(PAGEABLE, "pageable")         /* 1 if a copy's host memory is not pinned, 0 if it is */                          \
    X(MIGRATION, "migration")       /* text, of a copy of unified memory's pages: see KT_MIGRATION_FAULT */            \
    X(GRAPH, "graph")               /* 1 if it was launched as part of a graph */                                      \
    X(COLLECTIVE, "collective")     /* text: allreduce, allgather, send and so on */                                   \
    X(COMMUNICATOR, "communicator") /* text: the same on every rank that takes part in a collective */                 \
    X(RANKS, "ranks")               /* that take part in it */                                                         \
    X(OPERATOR, "operator")         /* text: that captured work into a graph; the work has its shapes and types too */ \
    X(OPERATOR_CALL, "operator_call") /* which of the operators' calls in that graph it was, from 1 */                 \
    X(SHAPES, "shapes")               /* text: an operator's inputs */                                                 \
    X(MEMBER_COUNT, "member_count")   /* of a group: operations that were timed together, since they may overlap */    \
    X(INPUT_TYPES, "input_types")     /* text: likewise, their types */                                                \
    X(INPUT_VALUES, "input_values")   /* text: likewise, the scalars of a convolution or attention */                  \
    X(POLLS, "polls")                 /* how many polls in a row a call stands for, if not one */                      \
    X(TARGET, "target")               /* text: the size and formats of what a pass draws on */                         \
    X(PIXELS, "pixels")               /* of that */                                                                    \
    X(SHADERS, "shaders")             /* text: the pipelines or programs of a pass, with KT_PATH_SEPARATOR between */  \
    X(VERTICES, "vertices")           /* pipeline statistics, of the runs of a pass that were sampled */               \
    X(PRIMITIVES, "primitives")                                                                                        \
    X(FRAGMENTS, "fragments")                                                                                          \
    X(BARRIER, "barrier") /* text: what came just before it, or at the end of a batch: a drain, a layout change */     \
    X(BARRIER_NS, "barrier_ns") /* what that took, if it was sampled */                                                \
    X(SHADER, "shader")         /* text: this and the next two are in shaders.h */                                     \
    X(STAGE, "stage")                                                                                                  \
    X(CODE, "code")                                                                                                    \
    X(HEAP, "heap") /* that an allocation is in */                                                                     \
    X(HEAP_BYTES, "heap_bytes")                                                                                        \
    X(BUDGET_BYTES, "budget_bytes") /* what the driver then offered the process of that heap */                        \
    X(POOL_HITS, "pool_hits")                                                                                          \
    X(POOL_MISSES, "pool_misses")                                                                                      \
    X(TYPE, "type")     /* text: the operation type that the program gave it */                                        \
    X(MEMORY, "memory") /* text: device, pinned or unified */                                                          \
    X(HELD, "held")     /* 1 on a memory mark that is no allocation: its value is all that its process holds so far */ \
    X(UNIT, "unit")     /* text: of a counter */                                                                       \
    X(VALUE, "value")   /* text: of metadata */                                                                        \
    /* Of processes. */                                                                                                \
    X(COMMAND, "command")     /* text */                                                                               \
    X(ARGUMENTS, "arguments") /* 1 if the command has them, 0 if they were left out */                                 \
    X(RUN, "run")             /* the same for the processes of one run that write to a named file */                   \
    X(WORLD_SIZE, "world_size")                                                                                        \
    /* Of devices. */                                                                                                  \
    X(RECORDER, "recorder")               /* text: what recorded its operations; absent with library scopes alone */   \
    X(VISIBLE_CALLS, "visible_calls")     /* the KT_CALL_BIT of each kind of call that the recorder sees */            \
    X(DRIVER, "driver")                   /* text, with its version */                                                 \
    X(SOFTWARE, "software")               /* 1 if it runs on the CPU */                                                \
    X(CLOCK_ESTIMATED, "clock_estimated") /* 1 if its clock is matched to the host's by submit times alone */          \
    X(TIMER_BIAS_NS, "timer_bias_ns")     /* what timing a scope adds to it, as measured */                            \
    X(UUID, "uuid")                       /* text: where the identity is none */                                       \
    X(MEMORY_BYTES, "memory_bytes")                                                                                    \
    X(MULTIPROCESSORS, "multiprocessors")                                                                              \
    X(COMPUTE_CAPABILITY, "compute_capability") /* 86 for 8.6 */                                                       \
    X(CLOCK_HZ, "clock_hz")                                                                                            \
    X(MEMORY_BUS_BYTES_PER_SECOND, "memory_bus_bytes_per_second") /* from its width and clock */                       \
    X(WARP_SIZE, "warp_size")                                                                                          \
    X(THREADS_PER_MULTIPROCESSOR, "threads_per_multiprocessor")                                                        \
    X(GROUPS_PER_MULTIPROCESSOR, "groups_per_multiprocessor")                                                          \
    X(REGISTERS_PER_MULTIPROCESSOR, "registers_per_multiprocessor")                                                    \
    X(SHARED_BYTES_PER_MULTIPROCESSOR, "shared_bytes_per_multiprocessor")                                              \
    X(PEAK_UPLOAD_BYTES_PER_SECOND, "peak_upload_bytes_per_second")     /* real */                                     \
    X(PEAK_DOWNLOAD_BYTES_PER_SECOND, "peak_download_bytes_per_second") /* real */                                     \
    X(LAUNCH_LATENCY_NS, "launch_latency_ns")                           /* real */                                     \
    X(PEAK_BYTES_PER_SECOND, "peak_bytes_per_second")                   /* real */                                     \
    X(PEAK_OPERATIONS_PER_SECOND, "peak_operations_per_second")         /* real, FP32 */

/* The name of a signal at the start of a forward operator, and of the wait for it at the start of its backward one.
 * Both are on threads, and belong to no call. */
#define KT_BACKWARD_FLOW "backward"

/* Why pages moved. A fault also brings the pages that the driver expects next. */
#define KT_MIGRATION_FAULT "fault"
#define KT_MIGRATION_PREFETCH "prefetch" /* which the program asked for */

/* By CUPTI's numbers, which Nsight Systems shares. */
static inline const char *kt_name_migration_cause(long long cause)
{
    return cause == 1                 ? KT_MIGRATION_PREFETCH
           : cause == 2 || cause == 3 ? KT_MIGRATION_FAULT
           : cause == 4               ? "eviction"
                                      : "other";
}

/* The KT_KEY_RECORDER of a device of which only the memory was recorded. */
#define KT_SNAPSHOT_RECORDER "memory snapshot"

/* That of a device whose work has the lines of its compiled program. */
#define KT_XLA_RECORDER "XLA's profiler"

/* The counters that the analysis knows. A sampled one is NaN from where its samples stop. */
#define KT_COUNTER_MULTIPROCESSOR_ACTIVITY "multiprocessor_activity" /* 0 to 1 */
#define KT_COUNTER_TENSOR_ACTIVITY "tensor_activity"                 /* 0 to 1 */
#define KT_COUNTER_DRAM_RATE "dram_bytes_per_second"                 /* read and written */
#define KT_COUNTER_MEMORY_STRANDED "memory_stranded_bytes" /* free in an allocator's cache, when it needed more */
#define KT_COUNTER_MEMORY_REFUSED "memory_refused_bytes"   /* an allocation that failed */
#define KT_COUNTER_MEMORY_USED "memory_used_bytes"         /* from NVML, that of every process on the device */
#define KT_COUNTER_PROCESS_MEMORY "process_memory_bytes"   /* the recorded process's part of it */
#define KT_COUNTER_THROTTLED "throttled" /* 1 while the clocks are held down, with KT_KEY_REASON; else 0 */

typedef enum kt_key {
    KT_KEY_CUSTOM, /* named by kt_field.custom */
#define KT_KEY_ENUMERATOR(symbol, text) KT_KEY_##symbol,
    KT_KEYS(KT_KEY_ENUMERATOR)
#undef KT_KEY_ENUMERATOR
    KT_KEY_COUNT
} kt_key;

/* With a program's name, that of a compile call which is a draw or a dispatch too. */
#define KT_FIRST_USE_PREFIX "first use of "

#endif
