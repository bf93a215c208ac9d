/* Launches whose work has no record. That is no loss under graph capture, where the launch only describes work, nor at
 * the edge of a recording, where the work lies outside it. */
#include "analysis/model/calls.h"
#include "analysis/model/checks.h"

#include <string.h>

/* A buffer that is lost takes many records. Lone launches that are rarer than one in so many have merely failed. */
#define LAUNCHES_PER_FAILURE 1000

typedef struct search {
    kt_model *model;
    unsigned owing_traits;          /* of the calls that must have work */
    kt_ranges captures, recordings; /* the windows, or else the whole trace */
    KT_ARRAY(kt_range) unlinked;    /* operations that may be the work of any launch */
    int64_t longest_queueing_ns;    /* from a launch to the end of its work */
    int64_t last_start_ns;          /* of any event: a shard, or a part cut from a trace, holds nothing later */
    int64_t last_work_end_ns;
    int64_t linked_count, longest_run;

    /* Of the lane in hand. */
    kt_ranges device_waits, lost;
    kt_places run;          /* launches with no work since the last with some */
    int64_t latest_work_ns; /* when that was launched */
} search;

static const kt_event *call_at(const kt_model *model, uint32_t place)
{
    return &model->trace->host.items[place];
}

static bool lacks_work(const kt_model *model, uint32_t place, unsigned owing_traits)
{
    const kt_host_facts *facts = &model->host[place];
    return facts->cause == KT_CAUSE_LAUNCH && !facts->launches && (kt_traits_of(model, place) & owing_traits);
}

static bool is_any_without_work(const kt_model *model, unsigned owing_traits)
{
    for (const kt_lane *lane = model->lanes; lane < model->lanes + model->trace->tracks.count; lane++)
        KT_EACH(place, &lane->calls)
            if (lacks_work(model, *place, owing_traits))
                return true;
    return false;
}

static void find_captures(search *search)
{
    const kt_model *model = search->model;
    int64_t start_ns = 0;
    size_t depth = 0;
    for (uint32_t place = 0; place < model->trace->host.count; place++) {
        unsigned traits = model->host[place].is_api ? kt_traits_of(model, place) : 0;
        if ((traits & KT_CALL_BEGINS_CAPTURE) && !depth++)
            start_ns = call_at(model, place)->start_ns;
        if ((traits & KT_CALL_ENDS_CAPTURE) && depth && !--depth)
            kt_ranges_add(&search->captures, (kt_range){start_ns, call_at(model, place)->end_ns});
    }
    if (depth)
        kt_ranges_add(&search->captures, (kt_range){start_ns, model->trace->end_ns});
}

/* Some profilers never see inside a graph, so its launches owe work only if one of them has some. */
static void survey_work(search *search)
{
    const kt_trace *trace = search->model->trace;
    search->last_start_ns = KT_MAX(kt_array_last(&trace->host)->start_ns, kt_array_last(&trace->gpu)->start_ns);
    search->last_work_end_ns = INT64_MIN;
    KT_EACH(event, &trace->gpu) {
        search->last_work_end_ns = KT_MAX(search->last_work_end_ns, event->end_ns);
        if (!kt_is_operation(event->kind))
            continue;
        if (!event->link) {
            kt_append(&search->unlinked, kt_range_of(event));
            continue;
        }
        search->linked_count++;
        search->owing_traits |= kt_traits_of(search->model, event->link - 1) & KT_CALL_LAUNCHES_GRAPH;
        search->longest_queueing_ns =
            KT_MAX(search->longest_queueing_ns, event->end_ns - kt_launch_of(trace, event)->start_ns);
    }
    KT_EACH(mark, &trace->marks)
        if (mark->kind == KT_EVENT_WINDOW)
            kt_ranges_add(&search->recordings, kt_range_of(mark));
    if (!search->recordings.count)
        kt_ranges_add(&search->recordings, (kt_range){trace->start_ns, trace->end_ns});
}

/* Whether its work must have begun and ended while the recording went on. */
static bool is_clear_of_edges(const search *search, const kt_event *launch, bool ends_in_wait)
{
    size_t window = kt_ranges_seek(&search->recordings, launch->start_ns);
    if (window == search->recordings.count || search->recordings.items[window].start_ns > launch->start_ns)
        return false;
    kt_range recording = search->recordings.items[window];
    if (search->latest_work_ns < recording.start_ns && !ends_in_wait)
        return false;
    int64_t end_ns = KT_MIN(recording.end_ns, search->last_start_ns);
    if ((end_ns - launch->start_ns) / 2 > search->longest_queueing_ns)
        return true;
    size_t next = kt_array_seek(&search->device_waits, start_ns, launch->end_ns);
    if (next == search->device_waits.count)
        return false;
    /* A cut may fall inside the last wait, but then the GPU is still at work. */
    kt_range wait = search->device_waits.items[next];
    return wait.end_ns <= end_ns || (wait.end_ns <= recording.end_ns && search->last_work_end_ns < launch->start_ns);
}

