/* The tables of operations and of calls: a row for each name. */
#include "analysis/model/names.h"
#include "analysis/summary/efficiency.h"
#include "analysis/summary/passes.h"

#include "base/hash.h"

typedef struct row {
    kt_operation_summary summary;
    const kt_event *first;
    kt_workload workload;
    size_t count, filled; /* of its durations; `filled` is where the next goes in the table's */
    size_t merged_calls;  /* that were timed as part of another */
    uint32_t number;      /* in order of arrival */
    bool is_hidden;
} row;

typedef struct table {
    KT_LIST(uint32_t) row_of; /* for each GPU event, or each host event of the outline; KT_NONE if it has none */
    KT_ARRAY(row) rows;
    kt_map numbers;
} table;

static const char *launcher_of(const kt_summary *summary, const kt_event *event)
{
    uint32_t call = kt_launch_place(summary->model, event);
    uint32_t parent = call == KT_NONE ? KT_NONE : summary->model->parents[call];
    const kt_event *launcher = parent == KT_NONE ? NULL : &summary->trace->host.items[parent];
    return launcher && launcher->kind == KT_EVENT_OPERATOR ? kt_event_name(summary->trace, launcher) : NULL;
}

static row open_row(const kt_summary *summary, const kt_event *event, uint32_t number)
{
    const char *name = kt_event_name(summary->trace, event);
    const char *family = kt_is_on_gpu(event->kind) ? kt_family_of(event->kind, name, launcher_of(summary, event))
                         : kt_is_call(event->kind) ? kt_type_of_call(event->kind)
                                                   : kt_type_of_sample(summary->tables, event);
    kt_operation_summary result = {
        .name = name,
        .short_name = name,
        .family = family,
        .kind = event->kind,
        .device = kt_event_track(summary->trace, event)->device,
        .detail = event->detail,
        .longest = kt_range_of(event),
    };
    return (row){.summary = result, .first = event, .number = number};
}

static void add(kt_summary *summary, table *table, const kt_event *event, size_t index, int64_t self_ns)
{
    uint64_t group = kt_event_track(summary->trace, event)->device;
    if (event->kind == KT_EVENT_EXTERNAL)
        group = kt_hash_text(kt_type_of_sample(summary->tables, event));
    uint32_t number = kt_number_of(&table->numbers, kt_hash_mix(group << 8 | event->kind, 0) + event->name);
    if (number == table->rows.count)
        kt_append(&table->rows, open_row(summary, event, number));
    table->row_of.items[index] = number;

    row *row = &table->rows.items[number];
    row->count++;
    row->merged_calls += kt_is_call(event->kind) ? kt_member_count(summary->trace, event) - 1 : 0;
    kt_accumulate(&row->summary.self_ns, self_ns);
    if (kt_event_duration_ns(event) > kt_length(row->summary.longest)) {
        row->summary.longest = kt_range_of(event);
        row->summary.detail = event->detail;
    }
    if (event->detail || summary->samples)
        kt_workload_add(summary, &row->workload, event);
}

/* `host_places` is null for the table of GPU events. */
static void summarise(kt_summary *summary, table *table, const kt_places *host_places)
{
    size_t count = 0;
    int64_t total_ns = 0;
    KT_EACH(row, &table->rows) {
        row->filled = count;
        count += row->count;
        kt_accumulate(&total_ns, row->summary.self_ns);
    }
    int64_t *durations = kt_scratch(summary->workspace, count, sizeof *durations);
    for (size_t i = 0; count && i < table->row_of.count; i++) {
        const kt_event *event =
            host_places ? kt_visit(summary->model, host_places, &host_places->items[i]) : &summary->trace->gpu.items[i];
        if (table->row_of.items[i] != KT_NONE)
            durations[table->rows.items[table->row_of.items[i]].filled++] = kt_event_duration_ns(event);
    }
    KT_EACH(row, &table->rows) {
        int64_t *own = durations + row->filled - row->count;
        row->summary.time = kt_distribution_of(own, row->count);
        row->summary.histogram = kt_histogram_of(own, &row->summary.time);
        row->summary.time.count += row->merged_calls;
        row->summary.share = kt_ratio(row->summary.self_ns, total_ns);
        row->summary.efficiency = kt_efficiency_of(&row->workload);
    }
    kt_free(&summary->workspace->allocator, durations);
}

