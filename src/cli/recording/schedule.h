/* When recording is on, under --delay, --duration, --sample and --trigger signal. */
#ifndef KT_CLI_RECORDING_SCHEDULE_H
#define KT_CLI_RECORDING_SCHEDULE_H

#include "base/status.h"

#define CLI_NEVER INT64_MAX

/* A length of 0 is one that was not asked for. */
typedef struct cli_schedule {
    int64_t start_ns; /* the program's start, or the last trigger; CLI_NEVER while a trigger is awaited */
    int64_t delay_ns, duration_ns;
    int64_t on_ns, period_ns;
} cli_schedule;

typedef struct cli_phase {
    bool is_open;
    int64_t end_ns; /* CLI_NEVER if it lasts until the next trigger, or for good */
} cli_phase;

cli_phase cli_phase_at(const cli_schedule *schedule, int64_t now_ns);

/* Whether no window is open or still to come. */
bool cli_schedule_is_over(const cli_schedule *schedule, int64_t now_ns);

/* Reads "1s/30s" into on_ns and period_ns. */
kt_status cli_parse_sample(const char *text, cli_schedule *schedule);

#endif
