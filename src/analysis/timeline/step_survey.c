/* The middle of a run shows what it mostly does. Only its end shows where in a pattern of launches a step ends. */
#include "analysis/timeline/step_survey.h"

#include "base/os/parallel.h"
#include "trace/shards.h"

/* How many usual shards' events are looked at in each place. */
#define GLANCE_SHARDS 4

enum {
    MIDDLE,
    END,
    PLACE_COUNT
};

typedef struct surveyor {
    const kt_source *source;
    const kt_analysis_options *options;
    kt_step_survey found[PLACE_COUNT];
} surveyor;

static kt_status find_steps(kt_workspace *workspace, const kt_trace *trace, const kt_analysis_options *options,
                            kt_step_survey *found)
{
    if (setjmp(workspace->escape))
        return kt_fail_memory();
    const kt_timeline *timeline = kt_build_timeline(workspace, kt_build_model(workspace, trace), options);
    if (timeline && timeline->frames.records.count)
        *found = (kt_step_survey){timeline->step_series,
                                  kt_total_of(kt_event_counts_of(trace)) / timeline->frames.records.count};
    return KT_OK;
}

static kt_status read_first_shard(const kt_source *glance, size_t size, kt_shard *shard)
{
    kt_shards shards;
    kt_status status = kt_shards_open(&shards, glance);
    shards.size = size;
    shards.margin = 0;
    while (status == KT_OK && !shards.has_begun_range)
        status = kt_shards_cut(&shards, shard);
    kt_shards_close(&shards);
    return status == KT_OK ? kt_shard_finish(glance, shard) : status;
}

static kt_status look_at(void *user, size_t place)
{
    surveyor *surveyor = user;
    size_t count = GLANCE_SHARDS * surveyor->source->shard_events;
    kt_source glance = kt_glance_at(surveyor->source, place == END ? 1 : 0.5, count);
    kt_shard shard = {0};
    kt_arena arena = {0};
    kt_workspace workspace;
    kt_workspace_init(&workspace, surveyor->source->trace->gpu.allocator);
    workspace.kept = &arena;
    kt_status status = read_first_shard(&glance, place == END ? 2 * count : count, &shard);
    if (status == KT_OK)
        status = find_steps(&workspace, shard.trace, surveyor->options, &surveyor->found[place]);
    kt_workspace_free(&workspace);
    kt_arena_free(&arena);
    kt_shard_free(&shard);
    return status;
}

kt_status kt_survey_steps(const kt_source *source, const kt_analysis_options *options, kt_step_survey *survey)
{
    const kt_step_survey none = {.series.lane = KT_NONE};
    surveyor surveyor = {source, options, {none, none}};
    KT_TRY(kt_in_parallel(PLACE_COUNT, look_at, &surveyor));
    const kt_step_series *middle = &surveyor.found[MIDDLE].series;
    const kt_step_series *end = &surveyor.found[END].series;
    bool is_same_pattern = middle->period && end->source == middle->source && end->period == middle->period;
    *survey = surveyor.found[is_same_pattern || middle->source == KT_STEPS_NONE ? END : MIDDLE];
    return KT_OK;
}
