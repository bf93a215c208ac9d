/* GPU time and idle time by stack, and by the user's line. */
#include "analysis/summary/passes.h"

typedef struct kt_stack_table {
    KT_ARRAY(kt_stack_time) rows;
    kt_map numbers;
    bool has_python_calls;
} stack_table;

static stack_table *open_table(const kt_summary *summary)
{
    stack_table *table = kt_scratch(summary->workspace, 1, sizeof *table);
    table->rows.allocator = table->numbers.allocator = &summary->workspace->allocator;
    return table;
}

static void add(stack_table *table, kt_stack_time more)
{
    uint32_t number = kt_number_of(&table->numbers, more.stack);
    if (number == table->rows.count)
        kt_append(&table->rows, (kt_stack_time){.stack = more.stack});
    kt_stack_time *sum = &table->rows.items[number];
    sum->count += more.count;
    kt_accumulate(&sum->gpu_ns, more.gpu_ns);
    kt_accumulate(&sum->idle_ns, more.idle_ns);
}

void kt_gather_lines(kt_summary *summary)
{
    const kt_trace *trace = summary->trace;
    stack_table *table = summary->by_stack = open_table(summary);
    if (kt_interner_count(&summary->tables->stacks) == 1)
        return;
    for (size_t track = 0; track < trace->tracks.count; track++)
        table->has_python_calls |= summary->model->lanes[track].has_python_calls;
    KT_EACH(device, &summary->timeline->devices)
        table->has_python_calls &= !device->summary.recorder || strcmp(device->summary.recorder, KT_XLA_RECORDER) != 0;
    for (uint32_t place = 0; place < trace->gpu.count; place++) {
        const kt_event *work = &trace->gpu.items[place];
        kt_prefetch_launches(summary->model, work);
        bool is_hidden = summary->rows[place] != KT_NONE && summary->rows[place] >= summary->operations.count;
        uint32_t stack = summary->timeline->gpu[place].is_work && !is_hidden ? kt_event_stack(trace, work) : 0;
        if (!stack)
            continue;
        uint32_t count = kt_holds_work(summary->timeline, place) ? 0 : kt_member_count(trace, work);
        add(table, (kt_stack_time){stack, count, kt_self_ns(summary->timeline, place), 0});
    }
}

void kt_add_stack_idle(kt_summary *summary, uint32_t stack, int64_t idle_ns)
{
    if (stack && idle_ns > 0)
        add(summary->by_stack, (kt_stack_time){stack, .idle_ns = idle_ns});
}

void kt_merge_lines(kt_summary *whole, const kt_summary *part)
{
    if (!whole->by_stack)
        whole->by_stack = open_table(whole);
    whole->by_stack->has_python_calls |= part->by_stack->has_python_calls;
    KT_EACH(more, &part->by_stack->rows)
        add(whole->by_stack, *more);
}

static int by_time(const void *a, const void *b)
{
    const kt_line_summary *left = a;
    const kt_line_summary *right = b;
    int order = KT_DESCENDING((uint64_t)left->gpu_ns + (uint64_t)left->idle_ns,
                              (uint64_t)right->gpu_ns + (uint64_t)right->idle_ns);
    order = order ? order : strcmp(left->line.file, right->line.file);
    return order ? order : KT_DESCENDING(right->line.line, left->line.line);
}

void kt_publish_lines(kt_summary *summary)
{
    kt_workspace *workspace = summary->workspace;
    kt_line_table *table = &summary->lines;
    const kt_origin *origins = kt_find_origins(&workspace->allocator, summary->tables);
    KT_ARRAY(kt_line_summary) lines = {.allocator = &workspace->allocator};
    kt_map numbers = {.allocator = &workspace->allocator};
    KT_EACH(row, &summary->by_stack->rows) {
        if (!origins[row->stack].line)
            continue;
        uint32_t number = kt_number_of(&numbers, origins[row->stack].line);
        if (number == lines.count)
            kt_append(&lines, (kt_line_summary){.line = kt_line_of(summary->tables, origins[row->stack].line)});
        lines.items[number].count += row->count;
        kt_accumulate(&lines.items[number].gpu_ns, row->gpu_ns);
        kt_accumulate(&lines.items[number].idle_ns, row->idle_ns);
    }
    KT_SORT(&lines, by_time);
    KT_PUBLISH(workspace, &table->rows, &lines);
    KT_PUBLISH(workspace, &table->stacks, &summary->by_stack->rows);
    table->origins = kt_keep_copy(workspace, origins, kt_interner_count(&summary->tables->stacks), sizeof *origins);
    table->are_function_starts = summary->by_stack->has_python_calls;
}
