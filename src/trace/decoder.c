#include "trace/decoder.h"

#include <string.h>
#include <zstd.h>

#define EXPANSION_ALLOWANCE ((uint64_t)96 << 20)

/* Reading past the end, or anything else that is malformed, sticks in `is_bad` and yields zeros. */
typedef struct cursor {
    const char *next, *end;
    bool is_bad;
} cursor;

typedef enum table {
    PROCESSES,
    DEVICES,
    TRACKS,
    NAMES,
    DETAILS,
    FRAMES, /* this and the next come after the columns */
    STACKS,
    TABLE_COUNT,
} table;

typedef struct parser {
    kt_decoder *decoder;
    kt_trace *trace;
    cursor input;
    struct {
        size_t first, count; /* within decoder->numbers */
    } tables[TABLE_COUNT];
    kt_field fields[KT_FIELD_LIMIT];
    struct {
        uint64_t start, link;
    } previous[KT_EVENT_KIND_LIMIT]; /* what the next event of each kind differs from */
    uint64_t link_page;              /* that was looked up last, plus 1 */
    uint32_t first_link;             /* of that */
    kt_chunk_stacks stacks;
} parser;

static uint64_t take_varint(cursor *input)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && input->next < input->end; shift += 7) {
        unsigned char byte = (unsigned char)*input->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    input->is_bad = true;
    return 0;
}

static int64_t take_signed(cursor *input)
{
    return (int64_t)kt_unzigzag(take_varint(input));
}

static const char *take_text(cursor *input)
{
    const char *text = input->next;
    const char *zero = memchr(text, 0, (size_t)(input->end - text));
    input->is_bad |= !zero;
    input->next = zero ? zero + 1 : input->end;
    return zero ? text : "";
}

/* The trace's number for the entry of a table that the input names next. */
static uint32_t take_reference(parser *parser, table table)
{
    uint64_t index = take_varint(&parser->input);
    if (index < parser->tables[table].count)
        return parser->decoder->numbers.items[parser->tables[table].first + index];
    parser->input.is_bad = true;
    return 0;
}

static kt_fields take_fields(parser *parser)
{
    cursor *input = &parser->input;
    uint64_t count = take_varint(input);
    input->is_bad |= count > KT_FIELD_LIMIT;
    for (size_t i = 0; i < count && !input->is_bad; i++) {
        kt_field *field = &parser->fields[i];
        *field = (kt_field){.custom = take_text(input)};
        uint64_t type = take_varint(input);
        input->is_bad |= type > KT_TEXT;
        field->type = (kt_value_type)type;
        if (type == KT_TEXT)
            field->text = take_text(input);
        else
            field->integer = take_signed(input);
    }
    return (kt_fields){parser->fields, input->is_bad ? 0 : count};
}

static uint32_t take_process(parser *parser)
{
    kt_process process = {.host = take_text(&parser->input)};
    process.clock = take_text(&parser->input);
    process.wall_offset_ns = take_signed(&parser->input);
    process.id = take_signed(&parser->input);
    int64_t rank = take_signed(&parser->input);
    process.rank = rank < 0 || rank > INT32_MAX ? -1 : (int32_t)rank;
    kt_fields fields = take_fields(parser);
    return parser->input.is_bad ? 0 : kt_trace_add_process(parser->trace, process, fields);
}

static uint32_t take_device(parser *parser)
{
    kt_device device = {.process = take_reference(parser, PROCESSES)};
    device.api = take_text(&parser->input);
    device.name = take_text(&parser->input);
    device.identity = take_text(&parser->input);
    kt_fields fields = take_fields(parser);
    return parser->input.is_bad ? 0 : kt_trace_add_device(parser->trace, device, fields);
}

