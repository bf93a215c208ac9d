/* XLA's profiler writes a span for each call in Python, with a name that begins with "$". */
#include "import/names.h"
#include "import/xplane/xplane.h"

#include <stdlib.h>

typedef struct open_call {
    int64_t end_ns;
    uint32_t stack;
} open_call;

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

void kt_add_thread_spans(kt_xplane *xplane, kt_events *spans, uint32_t thread)
{
    kt_intake *intake = &xplane->intake;
    kt_tables *tables = &intake->trace->tables;
    qsort(spans->items, spans->count, sizeof *spans->items, outermost_first);
    KT_ARRAY(open_call) open = {0};
    kt_map frames = {0};
    KT_EACH(span, spans) {
        while (open.count && kt_array_last(&open)->end_ns <= span->start_ns)
            open.count--;
        uint32_t stack = open.count ? kt_array_last(&open)->stack : 0;
        const char *name = kt_string(tables, span->name);
        if (span->kind == KT_EVENT_HOST_SCOPE && name[0] == '$') {
            if (enters_or_exits(name))
                continue;
            span->name = kt_intake_number(intake, kt_python_call_name(tables, span->name));
            stack = kt_intake_stack(intake, stack, frame_of(intake, &frames, span->name));
            kt_intake_keep(intake, kt_array_push(&open, (open_call){span->end_ns, stack}));
        }
        if (span->kind != KT_EVENT_FRAME && !kt_detail_stack(tables, span->detail))
            span->detail = kt_intake_with_stack(intake, span->detail, stack);
        kt_intake_add(intake, *span, thread);
    }
    kt_array_free(&open);
    kt_map_free(&frames);
}
