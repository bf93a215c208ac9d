#include "cli/attach/image.h"

#include "cli/sampling/snapshot.h"

#include <libelf.h>
#include <string.h>

#define PAGE_SIZE 4096
#define NAME_LIMIT 32

/* Item `index` of an array there. */
#define READ(image, array, index, item) \
    (cli_read_memory((image)->process, (array) + (index) * sizeof *(item), item, sizeof *(item)) == sizeof *(item))

/* The loader has added the bias to the addresses. */
static void read_dynamic_section(cli_image *image, uint64_t address)
{
    Elf64_Dyn entry;
    for (size_t i = 0; READ(image, address, i, &entry) && entry.d_tag != DT_NULL; i++) {
        if (entry.d_tag == DT_SYMTAB)
            image->symbols = entry.d_un.d_ptr;
        else if (entry.d_tag == DT_STRTAB)
            image->names = entry.d_un.d_ptr;
        else if (entry.d_tag == DT_GNU_HASH)
            image->gnu_hashes = entry.d_un.d_ptr;
        else if (entry.d_tag == DT_HASH)
            image->elf_hashes = entry.d_un.d_ptr;
    }
}

bool cli_read_image(pid_t process, const cli_mappings *mappings, const cli_mapping *code, cli_image *image)
{
    *image = (cli_image){.process = process};
    const cli_mapping *first = code;
    while (first && (first->offset || strcmp(first->path, code->path) != 0))
        first = first > mappings->list.items ? first - 1 : NULL;
    Elf64_Ehdr header;
    if (!first || !READ(image, first->start, 0, &header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64)
        return false;
    image->bias = first->start;
    Elf64_Phdr segment;
    for (size_t i = 0; i < header.e_phnum && READ(image, first->start + header.e_phoff, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && !segment.p_offset)
            image->bias = first->start - segment.p_vaddr;
        uint64_t end = image->bias + segment.p_vaddr + segment.p_memsz;
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && end > code->start && end <= code->end) {
            image->padding_size = -end % PAGE_SIZE;
            image->padding_end = end + image->padding_size;
        } else if (segment.p_type == PT_DYNAMIC) {
            read_dynamic_section(image, image->bias + segment.p_vaddr);
        }
    }
    return true;
}

/* Where the symbol is, if it is a function of this name that the library defines; or 0. */
static uint64_t match(const cli_image *image, uint32_t index, const char *name)
{
    Elf64_Sym symbol;
    char found[NAME_LIMIT] = "";
    bool is_it = READ(image, image->symbols, index, &symbol) && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
                 symbol.st_shndx != SHN_UNDEF &&
                 cli_read_memory(image->process, image->names + symbol.st_name, found, sizeof found - 1) &&
                 strcmp(found, name) == 0;
    return is_it ? image->bias + symbol.st_value : 0;
}

static uint64_t look_up_by_gnu_hash(const cli_image *image, const char *name)
{
    struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    } table;
    uint32_t hash = 5381;
    for (const char *next = name; *next; next++)
        hash = hash * 33 + (unsigned char)*next;
    if (!READ(image, image->gnu_hashes, 0, &table) || !table.bucket_count)
        return 0;
    uint64_t buckets = image->gnu_hashes + sizeof table + table.filter_words * sizeof(uint64_t);
    uint64_t chains = buckets + table.bucket_count * sizeof hash;
    uint32_t index = 0;
    uint64_t address = 0;
    if (!READ(image, buckets, hash % table.bucket_count, &index) || index < table.first_symbol)
        return 0;
    for (uint32_t link = 0; !address && !(link & 1) && READ(image, chains, index - table.first_symbol, &link); index++)
        address = match(image, index, name);
    return address;
}

/* The table has two counts, the buckets and the chains. */
static uint64_t look_up_by_elf_hash(const cli_image *image, const char *name)
{
    uint32_t counts[2];
    if (!READ(image, image->elf_hashes, 0, &counts) || !counts[0])
        return 0;
    uint32_t index = 0;
    uint64_t address = 0;
    for (uint64_t place = 2 + elf_hash(name) % counts[0];
         !address && counts[1]-- && READ(image, image->elf_hashes, place, &index) && index;
         place = 2 + counts[0] + index)
        address = match(image, index, name);
    return address;
}

uint64_t cli_image_function(const cli_image *image, const char *name)
{
    return image->gnu_hashes ? look_up_by_gnu_hash(image, name) : look_up_by_elf_hash(image, name);
}
