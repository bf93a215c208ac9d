/* What `kerntime record` shares with the processes that it records: a private folder, named by KERNTIME_SESSION, in
 * which each stream writes files of its own, and a control file there that all of them map. */
#ifndef KT_TRACE_SESSION_H
#define KT_TRACE_SESSION_H

#include "base/os/file.h"

#include <stdatomic.h>

#define KT_SESSION_VARIABLE "KERNTIME_SESSION"
#define KT_REDIRECT_VARIABLE "KERNTIME_REDIRECT" /* the APIs that the audit library is to hook, with commas between */
#define KT_OUTPUT_VARIABLE "KERNTIME_OUTPUT"

typedef enum kt_detail_level {
    KT_DETAIL_SUBMIT = 0,
    KT_DETAIL_PASS = 1,
    KT_DETAIL_DRAW = 2,
} kt_detail_level;

typedef enum kt_trigger {
    KT_TRIGGER_NONE = 0,
    KT_TRIGGER_SIGNAL = 1,
    KT_TRIGGER_API = 2,
    KT_TRIGGER_SCOPE = 3,
} kt_trigger;

typedef enum kt_alarm_state {
    KT_ALARM_OFF,
    KT_ALARM_SET,    /* by `record` */
    KT_ALARM_TAKEN,  /* by the first stream to see a slowdown, which describes it */
    KT_ALARM_RAISED, /* and has done so */
} kt_alarm_state;

/* For --trigger slow. */
typedef struct kt_alarm {
    _Atomic uint32_t has_beats, steady_kinds; /* as in kt_pace, of all streams */
    _Atomic uint32_t state;
    uint32_t process;
    double ratio; /* as in kt_slowdown */
    int64_t round_ns;
} kt_alarm;

/* A program may carry an older or newer copy of the library than `record`, so this only grows at the end, into a
 * file that is larger than it and zero there. Only atomic fields and the alarm change once the program has started. */
typedef struct kt_control {
    _Atomic uint32_t is_open; /* `record` opens and closes it: --delay, --duration, --sample, --trigger signal */
    uint32_t has_windows;     /* recording may be off at times, so streams say when it was on */
    uint32_t detail;          /* a kt_detail_level */
    uint32_t trigger;         /* a kt_trigger; with the last two streams record only while `triggers` is above 0, too */
    uint64_t ring_bytes;      /* for each stream; 0 keeps everything */
    uint32_t wants_counters;
    _Atomic int32_t triggers;    /* starts that no stop has matched yet, in any process */
    _Atomic uint32_t has_failed; /* a stream could not write its file */
    char trigger_scope[256];
    char home[1024]; /* of `record`, which must find the binaries whose paths begin with "~" */
    uint32_t keeps_arguments;
    uint32_t isolates;
    uint32_t omits_stacks, wants_operators;
    uint32_t keeps_shaders;
    _Atomic uint32_t visit; /* under --pid, a kt_visit_state */
    char cupti[1024];       /* there, the KERNTIME_CUPTI of `record` */
    uint32_t watches_pace;
    kt_alarm alarm;
    _Atomic uint32_t pause; /* under --pid, a kt_pause_state */
    uint32_t skips_idle_check;
    uint64_t finisher; /* the recorder's kt_finisher, for that pause */
} kt_control;

typedef struct kt_session {
    kt_control *control; /* null outside `record` */
    char folder[KT_PATH_SIZE];
} kt_session;

/* For `record`: makes the control file, all zeros, in a folder that it owns. */
kt_status kt_session_create(kt_session *session, const char *folder);

/* For a recorded process. A null folder is the environment's. False if there is none, or `record` has gone. */
bool kt_session_join(kt_session *session, const char *folder);

/* Changes to another session, or with null to one that is all zeros. The control keeps its address. */
kt_status kt_session_move(kt_session *session, const char *folder);
void kt_session_leave(kt_session *session);

#endif
