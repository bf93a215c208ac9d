/* The middle of a run shows what it mostly does. Only its end shows where in a pattern of launches a step ends. Once
 * the steps are known, the first of them show where start-up ends. */
#include "analysis/timeline/step_survey.h"

#include "analysis/timeline/passes.h"
#include "base/os/parallel.h"
#include "trace/shards.h"

/* How many usual shards' events are looked at in each place. */
#define GLANCE_SHARDS 4

/* So many steps are enough to tell the slow first ones from the rest. */
#define OPENING_STEPS 24

enum {
    MIDDLE,
    END,
    PLACE_COUNT
};

/* What one stretch of the trace shows. */
typedef struct view {
    kt_step_survey steps;
    double computed_ns;  /* for each event */
    bool has_changeover; /* from one process to another */
    int64_t middle_ns;   /* half of the events start before this */

    /* Each is KT_ABSENT if there is none. */
    int64_t first_step_ns, first_usual_ns, first_usual_work_ns;
    int64_t computed_first_ns; /* before the first usual step's work or, if no step starts by then, the middle */
} view;

typedef struct surveyor {
    const kt_source *source;
    kt_analysis_options options;
    view views[PLACE_COUNT];
} surveyor;

static int64_t computed_before(const kt_timeline *timeline, int64_t time_ns)
{
    int64_t total_ns = 0;
    size_t count = kt_array_seek(&timeline->trace->gpu, start_ns, time_ns);
    for (uint32_t place = 0; place < count; place++) {
        const kt_event *work = &timeline->trace->gpu.items[place];
        if (timeline->gpu[place].is_work && kt_computes(work))
            kt_accumulate(&total_ns, kt_self_ns(timeline, place));
    }
    return total_ns;
}

static bool shows_first_steps(const view *view)
{
    return view->first_usual_ns != KT_ABSENT && view->first_step_ns < view->middle_ns;
}

static void describe(const kt_timeline *timeline, view *view)
{
    const kt_frame_list *frames = &timeline->frames.records;
    size_t count = kt_total_of(kt_event_counts_of(timeline->trace));
    view->computed_ns = (double)computed_before(timeline, INT64_MAX) / (double)KT_MAX(count, 1);
    view->middle_ns = kt_time_after(timeline->trace, count / 2);
    KT_EACH(device, &timeline->devices) {
        view->has_changeover |= device->main_part_count > 1;
        if (kt_rule_on_pauses(&device->pauses).rests == KT_RESTS_IRREGULAR)
            view->steps.resting_devices |= kt_only_device(device->summary.device);
    }
    if (frames->count) {
        view->steps.series = timeline->step_series;
        view->steps.events_in_step = count / frames->count;
        view->first_step_ns = frames->items[0].range.start_ns;
    }
    KT_EACH(frame, frames) {
        if (view->first_usual_ns == KT_ABSENT && !frame->is_warm_up)
            view->first_usual_ns = frame->range.start_ns;
        if (view->first_usual_work_ns == KT_ABSENT && !frame->is_warm_up && frame->operations)
            view->first_usual_work_ns = frame->gpu_range.start_ns;
    }
    view->computed_first_ns =
        computed_before(timeline, shows_first_steps(view) ? view->first_usual_work_ns : view->middle_ns);
}

static kt_status analyse(kt_workspace *workspace, const kt_trace *trace, const kt_analysis_options *options, view *view)
{
    if (setjmp(workspace->escape))
        return kt_fail_memory();
    const kt_timeline *timeline = kt_build_timeline(workspace, kt_build_model(workspace, trace), options);
    if (timeline)
        describe(timeline, view);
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

static kt_status look(const kt_source *glance, size_t size, const kt_analysis_options *options, view *view)
{
    *view = (struct view){.steps.series.lane = KT_NONE,
                          .middle_ns = KT_ABSENT,
                          .first_step_ns = KT_ABSENT,
                          .first_usual_ns = KT_ABSENT,
                          .first_usual_work_ns = KT_ABSENT};
    kt_shard shard = {0};
    kt_arena arena = {0};
    kt_workspace workspace;
    kt_workspace_init(&workspace, glance->trace->gpu.allocator);
    workspace.kept = &arena;
    kt_status status = read_first_shard(glance, size, &shard);
    if (status == KT_OK)
        status = analyse(&workspace, shard.trace, options, view);
    kt_workspace_free(&workspace);
    kt_arena_free(&arena);
    kt_shard_free(&shard);
    return status;
}

static kt_status look_at(void *user, size_t place)
{
    surveyor *surveyor = user;
    size_t count = GLANCE_SHARDS * surveyor->source->shard_events;
    kt_source glance = kt_glance_at(surveyor->source, place == END ? 1 : 0.5, count);
    return look(&glance, place == END ? 2 * count : count, &surveyor->options, &surveyor->views[place]);
}

/* Moves on from the trace's start, half a glance at a time, until steps begin early in one. As in a whole trace,
 * start-up is never most of what is computed, nor another process's turn; the rest is estimated from the middle. */
static kt_status find_start_up(const surveyor *surveyor, kt_step_survey *survey)
{
    size_t usual = surveyor->source->shard_events;
    size_t size = KT_MIN(KT_MAX(OPENING_STEPS * survey->events_in_step, usual), 2 * GLANCE_SHARDS * usual);
    kt_analysis_options options = surveyor->options;
    options.step_series = &survey->series;
    kt_source glance = kt_glance_at(surveyor->source, 0, size);
    double computed_ns = 0;
    for (uint64_t passed = 0; passed < surveyor->source->event_count; passed += size / 2) {
        view view;
        KT_TRY(look(&glance, size, &options, &view));
        computed_ns += (double)view.computed_first_ns;
        double left_ns = surveyor->views[MIDDLE].computed_ns * (double)(surveyor->source->event_count - passed);
        if (computed_ns > left_ns || view.has_changeover || view.middle_ns <= glance.from_ns)
            break;
        if (shows_first_steps(&view)) {
            survey->series.has_start_up = true;
            survey->series.first_usual_ns = view.first_usual_ns;
            survey->series.first_usual_work_ns = KT_MAX(view.first_usual_work_ns, view.first_usual_ns);
            break;
        }
        glance.from_ns = view.middle_ns;
    }
    return KT_OK;
}

kt_status kt_survey_steps(const kt_source *source, const kt_analysis_options *options, kt_step_survey *survey)
{
    surveyor surveyor = {source, .options = *options};
    KT_TRY(kt_in_parallel(PLACE_COUNT, look_at, &surveyor));
    const kt_step_series *middle = &surveyor.views[MIDDLE].steps.series;
    const kt_step_series *end = &surveyor.views[END].steps.series;
    bool is_same_pattern = middle->period && end->source == middle->source && end->period == middle->period;
    *survey = surveyor.views[is_same_pattern || middle->source == KT_STEPS_NONE ? END : MIDDLE].steps;
    survey->resting_devices = surveyor.views[MIDDLE].steps.resting_devices;
    return survey->events_in_step && !options->from_ns && !options->within ? find_start_up(&surveyor, survey) : KT_OK;
}
