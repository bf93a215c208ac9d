/* Which time and which events count, by the options and the recording windows. */
#include "analysis/draft.h"

#include "base/text.h"

/* A process with no windows recorded all the time, and then the trace as a whole did. */
static void find_windows(kt_draft *draft)
{
    const kt_trace *trace = draft->trace;
    bool *has_windows = kt_scratch(draft, trace->processes.count, sizeof *has_windows);
    KT_EACH(mark, &trace->marks) {
        if (mark->kind == KT_EVENT_WINDOW && mark->track) {
            has_windows[kt_event_track(trace, mark)->process] = true;
            kt_ranges_add(&draft->windows, kt_range_of(mark));
        }
    }
    for (size_t i = 0; draft->windows.count && i < trace->gpu.count; i++) {
        const kt_event *event = &trace->gpu.items[i];
        if (kt_is_operation(event->kind) && event->track && !has_windows[kt_event_track(trace, event)->process])
            draft->windows.count = 0;
    }
}

/* Work that was launched in a window counts whole, though it runs on after the window has closed. */
static kt_ranges windows_with_their_work(kt_draft *draft)
{
    const kt_ranges *windows = &draft->windows;
    int64_t *overruns_ns = kt_scratch(draft, windows->count, sizeof *overruns_ns);
    KT_EACH(event, &draft->trace->gpu) {
        const kt_event *launch = kt_launch_of(draft->trace, event);
        int64_t launched_ns = launch ? launch->start_ns : event->start_ns;
        size_t i = kt_ranges_seek(windows, launched_ns);
        if (kt_is_operation(event->kind) && kt_is_timed(event) && i < windows->count &&
            windows->items[i].start_ns <= launched_ns)
            overruns_ns[i] = KT_MAX(overruns_ns[i], event->end_ns - windows->items[i].end_ns);
    }
    kt_ranges longer = {.allocator = draft->scratch};
    KT_EACH(window, windows)
        kt_ranges_add(&longer, (kt_range){window->start_ns, window->end_ns + *overruns_ns++});
    return longer;
}

static kt_status choose_range(kt_draft *draft)
{
    const kt_trace *trace = draft->trace;
    int64_t length = trace->end_ns - trace->start_ns;
    int64_t from = draft->options.from_ns;
    int64_t to = draft->options.to_ns;
    if (from < 0 || to < 0 || (to && to <= from))
        return kt_fail(KT_ERROR_ARGUMENT, "the range from %s to %s is empty", kt_format_time(from).text,
                       kt_format_time(to).text);
    if (length && from >= length)
        return kt_fail(KT_ERROR_ARGUMENT, "the range starts at %s, but the trace is only %s long",
                       kt_format_time(from).text, kt_format_time(length).text);
    draft->analysis->range =
        (kt_range){trace->start_ns + KT_MIN(from, length), to && to < length ? trace->start_ns + to : trace->end_ns};
    return KT_OK;
}

typedef struct matcher {
    const kt_draft *draft;
    enum {
        UNTRIED,
        MATCHES,
        DIFFERS
    } * verdicts; /* for each string */
} matcher;

static bool matches(const matcher *matcher, const kt_event *event)
{
    if (matcher->verdicts[event->name] == UNTRIED) {
        const char *pattern = matcher->draft->options.within;
        const char *name = kt_event_name(matcher->draft->trace, event);
        matcher->verdicts[event->name] = !strcmp(pattern, name) || kt_glob_matches(pattern, name) ? MATCHES : DIFFERS;
    }
    return matcher->verdicts[event->name] == MATCHES && kt_is_timed(event);
}

static kt_ranges ranges_named(const matcher *matcher, const kt_events *events, kt_event_kind kind)
{
    kt_ranges ranges = {.allocator = matcher->draft->scratch};
    KT_EACH(event, events)
        if (event->kind == kind && matches(matcher, event))
            kt_ranges_add(&ranges, kt_range_of(event));
    return ranges;
}

