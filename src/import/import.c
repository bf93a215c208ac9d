/* From the paths that a user names to one finished trace. */
#include "import/import.h"

#include "analysis/model/interpret.h"
#include "base/os/file.h"
#include "base/os/pages.h"
#include "import/chrome/chrome.h"
#include "import/formats.h"
#include "import/names.h"
#include "import/start.h"
#include "trace/reader.h"

#include <errno.h>

/* Chunks this near a range are read too: they hold the launches of its first operations, and the ends of its frames. */
#define RANGE_MARGIN_NS (2 * KT_SECOND)

typedef struct source {
    const char *path;
    const char *folder; /* null if it was named itself */
} source;

typedef struct importer {
    kt_import_desc desc;
    kt_trace *trace;
    kt_arena paths;
    KT_ARRAY(source) sources;
    const char *folder; /* the one being listed */
    kt_meter meter;
    kt_reader reader;
    bool goes_past_range; /* in chunks that may be left packed */
    kt_chrome_files chrome;
} importer;

static kt_status add_source(void *user, const char *path)
{
    importer *importer = user;
    if (importer->desc.output && kt_file_size(path) >= 0 && kt_is_same_file(path, importer->desc.output))
        return kt_fail(KT_ERROR_ARGUMENT, "the output %s is also an input; write to another file",
                       importer->desc.output);
    source source = {kt_arena_copy(&importer->paths, path, strlen(path)), importer->folder};
    return source.path && kt_array_push(&importer->sources, source) ? KT_OK : kt_fail_memory();
}

static kt_status list_sources(importer *importer)
{
    for (size_t i = 0; i < importer->desc.path_count; i++) {
        const char *path = importer->desc.paths[i];
        if (!path)
            return kt_fail(KT_ERROR_ARGUMENT, "path %zu of the import is null", i);
        size_t count = importer->sources.count;
        importer->folder = kt_is_folder(path) ? path : NULL;
        KT_TRY(importer->folder ? kt_list_folder(path, add_source, importer) : add_source(importer, path));
        if (importer->sources.count == count)
            return kt_fail(KT_ERROR_FORMAT, "the folder %s is empty", path);
    }
    bool is_known = true;
    KT_EACH(source, &importer->sources) {
        int64_t size = kt_file_size(source->path);
        is_known &= size >= 0 || source->folder;
        importer->meter.total += (uint64_t)KT_MAX(size, 0);
    }
    importer->meter.total *= is_known;
    return KT_OK;
}

static void choose_range(importer *importer)
{
    const kt_import_desc *desc = &importer->desc;
    if (desc->from_ns <= RANGE_MARGIN_NS && !desc->to_ns)
        return;
    kt_start_search search;
    kt_start_search_begin(&search);
    KT_EACH(source, &importer->sources)
        kt_start_search_file(&search, source->path);
    int64_t start_ns = kt_start_search_end(&search);
    if (start_ns == KT_ABSENT)
        return;
    const int64_t farthest_ns = KT_TIME_LIMIT_NS - RANGE_MARGIN_NS;
    kt_reader *reader = &importer->reader;
    reader->has_range = true;
    reader->trace_start_ns = start_ns;
    /* A range past the end reads the end, so that the caller can say how long the trace is. */
    int64_t latest_ns = KT_MAX(search.latest_ns, start_ns);
    reader->from_ns = KT_MIN(start_ns + KT_MIN(desc->from_ns, farthest_ns), latest_ns) - RANGE_MARGIN_NS;
    reader->to_ns = start_ns + (desc->to_ns ? KT_MIN(desc->to_ns, farthest_ns) : farthest_ns) + RANGE_MARGIN_NS;
    importer->goes_past_range = desc->to_ns && latest_ns > reader->to_ns;
}

static kt_status read_ktrace(importer *importer, kt_input *input, const char *path)
{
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
    kt_trace *trace = importer->trace;
    const size_t counts[] = {trace->gpu.count, trace->host.count, trace->marks.count, importer->chrome.windows.count};
    kt_status status = read_file(importer, path, is_stray);
    if (status != KT_OK) {
        trace->gpu.count = counts[0];
        trace->host.count = counts[1];
        trace->marks.count = counts[2];
        importer->chrome.windows.count = counts[3];
    }
    return status;
}

static kt_status read_folder(importer *importer, const source *files, size_t count)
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

static kt_status read_sources(importer *importer, bool *is_stray)
{
    KT_TRY(list_sources(importer));
    choose_range(importer);
    const source *sources = importer->sources.items;
    for (size_t first = 0, next; first < importer->sources.count; first = next) {
        const char *folder = sources[first].folder;
        for (next = first + 1; folder && next < importer->sources.count && sources[next].folder == folder;)
            next++;
        KT_TRY(folder ? read_folder(importer, &sources[first], next - first)
                      : read_file(importer, sources[first].path, is_stray));
    }
    return KT_OK;
}

kt_status kt_import_telling_strays(const kt_import_desc *desc, kt_trace **trace, bool *is_stray)
{
    if (!trace)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_trace_import needs a place for the trace");
    *trace = NULL;
    importer importer = {0};
    KT_TRY(kt_read_desc(&importer.desc, sizeof importer.desc, desc));
    if (!importer.desc.paths || !importer.desc.path_count)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_trace_import needs at least one path");
    if (importer.desc.from_ns < 0 || importer.desc.to_ns < 0)
        return kt_fail(KT_ERROR_ARGUMENT, "a range counts from the trace's start, so it cannot be negative");
    KT_TRY(kt_trace_create(&kt_page_allocator, &importer.trace));
    importer.reader.trace = importer.chrome.trace = importer.trace;
    importer.chrome.scopes_on = importer.desc.scopes_on;
    importer.meter.progress = importer.desc.progress;

    kt_status status = read_sources(&importer, is_stray);
    status = kt_chrome_files_close(&importer.chrome, kt_reader_close(&importer.reader, status));
    kt_array_free(&importer.sources);
    kt_arena_free(&importer.paths);
    if (status == KT_OK)
        status = kt_demangle_operations(importer.trace);
    if (status == KT_OK)
        status = kt_trace_finish(importer.trace);
    if (status == KT_OK)
        status = kt_interpret(importer.trace);
    if (status == KT_OK && importer.goes_past_range)
        importer.trace->end_ns = KT_MAX(importer.trace->end_ns, importer.reader.to_ns);
    if (status == KT_OK)
        *trace = importer.trace;
    else
        kt_trace_destroy(importer.trace);
    return status;
}

kt_status kt_trace_import(const kt_import_desc *desc, kt_trace **trace)
{
    return kt_import_telling_strays(desc, trace, &(bool){false});
}
