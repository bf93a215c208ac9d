/* The tables of operations and of calls: a row for each name. */
#include "analysis/model/names.h"
#include "analysis/summary/efficiency.h"
#include "analysis/summary/passes.h"

#include "base/hash.h"

typedef struct row {
    kt_operation_summary summary; /* the parts that are not worked out from the next two */
    kt_sketch time;
    kt_workload workload;
    uint64_t key;
    uint32_t name;
    uint32_t place;          /* in the table, once that is published */
    size_t count, filled;    /* of its durations; `filled` is where the next goes in the table's */
    int64_t untimed_members; /* calls and operations that were timed as part of another */
} row;

typedef struct kt_row_table {
    KT_ARRAY(row) rows; /* in order of arrival */
    kt_map numbers;
} table;

static const char *launcher_of(const kt_summary *summary, const kt_event *event)
{
    const char *capturer = kt_detail_text(summary->tables, event->detail, KT_KEY_OPERATOR);
    if (capturer)
        return capturer;
    uint32_t call = kt_launch_place(summary->model, event);
    uint32_t parent = call == KT_NONE ? KT_NONE : summary->model->parents[call];
    const kt_event *launcher = parent == KT_NONE ? NULL : &summary->trace->host.items[parent];
    return launcher && launcher->kind == KT_EVENT_OPERATOR ? kt_event_name(summary->trace, launcher) : NULL;
}

static row open_row(const kt_summary *summary, const kt_event *event, uint64_t key)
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
    return (row){.summary = result, .key = key, .name = event->name};
}

/* Returns the number of its row. */
static uint32_t add(kt_summary *summary, table *table, const kt_event *event, int64_t self_ns)
{
    uint64_t group = kt_event_track(summary->trace, event)->device;
    if (event->kind == KT_EVENT_EXTERNAL)
        group = kt_hash_text(kt_type_of_sample(summary->tables, event));
    uint64_t key = kt_hash_mix(group << 8 | event->kind, 0) + event->name;
    uint32_t number = kt_number_of(&table->numbers, key);
    if (number == table->rows.count)
        kt_append(&table->rows, open_row(summary, event, key));

    row *row = &table->rows.items[number];
    row->count++;
    row->untimed_members += kt_is_call(event->kind) ? kt_member_count(summary->trace, event) - 1 : 0;
    kt_accumulate(&row->summary.self_ns, self_ns);
    if (kt_event_duration_ns(event) > kt_length(row->summary.longest)) {
        row->summary.longest = kt_range_of(event);
        row->summary.detail = event->detail;
    }
    if (event->detail || summary->samples)
        kt_workload_add(summary, &row->workload, event);
    return number;
}

/* `numbers` has the row of each GPU event or, with `host_places`, of each of those; or else KT_NONE. */
static void sketch_times(kt_summary *summary, table *table, const uint32_t *numbers, const kt_places *host_places)
{
    size_t count = 0;
    KT_EACH(row, &table->rows) {
        row->filled = count;
        count += row->count;
    }
    int64_t *durations = kt_scratch(summary->workspace, count, sizeof *durations);
    for (size_t i = 0; count && i < (host_places ? host_places->count : summary->trace->gpu.count); i++) {
        const kt_event *event =
            host_places ? kt_visit(summary->model, host_places, &host_places->items[i]) : &summary->trace->gpu.items[i];
        if (numbers[i] != KT_NONE)
            durations[table->rows.items[numbers[i]].filled++] = kt_event_duration_ns(event);
    }
    KT_EACH(row, &table->rows)
        row->time = kt_sketch_for(summary, durations + row->filled - row->count, row->count);
    kt_free(&summary->workspace->allocator, durations);
}

static table *open_table(const kt_summary *summary)
{
    table *table = kt_scratch(summary->workspace, 1, sizeof *table);
    table->rows.allocator = table->numbers.allocator = &summary->workspace->allocator;
    return table;
}

/* A driver's call inside a runtime's is part of that one. */
static bool is_in_a_call(const kt_summary *summary, uint32_t place)
{
    const kt_event *host = summary->trace->host.items;
    uint32_t parent = summary->model->parents[place];
    return !summary->model->host[place].is_call && host[place].kind != KT_EVENT_EXTERNAL && parent != KT_NONE &&
           summary->model->host[parent].is_api;
}

static void gather_calls(kt_summary *summary)
{
    const kt_places *outline = &summary->timeline->outline;
    summary->call_table = open_table(summary);
    uint32_t *numbers = kt_scratch(summary->workspace, outline->count, sizeof *numbers);
    KT_EACH(place, outline) {
        const kt_event *event = kt_visit(summary->model, outline, place);
        bool counts = summary->model->host[*place].is_api && kt_is_timed(event) && kt_is_own(event) &&
                      !is_in_a_call(summary, *place);
        numbers[place - outline->items] =
            counts ? add(summary, summary->call_table, event, kt_event_duration_ns(event)) : KT_NONE;
    }
    sketch_times(summary, summary->call_table, numbers, outline);
    kt_free(&summary->workspace->allocator, numbers);
}

void kt_gather_operations(kt_summary *summary)
{
    gather_calls(summary);
    const kt_timeline *timeline = summary->timeline;
    const kt_events *gpu = &summary->trace->gpu;
    table *table = summary->operation_table = open_table(summary);
    uint32_t *numbers = kt_scratch(summary->workspace, gpu->count, sizeof *numbers);
    for (uint32_t place = 0; place < gpu->count; place++)
        numbers[place] = timeline->gpu[place].is_work
                             ? add(summary, table, &gpu->items[place], kt_self_ns(timeline, place))
                             : KT_NONE;
    sketch_times(summary, table, numbers, NULL);

    /* Later passes look up the row of each piece of work. */
    kt_publish_operations(summary);
    for (uint32_t place = 0; place < gpu->count; place++)
        if (numbers[place] != KT_NONE)
            numbers[place] = table->rows.items[numbers[place]].place;
    summary->rows = numbers;
}

