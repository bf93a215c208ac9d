/* Takes the shards of a source through the stages on all cores. One thread at a time cuts a shard, all analyse theirs
 * at once, and they merge in the order of the cuts, so the result does not depend on the number of cores.
 * A long trace with rests or a one-off stall takes a second pass, since only the first can show which they are. */
#include "analysis/stages.h"
#include "analysis/timeline/step_survey.h"

#include "base/os/format.h"
#include "base/os/parallel.h"
#include "base/os/thread.h"
#include "trace/shards.h"

#include <stdatomic.h>

/* The most events in all the shards that are being analysed, as a multiple of the usual shard's. */
#define SHARDS_AT_ONCE 7

/* Long steps make a shard up to this many times the usual size. */
#define LARGEST_SHARD 4

typedef struct crew {
    const kt_source *source;
    const kt_analysis_hooks *hooks;
    kt_analysis_options options;
    kt_step_survey steps;
    uint32_t caller;
    char refusal[1024]; /* why the options selected nothing of some shard */

    kt_mutex cutting;
    kt_shards shards;
    size_t cut_count;

    kt_mutex merging;
    pthread_cond_t has_merged;
    kt_whole whole;
    size_t merged_count;
    atomic_bool has_failed;
} crew;

/* KT_NOT_READY when none is left. Whoever gets another status has a turn to merge. */
static kt_status cut_next(crew *crew, kt_shard *shard, size_t *turn)
{
    kt_lock(&crew->cutting);
    kt_status status = KT_NOT_READY;
    if (!crew->shards.has_ended && !crew->has_failed) {
        *turn = crew->cut_count++;
        status = kt_shards_cut(&crew->shards, shard);
        crew->shards.has_ended |= status != KT_OK;
        if (kt_thread_id() == crew->caller)
            kt_shards_show_progress(&crew->shards, crew->hooks->progress);
    }
    kt_unlock(&crew->cutting);
    return status;
}

static kt_status merge(crew *crew, const kt_part *part, kt_status status)
{
    if (status == KT_ERROR_ARGUMENT)
        kt_format(crew->refusal, sizeof crew->refusal, "%s", kt_last_error());
    else if (status != KT_OK)
        return status;
    KT_TRY(kt_merge_part(&crew->whole, part));
    return part->summary && crew->hooks->observe ? crew->hooks->observe(crew->hooks->user, part->summary) : KT_OK;
}

static kt_status merge_in_turn(crew *crew, const kt_part *part, size_t turn, kt_status status)
{
    kt_lock(&crew->merging);
    while (crew->merged_count != turn)
        pthread_cond_wait(&crew->has_merged, &crew->merging);
    status = crew->has_failed ? KT_NOT_READY : merge(crew, part, status);
    if (status != KT_OK)
        crew->has_failed = true;
    crew->merged_count++;
    pthread_cond_broadcast(&crew->has_merged);
    kt_unlock(&crew->merging);
    return status;
}

static kt_status take_shard(crew *crew, kt_shard *shard)
{
    size_t turn = 0;
    kt_status status = cut_next(crew, shard, &turn);
    if (status == KT_NOT_READY)
        return status;
    kt_part part = {0};
    if (status == KT_OK)
        status = kt_shard_finish(crew->source, shard);
    if (status == KT_OK)
        status = kt_analyse_part(&part, shard->trace, shard->is_outside, &crew->options);
    status = merge_in_turn(crew, &part, turn, status);
    kt_part_free(&part);
    return status;
}

static kt_status take_shards(void *user, size_t index)
{
    (void)index;
    kt_shard shard = {0};
    kt_status status;
    do
        status = take_shard(user, &shard);
    while (status == KT_OK);
    kt_shard_free(&shard);
    return status == KT_NOT_READY ? KT_OK : status;
}

/* All shards follow the same steps, with margins that hold a whole one. */
static kt_status plan_shards(crew *crew, size_t *worker_count)
{
    kt_shards *shards = &crew->shards;
    size_t usual = crew->source->shard_events;
    KT_TRY(kt_survey_steps(crew->source, &crew->options, &crew->steps));
    crew->options.step_series = &crew->steps.series;
    size_t step_events = crew->steps.events_in_step;
    shards->margin = KT_MIN(KT_MAX(step_events + step_events / 4, usual / 16), usual);
    shards->size = KT_MIN(KT_MAX(8 * shards->margin, usual), LARGEST_SHARD * usual);
    *worker_count = SHARDS_AT_ONCE * usual / (shards->size + 2 * shards->margin);
    return KT_OK;
}

