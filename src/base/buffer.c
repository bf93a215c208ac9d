#include "base/buffer.h"

#include "base/os/format.h"

#include <errno.h>

#define SPILL_BYTES ((size_t)64 << 10)

static void spill(kt_buffer *buffer)
{
    if (!buffer->error && buffer->size && fwrite(buffer->bytes, 1, buffer->size, buffer->file) != buffer->size)
        buffer->error = errno ? errno : EIO;
    buffer->size = 0;
}

bool kt_buffer_make_room(kt_buffer *buffer, size_t size)
{
    if (buffer->file)
        spill(buffer);
    if (buffer->error)
        return false;
    size_t wanted = KT_MAX(buffer->size + size + 1, buffer->file ? SPILL_BYTES : 64);
    if (size > SIZE_MAX / 2 ||
        (wanted > buffer->capacity && !kt_array_grow(&buffer->bytes, &buffer->capacity, wanted, 1, buffer->allocator)))
        buffer->error = ENOMEM;
    return !buffer->error;
}

void kt_put_integer(kt_buffer *buffer, int64_t value)
{
    char digits[20];
    char *first = digits + sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--first = '-';
    kt_put_bytes(buffer, first, (size_t)(digits + sizeof digits - first));
}

void kt_print(kt_buffer *buffer, const char *format, ...)
{
    for (size_t needed = 128;;) {
        char *room = kt_buffer_room(buffer, needed);
        if (!room)
            return;
        size_t available = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        needed = kt_vformat(room, available, format, arguments);
        va_end(arguments);
        if (needed < available) {
            buffer->size += needed;
            return;
        }
    }
}

const char *kt_buffer_text(kt_buffer *buffer)
{
    if (buffer->error || !buffer->bytes)
        return "";
    buffer->bytes[buffer->size] = '\0';
    return buffer->bytes;
}

kt_status kt_buffer_finish(kt_buffer *buffer)
{
    if (buffer->file) {
        spill(buffer);
        if (!buffer->error && fflush(buffer->file) != 0)
            buffer->error = errno;
    }
    if (buffer->error == ENOMEM)
        return kt_fail_memory();
    return buffer->error ? kt_fail(KT_ERROR_IO, "cannot write: %s", strerror(buffer->error)) : KT_OK;
}

void kt_buffer_clear(kt_buffer *buffer)
{
    buffer->size = 0;
    buffer->error = 0;
}

void kt_buffer_free(kt_buffer *buffer)
{
    kt_free(buffer->allocator, buffer->bytes);
    *buffer = (kt_buffer){.allocator = buffer->allocator};
}
