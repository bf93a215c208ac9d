#include "report/document.h"

#include "base/os/format.h"
#include "base/text.h"

#define ELLIPSIS "…"

/* wcwidth depends on the locale. These are Unicode's larger blocks of wide characters, and its common accents. */
static size_t character_width(uint32_t character)
{
    static const uint32_t wide[][2] = {{0x1100, 0x115f}, {0x2e80, 0xa4cf},   {0xac00, 0xd7a3},
                                       {0xf900, 0xfaff}, {0xfe30, 0xfe6f},   {0xff00, 0xff60},
                                       {0xffe0, 0xffe6}, {0x1f300, 0x1faff}, {0x20000, 0x3fffd}};
    if (character < 0x1100)
        return character < 0x300 || character > 0x36f;
    for (size_t i = 0; i < KT_COUNT(wide); i++)
        if (character >= wide[i][0] && character <= wide[i][1])
            return 2;
    return 1;
}

size_t kt_text_width(const char *printable)
{
    size_t width = 0;
    while (*printable)
        width += character_width(kt_utf8_next(&printable));
    return width;
}

/* The end of the longest start of the text that fits in *room columns, which it takes from *room. */
static const char *take_columns(const char *text, size_t *room)
{
    while (*text) {
        const char *next = text;
        size_t width = character_width(kt_utf8_next(&next));
        if (width > *room)
            break;
        *room -= width;
        text = next;
    }
    return text;
}

size_t kt_put_fitted(kt_buffer *out, const char *printable, size_t width)
{
    size_t rest = kt_text_width(printable);
    if (rest <= width) {
        kt_put(out, printable);
        return rest;
    }
    size_t head = width * 2 / 3, unused = head;
    const char *next = take_columns(printable, &unused);
    kt_put_bytes(out, printable, (size_t)(next - printable));
    kt_put(out, ELLIPSIS);
    head -= unused;
    for (rest -= head; *next && head + 1 + rest > width;)
        rest -= character_width(kt_utf8_next(&next));
    kt_put(out, next);
    return head + 1 + rest;
}

