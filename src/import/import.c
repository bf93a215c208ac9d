/* From the paths that a user names to one finished trace. */
#include "import/import.h"

#include "analysis/model/interpret.h"
#include "base/os/file.h"
#include "base/os/pages.h"
#include "import/chrome/chrome.h"
#include "import/formats.h"
#include "import/names.h"
#include "trace/reader.h"

#include <errno.h>

typedef struct input_file {
    const char *path;
    const char *folder; /* null if it was named itself */
} input_file;

typedef struct importer {
    kt_import_desc desc;
    kt_trace *trace;
    kt_arena paths;
    KT_ARRAY(input_file) files;
    const char *folder; /* the one being listed */
    kt_meter meter;
    kt_reader reader;
    kt_chrome_files chrome;
} importer;

static kt_status add_file(void *user, const char *path)
{
    importer *importer = user;
    if (importer->desc.output && kt_file_size(path) >= 0 && kt_is_same_file(path, importer->desc.output))
        return kt_fail(KT_ERROR_ARGUMENT, "the output %s is also an input; write to another file",
                       importer->desc.output);
    input_file file = {kt_arena_copy(&importer->paths, path, strlen(path)), importer->folder};
    return file.path && kt_array_push(&importer->files, file) ? KT_OK : kt_fail_memory();
}

static kt_status list_files(importer *importer)
{
    for (size_t i = 0; i < importer->desc.path_count; i++) {
        const char *path = importer->desc.paths[i];
        if (!path)
            return kt_fail(KT_ERROR_ARGUMENT, "path %zu of the import is null", i);
        size_t count = importer->files.count;
        importer->folder = kt_is_folder(path) ? path : NULL;
        KT_TRY(importer->folder ? kt_list_folder(path, add_file, importer) : add_file(importer, path));
        if (importer->files.count == count)
            return kt_fail(KT_ERROR_FORMAT, "the folder %s is empty", path);
    }
    bool is_known = true;
    KT_EACH(file, &importer->files) {
        int64_t size = kt_file_size(file->path);
        is_known &= size >= 0 || file->folder;
        importer->meter.total += (uint64_t)KT_MAX(size, 0);
    }
    importer->meter.total *= is_known;
    return KT_OK;
}

static kt_status read_ktrace(importer *importer, kt_input *input, const char *path)
{
    bool is_plain = !input->inflater && input->encoding == KT_UTF8 && kt_file_size(path) >= 0;
    KT_TRY(kt_index_begin_input(importer->reader.index, (kt_indexed_input){path, is_plain}));
    importer->reader.scanner.offset = kt_input_offset(input);
    kt_status status;
    uint64_t earlier_bytes = importer->reader.decoder.file_bytes;
    do {
        importer->reader.decoder.file_bytes = earlier_bytes + input->file_bytes;
        status = kt_reader_feed(&importer->reader, input->next, (size_t)(input->end - input->next));
        input->next = input->end;
    } while (status == KT_OK && kt_input_refill(input));
    if (status == KT_OK)
        status = input->status;
    if (status == KT_OK)
        return kt_reader_end_input(&importer->reader, path);
    kt_scanner_free(&importer->reader.scanner);
    return kt_fail(status, "cannot read %s: %s", path, kt_last_error());
}

static kt_status read_file(importer *importer, const char *path, bool *is_stray)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return kt_fail(KT_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    kt_input input;
    kt_status status = kt_input_open(&input, file, &importer->meter);
    if (status == KT_OK && input.is_damaged && input.next == input.end)
        status = kt_fail(KT_ERROR_FORMAT, "its gzip data is cut or damaged before the first event");
    kt_input_format format = status == KT_OK ? kt_recognise(&input, path) : KT_INPUT_FOREIGN;
    if (format == KT_INPUT_KTRACE) {
        status = read_ktrace(importer, &input, path);
    } else if (format == KT_INPUT_JSON) {
        importer->chrome.is_stray = false;
        status = kt_chrome_read(&importer->chrome, &input, path);
        *is_stray = importer->chrome.is_stray;
    } else if (status == KT_OK) {
        status = KT_ERROR_FORMAT;
        *is_stray = true;
    }
    kt_input_close(&input);
    if (status != KT_OK && format != KT_INPUT_KTRACE)
        kt_set_error("cannot read %s: %s", path, kt_last_error());
    return status;
}

