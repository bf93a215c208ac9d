#include "base/os/parallel.h"

#include "base/memory.h"
#include "base/os/format.h"
#include "base/os/system.h"
#include "base/os/thread.h"

typedef struct crew {
    kt_task *task;
    void *user;
    size_t count;

    kt_mutex lock;
    size_t next, failed;
    kt_status status;
    char error[1024];
} crew;

static void *work(void *user)
{
    crew *crew = user;
    kt_lock(&crew->lock);
    while (crew->status == KT_OK && crew->next < crew->count) {
        size_t index = crew->next++;
        kt_unlock(&crew->lock);
        kt_status status = crew->task(crew->user, index);
        kt_lock(&crew->lock);
        if (status != KT_OK && index < crew->failed) {
            crew->failed = index;
            crew->status = status;
            kt_format(crew->error, sizeof crew->error, "%s", kt_last_error());
        }
    }
    kt_unlock(&crew->lock);
    return NULL;
}

kt_status kt_in_parallel(size_t count, kt_task *task, void *user)
{
    crew crew = {.task = task, .user = user, .count = count, .failed = SIZE_MAX};
    size_t wanted = KT_MIN(count, kt_system_core_count());
    pthread_t *threads = wanted > 1 ? kt_allocate(NULL, wanted, sizeof *threads) : NULL;
    size_t started = 0;
    while (threads && started + 1 < wanted && pthread_create(&threads[started], NULL, work, &crew) == 0)
        started++;
    work(&crew);
    while (started)
        pthread_join(threads[--started], NULL);
    kt_free(NULL, threads);
    return crew.status == KT_OK ? KT_OK : kt_fail(crew.status, "%s", crew.error);
}
