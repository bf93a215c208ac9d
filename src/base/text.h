/* Users' text, which may hold any bytes, and quantities as people read them. */
#ifndef KT_BASE_TEXT_H
#define KT_BASE_TEXT_H

#include "base/buffer.h"

#define KT_REPLACEMENT_CHARACTER 0xfffd

/* Decodes the character at *text, which is not the final zero, and steps over it.
 * A byte that is not part of valid UTF-8 gives KT_REPLACEMENT_CHARACTER. */
uint32_t kt_utf8_next(const char **text);
void kt_put_utf8(kt_buffer *out, uint32_t character);

/* The length of the text, or of its longest prefix within `limit` bytes that does not split a character. */
size_t kt_utf8_prefix(const char *text, size_t limit);

/* Writes valid UTF-8 that a terminal will only display: control and bidirectional characters become escapes. */
void kt_put_printable(kt_buffer *out, const char *text);

/* Small enough to return by value: `kt_print(out, "%s", kt_format_time(ns).text)`. */
typedef struct kt_quantity {
    char text[32];
} kt_quantity;

/* Three significant digits and a unit, such as "12.3 ms" or "1.50 GiB"; "n/a" for KT_ABSENT. */
kt_quantity kt_format_time(int64_t ns);
kt_quantity kt_format_bytes(int64_t bytes);

/* With thousands separated: "1,200". */
kt_quantity kt_format_count(int64_t count);

#endif
