/* GPU time by phase, by module and by collective: a table in a full report, and a line on one screen. */
#include "report/sections/sections.h"

#include <math.h>

#define LISTED_MODULES 4

static void list_phases(const kt_view *view, const kt_phases *phases)
{
    bool only_infers = phases->gpu_ns[KT_PHASE_FORWARD] == phases->total_ns - phases->gpu_ns[KT_PHASE_OTHER];
    if (only_infers)
        return;
    kt_buffer text = {0};
    for (kt_phase phase = 0; phase < KT_PHASE_COUNT; phase++)
        if (phases->gpu_ns[phase])
            kt_print(&text, "%s%s %s", text.size ? ", " : "", kt_phase_name(phase),
                     kt_format_share(kt_ratio(phases->gpu_ns[phase], phases->total_ns)).text);
    kt_item(view->document, KT_FAINT, "By phase:", "%s", kt_buffer_text(&text));
    kt_document_release(view->document, &text);
}

void kt_show_phases(const kt_view *view)
{
    static const kt_column columns[] = {
        {"Share", KT_NUMBER, 0}, {"", KT_BAR, 1}, {"Total", KT_NUMBER, 0}, {"Phase", KT_WORDS, 0}};
    const kt_phases *phases = &view->analysis->phases;
    if (!phases->are_known)
        return;
    if (!view->is_full) {
        list_phases(view, phases);
        return;
    }
    kt_heading(view->document, "GPU time by phase");
    kt_table table = KT_TABLE(view->document, columns);
    for (kt_phase phase = 0; phase < KT_PHASE_COUNT; phase++) {
        if (!phases->gpu_ns[phase])
            continue;
        kt_cell_share(&table, kt_ratio(phases->gpu_ns[phase], phases->total_ns));
        kt_cell_bar(&table, KT_ACCENT, kt_ratio(phases->gpu_ns[phase], phases->total_ns));
        kt_cell_time(&table, phases->gpu_ns[phase]);
        kt_cell(&table, kt_phase_name(phase));
    }
    kt_table_end(&table);
}

static bool lacks_backward_modules(const kt_analysis *analysis)
{
    KT_EACH(module, &analysis->modules)
        if (module->backward_ns != KT_ABSENT)
            return false;
    return analysis->phases.gpu_ns[KT_PHASE_BACKWARD] > 0;
}

/* By their own time, since the largest totals are only the model and its layers. */
static void list_modules(const kt_view *view)
{
    const kt_module_summary *largest[LISTED_MODULES + 1] = {0};
    KT_EACH(module, &view->analysis->modules) {
        size_t place = LISTED_MODULES;
        for (; place && (!largest[place - 1] || largest[place - 1]->self_ns < module->self_ns); place--)
            largest[place] = largest[place - 1];
        largest[place] = module;
    }
    kt_buffer text = {0};
    for (size_t i = 0; i < LISTED_MODULES && largest[i] && largest[i]->self_ns; i++)
        kt_print(&text, "%s%s %s", i ? ", " : "", largest[i]->name, kt_format_share(largest[i]->self_share).text);
    kt_item(view->document, KT_FAINT,
            lacks_backward_modules(view->analysis) ? "Forward, by innermost module:" : "By innermost module:", "%s",
            kt_buffer_text(&text));
    kt_document_release(view->document, &text);
}

void kt_show_modules(const kt_view *view)
{
    static const kt_column columns[] = {
        {"Share", KT_NUMBER, 0},    {"", KT_BAR, 2},         {"Total", KT_NUMBER, 0},      {"Self", KT_NUMBER, 0},
        {"Backward", KT_NUMBER, 1}, {"Calls", KT_NUMBER, 0}, {"Operations", KT_NUMBER, 3}, {"Class", KT_WORDS, 0}};
    size_t shown = kt_rows_shown(view, view->analysis->modules.count);
    if (!shown)
        return;
    if (!view->is_full) {
        list_modules(view);
        return;
    }
    kt_counted_heading(view, "GPU time by module", shown, view->analysis->modules.count);
    kt_table table = KT_TABLE(view->document, columns);
    for (const kt_module_summary *row = view->analysis->modules.items; shown--; row++) {
        kt_cell_share(&table, row->share);
        kt_cell_bar(&table, KT_ACCENT, row->share);
        kt_cell_time(&table, row->gpu_ns);
        kt_cell_time(&table, row->self_ns);
        kt_cell_time(&table, row->backward_ns);
        kt_cell_count(&table, row->count);
        kt_cell_count(&table, row->operations);
        kt_cell(&table, row->name);
    }
    kt_table_end(&table);
    if (lacks_backward_modules(view->analysis))
        kt_item(view->document, KT_FAINT,
                "Forward only:", "this trace does not say which module backward work is for.");
}

static void list_longest_collective(const kt_view *view, const kt_collective_summary *row)
{
    if (isnan(row->bus_bytes_per_second) && row->wait_ns == KT_ABSENT)
        return;
    kt_buffer text = {0};
    kt_print(&text, "%s × %s", kt_format_count(row->count).text, row->name);
    if (!isnan(row->bus_bytes_per_second))
        kt_print(&text, " of %s, at %s on the bus", kt_format_bytes(row->bytes).text,
                 kt_format_byte_rate(row->bus_bytes_per_second).text);
    if (row->wait_ns != KT_ABSENT)
        kt_print(&text, "; %s of it waits for the last rank",
                 kt_format_share(kt_ratio(row->wait_ns, row->mean_ns)).text);
    kt_item(view->document, KT_FAINT, "Top collective:", "%s", kt_buffer_text(&text));
    kt_document_release(view->document, &text);
}

void kt_show_collectives(const kt_view *view)
{
    static const kt_column columns[] = {{"Name", KT_WORDS, 0},      {"Size", KT_NUMBER, 0},  {"Ranks", KT_NUMBER, 0},
                                        {"Count", KT_NUMBER, 0},    {"Total", KT_NUMBER, 1}, {"Mean", KT_NUMBER, 0},
                                        {"Bus", KT_NUMBER, 0},      {"Wait", KT_NUMBER, 0},  {"Transfer", KT_NUMBER, 2},
                                        {"Bus alone", KT_NUMBER, 0}};
    size_t shown = kt_rows_shown(view, view->analysis->collectives.count);
    if (!shown)
        return;
    if (!view->is_full) {
        list_longest_collective(view, view->analysis->collectives.items);
        return;
    }
    kt_counted_heading(view, view->job ? "Collectives, as means of all ranks" : "Collectives", shown,
                       view->analysis->collectives.count);
    kt_table table = KT_TABLE(view->document, columns);
    bool is_split = false;
    for (const kt_collective_summary *row = view->analysis->collectives.items; shown--; row++) {
        kt_cell(&table, row->name);
        kt_cell_bytes(&table, row->bytes);
        kt_cell_count(&table, row->ranks);
        kt_cell_count(&table, row->count);
        kt_cell_time(&table, row->gpu_ns);
        kt_cell_time(&table, row->mean_ns);
        kt_cell(&table, kt_format_byte_rate(row->bus_bytes_per_second).text);
        kt_cell_time(&table, row->wait_ns);
        kt_cell_time(&table, row->transfer_ns);
        kt_cell(&table, kt_format_byte_rate(row->transfer_bytes_per_second).text);
        is_split |= row->wait_ns != KT_ABSENT;
    }
    kt_table_end(&table);
    if (!is_split)
        kt_item(view->document, KT_FAINT,
                "Note:", "times include the wait for the last rank, which only every rank's trace can set apart.");
}