static uint32_t take_track(parser *parser)
{
    uint64_t kind = take_varint(&parser->input);
    parser->input.is_bad |= kind < KT_TRACK_THREAD || kind > KT_TRACK_DEVICE;
    kt_track track = {.kind = (kt_track_kind)kind, .process = take_reference(parser, PROCESSES)};
    if (kind == KT_TRACK_THREAD)
        take_varint(&parser->input);
    else
        track.device = take_reference(parser, DEVICES);
    track.id = take_varint(&parser->input);
    track.name = take_text(&parser->input);
    return parser->input.is_bad ? 0 : kt_trace_add_track(parser->trace, track);
}

static uint32_t take_name(parser *parser)
{
    return kt_add_string(&parser->trace->tables, take_text(&parser->input));
}

static uint32_t take_detail(parser *parser)
{
    return kt_add_detail(&parser->trace->tables, take_fields(parser));
}

/* A text is spelled out where its number first appears. False when memory runs out. */
static bool take_frame_text(parser *parser, const char **text)
{
    kt_decoder *decoder = parser->decoder;
    uint64_t number = take_varint(&parser->input);
    if (number == decoder->frame_texts.count + 1) {
        uint32_t string = take_name(parser);
        if (string == KT_NONE || !kt_array_push(&decoder->frame_texts, string))
            return false;
    }
    parser->input.is_bad |= number > decoder->frame_texts.count;
    if (number && !parser->input.is_bad)
        *text = kt_string(&parser->trace->tables, decoder->frame_texts.items[number - 1]);
    return true;
}

static uint32_t take_frame(parser *parser)
{
    kt_stack_frame frame = {0};
    const char **const texts[] = {&frame.function, &frame.file, &frame.module_class, &frame.binary, &frame.build_id};
    for (size_t i = 0; i < KT_COUNT(texts); i++)
        if (!take_frame_text(parser, texts[i]))
            return KT_NONE;
    frame.line = (uint32_t)take_varint(&parser->input);
    frame.offset = take_varint(&parser->input);
    return parser->input.is_bad ? 0 : kt_add_stack_frame(&parser->trace->tables, &frame);
}

static uint32_t take_stack(parser *parser)
{
    const kt_decoder *decoder = parser->decoder;
    uint64_t distance = take_varint(&parser->input);
    uint32_t frame = take_reference(parser, FRAMES);
    parser->input.is_bad |= !frame || !distance || distance > decoder->numbers.count - parser->tables[STACKS].first;
    if (parser->input.is_bad)
        return 0;
    return kt_add_stack(&parser->trace->tables, decoder->numbers.items[decoder->numbers.count - distance], frame);
}

static kt_status take_tables(parser *parser, table first, table last)
{
    static uint32_t (*const take_entry[TABLE_COUNT])(struct parser *) = {
        take_process, take_device, take_track, take_name, take_detail, take_frame, take_stack};
    kt_decoder *decoder = parser->decoder;
    for (table table = first; table <= last; table++) {
        parser->tables[table].first = decoder->numbers.count;
        if (table >= TRACKS && !kt_array_push(&decoder->numbers, 0))
            return kt_fail_memory();
        uint64_t count = take_varint(&parser->input);
        parser->input.is_bad |= count > KT_CHUNK_EVENT_LIMIT;
        for (; count && !parser->input.is_bad; count--) {
            uint32_t number = take_entry[table](parser);
            if (number == KT_NONE && table == TRACKS)
                return KT_ERROR_LIMIT;
            if (number == KT_NONE || !kt_array_push(&decoder->numbers, number))
                return kt_fail_memory();
        }
        parser->tables[table].count = decoder->numbers.count - parser->tables[table].first;
    }
    return KT_OK;
}

/* Gives each of the chunk's details its stack. */
static kt_status take_stacks(parser *parser)
{
    if (parser->input.next == parser->input.end)
        return KT_OK;
    parser->decoder->frame_texts.count = 0;
    KT_TRY(take_tables(parser, FRAMES, STACKS));
    uint32_t *details = parser->decoder->numbers.items + parser->tables[DETAILS].first;
    for (size_t i = 1; i < parser->tables[DETAILS].count && !parser->input.is_bad; i++)
        if ((details[i] = kt_with_stack(&parser->trace->tables, details[i], take_reference(parser, STACKS))) == KT_NONE)
            return kt_fail_memory();
    return KT_OK;
}

