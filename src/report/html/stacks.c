#include "report/html/stacks.h"

#include "analysis/workspace.h"
#include "base/text.h"

#include <errno.h>

#define LONGEST_LABEL 240

static void add_stack(kt_page_stacks *stacks, const kt_analysis *analysis, uint32_t stack, kt_buffer *label)
{
    const kt_tables *tables = &analysis->trace->tables;
    kt_stack_node node = kt_stack_node_at(tables, stack);
    kt_buffer_clear(label);
    kt_put_frame(label, tables, node.frame, 1);
    label->size = kt_utf8_prefix(kt_buffer_text(label), LONGEST_LABEL);
    kt_json json = {.out = &stacks->text, .for_html = true, .depth = 1, .has_members = stacks->numbers.count};
    kt_json_open_array(&json, NULL);
    kt_json_integer(&json, NULL, (int64_t)kt_map_get(&stacks->numbers, node.parent));
    kt_json_text(&json, NULL, kt_buffer_text(label));
    kt_json_integer(&json, NULL, analysis->lines.origins[stack].source == stack);
    kt_json_close_array(&json);
    if (label->error || !kt_map_put(&stacks->numbers, stack, stacks->numbers.count + 1))
        stacks->text.error = ENOMEM;
}

uint32_t kt_page_stack(kt_page_stacks *stacks, const kt_analysis *analysis, uint32_t stack)
{
    KT_ARRAY(uint32_t) pending = {0};
    for (uint32_t next = stack; next && !kt_map_get(&stacks->numbers, next);
         next = kt_stack_node_at(&analysis->trace->tables, next).parent)
        stacks->text.error = kt_array_push(&pending, next) ? stacks->text.error : ENOMEM;
    kt_buffer label = {0};
    while (pending.count)
        add_stack(stacks, analysis, pending.items[--pending.count], &label);
    kt_buffer_free(&label);
    kt_array_free(&pending);
    return (uint32_t)kt_map_get(&stacks->numbers, stack);
}

void kt_page_stacks_free(kt_page_stacks *stacks)
{
    kt_map_free(&stacks->numbers);
    kt_buffer_free(&stacks->text);
}

static uint64_t weight_of(const kt_stack_time *time)
{
    return (uint64_t)time->gpu_ns + (uint64_t)time->idle_ns;
}

/* A caller comes before what it calls. */
static int heaviest_first(const void *a, const void *b)
{
    int order = KT_DESCENDING(weight_of(a), weight_of(b));
    return order ? order : KT_DESCENDING(((const kt_stack_time *)b)->stack, ((const kt_stack_time *)a)->stack);
}

static void add_up(const kt_analysis *analysis, kt_stack_time *times, uint32_t count)
{
    KT_EACH(own, &analysis->lines.stacks)
        times[own->stack] = *own;
    for (uint32_t stack = count - 1; stack; stack--) {
        kt_stack_time *caller = &times[kt_stack_node_at(&analysis->trace->tables, stack).parent];
        times[stack].stack = stack;
        kt_accumulate(&caller->gpu_ns, times[stack].gpu_ns);
        kt_accumulate(&caller->idle_ns, times[stack].idle_ns);
    }
}

void kt_write_stack_times(kt_json *json, const kt_analysis *analysis, size_t limit)
{
    uint32_t count = (uint32_t)kt_interner_count(&analysis->trace->tables.stacks);
    kt_stack_time *times = kt_allocate(NULL, count, sizeof *times);
    if (!times) {
        json->out->error = ENOMEM;
        return;
    }
    add_up(analysis, times, count);
    qsort(times + 1, count - 1, sizeof *times, heaviest_first);
    kt_page_stacks stacks = {0};
    kt_json_open_array(json, "stack_times");
    for (size_t i = 1; i < count && i <= limit && weight_of(&times[i]); i++) {
        kt_page_stack(&stacks, analysis, times[i].stack);
        kt_json_open_array(json, NULL);
        kt_json_integer(json, NULL, times[i].gpu_ns);
        kt_json_integer(json, NULL, times[i].idle_ns);
        kt_json_close_array(json);
    }
    kt_json_close_array(json);
    kt_json_open_array(json, "stacks");
    kt_put_bytes(json->out, stacks.text.bytes, stacks.text.size);
    kt_json_close_array(json);
    json->out->error = stacks.text.error ? stacks.text.error : json->out->error;
    kt_page_stacks_free(&stacks);
    kt_free(NULL, times);
}
