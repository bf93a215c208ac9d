#include "trace/encoder.h"

#include "base/os/system.h"

#include <zstd.h>

#define COMPRESSION_LEVEL 1
#define SKIPPABLE_EVENTS 1024

/* A chunk that shrinks more than this is regular enough for gzip to take it past the readers' limit. */
#define PADDED_EXPANSION 50

/* Numbers what a chunk uses of a table from 1, in order of first use. */
typedef struct numbering {
    KT_ARRAY(uint32_t) local; /* by the table's number */
    KT_ARRAY(uint32_t) used;
} numbering;

struct kt_encoder {
    const kt_allocator *allocator;
    uint64_t stream, sequence;
    ZSTD_CCtx *compressor;
    numbering tracks, names, details;
    numbering frame_texts, frames, stacks;
    KT_ARRAY(uint32_t) detail_stacks;
    kt_buffer definitions, columns[KT_COLUMN_COUNT], stack_part, packed;
};

kt_status kt_encoder_create(const kt_allocator *allocator, kt_encoder **encoder)
{
    kt_encoder *made = *encoder = KT_NEW(allocator, kt_encoder);
    if (!made)
        return kt_fail_memory();
    numbering empty = {.local.allocator = allocator, .used.allocator = allocator};
    made->allocator = made->definitions.allocator = made->packed.allocator = allocator;
    made->stack_part.allocator = made->detail_stacks.allocator = allocator;
    made->tracks = made->names = made->details = made->frame_texts = made->frames = made->stacks = empty;
    for (size_t i = 0; i < KT_COLUMN_COUNT; i++)
        made->columns[i].allocator = allocator;
    made->stream = kt_system_random();
    made->compressor = ZSTD_createCCtx();
    if (made->compressor)
        return KT_OK;
    kt_encoder_destroy(made);
    *encoder = NULL;
    return kt_fail_memory();
}

static void free_numbering(numbering *numbering)
{
    kt_array_free(&numbering->local);
    kt_array_free(&numbering->used);
}

void kt_encoder_destroy(kt_encoder *encoder)
{
    if (!encoder)
        return;
    ZSTD_freeCCtx(encoder->compressor);
    free_numbering(&encoder->tracks);
    free_numbering(&encoder->names);
    free_numbering(&encoder->details);
    free_numbering(&encoder->frame_texts);
    free_numbering(&encoder->frames);
    free_numbering(&encoder->stacks);
    kt_array_free(&encoder->detail_stacks);
    kt_buffer_free(&encoder->stack_part);
    kt_buffer_free(&encoder->definitions);
    kt_buffer_free(&encoder->packed);
    for (size_t i = 0; i < KT_COLUMN_COUNT; i++)
        kt_buffer_free(&encoder->columns[i]);
    kt_free(encoder->allocator, encoder);
}

uint64_t kt_encoder_stream(const kt_encoder *encoder)
{
    return encoder->stream;
}

static bool restart_numbering(numbering *numbering, size_t table_size)
{
    KT_EACH(number, &numbering->used)
        numbering->local.items[*number] = 0;
    numbering->used.count = 0;
    return kt_array_resize(&numbering->local, table_size) && kt_array_reserve(&numbering->used, table_size);
}

static uint32_t local_number(numbering *numbering, uint32_t number)
{
    if (number && !numbering->local.items[number]) {
        numbering->used.items[numbering->used.count++] = number;
        numbering->local.items[number] = (uint32_t)numbering->used.count;
    }
    return numbering->local.items[number];
}

typedef enum selection {
    PASSING = 1,
    LASTING = 2,
    EVERY = PASSING | LASTING,
} selection;

static void put_columns(kt_encoder *encoder, const kt_chunk_content *content, selection selection,
                        kt_chunk_header *header)
{
    /* Each kind keeps its own history, because calls and GPU work interleave and each runs in order. */
    struct {
        uint64_t start, link;
    } previous[KT_EVENT_KIND_LIMIT] = {{0}};
    kt_buffer *columns = encoder->columns;
    for (size_t i = 0; i < content->count; i++) {
        const kt_event *event = &content->events[i];
        bool is_lasting = kt_is_lasting(event->kind);
        if (!(selection & (is_lasting ? LASTING : PASSING)))
            continue;
        uint64_t start = (uint64_t)event->start_ns;
        kt_put_varint(&columns[KT_COLUMN_KIND], event->kind | (uint64_t)event->flags << 6);
        kt_put_varint(&columns[KT_COLUMN_TRACK], local_number(&encoder->tracks, event->track));
        kt_put_varint(&columns[KT_COLUMN_NAME], local_number(&encoder->names, event->name));
        kt_put_varint(&columns[KT_COLUMN_DETAIL], local_number(&encoder->details, event->detail));
        kt_put_varint(&columns[KT_COLUMN_LINK], kt_zigzag(event->link - previous[event->kind].link));
        kt_put_varint(&columns[KT_COLUMN_START], kt_zigzag(start - previous[event->kind].start));
        kt_put_varint(&columns[KT_COLUMN_END],
                      kt_has_span(event->kind) ? (uint64_t)event->end_ns - start : kt_zigzag((uint64_t)event->value));
        previous[event->kind].start = start;
        previous[event->kind].link = event->link;
        header->flags |= is_lasting ? KT_CHUNK_LASTING : 0;
        bool is_first = !header->event_count++;
        header->start_ns = is_first ? event->start_ns : KT_MIN(header->start_ns, event->start_ns);
        header->end_ns = is_first ? kt_event_end_ns(event) : KT_MAX(header->end_ns, kt_event_end_ns(event));
    }
}