static void take_columns(cursor *input, cursor columns[KT_COLUMN_COUNT])
{
    uint64_t sizes[KT_COLUMN_COUNT];
    for (size_t i = 0; i < KT_COLUMN_COUNT; i++)
        sizes[i] = take_varint(input);
    for (size_t i = 0; i < KT_COLUMN_COUNT; i++) {
        input->is_bad |= sizes[i] > (size_t)(input->end - input->next);
        columns[i] = (cursor){input->next, input->next + (input->is_bad ? 0 : sizes[i]), input->is_bad};
        input->next = columns[i].end;
    }
}

static bool fits_track(const kt_trace *trace, const kt_event *event)
{
    kt_track_kind needed = kt_is_on_gpu(event->kind) ? KT_TRACK_QUEUE : KT_TRACK_THREAD;
    return kt_is_mark(event->kind) ? event->track || !kt_has_span(event->kind)
                                   : kt_event_track(trace, event)->kind == needed;
}

/* Events are unpacked a column at a time, in batches that stay in the nearest cache. */
#define BATCH_SIZE 256

typedef uint64_t batch[KT_COLUMN_COUNT][BATCH_SIZE];

/* Takes a whole batch of values if each is one byte, as in most columns. */
static bool take_bytes(cursor *column, uint64_t values[restrict BATCH_SIZE])
{
    if (column->end - column->next < BATCH_SIZE)
        return false;
    const unsigned char *bytes = (const unsigned char *)column->next;
    unsigned char all = 0;
    for (size_t i = 0; i < BATCH_SIZE; i++)
        all |= bytes[i];
    if (all >= 0x80)
        return false;
    for (size_t i = 0; i < BATCH_SIZE; i++)
        values[i] = bytes[i];
    column->next += BATCH_SIZE;
    return true;
}

/* Times mostly take two or three bytes, which need no loop. */
static bool take_values(cursor *column, uint64_t values[restrict BATCH_SIZE], size_t count)
{
    if (count == BATCH_SIZE && take_bytes(column, values))
        return true;
    const unsigned char *next = (const unsigned char *)column->next;
    const unsigned char *end = (const unsigned char *)column->end;
    for (size_t i = 0; i < count; i++) {
        bool has_room = end - next >= 3;
        if (has_room && next[0] < 0x80) {
            values[i] = *next++;
        } else if (has_room && next[1] < 0x80) {
            values[i] = (next[0] & 0x7fU) | (unsigned)next[1] << 7;
            next += 2;
        } else if (has_room && next[2] < 0x80) {
            values[i] = (next[0] & 0x7fU) | (next[1] & 0x7fU) << 7 | (unsigned)next[2] << 14;
            next += 3;
        } else {
            column->next = (const char *)next;
            values[i] = take_varint(column);
            next = (const unsigned char *)column->next;
        }
    }
    column->next = (const char *)next;
    return !column->is_bad;
}

/* Turns places in one of the chunk's tables into the trace's numbers. False if one is past the table's end. */
static bool look_up(const parser *parser, table table, uint64_t *values, size_t count)
{
    const uint32_t *numbers = parser->decoder->numbers.items + parser->tables[table].first;
    size_t limit = parser->tables[table].count;
    for (size_t i = 0; i < count; i++) {
        if (values[i] >= limit)
            return false;
        values[i] = numbers[values[i]];
    }
    return true;
}

