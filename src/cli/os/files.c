#include "cli/os/files.h"

#include "base/os/format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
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

kt_status cli_make_private_folder(const char *prefix, char folder[KT_PATH_SIZE])
{
    char name[KT_PATH_SIZE];
    if (prefix)
        kt_format(name, sizeof name, "%sXXXXXX", prefix);
    else
        kt_format(name, sizeof name, "%s/kerntime-XXXXXX", kt_temporary_root());
    if (!mkdtemp(name) || !realpath(name, folder))
        return kt_fail(KT_ERROR_IO, "cannot make the folder %s: %s", name, strerror(errno));
    return KT_OK;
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

kt_status cli_find_self(char path[KT_PATH_SIZE])
{
    if (!realpath("/proc/self/exe", path))
        return kt_fail(KT_ERROR_IO, "cannot tell where kerntime is installed: /proc/self/exe: %s", strerror(errno));
    return KT_OK;
}
