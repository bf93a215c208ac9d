/* A .ktrace. Checksums and zstd would keep nearly every mutation from the decoder, so most mutations are made inside a
 * chunk, which is then packed and sealed again. Each input is thus a file that the commands can be run on. */
#include "fuzz.h"
#include "support/test.h"
#include "trace/scanner.h"

#include <zstd.h>

static uint8_t unpacked[1 << 16], packed[ZSTD_COMPRESSBOUND(sizeof unpacked)];

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char *path;
    path = path ? path : test_path("input.ktrace");
    fuzz_write_file(path, bytes, size);
    fuzz_use_trace(path, size);
    return 0;
}

/* Any one of the sound chunks; its size is 0 if there is none. */
static kt_chunk pick_chunk(const uint8_t *bytes, size_t size, uint64_t *seed)
{
    kt_scanner scanner = {.bytes = {.bytes = (char *)bytes, .size = size}};
    kt_chunk picked = {0};
    kt_chunk chunk;
    for (uint64_t count = 1; kt_scanner_next(&scanner, true, &chunk); count++)
        if (test_random(seed, count) == 0)
            picked = chunk;
    return picked;
}

/* Half of these keep the length, which leaves the sizes of the columns true. */
static size_t mutate_payload(size_t size, uint64_t *seed)
{
    if (!size || test_random(seed, 2))
        return LLVMFuzzerMutate(unpacked, size, sizeof unpacked);
    size_t start = test_random(seed, size);
    size_t length = 1 + test_random(seed, KT_MIN(size - start, 32));
    LLVMFuzzerMutate(unpacked + start, length, length);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed)
{
    uint64_t state = seed;
    kt_chunk chunk = pick_chunk(bytes, size, &state);
    kt_chunk_header *header = &chunk.header;
    if (!chunk.size || test_random(&state, 16) == 0)
        return LLVMFuzzerMutate(bytes, size, capacity);
    size_t length = ZSTD_decompress(unpacked, sizeof unpacked, chunk.bytes + KT_CHUNK_HEADER_SIZE, header->packed_size);
    length = mutate_payload(ZSTD_isError(length) ? 0 : length, &state);
    size_t packed_size = ZSTD_compress(packed, sizeof packed, unpacked, length, 1);
    if (size - header->packed_size + packed_size > capacity)
        return LLVMFuzzerMutate(bytes, size, capacity);

    uint8_t *start = (uint8_t *)chunk.bytes;
    size_t rest = (size_t)(bytes + size - start) - chunk.size;
    size = size - header->packed_size + packed_size;
    memmove(start + KT_CHUNK_HEADER_SIZE + packed_size, start + chunk.size, rest);
    memcpy(start + KT_CHUNK_HEADER_SIZE, packed, packed_size);
    header->packed_size = (uint32_t)packed_size;
    header->unpacked_size = (uint32_t)length;
    header->checksum = kt_crc32c(packed, packed_size);
    if (test_random(&state, 8) == 0)
        LLVMFuzzerMutate((uint8_t *)header, sizeof *header, sizeof *header);
    kt_chunk_header_write(header, start);
    return size;
}
