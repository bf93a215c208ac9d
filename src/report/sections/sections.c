#include "report/sections/sections.h"

void kt_counted_heading(const kt_view *view, const char *title, size_t shown, size_t count)
{
    if (shown < count)
        kt_heading(view->document, "%s (%zu of %s)", title, shown, kt_format_count((int64_t)count).text);
    else
        kt_heading(view->document, "%s", title);
}

void kt_cell_device(kt_table *table, const kt_view *view, uint32_t device)
{
    size_t count = view->job ? view->job->detailed->devices.count : view->analysis->devices.count;
    kt_cell(table, count > 1 && device != KT_NONE ? kt_format_count(device).text : "");
}