static void put_text(kt_buffer *out, const char *text)
{
    kt_put_bytes(out, text, strlen(text) + 1);
}

static void put_detail(kt_buffer *out, const kt_tables *tables, uint32_t detail)
{
    kt_attributes set = kt_detail(tables, detail);
    kt_put_varint(out, set.count);
    KT_EACH(attribute, &set) {
        put_text(out, kt_string(tables, attribute->key));
        kt_put_varint(out, attribute->type);
        if (attribute->type == KT_TEXT)
            put_text(out, kt_string(tables, (uint32_t)attribute->integer));
        else
            kt_put_varint(out, kt_zigzag((uint64_t)attribute->integer));
    }
}

static void put_processes_and_devices(kt_buffer *out, const kt_trace *trace)
{
    kt_put_varint(out, trace->processes.count);
    KT_EACH(process, &trace->processes) {
        put_text(out, process->host);
        put_text(out, process->clock);
        kt_put_varint(out, kt_zigzag((uint64_t)process->wall_offset_ns));
        kt_put_varint(out, kt_zigzag((uint64_t)process->id));
        kt_put_varint(out, kt_zigzag((uint64_t)process->rank));
        put_detail(out, &trace->tables, process->detail);
    }
    kt_put_varint(out, trace->devices.count);
    KT_EACH(device, &trace->devices) {
        kt_put_varint(out, device->process);
        put_text(out, device->api);
        put_text(out, device->name);
        put_text(out, device->identity);
        put_detail(out, &trace->tables, device->detail);
    }
}

static void put_definitions(kt_encoder *encoder, const kt_chunk_content *content)
{
    kt_buffer *out = &encoder->definitions;
    put_processes_and_devices(out, content->definitions);
    kt_put_varint(out, encoder->tracks.used.count);
    KT_EACH(number, &encoder->tracks.used) {
        const kt_track *track = &content->definitions->tracks.items[*number];
        kt_put_varint(out, track->kind);
        kt_put_varint(out, track->process);
        kt_put_varint(out, track->kind == KT_TRACK_THREAD ? 0 : track->device);
        kt_put_varint(out, track->id);
        put_text(out, track->name);
    }
    kt_put_varint(out, encoder->names.used.count);
    KT_EACH(number, &encoder->names.used)
        put_text(out, kt_string(content->tables, *number));
    kt_put_varint(out, encoder->details.used.count);
    KT_EACH(number, &encoder->details.used)
        put_detail(out, content->tables, *number);
    for (size_t i = 0; i < KT_COLUMN_COUNT; i++)
        kt_put_varint(out, encoder->columns[i].size);
}

/* Numbers a stack after those of its callers. */
static void number_stack(numbering *stacks, const kt_tables *tables, uint32_t stack)
{
    size_t count = 0;
    for (uint32_t at = stack; at && !stacks->local.items[at]; at = kt_stack_node_at(tables, at).parent)
        count++;
    stacks->used.count += count;
    for (size_t number = stacks->used.count; count--; number--, stack = kt_stack_node_at(tables, stack).parent) {
        stacks->used.items[number - 1] = stack;
        stacks->local.items[stack] = (uint32_t)number;
    }
}

static void put_frames(kt_encoder *encoder, const kt_tables *tables)
{
    kt_buffer *out = &encoder->stack_part;
    kt_put_varint(out, encoder->frames.used.count);
    KT_EACH(number, &encoder->frames.used) {
        const kt_stored_frame *frame = kt_stored_frame_at(tables, *number);
        const uint32_t texts[] = {frame->function, frame->file, frame->module_class, frame->binary, frame->build_id};
        for (size_t i = 0; i < KT_COUNT(texts); i++) {
            uint32_t known = encoder->frame_texts.local.items[texts[i]];
            kt_put_varint(out, local_number(&encoder->frame_texts, texts[i]));
            if (texts[i] && !known)
                put_text(out, kt_string(tables, texts[i]));
        }
        kt_put_varint(out, frame->line);
        kt_put_varint(out, frame->offset);
    }
}

