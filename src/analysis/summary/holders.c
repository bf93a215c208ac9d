/* A mark of memory is on its device's track, so the thread that made it must be found by its time. */
#include "analysis/summary/holders.h"

/* How many of the host's latest events are searched for the threads that were at work. */
#define RECENT_EVENTS 64

static uint32_t open_at(const kt_model *model, uint32_t place, int64_t time_ns)
{
    while (place != KT_NONE && model->trace->host.items[place].end_ns < time_ns)
        place = model->parents[place];
    return place;
}

static bool is_allocator(const kt_trace *trace, const kt_event *event)
{
    return event->kind == KT_EVENT_ALLOCATION_CALL ||
           (event->kind == KT_EVENT_OPERATOR && !strncmp(kt_event_name(trace, event), "aten::empty", 11));
}

static size_t count_started(const kt_events *host, int64_t time_ns, size_t hint)
{
    while (hint < host->count && host->items[hint].start_ns <= time_ns)
        hint++;
    return hint;
}

/* The innermost event that is seen to allocate or has the mark's stack, or else that of the only lane at work. */
static uint32_t find_place(const kt_model *model, const kt_event *mark, size_t started)
{
    const kt_trace *trace = model->trace;
    uint32_t stack = kt_detail_stack(model->tables, mark->detail);
    uint32_t found = KT_NONE;
    uint32_t last_track = 0;
    bool is_ambiguous = false;
    for (size_t next = started; next && started - next < RECENT_EVENTS; next--) {
        const kt_event *recent = &trace->host.items[next - 1];
        if (recent->track == last_track ||
            kt_event_track(trace, recent)->process != kt_event_track(trace, mark)->process)
            continue;
        last_track = recent->track;
        uint32_t place = open_at(model, (uint32_t)next - 1, mark->start_ns);
        if (place == KT_NONE)
            continue;
        const kt_event *event = &trace->host.items[place];
        if (stack ? kt_event_stack(trace, event) == stack : is_allocator(trace, event))
            return place;
        found = found == KT_NONE ? place : found;
        is_ambiguous |= model->lane_of[event->track] != model->lane_of[trace->host.items[found].track];
    }
    return is_ambiguous || stack ? KT_NONE : found;
}

/* The spans that a profiler writes for Python's calls say no more than the stack does. */
static bool is_python_call(const kt_model *model, uint32_t place)
{
    const kt_event *host = model->trace->host.items;
    uint32_t stack = kt_event_stack(model->trace, &host[place]);
    const char *name = kt_event_name(model->trace, &host[place]);
    return stack && (strstr(name, "): ") || name[0] == '<' || !strncmp(name, "nn.Module: ", 11));
}

static uint32_t scope_around(const kt_model *model, uint32_t place)
{
    const kt_event *host = model->trace->host.items;
    uint32_t outermost = 0;
    for (; place != KT_NONE && !(outermost && model->host[place].is_scope); place = model->parents[place]) {
        if (model->host[place].is_operator)
            outermost = host[place].name;
        else if (model->host[place].is_scope && !is_python_call(model, place))
            return host[place].name;
    }
    return outermost;
}

kt_requester kt_requester_of(const kt_model *model, const kt_event *mark, size_t *hint)
{
    const kt_trace *trace = model->trace;
    *hint = count_started(&trace->host, mark->start_ns, *hint);
    uint32_t place = kt_event_track(trace, mark)->kind == KT_TRACK_THREAD
                         ? kt_innermost_at(model, &model->lanes[model->lane_of[mark->track]], mark->start_ns)
                         : find_place(model, mark, *hint);
    const kt_event *shown = mark;
    if (!kt_event_stack(trace, mark) && place != KT_NONE && is_allocator(trace, &trace->host.items[place]))
        shown = &trace->host.items[place];
    const kt_origin *origin = kt_origin_of(model, shown);
    uint32_t module_frame = origin->module ? kt_stack_node_at(model->tables, origin->module).frame : 0;
    return (kt_requester){origin->line,
                          module_frame ? kt_stored_frame_at(model->tables, module_frame)->module_class : 0,
                          scope_around(model, place), origin->is_backward, kt_event_stack(trace, shown)};
}

static const char *join(kt_workspace *workspace, const char *text, const char *link, const char *more)
{
    return !more ? text : text ? kt_say(workspace, "%s%s%s", text, link, more) : more;
}

static const char *short_line(kt_workspace *workspace, kt_line line)
{
    if (!line.file)
        return line.function;
    const char *file = strrchr(line.file, '/') ? strrchr(line.file, '/') + 1 : line.file;
    return line.line ? kt_say(workspace, "%s:%u", file, line.line) : line.function ? line.function : file;
}

kt_holder kt_describe_holder(kt_workspace *workspace, const kt_tables *tables, kt_requester requester, const char *tag)
{
    static const char node[] = "autograd::engine::evaluate_function: ";
    kt_holder holder = {
        .tag = *tag ? tag : NULL,
        .source = kt_line_of(tables, requester.line),
        .stack = requester.stack,
        .module = requester.module ? kt_string(tables, requester.module) : NULL,
        .scope = requester.scope ? kt_string(tables, requester.scope) : NULL,
    };
    if (holder.scope && !strncmp(holder.scope, node, sizeof node - 1))
        holder.scope += sizeof node - 1;
    const char *name = join(workspace, holder.scope || !requester.is_backward ? holder.scope : "the backward pass",
                            " in ", holder.module);
    name = join(workspace, name, " at ", short_line(workspace, holder.source));
    /* An importer has one tag for all of a framework's memory. */
    bool is_generic = !strcmp(tag, "tensor") || !strcmp(tag, "buffer");
    name = join(workspace, name && is_generic ? NULL : holder.tag, ", from ", name);
    holder.name = name ? name : "unknown";
    return holder;
}