static bool take_batch(const parser *parser, cursor columns[KT_COLUMN_COUNT], batch values, size_t count)
{
    for (size_t column = 0; column < KT_COLUMN_COUNT; column++)
        if (!take_values(&columns[column], values[column], count))
            return false;
    return look_up(parser, TRACKS, values[KT_COLUMN_TRACK], count) &&
           look_up(parser, NAMES, values[KT_COLUMN_NAME], count) &&
           look_up(parser, DETAILS, values[KT_COLUMN_DETAIL], count);
}

/* Links that are kept come in blocks so large that their table stays small. Numbers are used again after 2^32. */
#define LINK_BLOCK 4096

static uint32_t first_of_block(kt_decoder *decoder, uint64_t stream, uint64_t block)
{
    uint64_t key = kt_hash_mix(0, stream) + block;
    uint64_t number = kt_map_get(&decoder->link_blocks, key);
    if (!number) {
        number = decoder->link_blocks.count % (KT_NONE / LINK_BLOCK - 1) + 1;
        if (!kt_map_put(&decoder->link_blocks, key, number))
            return KT_NONE;
    }
    return (uint32_t)number * LINK_BLOCK;
}

static uint32_t link_of(parser *parser, uint64_t stream, uint64_t id)
{
    if (id / KT_LINK_PAGE + 1 != parser->link_page) {
        bool is_kept = parser->decoder->keeps_links;
        uint64_t first_id = id - id % KT_LINK_PAGE;
        uint32_t first = is_kept ? first_of_block(parser->decoder, stream, id / LINK_BLOCK)
                                 : kt_trace_link(parser->trace, stream, first_id);
        if (first == KT_NONE)
            return KT_NONE;
        parser->link_page = id / KT_LINK_PAGE + 1;
        parser->first_link = first + (is_kept ? first_id % LINK_BLOCK : 0);
    }
    return parser->first_link + id % KT_LINK_PAGE;
}

static kt_status add_batch(parser *parser, uint64_t stream, batch values, size_t count)
{
    kt_trace *trace = parser->trace;
    kt_event events[BATCH_SIZE];
    for (size_t i = 0; i < count; i++) {
        unsigned kind = values[KT_COLUMN_KIND][i] & 63;
        uint64_t link = parser->previous[kind].link += kt_unzigzag(values[KT_COLUMN_LINK][i]);
        uint64_t start = parser->previous[kind].start += kt_unzigzag(values[KT_COLUMN_START][i]);
        uint64_t end = values[KT_COLUMN_END][i];
        events[i] = (kt_event){
            .start_ns = (int64_t)start,
            .end_ns = (int64_t)(kt_has_span(kind) ? start + end : kt_unzigzag(end)),
            .name = (uint32_t)values[KT_COLUMN_NAME][i],
            .detail = (uint32_t)values[KT_COLUMN_DETAIL][i],
            .link = link ? link_of(parser, stream, link) : 0,
            .track = values[KT_COLUMN_TRACK][i] & (KT_TRACK_LIMIT - 1),
            .kind = kind & 63,
            .flags = values[KT_COLUMN_KIND][i] >> 6 & KT_EVENT_STORED_FLAGS,
        };
    }
    for (const kt_event *event = events; event < events + count; event++) {
        if (!kt_event_kind_name(event->kind))
            continue; /* a later version's */
        if (!kt_event_is_sound(event) || !fits_track(trace, event))
            return KT_ERROR_FORMAT;
        KT_TRY(kt_trace_add_event(trace, event));
    }
    return KT_OK;
}

static kt_status take_events(parser *parser, const kt_chunk_header *header)
{
    cursor columns[KT_COLUMN_COUNT];
    take_columns(&parser->input, columns);
    KT_TRY(take_stacks(parser));
    batch values;
    for (size_t done = 0; done < header->event_count; done += BATCH_SIZE) {
        size_t count = KT_MIN(header->event_count - done, BATCH_SIZE);
        if (parser->input.is_bad || !take_batch(parser, columns, values, count))
            return KT_ERROR_FORMAT;
        KT_TRY(add_batch(parser, header->stream, values, count));
    }
    return parser->input.is_bad ? KT_ERROR_FORMAT : KT_OK;
}

