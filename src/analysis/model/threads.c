/* The host's side: how its events nest, which threads work for which, and what each call means for the GPU. */
#include "analysis/model/calls.h"
#include "analysis/model/checks.h"

#include <string.h>

/* Deeper events count as children of the last one within this, which bounds a walk outwards. Python stops at 1,000
 * frames, and a profiler adds as many of its own. */
#define NESTING_LIMIT ((size_t)4096)

/* A copy below these costs a round trip, and its bytes hardly matter. */
#define SMALL_UPLOAD_BYTES (64 << 10)
#define SMALL_READ_BACK_BYTES (256 << 10)
#define SMALL_COPY_NS (10 * KT_MICROSECOND)

/* A call that merely queues a copy returns sooner than this. */
#define BLOCKED_NS (50 * KT_MICROSECOND)

/* The bits of model->traits that no kt_call_trait has. */
enum {
    NAMES_PYTHON_CALL = 1 << 12,
    NAMES_COMPILATION = 1 << 13,
    KNOWN_AS_SCOPE = 1 << 14,
    KNOWN_AS_CALL = 1 << 15,
};

static bool is_known_call(unsigned kind)
{
    return kt_is_call(kind) && kind != KT_EVENT_OTHER_CALL;
}

/* PyTorch runs the backward pass on threads of its own, while the thread that asked for it waits. */
static bool names_autograd(const char *name)
{
    return strstr(name, "autograd::engine") || strstr(name, "pt_autograd");
}

static void choose_lanes(kt_model *model)
{
    const kt_trace *trace = model->trace;
    struct {
        size_t launches;
        bool is_follower;
    } *threads = kt_scratch(model->workspace, trace->tracks.count, sizeof *threads);
    bool *is_checked = kt_scratch(model->workspace, kt_interner_count(&model->tables->strings), sizeof *is_checked);
    KT_EACH(event, &trace->host) {
        /* All that a shard has of a leader may be the scope in which it waits. */
        if (event->link || (kt_is_shard(trace) && !threads[event->track].launches))
            threads[event->track].launches++;
        if (!is_checked[event->name] && kt_is_host_scope(event->kind) && !threads[event->track].is_follower) {
            threads[event->track].is_follower = names_autograd(kt_event_name(trace, event));
            is_checked[event->name] = !threads[event->track].is_follower;
        }
    }

    uint32_t *leaders = kt_scratch(model->workspace, trace->processes.count, sizeof *leaders);
    for (uint32_t i = 1; i < trace->tracks.count; i++) {
        uint32_t *leader = &leaders[trace->tracks.items[i].process];
        threads[i].is_follower |= names_autograd(trace->tracks.items[i].name);
        if (!threads[i].is_follower && threads[i].launches > (*leader ? threads[*leader].launches : 0))
            *leader = i;
    }
    for (uint32_t i = 0; i < trace->tracks.count; i++) {
        uint32_t leader = i && threads[i].is_follower ? leaders[trace->tracks.items[i].process] : 0;
        model->lane_of[i] = leader ? leader : i;
        model->lanes[i].events.allocator = model->lanes[i].calls.allocator = &model->workspace->allocator;
    }
    kt_free(&model->workspace->allocator, is_checked);
}

/* Rounded times can push a call a little past the end of its operator, so for a call the start decides. */
static bool encloses(const kt_event *outer, const kt_event *inner)
{
    bool is_leaf = !kt_is_host_scope(inner->kind) && kt_is_host_scope(outer->kind);
    return inner->start_ns < outer->end_ns && (is_leaf || inner->end_ns <= outer->end_ns);
}

static uint32_t waiting_scope(const kt_model *model, const kt_places *open, const kt_event *event)
{
    for (size_t depth = open->count; depth--;) {
        const kt_event *outer = &model->trace->host.items[open->items[depth]];
        if (kt_is_host_scope(outer->kind) && encloses(outer, event))
            return open->items[depth];
    }
    return KT_NONE;
}

