/* A scope's file and line become a stack only when it is played. The scope macros put them in front of the label, in
 * one literal: see KT_SITED_ in the public header. The begin calls, whose labels are no literals, write a
 * kt_sited_mark. */
#ifndef KT_CORE_SITES_H
#define KT_CORE_SITES_H

#include "base/map.h"
#include "base/os/library.h"
#include "core/marks.h"
#include "trace/stream.h"

#define KT_SITE_SEPARATOR '\036'
#define KT_SITE_LIMIT 512 /* a longer one is left out */

/* How many bytes of the text come before its label. */
static inline size_t kt_site_size(const char *text)
{
    const char *line = text[0] == KT_SITE_SEPARATOR ? strchr(text + 1, KT_SITE_SEPARATOR) : NULL;
    if (!line)
        return 0;
    const char *end = line + 1;
    while (*end >= '0' && *end <= '9')
        end++;
    return *end == KT_SITE_SEPARATOR && end > line + 1 ? (size_t)(end + 1 - text) : 0;
}

/* The stack whose one frame is that file and line, or 0. `known` remembers them. */
uint32_t kt_site_stack(kt_stream *stream, kt_map *known, const char *site, size_t size);
uint32_t kt_sited_mark_stack(kt_stream *stream, kt_map *known, const kt_sited_mark *mark, kt_addresses executable);

#endif
