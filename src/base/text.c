#include "base/text.h"

#include "base/os/format.h"

#include <inttypes.h>
#include <math.h>

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

uint32_t kt_utf8_next(const char **text)
{
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    const char *next = *text;
    uint32_t character = (unsigned char)*next++;
    *text = next;
    if (character < 0x80)
        return character;
    if (character < 0xc0 || character > 0xf4)
        return KT_REPLACEMENT_CHARACTER;
    unsigned extra = character >= 0xf0 ? 3 : character >= 0xe0 ? 2 : 1;
    character &= 0x3fU >> extra;
    for (unsigned i = 0; i < extra; i++) {
        if (!is_continuation(*next))
            return KT_REPLACEMENT_CHARACTER;
        character = character << 6 | ((unsigned char)*next++ & 0x3f);
    }
    if (character < smallest[extra] || character > 0x10ffff || (character >= 0xd800 && character < 0xe000))
        return KT_REPLACEMENT_CHARACTER;
    *text = next;
    return character;
}

void kt_put_utf8(kt_buffer *out, uint32_t character)
{
    static const uint32_t lead[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned extra = character >= 0x10000 ? 3 : character >= 0x800 ? 2 : character >= 0x80;
    kt_put_char(out, (char)(lead[extra] | character >> (6 * extra)));
    while (extra--)
        kt_put_char(out, (char)(0x80 | (character >> (6 * extra) & 0x3f)));
}

size_t kt_utf8_prefix(const char *text, size_t limit)
{
    size_t length = strnlen(text, limit);
    for (int steps = 0; steps < 3 && length && is_continuation(text[length]); steps++)
        length--;
    return length;
}

static bool reorders_text(uint32_t character)
{
    return (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
}

void kt_put_printable(kt_buffer *out, const char *text)
{
    while (*text) {
        uint32_t character = kt_utf8_next(&text);
        if (character == '\n')
            kt_put(out, "\\n");
        else if (character < 0x20 || (character >= 0x7f && character < 0xa0))
            kt_print(out, "\\x%02" PRIx32, character);
        else if (reorders_text(character))
            kt_print(out, "\\u%04" PRIx32, character);
        else
            kt_put_utf8(out, character);
    }
}

static kt_quantity scale(int64_t amount, double step, const char *const *units, size_t unit_count)
{
    kt_quantity quantity = {"n/a"};
    if (amount == KT_ABSENT)
        return quantity;
    double value = (double)amount;
    size_t unit = 0;
    for (; unit + 1 < unit_count && fabs(value) >= step - 0.5; unit++)
        value /= step;
    int decimals = unit == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    kt_format(quantity.text, sizeof quantity.text, "%.*f %s", decimals, value, units[unit]);
    return quantity;
}

kt_quantity kt_format_time(int64_t ns)
{
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    return scale(ns, 1000, units, KT_COUNT(units));
}

kt_quantity kt_format_bytes(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    return scale(bytes, 1024, units, KT_COUNT(units));
}

kt_quantity kt_format_count(int64_t count)
{
    if (count == KT_ABSENT)
        return (kt_quantity){"n/a"};
    char digits[24];
    size_t length = kt_format(digits, sizeof digits, "%" PRId64, count);
    kt_quantity quantity = {""};
    char *next = quantity.text;
    for (size_t i = 0; i < length; i++) {
        if (i > (count < 0) && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return quantity;
}
