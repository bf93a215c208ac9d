#include "import/start.h"

#include "base/os/file.h"
#include "import/input.h"
#include "trace/reader.h"

void kt_start_search_begin(kt_start_search *search)
{
    *search = (kt_start_search){.start_ns = INT64_MAX, .latest_ns = INT64_MIN};
    if (kt_trace_create(NULL, &search->scratch) != KT_OK)
        search->start_ns = KT_ABSENT;
}

static void take_starts(kt_start_search *search, kt_events *events)
{
    KT_EACH(event, events)
        if (kt_has_span(event->kind) && event->kind != KT_EVENT_WINDOW && !(event->flags & KT_EVENT_UNTIMED))
            search->start_ns = KT_MIN(search->start_ns, event->start_ns);
    events->count = 0;
}

/* A chunk's range covers its marks too, so it is only a bound. The first of each stream says which clock that is on. */
static void search_chunk(kt_start_search *search, const kt_chunk *chunk)
{
    const kt_chunk_header *header = &chunk->header;
    if (header->kind != KT_CHUNK_EVENTS || header->version > KT_FORMAT_VERSION || !header->event_count)
        return;
    search->latest_ns = KT_MAX(search->latest_ns, header->end_ns);
    if (header->start_ns >= search->start_ns && kt_map_get(&search->streams, header->stream))
        return;
    kt_trace *scratch = search->scratch;
    kt_status status = kt_decode_chunk(&search->decoder, header, chunk->bytes + KT_CHUNK_HEADER_SIZE, scratch);
    if (status != KT_OK || !kt_map_put(&search->streams, header->stream, 1))
        search->start_ns = KT_ABSENT;
    take_starts(search, &scratch->gpu);
    take_starts(search, &scratch->host);
    take_starts(search, &scratch->marks);
}

void kt_start_search_file(kt_start_search *search, const char *path)
{
    FILE *file = search->start_ns != KT_ABSENT && kt_file_size(path) >= 0 ? fopen(path, "rbe") : NULL;
    if (!file) {
        search->start_ns = KT_ABSENT;
        return;
    }
    kt_input input;
    kt_scanner scanner = {0};
    bool is_good = kt_input_open(&input, file, NULL) == KT_OK &&
                   kt_looks_like_ktrace(input.next, (size_t)(input.end - input.next));
    uint64_t earlier_bytes = search->decoder.file_bytes;
    for (bool has_more = true; is_good && has_more;) {
        search->decoder.file_bytes = earlier_bytes + input.file_bytes;
        is_good = kt_scanner_feed(&scanner, input.next, (size_t)(input.end - input.next)) == KT_OK;
        input.next = input.end;
        has_more = kt_input_refill(&input);
        for (kt_chunk chunk; is_good && kt_scanner_next(&scanner, !has_more, &chunk);)
            search_chunk(search, &chunk);
    }
    if (!is_good || input.status != KT_OK)
        search->start_ns = KT_ABSENT;
    kt_scanner_free(&scanner);
    kt_input_close(&input);
}

int64_t kt_start_search_end(kt_start_search *search)
{
    bool is_known = search->start_ns != KT_ABSENT && search->start_ns != INT64_MAX;
    for (size_t i = 1; is_known && i < search->scratch->processes.count; i++)
        is_known = search->scratch->processes.items[i].clock == search->scratch->processes.items[0].clock;
    kt_trace_destroy(search->scratch);
    kt_decoder_free(&search->decoder);
    kt_map_free(&search->streams);
    return is_known ? search->start_ns : KT_ABSENT;
}
