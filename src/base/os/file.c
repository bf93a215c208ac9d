#include "base/os/file.h"

#include "base/os/format.h"
#include "base/os/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static kt_status fail_to(const char *verb, const char *path)
{
    return kt_fail(KT_ERROR_IO, "cannot %s %s: %s", verb, path, strerror(errno));
}

size_t kt_read_start(const char *path, char *text, size_t size)
{
    FILE *file = fopen(path, "rbe");
    size_t length = file ? fread(text, 1, size - 1, file) : 0;
    text[length] = '\0';
    if (file)
        (void)fclose(file);
    return length;
}

void kt_read_line(const char *path, char *text, size_t size)
{
    kt_read_start(path, text, size);
    text[strcspn(text, "\n")] = '\0';
}

kt_status kt_read_file(const char *path, size_t limit, kt_buffer *into)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail_to("read", path);
    char block[8192];
    size_t total = 0;
    for (size_t size; total <= limit && (size = fread(block, 1, sizeof block, file)) > 0; total += size)
        kt_put_bytes(into, block, size);
    kt_status status = ferror(file) ? fail_to("read", path) : kt_buffer_finish(into);
    (void)fclose(file);
    return total > limit ? kt_fail(KT_ERROR_LIMIT, "%s is larger than the limit of %zu bytes", path, limit) : status;
}

int64_t kt_file_size(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode) ? about.st_size : -1;
}

bool kt_is_folder(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

bool kt_is_same_file(const char *path, const char *other)
{
    struct stat one;
    struct stat two;
    return stat(path, &one) == 0 && stat(other, &two) == 0 && one.st_dev == two.st_dev && one.st_ino == two.st_ino;
}

void kt_remove_file(const char *path)
{
    unlink(path);
}

kt_status kt_make_folders_for(const char *path, bool are_private)
{
    char folder[KT_PATH_SIZE];
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        kt_format(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        int error = mkdir(folder, are_private ? 0700 : 0777) == 0 ? 0 : errno;
        if (error && !kt_is_folder(folder))
            return kt_fail(KT_ERROR_IO, "cannot write %s: %s: %s", path, folder,
                           strerror(error == EEXIST ? ENOTDIR : error));
    }
    return KT_OK;
}

void kt_insert_word(const char *path, const char *word, char result[KT_PATH_SIZE])
{
    const char *extension = strrchr(path, '.');
    if (!extension || strchr(extension, '/'))
        extension = path + strlen(path);
    kt_format(result, KT_PATH_SIZE, "%.*s.%s%s", (int)(extension - path), path, word, extension);
}

kt_status kt_lock_folder_of(const char *path, int64_t patience_ns, kt_folder_lock *lock)
{
    char folder[KT_PATH_SIZE];
    const char *slash = strrchr(path, '/');
    kt_format(folder, sizeof folder, "%.*s.", slash ? (int)(slash - path) + 1 : 0, path);
    lock->descriptor = open(folder, O_RDONLY | O_CLOEXEC);
    int64_t deadline_ns = kt_now_ns() + patience_ns;
    while (lock->descriptor >= 0 && flock(lock->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        if (kt_now_ns() > deadline_ns) {
            kt_unlock_folder(lock);
            return kt_fail(KT_ERROR_IO, "another process keeps the folder of %s locked", path);
        }
        usleep(1000);
    }
    return KT_OK;
}

void kt_unlock_folder(kt_folder_lock *lock)
{
    if (lock->descriptor >= 0) {
        flock(lock->descriptor, LOCK_UN);
        close(lock->descriptor);
    }
    lock->descriptor = -1;
}

kt_status kt_list_folder(const char *folder, kt_status (*visit)(void *user, const char *path), void *user)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return fail_to("list", folder);
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    kt_status status = KT_OK;
    for (int i = 0; i < count; i++) {
        char path[KT_PATH_SIZE];
        kt_format(path, sizeof path, "%s%s%s", folder, separator, entries[i]->d_name);
        if (status == KT_OK && entries[i]->d_name[0] != '.')
            status = visit(user, path);
        free(entries[i]);
    }
    free(entries);
    return status;
}

/* The descriptor that a name such as /dev/stdout stands for, or -1. */
static int descriptor_named(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < KT_COUNT(folders); i++) {
        const char *digits = strncmp(path, folders[i], strlen(folders[i])) == 0 ? path + strlen(folders[i]) : "";
        if (digits[0] && !digits[strspn(digits, "0123456789")])
            return (int)KT_MIN(strtol(digits, NULL, 10), INT32_MAX);
    }
    return strcmp(path, "/dev/stdout") == 0 ? STDOUT_FILENO : strcmp(path, "/dev/stderr") == 0 ? STDERR_FILENO : -1;
}

/* Opens a new file beside `path`, or `path` itself where a rename would destroy a device, a pipe or a shell's log.
 * Fills in the file's real path, and its temporary one or "". Returns the descriptor, or -1 with errno set. */
