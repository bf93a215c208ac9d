/* Which time and which events count, by the options and the recording windows. */
#include "analysis/timeline/passes.h"

#include "base/text.h"

/* A process with no windows recorded all the time, and then the trace as a whole did. */
static void find_windows(kt_timeline *timeline)
{
    const kt_trace *trace = timeline->trace;
    bool *has_windows = kt_scratch(timeline->workspace, trace->processes.count, sizeof *has_windows);
    KT_EACH(mark, &trace->marks) {
        if (mark->kind == KT_EVENT_WINDOW && mark->track) {
            has_windows[kt_event_track(trace, mark)->process] = true;
            kt_ranges_add(&timeline->windows, kt_range_of(mark));
        }
    }
    for (size_t i = 0; timeline->windows.count && i < trace->gpu.count; i++) {
        const kt_event *event = &trace->gpu.items[i];
        if (kt_is_operation(event->kind) && event->track && !has_windows[kt_event_track(trace, event)->process])
            timeline->windows.count = 0;
    }
}

/* Work that was launched in a window counts whole, though it runs on after the window has closed. */
static kt_ranges windows_with_their_work(kt_timeline *timeline)
{
    const kt_ranges *windows = &timeline->windows;
    int64_t *overruns_ns = kt_scratch(timeline->workspace, windows->count, sizeof *overruns_ns);
    KT_EACH(event, &timeline->trace->gpu) {
        const kt_event *launch = kt_launch_of(timeline->trace, event);
        int64_t launched_ns = launch ? launch->start_ns : event->start_ns;
        size_t i = kt_ranges_seek(windows, launched_ns);
        if (kt_is_operation(event->kind) && kt_is_timed(event) && i < windows->count &&
            windows->items[i].start_ns <= launched_ns)
            overruns_ns[i] = KT_MAX(overruns_ns[i], event->end_ns - windows->items[i].end_ns);
    }
    kt_ranges longer = {.allocator = &timeline->workspace->allocator};
    KT_EACH(window, windows)
        kt_ranges_add(&longer, (kt_range){window->start_ns, window->end_ns + *overruns_ns++});
    return longer;
}

static kt_status choose_range(kt_timeline *timeline)
{
    const kt_trace *trace = timeline->trace;
    int64_t length = trace->end_ns - trace->start_ns;
    int64_t from = timeline->options.from_ns;
    int64_t to = timeline->options.to_ns;
    if (from < 0 || to < 0 || (to && to <= from))
        return kt_fail(KT_ERROR_ARGUMENT, "the range from %s to %s is empty", kt_format_time(from).text,
                       kt_format_time(to).text);
    if (length && from >= length)
        return kt_fail(KT_ERROR_ARGUMENT, "the range starts at %s, but the trace is only %s long",
                       kt_format_time(from).text, kt_format_time(length).text);
    timeline->range =
        (kt_range){trace->start_ns + KT_MIN(from, length), to && to < length ? trace->start_ns + to : trace->end_ns};
    return KT_OK;
}

typedef struct matcher {
    const kt_timeline *timeline;
    enum {
        UNTRIED,
        MATCHES,
        DIFFERS
    } * verdicts; /* for each string */
} matcher;

static bool matches(const matcher *matcher, const kt_event *event)
{
    if (matcher->verdicts[event->name] == UNTRIED) {
        const char *pattern = matcher->timeline->options.within;
        const char *name = kt_event_name(matcher->timeline->trace, event);
        matcher->verdicts[event->name] = kt_is_named(pattern, name) ? MATCHES : DIFFERS;
    }
    return matcher->verdicts[event->name] == MATCHES && kt_is_timed(event);
}

static kt_ranges ranges_named(const matcher *matcher, const kt_events *events, kt_event_kind kind)
{
    kt_ranges ranges = {.allocator = &matcher->timeline->workspace->allocator};
    KT_EACH(event, events)
        if (event->kind == kind && matches(matcher, event))
            kt_ranges_add(&ranges, kt_range_of(event));
    return ranges;
}

static kt_ranges select_host_within(kt_timeline *timeline, const matcher *matcher)
{
    kt_ranges frames = ranges_named(matcher, &timeline->trace->marks, KT_EVENT_FRAME);
    kt_ranges scopes = {.allocator = &timeline->workspace->allocator};
    for (uint32_t place = 0; place < timeline->trace->host.count; place++) {
        const kt_event *event = &timeline->trace->host.items[place];
        uint32_t parent = timeline->model->parents[place];
        bool is_named = kt_is_host_scope(event->kind) && matches(matcher, event);
        if (is_named)
            kt_ranges_add(&scopes, kt_range_of(event));
        timeline->is_host_selected[place] = is_named || (parent != KT_NONE && timeline->is_host_selected[parent]) ||
                                            kt_ranges_contain(&frames, kt_range_of(event));
    }
    return kt_ranges_union(&scopes, &frames);
}

