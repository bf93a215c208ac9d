/* Native stacks, from --cudabacktrace, and Python's, from --python-backtrace and --python-sampling. */
#include "base/os/format.h"
#include "import/names.h"
#include "import/nsight/nsight.h"
#include "trace/thread_states.h"

#include <inttypes.h>
#include <stdlib.h>

/* Python's stacks are the payloads of NVTX marks. Nsight Systems puts this before each payload. */
typedef struct payload_header {
    uint64_t domain, schema, size, offset;
} payload_header;

typedef struct python_stack {
    uint64_t thread_state;
    uint32_t state, frame_count; /* the frames follow, innermost first */
} python_stack;

typedef struct python_frame {
    int64_t function, file; /* in StringIds */
    uint32_t line, padding;
} python_frame;

#define RUNNING 1

/* A sample stands for the time since its thread's last one, unless sampling paused in between. */
#define LONGEST_SAMPLE_NS (100 * KT_MILLISECOND)

/* Python's names are kept as HTML, such as "&lt;module&gt;". */
static const char *unescape(const char *html, char text[KT_PATH_SIZE])
{
    static const char *const entities[] = {"<&lt;", ">&gt;", "&&amp;", "\"&quot;", "'&apos;"};
    size_t length = 0;
    while (*html && length < KT_PATH_SIZE - 1) {
        size_t i = 0;
        while (i < KT_COUNT(entities) && !kt_starts_with(html, entities[i] + 1))
            i++;
        text[length++] = *(i < KT_COUNT(entities) ? entities[i] : html);
        html += i < KT_COUNT(entities) ? strlen(entities[i] + 1) : 1;
    }
    text[length] = '\0';
    return text;
}

static uint32_t add_python_frame(kt_nsight *nsight, kt_map *frames, python_frame frame)
{
    uint64_t key = kt_pair_key(kt_pair_key((uint64_t)frame.function, frame.file), frame.line);
    uint32_t number = (uint32_t)kt_map_get(frames, key);
    if (number)
        return number;
    char function[KT_PATH_SIZE];
    char file[KT_PATH_SIZE];
    kt_stack_frame named = {.line = frame.line};
    named.function = unescape(kt_nsight_text(nsight, frame.function), function);
    named.file = unescape(kt_nsight_text(nsight, frame.file), file);
    number = kt_intake_frame(&nsight->intake, named);
    if (number)
        kt_intake_keep(&nsight->intake, kt_map_put(frames, key, number));
    return number;
}

/* 0 for a payload that is not laid out as expected. */
static uint32_t read_payload(kt_nsight *nsight, kt_map *frames, const kt_rows *rows, int column, bool *is_running)
{
    const char *bytes = sqlite3_column_blob(rows->statement, column);
    size_t size = (size_t)sqlite3_column_bytes(rows->statement, column);
    payload_header header;
    python_stack python;
    if (size < sizeof header + sizeof python)
        return 0;
    memcpy(&header, bytes, sizeof header);
    memcpy(&python, bytes + sizeof header, sizeof python);
    if (header.offset != sizeof header || header.size > size - sizeof header ||
        header.size != sizeof python + (uint64_t)python.frame_count * sizeof(python_frame))
        return 0;
    *is_running = python.state == RUNNING;
    uint32_t stack = 0;
    for (size_t i = python.frame_count; i--;) {
        python_frame frame;
        memcpy(&frame, bytes + sizeof header + sizeof python + i * sizeof frame, sizeof frame);
        stack = kt_intake_stack(&nsight->intake, stack, add_python_frame(nsight, frames, frame));
    }
    return stack;
}

static void add_sample(kt_intake *intake, kt_map *last_times, kt_backtrace seen, bool is_running)
{
    int64_t last_ns = (int64_t)kt_map_get(last_times, seen.track);
    if (seen.time_ns <= 0)
        return;
    kt_intake_keep(intake, kt_map_put(last_times, seen.track, (uint64_t)seen.time_ns));
    if (!last_ns || last_ns > seen.time_ns || seen.time_ns - last_ns > LONGEST_SAMPLE_NS)
        return;
    kt_event sample = {.kind = KT_EVENT_STACK_SAMPLE, .start_ns = last_ns, .end_ns = seen.time_ns};
    sample.name = kt_intake_string(intake, is_running ? KT_STATE_RUNNING : KT_STATE_WAITING);
    sample.detail = kt_intake_with_stack(intake, 0, seen.stack);
    kt_intake_add(intake, sample, seen.track);
}