static int open_beside(const char *path, char *real, char *temporary)
{
    temporary[0] = '\0';
    if (!realpath(path, real) && kt_format(real, KT_PATH_SIZE, "%s", path) >= KT_PATH_SIZE) {
        errno = ENAMETOOLONG;
        return -1;
    }
    struct stat about;
    bool exists = stat(path, &about) == 0;
    if (exists && !S_ISREG(about.st_mode))
        return open(path, O_WRONLY | O_CLOEXEC);
    if (exists && descriptor_named(path) >= 0)
        return fcntl(descriptor_named(path), F_DUPFD_CLOEXEC, 0);
    if (!path[0] || (exists && access(path, W_OK) != 0))
        return -1;
    const char *slash = strrchr(real, '/');
    kt_format(temporary, KT_PATH_SIZE, "%.*s.kerntime-%016" PRIx64, slash ? (int)(slash - real) + 1 : 0, real,
              kt_system_random());
    return open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? about.st_mode & 0777 : 0666);
}

kt_status kt_output_open(kt_output *output, const char *path)
{
    output->buffer = (kt_buffer){0};
    int descriptor = open_beside(path, output->path, output->temporary);
    if (descriptor < 0)
        return fail_to("write", path);
    struct stat about;
    bool is_known = stat(output->path, &about) == 0 || fstat(descriptor, &about) == 0;
    output->mode = is_known ? about.st_mode & 0777 : 0600;
    if (output->temporary[0])
        fchmod(descriptor, output->mode & 0700);
    output->buffer.file = fdopen(descriptor, "wb");
    if (output->buffer.file)
        return KT_OK;
    close(descriptor);
    unlink(output->temporary);
    return kt_fail_memory();
}

kt_status kt_output_close(kt_output *output, kt_status status)
{
    if (!output->buffer.file)
        return status;
    if (output->buffer.error || (status == KT_OK && kt_buffer_finish(&output->buffer) != KT_OK)) {
        errno = output->buffer.error;
        status = fail_to("write", output->path);
    }
    if (fclose(output->buffer.file) != 0 && status == KT_OK)
        status = fail_to("write", output->path);
    if (output->temporary[0] && status == KT_OK)
        chmod(output->temporary, output->mode); /* some file systems have no modes */
    if (output->temporary[0] && status == KT_OK && rename(output->temporary, output->path) != 0)
        status = fail_to("write", output->path);
    if (output->temporary[0] && status != KT_OK)
        unlink(output->temporary);
    kt_buffer_free(&output->buffer);
    return status;
}

bool kt_is_being_written(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    bool held = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(descriptor);
    return held;
}

/* Holding the folder makes the check and the rename one step for writers that start together. */
static kt_status claim(const char *temporary, const char *path)
{
    kt_folder_lock lock;
    kt_lock_folder_of(path, 100 * KT_MILLISECOND, &lock); /* without it, the race is only narrow */
    kt_status status = kt_is_being_written(path)      ? KT_NOT_READY
                       : rename(temporary, path) == 0 ? KT_OK
                                                      : fail_to("write", path);
    kt_unlock_folder(&lock);
    return status;
}

kt_status kt_journal_create(kt_journal *journal, const char *path, const void *bytes, size_t size)
{
    char real[KT_PATH_SIZE];
    char temporary[KT_PATH_SIZE];
    journal->descriptor = open_beside(path, real, temporary);
    journal->is_open = journal->descriptor >= 0;
    if (!journal->is_open)
        return fail_to("write", path);
    kt_status status = kt_journal_append(journal, bytes, size);
    if (status != KT_OK)
        kt_set_error("cannot write %s: %s", path, kt_last_error());
    if (status == KT_OK && temporary[0]) {
        flock(journal->descriptor, LOCK_EX | LOCK_NB);
        status = claim(temporary, real);
    }
    if (status != KT_OK) {
        unlink(temporary);
        kt_journal_close(journal);
    }
    return status;
}

kt_status kt_journal_append(kt_journal *journal, const void *bytes, size_t size)
{
    sigset_t fatal;
    sigset_t previous;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &previous);
    int error = 0;
    for (size_t done = 0; done < size && !error;) {
        ssize_t written = write(journal->descriptor, (const char *)bytes + done, size - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            error = written ? errno : ENOSPC;
    }
    if (error == EPIPE || error == EFBIG)
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error ? kt_fail(KT_ERROR_IO, "%s", strerror(error)) : KT_OK;
}

void kt_journal_close(kt_journal *journal)
{
    if (journal->is_open) {
        flock(journal->descriptor, LOCK_UN); /* a forked child may keep the descriptor for long after */
        close(journal->descriptor);
    }
    journal->is_open = false;
}

void *kt_share_file(const char *path, size_t size, bool create)
{
    int descriptor = open(path, O_RDWR | O_CLOEXEC | (create ? O_CREAT | O_EXCL : 0), 0600);
    if (descriptor < 0) {
        fail_to("open", path);
        return NULL;
    }
    /* Touching a page that the file lacks would raise SIGBUS, so its blocks are allocated first. */
    struct stat about;
    errno = create ? posix_fallocate(descriptor, 0, (off_t)size) : EINVAL;
    bool is_whole = fstat(descriptor, &about) == 0 && (size_t)about.st_size >= size;
    void *memory = is_whole ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0) : MAP_FAILED;
    if (memory == MAP_FAILED)
        fail_to("map", path);
    close(descriptor);
    return memory == MAP_FAILED ? NULL : memory;
}

void kt_unshare_file(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}
