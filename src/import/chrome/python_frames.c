/* A profiler that traces Python writes a span for each call. They stay as scopes, and give every event of the host the
 * stack that a recorder would have taken. */
#include "import/chrome/chrome.h"

/* Something on a thread that needs to know its stack. */
typedef struct point {
    int64_t start_ns, end_ns;
    uint32_t lane, place;
    enum {
        PYTHON_CALL,
        SPAN,
        FLOW,       /* in trace->marks */
        ALLOCATION, /* in chrome->allocator_entries */
    } kind;
} point;

typedef struct open_span {
    kt_event *event;
    uint32_t stack;
} open_span;

typedef KT_ARRAY(open_span) open_spans;

typedef struct sweep {
    kt_chrome *chrome;
    KT_ARRAY(point) points;
    KT_ARRAY(open_spans) open; /* by lane */
    kt_map frames;             /* by name */
    kt_map forward_stacks;     /* by flow */
    kt_map backward_calls;     /* by pid, the place plus 1 of the last call that ran the backward pass */
} sweep;

static bool is_python(const kt_event *event)
{
    return event->flags & KT_PYTHON_FRAME;
}

static int outermost_first(const void *one, const void *other)
{
    const point *a = one;
    const point *b = other;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    if (a->end_ns != b->end_ns)
        return a->end_ns > b->end_ns ? -1 : 1;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : (a->place > b->place) - (a->place < b->place);
}

static void list_points(sweep *sweep)
{
    kt_chrome *chrome = sweep->chrome;
    const kt_trace *trace = chrome->trace;
    for (uint32_t place = (uint32_t)chrome->first_host; place < trace->host.count; place++) {
        const kt_event *span = &trace->host.items[place];
        point added = {span->start_ns, span->end_ns, span->track, place, is_python(span) ? PYTHON_CALL : SPAN};
        kt_chrome_keep(sweep->chrome, span->kind == KT_EVENT_EXTERNAL || kt_array_push(&sweep->points, added));
    }
    for (uint32_t place = (uint32_t)chrome->first_mark; place < trace->marks.count; place++) {
        const kt_event *mark = &trace->marks.items[place];
        point added = {mark->start_ns, mark->start_ns, mark->track, place, FLOW};
        if (kt_is_edge(mark->kind) && !strcmp(kt_event_name(trace, mark), KT_BACKWARD_FLOW))
            kt_chrome_keep(sweep->chrome, kt_array_push(&sweep->points, added));
    }
    for (uint32_t place = 0; place < chrome->allocator_entries.count; place++) {
        const kt_allocator_entry *entry = &chrome->allocator_entries.items[place];
        point added = {entry->time_ns, entry->time_ns, entry->thread, place, ALLOCATION};
        kt_chrome_keep(sweep->chrome, entry->bytes < 0 || kt_array_push(&sweep->points, added));
    }
    kt_chrome_keep(sweep->chrome, kt_array_sort(&sweep->points, outermost_first));
}

static open_spans *open_at(sweep *sweep, const point *point)
{
    open_spans *open = &sweep->open.items[point->lane];
    while (open->count && kt_array_last(open)->event->end_ns <= point->start_ns)
        open->count--;
    return open;
}

/* A `with` block's annotation begins inside the call of __enter__ and ends inside that of __exit__, so the frames of
 * those calls cross it. Spans on a thread must nest, so such a frame gets kind 0. */
static void drop_if_crossing(sweep *sweep, const point *point)
{
    kt_event *span = point->kind <= SPAN ? &sweep->chrome->trace->host.items[point->place] : NULL;
    if (!span || span->kind != KT_EVENT_HOST_SCOPE)
        return;
    open_spans *open = open_at(sweep, point);
    for (; open->count && kt_array_last(open)->event->end_ns < span->end_ns; open->count--) {
        kt_event *around = kt_array_last(open)->event;
        if (around->end_ns <= span->start_ns)
            continue;
        if (!is_python(around)) {
            span->kind = is_python(span) ? 0 : span->kind;
            break;
        }
        around->kind = 0;
    }
    kt_chrome_keep(sweep->chrome, !span->kind || kt_array_push(open, (open_span){span, 0}));
}

static bool is_backward_node(const sweep *sweep, const kt_event *span)
{
    return kt_starts_with(kt_event_name(sweep->chrome->trace, span), "autograd::engine::evaluate_function");
}

static uint64_t pid_of(const sweep *sweep, const kt_event *span)
{
    return span->track ? kt_lane_at(sweep->chrome, span->track)->key.pid.number : 0;
}

