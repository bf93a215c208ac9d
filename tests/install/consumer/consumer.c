/* Records a few scopes, reads its own trace back, and prints the report. */
#include <kerntime/import.h>
#include <kerntime/kerntime.h>

#define TRACE "consumer.ktrace"

static kt_status read_trace(kt_trace **trace)
{
#ifdef IMPORTS
    return kt_trace_import(&KT_DESC(kt_import_desc, .paths = (const char *[]){TRACE}, .path_count = 1), trace);
#else
    return kt_trace_open(TRACE, trace);
#endif
}

int main(void)
{
    kt_profiler *profiler;
    if (kt_profiler_create(&KT_DESC(kt_profiler_desc, .output = TRACE), &profiler) != KT_OK)
        return 1;
    for (int frame = 0; frame < 3; frame++)
        KT_SCOPE(profiler, "physics") {
        }
    kt_profiler_destroy(profiler);

    kt_trace *trace = NULL;
    kt_report *report = NULL;
    bool is_done = read_trace(&trace) == KT_OK && kt_report_create(trace, NULL, &report) == KT_OK &&
                   kt_report_write(report, KT_REPORT_JSON, stdout) == KT_OK;
    kt_report_destroy(report);
    kt_trace_destroy(trace);
    return !is_done;
}
