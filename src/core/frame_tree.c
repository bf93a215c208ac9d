/* The tree of one frame: gathering its scopes, linking them, and printing them. */
#include "base/os/process.h"
#include "base/text.h"
#include "core/frames.h"

#include <inttypes.h>
#include <stdlib.h>

/* Scope ids and orders share a map, and no order gets this high. */
#define BY_ID (UINT64_C(1) << 63)

#define LABEL_COLUMNS 44
#define INDENT_LIMIT 32

void kt_frame_add(const kt_frames *frames, kt_pending_frame *frame, const kt_running *scope,
                  const kt_scope_result *result)
{
    if (frame->is_dropped)
        return;
    kt_frame_node node = {
        .result = *result,
        .id = kt_scope_id(scope->recorder, scope->serial),
        .order = scope->order,
        .parent_order = scope->parent_order,
        .parent_id = scope->parent_id,
        .sequence = scope->sequence,
        .earliest_ns = KT_MAX(scope->earliest_ns, scope->host_start_ns),
    };
    bool fits = frame->nodes.count < frames->max_scopes;
    if (fits && !scope->static_label)
        node.result.label = kt_arena_copy(&frame->labels, result->label, strlen(result->label));
    if (!fits || !node.result.label || !kt_array_push(&frame->nodes, node))
        atomic_fetch_add(&frame->lost_count, 1);
}

static int by_submission(const void *one, const void *other)
{
    const kt_frame_node *a = one;
    const kt_frame_node *b = other;
    if (a->earliest_ns != b->earliest_ns)
        return a->earliest_ns < b->earliest_ns ? -1 : 1;
    if (a->sequence != b->sequence)
        return a->sequence < b->sequence ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static bool index_nodes(const kt_pending_frame *frame, kt_map *places)
{
    bool has_explicit_parents = false;
    KT_EACH(node, &frame->nodes)
        has_explicit_parents |= node->parent_id != 0;
    kt_map_clear(places);
    for (size_t i = 0; i < frame->nodes.count; i++) {
        const kt_frame_node *node = &frame->nodes.items[i];
        if (!kt_map_put(places, node->order, i + 1) ||
            (has_explicit_parents && node->id && !kt_map_put(places, node->id | BY_ID, i + 1)))
            return false;
    }
    return true;
}

static bool is_inside(const kt_scope_result *scope, const kt_scope_result *outer)
{
    while (scope && scope != outer)
        scope = scope->parent;
    return scope;
}

bool kt_frame_assemble(kt_pending_frame *frame, kt_map *places)
{
    if (frame->nodes.count)
        qsort(frame->nodes.items, frame->nodes.count, sizeof *frame->nodes.items, by_submission);
    if (!index_nodes(frame, places))
        return false;
    kt_frame_node roots = {0};
    uint32_t process_id = kt_process_id();
    KT_EACH(node, &frame->nodes) {
        uint64_t place = kt_map_get(places, node->parent_id ? node->parent_id | BY_ID : node->parent_order);
        kt_frame_node *parent = place ? &frame->nodes.items[place - 1] : &roots;
        /* An explicit parent can run inside its own child, if the child spans command buffers. */
        if (node->result.first_child && is_inside(&parent->result, &node->result))
            parent = &roots;
        node->result.process_id = process_id;
        node->result.parent = parent == &roots ? NULL : &parent->result;
        *(parent->last_child ? &parent->last_child->result.next_sibling : &parent->result.first_child) = &node->result;
        parent->last_child = node;
    }
    frame->frame.first_scope = roots.result.first_child;
    frame->frame.scope_count = frame->nodes.count;
    frame->frame.omitted_count = atomic_load(&frame->lost_count);
    return true;
}

static void print_scope(kt_buffer *out, const kt_scope_result *scope, size_t depth)
{
    int columns = 2 * (int)KT_MIN(depth + 1, INDENT_LIMIT);
    kt_print(out, "%*s", columns, "");
    kt_put_printable(out, scope->label);
    for (const char *next = scope->label; *next; columns++)
        kt_utf8_next(&next);
    kt_print(out, "%*s ", KT_MAX(LABEL_COLUMNS - columns, 0), "");
    if (scope->timing == KT_TIMING_VALID)
        kt_print(out, "%10.3f ms\n", (double)(scope->end_ns - scope->start_ns) / (double)KT_MILLISECOND);
    else
        kt_print(out, "%10s (%s)\n", "n/a", scope->reason);
}

kt_status kt_frame_print(const kt_frame *frame, FILE *file)
{
    if (!frame || !file)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_frame_print needs a frame and a file");
    kt_buffer out = {.file = file};
    kt_print(&out, "frame %" PRIu64 "\n", frame->number);
    size_t depth = 0;
    for (const kt_scope_result *scope = frame->first_scope; scope;) {
        print_scope(&out, scope, depth);
        if (scope->first_child) {
            scope = scope->first_child;
            depth++;
            continue;
        }
        for (; scope && !scope->next_sibling; depth--)
            scope = scope->parent;
        scope = scope ? scope->next_sibling : NULL;
    }
    if (frame->omitted_count)
        kt_print(&out, "  and %zu scopes that are not shown\n", frame->omitted_count);
    kt_status status = kt_buffer_finish(&out);
    kt_buffer_free(&out);
    return status;
}
