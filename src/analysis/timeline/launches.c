#include "analysis/timeline/launches.h"

/* No framework needs this long to get from one layer to the next. */
#define PAUSE_NS KT_MILLISECOND

/* A thread that only copies feeds the one that has the steps. */
static bool launches_work(const kt_model *model, uint32_t place)
{
    kt_host_facts facts = model->host[place];
    return facts.launches && !facts.is_compiling && facts.cause == KT_CAUSE_LAUNCH;
}

static bool is_tuner(const kt_model *model, const kt_lane *lane)
{
    bool has_launched = false;
    KT_EACH(place, &lane->calls) {
        if (!launches_work(model, *place))
            continue;
        if (!kt_ranges_contain(&model->compiling, kt_call_range(model, *place)))
            return false;
        has_launched = true;
    }
    return has_launched;
}

static bool *find_tuners(const kt_model *model)
{
    bool *tuners = NULL;
    for (size_t track = 0; track < model->trace->tracks.count; track++) {
        if (!is_tuner(model, &model->lanes[track]))
            continue;
        tuners = tuners ? tuners : kt_scratch(model->workspace, model->trace->tracks.count, sizeof *tuners);
        tuners[track] = true;
    }
    return tuners;
}

static uint32_t busiest_lane(const kt_model *model, const bool *tuners)
{
    uint32_t best = 0;
    size_t most = 0;
    for (uint32_t track = 0; track < model->trace->tracks.count; track++) {
        if (tuners && tuners[track])
            continue;
        size_t count = model->lanes[track].calls.count > 0;
        KT_EACH(place, &model->lanes[track].calls)
            count += launches_work(model, *place);
        best = count > most ? track : best;
        most = KT_MAX(most, count);
    }
    return best;
}

static bool goes(const kt_tables *tables, const kt_event *copy, const char *direction)
{
    const char *stated = kt_detail_text(tables, copy->detail, KT_KEY_DIRECTION);
    return stated && !strcmp(stated, direction);
}

/* The signature holds the least and the greatest name, since the order of work in one launch may vary. */
static void add_work(const kt_tables *tables, kt_launch *launch, const kt_event *work)
{
    bool is_copy = work->kind == KT_EVENT_COPY;
    uint64_t least = (uint64_t)work->name + 1;
    uint64_t greatest = least;
    if (launch->signature) {
        launch->is_compound = true;
        least = KT_MIN(least, launch->signature & UINT32_MAX);
        greatest = KT_MAX(greatest, launch->signature >> 32);
    } else {
        launch->begins_with_copy = is_copy;
        launch->uploads = is_copy && goes(tables, work, "host_to_device");
    }
    launch->signature = greatest << 32 | least;
    launch->ends_with_copy = is_copy;
    launch->downloads = is_copy && goes(tables, work, "device_to_host");
    if (kt_computes(work)) {
        launch->computes = true;
        kt_accumulate(&launch->compute_ns, kt_event_duration_ns(work));
    }
}

/* Batches and scopes say what a launch holds only where nothing finer does. */
static unsigned coarsest_kind(const kt_trace *trace)
{
    unsigned coarsest = KT_EVENT_GPU_SCOPE;
    KT_EACH(work, &trace->gpu) {
        if (work->kind < KT_EVENT_BATCH)
            return KT_EVENT_BATCH - 1;
        coarsest = KT_MIN(coarsest, (unsigned)work->kind);
    }
    return coarsest;
}

static void read_work(kt_launches *launches)
{
    const kt_device_timeline *device = launches->timeline->busiest;
    unsigned coarsest = coarsest_kind(launches->timeline->trace);
    launches->items = kt_scratch(launches->timeline->workspace, device->work.count, sizeof(kt_launch));
    KT_EACH(place, &device->work) {
        const kt_event *work = &launches->events[*place];
        if (work->kind > coarsest)
            continue;
        kt_launch *launch = &launches->items[launches->count];
        if (launches->count++)
            launch[-1].precedes_pause = work->start_ns - launches->events[launch[-1].place].end_ns >= PAUSE_NS;
        launch->place = launch->last = *place;
        add_work(launches->timeline->tables, launch, work);
    }
}

/* The call that launched work of the program's own, or KT_NONE. */
static uint32_t launcher_of(const kt_launches *launches, const kt_event *work, unsigned coarsest)
{
    uint32_t call = work->kind <= coarsest ? kt_launch_place(launches->timeline->model, work) : KT_NONE;
    return call != KT_NONE && kt_is_trial(launches, call) ? KT_NONE : call;
}

/* A kernel on a device. */
static uint64_t key_of(const kt_trace *trace, const kt_event *work)
{
    return (uint64_t)kt_event_track(trace, work)->device << 32 | work->name;
}

static bool is_in_another_run(const kt_launches *launches, const kt_event *call)
{
    const kt_model *model = launches->timeline->model;
    const kt_places *calls = &model->lanes[launches->lane].calls;
    return calls->count &&
           kt_event_track(model->trace, call)->process != model->trace->tracks.items[launches->lane].process &&
           (call->end_ns < launches->events[calls->items[0]].start_ns ||
            call->start_ns > launches->events[*kt_array_last(calls)].end_ns);
}

