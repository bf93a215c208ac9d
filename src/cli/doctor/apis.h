/* The GPU APIs as `doctor` sees them, and how a probe's process answers it. */
#ifndef KT_CLI_DOCTOR_APIS_H
#define KT_CLI_DOCTOR_APIS_H

#include "backend/probe.h"
#include "cli/recording/recorders.h"

typedef struct cli_api {
    const char *key, *name;
    kt_status (*probe)(const kt_probe *probe); /* null if the back end is not in this build */
    cli_recorder recorder;                     /* CLI_RECORDER_COUNT if it has none of its own */
    const char *headers;                       /* what a build needs for it */
    const char *driver_advice;                 /* how to get a device */
} cli_api;

/* Ends with {0}. */
extern const cli_api cli_apis[];

/* An answer is CLI_ANSWER, a letter, and fields that each follow a CLI_FIELD, up to the end of the line. Whatever a
 * driver prints around the answers is ignored. */
#define CLI_ANSWER '\x1e'
#define CLI_FIELD '\x1f'

enum {
    CLI_ANSWER_HARDWARE = 'h', /* name, driver, timing, problem */
    CLI_ANSWER_SOFTWARE = 's', /* likewise */
    CLI_ANSWER_NO_DEVICE = 'n',
    CLI_ANSWER_RECORDER_USES = 'u',
    CLI_ANSWER_RECORDER_LACKS = 'l',
};

#endif