/* Returns whether it lies in an event of its own thread. */
static bool nest(kt_model *model, kt_places *stacks, uint32_t place)
{
    const kt_event *host = model->trace->host.items;
    const kt_event *event = &host[place];
    uint32_t lane = model->lane_of[event->track];
    kt_places *open = &stacks[event->track];
    size_t depth = open->count;
    while (depth && !encloses(&host[open->items[depth - 1]], event))
        depth--;
    model->parents[place] = depth                  ? open->items[depth - 1]
                            : lane != event->track ? waiting_scope(model, &stacks[lane], event)
                                                   : KT_NONE;
    if (!kt_is_timed(event) || event->kind == KT_EVENT_RECORDING || event->kind == KT_EVENT_EXTERNAL)
        return depth;
    open->count = depth;
    if (depth < NESTING_LIMIT)
        kt_append(open, place);
    kt_append(&model->lanes[lane].events, place);
    return depth;
}

static uint32_t outermost_call(const kt_model *model, uint32_t place)
{
    while (model->parents[place] != KT_NONE && is_known_call(model->trace->host.items[model->parents[place]].kind))
        place = model->parents[place];
    return place;
}

static kt_cause cause_of_kind(unsigned kind)
{
    switch (kind) {
    case KT_EVENT_SYNC_CALL:
        return KT_CAUSE_SYNC;
    case KT_EVENT_COPY_CALL:
        return KT_CAUSE_COPY;
    case KT_EVENT_ALLOCATION_CALL:
        return KT_CAUSE_ALLOCATION;
    case KT_EVENT_COMPILE_CALL:
    case KT_EVENT_MODULE_LOAD_CALL:
        return KT_CAUSE_COMPILATION;
    case KT_EVENT_PRESENT_CALL:
        return KT_CAUSE_PRESENT;
    case KT_EVENT_STARTUP_CALL:
    case KT_EVENT_SHUTDOWN_CALL:
        return KT_CAUSE_HOST;
    default:
        return KT_CAUSE_LAUNCH;
    }
}

static bool goes(const kt_model *model, const kt_event *copy, const char *direction)
{
    const char *stated = kt_detail_text(model->tables, copy->detail, KT_KEY_DIRECTION);
    return stated && !strcmp(stated, direction);
}

bool kt_is_upload_call(const kt_model *model, const kt_event *call)
{
    return (call->kind == KT_EVENT_COPY_CALL || call->kind == KT_EVENT_ALLOCATION_CALL) && !call->link &&
           call->detail && goes(model, call, "host_to_device");
}

bool kt_is_small_copy(const kt_model *model, const kt_event *copy)
{
    int64_t bytes = kt_detail_integer(model->tables, copy->detail, KT_KEY_BYTES);
    if (bytes == KT_ABSENT)
        return kt_event_duration_ns(copy) < SMALL_COPY_NS;
    return bytes < (goes(model, copy, "device_to_host") ? SMALL_READ_BACK_BYTES : SMALL_UPLOAD_BYTES);
}

/* A copy call is a transfer, a wait or just a launch, by what it moves and whether it blocks. */
static void classify_copy(const kt_model *model, const kt_event *call, const kt_event *copy, kt_host_facts *facts)
{
    bool is_local = copy->kind == KT_EVENT_FILL || goes(model, copy, "device_to_device");
    if (!is_local && !kt_is_small_copy(model, copy))
        return;
    facts->is_read_back = goes(model, copy, "device_to_host");
    bool has_blocked = call->end_ns >= copy->end_ns && (facts->is_read_back || kt_event_duration_ns(call) > BLOCKED_NS);
    facts->cause = has_blocked && !is_local ? KT_CAUSE_SYNC : KT_CAUSE_LAUNCH;
}

