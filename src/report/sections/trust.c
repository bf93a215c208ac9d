#include "report/sections/sections.h"

void kt_show_trust(const kt_view *view)
{
    const kt_trust *trust = &view->analysis->trust;
    kt_document *document = view->document;
    kt_buffer text = {0};
    kt_print(&text, "%s valid, %s dropped, %s invalid, %s unsupported", kt_format_count(trust->valid).text,
             trust->dropped == KT_ABSENT ? "an unknown number" : kt_format_count(trust->dropped).text,
             kt_format_count(trust->invalid).text, kt_format_count(trust->unsupported).text);
    if (trust->unlinked)
        kt_print(&text, "; %s with no launch call", kt_format_count(trust->unlinked).text);
    if (trust->clock_error_ns != KT_ABSENT)
        kt_print(&text, "; clocks within %s", kt_format_time(trust->clock_error_ns).text);
    if (trust->windows > 1)
        kt_print(&text, "; %s of the run, in %s window%s", kt_format_share(trust->recorded_share).text,
                 kt_format_count(trust->windows).text, kt_plural(trust->windows));
    if (document->is_markdown)
        kt_heading(document, "Trust");
    else
        kt_break(document);
    kt_item(document, trust->is_complete ? KT_GOOD : KT_BAD,
            trust->is_complete ? "Complete trace:" : "INCOMPLETE trace:", "%s", kt_buffer_text(&text));
    kt_document_release(document, &text);

    size_t shown = view->is_full ? trust->notes.count : kt_rows_shown(view, trust->notes.count);
    for (size_t i = 0; i < shown; i++)
        kt_item(document, KT_FAINT, "Note:", "%s", trust->notes.items[i]);
    if (shown && shown < trust->notes.count)
        kt_item(document, KT_FAINT, "Note:", "%zu more in the full report.", trust->notes.count - shown);
}
