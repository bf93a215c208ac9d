#include "base/os/file.h"

#include "base/os/aside.h"
#include "base/os/format.h"
#include "base/os/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

kt_status kt_fail_to(const char *verb, const char *path)
{
    return kt_fail(KT_ERROR_IO, "cannot %s %s: %s", verb, path, strerror(errno));
}

typedef struct reading {
    const char *path;
    size_t limit;
    kt_buffer *into;
} reading;

static kt_status read_up_to_limit(void *user)
{
    const reading *reading = user;
    int descriptor = kt_open(reading->path, O_RDONLY, 0);
    if (descriptor < 0)
        return kt_fail_to("read", reading->path);
    char block[8192];
    ssize_t size = 0;
    for (size_t left = reading->limit;
         left && (size = syscall(SYS_read, descriptor, block, KT_MIN(left, sizeof block))) > 0; left -= (size_t)size)
        kt_put_bytes(reading->into, block, (size_t)size);
    kt_status status = size < 0 ? kt_fail_to("read", reading->path) : kt_buffer_finish(reading->into);
    kt_close(descriptor);
    return status;
}

size_t kt_read_start(const char *path, char *text, size_t size)
{
    kt_buffer start = {0};
    size_t length = kt_run_aside(read_up_to_limit, &(reading){path, size - 1, &start}) == KT_OK ? start.size : 0;
    if (length)
        memcpy(text, start.bytes, length);
    text[length] = '\0';
    kt_buffer_free(&start);
    return length;
}

void kt_read_line(const char *path, char *text, size_t size)
{
    kt_read_start(path, text, size);
    text[strcspn(text, "\n")] = '\0';
}

kt_status kt_read_file(const char *path, size_t limit, kt_buffer *into)
{
    size_t earlier = into->size;
    KT_TRY(kt_run_aside(read_up_to_limit, &(reading){path, limit + 1, into}));
    if (into->size - earlier > limit)
        return kt_fail(KT_ERROR_LIMIT, "%s is larger than the limit of %zu bytes", path, limit);
    return KT_OK;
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

kt_status kt_rename_file(const char *path, const char *name)
{
    return rename(path, name) == 0 ? KT_OK
                                   : kt_fail(KT_ERROR_IO, "cannot rename %s to %s: %s", path, name, strerror(errno));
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
    if (extension && strcmp(extension, ".gz") == 0) {
        const char *inner = memrchr(path, '.', (size_t)(extension - path));
        extension = inner && !strchr(inner, '/') ? inner : extension;
    }
    if (!extension || strchr(extension, '/'))
        extension = path + strlen(path);
    kt_format(result, KT_PATH_SIZE, "%.*s.%s%s", (int)(extension - path), path, word, extension);
}

kt_status kt_lock_folder_of(const char *path, int64_t patience_ns, kt_folder_lock *lock)
{
    char folder[KT_PATH_SIZE];
    const char *slash = strrchr(path, '/');
    kt_format(folder, sizeof folder, "%.*s.", slash ? (int)(slash - path) + 1 : 0, path);
    lock->descriptor = kt_open(folder, O_RDONLY, 0);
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
        kt_close(lock->descriptor);
    }
    lock->descriptor = -1;
}

static bool is_listed(const char *name)
{
    const char *ending = strrchr(name, '.');
    return name[0] != '.' &&
           !(ending && (strcmp(ending, KT_OLD_ENDING) == 0 || strcmp(ending, KT_UNFINISHED_ENDING) == 0));
}

kt_status kt_list_folder(const char *folder, kt_status (*visit)(void *user, const char *path), void *user)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return kt_fail_to("list", folder);
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    kt_status status = KT_OK;
    for (int i = 0; i < count; i++) {
        char path[KT_PATH_SIZE];
        kt_format(path, sizeof path, "%s%s%s", folder, separator, entries[i]->d_name);
        if (status == KT_OK && is_listed(entries[i]->d_name))
            status = visit(user, path);
        free(entries[i]);
    }
    free(entries);
    return status;
}

bool kt_is_being_written(const char *path)
{
    int descriptor = kt_open(path, O_RDONLY | O_NONBLOCK, 0);
    if (descriptor < 0)
        return false;
    bool held = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    kt_close(descriptor);
    return held;
}

typedef struct sharing {
    const char *path;
    size_t size;
    bool create;
    void *memory; /* if it is set beforehand, the mapping to replace */
} sharing;

static kt_status share(void *user)
{
    sharing *sharing = user;
    int descriptor = kt_open(sharing->path, O_RDWR | (sharing->create ? O_CREAT | O_EXCL : 0), 0600);
    if (descriptor < 0)
        return kt_fail_to("open", sharing->path);
    /* Touching a page that the file lacks would raise SIGBUS, so its blocks are allocated first. */
    errno = sharing->create ? posix_fallocate(descriptor, 0, (off_t)sharing->size) : EINVAL;
    bool is_whole = kt_file_size(sharing->path) >= (int64_t)sharing->size;
    int flags = MAP_SHARED | (sharing->memory ? MAP_FIXED : 0);
    sharing->memory =
        is_whole ? mmap(sharing->memory, sharing->size, PROT_READ | PROT_WRITE, flags, descriptor, 0) : MAP_FAILED;
    kt_status status = sharing->memory == MAP_FAILED ? kt_fail_to("map", sharing->path) : KT_OK;
    kt_close(descriptor);
    return status;
}

void *kt_share_file(const char *path, size_t size, bool create)
{
    sharing sharing = {path, size, create, NULL};
    return kt_run_aside(share, &sharing) == KT_OK ? sharing.memory : NULL;
}

kt_status kt_reshare_file(void *memory, const char *path, size_t size)
{
    if (path)
        return kt_run_aside(share, &(sharing){path, size, false, memory});
    void *zeros = mmap(memory, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    return zeros == MAP_FAILED ? kt_fail_memory() : KT_OK;
}

void kt_unshare_file(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}
