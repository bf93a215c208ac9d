#include "trace/session.h"

#include "base/os/format.h"
#include "base/os/process.h"

#define CONTROL_NAME ".control"
#define CONTROL_FILE_SIZE 4096

_Static_assert(sizeof(kt_control) <= CONTROL_FILE_SIZE, "the control file's size is fixed");

static bool share_control(kt_session *session, const char *folder, bool create)
{
    char path[KT_PATH_SIZE];
    kt_format(session->folder, sizeof session->folder, "%s", folder);
    kt_format(path, sizeof path, "%s/" CONTROL_NAME, folder);
    session->control = kt_share_file(path, CONTROL_FILE_SIZE, create);
    return session->control;
}

kt_status kt_session_create(kt_session *session, const char *folder)
{
    return share_control(session, folder, true) ? KT_OK : KT_ERROR_IO;
}

bool kt_session_join(kt_session *session, const char *folder)
{
    folder = folder ? folder : kt_environment(KT_SESSION_VARIABLE);
    session->control = NULL;
    return folder && share_control(session, folder, false);
}

kt_status kt_session_move(kt_session *session, const char *folder)
{
    char path[KT_PATH_SIZE];
    kt_format(session->folder, sizeof session->folder, "%s", folder ? folder : "");
    kt_format(path, sizeof path, "%s/" CONTROL_NAME, session->folder);
    return kt_reshare_file(session->control, folder ? path : NULL, CONTROL_FILE_SIZE);
}

void kt_session_leave(kt_session *session)
{
    kt_unshare_file(session->control, CONTROL_FILE_SIZE);
    session->control = NULL;
}
