/* A profiler sees a graph's operators and Python calls only while it is captured, and its kernels only when it is
 * replayed. This joins the two, in one document or across several: by the kernels' names where the launch calls have
 * them, as on ROCm, and else by their order. */
#include "import/chrome/chrome.h"

#include <stdlib.h>

/* A call that was captured, or an operation that was replayed. */
typedef struct member {
    uint32_t kernel; /* its name; 0 for a copy or a fill, or if it is not known */
    uint32_t order;
    bool is_kernel;
    uint32_t operator_name, detail, stack; /* of a call: the first two are its operator's */
    uint32_t operator_call;
} member;

typedef KT_ARRAY(member) members;
typedef KT_ARRAY(kt_event *) event_list;

/* Captures that their replays cannot tell apart are one, with only what they agree on. */
typedef struct graph {
    members calls;
    uint32_t process;
    int64_t time_ns;
    bool is_replayed;
    const kt_event *last_operator;
    uint32_t operator_count;
} graph;

typedef struct joiner {
    kt_chrome_files *files;
    kt_trace *trace;
    KT_ARRAY(graph) graphs;
    kt_map numbers; /* of graphs, plus 1, by signature */
    kt_map traits;  /* by name, plus 1 */
    kt_link_table has_work;
    kt_link_table replays; /* the place plus 1 of a call that launched a graph */
    bool has_failed;
} joiner;

static uint32_t look_up(const kt_link_table *table, uint32_t link)
{
    return link < table->count ? table->items[link] : 0;
}

static bool enter(kt_link_table *table, uint32_t link, uint32_t number)
{
    if (link >= table->count && !kt_array_resize(table, (size_t)link + 1))
        return false;
    table->items[link] = number;
    return true;
}

void kt_captures_take_call(kt_chrome *chrome, const kt_entry *entry, const kt_event *call, unsigned traits)
{
    chrome->files->has_captures |= (traits & KT_CALL_BEGINS_CAPTURE) != 0;
    if (!chrome->files->has_captures || !(traits & KT_CALL_LAUNCHES_KERNEL) || !call->link)
        return;
    kt_value kernel = kt_member(kt_entry_get(entry, KT_ENTRY_ARGS), "kernel");
    uint32_t name = kernel.size ? kt_chrome_string(chrome, kernel) : 0;
    kt_chrome_keep(chrome, !name || enter(&chrome->files->kernel_names, call->link, name));
}

static unsigned traits_of(joiner *joiner, const kt_event *event)
{
    uint64_t known = kt_is_call(event->kind) ? kt_map_get(&joiner->traits, event->name) : 1;
    if (!known) {
        known = kt_look_up_call(kt_event_name(joiner->trace, event)).traits + UINT64_C(1);
        joiner->has_failed |= !kt_map_put(&joiner->traits, event->name, known);
    }
    return (unsigned)(known - 1);
}

static uint32_t process_of(const joiner *joiner, const kt_event *event)
{
    return kt_event_track(joiner->trace, event)->process;
}

static int by_kernel(const void *one, const void *other)
{
    const member *a = one;
    const member *b = other;
    return a->kernel != b->kernel ? (a->kernel < b->kernel ? -1 : 1) : (a->order > b->order) - (a->order < b->order);
}

/* Puts them in the order in which they pair up. */
static uint64_t sign(members *list, uint32_t process)
{
    qsort(list->items, list->count, sizeof(member), by_kernel);
    uint64_t signature = kt_hash_mix(kt_hash_mix(0, process), list->count);
    KT_EACH(one, list)
        signature = kt_hash_mix(signature, one->kernel);
    return signature;
}

/* Captures */

static void end_capture(joiner *joiner, graph *captured)
{
    uint64_t signature = captured->calls.count ? sign(&captured->calls, captured->process) : 0;
    uint64_t number = kt_map_get(&joiner->numbers, signature);
    if (signature && !number && kt_array_push(&joiner->graphs, *captured)) {
        joiner->has_failed |= !kt_map_put(&joiner->numbers, signature, joiner->graphs.count);
        captured->calls = (members){0};
    }
    members *known = number ? &joiner->graphs.items[number - 1].calls : NULL;
    for (size_t i = 0; known && i < KT_MIN(known->count, captured->calls.count); i++) {
        member *kept = &known->items[i];
        const member *call = &captured->calls.items[i];
        kept->operator_name = kept->operator_name == call->operator_name ? call->operator_name : 0;
        kept->detail = kept->operator_name && kept->detail == call->detail ? call->detail : 0;
        kept->stack = kept->stack == call->stack ? call->stack : 0;
    }
    kt_array_free(&captured->calls);
}

