/* Which scopes to show when there is no room for them all. */
#include "report/report.h"

#include <stdlib.h>

/* What a scope means for the GPU comes first, so that a thread that only sleeps comes last. */
typedef struct ranked_scope {
    int64_t device_ns; /* the GPU's time in it, busy or idle */
    int64_t host_ns;
    size_t place;
    bool is_relay; /* it only hands on from its parent to one child, as most frames of a call stack do */
} ranked_scope;

static int heaviest_first(const void *left, const void *right)
{
    const ranked_scope *a = left, *b = right;
    if (a->is_relay != b->is_relay)
        return a->is_relay - b->is_relay;
    if (a->device_ns != b->device_ns)
        return a->device_ns > b->device_ns ? -1 : 1;
    if (a->host_ns != b->host_ns)
        return a->host_ns > b->host_ns ? -1 : 1;
    return a->place < b->place ? -1 : a->place > b->place;
}

static bool is_nearly_all(const ranked_scope *part, const ranked_scope *whole)
{
    int64_t whole_ns = whole->device_ns ? whole->device_ns : whole->host_ns;
    return (whole->device_ns ? part->device_ns : part->host_ns) >= whole_ns - whole_ns / 50;
}

/* A scope weighs at least as much as any inside it and comes before them, so it is never chosen after one of them. */
static void weigh(const kt_analysis *analysis, ranked_scope *ranks)
{
    for (size_t place = analysis->scopes.count; place--;) {
        const kt_scope_node *node = &analysis->scopes.items[place];
        int64_t device_ns = KT_MAX(node->gpu_ns, 0);
        kt_accumulate(&device_ns, KT_MAX(node->idle_ns, 0));
        ranked_scope *own = &ranks[place];
        *own = (ranked_scope){KT_MAX(own->device_ns, device_ns), KT_MAX(own->host_ns, node->cpu_ns), .place = place};
        if (node->parent) {
            ranked_scope *parent = &ranks[node->parent - analysis->scopes.items];
            parent->device_ns = KT_MAX(parent->device_ns, own->device_ns);
            parent->host_ns = KT_MAX(parent->host_ns, own->host_ns);
        }
    }
}

static void mark_relays(const kt_analysis *analysis, ranked_scope *ranks)
{
    const kt_scope_node *nodes = analysis->scopes.items;
    KT_EACH(node, &analysis->scopes) {
        if (node->depth < 2)
            continue;
        ranked_scope *parent = &ranks[node->parent - nodes];
        parent->is_relay |=
            is_nearly_all(&ranks[node - nodes], parent) && is_nearly_all(parent, &ranks[node->parent->parent - nodes]);
    }
}

bool *kt_choose_scopes(const kt_analysis *analysis, size_t limit, bool may_skip)
{
    size_t count = analysis->scopes.count;
    ranked_scope *ranks = kt_allocate(NULL, count + 1, sizeof *ranks);
    bool *is_chosen = ranks ? kt_allocate(NULL, count + 1, sizeof *is_chosen) : NULL;
    if (is_chosen) {
        weigh(analysis, ranks);
        if (may_skip)
            mark_relays(analysis, ranks);
        if (limit < count)
            qsort(ranks, count, sizeof *ranks, heaviest_first);
        for (size_t i = 0; i < KT_MIN(limit, count); i++)
            is_chosen[ranks[i].place] = true;
    }
    kt_free(NULL, ranks);
    return is_chosen;
}
