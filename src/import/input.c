#include "import/input.h"

#include "base/text.h"

#include <errno.h>
#include <zlib.h>

/* Small enough to stay in the processor's cache between being read and being parsed. */
#define BLOCK_SIZE ((size_t)128 << 10)

static char *room_in(kt_input *input, kt_buffer *buffer, size_t size)
{
    char *room = kt_buffer_room(buffer, size + KT_INPUT_PADDING);
    if (!room)
        input->status = kt_fail_memory();
    return room;
}

static size_t read_file(kt_input *input, kt_buffer *into, size_t wanted)
{
    char *room = room_in(input, into, wanted);
    size_t size = room ? fread(room, 1, wanted, input->file) : 0;
    if (ferror(input->file))
        input->status = kt_fail(KT_ERROR_IO, "%s", strerror(errno));
    into->size += size;
    input->file_bytes += size;
    kt_meter *meter = input->meter;
    if (meter && meter->progress.update && size) {
        meter->done += size;
        meter->progress.update(meter->progress.user, meter->done, meter->total ? KT_MAX(meter->total, meter->done) : 0);
    }
    return size;
}

static void offer_packed(kt_input *input)
{
    input->inflater->next_in = (Bytef *)input->packed.bytes;
    input->inflater->avail_in = (uInt)input->packed.size;
    input->packed.size = 0;
}

/* One step through a gzip file, which may have several members and be padded with zeros. False at its end. */
static bool inflate_some(kt_input *input)
{
    z_stream *inflater = input->inflater;
    if (!inflater->avail_in) {
        read_file(input, &input->packed, BLOCK_SIZE);
        offer_packed(input);
    }
    if (input->is_between_members && (!inflater->avail_in || !*inflater->next_in))
        return false;
    int result = inflate(inflater, Z_NO_FLUSH);
    input->is_between_members = result == Z_STREAM_END;
    if (result == Z_STREAM_END)
        result = inflateReset(inflater);
    if (result == Z_MEM_ERROR)
        input->status = kt_fail_memory();
    input->is_damaged = result != Z_OK;
    return result == Z_OK;
}

static size_t unpack(kt_input *input, kt_buffer *into, size_t wanted)
{
    z_stream *inflater = input->inflater;
    if (!inflater)
        return read_file(input, into, wanted);
    inflater->next_out = (Bytef *)room_in(input, into, wanted);
    inflater->avail_out = (uInt)wanted;
    for (bool has_more = !input->is_damaged; has_more && inflater->avail_out && input->status == KT_OK;)
        has_more = inflate_some(input);
    size_t size = wanted - inflater->avail_out;
    into->size += size;
    input->unpacked_bytes += size;
    if (input->unpacked_bytes > kt_gzip_size_limit(input->file_bytes - inflater->avail_in))
        input->status =
            kt_fail(KT_ERROR_LIMIT, "it unpacks to more than the limit of %d times its size; gunzip it first",
                    KT_GZIP_EXPANSION_LIMIT);
    return size;
}

static uint32_t wide_unit(const kt_input *input, size_t at)
{
    const unsigned char *bytes = (const unsigned char *)input->wide.bytes + at;
    return input->encoding == KT_UTF16_BIG ? (uint32_t)bytes[0] << 8 | bytes[1] : (uint32_t)bytes[1] << 8 | bytes[0];
}

/* Moves the whole characters of `wide` into the window, as UTF-8. */
static void narrow(kt_input *input)
{
    kt_buffer *wide = &input->wide;
    size_t at = 0;
    for (; at + 2 <= wide->size; at += 2) {
        uint32_t character = wide_unit(input, at);
        bool is_lead = character >> 10 == 0xd800 >> 10;
        if (is_lead && at + 4 > wide->size)
            break;
        if (is_lead && wide_unit(input, at + 2) >> 10 == 0xdc00 >> 10) {
            at += 2;
            character = 0x10000 + ((character & 0x3ff) << 10 | (wide_unit(input, at) & 0x3ff));
        }
        kt_put_utf8(&input->window, character >> 11 == 0xd800 >> 11 ? KT_REPLACEMENT_CHARACTER : character);
    }
    wide->size -= at;
    memmove(wide->bytes, wide->bytes + at, wide->size);
}

