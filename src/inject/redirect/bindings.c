#include "inject/redirect/bindings.h"

#include "base/memory.h"
#include "base/os/aside.h"
#include "base/os/mappings.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MOVE_LIMIT 512
#define PAGES_AT_ONCE 256

/* Of an entry of /proc/self/pagemap. */
#define PAGE_IS_IN_USE (UINT64_C(3) << 62) /* present or swapped out */
#define PAGE_IS_THE_FILES (UINT64_C(1) << 61)

typedef struct dl_phdr_info object;

typedef struct redirection {
    const library *library;
    library_move moves[MOVE_LIMIT];
    size_t count;
    uintptr_t lowest, highest; /* of the functions that move */

    uintptr_t page_size;
    KT_ARRAY(kt_mapping) mappings; /* that can be read */
    int page_map;
} redirection;

bool bindings_holds(const object *object, uintptr_t address, unsigned flags)
{
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && part->p_flags & flags &&
            address - (object->dlpi_addr + part->p_vaddr) < part->p_memsz)
            return true;
    return false;
}

/* The dynamic linker makes its tables read-only once they are filled, and a program may do so with its own. */
static void replace(kt_function *slot, library_move move, uintptr_t page_size, int protection)
{
    void *page = (void *)((uintptr_t)slot & -page_size);
    bool is_sealed = !(protection & PROT_WRITE);
    if (is_sealed && mprotect(page, page_size, protection | PROT_WRITE) != 0)
        return;
    __atomic_compare_exchange_n(slot, &move.from, move.to, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    if (is_sealed)
        mprotect(page, page_size, protection);
}

/* Other threads may be writing to it. */
__attribute__((no_sanitize("address", "thread"))) static void rebind_page(const redirection *redirection,
                                                                          uintptr_t page, int protection)
{
    for (kt_function *slot = (kt_function *)page; (uintptr_t)slot < page + redirection->page_size; slot++) {
        kt_function found = *slot;
        if ((uintptr_t)found - redirection->lowest > redirection->highest - redirection->lowest)
            continue;
        for (const library_move *move = redirection->moves; move < redirection->moves + redirection->count; move++)
            if (found == move->from)
                replace(slot, *move, redirection->page_size, protection);
    }
}

/* CUDA's libraries have hundreds of megabytes of data that nothing has written to, and those are passed over. */
static void rebind_pages(const redirection *redirection, uintptr_t start, uintptr_t end, int protection)
{
    uintptr_t page_size = redirection->page_size;
    uint64_t states[PAGES_AT_ONCE];
    for (uintptr_t page = start & -page_size, i = 0; page < end; page += page_size, i = (i + 1) % PAGES_AT_ONCE) {
        if (i == 0) {
            for (size_t j = 0; j < PAGES_AT_ONCE; j++)
                states[j] = PAGE_IS_IN_USE; /* gVisor does not tell */
            syscall(SYS_pread64, redirection->page_map, states, sizeof states, page / page_size * sizeof *states);
        }
        if (states[i] & PAGE_IS_IN_USE && !(states[i] & PAGE_IS_THE_FILES))
            rebind_page(redirection, page, protection);
    }
}

static void list_mappings(redirection *redirection)
{
    kt_buffer text = {0};
    kt_mapping mapping;
    for (const char *cursor = kt_read_mappings(&text); kt_next_mapping(&cursor, &mapping);)
        if (mapping.protection & PROT_READ && !kt_array_push(&redirection->mappings, mapping))
            break;
    kt_buffer_free(&text);
}

static int rebind_object(object *object, size_t size, void *user)
{
    (void)size;
    redirection *redirection = user;
    if (!redirection->mappings.count)
        list_mappings(redirection); /* only now, since no library comes or goes during the walk */
    if (bindings_holds(object, (uintptr_t)redirection->library->l_ld, PF_R) ||
        bindings_holds(object, (uintptr_t)rebind_object, PF_X))
        return 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_W))
            continue;
        uintptr_t start = object->dlpi_addr + part->p_vaddr;
        uintptr_t end = start + part->p_memsz;
        for (size_t i = kt_array_seek(&redirection->mappings, end, (int64_t)start + 1);
             i < redirection->mappings.count && redirection->mappings.items[i].start < end; i++) {
            const kt_mapping *mapping = &redirection->mappings.items[i];
            rebind_pages(redirection, KT_MAX(start, mapping->start), KT_MIN(end, mapping->end), mapping->protection);
        }
    }
    return 0;
}

static kt_status rebind_all(void *user)
{
    redirection *redirection = user;
    redirection->page_map = kt_open("/proc/self/pagemap", O_RDONLY, 0);
    dl_iterate_phdr(rebind_object, redirection);
    if (redirection->page_map >= 0)
        kt_close(redirection->page_map);
    kt_array_free(&redirection->mappings);
    return KT_OK;
}

void bindings_redirect(void *handle, redirector *redirect)
{
    redirection redirection = {.lowest = UINTPTR_MAX, .page_size = getauxval(AT_PAGESZ)};
    if (dlinfo(handle, RTLD_DI_LINKMAP, &redirection.library) != 0)
        return;
    redirection.count = library_list_moves(redirection.library, redirect, redirection.moves, MOVE_LIMIT);
    if (!redirection.count)
        return;
    for (size_t i = 0; i < redirection.count; i++) {
        redirection.lowest = KT_MIN(redirection.lowest, (uintptr_t)redirection.moves[i].from);
        redirection.highest = KT_MAX(redirection.highest, (uintptr_t)redirection.moves[i].from);
    }
    library_redirect(redirection.library, redirect);
    kt_library_loaded(redirection.library->l_name); /* waits for a library that another thread is binding */
    kt_run_aside(rebind_all, &redirection);
}