static kt_status check_expansion(kt_decoder *decoder, const kt_chunk_header *header)
{
    decoder->packed_bytes += KT_CHUNK_HEADER_SIZE + (uint64_t)header->packed_size;
    decoder->unpacked_bytes += header->unpacked_size + (uint64_t)header->event_count * sizeof(kt_event);
    uint64_t size = decoder->file_bytes ? KT_MIN(decoder->file_bytes, decoder->packed_bytes) : decoder->packed_bytes;
    if (decoder->unpacked_bytes <= EXPANSION_ALLOWANCE + KT_CHUNK_EXPANSION_LIMIT * size)
        return KT_OK;
    return kt_fail(KT_ERROR_LIMIT, "it unpacks to more than the limit of %d times its size", KT_CHUNK_EXPANSION_LIMIT);
}

static kt_status prepare(kt_decoder *decoder, const kt_chunk_header *header)
{
    if (!header->unpacked_size || header->unpacked_size > KT_CHUNK_SIZE_LIMIT ||
        header->event_count > KT_CHUNK_EVENT_LIMIT)
        return KT_ERROR_FORMAT;
    KT_TRY(check_expansion(decoder, header));
    if (!decoder->decompressor)
        decoder->decompressor = ZSTD_createDCtx();
    if (!decoder->decompressor || !kt_array_reserve(&decoder->unpacked, header->unpacked_size))
        return kt_fail_memory();
    return KT_OK;
}

/* Unpacks the frames in the first bytes of a payload, and reads the tables from them. */
static kt_status open_payload(parser *parser, const kt_chunk_header *header, const void *payload, size_t packed_size)
{
    char *bytes = parser->decoder->unpacked.items;
    size_t size =
        ZSTD_decompressDCtx(parser->decoder->decompressor, bytes, header->unpacked_size, payload, packed_size);
    if (ZSTD_isError(size) || (packed_size == header->packed_size && size != header->unpacked_size))
        return KT_ERROR_FORMAT;
    parser->input = (cursor){bytes, bytes + size, false};
    parser->decoder->numbers.count = 0;
    KT_TRY(take_tables(parser, PROCESSES, DETAILS));
    return parser->input.is_bad ? KT_ERROR_FORMAT : KT_OK;
}

kt_status kt_decode_chunk(kt_decoder *decoder, const kt_chunk_header *header, const void *payload, kt_trace *trace)
{
    KT_TRY(prepare(decoder, header));
    parser parser = {.decoder = decoder, .trace = trace};
    KT_TRY(open_payload(&parser, header, payload, header->packed_size));
    kt_event_counts before = kt_event_counts_of(trace);
    kt_status status = take_events(&parser, header);
    if (status != KT_OK)
        kt_trace_truncate(trace, before);
    return status;
}

static kt_chunk_origin origin_of(const parser *parser)
{
    const kt_trace *trace = parser->trace;
    const uint32_t *numbers = parser->decoder->numbers.items + parser->tables[TRACKS].first;
    kt_chunk_origin origin = {.process = KT_NONE, .has_one_process = parser->tables[TRACKS].count > 1};
    bool has_one_clock = true;
    for (size_t i = 1; i < parser->tables[TRACKS].count; i++) {
        const kt_track *track = &trace->tracks.items[numbers[i]];
        origin.process = i == 1 ? track->process : origin.process;
        origin.has_one_process &= track->process == origin.process;
        has_one_clock &= trace->processes.items[track->process].clock == trace->processes.items[origin.process].clock;
        origin.thread = track->kind == KT_TRACK_THREAD ? numbers[i] : origin.thread;
    }
    origin.process = has_one_clock ? origin.process : KT_NONE;
    return origin;
}

