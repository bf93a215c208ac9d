#include "report/html/focus.h"

#include <stdlib.h>

static int64_t length_of(kt_range range)
{
    return range.end_ns - range.start_ns;
}

static void add_slowest_frames(kt_focus *focus, const kt_frame_summary *frames)
{
    const kt_frame_record *slowest[KT_FOCUS_FRAMES + 1];
    size_t count = 0;
    KT_EACH(frame, &frames->records) {
        if (frame->is_partial)
            continue;
        size_t place = count;
        for (; place && length_of(slowest[place - 1]->range) < length_of(frame->range); place--)
            slowest[place] = slowest[place - 1];
        slowest[place] = frame;
        count += count < KT_FOCUS_FRAMES;
    }
    for (size_t i = 0; i < count; i++) {
        kt_range range = slowest[i]->range;
        focus->items[focus->count++] = (kt_range){range.start_ns, KT_MAX(range.end_ns, slowest[i]->gpu_range.end_ns)};
    }
}

/* Adds a margin, as the page shows a stretch with its surroundings, and holds each list to `limit` events. */
static kt_range frame_stretch(const kt_trace *trace, kt_range range, size_t limit)
{
    int64_t margin_ns = length_of(range) / 2;
    kt_range framed = {KT_MAX(range.start_ns - margin_ns, trace->start_ns),
                       range.end_ns + KT_MIN(margin_ns, trace->end_ns - range.end_ns)};
    const kt_events *lists[] = {&trace->gpu, &trace->host};
    for (size_t i = 0; i < KT_COUNT(lists); i++) {
        size_t first = kt_array_seek(lists[i], start_ns, range.start_ns), before = limit / 5, after = limit - before;
        if (first > before)
            framed.start_ns = KT_MAX(framed.start_ns, lists[i]->items[first - before - 1].start_ns + 1);
        if (first + after < lists[i]->count)
            framed.end_ns = KT_MIN(framed.end_ns, lists[i]->items[first + after].start_ns - 1);
    }
    return framed;
}

static int earliest_first(const void *left, const void *right)
{
    const kt_range *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

kt_focus kt_points_of_interest(const kt_analysis *analysis)
{
    kt_focus wanted = {0};
    KT_EACH(finding, &analysis->findings)
        if (finding->example.start_ns != KT_ABSENT && wanted.count < KT_FOCUS_FINDINGS)
            wanted.items[wanted.count++] = finding->example;
    add_slowest_frames(&wanted, &analysis->frames);
    if (analysis->preview.forecasts.count)
        wanted.items[wanted.count++] = analysis->preview.range;
    qsort(wanted.items, wanted.count, sizeof *wanted.items, earliest_first);
    return wanted;
}

kt_focus kt_choose_focus(const kt_analysis *analysis, size_t event_limit)
{
    kt_focus wanted = kt_points_of_interest(analysis), focus = {0};
    KT_EACH(range, &wanted)
        *range = frame_stretch(analysis->trace, *range, event_limit / wanted.count / 2);
    qsort(wanted.items, wanted.count, sizeof *wanted.items, earliest_first);
    KT_EACH(range, &wanted) {
        if (focus.count && range->start_ns <= kt_array_last(&focus)->end_ns)
            kt_array_last(&focus)->end_ns = KT_MAX(kt_array_last(&focus)->end_ns, range->end_ns);
        else if (event_limit && length_of(*range) > 0)
            focus.items[focus.count++] = *range;
    }
    return focus;
}
