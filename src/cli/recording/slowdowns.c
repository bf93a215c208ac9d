#include "cli/recording/slowdowns.h"

#include "base/text.h"
#include "cli/recording/recording.h"
#include "cli/shell/terminal.h"
#include "trace/pace.h"

#define POLL_PERIOD_NS (100 * KT_MILLISECOND)
#define CAPTURED_ROUNDS 4
#define DELIVERY_NS (1500 * KT_MILLISECOND) /* for the GPU to finish a capture's work, and the streams to write it */
#define REST_NS (60 * KT_SECOND)
#define FILE_WORD "slow"

void cli_begin_watching(cli_recording *recording)
{
    cli_schedule *schedule = &recording->settings.schedule;
    recording->slowdowns =
        (cli_slowdowns){.duration_ns = schedule->duration_ns,
                        .alarm_ns = recording->started_ns + KT_MIN(schedule->delay_ns, CLI_NEVER / 2)};
    *schedule = (cli_schedule){.start_ns = CLI_NEVER};
}

static void tell_what_is_watched(cli_slowdowns *slowdowns, uint32_t kinds)
{
    static const char *const names[] = {[KT_BEAT_FRAME] = "its frames",
                                        [KT_BEAT_SCOPE] = "its scopes or NVTX ranges",
                                        [KT_BEAT_LAUNCH] = "its launches"};
    if (kinds == slowdowns->told_kinds)
        return;
    kt_buffer list = {0};
    for (size_t kind = 0; kind < KT_COUNT(names); kind++)
        if (kinds >> kind & 1)
            kt_print(&list, "%s%s", list.size ? " and " : "", names[kind]);
    cli_say("the program has a steady pace; watching %s", kt_buffer_text(&list));
    kt_buffer_free(&list);
    slowdowns->told_kinds = kinds;
}

static void begin_capture(cli_recording *recording, const kt_alarm *alarm, int64_t now_ns)
{
    cli_slowdowns *slowdowns = &recording->slowdowns;
    int64_t duration_ns = slowdowns->duration_ns ? slowdowns->duration_ns : CAPTURED_ROUNDS * alarm->round_ns;
    duration_ns = KT_MIN(duration_ns, CLI_NEVER / 2);
    recording->settings.schedule = (cli_schedule){.start_ns = now_ns, .duration_ns = duration_ns};
    slowdowns->capture_ns = now_ns;
    slowdowns->save_ns = now_ns + duration_ns + DELIVERY_NS;
    slowdowns->alarm_ns = slowdowns->save_ns + REST_NS;
    cli_say("after %s, the steps of process %u take %.0f%% longer than they did; recording for %s",
            kt_format_time(now_ns - recording->started_ns).text, alarm->process, 100 * (alarm->ratio - 1),
            kt_format_time(duration_ns).text);
}

/* Gives the trace a name that later captures leave alone, and takes that of this run's oldest if there are too many. */
static bool keep(cli_recording *recording, char name[KT_PATH_SIZE])
{
    cli_slowdowns *slowdowns = &recording->slowdowns;
    unsigned *place = &slowdowns->numbers[slowdowns->saved++ % CLI_KEPT_CAPTURES];
    if (*place) {
        cli_name_kept(&recording->destination, FILE_WORD, *place, name);
        kt_remove_file(name);
    }
    *place = cli_destination_keep(&recording->destination, FILE_WORD, slowdowns->last_number + 1, name);
    slowdowns->last_number = KT_MAX(slowdowns->last_number, *place);
    return *place;
}

static kt_status save_capture(cli_recording *recording)
{
    cli_joined joined;
    char name[KT_PATH_SIZE];
    recording->slowdowns.save_ns = 0;
    kt_status status = cli_recording_save(recording, false, &joined);
    if (status == KT_OK)
        cli_report_trace(recording, keep(recording, name) ? name : recording->destination.path, &joined);
    else if (status == KT_NOT_READY)
        cli_say("there was no GPU work in the capture");
    kt_trace_destroy(joined.evidence);
    return status == KT_NOT_READY ? KT_OK : status;
}

int64_t cli_mind_slowdowns(cli_recording *recording, int64_t now_ns)
{
    cli_slowdowns *slowdowns = &recording->slowdowns;
    kt_alarm *alarm = &recording->session.control->alarm;
    tell_what_is_watched(slowdowns, alarm->steady_kinds);
    if (alarm->state == KT_ALARM_RAISED) {
        begin_capture(recording, alarm, now_ns);
        alarm->state = KT_ALARM_OFF;
    } else if (slowdowns->save_ns && now_ns >= slowdowns->save_ns) {
        if (save_capture(recording) != KT_OK)
            cli_warn("%s", kt_last_error());
    } else if (now_ns >= slowdowns->alarm_ns && alarm->state == KT_ALARM_OFF) {
        alarm->state = KT_ALARM_SET;
    }
    return now_ns + POLL_PERIOD_NS;
}

kt_status cli_end_watching(cli_recording *recording)
{
    const cli_slowdowns *slowdowns = &recording->slowdowns;
    if (slowdowns->save_ns)
        return save_capture(recording);
    if (slowdowns->saved)
        cli_say("the program became slower %zu %s; the latest capture is in %s", slowdowns->saved,
                slowdowns->saved == 1 ? "time" : "times", recording->destination.path);
    else if (!recording->session.control->alarm.steady_kinds)
        cli_say("the program never kept a steady pace for long enough to compare with, so nothing was recorded");
    else if (!slowdowns->capture_ns)
        cli_say("the program never became slower, so nothing was recorded");
    return KT_OK;
}