/* kerntime packs the tables, each column and the stacks in frames of their own, so the columns can stay packed.
 * KT_ERROR_FORMAT if the frames are cut otherwise, as the format allows. */
static kt_status define_by_frames(parser *parser, const kt_chunk_header *header, const char *payload)
{
    const char *end = payload + header->packed_size;
    size_t size = ZSTD_findFrameCompressedSize(payload, header->packed_size);
    KT_TRY(ZSTD_isError(size) ? KT_ERROR_FORMAT : open_payload(parser, header, payload, size));
    uint64_t skipped = (uint64_t)(parser->input.end - parser->decoder->unpacked.items);
    uint64_t columns_end = skipped;
    for (size_t i = 0; i < KT_COLUMN_COUNT; i++) {
        uint64_t column_size = take_varint(&parser->input);
        columns_end += KT_MIN(column_size, KT_CHUNK_SIZE_LIMIT);
    }
    if (parser->input.is_bad || parser->input.next != parser->input.end)
        return KT_ERROR_FORMAT;
    for (payload += size; skipped < columns_end; payload += size) {
        size = ZSTD_findFrameCompressedSize(payload, (size_t)(end - payload));
        if (payload == end || ZSTD_isError(size))
            return KT_ERROR_FORMAT;
        skipped += (uint32_t)ZSTD_getFrameContentSize(payload, size);
    }
    char *bytes = parser->decoder->unpacked.items;
    size = ZSTD_decompressDCtx(parser->decoder->decompressor, bytes, header->unpacked_size, payload,
                               (size_t)(end - payload));
    if (ZSTD_isError(size) || skipped != columns_end || skipped + size != header->unpacked_size)
        return KT_ERROR_FORMAT;
    parser->input = (cursor){bytes, bytes + size, false};
    parser->stacks.packed_offset = header->packed_size - (size_t)(end - payload);
    parser->stacks.unpacked_offset = skipped;
    KT_TRY(take_stacks(parser));
    return parser->input.is_bad ? KT_ERROR_FORMAT : KT_OK;
}

kt_status kt_define_chunk(kt_decoder *decoder, const kt_chunk_header *header, const void *payload, kt_trace *trace,
                          kt_chunk_origin *origin)
{
    KT_TRY(prepare(decoder, header));
    parser parser = {.decoder = decoder, .trace = trace};
    kt_status status = define_by_frames(&parser, header, payload);
    if (status == KT_ERROR_FORMAT) {
        KT_TRY(open_payload(&parser, header, payload, header->packed_size));
        take_columns(&parser.input, (cursor[KT_COLUMN_COUNT]){{0}});
        KT_TRY(take_stacks(&parser));
        status = parser.input.is_bad ? KT_ERROR_FORMAT : KT_OK;
    }
    if (status == KT_OK)
        *origin = origin_of(&parser);
    return status;
}

kt_status kt_decode_stacks(kt_decoder *decoder, const kt_chunk_header *header, const void *payload, kt_trace *trace,
                           kt_chunk_stacks *stacks)
{
    KT_TRY(prepare(decoder, header));
    parser parser = {.decoder = decoder, .trace = trace};
    KT_TRY(define_by_frames(&parser, header, payload));
    *stacks = parser.stacks;
    stacks->items = decoder->numbers.items + parser.tables[DETAILS].first + 1;
    stacks->count = parser.tables[STACKS].count ? parser.tables[DETAILS].count - 1 : 0;
    for (size_t i = 0; i < stacks->count; i++)
        stacks->items[i] = kt_detail_stack(&trace->tables, stacks->items[i]);
    return KT_OK;
}

void kt_decoder_free(kt_decoder *decoder)
{
    ZSTD_freeDCtx(decoder->decompressor);
    decoder->decompressor = NULL;
    kt_array_free(&decoder->unpacked);
    kt_array_free(&decoder->numbers);
    kt_array_free(&decoder->frame_texts);
    kt_map_free(&decoder->link_blocks);
}
