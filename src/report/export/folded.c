/* Folded stacks for flame-graph tools, weighted by GPU nanoseconds: the device, the scopes around the launch, its
 * stack, its operators, the GPU scopes, and the operation. A trace with no GPU work gives the host's own stacks. */
#include "analysis/model/calls.h"
#include "analysis/model/origins.h"
#include "base/text.h"
#include "report/export/export.h"
#include "report/export/nesting.h"

/* Deeper spans count as their ancestor at this depth, which bounds the length of a line. */
#define DEPTH_LIMIT 256
#define FRAME_LIMIT 4096 /* a deeper stack keeps its innermost frames */

/* A frame of a stack. Nodes are interned as bytes, and 0 is above the roots. */
typedef struct node {
    uint32_t parent, label;
} node;

/* The spans around a moment of a thread, as two paths, since its stack goes between them. */
typedef struct host_path {
    uint32_t scopes;    /* up to the first operator; all of them where the host's own time is weighed */
    uint32_t operators; /* from that on */
} host_path;

typedef struct open_span {
    int64_t end_ns;
    host_path path;
} open_span;

typedef KT_ARRAY(open_span) open_spans;

/* A device shows the finest that it has, which is known only at the end. */
typedef enum fineness {
    HOST_SPANS,
    BATCHES,
    SCOPES,
    OPERATIONS,
    FINENESS_COUNT,
} fineness;

typedef struct weights {
    int64_t ns[FINENESS_COUNT];
    fineness finest; /* of a root: that anything under it has */
} weights;

