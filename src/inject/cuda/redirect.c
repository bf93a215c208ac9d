#include "inject/cuda/redirect.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

typedef struct redirection {
    const char *name;
    uintptr_t original, replacement;
    int memory; /* /proc/self/mem, which writes to read-only pages with no change to their protection */
} redirection;

static const void *at(uintptr_t address)
{
    return (const void *)address; /* NOLINT(performance-no-int-to-ptr): ELF has its addresses as integers */
}

static bool overwrite(const redirection *change, const void *place, uintptr_t value)
{
    return pwrite(change->memory, &value, sizeof value, (off_t)(uintptr_t)place) == sizeof value;
}

/* 0 for a tag that the library lacks. */
static uintptr_t dynamic_value(const struct dl_phdr_info *library, Elf64_Sxword tag)
{
    for (const Elf64_Phdr *segment = library->dlpi_phdr; segment < library->dlpi_phdr + library->dlpi_phnum; segment++)
        if (segment->p_type == PT_DYNAMIC)
            for (const Elf64_Dyn *entry = at(library->dlpi_addr + segment->p_vaddr); entry->d_tag; entry++)
                if (entry->d_tag == tag)
                    return entry->d_un.d_val;
    return 0;
}

/* Some loaders add the library's base to these, and some do not. */
static const void *dynamic_table(const struct dl_phdr_info *library, Elf64_Sxword tag)
{
    uintptr_t address = dynamic_value(library, tag);
    return at(address < library->dlpi_addr ? library->dlpi_addr + address : address);
}

static void rebind_table(const redirection *change, const struct dl_phdr_info *library, Elf64_Sxword table_tag,
                         Elf64_Sxword size_tag)
{
    const Elf64_Rela *relocations = dynamic_table(library, table_tag);
    const Elf64_Sym *symbols = dynamic_table(library, DT_SYMTAB);
    const char *names = dynamic_table(library, DT_STRTAB);
    size_t count = dynamic_value(library, size_tag) / sizeof *relocations;
    for (size_t i = 0; i < count; i++) {
        size_t symbol = ELF64_R_SYM(relocations[i].r_info);
        const uintptr_t *slot = at(library->dlpi_addr + relocations[i].r_offset);
        if (symbol && !strcmp(names + symbols[symbol].st_name, change->name) && *slot == change->original)
            overwrite(change, slot, change->replacement);
    }
}

static int rebind(struct dl_phdr_info *library, size_t size, void *change)
{
    (void)size;
    rebind_table(change, library, DT_JMPREL, DT_PLTRELSZ);
    rebind_table(change, library, DT_RELA, DT_RELASZ);
    return 0;
}

void redirect(kt_function original, kt_function replacement)
{
    Dl_info info;
    void *found = NULL;
    if (!dladdr1(at((uintptr_t)original), &info, &found, RTLD_DL_SYMENT) || info.dli_saddr != at((uintptr_t)original))
        return;
    redirection change = {info.dli_sname, (uintptr_t)original, (uintptr_t)replacement,
                          open("/proc/self/mem", O_WRONLY | O_CLOEXEC)};
    if (change.memory < 0)
        return;

    /* Later look-ups read the library's symbol, and earlier ones have left its address in their callers' tables. */
    const Elf64_Sym *symbol = found;
    if (overwrite(&change, &symbol->st_value, symbol->st_value + change.replacement - change.original))
        dl_iterate_phdr(rebind, &change);
    close(change.memory);
}
