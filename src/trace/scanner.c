#include "trace/scanner.h"

kt_status kt_scanner_feed(kt_scanner *scanner, const void *bytes, size_t size)
{
    if (scanner->next) {
        scanner->bytes.size -= scanner->next;
        memmove(scanner->bytes.bytes, scanner->bytes.bytes + scanner->next, scanner->bytes.size);
        scanner->offset += scanner->next;
        scanner->next = 0;
    }
    kt_put_bytes(&scanner->bytes, bytes, size);
    return kt_buffer_finish(&scanner->bytes);
}

static bool read_header(const char *bytes, kt_chunk_header *header)
{
    return kt_chunk_header_read((const unsigned char *)bytes, header) && header->packed_size <= KT_CHUNK_SIZE_LIMIT;
}

/* The offset, after 0, of the first place where a chunk begins or, given more bytes, could; `size` if there is none. */
static size_t resynchronise(const char *bytes, size_t size)
{
    for (const char *at = bytes; (at = memchr(at + 1, KT_CHUNK_MARKER[0], (size_t)(bytes + size - at - 1)));) {
        size_t rest = (size_t)(bytes + size - at);
        if (rest >= KT_CHUNK_HEADER_SIZE ? read_header(at, &(kt_chunk_header){0})
                                         : memcmp(at, KT_CHUNK_MARKER, KT_MIN(rest, KT_CHUNK_MARKER_SIZE)) == 0)
            return (size_t)(at - bytes);
    }
    return size;
}

/* A chunk that was cut and then had others joined on holds their headers. Looking for one first keeps a file of
 * nothing but headers, each claiming the rest as its payload, from costing a checksum of the rest for each. */
static bool is_intact(const kt_chunk *chunk)
{
    return resynchronise(chunk->bytes, chunk->size) + KT_CHUNK_HEADER_SIZE > chunk->size &&
           kt_crc32c(chunk->bytes + KT_CHUNK_HEADER_SIZE, chunk->header.packed_size) == chunk->header.checksum;
}

bool kt_scanner_next(kt_scanner *scanner, bool is_at_end, kt_chunk *chunk)
{
    while (scanner->next < scanner->bytes.size) {
        size_t available = scanner->bytes.size - scanner->next;
        chunk->bytes = scanner->bytes.bytes + scanner->next;
        chunk->offset = scanner->offset + scanner->next;
        bool is_short = available < KT_CHUNK_HEADER_SIZE &&
                        memcmp(chunk->bytes, KT_CHUNK_MARKER, KT_MIN(available, KT_CHUNK_MARKER_SIZE)) == 0;
        if (available >= KT_CHUNK_HEADER_SIZE && read_header(chunk->bytes, &chunk->header)) {
            chunk->size = KT_CHUNK_HEADER_SIZE + (size_t)chunk->header.packed_size;
            is_short = available < chunk->size;
            if (!is_short && is_intact(chunk)) {
                scanner->next += chunk->size;
                return true;
            }
        }
        if (is_short && !is_at_end)
            break;
        size_t skipped = resynchronise(chunk->bytes, available);
        bool is_last = skipped + KT_CHUNK_HEADER_SIZE > available; /* a cut may end in what looks like a marker */
        *(is_short && is_last ? &scanner->cut_bytes : &scanner->damaged_bytes) += skipped;
        scanner->next += skipped;
    }
    return false;
}

void kt_scanner_free(kt_scanner *scanner)
{
    kt_buffer_free(&scanner->bytes);
    *scanner = (kt_scanner){0};
}
