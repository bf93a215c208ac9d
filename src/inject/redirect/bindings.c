#include "inject/redirect/bindings.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

typedef struct redirection {
    const library *library;
    const char *soname;
    redirector *redirect;
} redirection;

typedef bool import_visitor(const struct dl_phdr_info *object, const char *name, kt_function *slot, const void *user);

static const ElfW(Phdr) * find_segment(const struct dl_phdr_info *object, ElfW(Word) type)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == type)
            return &object->dlpi_phdr[i];
    return NULL;
}

/* Enough of one to read its tables by. */
static library library_of(const struct dl_phdr_info *object)
{
    const ElfW(Phdr) *dynamic = find_segment(object, PT_DYNAMIC);
    return (library){.l_addr = object->dlpi_addr,
                     .l_ld = dynamic ? (ElfW(Dyn) *)(object->dlpi_addr + dynamic->p_vaddr) : NULL};
}

static bool needs(const library *user, const char *soname)
{
    const char *names = library_table(user, DT_STRTAB);
    for (const ElfW(Dyn) *entry = user->l_ld; entry && entry->d_tag != DT_NULL; entry++)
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

/* Stops, and is true, once `visit` is. */
static bool visit_imports(const struct dl_phdr_info *object, import_visitor *visit, const void *user)
{
    library mapped = library_of(object);
    const ElfW(Sym) *symbols = library_table(&mapped, DT_SYMTAB);
    const char *names = library_table(&mapped, DT_STRTAB);
    const struct {
        const ElfW(Rela) * items;
        size_t first, size; /* those before the first have no symbol */
    } tables[] = {
        {library_table(&mapped, DT_JMPREL), 0, library_value(&mapped, DT_PLTRELSZ)},
        {library_table(&mapped, DT_RELA), library_value(&mapped, DT_RELACOUNT), library_value(&mapped, DT_RELASZ)},
    };
    for (size_t table = 0; table < KT_COUNT(tables); table++) {
        for (size_t i = tables[table].first; i < tables[table].size / sizeof(ElfW(Rela)); i++) {
            const ElfW(Rela) *relocation = &tables[table].items[i];
            const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocation->r_info)];
            if (symbol->st_shndx == SHN_UNDEF && symbol->st_name &&
                visit(object, names + symbol->st_name, (kt_function *)(mapped.l_addr + relocation->r_offset), user))
                return true;
        }
    }
    return false;
}

/* A slot that is yet to be bound does not hold the function, and so is left to the dynamic linker. */
static bool rebind_slot(const struct dl_phdr_info *object, const char *name, kt_function *slot, const void *user)
{
    const redirection *redirection = user;
    kt_function hook = redirection->redirect(redirection->library, name, *slot);
    if (hook != *slot)
        store(object, slot, hook);
    return false;
}

static int rebind(struct dl_phdr_info *object, size_t size, void *user)
{
    (void)size;
    const redirection *redirection = user;
    library mapped = library_of(object);
    return needs(&mapped, redirection->soname) && visit_imports(object, rebind_slot, redirection);
}

void bindings_redirect(void *handle, redirector *redirect)
{
    library *library = NULL;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &library) != 0)
        return;
    library_redirect(library, redirect);
    kt_library_loaded(library->l_name); /* waits for a library that another thread is binding */
    const char *soname = (const char *)library_table(library, DT_STRTAB) + library_value(library, DT_SONAME);
    dl_iterate_phdr(rebind, &(redirection){library, soname, redirect});
}

static bool has_prefix(const struct dl_phdr_info *object, const char *name, kt_function *slot, const void *prefix)
{
    (void)object, (void)slot;
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static int find_import(struct dl_phdr_info *object, size_t size, void *prefix)
{
    (void)size;
    return visit_imports(object, has_prefix, prefix);
}

bool bindings_want(const char *prefix)
{
    return dl_iterate_phdr(find_import, (void *)prefix);
}
