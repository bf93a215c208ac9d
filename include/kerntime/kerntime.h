/* Profilers, host scopes and frames. GPU scopes come from the header of each API, such as kerntime/vulkan.h.
 *
 * Unless its comment says otherwise, a call may be made from any thread, never waits for the GPU or the disk, and
 * does nothing when its profiler or scope is null. In a forked child the parent's profilers record nothing.
 *
 * With KT_DISABLE defined, every call that records becomes nothing, and the program need not link the library. */
#ifndef KERNTIME_KERNTIME_H
#define KERNTIME_KERNTIME_H

#include <kerntime/trace.h>

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Profilers */

typedef struct kt_profiler kt_profiler;

typedef struct kt_profiler_desc {
    size_t size;
    /* A trace to write; by default the one that KERNTIME_OUTPUT names, if any. %h, %p and %r stand for the host, the
     * process id and the rank. A trace of the same run is added to, and an earlier run's is kept as NAME.old. */
    const char *output;
    uint32_t max_pending_frames; /* frames ended and not yet polled; default 3 */
    uint32_t max_frame_scopes;   /* in a polled frame's tree; default 65,536. The trace gets the others too */
    size_t buffer_bytes;         /* for scopes not yet collected, about 60 bytes each and labels; default 12 MiB */
    size_t history_bytes;        /* of compressed events, for reports made inside the program; default 4 MiB */
    kt_allocator allocator;      /* for the profiler and its back ends; default malloc */
    kt_log log;                  /* default stderr. Each distinct message comes once, up to 32 for each id */
} kt_profiler_desc;

/* A null desc gives the defaults. Profilers are independent; each has a thread that collects and writes. */
KT_API kt_status kt_profiler_create(const kt_profiler_desc *desc, kt_profiler **profiler);

/* Collects what the GPU has finished, counts the rest as dropped, completes the trace, and destroys the back ends that
 * are left. No other thread may be using the profiler. The trace of one that is never destroyed is completed at exit.
 */
KT_API void kt_profiler_destroy(kt_profiler *profiler);

/* Both switches start on, and apply to scopes that begin later. With the timer off, host scopes are skipped and GPU
 * scopes stay in the tree, untimed. Markers are the API's own debug labels, for other tools to see. */
KT_API void kt_enable_timer(kt_profiler *profiler, bool enabled);
KT_API void kt_enable_markers(kt_profiler *profiler, bool enabled);

/* Collects what has finished and writes it to the trace. This may wait for the disk. */
KT_API void kt_flush(kt_profiler *profiler);

/* Flushes, and gives the profiler's history as a trace, for kerntime/report.h. The caller destroys it. */
KT_API kt_status kt_take_snapshot(kt_profiler *profiler, kt_trace **trace);

/* Names the calling thread in the trace; by default it has the name that the system knows. */
KT_API void kt_set_thread_name(kt_profiler *profiler, const char *name);

/* What became of the scopes that have been collected so far. */
typedef enum kt_tally {
    KT_TALLY_VALID = 0,
    KT_TALLY_INVALID = 1,
    KT_TALLY_DROPPED = 2,
    KT_TALLY_UNSUPPORTED = 3,
    KT_TALLY_DROPPED_FRAMES = 4, /* not handed out, as too many were pending; the trace has them */
} kt_tally;

KT_API uint64_t kt_get_tally(const kt_profiler *profiler, kt_tally tally);

/* Scopes */

/* An open scope. All zeros is the null scope, which a begin returns when it records nothing. Using a scope that has
 * ended gives a diagnostic; using one after its profiler or back end is destroyed is undefined. */
typedef struct kt_scope {
    struct kt_recorder *recorder;
    uint64_t id;
} kt_scope;

/* Longer labels are cut. */
#define KT_LABEL_LIMIT 1024

/* Begins a host scope inside the one that is open on this thread. The label is copied.
 *
 * Each begin call, here and in the APIs' headers, is also a macro that gives the scope its file and line in the trace.
 * The function itself, as in (kt_begin)(profiler, label) or through a pointer, gives none. */
KT_API kt_scope kt_begin(kt_profiler *profiler, const char *label);

/* Likewise, for a label that never changes, such as a string literal. One in the executable is not copied; any other
 * is, since its library may be unloaded. */
KT_API kt_scope kt_begin_static(kt_profiler *profiler, const char *label);

/* Ends a host scope, on the thread that began it; on another it gives a diagnostic, and the scope stays open. Scopes
 * left open inside it are given up, with a diagnostic. */
KT_API void kt_end(kt_scope scope);

/* What a scope does; zero means not stated. This struct never grows. */
typedef struct kt_work {
    uint32_t groups[3];
    uint32_t group_size[3];
    uint64_t bytes_read, bytes_written;
    uint64_t operations; /* arithmetic ones */
} kt_work;

