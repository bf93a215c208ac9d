#include "inject/redirect/bindings.h"

#include "base/memory.h"
#include "base/os/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOVE_LIMIT 512
#define PIECE_SIZE 4096 /* every page size is a multiple */

/* Of an entry of /proc/self/pagemap. */
#define PAGE_IS_IN_USE (UINT64_C(3) << 62) /* present or swapped out */
#define PAGE_IS_THE_FILES (UINT64_C(1) << 61)

typedef struct dl_phdr_info object;

typedef struct redirection {
    const library *library;
    library_move moves[MOVE_LIMIT];
    size_t count;
    uintptr_t lowest, highest; /* of the functions that move */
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

/* The dynamic linker has made the whole pages of one segment read-only. */
static bool is_sealed(const object *object, uintptr_t page, uintptr_t page_size)
{
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        uintptr_t start = object->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_GNU_RELRO)
            return page >= (start & -page_size) && page < ((start + part->p_memsz) & -page_size);
    }
    return false;
}

static void replace(const object *object, kt_function *slot, library_move move)
{
    uintptr_t page_size = getauxval(AT_PAGESZ);
    uintptr_t page = (uintptr_t)slot & -page_size;
    bool must_unseal = is_sealed(object, page, page_size);
    if (must_unseal && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
        return;
    __atomic_compare_exchange_n(slot, &move.from, move.to, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    if (must_unseal)
        mprotect((void *)page, page_size, PROT_READ);
}

/* `words` are those of the piece, or a copy of them. Other threads may be writing to them. */
__attribute__((no_sanitize("address", "thread"))) static void
rebind_piece(const redirection *redirection, const object *object, uintptr_t piece, const uintptr_t *words)
{
    for (size_t i = 0; i < PIECE_SIZE / sizeof *words; i++) {
        uintptr_t word = words[i];
        if (word - redirection->lowest > redirection->highest - redirection->lowest)
            continue;
        for (const library_move *move = redirection->moves; move < redirection->moves + redirection->count; move++)
            if (word == (uintptr_t)move->from)
                replace(object, (kt_function *)piece + i, *move);
    }
}

/* Variables that start as zero can have guard pages among them. */
static void rebind_page(const redirection *redirection, const object *object, uintptr_t page, bool may_be_guard)
{
    uintptr_t copy[PIECE_SIZE / sizeof(uintptr_t)];
    for (uintptr_t piece = page; piece < page + getauxval(AT_PAGESZ); piece += PIECE_SIZE)
        if (!may_be_guard || kt_process_read(copy, piece, PIECE_SIZE))
            rebind_piece(redirection, object, piece, may_be_guard ? copy : (const uintptr_t *)piece);
}

/* CUDA's libraries have hundreds of megabytes here that nothing has written to, and those are passed over. */
static void rebind_segment(const redirection *redirection, const object *object, const ElfW(Phdr) * part)
{
    uintptr_t page_size = getauxval(AT_PAGESZ);
    uintptr_t start = object->dlpi_addr + part->p_vaddr;
    uint64_t states[256];
    for (uintptr_t page = start & -page_size, i = 0; page < start + part->p_memsz; page += page_size, i++) {
        if (i % KT_COUNT(states) == 0) {
            for (size_t j = 0; j < KT_COUNT(states); j++)
                states[j] = PAGE_IS_IN_USE; /* gVisor does not tell */
            (void)!pread(redirection->page_map, states, sizeof states, (off_t)(page / page_size * sizeof *states));
        }
        uint64_t state = states[i % KT_COUNT(states)];
        if (state & PAGE_IS_IN_USE && !(state & PAGE_IS_THE_FILES))
            rebind_page(redirection, object, page, page >= start + part->p_filesz);
    }
}

static int rebind(object *object, size_t size, void *user)
{
    (void)size;
    const redirection *redirection = user;
    if (bindings_holds(object, (uintptr_t)redirection->library->l_ld, PF_R) ||
        bindings_holds(object, (uintptr_t)rebind, PF_X))
        return 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && part->p_flags & PF_W)
            rebind_segment(redirection, object, part);
    return 0;
}

void bindings_redirect(void *handle, redirector *redirect)
{
    redirection redirection = {.lowest = UINTPTR_MAX};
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
    redirection.page_map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    dl_iterate_phdr(rebind, &redirection);
    if (redirection.page_map >= 0)
        close(redirection.page_map);
}