/* Leaves the part empty where no event has a stack. */
static kt_status put_stacks(kt_encoder *encoder, const kt_tables *tables, const kt_chunk_stacks *of_details)
{
    kt_buffer *out = &encoder->stack_part;
    kt_buffer_clear(out);
    if (!restart_numbering(&encoder->frame_texts, kt_interner_count(&tables->strings)) ||
        !restart_numbering(&encoder->frames, kt_interner_count(&tables->frames)) ||
        !restart_numbering(&encoder->stacks, kt_interner_count(&tables->stacks)))
        return kt_fail_memory();
    KT_EACH(stack, of_details)
        number_stack(&encoder->stacks, tables, *stack);
    if (!encoder->stacks.used.count)
        return KT_OK;
    if (encoder->stacks.used.count > KT_CHUNK_EVENT_LIMIT)
        return kt_fail(KT_ERROR_LIMIT, "a chunk's stacks are past the format's limit");

    KT_EACH(stack, &encoder->stacks.used)
        local_number(&encoder->frames, kt_stack_node_at(tables, *stack).frame);
    put_frames(encoder, tables);
    kt_put_varint(out, encoder->stacks.used.count);
    KT_EACH(stack, &encoder->stacks.used) {
        kt_stack_node node = kt_stack_node_at(tables, *stack);
        kt_put_varint(out, encoder->stacks.local.items[*stack] - encoder->stacks.local.items[node.parent]);
        kt_put_varint(out, encoder->frames.local.items[node.frame]);
    }
    KT_EACH(stack, of_details)
        kt_put_varint(out, encoder->stacks.local.items[*stack]);
    return KT_OK;
}

