#include "base/os/overflow.h"

#include "base/os/pages.h"
#include "base/os/spool.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A pass touches a few megabytes in this time. */
#define EVICTION_PERIOD_NS (4 * KT_MILLISECOND)

/* The pages of a shared mapping keep their content, and come back from the file when they are next touched. */
static void evict(void *user)
{
    kt_overflow *overflow = user;
    kt_lock(&overflow->lock);
    KT_EACH(file, &overflow->files)
        madvise(file->start, file->size, MADV_DONTNEED);
    kt_unlock(&overflow->lock);
}

/* The space is taken first, since a full disk would otherwise be a SIGBUS. */
static bool grow(kt_mapped_file *file, size_t size)
{
    if (size <= file->size)
        return true;
    if (size > INT64_MAX || posix_fallocate(file->descriptor, (off_t)file->size, (off_t)(size - file->size)) != 0)
        return false;
    void *start = file->start ? mremap(file->start, file->size, size, MREMAP_MAYMOVE)
                              : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor, 0);
    if (start == MAP_FAILED)
        return false;
    file->start = start;
    file->size = size;
    return true;
}

static void remove_file(kt_overflow *overflow, kt_mapped_file *file)
{
    if (file->start)
        munmap(file->start, file->size);
    close(file->descriptor);
    *file = overflow->files.items[--overflow->files.count];
}

static void *move_to_file(kt_overflow *overflow, void *memory, size_t size)
{
    kt_mapped_file made = {0};
    if (!kt_array_reserve(&overflow->files, overflow->files.count + 1) ||
        (!overflow->evictor.is_running && kt_worker_start(&overflow->evictor) != KT_OK) ||
        kt_make_nameless_file(&made.descriptor) != KT_OK)
        return NULL;
    kt_mapped_file *file = &overflow->files.items[overflow->files.count++];
    *file = made;
    size_t kept = KT_MIN(size, kt_page_block_size(memory));
    if (!grow(file, size) || pwrite(file->descriptor, memory, kept, 0) != (ssize_t)kept) {
        remove_file(overflow, file);
        return NULL;
    }
    kt_free(&kt_page_allocator, memory);
    return file->start;
}

static void *move_to_memory(kt_overflow *overflow, kt_mapped_file *file, size_t size)
{
    void *memory = size ? kt_reallocate(&kt_page_allocator, NULL, size) : NULL;
    if (memory)
        memcpy(memory, file->start, file->size);
    if (memory || !size)
        remove_file(overflow, file);
    return memory;
}

static void *resize(kt_overflow *overflow, void *memory, size_t size)
{
    KT_EACH(file, &overflow->files)
        if (file->start == memory)
            return size && grow(file, size) ? file->start : move_to_memory(overflow, file, size);
    void *moved = size > overflow->limit ? move_to_file(overflow, memory, size) : NULL;
    return moved ? moved : kt_page_allocator.reallocate(NULL, memory, size);
}

static void *reallocate(void *user, void *memory, size_t size)
{
    kt_overflow *overflow = user;
    kt_lock(&overflow->lock);
    void *resized = resize(overflow, memory, size);
    kt_unlock(&overflow->lock);
    return resized;
}

void kt_overflow_open(kt_overflow *overflow, size_t limit)
{
    *overflow =
        (kt_overflow){{reallocate, overflow}, limit, .evictor = {evict, overflow, .period_ns = EVICTION_PERIOD_NS}};
}

void kt_overflow_close(kt_overflow *overflow)
{
    kt_worker_stop(&overflow->evictor);
    kt_array_free(&overflow->files);
}