/* Autograd's threads have no frames, and work for the thread that waits in backward(). */
static uint32_t waiting_stack(const sweep *sweep, const kt_event *span)
{
    const kt_trace *trace = sweep->chrome->trace;
    uint64_t call = is_backward_node(sweep, span) ? kt_map_get(&sweep->backward_calls, pid_of(sweep, span)) : 0;
    bool waits = call && trace->host.items[call - 1].end_ns > span->start_ns;
    return waits ? kt_detail_stack(&trace->tables, trace->host.items[call - 1].detail) : 0;
}

static void set_stack(sweep *sweep, open_span *span, uint32_t stack)
{
    kt_chrome *chrome = sweep->chrome;
    span->stack = stack;
    span->event->detail = kt_chrome_checked(chrome, kt_with_stack(&chrome->trace->tables, span->event->detail, stack));
}

static uint32_t push_frame(sweep *sweep, uint32_t stack, const point *point)
{
    kt_chrome *chrome = sweep->chrome;
    const kt_event *call = &chrome->trace->host.items[point->place];
    uint32_t frame = (uint32_t)kt_map_get(&sweep->frames, call->name);
    if (!frame) {
        frame = kt_python_call_frame(&chrome->trace->tables, call->name);
        kt_chrome_keep(sweep->chrome, kt_map_put(&sweep->frames, call->name, frame));
    }
    if (kt_starts_with(kt_event_name(chrome->trace, call), "<built-in method run_backward "))
        kt_chrome_keep(sweep->chrome,
                       kt_map_put(&sweep->backward_calls, pid_of(sweep, call), point->place + UINT64_C(1)));
    return kt_chrome_checked(chrome, kt_add_stack(&chrome->trace->tables, stack, frame));
}

static void take_span(sweep *sweep, const point *point, open_spans *open)
{
    open_span span = {&sweep->chrome->trace->host.items[point->place], 0};
    if (!span.event->kind)
        return;
    uint32_t stack = open->count ? kt_array_last(open)->stack : waiting_stack(sweep, span.event);
    set_stack(sweep, &span, point->kind == PYTHON_CALL ? push_frame(sweep, stack, point) : stack);
    kt_chrome_keep(sweep->chrome, kt_array_push(open, span));
}

/* A backward operator, and the node that autograd runs it in, get the stack of the forward one. */
static void take_flow(sweep *sweep, const kt_event *mark, open_spans *open)
{
    uint32_t own = open->count ? kt_array_last(open)->stack : 0;
    if (mark->kind == KT_EVENT_SIGNAL) {
        kt_chrome_keep(sweep->chrome, !own || kt_map_put(&sweep->forward_stacks, (uint64_t)mark->value, own));
        return;
    }
    uint32_t forward = (uint32_t)kt_map_take(&sweep->forward_stacks, (uint64_t)mark->value);
    for (size_t depth = open->count; forward && depth--;) {
        open_span *span = &open->items[depth];
        bool is_node = is_backward_node(sweep, span->event);
        if (is_python(span->event) || (!is_node && span->event->start_ns != mark->start_ns))
            return;
        set_stack(sweep, span, forward);
        if (is_node)
            return;
    }
}

static void give_stack(sweep *sweep, const point *point)
{
    open_spans *open = open_at(sweep, point);
    if (point->kind == FLOW)
        take_flow(sweep, &sweep->chrome->trace->marks.items[point->place], open);
    else if (point->kind != ALLOCATION)
        take_span(sweep, point, open);
    else if (open->count)
        sweep->chrome->allocator_entries.items[point->place].stack = kt_array_last(open)->stack;
}

static void pass_over_points(sweep *sweep, void (*take)(struct sweep *, const point *))
{
    for (size_t i = 0; i < sweep->points.count && sweep->chrome->status == KT_OK; i++)
        take(sweep, &sweep->points.items[i]);
    KT_EACH(open, &sweep->open)
        kt_array_free(open);
}

void kt_python_frames_settle(kt_chrome *chrome)
{
    kt_events *host = &chrome->trace->host;
    size_t kept = chrome->first_host;
    while (kept < host->count && !is_python(&host->items[kept]))
        kept++;
    if (kept == host->count)
        return;
    sweep sweep = {.chrome = chrome, .points.allocator = host->allocator};
    kt_chrome_keep(chrome, kt_array_resize(&sweep.open, chrome->lanes.count + 1));
    list_points(&sweep);
    pass_over_points(&sweep, drop_if_crossing);
    pass_over_points(&sweep, give_stack);
    kt_array_free(&sweep.points);
    kt_array_free(&sweep.open);
    kt_map_free(&sweep.frames);
    kt_map_free(&sweep.forward_stacks);
    kt_map_free(&sweep.backward_calls);

    for (size_t i = kept; i < host->count; i++) {
        host->items[i].flags &= ~KT_PYTHON_FRAME & 63;
        if (host->items[i].kind)
            host->items[kept++] = host->items[i];
    }
    host->count = kept;
}
