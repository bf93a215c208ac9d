#include "import/xplane/message.h"

#include <string.h>

kt_message kt_message_in(kt_bytes bytes, bool *is_damaged)
{
    const char *start = bytes.size ? bytes.start : "";
    return (kt_message){pb_istream_from_buffer((const pb_byte_t *)start, bytes.size), start + bytes.size,
                        .is_damaged = is_damaged};
}

static bool read_bytes(kt_message *message)
{
    uint64_t size;
    if (!pb_decode_varint(&message->stream, &size))
        return false;
    size_t left = message->stream.bytes_left;
    *message->is_damaged |= size > left;
    message->bytes = (kt_bytes){message->end - left, (size_t)KT_MIN(size, left)};
    return pb_read(&message->stream, NULL, message->bytes.size);
}

bool kt_next_field(kt_message *message)
{
    pb_istream_t *stream = &message->stream;
    pb_wire_type_t type;
    bool is_at_end;
    if (!stream->bytes_left)
        return false;
    message->number = 0;
    message->bytes = (kt_bytes){0};
    bool is_read = pb_decode_tag(stream, &type, &message->field, &is_at_end) && message->field &&
                   (type == PB_WT_VARINT   ? pb_decode_varint(stream, &message->number)
                    : type == PB_WT_64BIT  ? pb_decode_fixed64(stream, &message->number)
                    : type == PB_WT_STRING ? read_bytes(message)
                                           : pb_skip_field(stream, type));
    *message->is_damaged |= !is_read;
    return is_read;
}

void kt_read_fields(kt_bytes bytes, bool *is_damaged, kt_field_value *values, size_t count)
{
    memset(values, 0, count * sizeof *values);
    for (kt_message message = kt_message_in(bytes, is_damaged); kt_next_field(&message);)
        if (message.field < count)
            values[message.field] = (kt_field_value){message.number, message.bytes};
}
