/* The scope tree: host scopes, operators and GPU scopes, merged by path. */
#include "analysis/summary/efficiency.h"
#include "analysis/summary/passes.h"

#include "base/hash.h"

/* Past these depths, traced Python calls get no nodes, which leaves room for the operators and scopes inside them. */
#define LIBRARY_CALL_DEPTH 100
#define USER_CALL_DEPTH (KT_SCOPE_DEPTH_LIMIT - 32)

/* Node 0 is above the roots. A node's number is higher than its parent's. */
typedef struct node {
    /* These come first, as each execution needs them. */
    kt_durations durations;
    int64_t selected_ns; /* the part of them that is inside the range */
    uint32_t detail;     /* the last that was looked through for metadata */

    const char *name;
    kt_event_kind kind;
    uint32_t parent, first_child, last_child, next_sibling;
    uint32_t depth;
    kt_sketch time;
    int64_t untimed_count;
    const char *untimed_reason;
    kt_workload *workload; /* null until it has one */
    KT_ARRAY(kt_attribute) metadata;

    /* Each is KT_ABSENT if there is none. */
    int64_t launched_ns;  /* the work under it */
    int64_t recording_ns; /* a GPU scope's time on the host */
    int64_t idle_ns;
} node;

/* What publishing works out for a node. */
typedef struct entry {
    int64_t cpu_ns, gpu_ns, children_cpu_ns, children_gpu_ns;
    bool is_listed;
} entry;

typedef struct kt_scope_tree {
    KT_ARRAY(node) nodes;
    kt_map children; /* numbers them from 0, by parent, kind and name */
    kt_map paths;    /* from a node and a KT_KEY_PARENT below it to 1 + where that leads */
    kt_interner labels;
    struct recent {
        uint32_t parent, name, kind, child;
    } recent[4096];
} tree;

static void add_time(int64_t *total, int64_t amount)
{
    if (amount == KT_ABSENT)
        return;
    *total = KT_MAX(*total, 0);
    kt_accumulate(total, amount);
}

static node new_node(uint32_t parent, kt_event_kind kind, const char *name)
{
    return (node){.name = name,
                  .kind = kind,
                  .parent = parent,
                  .launched_ns = KT_ABSENT,
                  .recording_ns = KT_ABSENT,
                  .idle_ns = KT_ABSENT};
}

/* Equal names have equal addresses. */
static uint32_t child_of(tree *tree, uint32_t parent, kt_event_kind kind, const char *name)
{
    uint32_t depth = tree->nodes.items[parent].depth;
    if (depth == KT_SCOPE_DEPTH_LIMIT)
        return parent;
    uint32_t number =
        1 + kt_number_of(&tree->children, kt_hash_mix(kt_hash_mix(kind, (uint64_t)parent << 8), (uintptr_t)name));
    if (number == tree->nodes.count) {
        kt_append(&tree->nodes, new_node(parent, kind, name));
        node *nodes = tree->nodes.items;
        nodes[number].depth = depth + 1;
        nodes[number].durations.allocator = nodes[number].metadata.allocator = tree->nodes.allocator;
        *(nodes[parent].last_child ? &nodes[nodes[parent].last_child].next_sibling : &nodes[parent].first_child) =
            number;
        nodes[parent].last_child = number;
    }
    return number;
}

/* Programs repeat themselves, so a path has mostly been looked up a moment ago. */
static uint32_t host_child_of(const kt_summary *summary, uint32_t parent, const kt_event *scope)
{
    struct recent *recent = &summary->tree->recent[(parent * 31 + scope->name) % KT_COUNT(summary->tree->recent)];
    if (recent->parent != parent || recent->name != scope->name || recent->kind != scope->kind)
        *recent = (struct recent){parent, scope->name, scope->kind,
                                  child_of(summary->tree, parent, scope->kind, kt_event_name(summary->trace, scope))};
    return recent->child;
}

/* The same address as the trace's string, where it has one. */
static const char *label_of(kt_summary *summary, const char *text, size_t length)
{
    uint32_t string = kt_interner_find(&summary->tables->strings, text, length);
    if (string != KT_NONE)
        return kt_string(summary->tables, string);
    return kt_interner_get(&summary->tree->labels, kt_intern(&summary->tree->labels, text, length)).bytes;
}

