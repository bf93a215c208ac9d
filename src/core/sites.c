#include "core/sites.h"

#include "base/hash.h"

#include <stdlib.h>

uint32_t kt_site_stack(kt_stream *stream, kt_map *known, const char *site, size_t size)
{
    if (!size || size > KT_SITE_LIMIT)
        return 0;
    uint64_t key = kt_hash_bytes(site, size);
    uint32_t stack = (uint32_t)kt_map_get(known, key);
    if (stack)
        return stack;
    char file[KT_SITE_LIMIT];
    memcpy(file, site + 1, size - 1);
    char *line = memchr(file, KT_SITE_SEPARATOR, size - 1);
    *line++ = '\0';
    stack = kt_stream_stack(stream, 0, &(kt_stack_frame){.file = file, .line = (uint32_t)strtoul(line, NULL, 10)});
    if (stack == KT_NONE)
        return 0;
    kt_map_put(known, key, stack);
    return stack;
}
