/* Which scopes to show when there is no room for them all. */
#include "report/report.h"

#include <stdlib.h>

typedef struct ranked_scope {
    int64_t weight_ns;
    size_t place;
} ranked_scope;

static int heaviest_first(const void *left, const void *right)
{
    const ranked_scope *a = left, *b = right;
    if (a->weight_ns != b->weight_ns)
        return a->weight_ns > b->weight_ns ? -1 : 1;
    return a->place < b->place ? -1 : a->place > b->place;
}

/* A scope weighs at least as much as any inside it and comes before them, so it is never chosen after one of them. */
static void weigh(const kt_analysis *analysis, ranked_scope *ranks)
{
    for (size_t place = analysis->scopes.count; place--;) {
        const kt_scope_node *node = &analysis->scopes.items[place];
        int64_t weight_ns = KT_MAX(ranks[place].weight_ns, KT_MAX(node->gpu_ns, node->cpu_ns));
        ranks[place] = (ranked_scope){weight_ns, place};
        if (node->parent) {
            ranked_scope *parent = &ranks[node->parent - analysis->scopes.items];
            parent->weight_ns = KT_MAX(parent->weight_ns, weight_ns);
        }
    }
}

bool *kt_choose_scopes(const kt_analysis *analysis, size_t limit)
{
    size_t count = analysis->scopes.count;
    ranked_scope *ranks = kt_allocate(NULL, count + 1, sizeof *ranks);
    bool *is_chosen = ranks ? kt_allocate(NULL, count + 1, sizeof *is_chosen) : NULL;
    if (is_chosen) {
        weigh(analysis, ranks);
        if (limit < count)
            qsort(ranks, count, sizeof *ranks, heaviest_first);
        for (size_t i = 0; i < KT_MIN(limit, count); i++)
            is_chosen[ranks[i].place] = true;
    }
    kt_free(NULL, ranks);
    return is_chosen;
}
