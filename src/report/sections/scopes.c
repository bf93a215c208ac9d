#include "report/report.h"
#include "report/sections/sections.h"

#include <errno.h>

typedef struct scope_tree {
    kt_table table;
    const kt_scope_node *nodes;
    const bool *is_chosen;
    int64_t longest_gpu_ns;
    kt_buffer name;
} scope_tree;

static void add_scope(scope_tree *tree, const kt_scope_node *node, size_t depth)
{
    tree->name.size = 0;
    kt_print(&tree->name, "%s%s", !node->parent || tree->is_chosen[node->parent - tree->nodes] ? "" : "… ", node->name);
    kt_cell_time(&tree->table, node->gpu_ns);
    kt_cell_bar(&tree->table, KT_ACCENT, kt_ratio(node->gpu_ns, tree->longest_gpu_ns));
    kt_cell_time(&tree->table, node->idle_ns);
    kt_cell_time(&tree->table, node->cpu_ns);
    kt_cell_count(&tree->table, node->count);
    kt_cell_nested(&tree->table, depth, kt_buffer_text(&tree->name));
    kt_cell_styled(&tree->table, KT_FAINT, node->untimed_count ? node->untimed_reason : NULL);
}

static void add_siblings(scope_tree *tree, const kt_scope_node *first, size_t depth)
{
    for (const kt_scope_node *node = first; node; node = node->next_sibling) {
        bool is_chosen = tree->is_chosen[node - tree->nodes];
        if (is_chosen)
            add_scope(tree, node, depth);
        add_siblings(tree, node->first_child, depth + is_chosen);
    }
}

void kt_show_scopes(const kt_view *view)
{
    static const kt_column columns[] = {
        {"GPU", KT_NUMBER, 0},   {"", KT_BAR, 3},       {"GPU idle", KT_NUMBER, 1},  {"Host", KT_NUMBER, 0},
        {"Count", KT_NUMBER, 0}, {"Name", KT_WORDS, 0}, {"Why untimed", KT_WORDS, 0}};
    const kt_analysis *analysis = view->analysis;
    size_t shown = kt_rows_shown(view, analysis->scopes.count);
    if (!shown)
        return;
    bool *is_chosen = kt_choose_scopes(analysis, shown, true);
    if (!is_chosen) {
        view->document->out->error = ENOMEM;
        return;
    }
    scope_tree tree = {
        .table = KT_TABLE(view->document, columns), .nodes = analysis->scopes.items, .is_chosen = is_chosen};
    KT_EACH(node, &analysis->scopes)
        tree.longest_gpu_ns = KT_MAX(tree.longest_gpu_ns, node->gpu_ns);
    kt_counted_heading(view, "Scopes", shown, analysis->scopes.count);
    add_siblings(&tree, tree.nodes, 0);
    kt_document_release(view->document, &tree.name);
    kt_table_end(&tree.table);
    kt_free(NULL, is_chosen);
}