/* Each part is a zstd frame of its own, so that each column gets entropy tables that suit it. */
static kt_status pack(kt_encoder *encoder, kt_buffer *part, kt_chunk_header *header)
{
    KT_TRY(kt_buffer_finish(part));
    if (part->size > KT_CHUNK_SIZE_LIMIT / 2 - header->unpacked_size)
        return kt_fail(KT_ERROR_LIMIT, "a chunk's names and attributes are past the format's limit");
    if (!part->size)
        return KT_OK;
    size_t bound = ZSTD_compressBound(part->size);
    char *room = kt_buffer_room(&encoder->packed, bound);
    if (!room)
        return kt_fail_memory();
    size_t size = ZSTD_compressCCtx(encoder->compressor, room, bound, part->bytes, part->size, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        return kt_fail(KT_ERROR_MEMORY, "cannot compress: %s", ZSTD_getErrorName(size));
    encoder->packed.size += size;
    header->unpacked_size += (uint32_t)part->size;
    return KT_OK;
}

static void put_word(kt_buffer *out, uint32_t word)
{
    for (unsigned shift = 0; shift < 32; shift += 8)
        kt_put_char(out, (char)(word >> shift));
}

/* Readers refuse what unpacks too far, so a very regular chunk gets a frame that zstd skips and gzip cannot shrink. */
static kt_status pad(kt_encoder *encoder, const kt_chunk_header *header)
{
    size_t unpacked = header->unpacked_size + header->event_count * sizeof(kt_event);
    if (unpacked <= PADDED_EXPANSION * encoder->packed.size)
        return KT_OK;
    uint32_t words = (uint32_t)(2 * unpacked / KT_CHUNK_EXPANSION_LIMIT / sizeof words);
    put_word(&encoder->packed, ZSTD_MAGIC_SKIPPABLE_START);
    put_word(&encoder->packed, words * sizeof words);
    uint64_t noise = kt_hash_mix(header->stream, header->sequence);
    for (uint32_t i = 0; i < words; i++)
        put_word(&encoder->packed, (uint32_t)(noise = kt_hash_mix(noise, i)));
    return kt_buffer_finish(&encoder->packed);
}

/* Adds the stacks to what has been packed, and appends the chunk. */
static kt_status finish_chunk(kt_encoder *encoder, kt_chunk_header header, const kt_tables *tables,
                              const kt_chunk_stacks *stacks, kt_buffer *out)
{
    KT_TRY(put_stacks(encoder, tables, stacks));
    KT_TRY(pack(encoder, &encoder->stack_part, &header));
    KT_TRY(pad(encoder, &header));
    header.packed_size = (uint32_t)encoder->packed.size;
    header.checksum = kt_crc32c(encoder->packed.bytes, encoder->packed.size);

    /* A failure must not spoil the chunks that `out` holds already. */
    if (!out->file && !out->error && !kt_buffer_room(out, KT_CHUNK_HEADER_SIZE + encoder->packed.size)) {
        out->error = 0;
        return kt_fail_memory();
    }
    unsigned char framing[KT_CHUNK_HEADER_SIZE];
    kt_chunk_header_write(&header, framing);
    kt_put_bytes(out, framing, sizeof framing);
    kt_put_bytes(out, encoder->packed.bytes, encoder->packed.size);
    return kt_buffer_finish(out);
}

kt_status kt_replace_stacks(kt_encoder *encoder, kt_chunk_header header, const void *payload, const kt_tables *tables,
                            const kt_chunk_stacks *stacks, kt_buffer *out)
{
    kt_buffer_clear(&encoder->packed);
    kt_put_bytes(&encoder->packed, payload, stacks->packed_offset);
    KT_TRY(kt_buffer_finish(&encoder->packed));
    header.unpacked_size = (uint32_t)stacks->unpacked_offset;
    return finish_chunk(encoder, header, tables, stacks, out);
}

static kt_status encode(kt_encoder *encoder, const kt_chunk_content *content, selection selection, uint8_t flags,
                        kt_buffer *out)
{
    if (!restart_numbering(&encoder->tracks, content->definitions->tracks.count) ||
        !restart_numbering(&encoder->names, kt_interner_count(&content->tables->strings)) ||
        !restart_numbering(&encoder->details, kt_interner_count(&content->tables->details)))
        return kt_fail_memory();
    kt_buffer_clear(&encoder->definitions);
    kt_buffer_clear(&encoder->packed);
    for (size_t i = 0; i < KT_COLUMN_COUNT; i++)
        kt_buffer_clear(&encoder->columns[i]);

    kt_chunk_header header = {
        .version = KT_FORMAT_VERSION,
        .kind = KT_CHUNK_EVENTS,
        .flags = flags,
        .stream = encoder->stream,
        .sequence = encoder->sequence,
    };
    put_columns(encoder, content, selection, &header);
    put_definitions(encoder, content);
    KT_TRY(pack(encoder, &encoder->definitions, &header));
    for (size_t i = 0; i < KT_COLUMN_COUNT; i++)
        KT_TRY(pack(encoder, &encoder->columns[i], &header));
    if (!kt_array_resize(&encoder->detail_stacks, encoder->details.used.count))
        return kt_fail_memory();
    kt_chunk_stacks stacks = {.items = encoder->detail_stacks.items, .count = encoder->detail_stacks.count};
    for (size_t i = 0; i < stacks.count; i++)
        stacks.items[i] = kt_detail_stack(content->tables, encoder->details.used.items[i]);
    KT_TRY(finish_chunk(encoder, header, &content->definitions->tables, &stacks, out));
    encoder->sequence++;
    return KT_OK;
}

/* A reader of a range unpacks every chunk with a lasting mark, so a few of them must not hold a large one back. */
static bool is_worth_splitting(const kt_chunk_content *content)
{
    size_t lasting_count = 0;
    bool has_spans = false;
    for (size_t i = 0; i < content->count; i++) {
        lasting_count += kt_is_lasting(content->events[i].kind);
        has_spans |= !kt_is_mark(content->events[i].kind);
    }
    return has_spans && lasting_count && content->count - lasting_count >= SKIPPABLE_EVENTS;
}

kt_status kt_encode_chunk(kt_encoder *encoder, const kt_chunk_content *content, uint8_t flags, kt_buffer *out)
{
    if (!is_worth_splitting(content))
        return encode(encoder, content, EVERY, flags, out);
    KT_TRY(encode(encoder, content, PASSING, flags & KT_CHUNK_RING, out));
    return encode(encoder, content, LASTING, flags, out);
}

kt_status kt_encode_events(kt_encoder *encoder, const kt_trace *trace, const kt_event *events, size_t count,
                           kt_buffer *out)
{
    size_t most = KT_EXPORTED_CHUNK_EVENTS;
    for (size_t done = 0; done < count;) {
        kt_chunk_content content = {trace, &trace->tables, events + done, KT_MIN(most, count - done)};
        kt_status status = kt_encode_chunk(encoder, &content, 0, out);
        if (status == KT_OK)
            done += content.count;
        else if (status == KT_ERROR_LIMIT && content.count > 1)
            most = content.count / 2;
        else
            return status;
    }
    return KT_OK;
}

kt_status kt_encode_end(kt_encoder *encoder, const kt_trace *trace, kt_buffer *out)
{
    return kt_encode_chunk(encoder, &(kt_chunk_content){trace, &trace->tables, NULL, 0}, KT_CHUNK_LAST, out);
}
