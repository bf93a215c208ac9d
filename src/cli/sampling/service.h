/* A thread of `record` that answers the recorders' questions for native stacks: see inject/host/mailbox.h. */
#ifndef KT_CLI_SAMPLING_SERVICE_H
#define KT_CLI_SAMPLING_SERVICE_H

#include "base/status.h"

#include <sys/types.h>

typedef struct cli_stack_service cli_stack_service;

/* Makes the mailbox in a session's folder. Questions wait there until the start. */
kt_status cli_stack_service_create(const char *folder, cli_stack_service **service);

/* Under --pid: all questions are of this process, which may have ids of its own. */
void cli_stack_service_limit(cli_stack_service *service, pid_t process);

/* After the program's fork, which is safe only while there is one thread. */
kt_status cli_stack_service_start(cli_stack_service *service);
void cli_stack_service_destroy(cli_stack_service *service);

#endif
