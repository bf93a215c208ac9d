/* The table of collectives: a row for each kind, size and number of ranks. */
#include "analysis/summary/bandwidth.h"
#include "analysis/summary/passes.h"

/* An all-to-all may have a new size each time. Beyond this many rows, those of a new size go into one without. */
#define ROW_LIMIT 4096

typedef struct kt_collective_table {
    KT_ARRAY(kt_collective_summary) rows;
    kt_map numbers;
} table;

static table *open_table(const kt_summary *summary)
{
    table *table = kt_scratch(summary->workspace, 1, sizeof *table);
    table->rows.allocator = table->numbers.allocator = &summary->workspace->allocator;
    return table;
}

static void add(table *table, kt_collective_summary more)
{
    if (table->rows.count >= ROW_LIMIT && !kt_map_get(&table->numbers, kt_collective_key(&more)))
        more.bytes = KT_ABSENT;
    uint32_t number = kt_number_of(&table->numbers, kt_collective_key(&more));
    if (number == table->rows.count) {
        kt_append(&table->rows, more);
        return;
    }
    table->rows.items[number].count += more.count;
    kt_accumulate(&table->rows.items[number].gpu_ns, more.gpu_ns);
}

void kt_gather_collectives(kt_summary *summary)
{
    const kt_events *gpu = &summary->trace->gpu;
    summary->by_collective = open_table(summary);
    for (uint32_t place = 0; place < gpu->count; place++) {
        if (gpu->items[place].kind != KT_EVENT_COMMUNICATION || !kt_is_listed_work(summary, place))
            continue;
        add(summary->by_collective, kt_describe_collective(summary->tables, &gpu->items[place]));
    }
}

void kt_merge_collectives(kt_summary *whole, const kt_summary *part)
{
    if (!whole->by_collective)
        whole->by_collective = open_table(whole);
    KT_EACH(more, &part->by_collective->rows)
        add(whole->by_collective, *more);
}

void kt_publish_collectives(kt_summary *summary)
{
    KT_EACH(row, &summary->by_collective->rows) {
        row->mean_ns = kt_round((double)row->gpu_ns / (double)row->count);
        kt_rate_collective(row);
    }
    KT_SORT(&summary->by_collective->rows, kt_longest_collective_first);
    KT_PUBLISH(summary->workspace, &summary->collectives, &summary->by_collective->rows);
}
