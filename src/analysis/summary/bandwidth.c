#include "analysis/summary/bandwidth.h"

#include "analysis/model/collectives.h"
#include "analysis/workspace.h"
#include "base/hash.h"

#include <math.h>

static int64_t positive(const kt_tables *tables, uint32_t detail, kt_key key)
{
    int64_t value = kt_detail_integer(tables, detail, key);
    return value > 0 ? value : KT_ABSENT;
}

kt_collective_summary kt_describe_collective(const kt_tables *tables, const kt_event *event)
{
    const char *name = kt_collective_of(tables, event->name, event->detail);
    return (kt_collective_summary){
        .name = name ? name : "unknown",
        .bytes = positive(tables, event->detail, KT_KEY_BYTES),
        .ranks = positive(tables, event->detail, KT_KEY_RANKS),
        .count = 1,
        .gpu_ns = kt_event_duration_ns(event),
        .transfer_ns = KT_ABSENT,
    };
}

uint64_t kt_collective_key(const kt_collective_summary *row)
{
    return kt_hash_mix(kt_hash_mix(kt_hash_text(row->name), (uint64_t)row->bytes), (uint64_t)row->ranks);
}

/* What crosses each rank's link, as a multiple of the size. These are the factors of NCCL's tests:
 * https://github.com/NVIDIA/nccl-tests/blob/master/doc/PERFORMANCE.md */
static double bus_factor(const kt_collective_summary *row)
{
    static const struct {
        const char *name;
        double passes; /* over the other ranks' parts; 0 for one that sends the whole once */
    } kinds[] = {
        {"allreduce", 2}, {"allgather", 1}, {"reducescatter", 1}, {"alltoall", 1}, {"gather", 1},   {"scatter", 1},
        {"broadcast", 0}, {"reduce", 0},    {"send", 0},          {"recv", 0},     {"sendrecv", 0},
    };
    for (size_t i = 0; i < KT_COUNT(kinds) && row->ranks != 1; i++)
        if (!strcmp(row->name, kinds[i].name))
            return kinds[i].passes > 0 ? kinds[i].passes * (1 - kt_ratio(1, row->ranks)) : 1;
    return NAN;
}

void kt_rate_collective(kt_collective_summary *row)
{
    bool is_split = row->transfer_ns != KT_ABSENT;
    row->transfer_ns = is_split ? KT_MIN(row->transfer_ns, row->mean_ns) : KT_ABSENT;
    row->wait_ns = is_split ? row->mean_ns - row->transfer_ns : KT_ABSENT;
    double scale = bus_factor(row) * (double)KT_SECOND;
    row->bus_bytes_per_second = scale * kt_ratio(row->bytes, row->mean_ns);
    row->transfer_bytes_per_second = scale * kt_ratio(row->bytes, row->transfer_ns);
}

int kt_longest_collective_first(const void *a, const void *b)
{
    const kt_collective_summary *left = a;
    const kt_collective_summary *right = b;
    int order = KT_DESCENDING(left->gpu_ns, right->gpu_ns);
    order = order ? order : KT_DESCENDING(left->bytes, right->bytes);
    order = order ? order : KT_DESCENDING(left->ranks, right->ranks);
    return order ? order : strcmp(left->name, right->name);
}
