#include "base/text.h"
#include "trace/event.h"

#include <kerntime/metrics.h>
#include <math.h>

kt_timer kt_timer_create(const char *label)
{
    kt_timer timer = {.started_ns = KT_ABSENT};
    if (label)
        memcpy(timer.label, label, kt_utf8_prefix(label, sizeof timer.label - 1));
    return timer;
}

kt_status kt_timer_record(kt_timer *timer, double seconds)
{
    if (!timer)
        return kt_fail(KT_ERROR_ARGUMENT, "the timer is null");
    if (!(seconds >= 0 && seconds * (double)KT_SECOND < (double)KT_TIME_LIMIT_NS))
        return kt_fail(KT_ERROR_ARGUMENT, "the timer \"%s\" cannot record %g seconds", timer->label, seconds);
    timer->is_set = true;
    timer->elapsed_seconds = seconds;
    return KT_OK;
}

kt_status kt_timer_record_scope(kt_timer *timer, const kt_scope_result *scope)
{
    if (!scope || scope->timing != KT_TIMING_VALID)
        return kt_fail(KT_ERROR_ARGUMENT, "the scope has no GPU time: %s", scope ? scope->reason : "it is null");
    return kt_timer_record(timer, (double)(scope->end_ns - scope->start_ns) / (double)KT_SECOND);
}

void kt_timer_start(kt_timer *timer)
{
    if (timer)
        timer->started_ns = kt_now_ns();
}

kt_status kt_timer_stop(kt_timer *timer)
{
    if (!timer || timer->started_ns <= 0)
        return kt_fail(KT_ERROR_ARGUMENT, "a timer was stopped that is not running");
    int64_t elapsed_ns = kt_now_ns() - timer->started_ns;
    timer->started_ns = KT_ABSENT;
    return kt_timer_record(timer, (double)elapsed_ns / (double)KT_SECOND);
}

static int64_t elapsed_ns(const kt_timer *timer)
{
    return llround(timer->elapsed_seconds * (double)KT_SECOND);
}

kt_status kt_timer_print(const kt_timer *timer, FILE *file)
{
    if (!timer || !file)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_timer_print needs a timer and a file");
    kt_buffer out = {.file = file};
    kt_put_printable(&out, timer->label);
    kt_print(&out, ": %s\n", timer->is_set ? kt_format_time(elapsed_ns(timer)).text : "not measured");
    kt_status status = kt_buffer_finish(&out);
    kt_buffer_free(&out);
    return status;
}

kt_status kt_add_timer(kt_profiler *profiler, const kt_timer *timer, const char *type)
{
    if (!timer || !timer->is_set)
        return kt_fail(KT_ERROR_ARGUMENT, "a timer that has no value cannot be added");
    return kt_add_sample(
        profiler, &KT_DESC(kt_sample_desc, .label = timer->label, .type = type, .duration_ns = elapsed_ns(timer)));
}
