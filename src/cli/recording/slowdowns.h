/* `record --trigger slow`: the streams watch the pace (trace/pace.h), and this takes a capture when one raises the
 * alarm. Each capture becomes a trace of its own. */
#ifndef KT_CLI_RECORDING_SLOWDOWNS_H
#define KT_CLI_RECORDING_SLOWDOWNS_H

#include "base/os/file.h"

#define CLI_SLOW_TRIGGER "slow"
#define CLI_CAPTURE_BYTES ((int64_t)64 << 20) /* the ring's size, unless one is given */
#define CLI_KEPT_CAPTURES 10

typedef struct cli_slowdowns {
    int64_t duration_ns; /* of a capture; 0 takes a few steps */
    int64_t alarm_ns;    /* when the alarm is next to be set */
    int64_t capture_ns;  /* when the latest capture began, or 0 */
    int64_t save_ns;     /* when it is due to be saved; 0 once it has been */
    uint32_t told_kinds;
    unsigned last_number;
    size_t saved;
    unsigned numbers[CLI_KEPT_CAPTURES]; /* of the files that are kept, by `saved` */
} cli_slowdowns;

struct cli_recording;

/* Takes over the schedule: --delay is the time before the watch begins, and --duration is that of a capture. */
void cli_begin_watching(struct cli_recording *recording);

/* Returns when it is next due. */
int64_t cli_mind_slowdowns(struct cli_recording *recording, int64_t now_ns);

/* Saves a capture that the end has cut short, and sums up. Fails if that could not be saved. */
kt_status cli_end_watching(struct cli_recording *recording);

#endif