/* A wait straight after a copy is the second half of a blocking copy. */
static void join_wait(kt_model *model, uint32_t earlier, uint32_t wait)
{
    kt_host_facts *copy = &model->host[earlier];
    const kt_event *host = model->trace->host.items;
    if (host[earlier].kind != KT_EVENT_COPY_CALL || host[wait].start_ns - host[earlier].end_ns > BLOCKED_NS)
        return;
    for (uint32_t between = earlier + 1; between < wait; between++)
        if (model->host[between].orders_queues && host[between].track == host[wait].track && !copy->is_read_back)
            return;
    if (copy->is_read_back) {
        copy->cause = KT_CAUSE_SYNC;
        copy->is_joined = true;
        model->host[wait].is_read_back = true;
    } else if (copy->cause == KT_CAUSE_COPY) {
        model->host[wait].cause = KT_CAUSE_COPY;
    }
}

static void classify_call(kt_model *model, uint32_t place)
{
    const kt_event *event = &model->trace->host.items[place];
    uint32_t outer = outermost_call(model, place);
    kt_host_facts *facts = &model->host[outer];
    if (outer == place) {
        kt_places *calls = &model->lanes[model->lane_of[event->track]].calls;
        facts->is_call = true;
        facts->cause = (kt_is_upload_call(model, event) ? KT_CAUSE_COPY : cause_of_kind(event->kind)) & 15;
        if (event->kind == KT_EVENT_SYNC_CALL && calls->count)
            join_wait(model, *kt_array_last(calls), place);
        kt_append(calls, place);
    }
    if (event->link && !facts->launches && facts->cause == KT_CAUSE_COPY && kt_is_call(event->kind))
        classify_copy(model, &model->trace->host.items[outer], kt_first_launched_by(model->trace, event), facts);
    facts->launches |= event->link != 0;
}

/* A name comes thousands of times, so it is looked up once. */
static unsigned look_up(kt_model *model, const kt_event *event)
{
    uint16_t *known = &model->traits[event->name];
    if (kt_is_host_scope(event->kind)) {
        if (KT_UNLIKELY(!(*known & KNOWN_AS_SCOPE))) {
            const char *name = kt_event_name(model->trace, event);
            *known |= KNOWN_AS_SCOPE | (kt_names_compilation(name) ? NAMES_COMPILATION : 0) |
                      (kt_names_python_call(name) ? NAMES_PYTHON_CALL : 0);
        }
        return *known & (NAMES_COMPILATION | NAMES_PYTHON_CALL);
    }
    if (!kt_is_call(event->kind))
        return 0;
    if (KT_UNLIKELY(!(*known & KNOWN_AS_CALL)))
        *known |= (uint16_t)(KNOWN_AS_CALL | kt_look_up_call(kt_event_name(model->trace, event)).traits);
    return (*known & ~(unsigned)NAMES_PYTHON_CALL) |
           (cause_of_kind(event->kind) == KT_CAUSE_COMPILATION ? NAMES_COMPILATION : 0);
}