/* The node that a GPU event or a recording is directly inside. */
static uint32_t node_around(kt_summary *summary, const kt_event *event)
{
    uint32_t above = event->link                 ? summary->nodes[event->link - 1]
                     : kt_is_on_gpu(event->kind) ? 0
                                                 : summary->nodes[event - summary->trace->host.items];
    const char *path = event->detail ? kt_detail_text(summary->tables, event->detail, KT_KEY_PARENT) : NULL;
    if (!path || !*path)
        return above;
    uint64_t key = kt_hash_mix(kt_hash_mix(0, above), (uintptr_t)path);
    uint64_t known = kt_map_get(&summary->tree->paths, key);
    if (known)
        return (uint32_t)(known - 1);
    for (const char *end = NULL; !end || *end; path = end + 1) {
        end = strchr(path, KT_PATH_SEPARATOR);
        end = end ? end : path + strlen(path);
        above = child_of(summary->tree, above, KT_EVENT_GPU_SCOPE, label_of(summary, path, (size_t)(end - path)));
    }
    kt_certain(kt_map_put(&summary->tree->paths, key, (uint64_t)above + 1));
    return above;
}

/* The node of a GPU scope or its recording; null if it is too deep to have one. */
static node *gpu_scope_node(kt_summary *summary, const kt_event *event)
{
    uint32_t around = node_around(summary, event);
    uint32_t own = child_of(summary->tree, around, KT_EVENT_GPU_SCOPE, kt_event_name(summary->trace, event));
    return own == around ? NULL : &summary->tree->nodes.items[own];
}

static void set_metadata(node *node, const kt_attribute *attribute)
{
    size_t place = 0;
    while (place < node->metadata.count && node->metadata.items[place].key != attribute->key)
        place++;
    if (place < node->metadata.count)
        node->metadata.items[place] = *attribute;
    else if (place < KT_FIELD_LIMIT)
        kt_append(&node->metadata, *attribute);
}

static void take_metadata(const kt_summary *summary, node *node, uint32_t detail)
{
    kt_attributes attributes = kt_detail(summary->tables, detail);
    KT_EACH(attribute, &attributes)
        if (attribute->key >= KT_KEY_COUNT &&
            !strncmp(kt_string(summary->tables, attribute->key), KT_USER_KEY_PREFIX, strlen(KT_USER_KEY_PREFIX)))
            set_metadata(node, attribute);
    node->detail = detail;
}

static kt_workload *workload_of(const kt_summary *summary, node *node)
{
    if (!node->workload)
        node->workload = kt_scratch(summary->workspace, 1, sizeof *node->workload);
    return node->workload;
}

KT_INLINE void count_execution(kt_summary *summary, node *node, const kt_event *event)
{
    if (event->detail != node->detail)
        take_metadata(summary, node, event->detail);
    if (!kt_is_timed(event)) {
        node->untimed_count++;
        node->untimed_reason = kt_detail_text(summary->tables, event->detail, KT_KEY_REASON);
        return;
    }
    kt_append(&node->durations, kt_event_duration_ns(event));
    kt_accumulate(&node->selected_ns, kt_length(kt_clip(kt_range_of(event), summary->timeline->range)));
    /* An operator's arithmetic is done on the GPU, so its host time gives no rate. */
    if (event->kind != KT_EVENT_OPERATOR &&
        (kt_detail(summary->tables, event->detail).count || (summary->samples && event->kind == KT_EVENT_GPU_SCOPE)))
        kt_workload_add(summary, workload_of(summary, node), event);
}

static bool has_node(const kt_summary *summary, uint32_t place, uint32_t around)
{
    const kt_event *event = &summary->trace->host.items[place];
    if (!summary->model->host[place].is_python_call)
        return kt_is_host_scope(event->kind);
    uint32_t stack = kt_event_stack(summary->trace, event);
    bool is_users = summary->model->origins[stack].source == stack;
    return summary->tree->nodes.items[around].depth < (is_users ? USER_CALL_DEPTH : LIBRARY_CALL_DEPTH);
}

static void place_host_events(kt_summary *summary)
{
    const kt_trace *trace = summary->trace;
    for (uint32_t place = 0; place < trace->host.count; place++) {
        const kt_event *event = &trace->host.items[place];
        uint32_t around =
            summary->model->parents[place] == KT_NONE ? 0 : summary->nodes[summary->model->parents[place]];
        uint32_t own = summary->nodes[place] =
            has_node(summary, place, around) ? host_child_of(summary, around, event) : around;
        if (own != around && summary->timeline->is_host_selected[place])
            count_execution(summary, &summary->tree->nodes.items[own], event);
    }
}

