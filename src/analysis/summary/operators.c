/* GPU time by the framework operator that asked for it, and the arithmetic that its shapes give. */
#include "analysis/model/arithmetic.h"
#include "analysis/model/inputs.h"
#include "analysis/model/kernels.h"
#include "analysis/model/names.h"
#include "analysis/summary/efficiency.h"
#include "analysis/summary/passes.h"

#include "base/hash.h"

/* Of calls whose arithmetic is known. */
typedef struct arithmetic_sum {
    double operations, bytes;
    int64_t gpu_ns;
    double arithmetic_seconds, memory_seconds; /* that they would take at the peaks; NaN if one is unknown */
    bool is_upper_bound;
    int64_t by_precision_ns[KT_PRECISION_COUNT];
    kt_peak_rate peaks[KT_PRECISION_COUNT];
} arithmetic_sum;

typedef struct row {
    kt_operator_summary summary;
    arithmetic_sum *arithmetic; /* null if it has none */
} row;

typedef struct kt_operator_table {
    KT_ARRAY(row) rows;
    kt_map numbers;
    arithmetic_sum steady;
    int64_t countable_ns, counted_ns; /* of the steady state's products, convolutions and attention */
} table;

/* One call of an operator. Its work may lie in two shards, and the one with the first piece counts the call. */
typedef struct call {
    uint32_t place; /* or KT_NONE for one that a graph replays, which its first piece of work describes */
    const kt_device_timeline *device;
    bool is_own, is_steady;
    kt_precision precision; /* by the name of its longest kernel that has one */
    const kt_event *first_work;
    bool is_rounded; /* some kernel uses TF32 */
    int64_t longest_ns;
    int64_t count, gpu_ns, countable_ns; /* of the shard's own work */
} call;

typedef KT_ARRAY(call) calls;

static table *open_table(const kt_summary *summary)
{
    table *table = kt_scratch(summary->workspace, 1, sizeof *table);
    table->rows.allocator = table->numbers.allocator = &summary->workspace->allocator;
    return table;
}

/* Equal texts have equal addresses. */
static row *row_of(table *table, const char *name, const char *shapes)
{
    uint32_t number = kt_number_of(&table->numbers, kt_hash_mix(kt_hash_mix(0, (uintptr_t)name), (uintptr_t)shapes));
    if (number == table->rows.count)
        kt_append(&table->rows, (row){.summary.rollup = {.name = name, .shapes = shapes}});
    return &table->rows.items[number];
}

static void add_sum(arithmetic_sum *sum, const arithmetic_sum *more)
{
    sum->operations += more->operations;
    sum->bytes += more->bytes;
    kt_accumulate(&sum->gpu_ns, more->gpu_ns);
    sum->arithmetic_seconds += more->arithmetic_seconds;
    sum->memory_seconds += more->memory_seconds;
    sum->is_upper_bound |= more->is_upper_bound;
    for (kt_precision precision = 0; precision < KT_PRECISION_COUNT; precision++) {
        if (more->by_precision_ns[precision])
            sum->peaks[precision] = more->peaks[precision];
        kt_accumulate(&sum->by_precision_ns[precision], more->by_precision_ns[precision]);
    }
}

static void add_to_row(kt_workspace *workspace, row *row, const arithmetic_sum *more)
{
    if (!row->arithmetic)
        row->arithmetic = kt_scratch(workspace, 1, sizeof *row->arithmetic);
    add_sum(row->arithmetic, more);
}

static bool is_steady(const kt_device_timeline *device, const kt_event *work)
{
    return kt_ranges_touch(&device->steady, (kt_range){work->start_ns, work->start_ns});
}

static bool is_countable(const kt_summary *summary, uint32_t place)
{
    const char *family = kt_row_at(summary, place)->family;
    return family == kt_family_matrix || family == kt_family_convolution || family == kt_family_attention;
}

/* `precisions` has 1 + the precision of each string that has been looked up. */
static void add_work(const kt_summary *summary, call *call, uint32_t place, uint8_t *precisions)
{
    const kt_event *work = &summary->trace->gpu.items[place];
    if (!precisions[work->name])
        precisions[work->name] =
            (uint8_t)(1 + kt_read_kernel_name(kt_event_name(summary->trace, work), NULL).precision);
    call->is_rounded |= precisions[work->name] == 1 + KT_PRECISION_TF32;
    if (precisions[work->name] > 1 && kt_event_duration_ns(work) > call->longest_ns) {
        call->longest_ns = kt_event_duration_ns(work);
        call->precision = precisions[work->name] - 1U;
    }
    if (!summary->timeline->gpu[place].is_work)
        return;
    call->count += kt_member_count(summary->trace, work);
    kt_accumulate(&call->gpu_ns, kt_self_ns(summary->timeline, place));
    if (is_countable(summary, place) && is_steady(call->device, work)) {
        kt_accumulate(&call->countable_ns, kt_self_ns(summary->timeline, place));
        kt_accumulate(&summary->by_operator->countable_ns, kt_self_ns(summary->timeline, place));
    }
}

