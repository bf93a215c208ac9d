/* Goes through the calls and the work together, so that a node comes after all that it can have waited for. */
#include "analysis/graph/builder.h"

static kt_builder start_building(kt_workspace *workspace, const kt_model *model, const kt_timeline *timeline)
{
    const kt_trace *trace = model->trace;
    kt_graph *graph = kt_scratch(workspace, 1, sizeof *graph);
    *graph = kt_start_graph(workspace, trace->start_ns);
    graph->work_nodes = kt_scratch(workspace, trace->gpu.count, sizeof(uint32_t));
    graph->last_nodes = kt_scratch(workspace, trace->tracks.count, sizeof(uint32_t));
    graph->main_lanes = kt_scratch(workspace, trace->processes.count, sizeof(uint32_t));
    graph->latencies = kt_scratch(workspace, trace->devices.count, sizeof(kt_latencies));

    kt_builder builder = {
        .workspace = workspace,
        .model = model,
        .timeline = timeline,
        .trace = trace,
        .graph = graph,
        .queues = kt_scratch(workspace, trace->tracks.count, sizeof(kt_queue_state)),
        .lanes = kt_scratch(workspace, trace->tracks.count, sizeof(kt_lane_state)),
        .active_queues = kt_scratch(workspace, trace->processes.count, sizeof(kt_recent_queues)),
        .takes_turns = kt_scratch(workspace, trace->devices.count, sizeof(bool)),
        .outermost = kt_scratch(workspace, trace->gpu.count, sizeof(uint32_t)),
        .call_nodes = kt_scratch(workspace, trace->host.count, sizeof(uint32_t)),
        .awaited.allocator = &workspace->allocator,
        .arrivals.allocator = &workspace->allocator,
        .relays.allocator = &workspace->allocator,
    };
    for (size_t track = 0; track < trace->tracks.count; track++) {
        builder.queues[track].work.allocator = &workspace->allocator;
        builder.lanes[track] = (kt_lane_state){.call = KT_NONE,
                                               .drainer = KT_NONE,
                                               .now_ns = trace->start_ns,
                                               .busy_until_ns = trace->start_ns,
                                               .awaited.allocator = &workspace->allocator,
                                               .launches.allocator = &workspace->allocator};
    }
    return builder;
}

/* A process that starts after another, or ends before it, runs no code of its own meanwhile. */
static kt_range *find_lives(const kt_builder *builder)
{
    const kt_trace *trace = builder->trace;
    const kt_range never = {KT_TIME_LIMIT_NS, -KT_TIME_LIMIT_NS};
    kt_range *lives = kt_scratch(builder->workspace, trace->processes.count, sizeof *lives);
    for (size_t process = 0; process < trace->processes.count; process++)
        lives[process] = never;
    kt_range all = never;
    for (size_t track = 0; track < trace->tracks.count; track++) {
        const kt_places *calls = &builder->model->lanes[track].calls;
        if (!builder->lanes[track].launch_count || !calls->count)
            continue;
        kt_range calling = {trace->host.items[calls->items[0]].start_ns,
                            trace->host.items[*kt_array_last(calls)].end_ns};
        kt_range *life = &lives[trace->tracks.items[track].process];
        *life = (kt_range){KT_MIN(life->start_ns, calling.start_ns), KT_MAX(life->end_ns, calling.end_ns)};
        all = (kt_range){KT_MIN(all.start_ns, calling.start_ns), KT_MAX(all.end_ns, calling.end_ns)};
    }
    for (kt_range *life = lives; life != lives + trace->processes.count; life++) {
        bool is_unknown = life->start_ns > life->end_ns;
        life->start_ns = is_unknown || life->start_ns == all.start_ns ? trace->start_ns : life->start_ns;
        life->end_ns = is_unknown || life->end_ns == all.end_ns ? trace->end_ns : life->end_ns;
    }
    return lives;
}

static void wait_for_late_processes(kt_builder *builder)
{
    for (uint32_t track = 0; track < builder->trace->tracks.count; track++) {
        kt_lane_state *lane = &builder->lanes[track];
        if (!lane->launch_count)
            continue;
        kt_node node = kt_next_node(builder, KT_ROLE_CODE, track, KT_NONE);
        node.cause = KT_CAUSE_NO_WORK;
        node.range = (kt_range){lane->now_ns, builder->lives[builder->trace->tracks.items[track].process].start_ns};
        if (kt_length(node.range)) {
            kt_add_edge(builder->graph, lane->node, KT_EDGE_THREAD, 0);
            kt_extend_lane(builder, lane, node);
        }
    }
}

