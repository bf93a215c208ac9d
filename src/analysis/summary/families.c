/* GPU time by family of work, from the tables of operations and of operators. */
#include "analysis/summary/passes.h"

typedef struct row {
    kt_rollup rollup;
    kt_weighted operations; /* arithmetic ones, and their seconds */
    kt_weighted by_shapes;  /* likewise, of the operators that ask for such work */
} row;

typedef struct table {
    KT_ARRAY(row) rows;
    kt_map numbers;
} table;

int kt_longest_rollup_first(const void *a, const void *b)
{
    const kt_rollup *left = a;
    const kt_rollup *right = b;
    int order = KT_DESCENDING(left->gpu_ns, right->gpu_ns);
    return order ? order : strcmp(left->name, right->name);
}

static row *row_of(table *table, const char *family)
{
    uint32_t number = kt_number_of(&table->numbers, (uintptr_t)family);
    if (number == table->rows.count)
        kt_append(&table->rows, (row){.rollup.name = family});
    return &table->rows.items[number];
}

static void add_rate(kt_weighted *sum, const kt_efficiency *efficiency, int64_t time_ns)
{
    double seconds = kt_ratio(time_ns, KT_SECOND);
    kt_weigh(sum, efficiency->operations_per_second * seconds, seconds);
}

/* A convolution may run a product's kernels, so operators speak for a family only if they have about its time. */
static double rate_of(const row *row)
{
    double proportion = row->by_shapes.weight / kt_ratio(row->rollup.gpu_ns, KT_SECOND);
    return kt_mean(proportion > 2.0 / 3 && proportion < 3.0 / 2 ? row->by_shapes : row->operations);
}

void kt_publish_families(kt_summary *summary)
{
    table table = {.rows.allocator = &summary->workspace->allocator,
                   .numbers.allocator = &summary->workspace->allocator};
    KT_EACH(operation, &summary->operations) {
        row *row = row_of(&table, operation->family);
        row->rollup.count += operation->time.count;
        kt_accumulate(&row->rollup.gpu_ns, operation->self_ns);
        add_rate(&row->operations, &operation->efficiency, operation->self_ns);
    }
    KT_EACH(caller, &summary->operators)
        if (caller->family && kt_map_get(&table.numbers, (uintptr_t)caller->family))
            add_rate(&row_of(&table, caller->family)->by_shapes, &caller->efficiency, caller->rollup.gpu_ns);

    int64_t total_ns = kt_all_operations_ns(summary);
    summary->families.items = kt_keep(summary->workspace, table.rows.count, sizeof(kt_rollup));
    KT_EACH(row, &table.rows) {
        row->rollup.share = kt_ratio(row->rollup.gpu_ns, total_ns);
        row->rollup.operations_per_second = rate_of(row);
        summary->families.items[summary->families.count++] = row->rollup;
    }
    KT_SORT(&summary->families, kt_longest_rollup_first);
}