static int by_total(const void *a, const void *b)
{
    const row *left = a;
    const row *right = b;
    if (left->is_hidden != right->is_hidden)
        return left->is_hidden - right->is_hidden;
    int order = KT_DESCENDING(left->summary.time.total_ns, right->summary.time.total_ns);
    return order ? order : KT_DESCENDING(right->number, left->number);
}

/* Rows that the filter hides follow the listed ones, where the findings can still see them. */
static kt_operation_summary *publish(kt_summary *summary, table *table, size_t *listed)
{
    const char *filter = summary->options.filter;
    KT_EACH(row, &table->rows) {
        row->summary.short_name = kt_short_name_in(summary, row->first->name);
        row->is_hidden =
            filter && !kt_glob_matches(filter, row->summary.name) && !kt_glob_matches(filter, row->summary.short_name);
        *listed += !row->is_hidden;
    }
    KT_SORT(&table->rows, by_total);
    kt_operation_summary *summaries = kt_keep(summary->workspace, table->rows.count, sizeof *summaries);
    for (size_t i = 0; i < table->rows.count; i++)
        summaries[i] = table->rows.items[i].summary;
    return summaries;
}

static void shorten(kt_summary *summary, const table *operations, const table *calls)
{
    kt_places strings = {.allocator = &summary->workspace->allocator};
    kt_map seen = {.allocator = &summary->workspace->allocator};
    const table *const both[] = {operations, calls};
    for (size_t i = 0; i < KT_COUNT(both); i++)
        KT_EACH(row, &both[i]->rows)
            if (kt_number_of(&seen, row->first->name) == strings.count)
                kt_append(&strings, row->first->name);
    summary->short_names = kt_shorten_names(summary->model, &strings);
}

static void renumber(kt_summary *summary, table *table)
{
    uint32_t *sorted = kt_scratch(summary->workspace, table->rows.count, sizeof *sorted);
    for (uint32_t i = 0; i < table->rows.count; i++)
        sorted[table->rows.items[i].number] = i;
    KT_EACH(number, &table->row_of)
        if (*number != KT_NONE)
            *number = sorted[*number];
}

static table open_table(const kt_summary *summary, uint32_t *row_of, size_t count)
{
    memset(row_of, 0xff, count * sizeof *row_of);
    return (table){{row_of, count},
                   .rows.allocator = &summary->workspace->allocator,
                   .numbers.allocator = &summary->workspace->allocator};
}

/* A driver's call inside a runtime's is part of that one. */
static bool is_in_a_call(const kt_summary *summary, uint32_t place)
{
    const kt_event *host = summary->trace->host.items;
    uint32_t parent = summary->model->parents[place];
    return !summary->model->host[place].is_call && host[place].kind != KT_EVENT_EXTERNAL && parent != KT_NONE &&
           summary->model->host[parent].is_api;
}

void kt_analyse_operations(kt_summary *summary)
{
    const kt_trace *trace = summary->trace;
    table calls =
        open_table(summary, kt_scratch(summary->workspace, summary->timeline->outline.count, sizeof(uint32_t)),
                   summary->timeline->outline.count);
    KT_EACH(place, &summary->timeline->outline) {
        const kt_event *event = kt_visit(summary->model, &summary->timeline->outline, place);
        if (summary->model->host[*place].is_api && kt_is_timed(event) && !is_in_a_call(summary, *place))
            add(summary, &calls, event, (size_t)(place - summary->timeline->outline.items),
                kt_event_duration_ns(event));
    }
    summarise(summary, &calls, &summary->timeline->outline);
    kt_free(&summary->workspace->allocator, calls.row_of.items);

    table operations =
        open_table(summary, kt_scratch(summary->workspace, trace->gpu.count, sizeof(uint32_t)), trace->gpu.count);
    for (uint32_t place = 0; place < trace->gpu.count; place++)
        if (summary->timeline->gpu[place].is_work)
            add(summary, &operations, &trace->gpu.items[place], place, kt_self_ns(summary->timeline, place));
    summarise(summary, &operations, NULL);

    shorten(summary, &operations, &calls);
    summary->calls.items = summary->all_calls.items = publish(summary, &calls, &summary->calls.count);
    summary->operations.items = summary->all_operations.items =
        publish(summary, &operations, &summary->operations.count);
    summary->all_calls.count = calls.rows.count;
    summary->all_operations.count = operations.rows.count;
    renumber(summary, &operations);
    summary->rows = operations.row_of.items;
    kt_array_free(&calls.rows);
    kt_array_free(&operations.rows);
}
