/* A .ktrace. Checksums would keep nearly every mutation from the decoder, so an input that is no .ktrace is taken for a
 * count of events and an unpacked payload, and given a sound frame. */
#include "trace/reader.h"
#include "use.h"

#include <zstd.h>

static void frame(const uint8_t *bytes, size_t size, kt_buffer *out)
{
    size_t bound = ZSTD_compressBound(size);
    char *chunk = kt_buffer_room(out, KT_CHUNK_HEADER_SIZE + bound);
    if (!chunk)
        return;
    char *payload = chunk + KT_CHUNK_HEADER_SIZE;
    kt_chunk_header header = {
        .version = KT_FORMAT_VERSION,
        .kind = KT_CHUNK_EVENTS,
        .flags = KT_CHUNK_LAST,
        .event_count = bytes[0],
        .packed_size = (uint32_t)ZSTD_compress(payload, bound, bytes + 1, size - 1, 1),
        .unpacked_size = (uint32_t)size - 1,
    };
    header.checksum = kt_crc32c(payload, header.packed_size);
    kt_chunk_header_write(&header, (unsigned char *)chunk);
    out->size = KT_CHUNK_HEADER_SIZE + header.packed_size;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    kt_reader reader = {0};
    if (!size || kt_trace_create(NULL, &reader.trace) != KT_OK)
        return 0;
    kt_buffer file = {0};
    if (kt_looks_like_ktrace(bytes, size))
        kt_put_bytes(&file, bytes, size);
    else
        frame(bytes, size, &file);
    kt_status status = kt_reader_feed(&reader, file.bytes, file.size);
    if (status == KT_OK)
        status = kt_reader_end_input(&reader, "input");
    use_trace(reader.trace, kt_reader_close(&reader, status));
    kt_buffer_free(&file);
    return 0;
}
