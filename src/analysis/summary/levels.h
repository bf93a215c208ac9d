/* What a trace's marks say: memory, counters and metadata. A level depends on all that came before it, so these are
 * not merged from the shards' own. Each shard's marks are added in turn. */
#ifndef KT_ANALYSIS_SUMMARY_LEVELS_H
#define KT_ANALYSIS_SUMMARY_LEVELS_H

#include "analysis/analysis.h"
#include "analysis/model/model.h"

typedef struct kt_levels {
    kt_workspace *workspace;
    const kt_trace *trace; /* whose tables and devices the shards share */
    const kt_model *model; /* of the shard in hand, or null */
    size_t host_hint;      /* for kt_requester_of */
    kt_range range;        /* with no limit on a side where the options give none */

    KT_ARRAY(struct kt_pool) pools;
    KT_ARRAY(struct kt_counter) counters;
    KT_ARRAY(kt_metadatum) metadata;
    kt_map pool_numbers, counter_numbers, metadata_numbers;
} kt_levels;

kt_levels kt_open_levels(kt_workspace *workspace, const kt_trace *trace, const kt_analysis_options *options);

/* The model is the shard's. With a null one, its allocations are known by their tags alone. */
void kt_add_levels(kt_levels *levels, const kt_trace *shard, const kt_model *model);

/* Gives an analysis that has its range its memory, counters and metadata. */
void kt_publish_levels(kt_levels *levels, kt_analysis *analysis);

/* A series in the making, in bounded memory. Set the allocator and leave the rest zero. */
typedef struct kt_envelope {
    KT_ARRAY(kt_sample) peaks; /* the highest of each run of samples */
    kt_sample last;
    uint64_t count;
    unsigned halvings; /* a run has 2 to this many samples */
} kt_envelope;

void kt_envelope_add(kt_envelope *envelope, kt_sample sample);

/* At most KT_SERIES_LIMIT samples, which end with the last. */
kt_series kt_thin(kt_workspace *workspace, kt_envelope *envelope);

/* memory.c and counters.c */
void kt_add_memory(kt_levels *levels, const kt_event *mark);
void kt_add_counter(kt_levels *levels, const kt_event *mark);
void kt_publish_memory(kt_levels *levels, kt_analysis *analysis);
void kt_publish_counters(kt_levels *levels, kt_analysis *analysis);

#endif
