/* The job's table of collectives. All ranks leave one together, so the last to arrive has the shortest time: that is
 * the transfer, and the rest of the others' time is waiting. No clocks need agree. */
#include "analysis/job/passes.h"
#include "analysis/summary/bandwidth.h"

#include "base/hash.h"

typedef struct row {
    kt_collective_summary sum; /* over the ranks */
    int64_t rank_count;
    kt_weighted transfer_ns;
} row;

/* One collective, as all its ranks saw it. */
typedef struct instance {
    int64_t rank_count, shortest_ns;
} instance;

typedef struct table {
    kt_job *job;
    KT_ARRAY(row) rows;
    KT_ARRAY(instance) instances;
    kt_map row_numbers, instance_numbers;
} table;

static void add_row(table *table, const kt_collective_summary *more)
{
    uint32_t number = kt_number_of(&table->row_numbers, kt_collective_key(more));
    if (number == table->rows.count)
        kt_append(&table->rows, (row){.sum = {more->name, more->bytes, more->ranks, .transfer_ns = KT_ABSENT}});
    row *row = &table->rows.items[number];
    row->rank_count++;
    row->sum.count += more->count;
    kt_accumulate(&row->sum.gpu_ns, more->gpu_ns);
}

static instance *instance_of(table *table, const kt_collective *collective)
{
    uint64_t key = kt_hash_mix(kt_hash_mix(collective->key, collective->total), collective->communicator);
    uint32_t number = kt_number_of(&table->instance_numbers, key);
    if (number == table->instances.count)
        kt_append(&table->instances, (instance){.shortest_ns = INT64_MAX});
    return &table->instances.items[number];
}

static void add_rank(table *table, const kt_rank *rank)
{
    KT_EACH(more, &rank->collective_rows)
        add_row(table, more);
    for (size_t i = 0; rank->has_collectives && i < rank->collectives.count; i++) {
        instance *instance = instance_of(table, &rank->collectives.items[i]);
        instance->rank_count++;
        instance->shortest_ns = KT_MIN(instance->shortest_ns, kt_length(rank->collectives.items[i].presence));
    }
}

/* The last to arrive could be a rank that is missing, so only an instance that has all its ranks counts. */
static void add_transfers(table *table, const kt_rank *rank)
{
    for (size_t i = 0; rank->has_collectives && i < rank->collectives.count; i++) {
        const kt_collective *collective = &rank->collectives.items[i];
        const instance *instance = instance_of(table, collective);
        uint64_t place = kt_map_get(&table->row_numbers, collective->row);
        row *row = place ? &table->rows.items[place - 1] : NULL;
        if (row && instance->rank_count == (row->sum.ranks == KT_ABSENT ? table->job->world_size : row->sum.ranks))
            kt_weigh(&row->transfer_ns, (double)instance->shortest_ns, 1);
    }
}

static kt_collective_summary mean_of_ranks(const row *row)
{
    kt_collective_summary mean = row->sum;
    mean.mean_ns = kt_round((double)mean.gpu_ns / (double)mean.count);
    mean.count = kt_round((double)mean.count / (double)row->rank_count);
    mean.gpu_ns /= row->rank_count;
    if (row->transfer_ns.weight > 0)
        mean.transfer_ns = kt_round(kt_mean(row->transfer_ns));
    kt_rate_collective(&mean);
    return mean;
}

void kt_merge_transfers(kt_job *job, kt_analysis *analysis)
{
    table table = {.job = job};
    table.rows.allocator = table.instances.allocator = &job->workspace.allocator;
    table.row_numbers.allocator = table.instance_numbers.allocator = &job->workspace.allocator;
    KT_EACH(rank, &job->rows)
        add_rank(&table, *rank);
    KT_EACH(rank, &job->rows)
        add_transfers(&table, *rank);
    analysis->collectives.items = kt_job_keep(job, table.rows.count, sizeof(kt_collective_summary));
    analysis->collectives.count = 0;
    KT_EACH(row, &table.rows)
        analysis->collectives.items[analysis->collectives.count++] = mean_of_ranks(row);
    KT_SORT(&analysis->collectives, kt_longest_collective_first);
}