void kt_put_spaces(kt_buffer *out, size_t count)
{
    while (count--)
        kt_put_char(out, ' ');
}

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static bool is_alphanumeric(char byte)
{
    return is_digit(byte) || (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

/* Punctuation that is markup only in some places is left alone elsewhere, so that the source stays readable. */
static bool is_markup(const char *text, const char *at)
{
    switch (*at) {
    case '_':
        return at == text || !is_alphanumeric(at[-1]) || !is_alphanumeric(at[1]);
    case '-':
    case '+':
        return at == text && !is_digit(at[1]);
    case '=':
        return at == text;
    case ':':
        return at[1] == '/';
    case '.':
    case ')':
        return (at - text >= 3 && strncmp(at - 3, "www", 3) == 0) ||
               (at > text && is_digit(at[-1]) && !is_digit(at[1]) && at - text < 10 && is_digit(*text));
    default:
        return strchr("\\`*[]<>|&~#$", *at) != NULL;
    }
}

void kt_put_markdown(kt_buffer *out, const char *printable)
{
    printable += strspn(printable, " ");
    for (const char *at = printable; *at; at++) {
        if (is_markup(printable, at))
            kt_put_char(out, '\\');
        kt_put_char(out, *at);
    }
}

void kt_begin_style(const kt_document *document, kt_style style)
{
    static const char *const codes[] = {[KT_STRONG] = "1",   [KT_FAINT] = "2", [KT_GOOD] = "32",
                                        [KT_WARNING] = "33", [KT_BAD] = "31",  [KT_ACCENT] = "36"};
    if (document->is_markdown && style == KT_STRONG)
        kt_put(document->out, "**");
    else if (!document->is_markdown && document->has_colour && style != KT_PLAIN)
        kt_print(document->out, "\033[%sm", codes[style]);
}

void kt_end_style(const kt_document *document, kt_style style)
{
    if (document->is_markdown && style == KT_STRONG)
        kt_put(document->out, "**");
    else if (!document->is_markdown && document->has_colour && style != KT_PLAIN)
        kt_put(document->out, "\033[0m");
}

void kt_begin_block(kt_document *document)
{
    if (document->is_markdown && document->has_content)
        kt_put_char(document->out, '\n');
    document->has_content = true;
    document->is_in_list = false;
}

void kt_break(kt_document *document)
{
    if (!document->is_markdown && document->has_content)
        kt_put_char(document->out, '\n');
    document->indent = 0;
}

static const char *make_printable(kt_document *document, const char *text)
{
    document->printable.size = 0;
    kt_put_printable(&document->printable, text);
    return kt_buffer_text(&document->printable);
}

__attribute__((format(printf, 2, 0))) static const char *expand(kt_document *document, const char *format,
                                                                va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t length = kt_vformat(NULL, 0, format, again);
    va_end(again);
    char *room = kt_buffer_room(&document->raw, length);
    if (!room)
        return "";
    kt_vformat(room, length + 1, format, arguments);
    return room;
}

/* Whether a space is the one in a quantity such as "12 ms", as far as a digit and then a short word can tell. */
static bool is_before_unit(const char *space)
{
    return is_digit(space[-1]) && strcspn(space + 1, " .,;)/") <= 3;
}

/* Where a line that has `room` columns ends: after its last whole word, if it has one. */
static const char *end_of_line(const char *text, size_t room)
{
    const char *end = take_columns(text, &room);
    for (const char *space = end; *end && space > text; space--)
        if (*space == ' ' && !is_before_unit(space))
            return space;
    return end;
}

/* The first line's indent has been written already. */
static void put_wrapped(kt_document *document, kt_style style, size_t indent, const char *text)
{
    size_t room = kt_document_width(document) - indent;
    for (size_t line = 1;; line++) {
        const char *end = end_of_line(text, room);
        bool is_cut = *end && line == document->line_limit;
        if (is_cut)
            end = end_of_line(text, room - 1);
        kt_begin_style(document, style);
        kt_put_bytes(document->out, text, (size_t)(end - text));
        kt_put(document->out, is_cut ? ELLIPSIS : "");
        kt_end_style(document, style);
        kt_put_char(document->out, '\n');
        text = end + strspn(end, " ");
        if (is_cut || !*text)
            return;
        kt_put_spaces(document->out, indent);
    }
}

static void put_prose(kt_document *document, kt_style style, size_t indent, const char *text)
{
    const char *printable = make_printable(document, text);
    if (!document->is_markdown) {
        put_wrapped(document, style, indent, printable);
        return;
    }
    kt_begin_style(document, style);
    kt_put_markdown(document->out, printable);
    kt_end_style(document, style);
    kt_put_char(document->out, '\n');
}

static void put_heading(kt_document *document, const char *marks, const char *text)
{
    kt_break(document);
    kt_begin_block(document);
    kt_put(document->out, document->is_markdown ? marks : "");
    put_prose(document, document->is_markdown ? KT_PLAIN : KT_STRONG, 0, text);
}

void kt_title(kt_document *document, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_heading(document, "# ", expand(document, format, arguments));
    va_end(arguments);
}

void kt_heading(kt_document *document, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_heading(document, "## ", expand(document, format, arguments));
    va_end(arguments);
    document->indent = document->is_markdown ? 0 : 2;
}

void kt_paragraph(kt_document *document, kt_style style, const char *format, ...)
{
    kt_begin_block(document);
    kt_put_spaces(document->out, document->indent);
    va_list arguments;
    va_start(arguments, format);
    put_prose(document, style, document->indent, expand(document, format, arguments));
    va_end(arguments);
}

/* Returns the column where the item's text begins. */
static size_t put_label(kt_document *document, kt_style style, const char *label)
{
    const char *printable = make_printable(document, label);
    if (document->is_markdown) {
        kt_put(document->out, "- ");
        kt_put_markdown(document->out, printable);
        kt_put_char(document->out, ' ');
        return 0;
    }
    kt_put_spaces(document->out, document->indent);
    kt_begin_style(document, style);
    size_t width = kt_put_fitted(document->out, printable, kt_document_width(document) / 2);
    kt_end_style(document, style);
    kt_put_char(document->out, ' ');
    return document->indent + width + 1;
}

void kt_item(kt_document *document, kt_style style, const char *label, const char *format, ...)
{
    if (!document->is_in_list)
        kt_begin_block(document);
    document->is_in_list = true;
    size_t indent = put_label(document, style, label);
    va_list arguments;
    va_start(arguments, format);
    put_prose(document, KT_PLAIN, indent, expand(document, format, arguments));
    va_end(arguments);
}

void kt_document_release(kt_document *document, kt_buffer *scratch)
{
    if (!document->out->error)
        document->out->error = scratch->error;
    kt_buffer_free(scratch);
}

void kt_document_close(kt_document *document)
{
    kt_document_release(document, &document->raw);
    kt_document_release(document, &document->printable);
}
