#include "cli/os/claim.h"

#include "base/os/format.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_at(int descriptor, const char *path)
{
    struct stat opened;
    struct stat named;
    return fstat(descriptor, &opened) == 0 && stat(path, &named) == 0 && opened.st_ino == named.st_ino;
}

static void name_lock(const char *path, char lock[KT_PATH_SIZE])
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    kt_format(lock, KT_PATH_SIZE, "%.*s.%.200s.lock", (int)(name - path), path, name);
}

bool cli_is_claimed(const char *path)
{
    char lock[KT_PATH_SIZE];
    name_lock(path, lock);
    return kt_is_being_written(lock);
}

kt_status cli_claim_file(cli_claim *claim, const char *path)
{
    char lock[KT_PATH_SIZE];
    name_lock(path, lock);
    int descriptor = open(lock, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (descriptor < 0)
        return kt_fail(KT_ERROR_IO, "cannot write %s: %s", path, strerror(errno));

    /* A file system with no locks grants every claim. A lock file that has just been removed had another holder. */
    if ((flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) || !is_at(descriptor, lock)) {
        close(descriptor);
        return kt_fail(KT_NOT_READY, "another recording is writing %s", path);
    }
    claim->descriptor = descriptor;
    memcpy(claim->path, lock, sizeof lock);
    return KT_OK;
}

void cli_release_claim(cli_claim *claim)
{
    if (claim->path[0]) {
        unlink(claim->path);
        close(claim->descriptor);
    }
    claim->path[0] = '\0';
}
