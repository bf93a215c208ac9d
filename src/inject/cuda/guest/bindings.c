#include "inject/cuda/guest/bindings.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

typedef struct redirection {
    const char *soname;
    redirector *redirect;
} redirection;

static const ElfW(Phdr) *find_segment(const struct dl_phdr_info *object, ElfW(Word) type)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == type)
            return &object->dlpi_phdr[i];
    return NULL;
}

static bool needs(const library *user, const char *soname)
{
    const char *names = library_table(user, DT_STRTAB);
    for (const ElfW(Dyn) *entry = user->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && strcmp(names + entry->d_un.d_val, soname) == 0)
            return true;
    return false;
}

/* The dynamic linker has made the whole pages of this segment read-only. */
static void store(const struct dl_phdr_info *object, kt_function *slot, kt_function value)
{
    const ElfW(Phdr) *fixed = find_segment(object, PT_GNU_RELRO);
    uintptr_t page_size = getauxval(AT_PAGESZ);
    uintptr_t page = (uintptr_t)slot & -page_size;
    uintptr_t start = fixed ? object->dlpi_addr + fixed->p_vaddr : 0;
    bool is_fixed = fixed && page >= (start & -page_size) && page < ((start + fixed->p_memsz) & -page_size);
    if (is_fixed && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
        return;
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    if (is_fixed)
        mprotect((void *)page, page_size, PROT_READ);
}

/* A slot that is yet to be bound does not hold the function, and so is left to the dynamic linker. */
static void rebind_table(const struct dl_phdr_info *object, const library *user, const redirection *redirection,
                         ElfW(Sxword) table_tag, ElfW(Sxword) size_tag)
{
    const ElfW(Rela) *table = library_table(user, table_tag);
    const ElfW(Sym) *symbols = library_table(user, DT_SYMTAB);
    const char *names = library_table(user, DT_STRTAB);
    for (size_t i = 0, count = library_value(user, size_tag) / sizeof *table; i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
        if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        kt_function *slot = (kt_function *)(user->l_addr + table[i].r_offset);
        kt_function hook = redirection->redirect(user, names + symbol->st_name, *slot);
        if (hook != *slot)
            store(object, slot, hook);
    }
}

static int rebind(struct dl_phdr_info *object, size_t size, void *user)
{
    (void)size;
    const redirection *redirection = user;
    const ElfW(Phdr) *dynamic = find_segment(object, PT_DYNAMIC);
    if (!dynamic)
        return 0;
    library mapped = {.l_addr = object->dlpi_addr, .l_ld = (ElfW(Dyn) *)(object->dlpi_addr + dynamic->p_vaddr)};
    if (needs(&mapped, redirection->soname)) {
        rebind_table(object, &mapped, redirection, DT_JMPREL, DT_PLTRELSZ);
        rebind_table(object, &mapped, redirection, DT_RELA, DT_RELASZ);
    }
    return 0;
}

void bindings_redirect(void *handle, redirector *redirect)
{
    library *library = NULL;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &library) != 0)
        return;
    library_redirect(library, redirect);
    kt_library_loaded(library->l_name); /* waits for a library that another thread is binding */
    const char *soname = (const char *)library_table(library, DT_STRTAB) + library_value(library, DT_SONAME);
    dl_iterate_phdr(rebind, &(redirection){soname, redirect});
}
