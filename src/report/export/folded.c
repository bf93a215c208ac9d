/* Folded stacks for flame-graph tools, weighted by GPU nanoseconds: the device, the host's spans around the launch, the
 * GPU scopes, and the operation. A trace with no GPU work gives the host's own stacks. */
#include "base/text.h"
#include "report/export/export.h"

/* Deeper spans count as their ancestor at this depth, which bounds the length of a line. */
#define DEPTH_LIMIT 256

/* A frame of a stack. Nodes are interned as bytes, and 0 is above the roots. */
typedef struct node {
    uint32_t parent, label;
} node;

typedef struct open_span {
    int64_t end_ns;
    uint32_t node;
} open_span;

typedef KT_ARRAY(open_span) open_spans;

typedef struct folder {
    const kt_trace *trace;
    kt_interner labels, nodes;
    KT_ARRAY(int64_t) weights;   /* by node */
    KT_ARRAY(open_spans) stacks; /* by track */
    KT_ARRAY(uint32_t) places;   /* for each host event, the node of the span around it */
    kt_map grafts;               /* by a root and a node of the host's, the same path under that root */
    kt_buffer text;
    bool has_failed;
} folder;

static node node_at(const folder *folder, uint32_t number)
{
    return *(const node *)(const void *)kt_interner_get(&folder->nodes, number).bytes;
}

static uint32_t child_with_label(folder *folder, uint32_t parent, uint32_t label)
{
    uint32_t number = label == KT_NONE ? KT_NONE : kt_intern(&folder->nodes, &(node){parent, label}, sizeof(node));
    if (number != KT_NONE && (number < folder->weights.count || kt_array_resize(&folder->weights, (size_t)number + 1)))
        return number;
    folder->has_failed = true;
    return 0;
}

static uint32_t child_of(folder *folder, uint32_t parent, const char *label, size_t size)
{
    return child_with_label(folder, parent, kt_intern(&folder->labels, label, size));
}

static uint32_t child_named(folder *folder, uint32_t parent, const char *label)
{
    return child_of(folder, parent, label, strlen(label));
}

static void add_weight(folder *folder, uint32_t node, int64_t ns)
{
    int64_t *weight = &folder->weights.items[node];
    if (__builtin_add_overflow(*weight, ns, weight))
        *weight = INT64_MAX;
}

/* The innermost span that is open on the event's track, or null. */
static const open_span *span_around(folder *folder, const kt_event *event)
{
    open_spans *stack = &folder->stacks.items[event->track];
    while (stack->count && kt_array_last(stack)->end_ns <= event->start_ns)
        stack->count--;
    return stack->count ? kt_array_last(stack) : NULL;
}

static void open_host_span(folder *folder, const kt_event *event, uint32_t parent, bool is_weighed)
{
    open_spans *stack = &folder->stacks.items[event->track];
    if (stack->count >= DEPTH_LIMIT)
        return;
    open_span span = {event->end_ns, child_named(folder, parent, kt_event_name(folder->trace, event))};
    if (stack->count)
        span.end_ns = KT_MIN(span.end_ns, kt_array_last(stack)->end_ns);
    if (is_weighed) {
        add_weight(folder, span.node, span.end_ns - event->start_ns);
        add_weight(folder, stack->count ? parent : 0, event->start_ns - span.end_ns);
    }
    folder->has_failed |= !kt_array_push(stack, span);
}

static void fold_host(folder *folder, bool is_weighed)
{
    const kt_trace *trace = folder->trace;
    for (size_t i = 0; i < trace->host.count && !folder->has_failed; i++) {
        const kt_event *event = &trace->host.items[i];
        const open_span *around = span_around(folder, event);
        uint32_t parent = folder->places.items[i] = around ? around->node : 0;
        bool is_frame = event->kind == KT_EVENT_HOST_SCOPE || event->kind == KT_EVENT_OPERATOR ||
                        (is_weighed && kt_is_call(event->kind));
        if (!is_frame || !kt_has_time(event))
            continue;
        if (is_weighed && !around) {
            parent = child_named(folder, 0, "host time");
            parent = child_named(folder, parent, kt_track_title(trace, event->track, &folder->text));
        }
        open_host_span(folder, event, parent, is_weighed);
    }
}

static uint32_t graft(folder *folder, uint32_t root, uint32_t place)
{
    uint64_t key = (uint64_t)root << 32 | place;
    uint32_t grafted = place ? (uint32_t)kt_map_get(&folder->grafts, key) : root;
    if (grafted || folder->has_failed)
        return grafted;
    node original = node_at(folder, place);
    grafted = child_with_label(folder, graft(folder, root, original.parent), original.label);
    folder->has_failed |= grafted && !kt_map_put(&folder->grafts, key, grafted);
    return grafted;
}