static void take_host_event(kt_model *model, kt_places *stacks, uint32_t place)
{
    const kt_event *event = &model->trace->host.items[place];
    unsigned traits = look_up(model, event);
    bool is_nested = nest(model, stacks, place);
    uint32_t parent = model->parents[place];
    model->host[place] = (kt_host_facts){
        .is_scope = event->kind == KT_EVENT_HOST_SCOPE,
        .is_operator = event->kind == KT_EVENT_OPERATOR,
        .is_api = kt_is_call(event->kind) || event->kind == KT_EVENT_EXTERNAL,
        .is_nested = is_nested,
        .is_python_call = traits & NAMES_PYTHON_CALL && kt_detail_stack(model->tables, event->detail),
        .is_poll = traits & KT_CALL_POLLS && event->kind != KT_EVENT_SYNC_CALL, /* some do both, by their timeout */
        .waits_for_device = (traits & KT_CALL_WAITS_FOR_DEVICE) != 0,
        .orders_queues = (traits & KT_CALL_ORDERS_QUEUES) != 0,
        .is_compiling = (traits & NAMES_COMPILATION) || (parent != KT_NONE && model->host[parent].is_compiling),
    };
    model->host_kinds |= UINT64_C(1) << event->kind;
    if (traits & NAMES_COMPILATION)
        kt_ranges_add(&model->compiling, kt_range_of(event));
    if (event->kind == KT_EVENT_COMPILE_CALL &&
        !strncmp(kt_event_name(model->trace, event), KT_FIRST_USE_PREFIX, strlen(KT_FIRST_USE_PREFIX)))
        kt_ranges_add(&model->first_uses, kt_range_of(event));
    if (model->host[place].is_python_call)
        model->lanes[model->lane_of[event->track]].has_python_calls = true;
    if (kt_is_host_scope(event->kind))
        return;

    bool is_launch = event->kind == KT_EVENT_RECORDING ? event->link == place + 1 : event->link != 0;
    if (is_launch || (is_known_call(event->kind) && kt_is_timed(event)))
        classify_call(model, place);
    /* A profiler's own thread holds nobody up. Thread 0 is where it does not say whom it interrupted. */
    if (event->kind == KT_EVENT_OVERHEAD &&
        (model->lanes[model->lane_of[event->track]].calls.count || !kt_event_track(model->trace, event)->id))
        kt_ranges_add(&model->profiling, kt_range_of(event));
}

const kt_model *kt_build_model(kt_workspace *workspace, const kt_trace *trace)
{
    kt_model *model = kt_scratch(workspace, 1, sizeof *model);
    *model = (kt_model){.workspace = workspace, .trace = trace, .tables = &trace->tables};
    model->host = kt_scratch(model->workspace, trace->host.count, sizeof *model->host);
    model->parents = kt_scratch(model->workspace, trace->host.count, sizeof *model->parents);
    model->lane_of = kt_scratch(model->workspace, trace->tracks.count, sizeof *model->lane_of);
    model->lanes = kt_scratch(model->workspace, trace->tracks.count, sizeof *model->lanes);
    model->traits = kt_scratch(model->workspace, kt_interner_count(&trace->tables.strings), sizeof *model->traits);
    model->compiling.allocator = model->first_uses.allocator = model->profiling.allocator =
        &model->workspace->allocator;
    model->origins = kt_find_origins(&workspace->allocator, &trace->tables);
    choose_lanes(model);

    kt_places *stacks = kt_scratch(model->workspace, trace->tracks.count, sizeof *stacks);
    for (size_t i = 0; i < trace->tracks.count; i++)
        stacks[i].allocator = &model->workspace->allocator;
    for (uint32_t place = 0; place < trace->host.count; place++)
        take_host_event(model, stacks, place);
    kt_check(model);
    return model;
}

bool kt_is_key_used(const kt_model *model, kt_key key)
{
    for (uint32_t detail = 1; detail < kt_interner_count(&model->tables->details); detail++) {
        kt_attributes attributes = kt_detail(model->tables, detail);
        KT_EACH(attribute, &attributes)
            if (attribute->key == key)
                return true;
    }
    return false;
}

size_t kt_count_started(const kt_model *model, const kt_places *places, int64_t time_ns, size_t hint)
{
    const kt_event *host = model->trace->host.items;
    size_t low = hint && hint <= places->count && host[places->items[hint - 1]].start_ns <= time_ns ? hint : 0;
    size_t high = low;
    for (size_t stride = 1; high < places->count && host[places->items[high]].start_ns <= time_ns; stride *= 2) {
        low = high + 1;
        high = KT_MIN(high + stride, places->count);
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (host[places->items[middle]].start_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t kt_innermost_at(const kt_model *model, const kt_lane *lane, int64_t time_ns)
{
    size_t started = kt_count_started(model, &lane->events, time_ns, 0);
    uint32_t place = started ? lane->events.items[started - 1] : KT_NONE;
    while (place != KT_NONE && model->trace->host.items[place].end_ns <= time_ns)
        place = model->parents[place];
    return place;
}
