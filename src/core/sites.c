#include "core/sites.h"

#include "base/hash.h"

#include <stdlib.h>

static uint32_t learn(kt_stream *stream, kt_map *known, uint64_t key, const char *file, uint32_t line)
{
    uint32_t stack = kt_stream_stack(stream, 0, &(kt_stack_frame){.file = file, .line = line});
    if (stack == KT_NONE)
        return 0;
    kt_map_put(known, key, stack);
    return stack;
}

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
    return learn(stream, known, key, file, (uint32_t)strtoul(line, NULL, 10));
}

uint32_t kt_sited_mark_stack(kt_stream *stream, kt_map *known, const kt_sited_mark *mark, kt_addresses executable)
{
    if (mark->file == KT_FILE_NONE)
        return mark->line;
    bool follows = mark->file == KT_FILE_FOLLOWS;
    const char *file = follows ? strchr(mark->begin.label, '\0') + 1 : (const char *)(executable.start + mark->file);
    uint64_t key = (follows ? kt_hash_bytes(file, strlen(file)) : (uint64_t)mark->file << 32) ^ mark->line;
    uint32_t stack = (uint32_t)kt_map_get(known, key);
    return stack ? stack : learn(stream, known, key, file, mark->line);
}
