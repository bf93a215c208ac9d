#include "base/os/mappings.h"

#include "base/os/file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define SIZE_LIMIT ((size_t)64 << 20)

const char *kt_read_mappings(kt_buffer *text)
{
    return kt_read_file("/proc/self/maps", SIZE_LIMIT, text) == KT_OK ? kt_buffer_text(text) : "";
}

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE NAME". */
bool kt_next_mapping(const char **cursor, kt_mapping *mapping)
{
    const char *end = strchr(*cursor, '\n');
    if (!end)
        return false;
    char *rest;
    mapping->start = strtoull(*cursor, &rest, 16);
    mapping->end = strtoull(rest + 1, &rest, 16);
    mapping->protection =
        (rest[1] == 'r' ? PROT_READ : 0) | (rest[2] == 'w' ? PROT_WRITE : 0) | (rest[3] == 'x' ? PROT_EXEC : 0);
    mapping->offset = strtoull(rest + 5, &rest, 16);
    mapping->name = rest + strcspn(rest, "/[\n");
    mapping->name_length = (size_t)(end - mapping->name);
    *cursor = end + 1;
    return true;
}
