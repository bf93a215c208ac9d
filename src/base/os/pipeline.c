/* A side that has to wait is woken only when half of the ring is ready for it, since waking costs both sides time. */
#include "base/os/pipeline.h"

#include "base/os/format.h"

static size_t backlog_of(const kt_pipeline *pipeline)
{
    return pipeline->passed_count - pipeline->taken_count;
}

static void *help(void *user)
{
    kt_pipeline *pipeline = user;
    kt_lock(&pipeline->lock);
    while (pipeline->status == KT_OK && (backlog_of(pipeline) || !pipeline->is_closed)) {
        if (!backlog_of(pipeline)) {
            pthread_cond_wait(&pipeline->has_changed, &pipeline->lock);
            continue;
        }
        size_t slot = pipeline->taken_count % pipeline->slot_count;
        kt_unlock(&pipeline->lock);
        kt_status status = pipeline->take(pipeline->user, slot);
        kt_lock(&pipeline->lock);
        pipeline->taken_count++;
        pipeline->status = status;
        if (status != KT_OK)
            kt_format(pipeline->error, sizeof pipeline->error, "%s", kt_last_error());
        if (status != KT_OK || backlog_of(pipeline) <= pipeline->slot_count / 2)
            pthread_cond_signal(&pipeline->has_changed);
    }
    kt_unlock(&pipeline->lock);
    return NULL;
}

kt_status kt_pipeline_start(kt_pipeline *pipeline)
{
    pipeline->has_changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    return kt_thread_start(&pipeline->helper, help, pipeline);
}

bool kt_pipeline_pass(kt_pipeline *pipeline)
{
    kt_lock(&pipeline->lock);
    pipeline->passed_count++;
    if (backlog_of(pipeline) >= pipeline->slot_count / 2)
        pthread_cond_signal(&pipeline->has_changed);
    while (pipeline->status == KT_OK && backlog_of(pipeline) >= pipeline->slot_count)
        pthread_cond_wait(&pipeline->has_changed, &pipeline->lock);
    bool is_good = pipeline->status == KT_OK;
    kt_unlock(&pipeline->lock);
    return is_good;
}

kt_status kt_pipeline_finish(kt_pipeline *pipeline)
{
    kt_lock(&pipeline->lock);
    pipeline->is_closed = true;
    pthread_cond_signal(&pipeline->has_changed);
    kt_unlock(&pipeline->lock);
    pthread_join(pipeline->helper, NULL);
    return pipeline->status == KT_OK ? KT_OK : kt_fail(pipeline->status, "%s", pipeline->error);
}