static calls list_calls(const kt_summary *summary, bool has_captures)
{
    const kt_trace *trace = summary->trace;
    calls calls = {.allocator = &summary->workspace->allocator};
    uint32_t *numbers = kt_scratch(summary->workspace, trace->host.count, sizeof *numbers); /* from 1 */
    kt_map replayed = {.allocator = &summary->workspace->allocator}; /* likewise, by launch and captured call */
    uint8_t *precisions = kt_scratch(summary->workspace, kt_interner_count(&summary->tables->strings), 1);
    KT_EACH(work, &trace->gpu) {
        uint32_t place = (uint32_t)(work - trace->gpu.items);
        const kt_device_timeline *device = kt_device_of(summary->timeline, work);
        bool is_own = kt_is_listed_work(summary, place);
        if (!device || (!is_own && !summary->timeline->gpu[place].is_borrowed_work))
            continue;
        kt_prefetch_launches(summary->model, work);
        int64_t captured = has_captures ? kt_detail_integer(summary->tables, work->detail, KT_KEY_OPERATOR_CALL) : 0;
        bool is_replayed = captured > 0 && kt_detail_text(summary->tables, work->detail, KT_KEY_OPERATOR);
        uint32_t found = is_replayed ? KT_NONE : kt_operator_of(summary->model, work);
        uint64_t key = (uint64_t)work->link << 32 | (uint32_t)captured;
        uint32_t number = is_replayed ? (uint32_t)kt_map_get(&replayed, key) : found == KT_NONE ? 0 : numbers[found];
        if (!number && (is_replayed || found != KT_NONE)) {
            kt_append(&calls, (call){found, device, is_own, .is_steady = is_steady(device, work), .first_work = work});
            number = (uint32_t)calls.count;
            if (is_replayed)
                kt_certain(kt_map_put(&replayed, key, number));
            else
                numbers[found] = number;
        }
        add_work(summary, number ? &calls.items[number - 1] : &(call){.device = device}, place, precisions);
    }
    kt_free(&summary->workspace->allocator, numbers);
    return calls;
}

/* Only a kernel's name tells whether FP32 inputs were rounded to TF32; or a rate that FP32 cannot reach. */
static kt_precision precision_of(const call *call, const kt_arithmetic *arithmetic)
{
    kt_precision precision = arithmetic->precision ? arithmetic->precision : call->precision;
    const kt_peak_rate *peaks = call->device->summary.peaks.operations;
    bool is_too_fast = !arithmetic->is_upper_bound && peaks[KT_PRECISION_TF32].source &&
                       arithmetic->operations * kt_ratio(KT_SECOND, call->gpu_ns) > peaks[KT_PRECISION_FP32].per_second;
    bool is_rounded = call->is_rounded || (!call->precision && is_too_fast);
    return precision == KT_PRECISION_FP32 && is_rounded ? KT_PRECISION_TF32 : precision;
}

static arithmetic_sum sum_of(const call *call, kt_arithmetic arithmetic)
{
    const kt_device_peaks *peaks = &call->device->summary.peaks;
    kt_precision precision = arithmetic.precision = precision_of(call, &arithmetic);
    arithmetic_sum sum = {.gpu_ns = call->gpu_ns, .is_upper_bound = arithmetic.is_upper_bound};
    sum.by_precision_ns[precision] = call->gpu_ns;
    sum.peaks[precision] = peaks->operations[precision];
    if (call->is_own) {
        sum.operations = arithmetic.operations;
        sum.bytes = kt_arithmetic_bytes(&arithmetic);
        sum.arithmetic_seconds = sum.operations / peaks->operations[precision].per_second;
        sum.memory_seconds = sum.bytes / peaks->bytes.per_second;
    }
    return sum;
}

static void take_sizes(kt_operator_summary *summary, const kt_arithmetic *arithmetic)
{
    summary->family = arithmetic->family;
    summary->batch = kt_round(arithmetic->batch);
    summary->m = kt_round(arithmetic->m);
    summary->n = kt_round(arithmetic->n);
    summary->k = kt_round(arithmetic->k);
}

static void add_call(const kt_summary *summary, const call *call)
{
    table *table = summary->by_operator;
    bool is_replayed = call->place == KT_NONE;
    const kt_event *event = is_replayed ? call->first_work : &summary->trace->host.items[call->place];
    const char *name = is_replayed ? kt_detail_text(summary->tables, event->detail, KT_KEY_OPERATOR)
                                   : kt_event_name(summary->trace, event);
    row *row = row_of(table, name, kt_detail_text(summary->tables, event->detail, KT_KEY_SHAPES));
    row->summary.calls += call->is_own;
    row->summary.rollup.count += call->count;
    kt_accumulate(&row->summary.rollup.gpu_ns, call->gpu_ns);

    kt_arithmetic arithmetic =
        is_replayed ? kt_arithmetic_of_replay(summary->model, event) : kt_arithmetic_of(summary->model, call->place);
    if (!arithmetic.family) { /* the profiler may have counted it */
        arithmetic.operations = kt_detail_real(summary->tables, event->detail, KT_KEY_OPERATIONS);
        arithmetic.precision = arithmetic.operations > 0 ? kt_input_precision(summary->tables, event->detail, 0) : 0;
    }
    if (!(arithmetic.operations > 0))
        return;
    arithmetic_sum sum = sum_of(call, arithmetic);
    add_to_row(summary->workspace, row, &sum);
    if (!row->summary.family)
        take_sizes(&row->summary, &arithmetic);
    kt_accumulate(&table->counted_ns, arithmetic.family ? call->countable_ns : 0);
    if (call->is_steady && arithmetic.family)
        add_sum(&table->steady, &sum);
}

