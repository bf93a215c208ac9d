#include "import/json.h"

#include "base/os/format.h"
#include "base/text.h"

#include <math.h>

const char *kt_scan_escaped_string(kt_scan *scan, const char *at, kt_value *value)
{
    const char *stop = kt_find_string_stop(at + 1);
    while (*stop != '"') {
        stop += *stop == '\\' ? 2 : 1;
        if (stop >= scan->end)
            return kt_scan_fail(scan, scan->end);
        stop = kt_find_string_stop(stop);
    }
    *value = (kt_value){at + 1, (uint32_t)(stop - at - 1), KT_FORM_ESCAPED};
    return stop + 1;
}

const char *kt_scan_decimals(kt_scan *scan, const char *at)
{
    scan->has_odd_number = true;
    return kt_scan_separator(scan, kt_find_word_stop(at), '}');
}

static const char *scan_member(kt_scan *scan, const char *at, unsigned depth, kt_members *into)
{
    bool is_object = into->form == KT_FORM_OBJECT;
    if (is_object)
        at = kt_scan_key(scan, at, &into->key);
    if (at)
        at = kt_scan_value(scan, at, depth, &into->value);
    if (at)
        at = kt_scan_separator(scan, at, is_object ? '}' : ']');
    if (at && is_object && kt_is_digit(*at)) {
        into->value = (kt_value){0};
        at = kt_scan_decimals(scan, at);
    }
    return at;
}

static const char *scan_container(kt_scan *scan, const char *start, unsigned depth, kt_value *value)
{
    if (depth >= KT_JSON_DEPTH_LIMIT) {
        scan->is_too_deep = true;
        return kt_scan_fail(scan, start);
    }
    kt_members members = {.form = *start == '{' ? KT_FORM_OBJECT : KT_FORM_ARRAY};
    const char *at = kt_skip_space(start + 1);
    while (at && *at != (*start == '{' ? '}' : ']'))
        at = scan_member(scan, at, depth + 1, &members);
    if (!at)
        return NULL;
    *value = (kt_value){start, (uint32_t)(at + 1 - start), members.form};
    return at + 1;
}

const char *kt_scan_unusual_value(kt_scan *scan, const char *at, unsigned depth, kt_value *value)
{
    if (kt_is_space(*at))
        return kt_scan_value(scan, kt_skip_space(at), depth, value);
    if (*at == '{' || *at == '[')
        return scan_container(scan, at, depth, value);
    const char *stop = kt_find_word_stop(at);
    if (stop == at)
        return kt_scan_fail(scan, at);
    *value = (kt_value){at, (uint32_t)(stop - at), KT_FORM_WORD};
    bool is_json = (at[0] == '-' && kt_is_digit(at[1])) || kt_value_is(*value, "true") ||
                   kt_value_is(*value, "false") || kt_value_is(*value, "null");
    scan->has_odd_number |= !is_json;
    return stop;
}

kt_members kt_members_of(kt_value container)
{
    if (container.form != KT_FORM_ARRAY && container.form != KT_FORM_OBJECT)
        return (kt_members){0};
    return (kt_members){
        .scan.end = container.text + container.size,
        .next = kt_skip_space(container.text + 1),
        .form = container.form,
    };
}

bool kt_next_member(kt_members *members)
{
    if (!members->next || members->next + 1 >= members->scan.end)
        return false;
    members->next = scan_member(&members->scan, members->next, 0, members);
    return members->next;
}

kt_value kt_member(kt_value object, const char *key)
{
    for (kt_members members = kt_members_of(object); kt_next_member(&members);)
        if (kt_value_is(members.key, key))
            return members.value;
    return (kt_value){0};
}

static bool may_be_number(kt_value value)
{
    return (value.form == KT_FORM_WORD || value.form == KT_FORM_STRING) && value.size;
}

/* The exponent that fills the text, or false. */
static bool read_exponent(const char *at, const char *end, int64_t *exponent)
{
    if ((*at++ | 0x20) != 'e')
        return false;
    bool is_negative = *at == '-';
    at += *at == '-' || *at == '+';
    if (at >= end)
        return false;
    int64_t size = 0;
    for (; at < end && kt_is_digit(*at); at++)
        size = KT_MIN(size * 10 + (*at - '0'), INT32_MAX);
    *exponent = is_negative ? -size : size;
    return at == end;
}

/* The first `wanted` digits of a mantissa, which is followed by zeros. */
static int64_t leading_digits(const char *at, const char *end, int64_t wanted)
{
    int64_t result = 0;
    for (; wanted > 0 && (at < end || result); wanted--) {
        at += at < end && *at == '.';
        int digit = at < end ? *at++ - '0' : 0;
        if (__builtin_mul_overflow(result, 10, &result) || __builtin_add_overflow(result, digit, &result))
            return KT_ABSENT;
    }
    return result;
}

static int64_t scale_any_number(kt_value value, int places)
{
    const char *end = value.text + value.size;
    const char *first = value.text + (*value.text == '-' || *value.text == '+');
    const char *point = first + strspn(first, "0123456789");
    const char *last = *point == '.' ? point + 1 + strspn(point + 1, "0123456789") : point;
    int64_t exponent = 0;
    if (last - first == (*point == '.') || (last < end && !read_exponent(last, end, &exponent)))
        return KT_ABSENT;
    int64_t size = leading_digits(first, last, point - first + places + exponent);
    return *value.text == '-' && size != KT_ABSENT ? -size : size;
}