static bool is_outermost_call(const kt_model *model, uint32_t place)
{
    kt_host_facts facts = model->host[place];
    return facts.is_call || (facts.is_poll && !(facts.is_nested && model->host[model->parents[place]].is_api));
}

/* Adds the calls from `place` on that start by the time or come no later than `launch`, and returns the next place. */
static uint32_t add_calls(kt_builder *builder, uint32_t place, int64_t time_ns, uint32_t launch)
{
    const kt_events *host = &builder->trace->host;
    for (; place < host->count; place++) {
        if (!is_outermost_call(builder->model, place))
            continue;
        if (host->items[place].start_ns > time_ns && (launch == KT_NONE || place > launch))
            break;
        kt_complete_collectives(builder, host->items[place].start_ns);
        if (kt_lane_of_call(builder, place)->launch_count)
            kt_add_call(builder, place);
    }
    return place;
}

/* Most calls make two nodes with an edge each, and most work makes one with two. */
static void make_room(kt_builder *builder)
{
    size_t calls = 0;
    for (size_t track = 0; track < builder->trace->tracks.count; track++)
        calls += builder->model->lanes[track].calls.count;
    size_t work = builder->trace->gpu.count;
    kt_certain(kt_array_reserve(&builder->graph->nodes, 2 * calls + work + work / 8) &&
               kt_array_reserve(&builder->graph->edges, 2 * calls + 2 * work + work / 8));
}

static bool never_overlaps(const kt_builder *builder, const kt_device_timeline *device)
{
    int64_t busy_until_ns = -KT_TIME_LIMIT_NS;
    KT_EACH(place, &device->work) {
        const kt_event *work = &builder->trace->gpu.items[*place];
        if (builder->outermost[*place] != *place + 1 || !kt_is_compute(work->kind))
            continue;
        if (work->start_ns < busy_until_ns - KT_SKEW_NS)
            return false;
        busy_until_ns = KT_MAX(busy_until_ns, work->end_ns);
    }
    return true;
}

static void finish_building(kt_builder *builder)
{
    const kt_trace *trace = builder->trace;
    kt_complete_collectives(builder, KT_TIME_LIMIT_NS);
    for (size_t track = 0; track < trace->tracks.count; track++) {
        kt_lane_state *lane = &builder->lanes[track];
        if (lane->launch_count) {
            kt_close_wait(builder, lane);
            kt_add_host_code(builder, lane, builder->lives[trace->tracks.items[track].process].end_ns, KT_NONE);
            builder->graph->last_nodes[track] = lane->node;
        }
    }
    for (size_t track = 0; track < trace->tracks.count; track++) {
        kt_array_free(&builder->lanes[track].launches);
        kt_array_free(&builder->queues[track].work);
    }
    for (size_t place = 0; place < trace->gpu.count; place++)
        if (builder->outermost[place])
            builder->graph->work_nodes[place] = builder->graph->work_nodes[builder->outermost[place] - 1];
    kt_free(&builder->workspace->allocator, builder->outermost);
    kt_free(&builder->workspace->allocator, builder->call_nodes);
}

const kt_graph *kt_build_graph(kt_workspace *workspace, const kt_model *model, const kt_timeline *timeline)
{
    kt_builder builder = start_building(workspace, model, timeline);
    make_room(&builder);
    kt_survey(&builder);
    kt_resolve_signals(&builder);
    kt_find_handoffs(&builder);
    builder.lives = find_lives(&builder);
    wait_for_late_processes(&builder);
    KT_EACH(device, &timeline->devices)
        builder.takes_turns[device->summary.device] =
            device->summary.queues.count > 1 && never_overlaps(&builder, device);

    const kt_events *gpu = &model->trace->gpu;
    uint32_t call = 0;
    for (uint32_t place = 0; place < gpu->count; place++) {
        if (builder.outermost[place] != place + 1)
            continue;
        call = add_calls(&builder, call, gpu->items[place].start_ns, kt_launch_place(model, &gpu->items[place]));
        kt_complete_collectives(&builder, gpu->items[place].start_ns);
        kt_add_work(&builder, place);
    }
    add_calls(&builder, call, KT_TIME_LIMIT_NS, KT_NONE);
    finish_building(&builder);
    return builder.graph;
}
