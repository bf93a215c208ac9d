/* Bytes or text on their way to memory or to a file. All zeros is an empty buffer in memory; with `file` set it
 * spills there as it fills. The first failure sticks, so that writers check once, with kt_buffer_finish. */
#ifndef KT_BASE_BUFFER_H
#define KT_BASE_BUFFER_H

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

typedef struct kt_buffer {
    char *bytes;
    size_t size, capacity;
    FILE *file;
    int error; /* the errno of the first failure */
    const kt_allocator *allocator;
} kt_buffer;

bool kt_buffer_make_room(kt_buffer *buffer, size_t size);

/* Room for `size` more bytes and a zero, or null. The caller adds to buffer->size what it used. */
static inline char *kt_buffer_room(kt_buffer *buffer, size_t size)
{
    if (KT_UNLIKELY(buffer->capacity - buffer->size <= size) && !kt_buffer_make_room(buffer, size))
        return NULL;
    return buffer->bytes + buffer->size;
}

static inline void kt_put_bytes(kt_buffer *buffer, const void *bytes, size_t size)
{
    char *room = kt_buffer_room(buffer, size);
    if (room && size) {
        memcpy(room, bytes, size);
        buffer->size += size;
    }
}

static inline void kt_put_char(kt_buffer *buffer, char character)
{
    kt_put_bytes(buffer, &character, 1);
}

static inline void kt_put(kt_buffer *buffer, const char *text)
{
    kt_put_bytes(buffer, text, strlen(text));
}

/* Seven bits a byte, lowest first, as in LEB128 and protobuf. */
static inline void kt_put_varint(kt_buffer *buffer, uint64_t value)
{
    unsigned char *next = (unsigned char *)kt_buffer_room(buffer, 10);
    if (!next)
        return;
    for (; value >= 0x80; value >>= 7)
        *next++ = (unsigned char)(value | 0x80);
    *next++ = (unsigned char)value;
    buffer->size = (size_t)((char *)next - buffer->bytes);
}

void kt_put_integer(kt_buffer *buffer, int64_t value);

/* As printf in the C locale, whatever the program's is. */
void kt_print(kt_buffer *buffer, const char *format, ...) KT_PRINTF(2);

/* What a buffer in memory holds, as a C string; "" after a failure. Valid until the next write. */
const char *kt_buffer_text(kt_buffer *buffer);

/* Flushes to the file if there is one, and returns the first failure. */
kt_status kt_buffer_finish(kt_buffer *buffer);

/* Empties the buffer and forgets its failure; the memory is kept. */
void kt_buffer_clear(kt_buffer *buffer);
void kt_buffer_free(kt_buffer *buffer);

#endif
