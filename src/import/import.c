/* From the paths that a user names to one finished trace. */
#include "import/import.h"

#include "analysis/model/interpret.h"
#include "base/os/overflow.h"
#include "base/os/pages.h"
#include "import/coverage.h"
#include "import/files.h"
#include "import/formats.h"
#include "import/names.h"

#include <errno.h>
#include <string.h>

/* Chrome JSON says what its events mean only at its end, so they wait in arrays. Past this size those are in files. */
#define HELD_ARRAY_BYTES ((size_t)48 << 20)

typedef struct importer {
    kt_import_desc desc;
    kt_source *source;
    kt_import_files files;
    kt_meter meter;
    kt_readers readers;
    KT_ARRAY(kt_contribution) contributions;
    kt_events windows;
} importer;

static kt_status read_file(importer *importer, kt_import_file *file)
{
    KT_TRY(kt_check_file(file));
    FILE *stream = fopen(file->path, "rbe");
    if (!stream)
        return kt_fail(KT_ERROR_IO, "cannot read %s: %s", file->path, strerror(errno));
    kt_input input;
    kt_reading reading = {&importer->desc,
                          importer->source,
                          file->path,
                          &input,
                          .number = (uint64_t)(file - importer->files.list.items) + 1,
                          .windows = &importer->windows};
    kt_status status = kt_input_open(&input, stream, &importer->meter);
    if (status == KT_OK && input.is_damaged && input.next == input.end)
        status = kt_fail(KT_ERROR_FORMAT, "its gzip data is cut or damaged before the first event");
    if (status == KT_OK)
        status = kt_readers_read(&importer->readers, &reading);
    kt_input_close(&input);
    file->is_stray = reading.is_stray;
    if (status != KT_OK && !reading.has_named_it)
        kt_set_error("cannot read %s: %s", file->path, kt_last_error());
    return status;
}

/* A file that fails leaves no events behind. */
static kt_status take_file(importer *importer, kt_import_file *file)
{
    kt_source *source = importer->source;
    kt_source_size before = kt_size_of_source(source);
    size_t window_count = importer->windows.count;
    kt_status status = read_file(importer, file);
    if (status == KT_OK) {
        kt_contribution contribution = {file->path, before, kt_size_of_source(source),
                                        importer->windows.count > window_count};
        return kt_array_push(&importer->contributions, contribution) ? KT_OK : kt_fail_memory();
    }
    kt_trace_truncate(source->trace, before.events);
    source->index.chunks.count = before.chunks;
    importer->windows.count = window_count;
    return kt_settle_file(file, status);
}

static kt_status add_note(void *trace, bool is_loss, const char *text)
{
    return kt_trace_add_note(trace, is_loss, "%s", text);
}

static kt_status join_files(importer *importer)
{
    const kt_contribution *files = importer->contributions.items;
    size_t count = importer->contributions.count;
    kt_events windows = {0};
    kt_status status = kt_find_coverage(importer->source, files, count, &importer->windows, &windows);
    if (status == KT_OK)
        status = kt_drop_repeats(importer->source, files, count);
    KT_EACH(window, &windows)
        if (status == KT_OK)
            status = kt_trace_add_event(importer->source->trace, window);
    kt_array_free(&windows);
    return status;
}

static kt_status read_files(importer *importer)
{
    KT_TRY(kt_list_files(&importer->desc, &importer->files));
    importer->meter =
        (kt_meter){importer->desc.progress, 0, importer->files.has_pipe ? 0 : importer->files.total_bytes};
    KT_EACH(file, &importer->files.list)
        KT_TRY(take_file(importer, file));
    KT_TRY(kt_note_left_out(&importer->files, add_note, importer->source->trace));
    return join_files(importer);
}

static void keep_events_in(kt_trace *trace, const kt_allocator *allocator)
{
    trace->gpu.allocator = trace->host.allocator = trace->marks.allocator = allocator;
}

static kt_status read_in_bounded_memory(importer *importer, bool must_be_whole)
{
    kt_trace *trace = importer->source->trace;
    kt_overflow overflow;
    kt_overflow_open(&overflow, must_be_whole ? SIZE_MAX : HELD_ARRAY_BYTES);
    keep_events_in(trace, &overflow.allocator);
    kt_status status = kt_readers_close(&importer->readers, read_files(importer));
    if (status == KT_OK && overflow.files.count)
        status = kt_source_pack(importer->source);
    if (status != KT_OK)
        kt_trace_free_events(trace);
    keep_events_in(trace, &kt_page_allocator);
    kt_overflow_close(&overflow);
    return status;
}

static kt_status open_source(const kt_import_desc *desc, bool must_be_whole, kt_source **source, bool *is_stray)
{
    *source = NULL;
    importer importer = {0};
    KT_TRY(kt_read_desc(&importer.desc, sizeof importer.desc, desc));
    KT_TRY(kt_source_create(&kt_page_allocator, source));
    importer.source = *source;
    kt_status status = read_in_bounded_memory(&importer, must_be_whole);
    *is_stray = importer.files.list.count && importer.files.list.items[0].is_stray;
    kt_import_files_free(&importer.files);
    kt_array_free(&importer.contributions);
    kt_array_free(&importer.windows);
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

kt_status kt_import_telling_strays(const kt_import_desc *desc, kt_source **source, bool *is_stray)
{
    return open_source(desc, false, source, is_stray);
}

kt_status kt_trace_import(const kt_import_desc *desc, kt_trace **trace)
{
    if (!trace)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_trace_import needs a place for the trace");
    kt_source *source;
    kt_status status = open_source(desc, true, &source, &(bool){false});
    *trace = status == KT_OK ? kt_source_leave_trace(source) : NULL;
    return status;
}
