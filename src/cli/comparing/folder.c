#include "cli/comparing/folder.h"

#include "import/import.h"
#include "import/rocprof/folders.h"
#include "trace/earlier.h"

#include <stdlib.h>

/* rocprofv3's files do not say which run wrote them, so their times alone tell. */
#define ROCPROF_RUN INT64_MAX

typedef struct entry {
    const char *path;
    int64_t run;              /* KT_ABSENT unless a profiler wrote it */
    int64_t start_ns, end_ns; /* measured only if it shares its run; 0 for one with no events */
} entry;

typedef struct listing {
    KT_ARRAY(entry) entries;
    kt_arena paths;
} listing;

static kt_status add_entry(void *user, const char *path)
{
    listing *listing = user;
    entry added = {.path = kt_arena_copy(&listing->paths, path, strlen(path)),
                   .run = kt_is_rocprof_results(path) ? ROCPROF_RUN : kt_run_of_trace(path)};
    return added.path && kt_array_push(&listing->entries, added) ? KT_OK : kt_fail_memory();
}

/* A trace is read with the files beside it, so its time takes in theirs. One that cannot be read stands alone. */
static void measure(entry *file)
{
    kt_source *source = NULL;
    if (kt_import_source(&KT_DESC(kt_import_desc, .paths = &file->path, .path_count = 1), &source) == KT_OK) {
        file->start_ns = source->trace->start_ns;
        file->end_ns = source->trace->end_ns;
    } else {
        file->run = KT_ABSENT;
    }
    kt_source_destroy(source);
}

static bool shares_run(const listing *listing, const entry *file)
{
    KT_EACH(other, &listing->entries)
        if (other != file && other->run == file->run && file->run != KT_ABSENT)
            return true;
    return false;
}

static int by_run_and_start(const void *first, const void *second)
{
    const entry *a = first;
    const entry *b = second;
    if (a->run != b->run)
        return a->run < b->run ? -1 : 1;
    return a->start_ns != b->start_ns ? (a->start_ns < b->start_ns ? -1 : 1) : strcmp(a->path, b->path);
}

/* Traces that follow each other are repeats, even if one process made them all. */
static const entry *end_of_run(const entry *first, const entry *end)
{
    int64_t end_ns = first->end_ns;
    const entry *next = first + 1;
    for (; next < end && first->run != KT_ABSENT && next->run == first->run && (!end_ns || next->start_ns <= end_ns);
         next++)
        end_ns = KT_MAX(end_ns, next->end_ns);
    return next;
}

static kt_status visit_runs(listing *listing, cli_run_visitor *visit, void *user)
{
    KT_EACH(file, &listing->entries)
        if (shares_run(listing, file))
            measure(file);
    qsort(listing->entries.items, listing->entries.count, sizeof(entry), by_run_and_start);
    const char **paths = kt_allocate(NULL, listing->entries.count, sizeof *paths);
    kt_status status = paths ? KT_OK : kt_fail_memory();
    const entry *end = listing->entries.items + listing->entries.count;
    for (const entry *file = listing->entries.items; file < end && status == KT_OK;) {
        size_t count = 0;
        for (const entry *next = end_of_run(file, end); file < next; file++)
            paths[count++] = file->path;
        status = visit(user, paths, count);
    }
    kt_free(NULL, paths);
    return status;
}

kt_status cli_list_runs(const char *folder, cli_run_visitor *visit, void *user)
{
    listing listing = {0};
    kt_status status = kt_list_folder(folder, add_entry, &listing);
    if (status == KT_OK && listing.entries.count)
        status = visit_runs(&listing, visit, user);
    kt_array_free(&listing.entries);
    kt_arena_free(&listing.paths);
    return status;
}
