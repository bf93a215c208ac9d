#include "analysis/workspace.h"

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
