/* Reads JSON in place, as profilers really write it: control bytes and bad escapes in strings, stray commas, and bare
 * words such as inf are let through. Scanning only finds where a value lies; nothing is converted until it is asked
 * for. The text must be followed by KT_INPUT_PADDING zeros. */
#ifndef KT_IMPORT_JSON_H
#define KT_IMPORT_JSON_H

#include "base/buffer.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define KT_JSON_DEPTH_LIMIT 256

typedef enum kt_value_form {
    KT_FORM_ABSENT,
    KT_FORM_WORD,    /* a number, true, false, null, or anything else without quotes */
    KT_FORM_STRING,  /* the text is what lies between the quotes */
    KT_FORM_ESCAPED, /* likewise, but has backslashes or zeros to undo */
    KT_FORM_ARRAY,
    KT_FORM_OBJECT,
} kt_value_form;

typedef struct kt_value {
    const char *text;
    uint32_t size;
    kt_value_form form;
} kt_value;

/* A scan takes a position and gives the one after what it read, or null with `failed_at` set. */
typedef struct kt_scan {
    const char *end;
    const char *failed_at; /* `end` means that more text may mend it */
    bool is_too_deep;
    bool has_odd_number; /* inf, nan or a decimal comma */
} kt_scan;

static inline const char *kt_scan_fail(kt_scan *scan, const char *at)
{
    scan->failed_at = at;
    return NULL;
}

static inline bool kt_is_space(char byte)
{
    return (unsigned char)(byte - 1) < ' ';
}

static inline bool kt_is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline const char *kt_skip_space(const char *at)
{
    while (kt_is_space(*at))
        at++;
    return at;
}

#ifdef __SSE2__
static inline __m128i kt_match(__m128i block, char byte)
{
    return _mm_cmpeq_epi8(block, _mm_set1_epi8(byte));
}

static inline const char *kt_find_string_stop(const char *at)
{
    for (;; at += sizeof(__m128i)) {
        __m128i block = _mm_loadu_si128((const void *)at);
        int stops = _mm_movemask_epi8(kt_match(block, '"') | kt_match(block, '\\') | kt_match(block, 0));
        if (KT_LIKELY(stops))
            return at + __builtin_ctz((unsigned)stops);
    }
}

/* Setting bit 5 turns ] into }, and every byte up to the quote is white space or cannot be in a word. */
static inline const char *kt_find_word_stop(const char *at)
{
    for (;; at += sizeof(__m128i)) {
        __m128i block = _mm_loadu_si128((const void *)at);
        int stops = _mm_movemask_epi8(kt_match(block, ',') | kt_match(block | _mm_set1_epi8(0x20), '}') |
                                      _mm_cmplt_epi8(block, _mm_set1_epi8('"' + 1)));
        if (KT_LIKELY(stops))
            return at + __builtin_ctz((unsigned)stops);
    }
}
#else
static inline const char *kt_find_string_stop(const char *at)
{
    return at + strcspn(at, "\"\\");
}

static inline const char *kt_find_word_stop(const char *at)
{
    while ((signed char)*at > '"' && *at != ',' && *at != ']' && *at != '}')
        at++;
    return at;
}
#endif

const char *kt_scan_escaped_string(kt_scan *scan, const char *at, kt_value *value);
const char *kt_scan_unusual_value(kt_scan *scan, const char *at, unsigned depth, kt_value *value);

static inline const char *kt_scan_string(kt_scan *scan, const char *at, kt_value *value)
{
    const char *stop = kt_find_string_stop(at + 1);
    if (KT_UNLIKELY(*stop != '"'))
        return kt_scan_escaped_string(scan, at, value);
    *value = (kt_value){at + 1, (uint32_t)(stop - at - 1), KT_FORM_STRING};
    return stop + 1;
}

static inline const char *kt_scan_value(kt_scan *scan, const char *at, unsigned depth, kt_value *value)
{
    if (*at == '"')
        return kt_scan_string(scan, at, value);
    if (KT_UNLIKELY(!kt_is_digit(*at)))
        return kt_scan_unusual_value(scan, at, depth, value);
    const char *stop = kt_find_word_stop(at);
    *value = (kt_value){at, (uint32_t)(stop - at), KT_FORM_WORD};
    return stop;
}

/* Reads `"key":` and the space after it. */
static inline const char *kt_scan_key(kt_scan *scan, const char *at, kt_value *key)
{
    if (KT_UNLIKELY(*at != '"'))
        return kt_scan_fail(scan, at);
    at = kt_scan_string(scan, at, key);
    if (KT_UNLIKELY(!at))
        return NULL;
    if (KT_UNLIKELY(*at != ':') && *(at = kt_skip_space(at)) != ':')
        return kt_scan_fail(scan, at);
    return kt_skip_space(at + 1);
}

/* From the end of a value to the next member or the closing bracket. */
static inline const char *kt_scan_separator(kt_scan *scan, const char *at, char closing)
{
    if (KT_UNLIKELY(*at != ',') && *(at = kt_skip_space(at)) != ',')
        return *at == closing ? at : kt_scan_fail(scan, at);
    return kt_skip_space(at + 1);
}

/* Steps over the digits after a decimal comma, which stand where a key should. */
const char *kt_scan_decimals(kt_scan *scan, const char *at);

/* Walks an array or object that has been scanned. Any other value has no members. */
typedef struct kt_members {
    kt_scan scan;
    const char *next;
    kt_value_form form;
    kt_value key, value;
} kt_members;

kt_members kt_members_of(kt_value container);
bool kt_next_member(kt_members *members);

/* The object's member with this key; absent if it has none. */
kt_value kt_member(kt_value object, const char *key);

static inline bool kt_value_is(kt_value value, const char *text)
{
    return value.size == strlen(text) && memcmp(value.text, text, value.size) == 0;
}

static inline bool kt_value_is_string(kt_value value)
{
    return value.form == KT_FORM_STRING || value.form == KT_FORM_ESCAPED;
}

/* The value times 10 to the power of `places`, with further digits dropped and with no floating point on the way. A
 * string that holds a number counts as one. KT_ABSENT for anything else, or a result past 63 bits. */
int64_t kt_value_scaled(kt_value value, int places);

static inline int64_t kt_value_integer(kt_value value)
{
    return kt_value_scaled(value, 0);
}

/* All 64 bits of a whole number, signed or not. */
bool kt_value_bits(kt_value value, uint64_t *bits);

/* NaN for what is no number. */
double kt_value_real(kt_value value);

/* Appends a string's content, or the source of any other value without its white space. */
void kt_put_value(kt_buffer *out, kt_value value);

#endif
