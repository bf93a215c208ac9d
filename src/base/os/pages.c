#include "base/os/pages.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)

/* A block of four huge pages or more is a mapping of its own. Any other is the C library's, which reuses freed ones. */
typedef struct block {
    _Alignas(max_align_t) size_t size; /* with this header */
} block;

static bool is_mapped(size_t size)
{
    return size >= 4 * HUGE_PAGE;
}

static void release(block *old)
{
    if (old && is_mapped(old->size))
        munmap(old, old->size);
    else
        free(old);
}

/* Linux aligns a mapping for huge pages if it is a whole number of them. */
static block *map(block *old, size_t size)
{
    bool was_mapped = old && is_mapped(old->size);
    block *made = was_mapped ? mremap(old, old->size, size, MREMAP_MAYMOVE)
                             : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (made == MAP_FAILED)
        return NULL;
    if (!was_mapped)
        madvise(made, size, MADV_HUGEPAGE);
    if (old && !was_mapped) {
        memcpy(made, old, old->size);
        free(old);
    }
    return made;
}

static void *reallocate(void *user, void *memory, size_t size)
{
    (void)user;
    block *old = memory ? (block *)memory - 1 : NULL;
    if (!size) {
        release(old);
        return NULL;
    }
    if (size > SIZE_MAX / 2)
        return NULL;
    size += sizeof *old;
    if (is_mapped(size) || (old && is_mapped(old->size)))
        size = (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    block *made = is_mapped(size) ? map(old, size) : realloc(old, size);
    if (!made)
        return NULL;
    made->size = size;
    return made + 1;
}

const kt_allocator kt_page_allocator = {reallocate, NULL};

size_t kt_page_block_size(const void *memory)
{
    return memory ? ((const block *)memory - 1)->size - sizeof(block) : 0;
}

void kt_keep_freed_pages(void)
{
    mallopt(M_MMAP_THRESHOLD, 8 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
}
