/* Takes the shards of a source through the stages on all cores. One thread at a time cuts a shard, all analyse theirs
 * at once, and they merge in the order of the cuts, so the result does not depend on the number of cores.
 *
 * Only all the shards together show which pauses are rests or a one-off stall. So a long trace is merged into two
 * drafts, which guess at that differently, and it takes a second pass only if both were wrong. */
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

/* A ruling leaves out at most two lone rests and a one-off stall. With more such shards, they are not rare. */
#define MOST_RARE_SHARDS 3

enum {
    PLAIN,    /* leaves out only rests that the survey saw */
    TRUSTING, /* also leaves out a pause that is rare in its shard, which is analysed again for that */
    DRAFT_COUNT
};

/* The analysis under one policy for pauses. */
typedef struct draft {
    kt_pause_policy policy;
    kt_analysis_options options;
    kt_whole whole;
} draft;

typedef struct crew {
    const kt_source *source;
    const kt_analysis_hooks *hooks;
    kt_step_survey steps;
    atomic_size_t rare_count; /* of the shards that have a rare pause */
    uint32_t caller;
    char refusal[1024]; /* why the options selected nothing of some shard */

    kt_mutex cutting;
    kt_shards shards;
    size_t cut_count;

    kt_mutex merging;
    pthread_cond_t has_merged;
    draft drafts[DRAFT_COUNT];
    size_t draft_count;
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

static kt_status merge(crew *crew, const kt_part parts[DRAFT_COUNT], kt_status status)
{
    const kt_part *part = &parts[PLAIN];
    if (status == KT_ERROR_ARGUMENT)
        kt_format(crew->refusal, sizeof crew->refusal, "%s", kt_last_error());
    else if (status != KT_OK)
        return status;
    for (size_t i = 0; i < crew->draft_count; i++)
        KT_TRY(kt_merge_part(&crew->drafts[i].whole, parts[i].summary ? &parts[i] : part));
    return part->summary && crew->hooks->observe ? crew->hooks->observe(crew->hooks->user, part->summary) : KT_OK;
}

static kt_status merge_in_turn(crew *crew, const kt_part parts[DRAFT_COUNT], size_t turn, kt_status status)
{
    kt_lock(&crew->merging);
    while (crew->merged_count != turn)
        pthread_cond_wait(&crew->has_merged, &crew->merging);
    status = crew->has_failed ? KT_NOT_READY : merge(crew, parts, status);
    if (status != KT_OK)
        crew->has_failed = true;
    crew->merged_count++;
    pthread_cond_broadcast(&crew->has_merged);
    kt_unlock(&crew->merging);
    return status;
}

static bool is_rare(crew *crew, const kt_part *part)
{
    if (crew->draft_count <= TRUSTING || !part->summary)
        return false;
    KT_EACH(device, &part->summary->timeline->devices)
        if (kt_has_rare_pause(&crew->drafts[TRUSTING].policy, device->summary.device, &device->pauses))
            return crew->rare_count++ < MOST_RARE_SHARDS;
    return false;
}

static kt_status take_shard(crew *crew, kt_shard *shard)
{
    size_t turn = 0;
    kt_status status = cut_next(crew, shard, &turn);
    if (status == KT_NOT_READY)
        return status;
    kt_part parts[DRAFT_COUNT] = {0};
    if (status == KT_OK)
        status = kt_shard_finish(crew->source, shard);
    if (status == KT_OK)
        status = kt_analyse_part(&parts[PLAIN], shard->trace, shard->is_outside, &crew->drafts[PLAIN].options);
    if (status == KT_OK && is_rare(crew, &parts[PLAIN]))
        status = kt_analyse_part(&parts[TRUSTING], shard->trace, false, &crew->drafts[TRUSTING].options);
    status = merge_in_turn(crew, parts, turn, status);
    for (size_t i = 0; i < DRAFT_COUNT; i++)
        kt_part_free(&parts[i]);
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
static kt_status plan_shards(crew *crew, const kt_analysis_options *options, size_t *worker_count)
{
    kt_shards *shards = &crew->shards;
    size_t usual = crew->source->shard_events;
    KT_TRY(kt_survey_steps(crew->source, options, &crew->steps));
    size_t step_events = crew->steps.events_in_step;
    shards->margin = KT_MIN(KT_MAX(step_events + step_events / 4, usual / 16), usual);
    shards->size = KT_MIN(KT_MAX(8 * shards->margin, usual), LARGEST_SHARD * usual);
    *worker_count = SHARDS_AT_ONCE * usual / (shards->size + 2 * shards->margin);
    return KT_OK;
}

static bool has_many_shards(const kt_source *source)
{
    return source->is_long && source->event_count > source->whole_events;
}

static kt_status add_draft(crew *crew, const kt_analysis_options *options, kt_pause_policy policy)
{
    const kt_source *source = crew->source;
    const kt_allocator *allocator = source->trace->gpu.allocator;
    kt_analysis *analysis = KT_NEW(allocator, kt_analysis);
    if (!analysis)
        return kt_fail_memory();
    *analysis = (kt_analysis){.trace = source->trace, .arena.allocator = allocator};
    draft *added = &crew->drafts[crew->draft_count++];
    added->policy = policy;
    added->options = *options;
    added->options.pause_policy = &added->policy;
    added->options.step_series = has_many_shards(source) ? &crew->steps.series : options->step_series;
    kt_whole_init(&added->whole, analysis, &added->options);
    return KT_OK;
}

static kt_status fill_drafts(crew *crew, const kt_analysis_options *options, const kt_pause_ruling *rulings)
{
    size_t worker_count = 1;
    KT_TRY(kt_shards_open(&crew->shards, crew->source));
    if (has_many_shards(crew->source))
        KT_TRY(plan_shards(crew, options, &worker_count));
    kt_pause_policy policy = {rulings, .resting_devices = crew->steps.resting_devices};
    KT_TRY(add_draft(crew, options, policy));
    policy.trusts_rare_pauses = true;
    if (has_many_shards(crew->source) && !rulings)
        KT_TRY(add_draft(crew, options, policy));
    KT_TRY(kt_in_parallel(worker_count, take_shards, crew));

    const kt_whole *whole = &crew->drafts[PLAIN].whole;
    if (!whole->summary)
        return kt_fail(KT_ERROR_ARGUMENT, "%s", crew->refusal);
    if (options->step && crew->source->is_long && !whole->timeline.frames.summary.series)
        return kt_refuse_step(options->step);
    return KT_OK;
}

/* Null if every guess was wrong. A draft that is alone made none. */
static draft *choose_draft(crew *crew)
{
    for (draft *next = crew->drafts; next < crew->drafts + crew->draft_count; next++)
        if (crew->draft_count == 1 || kt_has_guessed_rulings(&next->whole.timeline, &next->policy))
            return next;
    return NULL;
}

static kt_status list_rulings(const kt_whole *whole, kt_pause_ruling **rulings)
{
    const kt_trace *trace = whole->timeline.trace;
    *rulings = kt_allocate(trace->gpu.allocator, trace->devices.count, sizeof **rulings);
    if (!*rulings)
        return kt_fail_memory();
    for (uint32_t device = 0; device < trace->devices.count; device++)
        (*rulings)[device] = kt_ruling_for(&whole->timeline, device);
    return KT_OK;
}

/* Follows *rulings if there are some. Sets either *analysis or, for the caller to free, *rulings. */
static kt_status make_pass(const kt_source *source, const kt_analysis_options *options, kt_analysis_hooks hooks,
                           kt_analysis **analysis, kt_pause_ruling **rulings)
{
    crew crew = {.source = source, .hooks = &hooks, .caller = kt_thread_id(), .has_merged = PTHREAD_COND_INITIALIZER};
    kt_status status = fill_drafts(&crew, options, *rulings);
    draft *chosen = status == KT_OK ? choose_draft(&crew) : NULL;
    if (status == KT_OK)
        status = chosen ? kt_publish_whole(&chosen->whole) : list_rulings(&crew.drafts[PLAIN].whole, rulings);
    *analysis = status == KT_OK && chosen ? chosen->whole.analysis : NULL;
    kt_shards_close(&crew.shards);
    for (draft *next = crew.drafts; next < crew.drafts + crew.draft_count; next++) {
        kt_whole_free(&next->whole);
        if (next->whole.analysis != *analysis)
            kt_analysis_destroy(next->whole.analysis);
    }
    return status;
}

kt_status kt_analyse_source(const kt_source *source, const kt_analysis_options *options, const kt_analysis_hooks *hooks,
                            kt_analysis **analysis)
{
    kt_analysis_options chosen = options ? *options : (kt_analysis_options){0};
    kt_analysis_hooks given = hooks ? *hooks : (kt_analysis_hooks){0};
    kt_pause_ruling *rulings = NULL;
    kt_status status = make_pass(source, &chosen, given, analysis, &rulings);
    if (rulings) {
        kt_source quiet = *source;
        quiet.notes = NULL;
        status = make_pass(&quiet, &chosen, (kt_analysis_hooks){.progress = given.progress}, analysis, &rulings);
    }
    if (*analysis && source->is_long)
        (*analysis)->long_source = source;
    kt_free(source->trace->gpu.allocator, rulings);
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
