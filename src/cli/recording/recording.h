/* A program run under the recorders, from its start to its summary. `record` and `top` are built on this. */
#ifndef KT_CLI_RECORDING_RECORDING_H
#define KT_CLI_RECORDING_RECORDING_H

#include "cli/attach/visit.h"
#include "cli/os/child.h"
#include "cli/os/orphans.h"
#include "cli/os/signals.h"
#include "cli/recording/destination.h"
#include "cli/recording/join.h"
#include "cli/recording/schedule.h"
#include "cli/recording/slowdowns.h"
#include "cli/sampling/service.h"
#include "trace/session.h"

typedef struct cli_recording_settings {
    const char *output; /* a pattern */
    const char *apis;   /* as for cli_inject_recorders */
    int64_t process;    /* one to attach to, in place of a program to start; or 0 */
    int detail;         /* a kt_detail_level */
    cli_schedule schedule;
    int64_t ring_bytes;
    const char *trigger; /* "signal", "api", a scope's name, or null */
    bool watches_pace;   /* --trigger slow, with no other trigger */
    int64_t wait_ns;     /* for children that have yet to use the GPU, or KT_ABSENT */
    bool wants_counters, isolates, keeps_shaders, keeps_arguments, allows_empty;
    bool omits_stacks, wants_operators;
} cli_recording_settings;

/* Set the settings and the child's first fields, and leave the rest zero. */
typedef struct cli_recording {
    cli_recording_settings settings;
    cli_child child;

    char program[KT_PATH_SIZE];
    cli_visit visit;       /* under --pid */
    char *visited_name[2]; /* which stands for the child's command then */
    cli_destination destination;
    kt_session session;
    cli_stack_service *stacks;    /* null with --no-stacks */
    int64_t started_ns, ended_ns; /* the program's */
    int64_t save_ns, chores_ns;   /* when each is next due */
    bool is_capturing;            /* a window is open or still to come */
    bool should_keep_save;
    cli_slowdowns slowdowns;
    cli_orphans orphans;
    bool is_launcher;        /* the program succeeded, and was not recorded itself */
    int64_t recorded_ns;     /* when the program or a recorded child was last seen to run */
    int64_t program_seen_ns; /* and one of CLI_PROGRAMS */
    bool has_announced_wait;
    cli_signal stop; /* the last request to end */
    int64_t stop_deadline_ns;
} cli_recording;

/* The names of kt_detail_level; ends with null. */
extern const char *const cli_detail_names[];

/* What the text of --trigger means; it may be null. */
kt_trigger cli_trigger_of(const char *text);

/* Checks the program and the output, and only then starts the program. A failure leaves nothing behind, and
 * has been reported. Returns the exit status. */
int cli_recording_start(cli_recording *recording);

/* Minds the program, its signals and the schedule until that time. False as soon as there is no more to record. */
bool cli_recording_wait(cli_recording *recording, int64_t until_ns);

/* Saves the trace, prints the summary or why there is none, and returns the exit status. */
int cli_recording_finish(cli_recording *recording);

/* Joins what has been recorded so far into the destination, unless there is nothing in it: then KT_NOT_READY. */
kt_status cli_recording_save(cli_recording *recording, bool even_if_empty, cli_joined *joined);

/* Prints the summary of a trace that has been saved, and where it is. */
void cli_report_trace(const cli_recording *recording, const char *path, const cli_joined *joined);

/* Prints the likely reasons that no GPU work was seen. */
void cli_explain_no_work(const cli_recording *recording, const cli_joined *joined);

#endif
