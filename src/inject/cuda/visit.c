#include "trace/visit.h"

#include "base/os/aside.h"
#include "base/os/format.h"
#include "base/os/library.h"
#include "inject/cuda/driver.h"
#include "inject/cuda/recorder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

/* The window opens last, so that CUPTI's start is no part of it. */
static kt_status begin_with_defaults(const char *folder)
{
    kt_session session;
    KT_TRY(kt_session_create(&session, folder));
    const char *home = kt_environment("HOME");
    kt_format(session.control->home, sizeof session.control->home, "%s", home ? home : "");
    session.control->has_windows = true;
    kt_status status = recorder_begin_visit(folder);
    if (status == KT_OK) {
        session.control->is_open = true;
        kt_stream_follow_session(recorder.stream);
    }
    kt_session_leave(&session);
    return status;
}

static bool has_session(const char *folder)
{
    kt_session session;
    bool has = kt_session_join(&session, folder);
    kt_session_leave(&session);
    return has;
}

bool kt_cuda_recorder_start(const char *folder, char *reason, size_t size)
{
    kt_status status = has_session(NULL)     ? kt_fail(KT_ERROR_UNSUPPORTED, "kerntime is recording it already")
                       : has_session(folder) ? recorder_begin_visit(folder)
                                             : begin_with_defaults(folder);
    kt_format(reason, size, "%s", status == KT_OK ? "" : kt_last_error());
    return status == KT_OK;
}

void kt_cuda_recorder_stop(void)
{
    recorder_end_visit();
}

typedef struct lease {
    char path[KT_PATH_SIZE];
    int flags; /* for flock */
} lease;

/* KT_NOT_READY while `record` holds it. */
static kt_status take_lease(void *user)
{
    const lease *lease = user;
    int descriptor = kt_open(lease->path, O_RDONLY, 0);
    if (descriptor < 0)
        return KT_OK;
    bool is_taken = flock(descriptor, LOCK_SH | lease->flags) == 0;
    kt_close(descriptor);
    return is_taken ? KT_OK : KT_NOT_READY;
}

/* It has not in a forked child either, where CUPTI would hang. */
static bool has_started_cuda(void)
{
    void *library = kt_library_loaded("libcuda.so.1");
    __typeof__(cuDeviceGet) *get = library ? (__typeof__(get))kt_library_function(library, "cuDeviceGet") : NULL;
    return get && get(&(CUdevice){0}, 0) == CUDA_SUCCESS;
}

static void refuse(const char *folder, const char *reason)
{
    char path[KT_PATH_SIZE];
    kt_format(path, sizeof path, "%s/" KT_REFUSAL_NAME, folder);
    (void)!symlink(reason, path);
}

void kt_cuda_recorder_serve(const char *folder)
{
    pthread_setname_np(pthread_self(), "kerntime-visit");
    lease lease = {.flags = LOCK_NB};
    kt_session session;
    kt_format(lease.path, sizeof lease.path, "%s/" KT_LEASE_NAME, folder);
    if (kt_run_aside(take_lease, &lease) != KT_NOT_READY || !kt_session_join(&session, folder))
        return;
    if (!has_started_cuda()) {
        refuse(folder, KT_NO_CUDA_REFUSAL);
    } else if (recorder_begin_visit(folder) != KT_OK) {
        refuse(folder, kt_last_error());
    } else {
        session.control->visit = KT_VISIT_STARTED;
        lease.flags = 0;
        (void)kt_run_aside(take_lease, &lease);
        recorder_end_visit();
        session.control->visit = KT_VISIT_ENDED;
    }
    kt_session_leave(&session);
}
