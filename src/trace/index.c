#include "trace/index.h"

#include <errno.h>

kt_status kt_index_begin_input(kt_index *index, kt_indexed_input input)
{
    input.path = kt_arena_copy(&index->paths, input.path, strlen(input.path));
    return input.path && kt_array_push(&index->inputs, input) ? KT_OK : kt_fail_memory();
}

kt_status kt_index_add(kt_index *index, const kt_chunk *chunk, kt_chunk_origin origin)
{
    const kt_chunk_header *header = &chunk->header;
    kt_indexed_chunk entry = {
        .start_ns = kt_clamp_time(header->start_ns),
        .end_ns = kt_clamp_time(header->end_ns),
        .offset = chunk->offset,
        .size = (uint32_t)chunk->size,
        .checksum = header->checksum,
        .event_count = header->event_count,
        .input = (uint32_t)index->inputs.count - 1,
        .origin = origin,
        /* A small trace is kept whole, and so may be replaced while it is read. */
        .is_spooled = !kt_array_last(&index->inputs)->can_reopen || kt_spool_has_room(&index->spool, chunk->size),
        .is_lasting = header->flags & KT_CHUNK_LASTING,
    };
    if (entry.is_spooled) {
        entry.offset = index->spool.size;
        KT_TRY(kt_spool_append(&index->spool, chunk->bytes, chunk->size));
    }
    return kt_array_push(&index->chunks, entry) ? KT_OK : kt_fail_memory();
}

void kt_index_free(kt_index *index)
{
    kt_array_free(&index->chunks);
    kt_array_free(&index->inputs);
    kt_spool_free(&index->spool);
    kt_arena_free(&index->paths);
}

static void close_file(kt_index_reader *reader)
{
    if (reader->file)
        (void)fclose(reader->file);
    reader->file = NULL;
}

static kt_status read_from_file(const char *path, const kt_indexed_chunk *entry, kt_index_reader *reader)
{
    if (reader->input != entry->input)
        close_file(reader);
    reader->input = entry->input;
    if (!reader->file && !(reader->file = fopen(path, "rbe")))
        return kt_fail(KT_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    char *bytes = reader->bytes.items;
    bool is_read = fseeko(reader->file, (off_t)entry->offset, SEEK_SET) == 0 &&
                   fread(bytes, 1, entry->size, reader->file) == entry->size;
    if (ferror(reader->file))
        return kt_fail(KT_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    kt_chunk_header header;
    if (is_read && kt_chunk_header_read((const unsigned char *)bytes, &header) && header.checksum == entry->checksum &&
        header.packed_size == entry->size - KT_CHUNK_HEADER_SIZE &&
        kt_crc32c(bytes + KT_CHUNK_HEADER_SIZE, header.packed_size) == header.checksum)
        return KT_OK;
    return kt_fail(KT_ERROR_IO, "cannot read %s: it was replaced or cut while it was being read", path);
}

kt_status kt_index_read(const kt_index *index, const kt_indexed_chunk *entry, kt_index_reader *reader, kt_chunk *chunk)
{
    if (!kt_array_reserve(&reader->bytes, entry->size))
        return kt_fail_memory();
    KT_TRY(entry->is_spooled ? kt_spool_read(&index->spool, entry->offset, reader->bytes.items, entry->size)
                             : read_from_file(index->inputs.items[entry->input].path, entry, reader));
    *chunk = (kt_chunk){.bytes = reader->bytes.items, .size = entry->size};
    kt_chunk_header_read((const unsigned char *)chunk->bytes, &chunk->header);
    return KT_OK;
}

void kt_index_reader_free(kt_index_reader *reader)
{
    close_file(reader);
    kt_array_free(&reader->bytes);
}
