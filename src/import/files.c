#include "import/files.h"

#include "base/os/file.h"
#include "base/os/format.h"
#include "import/formats.h"
#include "trace/earlier.h"

#include <string.h>

/* Further stray files are only counted. */
#define STRAY_NOTE_LIMIT 10

typedef struct listing {
    kt_import_files *files;
    const char *folder, *output;
} listing;

static kt_status add_file(void *user, const char *path)
{
    const listing *listing = user;
    kt_import_files *files = listing->files;
    if (listing->folder && kt_has_original(path))
        return KT_OK;
    kt_import_file file = {kt_arena_copy(&files->paths, path, strlen(path)), listing->folder,
                           .size = kt_file_size(path)};
    if (listing->output && file.size >= 0 && kt_is_same_file(path, listing->output))
        return kt_fail(KT_ERROR_ARGUMENT, "the output %s is also an input; write to another file", listing->output);
    files->total_bytes += (uint64_t)KT_MAX(file.size, 0);
    files->has_pipe |= file.size < 0 && !file.folder;
    return file.path && kt_array_push(&files->list, file) ? KT_OK : kt_fail_memory();
}

static kt_status add_new_file(void *user, const char *path)
{
    const listing *listing = user;
    KT_EACH(file, &listing->files->list)
        if (!strcmp(file->path, path))
            return KT_OK;
    return add_file(user, path);
}

static kt_status note_file(void *has_file, const char *path)
{
    *(bool *)has_file |= kt_file_size(path) >= 0;
    return KT_OK;
}

static kt_status add_folder(listing *listing)
{
    kt_import_files *files = listing->files;
    size_t first = files->list.count;
    char run[KT_PATH_SIZE];
    size_t other_count = 0;
    bool has_run = kt_find_run(listing->folder, run, &other_count);
    KT_TRY(kt_list_folder(has_run ? run : listing->folder, add_file, listing));
    if (files->list.count == first)
        return kt_fail(KT_ERROR_FORMAT, "the folder %s is empty", listing->folder);
    files->list.items[first].earlier_run_count = other_count;
    return has_run ? kt_list_folder(listing->folder, note_file, &files->list.items[first].hides_files) : KT_OK;
}

kt_status kt_list_files(const kt_import_desc *desc, kt_import_files *files)
{
    if (!desc->paths || !desc->path_count)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_trace_import needs at least one path");
    if (desc->from_ns < 0 || desc->to_ns < 0)
        return kt_fail(KT_ERROR_ARGUMENT, "a range counts from the trace's start, so it cannot be negative");
    for (size_t i = 0; i < desc->path_count; i++) {
        const char *path = desc->paths[i];
        if (!path)
            return kt_fail(KT_ERROR_ARGUMENT, "path %zu of the import is null", i);
        listing listing = {files, kt_is_folder(path) ? path : NULL, desc->output};
        KT_TRY(listing.folder ? add_folder(&listing) : add_file(&listing, path));
    }
    for (size_t i = 0; i < desc->path_count; i++) {
        listing listing = {files, .output = desc->output};
        KT_TRY(kt_visit_files_beside(desc->paths[i], kt_run_of_trace(desc->paths[i]), add_new_file, &listing));
    }
    return KT_OK;
}

void kt_import_files_free(kt_import_files *files)
{
    KT_EACH(file, &files->list)
        kt_free(NULL, file->failure);
    kt_array_free(&files->list);
    kt_arena_free(&files->paths);
}

kt_status kt_check_file(kt_import_file *file)
{
    if (file->size >= 0 || !file->folder)
        return KT_OK;
    file->is_stray = true;
    return kt_fail(KT_ERROR_FORMAT, "cannot read %s: it is %s", file->path,
                   kt_is_folder(file->path) ? "a folder inside the folder; name it to have it read" : "not a file");
}

kt_status kt_settle_file(kt_import_file *file, kt_status status)
{
    if (status == KT_OK || !file->folder || status == KT_ERROR_MEMORY || status == KT_ERROR_ARGUMENT)
        return status;
    file->failure = kt_copy_text(NULL, kt_last_error());
    return file->failure ? KT_OK : kt_fail_memory();
}

static kt_status note_folder(const kt_import_file *first, const kt_import_file *end, kt_note_taker *take, void *user)
{
    char text[1024];
    size_t stray_count = 0;
    bool has_trace = false;
    for (const kt_import_file *file = first; file < end; file++) {
        has_trace |= !file->failure;
        if (!file->failure || (file->is_stray && ++stray_count > STRAY_NOTE_LIMIT))
            continue;
        kt_format(text, sizeof text, "Left out: %s.", file->failure);
        KT_TRY(take(user, !file->is_stray, text));
    }
    if (!has_trace)
        return kt_fail(KT_ERROR_FORMAT, "the folder %s holds no trace that can be read (%s)", first->folder,
                       end[-1].failure);
    if (first->earlier_run_count) {
        kt_format(text, sizeof text, "Only the latest of %zu runs in %s was read, that of %s.",
                  first->earlier_run_count + 1, first->folder, first->path);
        KT_TRY(take(user, false, text));
    }
    if (first->hides_files) {
        kt_format(text, sizeof text, "The files that lie in %s itself were not read, since it is the log folder of %s.",
                  first->folder, first->path);
        KT_TRY(take(user, false, text));
    }
    if (stray_count <= STRAY_NOTE_LIMIT)
        return KT_OK;
    kt_format(text, sizeof text, "Left out: %zu more in %s that are no traces.", stray_count - STRAY_NOTE_LIMIT,
              first->folder);
    return take(user, false, text);
}

kt_status kt_note_left_out(const kt_import_files *files, kt_note_taker *take, void *user)
{
    const kt_import_file *items = files->list.items;
    for (size_t first = 0, next = 1; first < files->list.count; first = next++) {
        while (next < files->list.count && items[next].folder == items[first].folder)
            next++;
        KT_TRY(note_folder(&items[first], &items[next], take, user));
    }
    return KT_OK;
}
