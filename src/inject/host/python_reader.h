/* Reading CPython's objects with no GIL.
 *
 * A thread that is inside a call keeps its own frames alive, so it reads them in place. Anything else may be freed at
 * any moment, so a careful reader copies it through the kernel, where a bad address is an error and not a crash. What
 * it gets may be torn, so every length and type is checked. */
#ifndef KT_INJECT_HOST_PYTHON_READER_H
#define KT_INJECT_HOST_PYTHON_READER_H

#include "base/os/process.h"
#include "inject/host/cpython.h"

#include <string.h>

typedef struct kt_python_reader {
    const kt_cpython *python;
    bool is_careful;
} kt_python_reader;

/* The bytes at an address, in place or copied to `room`. Null if they cannot be read. */
KT_INLINE const char *kt_python_view(kt_python_reader reader, uintptr_t address, size_t size, void *room)
{
    if (!reader.is_careful)
        return (const char *)address; /* NOLINT(performance-no-int-to-ptr): it may be garbage, so it is no pointer */
    return address && kt_process_read(room, address, size) ? room : NULL;
}

KT_INLINE uintptr_t kt_word_at(const char *bytes, size_t offset)
{
    uintptr_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

KT_INLINE int32_t kt_int_at(const char *bytes, size_t offset)
{
    int32_t value;
    memcpy(&value, bytes + offset, sizeof value);
    return value;
}

/* A pointer or a length in a struct. 0 if the struct is null or cannot be read. */
KT_INLINE uintptr_t kt_python_word(kt_python_reader reader, uintptr_t address, size_t offset)
{
    uintptr_t room;
    const char *bytes = address ? kt_python_view(reader, address + offset, sizeof room, &room) : NULL;
    return bytes ? kt_word_at(bytes, 0) : 0;
}

/* Room for a view of a frame or a code object. */
typedef struct kt_python_room {
    char bytes[384];
} kt_python_room;

#endif
