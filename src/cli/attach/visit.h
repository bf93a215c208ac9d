/* The side of `record --pid` of a visit (trace/visit.h): the folder that it shares with the process, and the
 * recorder's start and stop. In order: open, make the session, begin, end, close. */
#ifndef KT_CLI_ATTACH_VISIT_H
#define KT_CLI_ATTACH_VISIT_H

#include "cli/attach/target.h"
#include "trace/session.h"

typedef struct cli_visit {
    cli_target target;
    char root[32];             /* leads to the process's own "/", even after it has ended */
    char inside[KT_PATH_SIZE]; /* the folder, as the process names it */
    bool is_moved;             /* among the process's temporary files */
    int root_descriptor, parent_descriptor, lease_descriptor; /* 0 for none */
    int64_t pause_ns, start_ns; /* the longest stop of a thread, and the time that the recorder and CUPTI took */
    int64_t idle_pause_ns; /* the part of that time in which all threads were paused; only the first visit has one */
    int pauses;
    int64_t cupti_start_ns; /* the last part of that pause */
} cli_visit;

/* `folder` is an empty one of ours. If the process cannot write there, as from a container or as another user, it is
 * replaced by one among that process's temporary files. */
kt_status cli_visit_open(cli_visit *visit, char folder[KT_PATH_SIZE]);

/* Returns once the recorder follows the session. KT_NOT_READY if the process has no CUDA. */
kt_status cli_visit_begin(cli_visit *visit, kt_session *session);

/* Returns once the recorder has written its last chunk, or cannot. */
void cli_visit_end(cli_visit *visit, const kt_session *session);
void cli_visit_close(cli_visit *visit);

#endif