/* The node of what holds a GPU event. */
static uint32_t parent_of(folder *folder, const kt_event *event, uint32_t root)
{
    const kt_trace *trace = folder->trace;
    uint32_t node = graft(folder, root, event->link ? folder->places.items[event->link - 1] : 0);
    const char *path = kt_detail_text(&trace->tables, event->detail, KT_KEY_PARENT);
    for (int depth = 0; path && *path && depth < DEPTH_LIMIT; depth++) {
        size_t size = strcspn(path, (char[]){KT_PATH_SEPARATOR, 0});
        node = child_of(folder, node, path, size);
        path += size + (path[size] != 0);
    }
    return node;
}

/* The finest that a device has: its operations, or else its scopes, or else its batches. */
static unsigned fineness_of(const kt_event *event)
{
    return !kt_has_time(event) ? 0 : event->kind == KT_EVENT_BATCH ? 1 : event->kind == KT_EVENT_GPU_SCOPE ? 2 : 3;
}

static void fold_gpu(folder *folder)
{
    const kt_trace *trace = folder->trace;
    struct device {
        unsigned fineness;
        uint32_t root;
    } *devices = kt_allocate(NULL, trace->devices.count, sizeof *devices);
    if (!devices) {
        folder->has_failed = true;
        return;
    }
    for (uint32_t i = 0; i < trace->devices.count; i++)
        devices[i].root = child_named(folder, 0, kt_device_title(trace, i, &folder->text));
    KT_EACH(event, &trace->gpu) {
        struct device *device = &devices[kt_event_track(trace, event)->device];
        device->fineness = KT_MAX(device->fineness, fineness_of(event));
    }
    KT_EACH(event, &trace->gpu) {
        const struct device *device = &devices[kt_event_track(trace, event)->device];
        if (!kt_has_time(event) || fineness_of(event) != device->fineness || folder->has_failed)
            continue;
        uint32_t parent = parent_of(folder, event, device->root);
        add_weight(folder, child_named(folder, parent, kt_event_name(trace, event)), kt_event_duration_ns(event));
        if (event->kind == KT_EVENT_GPU_SCOPE)
            add_weight(folder, parent, -kt_event_duration_ns(event));
    }
    kt_free(NULL, devices);
}

/* A semicolon would split the frame, and a newline the stack. */
static void put_stack(folder *folder, uint32_t number, kt_buffer *out)
{
    node frame = node_at(folder, number);
    if (frame.parent) {
        put_stack(folder, frame.parent, out);
        kt_put_char(out, ';');
    }
    kt_buffer_clear(&folder->text);
    kt_put_printable(&folder->text, frame.label ? kt_interner_get(&folder->labels, frame.label).bytes : "(unnamed)");
    for (size_t i = 0; i < folder->text.size; i++)
        if (folder->text.bytes[i] == ';')
            folder->text.bytes[i] = ':';
    kt_put(out, kt_buffer_text(&folder->text));
}

static void free_folder(folder *folder)
{
    KT_EACH(stack, &folder->stacks)
        kt_array_free(stack);
    kt_array_free(&folder->stacks);
    kt_array_free(&folder->weights);
    kt_array_free(&folder->places);
    kt_interner_free(&folder->labels);
    kt_interner_free(&folder->nodes);
    kt_map_free(&folder->grafts);
    kt_buffer_free(&folder->text);
}

kt_status kt_export_folded(const kt_trace *trace, kt_progress progress, kt_buffer *out)
{
    folder folder = {.trace = trace};
    folder.has_failed = !kt_array_resize(&folder.stacks, trace->tracks.count) ||
                        !kt_array_resize(&folder.places, trace->host.count) || !kt_array_resize(&folder.weights, 1);
    fold_host(&folder, !trace->gpu.count);
    if (trace->gpu.count && !folder.has_failed)
        fold_gpu(&folder);
    for (uint32_t node = 1; node < folder.weights.count && !folder.has_failed && !out->error; node++) {
        if (progress.update && node % 4096 == 0)
            progress.update(progress.user, node, folder.weights.count);
        if (folder.weights.items[node] <= 0)
            continue;
        put_stack(&folder, node, out);
        kt_put_char(out, ' ');
        kt_put_integer(out, folder.weights.items[node]);
        kt_put_char(out, '\n');
    }
    free_folder(&folder);
    return folder.has_failed ? kt_fail_memory() : kt_buffer_finish(out);
}
