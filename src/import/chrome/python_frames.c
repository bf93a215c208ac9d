/* A `with` block's annotation begins inside the call of __enter__ and ends inside that of __exit__, so the Python
 * frames of those calls cross it. Spans on a thread must nest; such frames are left out. */
#include "import/chrome/chrome.h"

#include <stdlib.h>

typedef KT_ARRAY(kt_event *) event_list;

static int compare_spans(const void *one, const void *other)
{
    const kt_event *a = *(kt_event *const *)one;
    const kt_event *b = *(kt_event *const *)other;
    if (a->track != b->track)
        return a->track < b->track ? -1 : 1;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    return a->end_ns != b->end_ns ? (a->end_ns > b->end_ns ? -1 : 1) : (a > b) - (a < b);
}

static bool is_python(const kt_event *event)
{
    return event->flags & KT_PYTHON_FRAME;
}

/* Sets the kind of each crossing frame to 0. The open spans are a stack in the part of the list that has been passed.
 */
static void mark_crossing_frames(event_list *spans)
{
    kt_event **open = spans->items;
    size_t depth = 0;
    for (size_t i = 0; i < spans->count; i++) {
        kt_event *span = spans->items[i];
        for (; depth && span->kind; depth--) {
            kt_event *around = open[depth - 1];
            if (around->track != span->track || around->end_ns <= span->start_ns)
                continue;
            if (around->end_ns >= span->end_ns || (!is_python(around) && !is_python(span)))
                break;
            if (!is_python(around)) {
                span->kind = 0;
                break;
            }
            around->kind = 0;
        }
        if (span->kind)
            open[depth++] = span;
    }
}

void kt_python_frames_settle(kt_chrome *chrome)
{
    kt_events *host = &chrome->trace->host;
    size_t first_frame = chrome->first_host;
    while (first_frame < host->count && !is_python(&host->items[first_frame]))
        first_frame++;
    if (first_frame == host->count)
        return;
    event_list spans = {0};
    if (!kt_array_reserve(&spans, host->count - chrome->first_host)) {
        kt_chrome_check(chrome, kt_fail_memory());
        return;
    }
    for (size_t i = chrome->first_host; i < host->count; i++)
        if (host->items[i].kind == KT_EVENT_HOST_SCOPE)
            spans.items[spans.count++] = &host->items[i];
    qsort(spans.items, spans.count, sizeof(kt_event *), compare_spans);
    mark_crossing_frames(&spans);
    kt_array_free(&spans);

    size_t kept = first_frame;
    for (size_t i = first_frame; i < host->count; i++) {
        host->items[i].flags &= ~KT_PYTHON_FRAME & 63;
        if (host->items[i].kind)
            host->items[kept++] = host->items[i];
    }
    host->count = kept;
}
