/* What the files that build the graph share. Calls and work are taken in order of their start. */
#ifndef KT_ANALYSIS_GRAPH_BUILDER_H
#define KT_ANALYSIS_GRAPH_BUILDER_H

#include "analysis/graph/graph.h"

/* The queues that a wait with no recorded edge is taken to be for. */
#define KT_RECENT_QUEUES 8

typedef struct kt_recent_queues {
    uint32_t items[KT_RECENT_QUEUES]; /* tracks, the latest first */
    size_t count;
} kt_recent_queues;

typedef struct kt_queue_state {
    kt_places work; /* the outermost, in order of start */
    size_t added;   /* how much of that has a node */
    uint32_t last;  /* the node that ends latest; 0 for none */
} kt_queue_state;

/* Something that a recorded wait is for. */
typedef struct kt_awaited {
    int64_t time_ns; /* of the wait */
    uint32_t work;   /* a place in trace->gpu; KT_NONE if the queue had been given none */
    uint32_t next;   /* of the same waiting work, plus 1 */
} kt_awaited;

typedef KT_ARRAY(kt_awaited) kt_awaited_list;

typedef enum kt_wait_kind {
    KT_NO_WAIT,
    KT_WAIT_ALWAYS,   /* for all that it is known or seen to wait for, even if that had finished */
    KT_WAIT_OWN_WORK, /* for what it launched */
    KT_WAIT_IF_HELD,  /* only if work finished during it */
    KT_WAIT_FOR_ROOM, /* likewise, in a full launch queue */
    KT_WAIT_POLLING,  /* a run of polls */
} kt_wait_kind;

/* A call that may have blocked. Its node is added once the work that it could have waited for has one. */
typedef struct kt_open_wait {
    kt_wait_kind kind;
    uint32_t call;
    kt_range range;
    size_t polls;
} kt_open_wait;

typedef struct kt_lane_state {
    uint32_t node, call; /* the last of each; 0 and KT_NONE for none */
    int64_t now_ns;
    kt_open_wait wait;
    kt_recent_queues queues; /* that it launched on */
    kt_awaited_list awaited; /* in order of time */
    size_t awaited_passed;
    kt_places launches; /* the first work of each */
    size_t begun;       /* how many of those have started */
    size_t depth_limit;
    uint32_t vsync_node;

    size_t launch_count; /* in the whole trace */
    int64_t work_ns;
    uint32_t followed; /* the lane that hands it its work, or 0 */

    uint32_t drainer; /* the call that last held it up; for as long again, it is refilling the queue */
    int64_t lost_lead_ns;
    int64_t busy_until_ns; /* when the last work that it launched ends */
    unsigned refill_launches;
} kt_lane_state;

/* Stretches of time, on any thread, that give their own cause to the host code in them. */
typedef struct kt_overlay {
    const kt_ranges *ranges;
    const int64_t *totals_ns; /* for each, its length with those before it */
} kt_overlay;

typedef struct kt_builder {
    kt_workspace *workspace;
    const kt_model *model;
    const kt_timeline *timeline;
    const kt_trace *trace;
    kt_graph *graph;

    kt_queue_state *queues;          /* for each track */
    kt_lane_state *lanes;            /* likewise */
    kt_recent_queues *active_queues; /* for each process */
    kt_range *lives;                 /* likewise: when its host code counts */
    bool *takes_turns;               /* for each device: its queues never computed at once */
    uint32_t *outermost;             /* for each GPU event, the place of the work that it is or is in, plus 1 */
    uint32_t *call_nodes;            /* for each host event */

    kt_awaited_list awaited;
    uint32_t *first_awaited; /* for each GPU event, a place in `awaited` plus 1; null with no recorded edges */

    kt_places arrivals; /* the nodes of those at collectives; the first `completed` have finished */
    size_t completed;
    bool has_peers;

    kt_overlay compiling, profiling;
    kt_durations relays; /* when a thread that launches nothing came out of a wait, in order */
    int64_t dispatch_ns; /* host code that takes longer is the program's own, however short the work is */
    bool has_short_work, sees_waits, waits_hide_host_code;
} kt_builder;

static inline kt_node kt_next_node(const kt_builder *builder, kt_role role, uint32_t track, uint32_t event)
{
    return (kt_node){.event = event,
                     .first_edge = (uint32_t)builder->graph->edges.count,
                     .refills = KT_NONE,
                     .track = track & (KT_TRACK_LIMIT - 1),
                     .role = role & 7};
}

static inline uint32_t kt_track_of_lane(const kt_builder *builder, const kt_lane_state *lane)
{
    return (uint32_t)(lane - builder->lanes);
}

static inline kt_lane_state *kt_lane_of_call(const kt_builder *builder, uint32_t call)
{
    return &builder->lanes[builder->model->lane_of[builder->trace->host.items[call].track]];
}

static inline int64_t kt_end_of_node(const kt_builder *builder, uint32_t node)
{
    return builder->graph->nodes.items[node].range.end_ns;
}

/* survey.c: sorts the work into queues, and measures what is usual. */
void kt_survey(kt_builder *builder);

/* signals.c: finds the work that each recorded wait is for. */
void kt_resolve_signals(kt_builder *builder);

/* handoffs.c */
void kt_find_handoffs(kt_builder *builder);

/* queues.c */
void kt_add_work(kt_builder *builder, uint32_t place);
void kt_complete_collectives(kt_builder *builder, int64_t until_ns);
void kt_note_queue(kt_recent_queues *queues, uint32_t track);

/* queues.c: the node of the last work to finish by a time, on one queue or on any of some; 0 for none. */
uint32_t kt_finished_on(const kt_builder *builder, uint32_t track, int64_t time_ns);
uint32_t kt_last_finished(const kt_builder *builder, const kt_recent_queues *queues, int64_t time_ns);

/* host_code.c: takes a lane up to a time, on its way to a call or to KT_NONE. */
void kt_add_host_code(kt_builder *builder, kt_lane_state *lane, int64_t until_ns, uint32_t call);

/* What a lane is doing, as in a kt_node. */
typedef struct kt_activity {
    uint32_t event;
    uint8_t role, cause;
} kt_activity;

/* host_code.c: takes it through one piece of code or of a call, in as many nodes as that has causes. */
void kt_add_host_time(kt_builder *builder, kt_lane_state *lane, kt_activity activity, int64_t until_ns);

/* host_code.c: adds a node whose edges have been added, at the end of its lane. */
void kt_extend_lane(kt_builder *builder, kt_lane_state *lane, kt_node node);

/* calls.c */
void kt_add_call(kt_builder *builder, uint32_t call);

/* waits.c */
void kt_close_wait(kt_builder *builder, kt_lane_state *lane);

#endif