static void place_gpu_events(kt_summary *summary)
{
    const kt_trace *trace = summary->trace;
    for (uint32_t place = 0; place < trace->gpu.count; place++) {
        const kt_event *event = &trace->gpu.items[place];
        if (!summary->timeline->gpu[place].is_selected)
            continue;
        node *own = event->kind == KT_EVENT_GPU_SCOPE ? gpu_scope_node(summary, event) : NULL;
        if (own)
            count_execution(summary, own, event);
        if (summary->timeline->gpu[place].is_work) {
            uint32_t around = node_around(summary, event);
            add_time(&summary->tree->nodes.items[around].launched_ns, kt_self_ns(summary->timeline, place));
        }
    }
    for (uint32_t place = 0; place < trace->host.count && kt_host_has(summary->model, KT_EVENT_RECORDING); place++) {
        const kt_event *event = &trace->host.items[place];
        bool counts =
            event->kind == KT_EVENT_RECORDING && summary->timeline->is_host_selected[place] && kt_is_timed(event);
        node *own = counts ? gpu_scope_node(summary, event) : NULL;
        if (own)
            add_time(&own->recording_ns, kt_event_duration_ns(event));
    }
}

static void plant_tree(kt_summary *summary)
{
    tree *tree = summary->tree = kt_scratch(summary->workspace, 1, sizeof *tree);
    tree->nodes.allocator = tree->children.allocator = tree->paths.allocator = &summary->workspace->allocator;
    tree->labels = kt_interner_with(&summary->workspace->allocator);
    kt_append(&tree->nodes, new_node(0, KT_EVENT_HOST_SCOPE, NULL));
}

void kt_gather_scopes(kt_summary *summary)
{
    plant_tree(summary);
    tree *tree = summary->tree;
    summary->nodes = kt_scratch(summary->workspace, summary->trace->host.count, sizeof *summary->nodes);
    place_host_events(summary);
    place_gpu_events(summary);
    KT_EACH(node, &tree->nodes) {
        node->time = kt_sketch_for(summary, node->durations.items, node->durations.count);
        kt_array_free(&node->durations);
    }
    for (size_t i = tree->nodes.count - 1; i; i--)
        add_time(&tree->nodes.items[tree->nodes.items[i].parent].launched_ns, tree->nodes.items[i].launched_ns);

    /* Of operators that call each other, the outermost is the one in the program's source. */
    summary->owners.count = tree->nodes.count;
    summary->owners.items = (const char **)kt_scratch(summary->workspace, tree->nodes.count, sizeof(char *));
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const node *own = &tree->nodes.items[i];
        bool is_inner = own->kind == KT_EVENT_OPERATOR && tree->nodes.items[own->parent].kind == KT_EVENT_OPERATOR;
        summary->owners.items[i] = is_inner ? summary->owners.items[own->parent] : own->name;
    }
}

void kt_set_scope_idle(kt_summary *summary, int64_t *idle_ns)
{
    node *nodes = summary->tree->nodes.items;
    for (size_t i = summary->tree->nodes.count - 1; i && summary->timeline->devices.count; i--) {
        kt_accumulate(&idle_ns[nodes[i].parent], idle_ns[i]);
        nodes[i].idle_ns = idle_ns[i];
    }
}

uint32_t kt_node_holding_most(const kt_summary *summary, kt_node_times *times)
{
    const node *nodes = summary->tree->nodes.items;
    size_t count = times->nodes.count;
    int64_t *own_ns = kt_scratch(summary->workspace, count, sizeof *own_ns);
    for (size_t i = 0; i < count; i++)
        own_ns[i] = times->times_ns[times->nodes.items[i]];
    for (size_t i = 0; i < count; i++)
        for (uint32_t inner = times->nodes.items[i]; inner; inner = nodes[inner].parent)
            kt_add_node_time(times, nodes[inner].parent, own_ns[i]);
    kt_free(&summary->workspace->allocator, own_ns);

    uint32_t found = 0;
    KT_EACH(number, &times->nodes)
        if (times->times_ns[*number] > times->times_ns[0] / 2 &&
            KT_MAX(nodes[*number].launched_ns, 0) < nodes[0].launched_ns / 2)
            found = KT_MAX(found, *number);
    return found;
}

static void merge_node(kt_summary *whole, node *sum, const node *more)
{
    kt_merge_sketch(whole->workspace, &sum->time, &more->time);
    kt_accumulate(&sum->selected_ns, more->selected_ns);
    sum->untimed_count += more->untimed_count;
    sum->untimed_reason = more->untimed_count ? more->untimed_reason : sum->untimed_reason;
    add_time(&sum->launched_ns, more->launched_ns);
    add_time(&sum->recording_ns, more->recording_ns);
    add_time(&sum->idle_ns, more->idle_ns);
    if (more->workload)
        kt_merge_workload(workload_of(whole, sum), more->workload);
    KT_EACH(attribute, &more->metadata)
        set_metadata(sum, attribute);
}

