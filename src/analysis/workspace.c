#include "analysis/workspace.h"

#include "base/os/format.h"

typedef struct kt_workspace_block {
    _Alignas(max_align_t) struct kt_workspace_block *older;
    struct kt_workspace_block *newer;
} block;

static void unlink_block(kt_workspace *workspace, const block *gone)
{
    if (gone->older)
        gone->older->newer = gone->newer;
    *(gone->newer ? &gone->newer->older : &workspace->newest) = gone->older;
}

static void *reallocate(void *user, void *memory, size_t size)
{
    kt_workspace *workspace = user;
    block *old = memory ? (block *)memory - 1 : NULL;
    if (old)
        unlink_block(workspace, old);
    block *made = size && size < SIZE_MAX / 2 ? kt_reallocate(workspace->source, old, sizeof *made + size) : NULL;
    if (!made) {
        kt_free(workspace->source, old);
        if (size)
            longjmp(workspace->escape, 1);
        return NULL;
    }
    *made = (block){.older = workspace->newest};
    if (made->older)
        made->older->newer = made;
    workspace->newest = made;
    return made + 1;
}

void kt_workspace_init(kt_workspace *workspace, const kt_allocator *source)
{
    *workspace = (kt_workspace){.allocator = {reallocate, workspace}, .source = source};
}

void kt_workspace_free(kt_workspace *workspace)
{
    while (workspace->newest)
        reallocate(workspace, workspace->newest + 1, 0);
}

static void *or_escape(kt_workspace *workspace, void *memory)
{
    if (!memory)
        longjmp(workspace->escape, 1);
    return memory;
}

void *kt_scratch(kt_workspace *workspace, size_t count, size_t size)
{
    return or_escape(workspace, kt_allocate(&workspace->allocator, KT_MAX(count, 1), size));
}

void *kt_keep(kt_workspace *workspace, size_t count, size_t size)
{
    return or_escape(workspace, kt_arena_allocate(workspace->kept, count * size));
}

void *kt_keep_copy(kt_workspace *workspace, const void *items, size_t count, size_t size)
{
    return count ? memcpy(kt_keep(workspace, count, size), items, count * size) : NULL;
}

const char *kt_say(kt_workspace *workspace, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = kt_vformat(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = kt_keep(workspace, size, 1);
    va_start(arguments, format);
    kt_vformat(text, size, format, arguments);
    va_end(arguments);
    return text;
}