static void capture_call(joiner *joiner, graph *captured, const kt_event *call, const kt_event *around)
{
    kt_tables *tables = &joiner->trace->tables;
    unsigned traits = traits_of(joiner, call);
    bool gives_work = call->kind == KT_EVENT_LAUNCH_CALL || call->kind == KT_EVENT_COPY_CALL;
    if (!gives_work || look_up(&joiner->has_work, call->link) || (around && kt_is_call(around->kind)))
        return;
    member added = {look_up(&joiner->files->kernel_names, call->link), (uint32_t)captured->calls.count,
                    (traits & KT_CALL_LAUNCHES_KERNEL) != 0, .stack = kt_detail_stack(tables, call->detail)};
    if (around) {
        captured->operator_count += around != captured->last_operator;
        captured->last_operator = around;
        added.operator_call = captured->operator_count;
        added.operator_name = around->name;
        added.detail = kt_with_stack(tables, around->detail, 0);
    }
    joiner->has_failed |= added.detail == KT_NONE || !kt_array_push(&captured->calls, added);
}

static int by_start(const void *one, const void *other)
{
    const kt_event *a = *(kt_event *const *)one;
    const kt_event *b = *(kt_event *const *)other;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    return a->end_ns != b->end_ns ? (a->end_ns > b->end_ns ? -1 : 1) : (a > b) - (a < b);
}

/* `open` has the operators and calls of each track, and `captures` the one under way in each process. */
static void follow_captures(joiner *joiner, const event_list *events, event_list *open, graph *captures)
{
    KT_EACH(next, events) {
        kt_event *event = *next;
        event_list *around = &open[event->track];
        while (around->count && (*kt_array_last(around))->end_ns <= event->start_ns)
            around->count--;
        uint32_t process = process_of(joiner, event);
        graph *captured = &captures[process];
        unsigned traits = traits_of(joiner, event);
        if (traits & KT_CALL_BEGINS_CAPTURE) {
            kt_array_free(&captured->calls);
            *captured = (graph){.process = process, .time_ns = event->end_ns};
        } else if (traits & KT_CALL_ENDS_CAPTURE) {
            end_capture(joiner, captured);
            captured->time_ns = 0;
        } else if (captured->time_ns) {
            capture_call(joiner, captured, event, around->count ? *kt_array_last(around) : NULL);
        }
        if (traits & KT_CALL_LAUNCHES_GRAPH && event->link)
            joiner->has_failed |=
                !enter(&joiner->replays, event->link, (uint32_t)(event - joiner->trace->host.items) + 1);
        joiner->has_failed |= !kt_array_push(around, event);
    }
}

static void find_captures(joiner *joiner)
{
    kt_trace *trace = joiner->trace;
    event_list events = {.allocator = trace->host.allocator};
    KT_EACH(event, &trace->host)
        if (event->track && (event->kind == KT_EVENT_OPERATOR || kt_is_call(event->kind)))
            joiner->has_failed |= !kt_array_push(&events, event);
    KT_EACH(work, &trace->gpu)
        joiner->has_failed |= work->link && !enter(&joiner->has_work, work->link, 1);
    event_list *open = kt_allocate(NULL, trace->tracks.count, sizeof *open);
    graph *captures = kt_allocate(NULL, trace->processes.count + 1, sizeof *captures);
    joiner->has_failed |= !open || !captures || !kt_array_sort(&events, by_start);
    if (!joiner->has_failed) {
        follow_captures(joiner, &events, open, captures);
        for (size_t i = 0; i < trace->tracks.count; i++)
            kt_array_free(&open[i]);
        for (size_t i = 0; i < trace->processes.count; i++)
            kt_array_free(&captures[i].calls);
    }
    kt_free(NULL, open);
    kt_free(NULL, captures);
    kt_array_free(&events);
}

/* Replays */

/* Without names, only the work of a single queue has an order to go by. */
static graph *find_graph(joiner *joiner, kt_event *const *work, members *replayed, uint32_t process)
{
    uint64_t number = kt_map_get(&joiner->numbers, sign(replayed, process));
    bool is_named = number;
    if (!is_named) {
        KT_EACH(one, replayed)
            one->kernel = 0;
        number = kt_map_get(&joiner->numbers, sign(replayed, process));
    }
    graph *found = number ? &joiner->graphs.items[number - 1] : NULL;
    if (!found || found->calls.count != replayed->count)
        return NULL;
    for (size_t i = 0; !is_named && i < replayed->count; i++)
        if (work[i]->track != work[0]->track || (found->calls.items[i].is_kernel && !replayed->items[i].is_kernel))
            return NULL;
    return found;
}

static void describe(joiner *joiner, kt_event *work, const member *call)
{
    kt_tables *tables = &joiner->trace->tables;
    kt_fields fields = KT_FIELDS(KT_TEXT_FIELD(OPERATOR, kt_string(tables, call->operator_name)),
                                 KT_INTEGER_FIELD(OPERATOR_CALL, call->operator_call),
                                 KT_TEXT_FIELD(SHAPES, kt_detail_text(tables, call->detail, KT_KEY_SHAPES)),
                                 KT_TEXT_FIELD(INPUT_TYPES, kt_detail_text(tables, call->detail, KT_KEY_INPUT_TYPES)));
    uint32_t detail = call->operator_name ? kt_extend_detail(tables, work->detail, fields) : work->detail;
    detail = kt_with_stack(tables, detail, call->stack);
    joiner->has_failed |= detail == KT_NONE;
    work->detail = detail == KT_NONE ? work->detail : detail;
}