/* A file that fails leaves no events behind. */
static kt_status try_folder_file(importer *importer, const char *path, bool *is_stray)
{
    if (kt_file_size(path) < 0) {
        *is_stray = true;
        return kt_fail(KT_ERROR_FORMAT, "cannot read %s: it is %s", path,
                       kt_is_folder(path) ? "a folder inside the folder; name it to have it read" : "not a file");
    }
    kt_event_counts counts = kt_event_counts_of(importer->trace);
    size_t chunk_count = importer->reader.index->chunks.count;
    size_t window_count = importer->chrome.windows.count;
    kt_status status = read_file(importer, path, is_stray);
    if (status != KT_OK) {
        kt_trace_truncate(importer->trace, counts);
        importer->reader.index->chunks.count = chunk_count;
        importer->chrome.windows.count = window_count;
    }
    return status;
}

static kt_status read_folder(importer *importer, const input_file *files, size_t count)
{
    size_t failed_count = 0;
    size_t stray_count = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_stray = false;
        kt_status status = try_folder_file(importer, files[i].path, &is_stray);
        if (status == KT_OK)
            continue;
        if (status == KT_ERROR_MEMORY)
            return status;
        if (++failed_count == count)
            return kt_fail(status, "the folder %s holds no trace that can be read (%s)", files->folder,
                           kt_last_error());
        if (!is_stray || ++stray_count <= KT_STRAY_NOTE_LIMIT)
            KT_TRY(kt_trace_add_note(importer->trace, !is_stray, "Left out: %s.", kt_last_error()));
    }
    if (stray_count <= KT_STRAY_NOTE_LIMIT)
        return KT_OK;
    return kt_trace_add_note(importer->trace, false, "Left out: %zu more in %s that are no traces.",
                             stray_count - KT_STRAY_NOTE_LIMIT, files->folder);
}

static kt_status read_files(importer *importer, bool *is_stray)
{
    KT_TRY(list_files(importer));
    const input_file *files = importer->files.items;
    for (size_t first = 0, next; first < importer->files.count; first = next) {
        const char *folder = files[first].folder;
        for (next = first + 1; folder && next < importer->files.count && files[next].folder == folder;)
            next++;
        KT_TRY(folder ? read_folder(importer, &files[first], next - first)
                      : read_file(importer, files[first].path, is_stray));
    }
    return KT_OK;
}

static kt_status check_desc(const kt_import_desc *desc)
{
    if (!desc->paths || !desc->path_count)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_trace_import needs at least one path");
    if (desc->from_ns < 0 || desc->to_ns < 0)
        return kt_fail(KT_ERROR_ARGUMENT, "a range counts from the trace's start, so it cannot be negative");
    return KT_OK;
}

static kt_status open_source(const kt_import_desc *desc, bool must_be_whole, kt_source **source, bool *is_stray)
{
    *source = NULL;
    importer importer = {0};
    KT_TRY(kt_read_desc(&importer.desc, sizeof importer.desc, desc));
    KT_TRY(check_desc(&importer.desc));
    KT_TRY(kt_source_create(&kt_page_allocator, source));
    importer.trace = importer.reader.trace = importer.chrome.trace = (*source)->trace;
    importer.reader.index = &(*source)->index;
    importer.chrome.scopes_on = importer.desc.scopes_on;
    importer.meter.progress = importer.desc.progress;

    kt_status status = read_files(&importer, is_stray);
    status = kt_chrome_files_close(&importer.chrome, kt_reader_close(&importer.reader, status));
    kt_array_free(&importer.files);
    kt_arena_free(&importer.paths);
    kt_source_desc opening = {importer.desc.from_ns, importer.desc.to_ns, must_be_whole, kt_demangle_strings,
                              kt_interpret};
    if (status == KT_OK)
        status = kt_source_open(*source, &opening);
    if (status != KT_OK) {
        kt_source_destroy(*source);
        *source = NULL;
    }
    return status;
}

kt_status kt_import_source(const kt_import_desc *desc, kt_source **source)
{
    return open_source(desc, false, source, &(bool){false});
}

kt_status kt_import_telling_strays(const kt_import_desc *desc, kt_trace **trace, bool *is_stray)
{
    if (!trace)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_trace_import needs a place for the trace");
    kt_source *source;
    kt_status status = open_source(desc, true, &source, is_stray);
    *trace = status == KT_OK ? kt_source_leave_trace(source) : NULL;
    return status;
}

kt_status kt_trace_import(const kt_import_desc *desc, kt_trace **trace)
{
    return kt_import_telling_strays(desc, trace, &(bool){false});
}
