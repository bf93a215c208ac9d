#include "cli/os/files.h"

#include "base/os/format.h"
#include "base/os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

cli_file_facts cli_examine_file(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return (cli_file_facts){0};
    bool changes_user = (about.st_mode & S_ISUID) && about.st_uid != getuid();
    bool changes_group = (about.st_mode & S_ISGID) && about.st_gid != getgid();
    bool gains_capabilities = getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0;
    return (cli_file_facts){
        .exists = true,
        .is_regular = S_ISREG(about.st_mode),
        .is_executable = S_ISREG(about.st_mode) && access(path, X_OK) == 0,
        .raises_privileges = changes_user || changes_group || gains_capabilities,
        .size = about.st_size,
        .modified_ns = about.st_mtim.tv_sec * KT_SECOND + about.st_mtim.tv_nsec,
    };
}

bool cli_is_being_written(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    bool is_locked = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(descriptor);
    return is_locked;
}

kt_status cli_make_folders_above(const char *path)
{
    char folder[KT_PATH_SIZE];
    kt_format(folder, sizeof folder, "%s", path);
    for (char *slash = folder; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        int error = mkdir(folder, 0777) == 0 ? 0 : errno;
        if (error && !kt_is_folder(folder))
            return kt_fail(KT_ERROR_IO, "cannot write %s: %s: %s", path, folder,
                           strerror(error == EEXIST ? ENOTDIR : error));
    }
    return KT_OK;
}

kt_status cli_make_private_folder(const char *prefix, char folder[KT_PATH_SIZE])
{
    const char *temporaries = kt_environment("TMPDIR");
    char name[KT_PATH_SIZE];
    if (prefix)
        kt_format(name, sizeof name, "%sXXXXXX", prefix);
    else
        kt_format(name, sizeof name, "%s/kerntime-XXXXXX", temporaries ? temporaries : "/tmp");
    if (!mkdtemp(name) || !realpath(name, folder))
        return kt_fail(KT_ERROR_IO, "cannot make the folder %s: %s", name, strerror(errno));
    return KT_OK;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    (void)remove(path);
    return 0;
}

void cli_remove_folder(const char *folder)
{
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

kt_status cli_open_scratch_file(FILE **file)
{
    *file = tmpfile();
    if (!*file)
        return kt_fail(KT_ERROR_IO, "cannot make a temporary file: %s", strerror(errno));
    fcntl(fileno(*file), F_SETFD, FD_CLOEXEC);
    fcntl(fileno(*file), F_SETFL, O_APPEND);
    return KT_OK;
}

size_t cli_read_end(FILE *file, char *text, size_t size)
{
    struct stat about;
    off_t start = fstat(fileno(file), &about) == 0 ? KT_MAX(about.st_size - (off_t)size + 1, 0) : 0;
    ssize_t got = pread(fileno(file), text, size - 1, start);
    size_t length = (size_t)KT_MAX(got, 0);
    text[length] = '\0';
    return length;
}

bool cli_link_file(const char *path, const char *name)
{
    return linkat(AT_FDCWD, path, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

bool cli_link_symbolically(const char *target, const char *name)
{
    return symlink(target, name) == 0;
}

kt_status cli_find_self(char path[KT_PATH_SIZE])
{
    if (!realpath("/proc/self/exe", path))
        return kt_fail(KT_ERROR_IO, "cannot tell where kerntime is installed: /proc/self/exe: %s", strerror(errno));
    return KT_OK;
}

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
    return cli_is_being_written(lock);
}

kt_status cli_claim_file(cli_claim *claim, const char *path)
{
    char lock[KT_PATH_SIZE];
    name_lock(path, lock);
    int descriptor = open(lock, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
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
