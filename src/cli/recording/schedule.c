#include "cli/recording/schedule.h"

#include "base/os/format.h"
#include "cli/shell/values.h"

#include <string.h>

/* A recorded process looks at the switch every 10 ms, and could miss a shorter window. */
#define SHORTEST_WINDOW_NS (20 * KT_MILLISECOND)

static int64_t later_by(int64_t time_ns, int64_t length_ns)
{
    return length_ns > CLI_NEVER - time_ns ? CLI_NEVER : time_ns + length_ns;
}

cli_phase cli_phase_at(const cli_schedule *schedule, int64_t now_ns)
{
    int64_t first_ns = later_by(schedule->start_ns, schedule->delay_ns);
    int64_t last_ns = schedule->duration_ns ? later_by(first_ns, schedule->duration_ns) : CLI_NEVER;
    if (now_ns < first_ns)
        return (cli_phase){false, first_ns};
    if (now_ns >= last_ns)
        return (cli_phase){false, CLI_NEVER};
    if (!schedule->period_ns)
        return (cli_phase){true, last_ns};

    int64_t opened_ns = now_ns - (now_ns - first_ns) % schedule->period_ns;
    if (now_ns - opened_ns < schedule->on_ns)
        return (cli_phase){true, KT_MIN(later_by(opened_ns, schedule->on_ns), last_ns)};
    int64_t next_ns = later_by(opened_ns, schedule->period_ns);
    return (cli_phase){false, next_ns < last_ns ? next_ns : CLI_NEVER};
}

bool cli_schedule_is_over(const cli_schedule *schedule, int64_t now_ns)
{
    cli_phase phase = cli_phase_at(schedule, now_ns);
    return !phase.is_open && phase.end_ns == CLI_NEVER;
}

kt_status cli_parse_sample(const char *text, cli_schedule *schedule)
{
    const char *slash = strchr(text, '/');
    char on[64];
    if (!slash || kt_format(on, sizeof on, "%.*s", (int)(slash - text), text) >= sizeof on)
        return kt_fail(KT_ERROR_ARGUMENT, "'%s' is not a window and a period, such as 1s/30s", text);
    KT_TRY(cli_parse_duration(on, &schedule->on_ns));
    KT_TRY(cli_parse_duration(slash + 1, &schedule->period_ns));
    if (schedule->on_ns < SHORTEST_WINDOW_NS)
        return kt_fail(KT_ERROR_ARGUMENT, "the window must be at least 20ms");
    if (schedule->on_ns > schedule->period_ns)
        return kt_fail(KT_ERROR_ARGUMENT, "the window, %s, is longer than the period, %s", on, slash + 1);
    return KT_OK;
}