typedef struct folder {
    const kt_source *source;
    const kt_shard *shard;
    const kt_trace *trace; /* the shard's */
    bool has_gpu_events;
    KT_ARRAY(uint32_t) roots; /* by device */
    kt_interner labels, nodes;
    KT_ARRAY(weights) weights;   /* by node */
    KT_ARRAY(open_spans) stacks; /* by track */
    KT_ARRAY(host_path) places;  /* for each host event, the spans around it */
    kt_map stack_grafts;         /* by a node and a stack, the path of that stack under that node */
    kt_map grafts;               /* by a root and a node of the host's, the same path under that root */
    kt_nesting nesting;
    kt_buffer text, path, outer_path;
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

static void add_weight(folder *folder, uint32_t node, fineness fineness, int64_t ns)
{
    int64_t *weight = &folder->weights.items[node].ns[fineness];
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

static void open_host_span(folder *folder, const kt_event *event, host_path around, bool is_weighed)
{
    open_spans *stack = &folder->stacks.items[event->track];
    if (stack->count >= DEPTH_LIMIT)
        return;
    open_span span = {event->end_ns, around};
    bool is_inner = !is_weighed && (around.operators || event->kind == KT_EVENT_OPERATOR);
    uint32_t *node = is_inner ? &span.path.operators : &span.path.scopes;
    *node = child_named(folder, *node, kt_event_name(folder->trace, event));
    if (stack->count)
        span.end_ns = KT_MIN(span.end_ns, kt_array_last(stack)->end_ns);
    if (is_weighed && kt_is_own(event)) {
        add_weight(folder, *node, HOST_SPANS, span.end_ns - event->start_ns);
        add_weight(folder, stack->count ? around.scopes : 0, HOST_SPANS, event->start_ns - span.end_ns);
    }
    folder->has_failed |= !kt_array_push(stack, span);
}

static void fold_host(folder *folder, bool is_weighed)
{
    const kt_trace *trace = folder->trace;
    KT_EACH(stack, &folder->stacks)
        stack->count = 0;
    for (size_t i = 0; i < trace->host.count && !folder->has_failed; i++) {
        const kt_event *event = &trace->host.items[i];
        const open_span *around = span_around(folder, event);
        host_path path = folder->places.items[i] = around ? around->path : (host_path){0};
        bool is_scope = event->kind == KT_EVENT_HOST_SCOPE || event->kind == KT_EVENT_OPERATOR;
        bool is_frame = is_weighed ? is_scope || kt_is_call(event->kind) : is_scope && !kt_is_python_call(trace, event);
        if (!is_frame || !kt_has_time(event) || !kt_is_in_range(folder->source, event))
            continue;
        if (is_weighed && !around) {
            path.scopes = child_named(folder, 0, "host time");
            path.scopes = child_named(folder, path.scopes, kt_track_title(trace, event->track, &folder->text));
        }
        open_host_span(folder, event, path, is_weighed);
    }
}

static uint32_t graft_stack(folder *folder, uint32_t node, uint32_t stack)
{
    const kt_tables *tables = &folder->trace->tables;
    uint64_t key = (uint64_t)node << 32 | stack;
    uint32_t known = stack ? (uint32_t)kt_map_get(&folder->stack_grafts, key) : node;
    if (known)
        return known;
    KT_ARRAY(uint32_t) frames = {0};
    for (; stack && frames.count < FRAME_LIMIT && !folder->has_failed; stack = kt_stack_node_at(tables, stack).parent)
        folder->has_failed = !kt_array_push(&frames, kt_stack_node_at(tables, stack).frame);
    while (frames.count) {
        kt_buffer_clear(&folder->text);
        kt_put_frame(&folder->text, tables, frames.items[--frames.count], 1);
        node = child_named(folder, node, kt_buffer_text(&folder->text));
    }
    kt_array_free(&frames);
    folder->has_failed |= node && !kt_map_put(&folder->stack_grafts, key, node);
    return node;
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

/* The host's side of a GPU event's path. */
static uint32_t launch_node(folder *folder, const kt_event *event, uint32_t root)
{
    bool has_launch = kt_launch_in_range(folder->source, folder->shard, event);
    host_path path = has_launch ? folder->places.items[event->link - 1] : (host_path){0};
    const char *capturer = kt_detail_text(&folder->trace->tables, event->detail, KT_KEY_OPERATOR);
    uint32_t node = graft_stack(folder, graft(folder, root, path.scopes), kt_event_stack(folder->trace, event));
    return capturer ? child_named(folder, node, capturer) : graft(folder, node, path.operators);
}

static void append_path(kt_buffer *path, const char *labels)
{
    if (labels && *labels && path->size)
        kt_put_char(path, KT_PATH_SEPARATOR);
    kt_put(path, labels ? labels : "");
}

static const char *labels_of(const folder *folder, const kt_event *event)
{
    return kt_detail_text(&folder->trace->tables, event->detail, KT_KEY_PARENT);
}

/* What follows these outer labels in a path, or null if it does not start with them. */
static const char *after(const char *path, const char *outer)
{
    size_t size = strlen(outer);
    if (!path || strncmp(path, outer, size) != 0 || (size && path[size] && path[size] != KT_PATH_SEPARATOR))
        return NULL;
    return path + size + (size && path[size]);
}

/* An operation names only the scopes that its own recorder saw. The library's, around it in time, come first. */
static const char *find_path(folder *folder, const kt_event *event, kt_buffer *path)
{
    const char *own = labels_of(folder, event);
    uint32_t place = kt_is_operation(event->kind) ? kt_scope_holding(&folder->nesting, event) : KT_NONE;
    kt_buffer_clear(path);
    for (int depth = 0; place != KT_NONE && depth < DEPTH_LIMIT; place = folder->nesting.outer.items[place], depth++) {
        append_path(path, labels_of(folder, &folder->trace->gpu.items[place]));
        append_path(path, kt_event_name(folder->trace, &folder->trace->gpu.items[place]));
        const char *around = kt_buffer_text(path);
        if (!own || !(after(own, around) || after(around, own)))
            break;
        kt_buffer_clear(path);
    }
    append_path(path, own);
    folder->has_failed |= path->error != 0;
    return kt_buffer_text(path);
}

static uint32_t descend(folder *folder, uint32_t node, const char *path)
{
    for (int depth = 0; *path && depth < DEPTH_LIMIT; depth++) {
        size_t size = strcspn(path, (char[]){KT_PATH_SEPARATOR, 0});
        node = child_of(folder, node, path, size);
        path += size + (path[size] != 0);
    }
    return node;
}

static const kt_event *outer_of(const folder *folder, const kt_event *event)
{
    uint32_t place = folder->nesting.outer.items[event - folder->trace->gpu.items];
    return place == KT_NONE || !kt_is_operation(event->kind) ? NULL : &folder->trace->gpu.items[place];
}

/* A draw lies in its pass. A batch is no frame of what it holds, whose scopes may span several. */
static uint32_t node_of(folder *folder, const kt_event *event, uint32_t root)
{
    const kt_event *outer = outer_of(folder, event);
    uint32_t parent;
    if (outer && outer->kind == KT_EVENT_PASS) {
        parent = node_of(folder, outer, root);
        const char *path = find_path(folder, event, &folder->path);
        const char *inner = after(path, find_path(folder, outer, &folder->outer_path));
        parent = descend(folder, parent, inner ? inner : path);
    } else {
        parent = descend(folder, launch_node(folder, event, root), find_path(folder, event, &folder->path));
    }
    return child_named(folder, parent, kt_event_name(folder->trace, event));
}

/* What an event adds to itself, it takes from the one around it, so that nothing counts twice. */
static void fold_gpu(folder *folder)
{
    const kt_trace *trace = folder->trace;
    folder->has_failed |= !kt_find_nesting(&folder->nesting, trace);
    KT_EACH(event, &trace->gpu) {
        if (!kt_has_time(event) || !kt_is_exported(folder->source, event) || folder->has_failed)
            continue;
        fineness fineness = event->kind == KT_EVENT_BATCH       ? BATCHES
                            : event->kind == KT_EVENT_GPU_SCOPE ? SCOPES
                                                                : OPERATIONS;
        uint32_t root = folder->roots.items[kt_event_track(trace, event)->device];
        folder->weights.items[root].finest = KT_MAX(folder->weights.items[root].finest, fineness);
        if (fineness == SCOPES && folder->weights.items[root].finest > SCOPES)
            continue;
        int64_t length_ns = kt_event_duration_ns(event);
        uint32_t node = node_of(folder, event, root);
        const kt_event *outer = outer_of(folder, event);
        add_weight(folder, node, fineness, length_ns);
        if (fineness == BATCHES)
            add_weight(folder, node, OPERATIONS, length_ns);
        else if (fineness == SCOPES)
            add_weight(folder, node_at(folder, node).parent, SCOPES, -length_ns);
        else if (outer)
            add_weight(folder, node_of(folder, outer, root), OPERATIONS, -length_ns);
    }
}

static kt_status fold_shard(void *user, const kt_shard *shard)
{
    folder *folder = user;
    folder->shard = shard;
    folder->trace = shard->trace;
    for (size_t i = 0; i < shard->trace->gpu.count && !folder->has_gpu_events; i++)
        folder->has_gpu_events = kt_is_exported(folder->source, &shard->trace->gpu.items[i]);
    folder->has_failed |= !kt_array_resize(&folder->places, shard->trace->host.count);
    fold_host(folder, !folder->has_gpu_events);
    fold_gpu(folder);
    return folder->has_failed ? kt_fail_memory() : KT_OK;
}

static int64_t weight_of(const folder *folder, uint32_t number)
{
    uint32_t root = number;
    while (node_at(folder, root).parent)
        root = node_at(folder, root).parent;
    fineness finest = folder->weights.items[root].finest;
    return finest == HOST_SPANS && folder->has_gpu_events ? 0 : folder->weights.items[number].ns[finest];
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
    kt_array_free(&folder->roots);
    kt_map_free(&folder->stack_grafts);
    kt_interner_free(&folder->labels);
    kt_interner_free(&folder->nodes);
    kt_map_free(&folder->grafts);
    kt_nesting_free(&folder->nesting);
    kt_buffer_free(&folder->text);
    kt_buffer_free(&folder->path);
    kt_buffer_free(&folder->outer_path);
}

static kt_status fold(folder *folder, kt_progress progress)
{
    const kt_trace *trace = folder->source->trace;
    if (!kt_array_resize(&folder->stacks, trace->tracks.count) || !kt_array_resize(&folder->weights, 1) ||
        !kt_array_resize(&folder->roots, trace->devices.count))
        return kt_fail_memory();
    for (uint32_t i = 0; i < trace->devices.count; i++)
        folder->roots.items[i] = child_named(folder, 0, kt_device_title(trace, i, &folder->text));
    return kt_visit_shards(folder->source, progress, fold_shard, folder);
}

kt_status kt_export_folded(const kt_source *source, kt_progress progress, kt_buffer *out)
{
    folder folder = {.source = source};
    kt_status status = fold(&folder, progress);
    for (uint32_t node = 1; node < folder.weights.count && status == KT_OK && !out->error; node++) {
        int64_t weight = weight_of(&folder, node);
        if (weight <= 0)
            continue;
        put_stack(&folder, node, out);
        kt_put_char(out, ' ');
        kt_put_integer(out, weight);
        kt_put_char(out, '\n');
    }
    free_folder(&folder);
    return status == KT_OK ? kt_buffer_finish(out) : status;
}
