#include "report/export/step_index.h"

#include "analysis/job/passes.h"
#include "analysis/summary/summary.h"

/* A step runs to the start of the next, which only a later shard may see. */
static kt_status take_steps(void *user, const kt_summary *shard)
{
    kt_ranges *steps = user;
    KT_EACH(frame, &shard->timeline->frames.records) {
        kt_range *last = steps->count ? kt_array_last(steps) : NULL;
        if (last && frame->range.start_ns == last->start_ns) {
            last->end_ns = KT_MAX(last->end_ns, frame->range.end_ns);
        } else if (kt_owns_frame(shard->trace, frame) && (!last || frame->range.start_ns > last->start_ns)) {
            if (last)
                last->end_ns = KT_MIN(last->end_ns, frame->range.start_ns);
            if (!kt_array_push(steps, frame->range))
                return kt_fail_memory();
        }
    }
    return KT_OK;
}

/* Of `source`, within the range of `whole`. */
static kt_status find_steps(const kt_source *source, const kt_source *whole, kt_ranges *steps)
{
    int64_t start_ns = source->trace->start_ns;
    if (whole->to_ns <= start_ns)
        return KT_OK;
    kt_analysis_options options = {
        .from_ns = whole->from_ns > start_ns ? whole->from_ns - start_ns : 0,
        .to_ns = whole->to_ns < KT_TIME_LIMIT_NS ? whole->to_ns - start_ns : 0,
    };
    kt_source quiet = *source;
    quiet.notes = NULL;
    kt_analysis *analysis;
    kt_status status =
        kt_analyse_source(&quiet, &options, &(kt_analysis_hooks){.observe = take_steps, .user = steps}, &analysis);
    kt_analysis_destroy(analysis);
    return status == KT_ERROR_ARGUMENT ? KT_OK : status;
}

static kt_status index_rank(const kt_source *source, const kt_portion *portion, kt_ranges *steps)
{
    kt_trace *trace;
    KT_TRY(kt_trace_create(NULL, &trace));
    kt_source own;
    int64_t from_wall_ns = -kt_clamp_time(source->trace->processes.items[0].wall_offset_ns);
    kt_status status = kt_open_portion(source, portion, from_wall_ns, trace, &own);
    if (status == KT_OK)
        status = find_steps(&own, source, steps);
    kt_view_free(&own);
    kt_trace_destroy(trace);
    return status;
}

static kt_status index_job(const kt_source *source, const kt_portions *portions, kt_step_index *index)
{
    if (!kt_array_resize(&index->ranks, portions->count))
        return kt_fail_memory();
    for (uint32_t place = 0; place < portions->count; place++) {
        KT_EACH(process, &portions->items[place].processes)
            index->places.items[*process] = place;
        if (portions->items[place].tracks.count)
            KT_TRY(index_rank(source, &portions->items[place], &index->ranks.items[place]));
    }
    return KT_OK;
}

kt_status kt_index_steps(const kt_source *source, kt_step_index *index)
{
    if (!kt_array_resize(&index->places, source->trace->processes.count) || !kt_array_resize(&index->ranks, 1))
        return kt_fail_memory();
    if (!kt_holds_job(source->trace))
        return find_steps(source, source, index->ranks.items);
    kt_portions portions = {0};
    kt_status status = kt_apportion(source->trace, &portions);
    if (status == KT_OK)
        status = index_job(source, &portions, index);
    kt_portions_free(&portions);
    return status;
}

void kt_step_index_free(kt_step_index *index)
{
    KT_EACH(steps, &index->ranks)
        kt_array_free(steps);
    kt_array_free(&index->ranks);
    kt_array_free(&index->places);
}

int64_t kt_step_at(const kt_step_index *index, uint32_t process, int64_t time_ns)
{
    const kt_ranges *steps = &index->ranks.items[index->places.items[process]];
    size_t place = kt_ranges_seek(steps, time_ns + 1);
    return place < steps->count && steps->items[place].start_ns <= time_ns ? (int64_t)place : KT_ABSENT;
}
