/* The parts of an analysis that lead from a slow frame to its pass. analysis.h gives the conventions. */
#ifndef KT_ANALYSIS_GRAPHICS_H
#define KT_ANALYSIS_GRAPHICS_H

#include "analysis/results.h"

/* One frame */

typedef enum kt_activity {
    KT_ACTIVITY_COMPILATION,
    KT_ACTIVITY_UPLOAD,
    KT_ACTIVITY_COPY,
    KT_ACTIVITY_ALLOCATION,
    KT_ACTIVITY_WORK, /* on the GPU */
    KT_ACTIVITY_WAIT,
    KT_ACTIVITY_PRESENT,
    KT_ACTIVITY_CALL, /* of any other kind */
    KT_ACTIVITY_PROFILER,
    KT_ACTIVITY_HOST,
    KT_ACTIVITY_COUNT
} kt_activity;

const char *kt_activity_name(kt_activity activity);  /* a key, such as "gpu_work" */
const char *kt_activity_label(kt_activity activity); /* for people, such as "GPU work" */

/* The events of one name and kind in a frame. Times leave out what is nested in them. */
typedef struct kt_frame_part {
    const char *name;
    kt_event_kind kind; /* KT_EVENT_HOST_SCOPE for KT_UNMARKED_CODE */
    kt_activity activity;
    uint32_t device;           /* or KT_NONE */
    uint32_t frames_ago;       /* not 0 for the work of an earlier frame, which this one waited for */
    bool is_elsewhere;         /* a compilation on another thread */
    int64_t time_ns, usual_ns; /* the second is the mean of the frames that were not slow */
    int64_t blame_ns;          /* of the difference, what nothing else explains */
    int64_t count, bytes;
    kt_range longest;
    uint32_t detail; /* of that */
    kt_line source;  /* its file is null if there is none */
} kt_frame_part;

/* With frames in flight, a frame whose own work is long may return at once. */
static inline int64_t kt_frame_length_ns(const kt_frame_record *frame)
{
    return KT_MAX(frame->interval_ns, frame->gpu_busy_ns);
}

typedef struct kt_frame_account {
    kt_frame_record frame;
    int64_t usual_ns;
    const kt_frame_part
        *cause;           /* the first part of the activity that is most to blame; null if the frame is not slow */
    int64_t cause_ns;     /* the blame of all that activity's parts, and the next; at most the frame's length */
    int64_t preparing_ns; /* of host code that went with them */
    const char *summary;  /* of those, as a phrase; null with no cause */
    KT_LIST(kt_frame_part) parts; /* the most blame first, and then the most time */
} kt_frame_account;

typedef KT_LIST(kt_frame_account) kt_frame_accounts;

/* Passes and barriers */

/* The passes of one name on one target. Statistics are means over the runs that have them. */
typedef struct kt_pass_summary {
    const char *name, *target; /* the second may be null */
    uint32_t device;
    int64_t count, total_ns, sampled_count;
    double pixels, vertices, primitives, fragments;
    double overdraw;               /* fragments for each pixel */
    KT_LIST(const char *) shaders; /* in order of first use */
} kt_pass_summary;

/* The barriers of one sort before the operations of one name, or at the end of such a batch. */
typedef struct kt_barrier_summary {
    const char *effect, *operation;
    kt_event_kind kind; /* of the operation */
    uint32_t device;
    int64_t count, sampled_count;
    int64_t mean_ns, total_ns; /* of those sampled, and that times the count */
} kt_barrier_summary;

typedef struct kt_graphics {
    kt_frame_accounts slowest;            /* the slowest first */
    const kt_frame_account *chosen;       /* by the options; null if there is no such frame */
    KT_LIST(kt_pass_summary) passes;      /* the most time first */
    KT_LIST(kt_barrier_summary) barriers; /* likewise */
} kt_graphics;

#endif
