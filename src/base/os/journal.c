#include "base/os/journal.h"

#include "base/os/aside.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void hold(kt_journal *journal, int descriptor)
{
    struct stat about = {0};
    syscall(SYS_fstat, descriptor, &about);
    journal->descriptor = descriptor;
    journal->is_open = true;
    journal->device = about.st_dev;
    journal->inode = about.st_ino;
    if (S_ISREG(about.st_mode))
        flock(descriptor, LOCK_EX | LOCK_NB);
}

/* Always, unless the system gave the aside no table of its own. */
static bool is_still_held(const kt_journal *journal)
{
    struct stat about;
    return syscall(SYS_fstat, journal->descriptor, &about) == 0 && about.st_dev == journal->device &&
           about.st_ino == journal->inode;
}

static bool open_to_append(kt_journal *journal, const char *path)
{
    int descriptor = kt_open(path, O_WRONLY | O_APPEND, 0);
    if (descriptor >= 0)
        hold(journal, descriptor);
    return descriptor >= 0;
}

static void remember_path(kt_journal *journal, const char *path)
{
    if (!realpath(path, journal->path))
        journal->path[0] = '\0';
}

static kt_status append_first(kt_journal *journal, const char *path, const void *bytes, size_t size)
{
    kt_status status = kt_journal_append(journal, bytes, size);
    return status == KT_OK ? KT_OK : kt_fail(status, "cannot write %s: %s", path, kt_last_error());
}

kt_status kt_journal_create(kt_journal *journal, const char *path, const void *bytes, size_t size)
{
    kt_new_file file;
    KT_TRY(kt_new_file_open(&file, path, false));
    hold(journal, file.descriptor);
    kt_status status = append_first(journal, path, bytes, size);
    if (status == KT_OK)
        status = kt_new_file_publish(&file);
    if (status == KT_OK)
        remember_path(journal, path);
    else
        kt_new_file_discard(&file);
    journal->is_open = status == KT_OK;
    return status;
}

kt_status kt_journal_continue(kt_journal *journal, const char *path, const void *bytes, size_t size)
{
    if (!open_to_append(journal, path))
        return kt_fail_to("write", path);
    remember_path(journal, path);
    kt_status status = append_first(journal, path, bytes, size);
    if (status != KT_OK)
        kt_journal_close(journal);
    return status;
}

kt_status kt_journal_append(kt_journal *journal, const void *bytes, size_t size)
{
    int error = is_still_held(journal) || open_to_append(journal, journal->path) ? 0 : errno;
    for (size_t done = 0; done < size && !error;) {
        ssize_t written = syscall(SYS_write, journal->descriptor, (const char *)bytes + done, size - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            error = written ? errno : ENOSPC;
    }
    return error ? kt_fail(KT_ERROR_IO, "%s", strerror(error)) : KT_OK;
}

void kt_journal_close(kt_journal *journal)
{
    if (journal->is_open && is_still_held(journal)) {
        flock(journal->descriptor, LOCK_UN);
        kt_close(journal->descriptor);
    }
    journal->is_open = false;
}
