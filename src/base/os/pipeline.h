/* Two stages on two threads: the caller fills a ring of slots, and a helper takes each in turn. */
#ifndef KT_BASE_OS_PIPELINE_H
#define KT_BASE_OS_PIPELINE_H

#include "base/os/parallel.h"
#include "base/os/thread.h"

/* Set the first three fields, and zero the rest. */
typedef struct kt_pipeline {
    kt_task *take; /* gets the number of a slot; after a failure it is not called again */
    void *user;
    size_t slot_count;

    pthread_t helper;
    kt_mutex lock;
    pthread_cond_t has_changed;
    size_t passed_count, taken_count;
    bool is_closed;
    kt_status status;
    char error[1024];
} kt_pipeline;

kt_status kt_pipeline_start(kt_pipeline *pipeline);

/* The slot that is the caller's to fill. */
static inline size_t kt_pipeline_slot(const kt_pipeline *pipeline)
{
    return pipeline->passed_count % pipeline->slot_count;
}

/* Hands that slot over, and waits until the next is free. False if the helper has failed. */
bool kt_pipeline_pass(kt_pipeline *pipeline);

/* Waits until all that was passed is taken. The helper's failure gives the status and kt_last_error(). */
kt_status kt_pipeline_finish(kt_pipeline *pipeline);

#endif
