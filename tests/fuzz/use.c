#include "use.h"

#include "report/export/export.h"

#include <stdlib.h>

static void check_events(const kt_trace *trace, const kt_events *events, kt_track_kind kind)
{
    KT_EACH(event, events) {
        if (!kt_event_is_sound(event) || event->track >= trace->tracks.count ||
            (kind != KT_TRACK_NONE && kt_event_track(trace, event)->kind != kind))
            abort();
    }
}

void use_trace(kt_trace *trace, kt_status status)
{
    static kt_exporter *const exporters[] = {kt_export_chrome, kt_export_perfetto, kt_export_csv, kt_export_folded};
    if (status == KT_OK && kt_trace_finish(trace) == KT_OK) {
        check_events(trace, &trace->gpu, KT_TRACK_QUEUE);
        check_events(trace, &trace->host, KT_TRACK_THREAD);
        check_events(trace, &trace->marks, KT_TRACK_NONE);
        kt_buffer out = {0};
        for (size_t i = 0; i < KT_COUNT(exporters); i++)
            if (exporters[i](trace, (kt_progress){0}, &out) != KT_OK)
                abort();
        if (kt_export_openmetrics(trace, 0, 0, &out) != KT_OK)
            abort();
        kt_buffer_free(&out);
    }
    kt_trace_destroy(trace);
}