/* Sets *rulings, for the caller to free, if the pauses of all the shards show that some are to be left out. */
static kt_status rule_on_pauses(const crew *crew, kt_pause_ruling **rulings)
{
    const kt_trace *trace = crew->source->trace;
    for (uint32_t device = 0; device < trace->devices.count; device++) {
        kt_pause_ruling ruling = kt_ruling_for(&crew->whole.timeline, device);
        if (ruling.rests == KT_RESTS_NONE && !kt_length(ruling.one_off))
            continue;
        *rulings = *rulings ? *rulings : kt_allocate(trace->gpu.allocator, trace->devices.count, sizeof **rulings);
        if (!*rulings)
            return kt_fail_memory();
        (*rulings)[device] = ruling;
    }
    return KT_OK;
}

/* Publishes the analysis, unless it sets *rulings. */
static kt_status run(crew *crew, kt_pause_ruling **rulings)
{
    size_t worker_count = 1;
    bool has_many_shards = crew->source->is_long && crew->source->event_count > crew->source->whole_events;
    KT_TRY(kt_shards_open(&crew->shards, crew->source));
    if (has_many_shards)
        KT_TRY(plan_shards(crew, &worker_count));
    KT_TRY(kt_in_parallel(worker_count, take_shards, crew));
    if (!crew->whole.summary)
        return kt_fail(KT_ERROR_ARGUMENT, "%s", crew->refusal);
    if (crew->options.step && crew->source->is_long && !crew->whole.timeline.frames.summary.series)
        return kt_refuse_step(crew->options.step);
    if (has_many_shards && !crew->options.pause_rulings) {
        KT_TRY(rule_on_pauses(crew, rulings));
        if (*rulings)
            return KT_OK;
    }
    return kt_publish_whole(&crew->whole);
}

static kt_status make_pass(const kt_source *source, kt_analysis_options options, kt_analysis_hooks hooks,
                           kt_analysis *analysis, kt_pause_ruling **rulings)
{
    options.pause_rulings = *rulings;
    crew crew = {.source = source,
                 .hooks = &hooks,
                 .options = options,
                 .caller = kt_thread_id(),
                 .has_merged = PTHREAD_COND_INITIALIZER};
    kt_whole_init(&crew.whole, analysis, &crew.options);
    kt_status status = run(&crew, rulings);
    kt_shards_close(&crew.shards);
    kt_whole_free(&crew.whole);
    return status;
}

kt_status kt_analyse_source(const kt_source *source, const kt_analysis_options *options, const kt_analysis_hooks *hooks,
                            kt_analysis **analysis)
{
    const kt_allocator *allocator = source->trace->gpu.allocator;
    *analysis = KT_NEW(allocator, kt_analysis);
    if (!*analysis)
        return kt_fail_memory();
    const kt_analysis empty = {
        .trace = source->trace, .long_source = source->is_long ? source : NULL, .arena.allocator = allocator};
    **analysis = empty;

    kt_analysis_options chosen = options ? *options : (kt_analysis_options){0};
    kt_analysis_hooks given = hooks ? *hooks : (kt_analysis_hooks){0};
    kt_pause_ruling *rulings = NULL;
    kt_status status = make_pass(source, chosen, given, *analysis, &rulings);
    if (status == KT_OK && rulings) {
        kt_arena_free(&(*analysis)->arena);
        **analysis = empty;
        kt_source quiet = *source;
        quiet.notes = NULL;
        status = make_pass(&quiet, chosen, (kt_analysis_hooks){.progress = given.progress}, *analysis, &rulings);
    }
    kt_free(allocator, rulings);
    if (status != KT_OK) {
        kt_analysis_destroy(*analysis);
        *analysis = NULL;
    }
    return status;
}

kt_status kt_analyse(const kt_trace *trace, const kt_analysis_options *options, kt_analysis **analysis)
{
    kt_source source = kt_source_of(trace);
    return kt_analyse_source(&source, options, NULL, analysis);
}

void kt_analysis_destroy(kt_analysis *analysis)
{
    if (!analysis)
        return;
    const kt_allocator *allocator = analysis->arena.allocator;
    kt_arena_free(&analysis->arena);
    kt_free(allocator, analysis);
}
