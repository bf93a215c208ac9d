#include "inject/cuda/lease.h"

#include "base/os/aside.h"
#include "base/os/file.h"
#include "base/os/format.h"
#include "trace/visit.h"

#include <fcntl.h>
#include <sys/file.h>

typedef struct attempt {
    const char *folder;
    int flags; /* for flock */
} attempt;

/* KT_NOT_READY while `record` holds it. */
static kt_status take(void *user)
{
    const attempt *attempt = user;
    char path[KT_PATH_SIZE];
    kt_format(path, sizeof path, "%s/" KT_LEASE_NAME, attempt->folder);
    int descriptor = kt_open(path, O_RDONLY, 0);
    if (descriptor < 0)
        return KT_OK;
    bool is_taken = flock(descriptor, LOCK_SH | attempt->flags) == 0;
    kt_close(descriptor);
    return is_taken ? KT_OK : KT_NOT_READY;
}

bool lease_is_held(const char *folder)
{
    return kt_run_aside(take, &(attempt){folder, LOCK_NB}) == KT_NOT_READY;
}

void lease_wait(const char *folder)
{
    (void)kt_run_aside(take, &(attempt){folder, 0});
}
