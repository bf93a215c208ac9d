/* The one suite that every back end passes. A back end's test supplies a rig, which drives it through its public
 * calls on a real driver, and returns run_conformance(&rig) from main. Rig functions may use cmocka's assertions,
 * except those that the suite calls from its own threads: start, begin, work and end. */
#ifndef KT_TESTS_SUPPORT_CONFORMANCE_H
#define KT_TESTS_SUPPORT_CONFORMANCE_H

#include <kerntime/kerntime.h>

#define RIG_LANES 2

/* A lane is a command buffer, an encoder, a stream or a command queue. */
typedef struct rig {
    const char *api;       /* as the trace names it */
    unsigned lane_count;   /* RIG_LANES, or 1 where there can be no more, as with one GL context */
    bool has_threads;      /* each lane can be recorded on a thread of its own, between start and submit */
    bool runs_as_recorded; /* work reaches the GPU without waiting for submit */

    /* Creates and destroys the back end; the driver's device lives on between tests. */
    kt_status (*attach)(kt_profiler *profiler);
    void (*detach)(void);

    void (*start)(unsigned lane);
    kt_scope (*begin)(unsigned lane, const char *label);
    kt_scope (*begin_in)(unsigned lane, kt_scope parent, const char *label);
    /* Real GPU work. An amount of 1 is tiny, and from 100 up the time is well above the timer's resolution. */
    void (*work)(unsigned lane, unsigned amount);
    void (*end)(unsigned lane, kt_scope scope);
    /* Resolves if the API needs it, and submits. Up to 16 submits of a lane may come between two waits. */
    void (*submit)(unsigned lane);
    /* Returns when the GPU has finished all that was submitted, and the driver has had its chance to say so. */
    void (*wait)(void);

    /* Optional: how many errors the driver's validation has reported so far. */
    unsigned (*error_count)(void);
} rig;

/* Returns main's exit status. */
int run_conformance(const rig *rig);

#endif