/* Appends the digits at *at to *number, eight at a time while there are as many, and steps over them. */
static inline void take_digits(const char **at, uint64_t *number)
{
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    const uint64_t each_byte = UINT64_C(0x0101010101010101);
    for (uint64_t block;; *at += sizeof block) {
        memcpy(&block, *at, sizeof block);
        block ^= '0' * each_byte;
        if ((block | (block + (0x80 - 10) * each_byte)) & 0x80 * each_byte)
            break;
        block = (block * 10 + (block >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
        block = (block * 100 + (block >> 16)) & UINT64_C(0x0000ffff0000ffff);
        *number = *number * 100000000 + (uint32_t)(block * 10000 + (block >> 32));
    }
#endif
    for (; kt_is_digit(**at); ++*at)
        *number = *number * 10 + (uint64_t)(**at - '0');
}

int64_t kt_value_scaled(kt_value value, int places)
{
    if (!may_be_number(value))
        return KT_ABSENT;

    /* Nearly every number is plain digits, with no more decimals than are wanted. */
    const char *at = value.text;
    uint64_t digits = 0;
    take_digits(&at, &digits);
    bool is_plain = at > value.text && at - value.text + places <= 19;
    at += *at == '.';
    for (int place = 0; place < places; place++)
        digits = digits * 10 + (kt_is_digit(*at) ? (uint64_t)(*at++ - '0') : 0);
    if (KT_LIKELY(is_plain && at == value.text + value.size && digits <= INT64_MAX))
        return (int64_t)digits;
    return scale_any_number(value, places);
}

bool kt_value_bits(kt_value value, uint64_t *bits)
{
    if (!may_be_number(value))
        return false;
    const char *first = value.text + (*value.text == '-');
    const char *at = first;
    uint64_t size = 0;
    for (; kt_is_digit(*at); at++)
        if (__builtin_mul_overflow(size, 10, &size) || __builtin_add_overflow(size, *at - '0', &size))
            return false;
    if (at == first)
        return false;
    if (*at == '.')
        at += 1 + strspn(at + 1, "0");
    *bits = first > value.text ? -size : size;
    return at == value.text + value.size;
}

double kt_value_real(kt_value value)
{
    if (!may_be_number(value))
        return NAN;
    char *end;
    double real = kt_parse_real(value.text, &end);
    return end == value.text + value.size && isfinite(real) ? real : NAN;
}

/* The UTF-16 unit of a \uXXXX at `at`, or -1. */
static int32_t escaped_unit(const char *at)
{
    if (at[0] != '\\' || at[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        int letter = (at[i] | 0x20) - 'a';
        if (!kt_is_digit(at[i]) && (letter < 0 || letter > 5))
            return -1;
        unit = unit * 16 + (kt_is_digit(at[i]) ? at[i] - '0' : 10 + letter);
    }
    return unit;
}

/* A backslash that begins no escape, as in a Windows path, stands for itself. */
static const char *put_escape(kt_buffer *out, const char *at)
{
    static const char letters[] = "\"\\/bfnrt";
    const char *letter = at[1] ? strchr(letters, at[1]) : NULL;
    if (letter) {
        kt_put_char(out, "\"\\/\b\f\n\r\t"[letter - letters]);
        return at + 2;
    }
    int32_t unit = escaped_unit(at);
    if (unit < 0) {
        kt_put_char(out, '\\');
        return at + 1;
    }
    int32_t trail = unit >= 0xd800 && unit < 0xdc00 ? escaped_unit(at + 6) : -1;
    if (trail >= 0xdc00 && trail < 0xe000) {
        kt_put_utf8(out, (uint32_t)(0x10000 + (unit - 0xd800) * 0x400 + (trail - 0xdc00)));
        return at + 12;
    }
    kt_put_utf8(out, !unit || (unit >= 0xd800 && unit < 0xe000) ? KT_REPLACEMENT_CHARACTER : (uint32_t)unit);
    return at + 6;
}

static void put_unescaped(kt_buffer *out, const char *at, const char *end)
{
    while (at < end) {
        if (*at == '\\')
            at = put_escape(out, at);
        else if (*at++)
            kt_put_char(out, at[-1]);
        else
            kt_put_utf8(out, KT_REPLACEMENT_CHARACTER);
    }
}

static void put_compact(kt_buffer *out, const char *at, const char *end)
{
    for (bool is_quoted = false, is_escaped = false; at < end; at++) {
        if (is_quoted || !kt_is_space(*at))
            kt_put_char(out, *at);
        is_quoted ^= *at == '"' && !is_escaped;
        is_escaped = *at == '\\' && !is_escaped;
    }
}

void kt_put_value(kt_buffer *out, kt_value value)
{
    if (value.form == KT_FORM_ESCAPED)
        put_unescaped(out, value.text, value.text + value.size);
    else if (value.form == KT_FORM_ARRAY || value.form == KT_FORM_OBJECT)
        put_compact(out, value.text, value.text + value.size);
    else
        kt_put_bytes(out, value.text, value.size);
}