void kt_merge_scopes(kt_summary *whole, const kt_summary *part)
{
    if (!whole->tree)
        plant_tree(whole);
    uint32_t *numbers = kt_scratch(whole->workspace, part->tree->nodes.count, sizeof *numbers);
    for (size_t i = 1; i < part->tree->nodes.count; i++) {
        const node *more = &part->tree->nodes.items[i];
        const char *name =
            more->kind == KT_EVENT_GPU_SCOPE ? label_of(whole, more->name, strlen(more->name)) : more->name;
        numbers[i] = child_of(whole->tree, numbers[more->parent], more->kind, name);
        merge_node(whole, &whole->tree->nodes.items[numbers[i]], more);
    }
    kt_free(&whole->workspace->allocator, numbers);
}

static int64_t count_of(const node *node)
{
    return node->time.distribution.count + node->untimed_count;
}

/* Children come first. An untimed scope passes on what its children took, and claims no time of its own. */
static void total_up(const kt_summary *summary, const node *node, entry *own, entry *parent)
{
    int64_t timed_ns = node->time.distribution.count ? node->selected_ns : KT_ABSENT;
    own->cpu_ns = node->kind == KT_EVENT_GPU_SCOPE ? node->recording_ns : timed_ns;
    own->gpu_ns = node->kind == KT_EVENT_GPU_SCOPE && count_of(node) ? timed_ns : node->launched_ns;
    add_time(&parent->children_cpu_ns, own->cpu_ns);
    add_time(&parent->children_gpu_ns, own->gpu_ns == KT_ABSENT ? own->children_gpu_ns : own->gpu_ns);

    const char *filter = summary->options.filter;
    bool is_used = count_of(node) || own->gpu_ns != KT_ABSENT || own->cpu_ns != KT_ABSENT;
    own->is_listed |= is_used && (!filter || kt_glob_matches(filter, node->name));
    parent->is_listed |= own->is_listed;
}

static int64_t less(int64_t total_ns, int64_t children_ns)
{
    return total_ns == KT_ABSENT ? KT_ABSENT : KT_MAX(total_ns - children_ns, 0);
}

static kt_scope_node describe(const kt_summary *summary, const node *node, const entry *entry)
{
    static const kt_workload no_work;
    return (kt_scope_node){
        .name = node->kind == KT_EVENT_GPU_SCOPE ? kt_say(summary->workspace, "%s", node->name) : node->name,
        .kind = node->kind,
        .depth = node->depth - 1,
        .count = count_of(node),
        .untimed_count = node->untimed_count,
        .untimed_reason = node->untimed_reason,
        .cpu_ns = entry->cpu_ns,
        .self_cpu_ns = less(entry->cpu_ns, entry->children_cpu_ns),
        .gpu_ns = entry->gpu_ns,
        .self_gpu_ns = less(entry->gpu_ns, entry->children_gpu_ns),
        .idle_ns = node->idle_ns,
        .time = kt_sketch_distribution(&node->time),
        .efficiency = kt_efficiency_of(node->workload ? node->workload : &no_work),
        .metadata = {kt_keep_copy(summary->workspace, node->metadata.items, node->metadata.count, sizeof(kt_attribute)),
                     node->metadata.count},
    };
}

/* Publishes a node's children, and returns the first. */
static const kt_scope_node *publish(kt_summary *summary, const entry *entries, const node *parent,
                                    const kt_scope_node *published)
{
    const node *nodes = summary->tree->nodes.items;
    const kt_scope_node *first = NULL;
    const kt_scope_node **link = &first;
    for (uint32_t number = parent->first_child; number; number = nodes[number].next_sibling) {
        if (!entries[number].is_listed)
            continue;
        kt_scope_node *result = &summary->scopes.items[summary->scopes.count++];
        *result = describe(summary, &nodes[number], &entries[number]);
        result->parent = published;
        result->first_child = publish(summary, entries, &nodes[number], result);
        *link = result;
        link = &result->next_sibling;
    }
    return first;
}

void kt_publish_scopes(kt_summary *summary)
{
    const node *nodes = summary->tree->nodes.items;
    entry *entries = kt_scratch(summary->workspace, summary->tree->nodes.count, sizeof *entries);
    size_t listed = 0;
    for (size_t i = summary->tree->nodes.count - 1; i; i--) {
        total_up(summary, &nodes[i], &entries[i], &entries[nodes[i].parent]);
        listed += entries[i].is_listed;
    }
    summary->scopes.items = kt_keep(summary->workspace, listed, sizeof(kt_scope_node));
    publish(summary, entries, &nodes[0], NULL);
    kt_free(&summary->workspace->allocator, entries);
}