static kt_ranges select_host_within(kt_draft *draft, const matcher *matcher)
{
    kt_ranges frames = ranges_named(matcher, &draft->trace->marks, KT_EVENT_FRAME);
    kt_ranges scopes = {.allocator = draft->scratch};
    for (uint32_t place = 0; place < draft->trace->host.count; place++) {
        const kt_event *event = &draft->trace->host.items[place];
        uint32_t parent = draft->parents[place];
        bool is_named = kt_is_host_scope(event->kind) && matches(matcher, event);
        if (is_named)
            kt_ranges_add(&scopes, kt_range_of(event));
        draft->host[place].is_selected = is_named || (parent != KT_NONE && draft->host[parent].is_selected) ||
                                         kt_ranges_contain(&frames, kt_range_of(event));
    }
    return kt_ranges_union(&scopes, &frames);
}

/* The GPU's time for one execution of a host scope runs from the first work that it launched to the last. */
static kt_ranges select_gpu_within(kt_draft *draft, const matcher *matcher, const kt_ranges *executions)
{
    const kt_trace *trace = draft->trace;
    kt_ranges scopes = ranges_named(matcher, &trace->gpu, KT_EVENT_GPU_SCOPE);
    kt_ranges hulls = {.allocator = draft->scratch};
    kt_map numbers = {.allocator = draft->scratch};
    for (uint32_t place = 0; place < trace->gpu.count; place++) {
        const kt_event *event = &trace->gpu.items[place];
        bool is_launched = event->link && draft->host[event->link - 1].is_selected;
        draft->gpu[place].is_selected = is_launched || kt_ranges_contain(&scopes, kt_range_of(event));
        if (!is_launched || !kt_is_timed(event))
            continue;
        uint32_t number = kt_number_of(&numbers, kt_ranges_seek(executions, kt_launch_of(trace, event)->start_ns));
        if (number == hulls.count)
            kt_append(&hulls, kt_range_of(event));
        hulls.items[number].end_ns = KT_MAX(hulls.items[number].end_ns, event->end_ns);
    }
    return kt_ranges_union(&hulls, &scopes);
}

static kt_status select_within(kt_draft *draft)
{
    matcher matcher = {draft, kt_scratch(draft, kt_interner_count(&draft->tables->strings), sizeof *matcher.verdicts)};
    kt_ranges host = select_host_within(draft, &matcher);
    kt_ranges gpu = select_gpu_within(draft, &matcher, &host);
    draft->host_ranges = kt_ranges_intersection(&host, &draft->host_ranges);
    draft->gpu_ranges = kt_ranges_intersection(&gpu, &draft->gpu_ranges);
    if (draft->host_ranges.count || draft->gpu_ranges.count)
        return KT_OK;
    return kt_fail(KT_ERROR_ARGUMENT, "no scope, operator or frame %sis named \"%s\"; a * matches any text",
                   host.count || gpu.count ? "in that range " : "", draft->options.within);
}

kt_status kt_analyse_selection(kt_draft *draft)
{
    const kt_trace *trace = draft->trace;
    draft->gpu = kt_scratch(draft, trace->gpu.count, sizeof *draft->gpu);
    draft->windows.allocator = draft->scratch;
    find_windows(draft);
    KT_TRY(choose_range(draft));

    kt_ranges range = {.allocator = draft->scratch};
    kt_ranges_add(&range, draft->analysis->range);
    draft->host_ranges = draft->gpu_ranges = range;
    if (draft->windows.count) {
        kt_ranges working = windows_with_their_work(draft);
        draft->host_ranges = kt_ranges_intersection(&range, &draft->windows);
        draft->gpu_ranges = kt_ranges_intersection(&range, &working);
    }
    bool takes_all = !draft->options.within;
    if (!takes_all)
        KT_TRY(select_within(draft));

    /* Windows cut time, but whatever was recorded is in the tables. */
    bool is_cut = draft->options.from_ns || draft->options.to_ns;
    draft->outline.allocator = draft->scratch;
    for (uint32_t i = 0; i < trace->host.count; i++) {
        kt_host_facts *facts = &draft->host[i];
        facts->is_selected = (takes_all || facts->is_selected) &&
                             (!is_cut || kt_ranges_touch(&range, kt_range_of(&trace->host.items[i])));
        if (facts->is_selected && (facts->is_api || !kt_is_covered(draft, i)))
            kt_append(&draft->outline, i);
    }
    for (size_t i = 0; i < trace->gpu.count; i++)
        draft->gpu[i].is_selected = (takes_all || draft->gpu[i].is_selected) &&
                                    (!is_cut || kt_ranges_touch(&range, kt_range_of(&trace->gpu.items[i])));
    return KT_OK;
}