static void merge_row(kt_summary *whole, row *sum, const row *more, const kt_operation_summary *published)
{
    if (!sum->time.distribution.count || kt_length(more->summary.longest) > kt_length(sum->summary.longest)) {
        sum->summary.longest = more->summary.longest;
        sum->summary.detail = more->summary.detail;
    }
    kt_accumulate(&sum->summary.self_ns, more->summary.self_ns);
    kt_merge_sketch(whole->workspace, &sum->time, &more->time);
    kt_merge_workload(&sum->workload, &more->workload);
    sum->untimed_members += published->time.count - more->time.distribution.count;
    kt_merge_members(whole, &sum->summary, published);
}

static void merge_table(kt_summary *whole, table *sums, const table *part, const kt_operation_summary *published)
{
    KT_EACH(more, &part->rows) {
        uint32_t number = kt_number_of(&sums->numbers, more->key);
        if (number == sums->rows.count) {
            kt_append(&sums->rows, (row){.summary = more->summary, .key = more->key, .name = more->name});
            kt_array_last(&sums->rows)->summary.self_ns = 0;
        }
        merge_row(whole, &sums->rows.items[number], more, &published[more->place]);
    }
}

void kt_merge_operations(kt_summary *whole, const kt_summary *part)
{
    if (!whole->operation_table) {
        whole->operation_table = open_table(whole);
        whole->call_table = open_table(whole);
    }
    merge_table(whole, whole->operation_table, part->operation_table, part->all_operations.items);
    merge_table(whole, whole->call_table, part->call_table, part->all_calls.items);
}

typedef struct ranking {
    bool is_hidden;
    int64_t total_ns;
    uint32_t number;
} ranking;

static int by_total(const void *a, const void *b)
{
    const ranking *left = a;
    const ranking *right = b;
    if (left->is_hidden != right->is_hidden)
        return left->is_hidden - right->is_hidden;
    int order = KT_DESCENDING(left->total_ns, right->total_ns);
    return order ? order : KT_DESCENDING(right->number, left->number);
}

/* Of calls that were timed together, only the sum is known. */
static kt_distribution without_spread(kt_distribution time)
{
    time.mean_ns = kt_round(kt_ratio(time.total_ns, time.count));
    time.stddev_ns = time.min_ns = time.p50_ns = time.p95_ns = time.p99_ns = time.max_ns = KT_ABSENT;
    return time;
}

static kt_operation_summary describe(const kt_summary *summary, const row *row, int64_t total_ns)
{
    kt_operation_summary result = row->summary;
    result.short_name = kt_short_name_in(summary, row->name);
    result.time = kt_sketch_distribution(&row->time);
    result.time.count += row->untimed_members;
    if (kt_is_call(result.kind) && row->untimed_members)
        result.time = without_spread(result.time);
    else
        result.histogram = kt_sketch_histogram(&row->time);
    result.share = kt_ratio(result.self_ns, total_ns);
    result.efficiency = kt_efficiency_of(&row->workload);
    result.members.items =
        kt_keep_copy(summary->workspace, result.members.items, result.members.count, sizeof(kt_group_member));
    return result;
}

/* Rows that the filter hides follow the listed ones, where the findings can still see them. */
static kt_operation_summary *publish(kt_summary *summary, table *table, size_t *listed)
{
    const char *filter = summary->options.filter;
    KT_ARRAY(ranking) rankings = {.allocator = &summary->workspace->allocator};
    int64_t total_ns = 0;
    KT_EACH(row, &table->rows) {
        bool is_hidden = filter && !kt_glob_matches(filter, row->summary.name) &&
                         !kt_glob_matches(filter, kt_short_name_in(summary, row->name));
        *listed += !is_hidden;
        kt_accumulate(&total_ns, row->summary.self_ns);
        kt_append(&rankings,
                  (ranking){is_hidden, row->time.distribution.total_ns, (uint32_t)(row - table->rows.items)});
    }
    KT_SORT(&rankings, by_total);
    kt_operation_summary *summaries = kt_keep(summary->workspace, rankings.count, sizeof *summaries);
    for (uint32_t place = 0; place < rankings.count; place++) {
        row *row = &table->rows.items[rankings.items[place].number];
        row->place = place;
        summaries[place] = describe(summary, row, total_ns);
    }
    kt_array_free(&rankings);
    return summaries;
}

static void shorten(kt_summary *summary)
{
    kt_places strings = {.allocator = &summary->workspace->allocator};
    kt_map seen = {.allocator = &summary->workspace->allocator};
    const table *const both[] = {summary->operation_table, summary->call_table};
    for (size_t i = 0; i < KT_COUNT(both); i++)
        KT_EACH(row, &both[i]->rows)
            if (kt_number_of(&seen, row->name) == strings.count)
                kt_append(&strings, row->name);
    summary->short_names = kt_shorten_names(summary->workspace, summary->tables, &strings);
}

void kt_publish_operations(kt_summary *summary)
{
    shorten(summary);
    summary->calls.items = summary->all_calls.items = publish(summary, summary->call_table, &summary->calls.count);
    summary->operations.items = summary->all_operations.items =
        publish(summary, summary->operation_table, &summary->operations.count);
    summary->all_calls.count = summary->call_table->rows.count;
    summary->all_operations.count = summary->operation_table->rows.count;
}