/* By `end_ns`, the work of the run's launches has been done. */
static void close_run(search *search, int64_t end_ns, bool ends_in_wait)
{
    kt_range range = {INT64_MAX, end_ns};
    int64_t count = 0;
    KT_EACH(place, &search->run) {
        const kt_event *launch = call_at(search->model, *place);
        if (!kt_ranges_touch(&search->captures, kt_range_of(launch)) &&
            is_clear_of_edges(search, launch, ends_in_wait)) {
            range.start_ns = KT_MIN(range.start_ns, launch->start_ns);
            range.end_ns = KT_MAX(range.end_ns, launch->end_ns);
            count += kt_is_own(launch);
        }
    }
    search->run.count = 0;
    if (range.start_ns == INT64_MAX)
        return;
    int64_t unlinked_count = (int64_t)(kt_array_seek(&search->unlinked, start_ns, range.end_ns) -
                                       kt_array_seek(&search->unlinked, start_ns, range.start_ns));
    if (unlinked_count && unlinked_count >= count)
        return;
    kt_ranges_add(&search->lost, range);
    search->model->faults.missing_count += count - unlinked_count;
    search->longest_run = KT_MAX(search->longest_run, count - unlinked_count);
}

static void search_lane(search *search, const kt_lane *lane)
{
    const kt_model *model = search->model;
    search->device_waits.count = search->lost.count = 0;
    search->latest_work_ns = INT64_MIN;
    KT_EACH(place, &lane->calls)
        if (model->host[*place].waits_for_device && model->host[*place].cause == KT_CAUSE_SYNC)
            kt_ranges_add(&search->device_waits, kt_call_range(model, *place));

    KT_EACH(place, &lane->calls) {
        const kt_event *call = call_at(model, *place);
        const kt_host_facts *facts = &model->host[*place];
        if (lacks_work(model, *place, search->owing_traits)) {
            kt_append(&search->run, *place);
        } else if (facts->launches) {
            const kt_event *work = kt_is_call(call->kind) ? kt_first_launched_by(model->trace, call) : NULL;
            close_run(search, work ? work->start_ns : call->end_ns, false);
            search->latest_work_ns = call->start_ns;
        } else if (kt_traits_of(model, *place) & KT_CALL_MAKES_GRAPH) {
            search->run.count = 0; /* a capture whose beginning is not in the trace */
        } else if (facts->waits_for_device && facts->cause == KT_CAUSE_SYNC) {
            close_run(search, call->end_ns, true);
        }
    }
    close_run(search, model->trace->end_ns, false);
}

/* kerntime's own recorder knows which launches failed or were captured, and counts the records that it lost. */
static bool counts_own_losses(const kt_trace *trace)
{
    KT_EACH(device, &trace->devices) {
        const char *recorder = kt_detail_text(&trace->tables, device->detail, KT_KEY_RECORDER);
        if (recorder && !strcmp(recorder, "cupti"))
            return true;
    }
    return false;
}

static bool has_dropped(const kt_trace *trace)
{
    KT_EACH(mark, &trace->marks)
        if (mark->kind == KT_EVENT_DROPPED && mark->value)
            return true;
    return false;
}

kt_ranges kt_find_missing_work(kt_model *model)
{
    const kt_allocator *scratch = &model->workspace->allocator;
    kt_ranges lost = {.allocator = scratch};
    bool is_counted = counts_own_losses(model->trace);
    if (!model->trace->gpu.count) {
        model->faults.has_only_launches = !is_counted && is_any_without_work(model, KT_CALL_LAUNCHES_KERNEL);
        return lost;
    }
    if ((is_counted && !has_dropped(model->trace)) ||
        !is_any_without_work(model, KT_CALL_LAUNCHES_KERNEL | KT_CALL_LAUNCHES_GRAPH))
        return lost;

    search search = {model, KT_CALL_LAUNCHES_KERNEL, .unlinked.allocator = scratch, .run.allocator = scratch};
    search.captures = search.recordings = search.device_waits = search.lost = lost;
    find_captures(&search);
    survey_work(&search);
    for (const kt_lane *lane = model->lanes; lane < model->lanes + model->trace->tracks.count; lane++) {
        search_lane(&search, lane);
        if (search.lost.count)
            lost = kt_ranges_union(&lost, &search.lost);
    }

    kt_faults *faults = &model->faults;
    if (is_counted) {
        faults->missing_count = 0;
    } else if (search.longest_run == 1 && faults->missing_count * LAUNCHES_PER_FAILURE <= search.linked_count) {
        faults->failed_count = faults->missing_count;
        faults->missing_count = 0;
        lost.count = 0;
    }
    return lost;
}
