#include "analysis/summary/efficiency.h"
#include "analysis/summary/passes.h"

#include <kerntime/formulas.h>

#include <math.h>
#include <string.h>

#define CACHED_SHAPES 1024

typedef struct kt_cached_shape {
    uint64_t key; /* 0 for a free entry */
    const kt_device_timeline *device;
    kt_shape shape;
} kt_cached_shape;

static double positive(const kt_tables *tables, uint32_t detail, kt_key key)
{
    double value = kt_detail_real(tables, detail, key);
    return value > 0 && isfinite(value) ? value : NAN;
}

double kt_device_limit(const kt_timeline *timeline, const kt_device_timeline *device, kt_key key)
{
    return device ? positive(timeline->tables, device->detail, key) : NAN;
}

static double volume(const kt_tables *tables, uint32_t detail, kt_key x)
{
    return positive(tables, detail, x) * fmax(positive(tables, detail, x + 1), 1) *
           fmax(positive(tables, detail, x + 2), 1);
}

static double sum_of_known(double a, double b)
{
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

static uint32_t or_zero(double amount)
{
    return (uint32_t)fmin(fmax(amount, 0), UINT32_MAX);
}

/* For a recorder that gave none. */
static double theoretical_occupancy(const kt_summary *summary, const kt_device_timeline *device, const kt_shape *shape)
{
    if (isnan(shape->registers) && isnan(shape->shared_bytes))
        return NAN;
    kt_occupancy_desc desc = {
        .size = sizeof desc,
        .group_threads = or_zero(shape->group_size),
        .thread_registers = or_zero(shape->registers),
        .group_shared_bytes = or_zero(shape->shared_bytes),
        .max_threads = or_zero(kt_device_limit(summary->timeline, device, KT_KEY_THREADS_PER_MULTIPROCESSOR)),
        .max_groups = or_zero(kt_device_limit(summary->timeline, device, KT_KEY_GROUPS_PER_MULTIPROCESSOR)),
        .registers = or_zero(kt_device_limit(summary->timeline, device, KT_KEY_REGISTERS_PER_MULTIPROCESSOR)),
        .shared_bytes = or_zero(kt_device_limit(summary->timeline, device, KT_KEY_SHARED_BYTES_PER_MULTIPROCESSOR)),
        .warp_size = or_zero(kt_device_limit(summary->timeline, device, KT_KEY_WARP_SIZE)),
    };
    /* The kernel did run, so an answer of 0 means that the stated limits are not the real ones. */
    double occupancy = kt_occupancy(&desc);
    return occupancy > 0 ? occupancy : NAN;
}

static kt_shape read_shape(const kt_summary *summary, const kt_device_timeline *device, const kt_event *event)
{
    const kt_tables *tables = summary->tables;
    uint32_t detail = event->detail;
    kt_shape shape = {
        .groups = volume(tables, detail, KT_KEY_GROUPS_X),
        .group_size = volume(tables, detail, KT_KEY_GROUP_SIZE_X),
        .registers = positive(tables, detail, KT_KEY_REGISTERS),
        .shared_bytes = positive(tables, detail, KT_KEY_SHARED_BYTES),
        .occupancy = positive(tables, detail, KT_KEY_OCCUPANCY),
        .bytes = positive(tables, detail, KT_KEY_BYTES),
        .operations = positive(tables, detail, KT_KEY_OPERATIONS),
        .traffic =
            sum_of_known(positive(tables, detail, KT_KEY_BYTES_READ), positive(tables, detail, KT_KEY_BYTES_WRITTEN)),
        .pool_hits = positive(tables, detail, KT_KEY_POOL_HITS),
        .pool_misses = positive(tables, detail, KT_KEY_POOL_MISSES),
    };
    const char *direction = kt_detail_text(tables, detail, KT_KEY_DIRECTION);
    if (!isnan(shape.traffic))
        shape.bytes = shape.traffic;
    else if (event->kind == KT_EVENT_FILL)
        shape.traffic = shape.bytes;
    else if (direction && !strcmp(direction, "device_to_device"))
        shape.traffic = 2 * shape.bytes;
    if (isnan(shape.occupancy))
        shape.occupancy = theoretical_occupancy(summary, device, &shape);
    shape.reach = shape.groups / kt_device_limit(summary->timeline, device, KT_KEY_MULTIPROCESSORS);
    if (shape.reach > 1)
        shape.reach = 1;
    return shape;
}

struct kt_cached_shape *kt_make_shape_cache(kt_workspace *workspace)
{
    return kt_scratch(workspace, CACHED_SHAPES, sizeof(kt_cached_shape));
}

const kt_shape *kt_shape_of(const kt_summary *summary, const kt_device_timeline *device, const kt_event *event)
{
    kt_cached_shape *cached = &summary->shapes[event->detail % CACHED_SHAPES];
    uint64_t key = (uint64_t)event->detail * KT_EVENT_KIND_LIMIT + event->kind;
    if (cached->key != key || cached->device != device)
        *cached = (kt_cached_shape){key, device, read_shape(summary, device, event)};
    return &cached->shape;
}

void kt_workload_add(const kt_summary *summary, kt_workload *workload, const kt_event *event)
{
    const kt_device_timeline *device = kt_device_of(summary->timeline, event);
    const kt_shape *shape = kt_shape_of(summary, device, event);
    double seconds = (double)kt_event_duration_ns(event) / (double)KT_SECOND;
    double bytes = shape->bytes;
    double traffic = shape->traffic;
    if (summary->samples && device && kt_is_compute(event->kind)) {
        uint32_t index = device->summary.device;
        double activity = kt_sampled_mean(summary, index, KT_SAMPLED_ACTIVITY, kt_range_of(event));
        double tensor_activity = kt_sampled_mean(summary, index, KT_SAMPLED_TENSOR_ACTIVITY, kt_range_of(event));
        double rate = kt_sampled_mean(summary, index, KT_SAMPLED_DRAM_RATE, kt_range_of(event));
        kt_weigh(&workload->activity, activity * seconds, seconds);
        kt_weigh(&workload->tensor_activity, tensor_activity * seconds, seconds);
        workload->sampled_count += !isnan(activity) || !isnan(tensor_activity) || !isnan(rate);
        if (isnan(traffic))
            bytes = traffic = rate * seconds;
    }
    workload->peak_bytes_per_second = device ? device->summary.peak_bytes_per_second : NAN;
    workload->peak_operations_per_second = device ? device->summary.peak_operations_per_second : NAN;
    kt_weigh(&workload->bytes, bytes, seconds);
    kt_weigh(&workload->traffic, traffic, seconds);
    kt_weigh(&workload->operations, shape->operations, seconds);
    kt_weigh(&workload->groups, shape->groups, 1);
    kt_weigh(&workload->group_size, shape->group_size, 1);
    kt_weigh(&workload->occupancy, shape->occupancy * seconds, seconds);
    kt_weigh(&workload->reach, shape->reach * seconds, seconds);
    double requests = sum_of_known(shape->pool_hits, shape->pool_misses);
    if (requests > 0)
        kt_weigh(&workload->pool, isnan(shape->pool_hits) ? 0 : shape->pool_hits, requests);
}

void kt_merge_workload(kt_workload *whole, const kt_workload *part)
{
    kt_merge_weighted(&whole->bytes, part->bytes);
    kt_merge_weighted(&whole->operations, part->operations);
    kt_merge_weighted(&whole->traffic, part->traffic);
    kt_merge_weighted(&whole->groups, part->groups);
    kt_merge_weighted(&whole->group_size, part->group_size);
    kt_merge_weighted(&whole->occupancy, part->occupancy);
    kt_merge_weighted(&whole->reach, part->reach);
    kt_merge_weighted(&whole->activity, part->activity);
    kt_merge_weighted(&whole->tensor_activity, part->tensor_activity);
    kt_merge_weighted(&whole->pool, part->pool);
    whole->sampled_count += part->sampled_count;
    whole->peak_bytes_per_second = fmax(whole->peak_bytes_per_second, part->peak_bytes_per_second);
    whole->peak_operations_per_second = fmax(whole->peak_operations_per_second, part->peak_operations_per_second);
}

kt_efficiency kt_efficiency_of(const kt_workload *workload)
{
    double peak_bytes = workload->peak_bytes_per_second > 0 ? workload->peak_bytes_per_second : NAN;
    double peak_operations = workload->peak_operations_per_second > 0 ? workload->peak_operations_per_second : NAN;
    kt_efficiency result = {
        .bytes = workload->bytes.amount > 0 ? kt_round(workload->bytes.amount) : KT_ABSENT,
        .operations = workload->operations.amount > 0 ? kt_round(workload->operations.amount) : KT_ABSENT,
        .bytes_per_second = kt_mean(workload->bytes),
        .operations_per_second = kt_mean(workload->operations),
        .operations_per_byte =
            kt_mean(workload->traffic) > 0 ? kt_mean(workload->operations) / kt_mean(workload->traffic) : NAN,
        .bandwidth_utilisation = kt_mean(workload->traffic) / peak_bytes,
        .compute_efficiency = kt_mean(workload->operations) / peak_operations,
        .groups = kt_mean(workload->groups),
        .group_size = kt_mean(workload->group_size),
        .occupancy = kt_mean(workload->occupancy),
        .workgroup_utilisation = kt_mean(workload->reach),
        .multiprocessor_activity = kt_mean(workload->activity),
        .tensor_activity = kt_mean(workload->tensor_activity),
        .sampled_count = workload->sampled_count,
        .pool_hit_rate = kt_mean(workload->pool),
    };
    kt_roofline roof = kt_roofline_at(result.operations_per_byte, peak_bytes, peak_operations);
    result.attainable_operations_per_second = roof.attainable;
    if (!isnan(roof.attainable))
        result.bound = roof.is_memory_bound ? KT_BOUND_MEMORY : KT_BOUND_COMPUTE;
    return result;
}
