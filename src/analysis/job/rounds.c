#include "analysis/job/rounds.h"

/* The replay needs only to know that all the nodes are work of one process. */
enum {
    QUEUE = 1
};

kt_rounds kt_start_rounds(kt_workspace *workspace)
{
    return (kt_rounds){workspace, kt_start_graph(workspace, 0), .change.allocator = &workspace->allocator};
}

static kt_node next_node(const kt_rounds *rounds, kt_range range)
{
    return (kt_node){range, KT_NONE, (uint32_t)rounds->graph.edges.count, KT_NONE, QUEUE, .role = KT_ROLE_WORK};
}

void kt_add_arrival(kt_rounds *rounds, int64_t after_ns, int64_t gain_ns)
{
    int64_t start_ns = rounds->graph.nodes.items[rounds->join].range.end_ns;
    kt_node node =
        next_node(rounds, (kt_range){start_ns, start_ns + KT_MIN(after_ns, KT_LONGEST_REPLAY_NS - start_ns)});
    kt_add_edge(&rounds->graph, rounds->join, KT_EDGE_QUEUE, 0);
    uint32_t number = kt_add_node(&rounds->graph, node);
    if (gain_ns > 0)
        kt_append(&rounds->change, (kt_edit){number, .removed_ns = gain_ns});
}

void kt_end_round(kt_rounds *rounds)
{
    kt_node join = next_node(rounds, rounds->graph.nodes.items[rounds->join].range);
    for (uint32_t arrival = rounds->join; arrival < rounds->graph.nodes.count; arrival++) {
        kt_add_edge(&rounds->graph, arrival, KT_EDGE_COLLECTIVE, 0);
        join.range.end_ns = KT_MAX(join.range.end_ns, rounds->graph.nodes.items[arrival].range.end_ns);
    }
    join.range.start_ns = join.range.end_ns;
    rounds->join = kt_add_node(&rounds->graph, join);
}

int64_t kt_price_rounds(kt_rounds *rounds)
{
    kt_range all = {0, rounds->graph.nodes.items[rounds->join].range.end_ns + 1};
    kt_track tracks[] = {{.process = KT_NONE, .device = KT_NONE}, [QUEUE] = {.kind = KT_TRACK_QUEUE}};
    kt_trace job = {.processes.count = 1, .devices.count = 1, .tracks = {tracks, .count = KT_COUNT(tracks)}};
    kt_replay *replay = kt_prepare_replay(rounds->workspace, &rounds->graph, &job, (kt_ranges){&all, .count = 1});
    return kt_price(replay, &(const kt_change *){&rounds->change}, 1);
}
