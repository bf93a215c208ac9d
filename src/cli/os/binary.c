#include "cli/os/binary.h"

#include <elf.h>
#include <string.h>

cli_binary_kind cli_binary_kind_of(const char *path)
{
    char start[4096];
    size_t size = kt_read_start(path, start, sizeof start);
    Elf64_Ehdr header;
    if (size < sizeof header || memcmp(start, ELFMAG, SELFMAG) != 0)
        return CLI_BINARY_OTHER;
    if (start[EI_CLASS] == ELFCLASS32)
        return CLI_BINARY_32_BIT;

    memcpy(&header, start, sizeof header);
    Elf64_Phdr segment;
    if (header.e_phoff > size || header.e_phnum > (size - header.e_phoff) / sizeof segment)
        return CLI_BINARY_OTHER;
    for (size_t i = 0; i < header.e_phnum; i++) {
        memcpy(&segment, start + header.e_phoff + i * sizeof segment, sizeof segment);
        if (segment.p_type == PT_INTERP)
            return CLI_BINARY_OTHER;
    }
    return CLI_BINARY_STATIC;
}
