/* GPU time by the class of the nn.Module that launched it. */
#include "analysis/summary/passes.h"

#include "base/hash.h"

/* torch.profiler's scope for a module's call is this, the class, '_' and a number. */
static const char call_prefix[] = "nn.Module: ";

typedef struct row {
    kt_module_summary module; /* with no name until it has work */
    uint64_t key;             /* the hash of the name */
    uint32_t counted_stack;   /* the last that was added to it */
} row;

typedef struct kt_module_table {
    KT_ARRAY(row) rows;
    kt_map numbers;
} table;

typedef struct stack_sum {
    int64_t gpu_ns, backward_ns, operations;
} stack_sum;

static table *open_table(const kt_summary *summary)
{
    table *table = kt_scratch(summary->workspace, 1, sizeof *table);
    table->rows.allocator = table->numbers.allocator = &summary->workspace->allocator;
    return table;
}

static row *row_of(table *table, uint64_t key)
{
    uint32_t number = kt_number_of(&table->numbers, key);
    if (number == table->rows.count)
        kt_append(&table->rows, (row){.key = key});
    return &table->rows.items[number];
}

static bool is_checkpointing(const kt_stack_frame *frame, const char *function)
{
    return !strcmp(frame->function, function) && strstr(frame->file, "torch/utils/checkpoint.py");
}

/* A class that lies inside itself, as a Sequential does, counts the work once. A checkpoint is computed again inside
 * whichever of its modules first needs it, and that work is not that module's. */
static void add_stack(const kt_summary *summary, uint32_t innermost, const stack_sum *sum)
{
    bool is_bystander = false;
    for (uint32_t stack = innermost; stack; stack = kt_stack_node_at(summary->tables, stack).parent) {
        kt_stack_frame frame = kt_stack_frame_at(summary->tables, kt_stack_node_at(summary->tables, stack).frame);
        is_bystander = is_bystander ? !is_checkpointing(&frame, "checkpoint") : is_checkpointing(&frame, "unpack_hook");
        const char *name = frame.module_class;
        if (!*name || is_bystander)
            continue;
        row *row = row_of(summary->by_module, kt_hash_bytes(name, strlen(name)));
        if (row->counted_stack == innermost)
            continue;
        row->counted_stack = innermost;
        row->module.name = name;
        row->module.operations += sum->operations;
        kt_accumulate(&row->module.gpu_ns, sum->gpu_ns);
        kt_accumulate(&row->module.backward_ns, sum->backward_ns);
        kt_accumulate(&row->module.self_ns, stack == innermost ? sum->gpu_ns : 0);
    }
}

static void count_calls(const kt_summary *summary)
{
    KT_EACH(event, &summary->trace->host) {
        if (event->kind != KT_EVENT_HOST_SCOPE || !kt_is_own(event) ||
            !summary->timeline->is_host_selected[event - summary->trace->host.items])
            continue;
        const char *name = kt_event_name(summary->trace, event);
        if (strncmp(name, call_prefix, sizeof call_prefix - 1) != 0)
            continue;
        name += sizeof call_prefix - 1;
        const char *number = strrchr(name, '_');
        size_t length = number ? (size_t)(number - name) : strlen(name);
        row_of(summary->by_module, kt_hash_bytes(name, length))->module.count++;
    }
}

void kt_gather_modules(kt_summary *summary)
{
    const kt_trace *trace = summary->trace;
    size_t stack_count = kt_interner_count(&summary->tables->stacks);
    summary->by_module = open_table(summary);
    if (stack_count < 2)
        return;
    stack_sum *sums = kt_scratch(summary->workspace, stack_count, sizeof *sums);
    for (uint32_t place = 0; place < trace->gpu.count; place++) {
        if (!kt_is_listed_work(summary, place))
            continue;
        stack_sum *sum = &sums[kt_origin_of(summary->model, &trace->gpu.items[place])->module];
        int64_t time_ns = kt_self_ns(summary->timeline, place);
        sum->operations += kt_member_count(trace, &trace->gpu.items[place]);
        kt_accumulate(&sum->gpu_ns, time_ns);
        kt_accumulate(&sum->backward_ns, summary->signs[place] == KT_SIGN_BACKWARD ? time_ns : 0);
    }
    for (uint32_t stack = 1; stack < stack_count; stack++)
        if (sums[stack].operations)
            add_stack(summary, stack, &sums[stack]);
    kt_free(&summary->workspace->allocator, sums);
    count_calls(summary);
}

void kt_merge_modules(kt_summary *whole, const kt_summary *part)
{
    if (!whole->by_module)
        whole->by_module = open_table(whole);
    KT_EACH(more, &part->by_module->rows) {
        kt_module_summary *sum = &row_of(whole->by_module, more->key)->module;
        sum->name = more->module.name ? more->module.name : sum->name;
        sum->count += more->module.count;
        sum->operations += more->module.operations;
        kt_accumulate(&sum->gpu_ns, more->module.gpu_ns);
        kt_accumulate(&sum->self_ns, more->module.self_ns);
        kt_accumulate(&sum->backward_ns, more->module.backward_ns);
    }
}

/* Of two with the same time, the one around the other has less of its own. */
static int by_time(const void *a, const void *b)
{
    const kt_module_summary *left = a;
    const kt_module_summary *right = b;
    int order = KT_DESCENDING(left->gpu_ns, right->gpu_ns);
    order = order ? order : KT_DESCENDING(right->self_ns, left->self_ns);
    return order ? order : strcmp(left->name, right->name);
}

void kt_publish_modules(kt_summary *summary)
{
    int64_t total_ns = kt_all_operations_ns(summary);
    summary->modules.items = kt_keep(summary->workspace, summary->by_module->rows.count, sizeof(kt_module_summary));
    KT_EACH(row, &summary->by_module->rows) {
        kt_module_summary module = row->module;
        module.count = module.count ? module.count : KT_ABSENT;
        module.backward_ns = module.backward_ns ? module.backward_ns : KT_ABSENT;
        module.share = kt_ratio(module.gpu_ns, total_ns);
        module.self_share = kt_ratio(module.self_ns, total_ns);
        if (module.name)
            summary->modules.items[summary->modules.count++] = module;
    }
    KT_SORT(&summary->modules, by_time);
}
