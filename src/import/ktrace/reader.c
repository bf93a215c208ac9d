/* kerntime's own files, whose chunks go into the source's index and are unpacked when their turn comes. */
#include "trace/reader.h"
#include "import/formats.h"

/* Damage to its first chunk costs a .ktrace only that chunk. */
static bool recognises(const kt_input *input, const char *path)
{
    size_t size = (size_t)(input->end - input->next);
    if (kt_looks_like_ktrace(input->next, size))
        return true;
    return !kt_advice_on(input, path) &&
           (kt_has_suffix(path, ".ktrace") || memmem(input->next, size, KT_CHUNK_MARKER, KT_CHUNK_MARKER_SIZE));
}

static kt_status read_chunks(kt_reading *reading)
{
    kt_input *input = reading->input;
    kt_reader *reader = reading->state;
    reader->trace = reading->source->trace;
    reader->index = &reading->source->index;
    bool can_reopen = kt_input_is_plain(input) && kt_file_size(reading->path) >= 0;
    KT_TRY(kt_index_begin_input(reader->index, (kt_indexed_input){reading->path, can_reopen}));
    reader->scanner.offset = kt_input_offset(input);
    kt_status status;
    uint64_t earlier_bytes = reader->decoder.file_bytes;
    do {
        reader->decoder.file_bytes = earlier_bytes + input->file_bytes;
        status = kt_reader_feed(reader, input->next, (size_t)(input->end - input->next));
        input->next = input->end;
    } while (status == KT_OK && kt_input_refill(input));
    if (status == KT_OK)
        status = input->status;
    if (status != KT_OK) {
        kt_scanner_free(&reader->scanner);
        return status;
    }
    reading->has_named_it = true;
    return kt_reader_end_input(reader, reading->path);
}

static kt_status close_reader(void *state, kt_status status)
{
    return kt_reader_close(state, status);
}

const kt_format_reader kt_ktrace_reader = {recognises, read_chunks, sizeof(kt_reader), .close = close_reader};