static void join_replay(joiner *joiner, kt_event *const *work, size_t count)
{
    members replayed = {0};
    for (uint32_t i = 0; i < count; i++) {
        bool is_kernel = work[i]->kind != KT_EVENT_COPY && work[i]->kind != KT_EVENT_FILL;
        member added = {is_kernel ? work[i]->name : 0, i, .is_kernel = is_kernel};
        joiner->has_failed |= !kt_array_push(&replayed, added);
    }
    const kt_event *launch = &joiner->trace->host.items[look_up(&joiner->replays, work[0]->link) - 1];
    graph *found = joiner->has_failed ? NULL : find_graph(joiner, work, &replayed, process_of(joiner, launch));
    for (size_t i = 0; found && i < count; i++)
        describe(joiner, work[replayed.items[i].order], &found->calls.items[i]);
    if (found)
        found->is_replayed = true;
    kt_array_free(&replayed);
}

static int by_launch(const void *one, const void *other)
{
    const kt_event *a = *(kt_event *const *)one;
    const kt_event *b = *(kt_event *const *)other;
    return a->link != b->link ? (a->link < b->link ? -1 : 1) : by_start(one, other);
}

static void join_replays(joiner *joiner)
{
    event_list work = {.allocator = joiner->trace->gpu.allocator};
    KT_EACH(event, &joiner->trace->gpu)
        if (kt_is_operation(event->kind) && look_up(&joiner->replays, event->link))
            joiner->has_failed |= !kt_array_push(&work, event);
    joiner->has_failed |= !kt_array_sort(&work, by_launch);
    for (size_t first = 0, next = 1; first < work.count; next++) {
        if (next == work.count || work.items[next]->link != work.items[first]->link) {
            join_replay(joiner, work.items + first, next - first);
            first = next;
        }
    }
    kt_array_free(&work);
}

/* Documents that only capture */

static bool holds(const joiner *joiner, const kt_event *window, uint32_t process, int64_t time_ns)
{
    return process_of(joiner, window) == process && time_ns >= window->start_ns && time_ns <= window->end_ns;
}

/* It replays nothing, and runs less work than it captures for the others. */
static bool only_captures(const joiner *joiner, const kt_event *window)
{
    size_t captured = 0;
    KT_EACH(known, &joiner->graphs)
        captured +=
            known->is_replayed && holds(joiner, window, known->process, known->time_ns) ? known->calls.count : 0;
    size_t run = 0;
    for (size_t i = 0; run < captured && i < joiner->trace->gpu.count; i++) {
        const kt_event *work = &joiner->trace->gpu.items[i];
        run += holds(joiner, window, process_of(joiner, work), work->start_ns);
    }
    bool captures = run < captured;
    for (size_t i = 0; captures && i < joiner->replays.count; i++) {
        uint32_t place = joiner->replays.items[i];
        const kt_event *launch = place ? &joiner->trace->host.items[place - 1] : NULL;
        captures = !launch || !holds(joiner, window, process_of(joiner, launch), launch->start_ns);
    }
    return captures;
}

static void leave_out(const joiner *joiner, kt_events *events, const kt_events *windows)
{
    size_t kept = 0;
    KT_EACH(event, events) {
        bool is_inside = false;
        KT_EACH(window, windows)
            is_inside |= event->track && holds(joiner, window, process_of(joiner, event), event->start_ns);
        if (!is_inside)
            events->items[kept++] = *event;
    }
    events->count = kept;
}

/* Such a document shows set-up, whose thousands of launches would pass for the program's habit. */
static kt_status leave_out_set_up(joiner *joiner)
{
    kt_trace *trace = joiner->trace;
    kt_events windows = {0};
    KT_EACH(window, joiner->files->windows)
        joiner->has_failed |= only_captures(joiner, window) && !kt_array_push(&windows, *window);
    size_t count = windows.count;
    kt_events *const all[] = {&trace->host, &trace->gpu, &trace->marks, joiner->files->windows};
    for (size_t i = 0; count && i < KT_COUNT(all); i++)
        leave_out(joiner, all[i], &windows);
    kt_array_free(&windows);
    if (!count)
        return KT_OK;
    return kt_trace_add_note(trace, false,
                             "Replayed kernels have the operators, shapes and lines of their graph's capture. Nothing "
                             "else is counted from the %s that only captured.",
                             count == 1 ? "input" : "inputs");
}

kt_status kt_captures_join(kt_chrome_files *files)
{
    if (!files->has_captures)
        return KT_OK;
    joiner joiner = {files, .trace = files->trace};
    joiner.has_work.allocator = joiner.replays.allocator = files->trace->host.allocator;
    find_captures(&joiner);
    if (!joiner.has_failed)
        join_replays(&joiner);
    kt_status status = leave_out_set_up(&joiner);
    KT_EACH(known, &joiner.graphs)
        kt_array_free(&known->calls);
    kt_array_free(&joiner.graphs);
    kt_array_free(&joiner.has_work);
    kt_array_free(&joiner.replays);
    kt_map_free(&joiner.numbers);
    kt_map_free(&joiner.traits);
    return joiner.has_failed ? kt_fail_memory() : status;
}
