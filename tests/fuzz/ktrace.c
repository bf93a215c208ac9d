/* A .ktrace. Checksums and zstd would keep nearly every mutation from the decoder, so most are made to the bytes
 * inside a chunk, or to the events, which are then packed again. Each input is a file that the commands can be run on.
 */
#include "fuzz.h"
#include "support/test.h"
#include "trace/encoder.h"
#include "trace/reader.h"

#include <zstd.h>

#define MOST_EVENTS 600

static uint8_t unpacked[1 << 16], packed[ZSTD_COMPRESSBOUND(sizeof unpacked)];

/* A few bytes can hold very many events. Those take most of the time, and reach nothing new. */
static bool is_tedious(const uint8_t *bytes, size_t size)
{
    kt_scanner scanner = {.bytes = {.bytes = (char *)bytes, .size = size}};
    size_t count = 0;
    for (kt_chunk chunk; kt_scanner_next(&scanner, true, &chunk);)
        count += chunk.header.event_count <= KT_CHUNK_EVENT_LIMIT ? chunk.header.event_count : 0;
    return count > MOST_EVENTS;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char *path;
    if (is_tedious(bytes, size))
        return 0;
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

/* Each of these returns the new size, or 0 if it has changed nothing. */
static size_t mutate_chunk(uint8_t *bytes, size_t size, size_t capacity, uint64_t *seed)
{
    kt_chunk chunk = pick_chunk(bytes, size, seed);
    kt_chunk_header *header = &chunk.header;
    if (!chunk.size)
        return 0;
    size_t length = ZSTD_decompress(unpacked, sizeof unpacked, chunk.bytes + KT_CHUNK_HEADER_SIZE, header->packed_size);
    length = mutate_payload(ZSTD_isError(length) ? 0 : length, seed);
    size_t packed_size = ZSTD_compress(packed, sizeof packed, unpacked, length, 1);
    if (size - header->packed_size + packed_size > capacity)
        return 0;

    uint8_t *start = (uint8_t *)chunk.bytes;
    size_t rest = (size_t)(bytes + size - start) - chunk.size;
    size = size - header->packed_size + packed_size;
    memmove(start + KT_CHUNK_HEADER_SIZE + packed_size, start + chunk.size, rest);
    memcpy(start + KT_CHUNK_HEADER_SIZE, packed, packed_size);
    header->packed_size = (uint32_t)packed_size;
    header->unpacked_size = (uint32_t)length;
    header->checksum = kt_crc32c(packed, packed_size);
    if (test_random(seed, 8) == 0)
        LLVMFuzzerMutate((uint8_t *)header, sizeof *header, sizeof *header);
    kt_chunk_header_write(header, start);
    return size;
}

static int64_t any_time(uint64_t *seed)
{
    return (KT_TIME_LIMIT_NS >> test_random(seed, 64)) * ((int64_t)test_random(seed, 3) - 1);
}

/* The same change to a run of events, since it takes many to make a sum overflow or a finding appear. */
static void mutate_run(kt_events *events, uint64_t *seed)
{
    kt_event model = events->items[test_random(seed, events->count)];
    size_t first = test_random(seed, events->count);
    size_t end = first + 1 + test_random(seed, 1 + ((events->count - first - 1) >> test_random(seed, 8)));
    int64_t ns = any_time(seed);
    uint64_t change = test_random(seed, 7);
    for (kt_event *event = events->items + first; event < events->items + end; event++) {
        kt_event changed = *event;
        changed.kind = change == 0 ? (event->kind + (uint64_t)ns % 5 - 2) & 63 : event->kind;
        changed.track = change == 1 ? model.track : event->track;
        changed.name = change == 2 ? model.name : event->name;
        changed.detail = change == 3 ? model.detail : event->detail;
        changed.start_ns = (int64_t)((uint64_t)event->start_ns + (change == 4 || change == 5 ? (uint64_t)ns : 0));
        changed.end_ns = (int64_t)((uint64_t)event->end_ns + (change >= 5 ? (uint64_t)ns : 0));
        if (kt_event_is_sound(&changed))
            *event = changed;
    }
}

static size_t mutate_events(uint8_t *bytes, size_t size, size_t capacity, uint64_t *seed)
{
    kt_reader reader = {.is_live = true};
    kt_buffer out = {0};
    fuzz_require(kt_trace_create(NULL, &reader.trace) == KT_OK);
    kt_trace *trace = reader.trace;
    kt_events *events = (kt_events *[]){&trace->gpu, &trace->host, &trace->marks}[test_random(seed, 3)];
    if (kt_reader_close(&reader, kt_reader_feed(&reader, bytes, size)) == KT_OK && kt_trace_finish(trace) == KT_OK &&
        events->count) {
        mutate_run(events, seed);
        (void)kt_encode_trace(trace, &out);
    }
    size = out.size <= capacity ? out.size : 0;
    if (size)
        memcpy(bytes, out.bytes, size);
    kt_buffer_free(&out);
    kt_trace_destroy(trace);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed)
{
    uint64_t state = seed;
    size_t changed = seed % 16 ? (seed % 3 ? mutate_chunk : mutate_events)(bytes, size, capacity, &state) : 0;
    return changed ? changed : LLVMFuzzerMutate(bytes, size, capacity);
}