/* Returns how many marks had no payload. */
static size_t read_domain(kt_nsight *nsight, int64_t global_id, int64_t domain, bool is_sampling)
{
    enum {
        TIME,
        THREAD,
        PAYLOAD
    };
    char rest[128];
    kt_format(rest, sizeof rest, "WHERE eventType = 34 AND domainId = %" PRId64 " AND globalTid >> 24 = %" PRId64,
              domain, global_id >> 24);
    kt_map frames = {0};
    kt_map last_times = {0};
    size_t bare_count = 0;
    for (kt_rows rows = kt_select(&nsight->database, "NVTX_EVENTS", "start globalTid ?binaryData", rest);
         kt_next_row(&rows);) {
        bool is_running = false;
        kt_backtrace seen = {kt_row_integer(&rows, TIME),
                             .stack = read_payload(nsight, &frames, &rows, PAYLOAD, &is_running)};
        bare_count += !sqlite3_column_bytes(rows.statement, PAYLOAD);
        if (!seen.stack || !(seen.track = kt_nsight_thread(nsight, kt_row_integer(&rows, THREAD))))
            continue;
        if (is_sampling)
            add_sample(&nsight->intake, &last_times, seen, is_running);
        else
            kt_intake_keep(&nsight->intake, kt_array_push(&nsight->backtraces, seen));
    }
    kt_map_free(&frames);
    kt_map_free(&last_times);
    return bare_count;
}

static int by_thread_and_time(const void *a, const void *b)
{
    const kt_backtrace *left = a;
    const kt_backtrace *right = b;
    if (left->track != right->track)
        return left->track < right->track ? -1 : 1;
    return (left->time_ns > right->time_ns) - (left->time_ns < right->time_ns);
}

void kt_nsight_read_python(kt_nsight *nsight)
{
    size_t bare_count = 0;
    for (kt_rows rows = kt_select(&nsight->database, "NVTX_EVENTS", "globalTid ?domainId text",
                                  "WHERE eventType = 75 AND text IN ('" KT_PYTHON_SAMPLING_DOMAIN
                                  "', '" KT_PYTHON_BACKTRACE_DOMAIN "')");
         kt_next_row(&rows);) {
        const char *name = kt_row_text(&rows, 2);
        bare_count += read_domain(nsight, kt_row_integer(&rows, 0), kt_row_integer(&rows, 1),
                                  name && !strcmp(name, KT_PYTHON_SAMPLING_DOMAIN));
    }
    if (bare_count)
        kt_intake_note(&nsight->intake, false,
                       "Python's stacks were recorded, but this export left them out. Give kerntime the .nsys-rep, or "
                       "export it with --include-blobs=true.");
    if (nsight->backtraces.count)
        qsort(nsight->backtraces.items, nsight->backtraces.count, sizeof(kt_backtrace), by_thread_and_time);
    nsight->callchain_rows = kt_select(&nsight->database, "CUDA_CALLCHAINS", "symbol module ?unresolved",
                                       "WHERE id = ? ORDER BY stackDepth DESC");
}

static uint32_t python_stack_of(const kt_nsight *nsight, const kt_event *call, uint32_t thread)
{
    kt_backtrace start = {.time_ns = call->start_ns, .track = thread};
    const kt_backtrace *all = nsight->backtraces.items;
    size_t low = 0;
    for (size_t high = nsight->backtraces.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (by_thread_and_time(&all[middle], &start) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    bool is_inside = low < nsight->backtraces.count && all[low].track == thread && all[low].time_ns <= call->end_ns;
    return is_inside ? all[low].stack : 0;
}

/* An address that has no symbol says nothing once its process has gone. */
static uint32_t native_stack_of(kt_nsight *nsight, int64_t callchain)
{
    enum {
        SYMBOL,
        MODULE,
        IS_UNRESOLVED
    };
    uint64_t known = kt_map_get(&nsight->callchains, (uint64_t)callchain);
    if (known)
        return (uint32_t)known - 1;
    kt_intake *intake = &nsight->intake;
    uint32_t stack = 0;
    for (kt_rows *rows = kt_look_up(&nsight->callchain_rows, callchain); kt_next_row(rows);) {
        if (kt_row_integer(rows, IS_UNRESOLVED) > 0)
            continue;
        const char *function =
            kt_string(&intake->trace->tables, kt_nsight_string(nsight, kt_row_integer(rows, SYMBOL)));
        const char *binary = kt_nsight_text(nsight, kt_row_integer(rows, MODULE));
        if (*binary)
            stack = kt_intake_stack(intake, stack,
                                    kt_intake_frame(intake, (kt_stack_frame){.function = function, .binary = binary}));
    }
    kt_intake_keep(intake, kt_map_put(&nsight->callchains, (uint64_t)callchain, (uint64_t)stack + 1));
    return stack;
}

uint32_t kt_nsight_stack_of_call(kt_nsight *nsight, const kt_event *call, uint32_t thread, int64_t callchain)
{
    uint32_t stack = python_stack_of(nsight, call, thread);
    return stack || callchain == KT_ABSENT ? stack : native_stack_of(nsight, callchain);
}
