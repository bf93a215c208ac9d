#include "trace/stacks.h"

#include "base/os/format.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

_Static_assert(sizeof(kt_stored_frame) == 32, "frames are interned as bytes, so they must have no padding");

uint32_t kt_add_stack_frame(kt_tables *tables, const kt_stack_frame *frame)
{
    kt_stored_frame stored = {.line = frame->line, .offset = frame->offset};
    if ((stored.function = kt_add_string(tables, frame->function)) == KT_NONE ||
        (stored.file = kt_add_string(tables, frame->file)) == KT_NONE ||
        (stored.module_class = kt_add_string(tables, frame->module_class)) == KT_NONE ||
        (stored.binary = kt_add_string(tables, frame->binary)) == KT_NONE ||
        (stored.build_id = kt_add_string(tables, frame->build_id)) == KT_NONE)
        return KT_NONE;
    return kt_intern(&tables->frames, &stored, sizeof stored);
}

uint32_t kt_add_stack(kt_tables *tables, uint32_t parent, uint32_t frame)
{
    if (parent == KT_NONE || frame == KT_NONE)
        return KT_NONE;
    return kt_intern(&tables->stacks, &(kt_stack_node){parent, frame}, sizeof(kt_stack_node));
}

kt_stack_frame kt_stack_frame_at(const kt_tables *tables, uint32_t frame)
{
    const kt_stored_frame *stored = kt_stored_frame_at(tables, frame);
    return (kt_stack_frame){
        .function = kt_string(tables, stored->function),
        .file = kt_string(tables, stored->file),
        .line = stored->line,
        .module_class = kt_string(tables, stored->module_class),
        .binary = kt_string(tables, stored->binary),
        .build_id = kt_string(tables, stored->build_id),
        .offset = stored->offset,
    };
}

/* The rest of the path, from its slash on. Null if it is elsewhere. */
static const char *below(const char *path, const char *folder)
{
    size_t length = folder ? strlen(folder) : 0;
    while (length && folder[length - 1] == '/')
        length--;
    return length && strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length : NULL;
}

/* A home is often a link, and the working folder and the paths of binaries come with links resolved. */
const char *kt_without_home(const char *path, const char *home, char room[KT_PATH_SIZE])
{
    _Static_assert(KT_PATH_SIZE >= PATH_MAX, "realpath fills as much");
    if (!path || path[0] != '/' || !home)
        return path;
    int error = errno;
    const char *rest = below(path, home);
    if (!rest)
        rest = below(path, realpath(home, room));
    errno = error;
    if (!rest)
        return path;
    kt_format(room, KT_PATH_SIZE, "~%s", rest);
    return room;
}

void kt_format_build_id(const unsigned char *bytes, size_t size, char text[KT_BUILD_ID_SIZE])
{
    text[0] = 0;
    for (size_t i = 0; i < KT_MIN(size, KT_BUILD_ID_SIZE / 2); i++)
        kt_format(text + 2 * i, 3, "%02x", bytes[i]);
}
