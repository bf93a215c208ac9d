/* A window that slides over a file's content, with gzip and UTF-16 undone on the way in. */
#ifndef KT_IMPORT_INPUT_H
#define KT_IMPORT_INPUT_H

#include "base/buffer.h"

#include <kerntime/trace.h>

/* This many zeros follow the window, so that scanners can read ahead and need no check for its end. */
#define KT_INPUT_PADDING 32

/* The most that a reader may keep in the window at once. */
#define KT_INPUT_WINDOW_LIMIT ((size_t)16 << 20)

/* Real traces unpack to between 5 and 50 times their size. */
#define KT_GZIP_EXPANSION_LIMIT 200
#define KT_GZIP_ALLOWANCE ((uint64_t)64 << 20)

/* The most that so many bytes of gzip data may unpack to. */
static inline uint64_t kt_gzip_size_limit(uint64_t packed_bytes)
{
    return KT_GZIP_ALLOWANCE + KT_GZIP_EXPANSION_LIMIT * packed_bytes;
}

/* Progress through any number of files. */
typedef struct kt_meter {
    kt_progress progress;
    uint64_t done, total;
} kt_meter;

typedef struct kt_input {
    const char *next, *end; /* the window; the reader moves `next` */
    kt_status status;       /* the first failure, which ends the input */
    bool is_damaged;        /* its gzip data is cut or corrupt, which ends the input too */

    FILE *file;
    kt_meter *meter;
    kt_buffer window, packed, wide;
    uint64_t window_offset, file_bytes, unpacked_bytes;
    struct z_stream_s *inflater;
    bool is_between_members;
    enum {
        KT_UTF8,
        KT_UTF16_LITTLE,
        KT_UTF16_BIG,
    } encoding;
} kt_input;

/* Takes over the file and fills the window with its start, after any byte-order mark. `meter` may be null.
 * Close the input whether or not this fails. */
kt_status kt_input_open(kt_input *input, FILE *file, kt_meter *meter);
void kt_input_close(kt_input *input);

/* Adds to the window, and may move it. False if there is no more. */
bool kt_input_refill(kt_input *input);

/* Goes on in the other buffer, which gets the window's in exchange, so that what has been read stays where it is.
 * False when memory runs out. */
bool kt_input_trade_window(kt_input *input, kt_buffer *other);

/* Whether the content is the file's own bytes. */
static inline bool kt_input_is_plain(const kt_input *input)
{
    return !input->inflater && input->encoding == KT_UTF8;
}

/* Where `next` is in the unpacked content. */
static inline uint64_t kt_input_offset(const kt_input *input)
{
    return input->window_offset + (uint64_t)(input->next - input->window.bytes);
}

#endif