/* Both take an open host or GPU scope, on the thread that is recording it, and copy what they are given. */
KT_API void kt_scope_set_work(kt_scope scope, const kt_work *work);
KT_API void kt_scope_set_metadata(kt_scope scope, const char *key, const char *value);

/* Frames */

typedef enum kt_timing {
    KT_TIMING_VALID = 0,
    KT_TIMING_OFF = 1,         /* the timer was off, or the scope held nothing to time */
    KT_TIMING_UNSUPPORTED = 2, /* the device cannot time a scope there */
    KT_TIMING_DROPPED = 3,     /* its timestamps were lost */
    KT_TIMING_INVALID = 4,     /* its timestamps were zero or reversed, or it was never ended */
} kt_timing;

/* One execution of a scope. kerntime allocates these, and later versions add fields at the end. */
typedef struct kt_scope_result {
    const char *label;
    kt_timing timing;
    const char *reason;                 /* why it has no GPU time; null if it has */
    int64_t start_ns, end_ns;           /* on the GPU, in kt_now_ns() time; KT_ABSENT unless the timing is valid */
    int64_t host_start_ns, host_end_ns; /* its begin and end calls */
    uint32_t process_id, thread_id;     /* of its begin call */
    kt_work work;
    const struct kt_scope_result *parent, *first_child, *next_sibling;
} kt_scope_result;

/* The GPU scopes that were submitted in one frame. Allocated by kerntime, and may grow likewise. */
typedef struct kt_frame {
    uint64_t number;                    /* from 0; dropped frames leave gaps */
    int64_t host_start_ns, host_end_ns; /* the kt_end_frame calls around it */
    const kt_scope_result *first_scope; /* the first of its roots, in order of submission; null if it has none */
    size_t scope_count;                 /* in the whole tree */
    size_t omitted_count;               /* past max_frame_scopes, or lost before they reached the tree */
    int64_t clock_error_ns;             /* how far GPU times may be off against host times; durations are not */
} kt_frame;

/* Ends the frame. When max_pending_frames are waiting already this one is dropped from the results, and counted.
 *
 * KT_ERROR_OPEN_SCOPE names a GPU scope that the calling thread has open, and KT_ERROR_UNRESOLVED counts WebGPU
 * scopes that are not resolved. Either way nothing is lost: mend it and call again. If the program goes on to begin
 * other scopes instead, the next call gives the open one up. */
KT_API kt_status kt_end_frame(kt_profiler *profiler);

/* Gives up the GPU scopes that the calling thread has open, as after an exception. They are marked invalid. */
KT_API void kt_abandon_scopes(kt_profiler *profiler);

/* Hands out the oldest ended frame once the GPU has finished it, or returns KT_NOT_READY.
 * The frame is valid until the next poll, so poll from one thread at a time. */
KT_API kt_status kt_poll_frame(kt_profiler *profiler, const kt_frame **frame);

/* The limit must be 1 or more. If more frames than that are pending, the newest are dropped. */
KT_API kt_status kt_set_max_pending_frames(kt_profiler *profiler, uint32_t limit);

/* Prints the frame's tree, a scope on each line. */
KT_API kt_status kt_frame_print(const kt_frame *frame, FILE *file);

/* Macros. The label is a string literal, and the scope ends however its block is left, except by longjmp.
 * In the trace it has its file and line. */

/* A scope from here to the end of the enclosing block. It is a declaration, and a goto or a case may not jump past it.
 *
 *     for (int i = 0; i < count; i++) {
 *         KT_SCOPE_GUARD(profiler, "physics");
 *         if (!step(world))
 *             break;
 *     }
 */
#define KT_SCOPE_GUARD(profiler, label) KT_GUARD_OF_(kt, profiler, KT_SITED_(label))

/* A scope around the statement that follows: KT_SCOPE(profiler, "physics") { step(world); }
 *
 * This is a loop that runs once, so `break` and `continue` cannot reach a loop around it. A `break` gives a warning
 * from the compiler and a diagnostic when it runs. A `continue` cannot be told from the block's end. */
#define KT_SCOPE(profiler, label) KT_BLOCK_OF_(kt, profiler, KT_SITED_(label))

/* The rest of this file serves the macros. Each `api` has a type api_block_, api_begin_block_ and api_end_block_. */

/* The file never changes, as a static label. With a null one the scope has no line. */
KT_API kt_scope kt_begin_at_(kt_profiler *profiler, const char *label, const char *file, int line);
KT_API kt_scope kt_begin_static_at_(kt_profiler *profiler, const char *label, const char *file, int line);

#define kt_begin(...) kt_begin_at_(__VA_ARGS__, __FILE__, __LINE__)
#define kt_begin_static(...) kt_begin_static_at_(__VA_ARGS__, __FILE__, __LINE__)

#define KT_QUOTE_(text) #text
#define KT_TEXT_OF_(macro) KT_QUOTE_(macro)
#define KT_SITED_(label) "\036" __FILE__ "\036" KT_TEXT_OF_(__LINE__) "\036" label