static void show_window(kt_input *input)
{
    char *padding = room_in(input, &input->window, 0);
    if (!padding) {
        static const char nothing[KT_INPUT_PADDING];
        input->next = input->end = nothing;
        return;
    }
    memset(padding, 0, KT_INPUT_PADDING);
    input->next = input->window.bytes;
    input->end = padding;
}

static void swap(kt_buffer *one, kt_buffer *other)
{
    kt_buffer held = *one;
    *one = *other;
    *other = held;
}

static bool begins_with(const kt_input *input, const char *bytes, size_t size)
{
    return input->window.size >= size && memcmp(input->window.bytes, bytes, size) == 0;
}

static kt_status start_inflating(kt_input *input)
{
    input->inflater = KT_NEW(NULL, z_stream);
    if (!input->inflater || inflateInit2(input->inflater, MAX_WBITS + 16) != Z_OK) /* 16 asks for gzip's framing */
        return kt_fail_memory();
    swap(&input->window, &input->packed);
    offer_packed(input);
    unpack(input, &input->window, BLOCK_SIZE);
    return input->status;
}

static void read_byte_order_mark(kt_input *input)
{
    if (begins_with(input, "\xff\xfe", 2))
        input->encoding = KT_UTF16_LITTLE;
    else if (begins_with(input, "\xfe\xff", 2))
        input->encoding = KT_UTF16_BIG;
    else
        return;
    swap(&input->window, &input->wide);
    narrow(input);
}

kt_status kt_input_open(kt_input *input, FILE *file, kt_meter *meter)
{
    *input = (kt_input){.file = file, .meter = meter};
    read_file(input, &input->window, BLOCK_SIZE);
    if (begins_with(input, "\x1f\x8b", 2))
        KT_TRY(start_inflating(input));
    read_byte_order_mark(input);
    show_window(input);
    if (input->status == KT_OK && begins_with(input, "\xef\xbb\xbf", 3))
        input->next += 3;
    return input->status;
}

void kt_input_close(kt_input *input)
{
    if (input->inflater)
        inflateEnd(input->inflater);
    kt_free(NULL, input->inflater);
    kt_buffer_free(&input->window);
    kt_buffer_free(&input->packed);
    kt_buffer_free(&input->wide);
    (void)fclose(input->file);
}

bool kt_input_refill(kt_input *input)
{
    size_t kept = (size_t)(input->end - input->next);
    if (input->status == KT_OK && kept >= KT_INPUT_WINDOW_LIMIT)
        input->status = kt_fail(KT_ERROR_LIMIT, "the entry at byte %llu is longer than the limit of %zu MiB",
                                (unsigned long long)kt_input_offset(input), KT_INPUT_WINDOW_LIMIT >> 20);
    if (input->status != KT_OK)
        return false;
    input->window_offset = kt_input_offset(input);
    memmove(input->window.bytes, input->next, kept);
    input->window.size = kept;

    /* A reader starts its entry again after each refill, so doubling keeps a long one's cost linear. */
    size_t wanted = KT_MAX(BLOCK_SIZE, KT_MIN(kept, KT_INPUT_WINDOW_LIMIT - kept));
    size_t size = unpack(input, input->encoding == KT_UTF8 ? &input->window : &input->wide, wanted);
    if (input->encoding != KT_UTF8 && size)
        narrow(input);
    show_window(input);
    return size && input->status == KT_OK;
}

bool kt_input_trade_window(kt_input *input, kt_buffer *other)
{
    size_t kept = (size_t)(input->end - input->next);
    other->size = 0;
    if (!room_in(input, other, kept))
        return false;
    kt_put_bytes(other, input->next, kept);
    input->window_offset = kt_input_offset(input);
    swap(&input->window, other);
    show_window(input);
    return true;
}
