#include "trace/chunk.h"

#include <string.h>

#define HEADER_CHECKSUM_OFFSET (KT_CHUNK_HEADER_SIZE - 4)

static unsigned char *put(unsigned char *bytes, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)(value >> 8 * i);
    return bytes + size;
}

static uint64_t take(const unsigned char **bytes, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)(*bytes)[i] << 8 * i;
    *bytes += size;
    return value;
}

void kt_chunk_header_write(const kt_chunk_header *header, unsigned char bytes[KT_CHUNK_HEADER_SIZE])
{
    const unsigned char *marker = (const unsigned char *)KT_CHUNK_MARKER;
    unsigned char *next = put(bytes, take(&marker, KT_CHUNK_MARKER_SIZE), KT_CHUNK_MARKER_SIZE);
    next = put(next, header->version, 2);
    next = put(next, header->kind, 1);
    next = put(next, header->flags, 1);
    next = put(next, header->event_count, 4);
    next = put(next, header->stream, 8);
    next = put(next, header->sequence, 8);
    next = put(next, (uint64_t)header->start_ns, 8);
    next = put(next, (uint64_t)header->end_ns, 8);
    next = put(next, header->packed_size, 4);
    next = put(next, header->unpacked_size, 4);
    next = put(next, header->checksum, 4);
    put(next, kt_crc32c(bytes, HEADER_CHECKSUM_OFFSET), 4);
}

bool kt_chunk_header_read(const unsigned char bytes[KT_CHUNK_HEADER_SIZE], kt_chunk_header *header)
{
    if (memcmp(bytes, KT_CHUNK_MARKER, KT_CHUNK_MARKER_SIZE) != 0)
        return false;
    const unsigned char *next = bytes + KT_CHUNK_MARKER_SIZE;
    header->version = (uint16_t)take(&next, 2);
    header->kind = (uint8_t)take(&next, 1);
    header->flags = (uint8_t)take(&next, 1);
    header->event_count = (uint32_t)take(&next, 4);
    header->stream = take(&next, 8);
    header->sequence = take(&next, 8);
    header->start_ns = (int64_t)take(&next, 8);
    header->end_ns = (int64_t)take(&next, 8);
    header->packed_size = (uint32_t)take(&next, 4);
    header->unpacked_size = (uint32_t)take(&next, 4);
    header->checksum = (uint32_t)take(&next, 4);
    return take(&next, 4) == kt_crc32c(bytes, HEADER_CHECKSUM_OFFSET);
}