static bool is_in_scope(const kt_ranges *scopes, const kt_event *event)
{
    size_t place = kt_ranges_seek(scopes, kt_middle(kt_range_of(event)));
    return kt_ranges_contain(scopes, kt_range_of(event)) ||
           (kt_is_operation(event->kind) && place < scopes->count &&
            kt_is_held(event, scopes->items[place].start_ns, scopes->items[place].end_ns));
}

/* The GPU's time for one execution of a host scope runs from the first work that it launched to the last. */
static kt_ranges select_gpu_within(kt_timeline *timeline, const matcher *matcher, const kt_ranges *executions)
{
    const kt_trace *trace = timeline->trace;
    kt_ranges scopes = ranges_named(matcher, &trace->gpu, KT_EVENT_GPU_SCOPE);
    kt_ranges hulls = {.allocator = &timeline->workspace->allocator};
    kt_map numbers = {.allocator = &timeline->workspace->allocator};
    for (uint32_t place = 0; place < trace->gpu.count; place++) {
        const kt_event *event = &trace->gpu.items[place];
        bool is_launched = event->link && timeline->is_host_selected[event->link - 1];
        timeline->gpu[place].is_selected = is_launched || is_in_scope(&scopes, event);
        if (!is_launched || !kt_is_timed(event))
            continue;
        uint32_t number = kt_number_of(&numbers, kt_ranges_seek(executions, kt_launch_of(trace, event)->start_ns));
        if (number == hulls.count)
            kt_append(&hulls, kt_range_of(event));
        hulls.items[number].end_ns = KT_MAX(hulls.items[number].end_ns, event->end_ns);
    }
    return kt_ranges_union(&hulls, &scopes);
}

static kt_status select_within(kt_timeline *timeline)
{
    matcher matcher = {timeline, kt_scratch(timeline->workspace, kt_interner_count(&timeline->tables->strings),
                                            sizeof *matcher.verdicts)};
    kt_ranges host = select_host_within(timeline, &matcher);
    kt_ranges gpu = select_gpu_within(timeline, &matcher, &host);
    timeline->host_ranges = kt_ranges_intersection(&host, &timeline->host_ranges);
    timeline->gpu_ranges = kt_ranges_intersection(&gpu, &timeline->gpu_ranges);
    if (timeline->host_ranges.count || timeline->gpu_ranges.count)
        return KT_OK;
    return kt_fail(KT_ERROR_ARGUMENT, "no scope, operator or frame %sis named \"%s\"; a * matches any text",
                   host.count || gpu.count ? "in that range " : "", timeline->options.within);
}

kt_status kt_analyse_selection(kt_timeline *timeline)
{
    const kt_trace *trace = timeline->trace;
    timeline->gpu = kt_scratch(timeline->workspace, trace->gpu.count, sizeof *timeline->gpu);
    timeline->is_host_selected = kt_scratch(timeline->workspace, trace->host.count, sizeof *timeline->is_host_selected);
    timeline->windows.allocator = &timeline->workspace->allocator;
    find_windows(timeline);
    KT_TRY(choose_range(timeline));

    kt_ranges range = {.allocator = &timeline->workspace->allocator};
    kt_ranges_add(&range, timeline->range);
    timeline->host_ranges = timeline->gpu_ranges = range;
    if (timeline->windows.count) {
        kt_ranges working = windows_with_their_work(timeline);
        timeline->host_ranges = kt_ranges_intersection(&range, &timeline->windows);
        timeline->gpu_ranges = kt_ranges_intersection(&range, &working);
    }
    bool takes_all = !timeline->options.within;
    if (!takes_all)
        KT_TRY(select_within(timeline));

    /* Windows cut time, but whatever was recorded is in the tables. */
    bool is_cut = timeline->options.from_ns || timeline->options.to_ns;
    timeline->outline.allocator = &timeline->workspace->allocator;
    for (uint32_t i = 0; i < trace->host.count; i++) {
        bool *is_selected = &timeline->is_host_selected[i];
        *is_selected =
            (takes_all || *is_selected) && (!is_cut || kt_ranges_touch(&range, kt_range_of(&trace->host.items[i])));
        if (*is_selected && (timeline->model->host[i].is_api || !kt_is_covered(timeline, i)))
            kt_append(&timeline->outline, i);
    }
    for (size_t i = 0; i < trace->gpu.count; i++)
        timeline->gpu[i].is_selected = (takes_all || timeline->gpu[i].is_selected) &&
                                       (!is_cut || kt_ranges_touch(&range, kt_range_of(&trace->gpu.items[i])));
    return KT_OK;
}
