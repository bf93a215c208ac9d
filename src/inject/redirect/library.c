#include "inject/redirect/library.h"

#include "base/memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#define SEGMENT_LIMIT 32

typedef ElfW(Phdr) segment;
typedef ElfW(Sym) symbol;

typedef struct segments {
    segment items[SEGMENT_LIMIT];
    size_t count;
} segments;

typedef struct symbols {
    symbol *items;
    size_t count;
} symbols;

bool library_is(const library *library, const char *stem)
{
    const char *name = strrchr(library->l_name, '/') + 1;
    size_t length = strlen(stem);
    return strncmp(name, stem, length) == 0 && (name[length] == '.' || name[length] == '-');
}

/* From the file, since only that says where the headers are mapped, if they are. */
static segments segments_of(const library *library)
{
    segments found = {.count = 0};
    int file = open(library->l_name, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return found;
    ElfW(Ehdr) header;
    if (read(file, &header, sizeof header) == sizeof header) {
        ssize_t size = pread(file, found.items, sizeof found.items, (off_t)header.e_phoff);
        found.count = KT_MIN(header.e_phnum, (size_t)KT_MAX(size, 0) / sizeof(segment));
    }
    close(file);
    return found;
}

uintptr_t library_value(const library *library, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The dynamic linker turns these from offsets into addresses only where the section is writable. */
void *library_table(const library *library, ElfW(Sxword) tag)
{
    uintptr_t value = library_value(library, tag);
    return (void *)(value && value < library->l_addr ? library->l_addr + value : value);
}

/* Only a hash table tells how many there are: GNU's by where its last chain ends. */
static size_t count_symbols(const library *library)
{
    const uint32_t *table = library_table(library, DT_GNU_HASH);
    if (!table) {
        table = library_table(library, DT_HASH);
        return table ? table[1] : 0;
    }
    uint32_t bucket_count = table[0];
    uint32_t first_hashed = table[1];
    const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)&table[4] + table[2]);
    uint32_t last = 0;
    for (uint32_t i = 0; i < bucket_count; i++)
        last = KT_MAX(last, buckets[i]);
    if (!last)
        return 0;
    while (!(buckets[bucket_count + last - first_hashed] & 1))
        last++;
    return last + 1;
}

static symbols symbols_of(const library *library)
{
    return (symbols){library_table(library, DT_SYMTAB), count_symbols(library)};
}

static bool defines(const symbol *symbol, unsigned type)
{
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == type;
}

bool library_holds_text(const library *library, const char *text)
{
    segments all = segments_of(library);
    KT_EACH(part, &all)
        if (part->p_type == PT_LOAD && part->p_flags & PF_R &&
            memmem((void *)(library->l_addr + part->p_vaddr), part->p_filesz, text, strlen(text)))
            return true;
    return false;
}

static bool exports_tls(const library *library)
{
    symbols all = symbols_of(library);
    KT_EACH(symbol, &all)
        if (defines(symbol, STT_TLS))
            return true;
    return false;
}

size_t library_static_tls_size(const library *library)
{
    segments all = segments_of(library);
    KT_EACH(part, &all)
        if (part->p_type == PT_TLS && (library_value(library, DT_FLAGS) & DF_STATIC_TLS || exports_tls(library)))
            return part->p_memsz + part->p_align;
    return 0;
}

/* Adds to the protection that the table's segment was mapped with. */
static bool protect(const library *library, symbols table, int added)
{
    uintptr_t start = (uintptr_t)table.items;
    uintptr_t page = start & -getauxval(AT_PAGESZ);
    segments all = segments_of(library);
    KT_EACH(part, &all) {
        if (part->p_type != PT_LOAD || start - (library->l_addr + part->p_vaddr) >= part->p_memsz)
            continue;
        int usual = PROT_READ | (part->p_flags & PF_W ? PROT_WRITE : 0) | (part->p_flags & PF_X ? PROT_EXEC : 0);
        return mprotect((void *)page, (uintptr_t)(table.items + table.count) - page, usual | added) == 0;
    }
    return false;
}

static library_move move_of(const library *library, const symbol *symbol, redirector *redirect)
{
    if (!defines(symbol, STT_FUNC))
        return (library_move){0};
    const char *names = library_table(library, DT_STRTAB);
    kt_function function = (kt_function)(library->l_addr + symbol->st_value);
    return (library_move){function, redirect(library, names + symbol->st_name, function)};
}

size_t library_list_moves(const library *library, redirector *redirect, library_move *moves, size_t limit)
{
    size_t count = 0;
    symbols all = symbols_of(library);
    KT_EACH(symbol, &all) {
        library_move move = move_of(library, symbol, redirect);
        if (move.to != move.from && count < limit)
            moves[count++] = move;
    }
    return count;
}

void library_redirect(const library *library, redirector *redirect)
{
    symbols all = symbols_of(library);
    if (!protect(library, all, PROT_WRITE)) {
        dprintf(STDERR_FILENO, "kerntime: calls to %s are not being recorded: its symbols cannot be redirected\n",
                library->l_name);
        return;
    }
    KT_EACH(symbol, &all) {
        library_move move = move_of(library, symbol, redirect);
        if (move.to != move.from)
            symbol->st_value = (uintptr_t)move.to - library->l_addr;
    }
    protect(library, all, 0);
}