/* The threads of a pool launch the same kernels on the same device. Threads that share out one step do not. */
static bool is_one_of_many(const kt_launches *launches, unsigned coarsest)
{
    const kt_model *model = launches->timeline->model;
    const kt_trace *trace = model->trace;
    kt_map kernels = {.allocator = &model->workspace->allocator};
    struct {
        size_t all, familiar;
    } *lanes = kt_scratch(model->workspace, trace->tracks.count, sizeof *lanes);
    for (int has_learnt = 0; has_learnt < 2; has_learnt++) {
        KT_EACH(work, &trace->gpu) {
            uint32_t call = kt_computes(work) ? launcher_of(launches, work, coarsest) : KT_NONE;
            if (call == KT_NONE || is_in_another_run(launches, &trace->host.items[call]))
                continue;
            uint32_t lane = model->lane_of[trace->host.items[call].track];
            if (has_learnt) {
                lanes[lane].all++;
                lanes[lane].familiar += kt_map_get(&kernels, key_of(trace, work)) != 0;
            } else if (lane == launches->lane) {
                kt_number_of(&kernels, key_of(trace, work));
            }
        }
    }
    kt_map_free(&kernels);
    size_t others = 0;
    for (size_t lane = 0; lane < trace->tracks.count; lane++)
        others += lane != launches->lane && 10 * lanes[lane].familiar >= 9 * lanes[lane].all ? lanes[lane].all : 0;
    return 2 * others > lanes[launches->lane].all;
}

/* Makes a launch for each of the lane's calls, which stays empty if the call launched nothing. */
static void gather_work(kt_launches *launches, const kt_places *calls)
{
    const kt_model *model = launches->timeline->model;
    const kt_trace *trace = model->trace;
    launches->items = kt_scratch(model->workspace, calls->count, sizeof(kt_launch));
    uint32_t *numbers = kt_scratch(model->workspace, trace->host.count, sizeof *numbers); /* among the calls, from 1 */
    for (uint32_t i = 0; i < calls->count; i++)
        numbers[calls->items[i]] = i + 1;
    unsigned coarsest = coarsest_kind(trace);
    size_t own = 0;
    size_t others = 0;
    KT_EACH(work, &trace->gpu) {
        uint32_t call = launcher_of(launches, work, coarsest);
        if (call == KT_NONE)
            continue;
        if (numbers[call])
            add_work(model->tables, &launches->items[numbers[call] - 1], work);
        *(numbers[call] ? &own : &others) += kt_computes(work);
    }
    kt_free(&model->workspace->allocator, numbers);
    launches->is_one_of_many = 2 * others > own && is_one_of_many(launches, coarsest);
}

static void read_calls(kt_launches *launches)
{
    const kt_model *model = launches->timeline->model;
    const kt_places *calls = &model->lanes[launches->lane].calls;
    gather_work(launches, calls);
    kt_launch *latest = NULL;
    int64_t returned_ns = 0;
    for (size_t i = 0; i < calls->count; i++) {
        uint32_t place = calls->items[i];
        const kt_event *call = kt_visit(model, calls, &calls->items[i]);
        if (latest)
            latest->precedes_pause |= call->start_ns - returned_ns >= PAUSE_NS;
        returned_ns = call->end_ns;
        if (launches->items[i].signature) {
            latest = &launches->items[launches->count++];
            *latest = launches->items[i];
            latest->place = latest->last = place;
        }
        kt_cause cause = model->host[place].cause;
        bool waits = call->kind == KT_EVENT_SYNC_CALL || cause == KT_CAUSE_SYNC || cause == KT_CAUSE_PRESENT;
        if (latest && waits && !model->host[place].is_compiling) {
            latest->last = latest->precedes_pause ? latest->last : place;
            latest->wait_name = call->name;
            latest->is_awaited = true;
        }
    }
}

kt_launches kt_read_launches(const kt_timeline *timeline, uint32_t lane)
{
    kt_launches launches = {timeline, timeline->trace->gpu.items, .lane = KT_NONE};
    if (timeline->has_links) {
        launches.events = timeline->trace->host.items;
        launches.is_tuner = find_tuners(timeline->model);
        launches.lane = lane == KT_NONE ? busiest_lane(timeline->model, launches.is_tuner) : lane;
        read_calls(&launches);
    } else {
        read_work(&launches);
    }
    kt_map symbols = {.allocator = &timeline->workspace->allocator};
    KT_EACH(launch, &launches)
        launch->symbol = kt_number_of(&symbols, launch->signature);
    launches.symbol_count = symbols.count;
    kt_map_free(&symbols);
    return launches;
}

size_t kt_launches_before(const kt_launches *launches, int64_t time_ns)
{
    size_t low = 0;
    for (size_t high = launches->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (launches->events[launches->items[middle].place].start_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
