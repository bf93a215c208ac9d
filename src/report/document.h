/* Headings and prose, written once for a terminal and for Markdown. Whatever a format and its arguments
 * come to is shown as text: it can neither drive the terminal nor become markup.
 *
 *     kt_document document = {.out = &buffer};
 *     kt_heading(&document, "Frames");
 *     kt_paragraph(&document, KT_PLAIN, "%d were slow.", count);
 *     kt_document_close(&document); */
#ifndef KT_REPORT_DOCUMENT_H
#define KT_REPORT_DOCUMENT_H

#include "base/buffer.h"

#define KT_DOCUMENT_WIDTH 100

typedef enum kt_style {
    KT_PLAIN,
    KT_STRONG,
    KT_FAINT,
    KT_GOOD,
    KT_WARNING,
    KT_BAD,
    KT_ACCENT,
} kt_style;

/* Set the first fields and leave the rest zero. */
typedef struct kt_document {
    kt_buffer *out; /* which keeps any failure */
    bool is_markdown;
    bool has_colour;   /* for a terminal */
    size_t width;      /* of the terminal, from 20 up; 0 for KT_DOCUMENT_WIDTH */
    size_t line_limit; /* a terminal's paragraphs and items are cut after this many lines; 0 for never */

    size_t indent; /* of what follows a heading */
    bool has_content, is_in_list;
    kt_buffer raw, printable;
} kt_document;

void kt_title(kt_document *document, const char *format, ...) KT_PRINTF(2);
void kt_heading(kt_document *document, const char *format, ...) KT_PRINTF(2);
void kt_paragraph(kt_document *document, kt_style style, const char *format, ...) KT_PRINTF(3);

/* A styled label and text that hangs beside it; a list item in Markdown. */
void kt_item(kt_document *document, kt_style style, const char *label, const char *format, ...) KT_PRINTF(4);

/* An empty line on a terminal, after which nothing is indented. */
void kt_break(kt_document *document);

void kt_document_close(kt_document *document);

/* Frees a buffer that text for the document was put together in, and passes on its failure. */
void kt_document_release(kt_document *document, kt_buffer *scratch);

/* For blocks of other kinds, such as tables. Text here is what kt_put_printable gives. */

static inline size_t kt_document_width(const kt_document *document)
{
    return document->width ? KT_MAX(document->width, 20) : KT_DOCUMENT_WIDTH;
}

void kt_begin_block(kt_document *document);
void kt_begin_style(const kt_document *document, kt_style style);
void kt_end_style(const kt_document *document, kt_style style);
void kt_put_spaces(kt_buffer *out, size_t count);
void kt_put_markdown(kt_buffer *out, const char *printable);

/* The columns that a terminal gives the text. */
size_t kt_text_width(const char *printable);

/* Writes the text in at most `width` columns, leaving out its middle if it must. Returns the columns used. */
size_t kt_put_fitted(kt_buffer *out, const char *printable, size_t width);

#endif