void kt_gather_operators(kt_summary *summary)
{
    summary->by_operator = open_table(summary);
    bool has_captures = kt_is_key_used(summary->model, KT_KEY_OPERATOR_CALL);
    if (!kt_host_has(summary->model, KT_EVENT_OPERATOR) && !has_captures)
        return;
    calls calls = list_calls(summary, has_captures);
    KT_EACH(call, &calls)
        if (call->count)
            add_call(summary, call);
    kt_array_free(&calls);
}

void kt_merge_operators(kt_summary *whole, const kt_summary *part)
{
    table *table = whole->by_operator = whole->by_operator ? whole->by_operator : open_table(whole);
    KT_EACH(more, &part->by_operator->rows) {
        row *sum = row_of(table, more->summary.rollup.name, more->summary.rollup.shapes);
        kt_operator_summary merged = sum->summary.family ? sum->summary : more->summary;
        merged.calls = sum->summary.calls + more->summary.calls;
        merged.rollup = sum->summary.rollup;
        merged.rollup.count += more->summary.rollup.count;
        kt_accumulate(&merged.rollup.gpu_ns, more->summary.rollup.gpu_ns);
        sum->summary = merged;
        if (more->arithmetic)
            add_to_row(whole->workspace, sum, more->arithmetic);
    }
    add_sum(&table->steady, &part->by_operator->steady);
    kt_accumulate(&table->countable_ns, part->by_operator->countable_ns);
    kt_accumulate(&table->counted_ns, part->by_operator->counted_ns);
}

static kt_arithmetic_basis basis_of(const arithmetic_sum *sum)
{
    kt_precision most = KT_PRECISION_UNKNOWN;
    for (kt_precision precision = 0; precision < KT_PRECISION_COUNT; precision++)
        most = sum->by_precision_ns[precision] > sum->by_precision_ns[most] ? precision : most;
    kt_peak_rate peak = sum->peaks[most];
    peak.per_second = peak.source ? peak.per_second : NAN;
    return (kt_arithmetic_basis){most, peak, sum->is_upper_bound};
}

static kt_operator_summary describe(const row *row, int64_t total_ns)
{
    const arithmetic_sum *sum = row->arithmetic ? row->arithmetic : &(const arithmetic_sum){0};
    double seconds = (double)sum->gpu_ns / (double)KT_SECOND;
    kt_weighted bytes = {sum->bytes, sum->bytes > 0 ? seconds : 0};
    kt_operator_summary result = row->summary;
    result.efficiency = kt_efficiency_of(&(kt_workload){
        .bytes = bytes,
        .traffic = bytes,
        .operations = {sum->operations, seconds},
        .peak_bytes_per_second = kt_mean((kt_weighted){sum->bytes, sum->memory_seconds}),
        .peak_operations_per_second = kt_mean((kt_weighted){sum->operations, sum->arithmetic_seconds}),
    });
    result.basis = basis_of(sum);
    result.rollup.share = kt_ratio(result.rollup.gpu_ns, total_ns);
    result.rollup.operations_per_second = result.efficiency.operations_per_second;
    return result;
}

static void publish_steady(kt_summary *summary, const kt_device_summaries *devices)
{
    const table *table = summary->by_operator;
    int64_t span_ns = 0;
    KT_EACH(device, devices)
        kt_accumulate(&span_ns, device->steady.span_ns);
    summary->arithmetic = (kt_steady_arithmetic){
        .operations = table->steady.operations,
        .operations_per_second = table->steady.operations * kt_ratio(KT_SECOND, span_ns),
        .utilisation = table->steady.arithmetic_seconds * kt_ratio(KT_SECOND, span_ns),
        .counted_share = kt_ratio(table->counted_ns, table->countable_ns),
        .basis = basis_of(&table->steady),
    };
}

static int by_time(const void *a, const void *b)
{
    return kt_longest_rollup_first(&((const kt_operator_summary *)a)->rollup,
                                   &((const kt_operator_summary *)b)->rollup);
}

void kt_publish_operators(kt_summary *summary, const kt_device_summaries *devices)
{
    int64_t total_ns = kt_all_operations_ns(summary);
    summary->operators.items =
        kt_keep(summary->workspace, summary->by_operator->rows.count, sizeof(kt_operator_summary));
    KT_EACH(row, &summary->by_operator->rows)
        summary->operators.items[summary->operators.count++] = describe(row, total_ns);
    KT_SORT(&summary->operators, by_time);
    publish_steady(summary, devices);
}
