/* Files that appear whole or not at all. */
#include "base/os/aside.h"
#include "base/os/file.h"
#include "base/os/format.h"
#include "base/os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWN_DESCRIPTORS "/proc/thread-self/fd"
#define MOST_LINKS 40 /* as in the kernel */

int kt_descriptor_named(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < KT_COUNT(folders); i++) {
        const char *digits = strncmp(path, folders[i], strlen(folders[i])) == 0 ? path + strlen(folders[i]) : "";
        if (digits[0] && !digits[strspn(digits, "0123456789")])
            return (int)KT_MIN(strtol(digits, NULL, 10), INT32_MAX);
    }
    return strcmp(path, "/dev/stdout") == 0 ? STDOUT_FILENO : strcmp(path, "/dev/stderr") == 0 ? STDERR_FILENO : -1;
}

bool kt_is_written_in_place(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && (!S_ISREG(about.st_mode) || kt_descriptor_named(path) >= 0);
}

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

kt_status kt_follow_links(const char *path, char real[KT_PATH_SIZE])
{
    size_t length = kt_format(real, KT_PATH_SIZE, "%s", path);
    for (int links = 0; length < KT_PATH_SIZE && links < MOST_LINKS; links++) {
        char target[KT_PATH_SIZE];
        ssize_t size = readlink(real, target, sizeof target);
        if (size < 0)
            return KT_OK;
        size_t kept = target[0] == '/' ? 0 : (size_t)folder_length(real);
        length = kept + kt_format(real + kept, KT_PATH_SIZE - kept, "%.*s", (int)size, target);
    }
    errno = length < KT_PATH_SIZE ? ELOOP : ENAMETOOLONG;
    return kt_fail_to("write", path);
}

void kt_name_unfinished(const char *path, char name[KT_PATH_SIZE])
{
    int length = folder_length(path);
    kt_format(name, KT_PATH_SIZE, "%.*s%.200s.%08" PRIx32 KT_UNFINISHED_ENDING, length, path, path + length,
              (uint32_t)kt_system_random());
}

kt_status kt_new_file_open(kt_new_file *file, const char *path, bool is_private)
{
    KT_TRY(kt_follow_links(path, file->path));
    struct stat about;
    bool exists = stat(file->path, &about) == 0;
    if (!path[0] || (exists && access(file->path, W_OK) != 0))
        return kt_fail_to("write", path);
    char folder[KT_PATH_SIZE];
    kt_format(folder, sizeof folder, "%.*s.", folder_length(file->path), file->path);
    kt_name_unfinished(file->path, file->temporary);
    unsigned mode = exists ? about.st_mode & 0777 : 0666;
    file->descriptor = access(OWN_DESCRIPTORS, F_OK) == 0 ? kt_open(folder, O_WRONLY | O_TMPFILE, mode) : -1;
    file->has_name = file->descriptor < 0;
    if (file->has_name)
        file->descriptor = kt_open(file->temporary, O_WRONLY | O_CREAT | O_EXCL, mode);
    if (file->descriptor < 0)
        return kt_fail_to("write", path);
    file->mode = exists || fstat(file->descriptor, &about) == 0 ? about.st_mode & 0777 : 0600;
    if (is_private)
        fchmod(file->descriptor, file->mode & 0700);
    return KT_OK;
}

static bool give_name(const kt_new_file *file, const char *name)
{
    char own[64];
    kt_format(own, sizeof own, OWN_DESCRIPTORS "/%d", file->descriptor);
    return linkat(AT_FDCWD, own, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

kt_status kt_new_file_publish(kt_new_file *file)
{
    fchmod(file->descriptor, file->mode); /* some file systems have no modes */
    if (!file->has_name && give_name(file, file->path))
        return KT_OK;
    file->has_name = file->has_name || give_name(file, file->temporary); /* only a rename replaces a file */
    return file->has_name && rename(file->temporary, file->path) == 0 ? KT_OK : kt_fail_to("write", file->path);
}

void kt_new_file_discard(kt_new_file *file)
{
    if (file->has_name)
        unlink(file->temporary);
    kt_close(file->descriptor);
}

static int open_in_place(const char *path)
{
    return kt_file_size(path) < 0 ? open(path, O_WRONLY | O_CLOEXEC)
                                  : fcntl(kt_descriptor_named(path), F_DUPFD_CLOEXEC, 0);
}

kt_status kt_output_open(kt_output *output, const char *path)
{
    *output = (kt_output){.is_in_place = kt_is_written_in_place(path)};
    if (output->is_in_place)
        kt_format(output->file.path, sizeof output->file.path, "%s", path);
    else
        KT_TRY(kt_new_file_open(&output->file, path, true));
    /* Closing may be what tells of a failed write, and comes before the file is put in place. */
    int descriptor = output->is_in_place ? open_in_place(path) : fcntl(output->file.descriptor, F_DUPFD_CLOEXEC, 0);
    output->buffer.file = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (output->buffer.file)
        return KT_OK;
    kt_status status = kt_fail_to("write", path);
    kt_close(descriptor);
    if (!output->is_in_place)
        kt_new_file_discard(&output->file);
    return status;
}

kt_status kt_output_close(kt_output *output, kt_status status)
{
    if (!output->buffer.file)
        return status;
    const char *path = output->file.path;
    if (output->buffer.error || (status == KT_OK && kt_buffer_finish(&output->buffer) != KT_OK)) {
        errno = output->buffer.error;
        status = kt_fail_to("write", path);
    }
    if (fclose(output->buffer.file) != 0 && status == KT_OK)
        status = kt_fail_to("write", path);
    kt_buffer_free(&output->buffer);
    if (output->is_in_place)
        return status;
    if (status == KT_OK && output->kept[0])
        status = kt_rename_file(path, output->kept);
    if (status == KT_OK)
        status = kt_new_file_publish(&output->file);
    kt_new_file_discard(&output->file);
    return status;
}
