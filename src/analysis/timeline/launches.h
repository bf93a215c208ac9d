/* One lane's launches as a sequence of symbols, in which steps are looked for and by which a guess is judged. */
#ifndef KT_ANALYSIS_TIMELINE_LAUNCHES_H
#define KT_ANALYSIS_TIMELINE_LAUNCHES_H

#include "analysis/timeline/passes.h"

typedef struct kt_launch {
    uint64_t signature; /* from the names of its work; never 0, and the same in every shard */
    int64_t compute_ns;
    uint32_t place, last; /* its call, and the wait that ends it or else the call again */
    uint32_t symbol;      /* its signature's number, from 0 */
    uint32_t wait_name;   /* of the last wait before the next launch, if it is awaited */
    bool computes : 1;
    bool is_compound : 1; /* a graph or a command buffer, with several operations */
    bool begins_with_copy : 1, ends_with_copy : 1;
    bool uploads : 1, downloads : 1; /* those copies are known to be from the host, and to it */
    bool is_awaited : 1;             /* the host waits before its next launch */
    bool precedes_pause : 1;         /* or runs long code of its own */
} kt_launch;

typedef struct kt_launches {
    const kt_timeline *timeline;
    const kt_event *events; /* at the places: the host's, or the GPU's where no work is linked to its launch */
    bool *is_tuner;         /* for each lane, whether it launches only while code is compiled; null if none does */
    uint32_t lane;          /* KT_NONE in that case */
    kt_launch *items;
    size_t count, symbol_count;
    bool is_one_of_many; /* other lanes launch much of the same work on its devices, as in a pool of threads */
} kt_launches;

/* Leaves out a compiler's trials and empty command buffers. With a lane of KT_NONE, takes the one that launches most.
 * The caller frees the items. */
kt_launches kt_read_launches(const kt_timeline *timeline, uint32_t lane);

/* Whether a host event is a part of compiling: in a compiler's scope, or on a thread that runs its trials. */
static inline bool kt_is_trial(const kt_launches *launches, uint32_t place)
{
    const kt_model *model = launches->timeline->model;
    return model->host[place].is_compiling ||
           (launches->is_tuner && launches->is_tuner[model->lane_of[model->trace->host.items[place].track]]);
}

/* How many start before the time. */
size_t kt_launches_before(const kt_launches *launches, int64_t time_ns);

/* From the start of one launch to the end of the one before `end`. */
static inline kt_range kt_time_of_launches(const kt_launches *launches, size_t first, size_t end)
{
    return (kt_range){launches->events[launches->items[first].place].start_ns,
                      launches->events[launches->items[end - 1].last].end_ns};
}

/* Steps in a sequence: the number of the first launch of each, and then the end of the last. */
typedef kt_places kt_cuts;

/* What speaks for and against some stretches being steps, and not a model's layers or a frame's submits. */
typedef struct kt_step_evidence {
    bool is_delimited;   /* the host takes part in each: it waits, copies in or out, or runs long code */
    bool has_layers;     /* each holds a loop of its own, or is one launch of much work */
    bool is_outsized;    /* they are longer, or more in a row, than any model's layers */
    bool is_embedded;    /* other work leads straight into them and out of them, as an embedding and a head do */
    bool is_in_a_pass;   /* they lie in a scope of one forward or backward pass */
    bool is_one_of_many; /* they are one thread's share of the work */
    bool is_minor;       /* more is computed after them than in them */
} kt_step_evidence;

/* step_evidence.c: there must be a step. */
kt_step_evidence kt_weigh_steps(const kt_launches *launches, const kt_cuts *cuts);

static inline bool kt_are_likely_steps(kt_step_evidence evidence)
{
    return !evidence.is_in_a_pass && !evidence.is_one_of_many && !evidence.is_minor &&
           (evidence.is_outsized || (!evidence.is_embedded && (evidence.is_delimited || evidence.has_layers)));
}

#endif
