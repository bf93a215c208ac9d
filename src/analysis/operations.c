/* The tables of operations and of calls: a row for each name. */
#include "analysis/efficiency.h"
#include "analysis/names.h"

#include "base/hash.h"

typedef struct row {
    kt_operation_summary summary;
    const kt_event *first;
    kt_workload workload;
    size_t count, filled; /* of its durations; `filled` is where the next goes in the table's */
    uint32_t number;      /* in order of arrival */
    bool is_hidden;
} row;

typedef struct table {
    KT_LIST(uint32_t) row_of; /* for each GPU event, or each host event of the outline; KT_NONE if it has none */
    KT_ARRAY(row) rows;
    kt_map numbers;
} table;

static const char *launcher_of(const kt_draft *draft, const kt_event *event)
{
    uint32_t call = kt_launch_place(draft, event);
    uint32_t parent = call == KT_NONE ? KT_NONE : draft->parents[call];
    const kt_event *launcher = parent == KT_NONE ? NULL : &draft->trace->host.items[parent];
    return launcher && launcher->kind == KT_EVENT_OPERATOR ? kt_event_name(draft->trace, launcher) : NULL;
}

static row open_row(const kt_draft *draft, const kt_event *event, uint32_t number)
{
    const char *name = kt_event_name(draft->trace, event);
    const char *family = kt_is_on_gpu(event->kind) ? kt_family_of(event->kind, name, launcher_of(draft, event))
                         : kt_is_call(event->kind) ? kt_type_of_call(event->kind)
                                                   : kt_type_of_sample(draft->tables, event);
    kt_operation_summary summary = {
        .name = name,
        .short_name = name,
        .family = family,
        .kind = event->kind,
        .device = kt_event_track(draft->trace, event)->device,
        .detail = event->detail,
        .longest = kt_range_of(event),
    };
    return (row){.summary = summary, .first = event, .number = number};
}

static void add(kt_draft *draft, table *table, const kt_event *event, size_t index, int64_t self_ns)
{
    uint64_t group = kt_event_track(draft->trace, event)->device;
    if (event->kind == KT_EVENT_EXTERNAL)
        group = kt_hash_text(kt_type_of_sample(draft->tables, event));
    uint32_t number = kt_number_of(&table->numbers, kt_hash_mix(group << 8 | event->kind, 0) + event->name);
    if (number == table->rows.count)
        kt_append(&table->rows, open_row(draft, event, number));
    table->row_of.items[index] = number;

    row *row = &table->rows.items[number];
    row->count++;
    kt_accumulate(&row->summary.self_ns, self_ns);
    if (kt_event_duration_ns(event) > kt_length(row->summary.longest)) {
        row->summary.longest = kt_range_of(event);
        row->summary.detail = event->detail;
    }
    if (event->detail || draft->samples)
        kt_workload_add(draft, &row->workload, event);
}

