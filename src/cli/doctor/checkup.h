/* Finds out what works of one API. Its driver is only ever loaded in child processes. */
#ifndef KT_CLI_DOCTOR_CHECKUP_H
#define KT_CLI_DOCTOR_CHECKUP_H

#include "base/arena.h"
#include "cli/doctor/apis.h"

/* Text is safe to display, and null where there is nothing to say. */
typedef struct cli_checkup {
    KT_ARRAY(kt_probed_device) devices;
    const char *driver_problem;
    bool has_driver_failed; /* it is there, but crashed or hung */

    bool has_recorder;
    bool has_recorded; /* a trial run gave timed GPU work */
    const char *recorder_uses, *recorder_problem;

    kt_arena arena;
} cli_checkup;

/* The result must be freed even after a failure. */
kt_status cli_check_api(const cli_api *api, cli_checkup *checkup);
void cli_checkup_free(cli_checkup *checkup);

#endif
