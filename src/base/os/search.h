/* Looking for libraries: among those that the process has, and on disk. */
#ifndef KT_BASE_OS_SEARCH_H
#define KT_BASE_OS_SEARCH_H

#include "base/buffer.h"

/* Each appends paths to a buffer in memory, every one followed by a zero. */
void kt_list_loaded_libraries(kt_buffer *paths);

/* The files that match a shell pattern, last name first, which puts higher versions first. */
void kt_list_matches(kt_buffer *paths, const char *pattern);

/* The path after `path`, the first one for null, and null after the last. */
static inline const char *kt_next_path(const kt_buffer *paths, const char *path)
{
    size_t next = path ? (size_t)(path - paths->bytes) + strlen(path) + 1 : 0;
    return next < paths->size ? paths->bytes + next : NULL;
}

#endif
