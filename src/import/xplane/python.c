/* XLA's profiler writes a span for each call in Python, with a name that begins with "$". */
#include "import/names.h"
#include "import/xplane/xplane.h"
#include "trace/thread_states.h"

#include <stdlib.h>

#define SHORTEST_SAMPLE_NS (100 * KT_MICROSECOND)

typedef struct open_call {
    int64_t end_ns;
    const char *name;
    uint32_t stack;
} open_call;

typedef struct sweep {
    kt_intake *intake;
    uint32_t thread;
    int64_t sampled_ns;
    KT_ARRAY(open_call) open;
    kt_map frames; /* by name */
} sweep;

static int outermost_first(const void *a, const void *b)
{
    const kt_event *left = a;
    const kt_event *right = b;
    if (left->start_ns != right->start_ns)
        return left->start_ns < right->start_ns ? -1 : 1;
    return (left->end_ns < right->end_ns) - (left->end_ns > right->end_ns);
}

static uint32_t frame_of(kt_intake *intake, kt_map *frames, uint32_t name)
{
    uint32_t frame = (uint32_t)kt_map_get(frames, name);
    if (!frame && (frame = kt_intake_number(intake, kt_python_call_frame(&intake->trace->tables, name))))
        kt_intake_keep(intake, kt_map_put(frames, name, frame));
    return frame;
}

/* A `with` block's annotation begins inside the call of __enter__ and ends inside that of __exit__. Spans on a thread
 * must nest, so those two calls are left out. */
static bool enters_or_exits(const char *name)
{
    return kt_has_suffix(name, " __enter__") || kt_has_suffix(name, " __exit__");
}

/* The time until now was spent in the innermost call. The launching thread often waits for this one, and samples are
 * how the analysis learns what it was doing. */
static void add_sample(sweep *sweep, int64_t now_ns)
{
    kt_event sample = {.kind = KT_EVENT_STACK_SAMPLE, .start_ns = sweep->sampled_ns, .end_ns = now_ns};
    sweep->sampled_ns = KT_MAX(sweep->sampled_ns, now_ns);
    if (!sweep->open.count || sample.end_ns - sample.start_ns < SHORTEST_SAMPLE_NS)
        return;
    const open_call *call = kt_array_last(&sweep->open);
    const char *state = kt_has_suffix(call->name, " sleep")     ? KT_STATE_SLEEPING
                        : kt_has_suffix(call->name, " acquire") ? KT_STATE_LOCK
                                                                : KT_STATE_RUNNING;
    sample.name = kt_intake_string(sweep->intake, state);
    sample.detail = kt_intake_with_stack(sweep->intake, 0, call->stack);
    kt_intake_add(sweep->intake, sample, sweep->thread);
}

/* Returns the stack at that time. */
static uint32_t close_calls(sweep *sweep, int64_t now_ns)
{
    for (; sweep->open.count && kt_array_last(&sweep->open)->end_ns <= now_ns; sweep->open.count--)
        add_sample(sweep, kt_array_last(&sweep->open)->end_ns);
    return sweep->open.count ? kt_array_last(&sweep->open)->stack : 0;
}

static void add_span(sweep *sweep, kt_event span)
{
    kt_intake *intake = sweep->intake;
    kt_tables *tables = &intake->trace->tables;
    uint32_t stack = close_calls(sweep, span.start_ns);
    const char *name = kt_string(tables, span.name);
    if (span.kind == KT_EVENT_HOST_SCOPE && name[0] == '$') {
        if (enters_or_exits(name))
            return;
        add_sample(sweep, span.start_ns);
        span.name = kt_intake_number(intake, kt_python_call_name(tables, span.name));
        stack = kt_intake_stack(intake, stack, frame_of(intake, &sweep->frames, span.name));
        kt_intake_keep(intake, kt_array_push(&sweep->open, (open_call){span.end_ns, name, stack}));
    }
    if (span.kind != KT_EVENT_FRAME && !kt_detail_stack(tables, span.detail))
        span.detail = kt_intake_with_stack(intake, span.detail, stack);
    kt_intake_add(intake, span, sweep->thread);
}

void kt_add_thread_spans(kt_xplane *xplane, kt_events *spans, uint32_t thread)
{
    qsort(spans->items, spans->count, sizeof *spans->items, outermost_first);
    sweep sweep = {&xplane->intake, thread, .sampled_ns = -KT_TIME_LIMIT_NS};
    KT_EACH(span, spans) {
        if (kt_event_is_sound(span))
            add_span(&sweep, *span);
        else
            xplane->intake.untimely_count++;
    }
    close_calls(&sweep, INT64_MAX);
    kt_array_free(&sweep.open);
    kt_map_free(&sweep.frames);
}