#define KT_JOIN_(name, number) name##number
#define KT_NAME_(name, number) KT_JOIN_(name, number)
#define KT_OPEN_(api, name, ...) \
    api##_block_ name __attribute__((cleanup(api##_end_block_), unused)) = api##_begin_block_(__VA_ARGS__)

/* GCC lets C jump past a variable and then cleans up its garbage, but refuses to pass a variably modified type. */
#if defined(__cplusplus) || defined(__clang__)
#define KT_BAR_JUMPS_
#else
#define KT_BAR_JUMPS_ \
    KT_QUIETLY_(__attribute__((unused)) typedef char(*KT_NAME_(kt_scope_guard_, __COUNTER__))[((void)0, 1)];)
#define KT_QUIETLY_(vla) \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wvla\"") vla _Pragma("GCC diagnostic pop")
#endif

#define KT_GUARD_OF_(api, ...) KT_BAR_JUMPS_ KT_OPEN_(api, KT_NAME_(kt_guard_, __COUNTER__), __VA_ARGS__)

#define KT_BLOCK_OF_(api, ...) KT_NUMBERED_BLOCK_(api, __COUNTER__, __VA_ARGS__)
#define KT_NUMBERED_BLOCK_(api, number, ...)                            \
    for (KT_OPEN_(api, KT_NAME_(kt_block_, number), __VA_ARGS__),       \
         *KT_NAME_(kt_once_, number) = &KT_NAME_(kt_block_, number);    \
         KT_NAME_(kt_once_, number); KT_NAME_(kt_once_, number) = NULL) \
    KT_ONCE_(number, kt_on_break_(KT_NAME_(kt_block_, number).scope, __FILE__, __LINE__))

/* Runs the next statement once. Only a `break` in it leads to `on_break`, which is otherwise unreachable, so that even
 * a compiler that does not optimise drops the call and its warning. An `if` here would take the program's `else`, and
 * a condition that is not constant would make the statement look optional. */
/* clang-format off */
#define KT_ONCE_(number, on_break)                                      \
    for (__extension__({ goto KT_NAME_(kt_run_, number); }); 0;)        \
    KT_NAME_(kt_done_, number): for (; 0; on_break)                     \
    KT_NAME_(kt_run_, number): for (;; __extension__({ goto KT_NAME_(kt_done_, number); }))
/* clang-format on */

#if __has_attribute(warning)
#define KT_WARNING_(text) __attribute__((nothrow, warning(text)))
#else
#define KT_WARNING_(text)
#endif

KT_WARNING_("`break` leaves only the scope's block, not a loop around it: use KT_SCOPE_GUARD or its like")
#ifdef KT_DISABLE
__attribute__((noinline, unused)) static void kt_break_in_block_(kt_scope scope, const char *file, int line)
{
    __asm__ volatile("" : : "g"(scope.id), "g"(file), "g"(line));
}
#else
KT_API void kt_break_in_block_(kt_scope scope, const char *file, int line);
#endif

/* GCC says nothing of a call in a system header's macro unless it was inlined there; Clang, if it was. */
#ifdef __clang__
#define kt_on_break_ kt_break_in_block_
#else
__attribute__((always_inline, artificial)) static inline void kt_on_break_(kt_scope scope, const char *file, int line)
{
    kt_break_in_block_(scope, file, line);
}
#endif

KT_API struct kt_recorder *kt_thread_recorder_(kt_profiler *profiler);
KT_API kt_scope kt_begin_on_(struct kt_recorder *recorder, const char *label);

/* A profiler begins with a word that is 0 while its timer is off, and otherwise its own. So a scope that is off costs
 * one load, and one that is on finds its thread's recorder in the caller's own, cheaper, thread-local storage. */
static inline struct kt_recorder *kt_recorder_if_on_(kt_profiler *profiler)
{
    static __thread uint64_t known;
    static __thread struct kt_recorder *recorder;
    uint64_t word = profiler ? __atomic_load_n((const uint64_t *)(const void *)profiler, __ATOMIC_RELAXED) : 0;
    if (!word)
        return NULL;
    if (__builtin_expect(word != known, 0)) {
        recorder = kt_thread_recorder_(profiler);
        known = recorder ? word : 0;
    }
    return recorder;
}

typedef struct kt_block_ {
    kt_scope scope;
} kt_block_;

static inline kt_block_ kt_begin_block_(kt_profiler *profiler, const char *label)
{
    struct kt_recorder *recorder = kt_recorder_if_on_(profiler);
    kt_block_ block = {{NULL, 0}};
    if (recorder)
        block.scope = kt_begin_on_(recorder, label);
    return block;
}

static inline void kt_end_block_(const kt_block_ *block)
{
    if (block->scope.recorder)
        kt_end(block->scope);
}

#ifdef __cplusplus
}
#endif

#ifdef KT_DISABLE
#include <kerntime/detail/disabled.h>
#endif

#endif