/* `host_places` is null for the table of GPU events. */
static void summarise(kt_draft *draft, table *table, const kt_places *host_places)
{
    size_t count = 0;
    int64_t total_ns = 0;
    KT_EACH(row, &table->rows) {
        row->filled = count;
        count += row->count;
        kt_accumulate(&total_ns, row->summary.self_ns);
    }
    int64_t *durations = kt_scratch(draft, count, sizeof *durations);
    for (size_t i = 0; count && i < table->row_of.count; i++) {
        const kt_event *event =
            host_places ? kt_visit(draft, host_places, &host_places->items[i]) : &draft->trace->gpu.items[i];
        if (table->row_of.items[i] != KT_NONE)
            durations[table->rows.items[table->row_of.items[i]].filled++] = kt_event_duration_ns(event);
    }
    KT_EACH(row, &table->rows) {
        int64_t *own = durations + row->filled - row->count;
        row->summary.time = kt_distribution_of(own, row->count);
        row->summary.histogram = kt_histogram_of(own, &row->summary.time);
        row->summary.share = kt_ratio(row->summary.self_ns, total_ns);
        row->summary.efficiency = kt_efficiency_of(&row->workload);
    }
    kt_free(draft->scratch, durations);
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
static kt_operation_summary *publish(kt_draft *draft, table *table, size_t *listed)
{
    const char *filter = draft->options.filter;
    KT_EACH(row, &table->rows) {
        row->summary.short_name = kt_short_name(draft->analysis, row->first->name);
        row->is_hidden =
            filter && !kt_glob_matches(filter, row->summary.name) && !kt_glob_matches(filter, row->summary.short_name);
        *listed += !row->is_hidden;
    }
    KT_SORT(&table->rows, by_total);
    kt_operation_summary *summaries = kt_keep(draft, table->rows.count, sizeof *summaries);
    for (size_t i = 0; i < table->rows.count; i++)
        summaries[i] = table->rows.items[i].summary;
    return summaries;
}

static void shorten(kt_draft *draft, const table *operations, const table *calls)
{
    kt_places strings = {.allocator = draft->scratch};
    kt_map seen = {.allocator = draft->scratch};
    const table *const both[] = {operations, calls};
    for (size_t i = 0; i < KT_COUNT(both); i++)
        KT_EACH(row, &both[i]->rows)
            if (kt_number_of(&seen, row->first->name) == strings.count)
                kt_append(&strings, row->first->name);
    draft->analysis->index->short_names = kt_shorten_names(draft, &strings);
}

static void renumber(kt_draft *draft, table *table)
{
    uint32_t *sorted = kt_scratch(draft, table->rows.count, sizeof *sorted);
    for (uint32_t i = 0; i < table->rows.count; i++)
        sorted[table->rows.items[i].number] = i;
    KT_EACH(number, &table->row_of)
        if (*number != KT_NONE)
            *number = sorted[*number];
}

static table open_table(const kt_draft *draft, uint32_t *row_of, size_t count)
{
    memset(row_of, 0xff, count * sizeof *row_of);
    return (table){{row_of, count}, .rows.allocator = draft->scratch, .numbers.allocator = draft->scratch};
}

/* A driver's call inside a runtime's is part of that one. */
static bool is_in_a_call(const kt_draft *draft, uint32_t place)
{
    const kt_event *host = draft->trace->host.items;
    uint32_t parent = draft->parents[place];
    return !draft->host[place].is_call && host[place].kind != KT_EVENT_EXTERNAL && parent != KT_NONE &&
           draft->host[parent].is_api;
}

void kt_analyse_operations(kt_draft *draft)
{
    const kt_trace *trace = draft->trace;
    kt_analysis *analysis = draft->analysis;
    table calls = open_table(draft, kt_scratch(draft, draft->outline.count, sizeof(uint32_t)), draft->outline.count);
    KT_EACH(place, &draft->outline) {
        const kt_event *event = kt_visit(draft, &draft->outline, place);
        if (draft->host[*place].is_api && kt_is_timed(event) && !is_in_a_call(draft, *place))
            add(draft, &calls, event, (size_t)(place - draft->outline.items), kt_event_duration_ns(event));
    }
    summarise(draft, &calls, &draft->outline);
    kt_free(draft->scratch, calls.row_of.items);

    table operations = open_table(draft, kt_keep(draft, trace->gpu.count, sizeof(uint32_t)), trace->gpu.count);
    for (uint32_t place = 0; place < trace->gpu.count; place++)
        if (draft->gpu[place].is_work)
            add(draft, &operations, &trace->gpu.items[place], place, kt_self_ns(draft, place));
    summarise(draft, &operations, NULL);

    shorten(draft, &operations, &calls);
    analysis->calls.items = draft->calls.items = publish(draft, &calls, &analysis->calls.count);
    analysis->operations.items = draft->operations.items = publish(draft, &operations, &analysis->operations.count);
    draft->calls.count = calls.rows.count;
    draft->operations.count = operations.rows.count;
    renumber(draft, &operations);
    analysis->index->rows = operations.row_of.items;
    for (uint32_t i = 0; i < draft->operations.count; i++)
        kt_append(&draft->device_of[draft->operations.items[i].device]->rows, i);
    kt_array_free(&calls.rows);
    kt_array_free(&operations.rows);
}
