#include "trace/visit.h"

#include "base/os/format.h"
#include "inject/cuda/driver.h"
#include "inject/cuda/lease.h"
#include "inject/cuda/recorder.h"

#include <pthread.h>
#include <unistd.h>

/* The window opens last, so that CUPTI's start is no part of it. */
static kt_status begin_with_defaults(const char *folder)
{
    kt_session session;
    KT_TRY(kt_session_create(&session, folder));
    const char *home = kt_environment("HOME");
    kt_format(session.control->home, sizeof session.control->home, "%s", home ? home : "");
    session.control->has_windows = true;
    kt_status status = recorder_begin_visit(folder, NULL);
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
                       : has_session(folder) ? recorder_begin_visit(folder, NULL)
                                             : begin_with_defaults(folder);
    kt_format(reason, size, "%s", status == KT_OK ? "" : kt_last_error());
    return status == KT_OK;
}

void kt_cuda_recorder_stop(void)
{
    recorder_end_visit();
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
    kt_session session;
    if (!lease_is_held(folder) || !kt_session_join(&session, folder))
        return;
    if (!driver_has_started()) {
        refuse(folder, KT_NO_CUDA_REFUSAL);
    } else if (recorder_begin_visit(folder, &session) != KT_OK) {
        refuse(folder, kt_last_error());
    } else {
        session.control->visit = KT_VISIT_STARTED;
        lease_wait(folder);
        recorder_end_visit();
        session.control->visit = KT_VISIT_ENDED;
    }
    kt_session_leave(&session);
}
