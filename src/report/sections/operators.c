/* A framework's operators, and how near their arithmetic comes to the device's peaks. */
#include "report/sections/sections.h"

#include "analysis/model/inputs.h"
#include "base/os/format.h"

#include <inttypes.h>
#include <math.h>

/* Below this share of the time of products and their like, the count is said to be partial. */
#define NEARLY_ALL 0.95

static void cell_shapes(kt_table *table, const char *shapes)
{
    kt_buffer text = {0};
    kt_put_shapes(&text, shapes, SIZE_MAX);
    kt_cell(table, kt_buffer_text(&text));
    kt_document_release(table->document, &text);
}

void kt_show_operators(const kt_view *view)
{
    static const kt_column columns[] = {{"Share", KT_NUMBER, 0}, {"Total", KT_NUMBER, 0}, {"Calls", KT_NUMBER, 0},
                                        {"Count", KT_NUMBER, 0}, {"Name", KT_WORDS, 0},   {"Shapes", KT_WORDS, 0}};
    size_t shown = kt_rows_shown(view, view->analysis->operators.count);
    if (!shown)
        return;
    kt_counted_heading(view, "GPU time by operator", shown, view->analysis->operators.count);
    kt_table table = KT_TABLE(view->document, columns);
    for (const kt_operator_summary *row = view->analysis->operators.items; shown--; row++) {
        kt_cell_share(&table, row->rollup.share);
        kt_cell_time(&table, row->rollup.gpu_ns);
        kt_cell_count(&table, row->calls);
        kt_cell_count(&table, row->rollup.count);
        kt_cell(&table, row->rollup.name);
        cell_shapes(&table, row->rollup.shapes);
    }
    kt_table_end(&table);
}

static void show_steady(const kt_view *view)
{
    const kt_steady_arithmetic *steady = &view->analysis->arithmetic;
    const kt_arithmetic_basis *basis = &steady->basis;
    if (!(steady->operations_per_second > 0))
        return;
    kt_buffer text = {0};
    kt_print(&text, "%s%s in the steady state", basis->is_upper_bound ? "up to " : "",
             kt_format_operation_rate(steady->operations_per_second).text);
    if (!isnan(steady->utilisation))
        kt_print(&text, ", %s of peak (%s: %s, %s)", kt_format_share(steady->utilisation).text,
                 kt_precision_name(basis->precision), kt_format_operation_rate(basis->peak.per_second).text,
                 kt_peak_source_label(basis->peak.source));
    if (steady->counted_share < NEARLY_ALL)
        kt_print(&text,
                 ". That leaves out %s of the time in products, convolutions and attention, whose shapes are unknown",
                 kt_format_share(1 - steady->counted_share).text);
    kt_item(view->document, KT_FAINT, "Arithmetic:", "%s", kt_buffer_text(&text));
    kt_document_release(view->document, &text);
}

static void add_rates(kt_table *table, const kt_operator_summary *row)
{
    const kt_efficiency *efficiency = &row->efficiency;
    kt_cell_time(table, row->rollup.gpu_ns);
    kt_cell(table, kt_format_operation_rate(efficiency->operations_per_second).text);
    kt_cell_share(table, efficiency->compute_efficiency);
    kt_cell(table, row->basis.is_upper_bound ? "*" : "");
    kt_cell(table, kt_precision_name(row->basis.precision));
    kt_cell_share(table, efficiency->bandwidth_utilisation);
    kt_cell(table, kt_bound_name(efficiency->bound));
    kt_cell(table, strstr(row->rollup.name, "::") ? strstr(row->rollup.name, "::") + 2 : row->rollup.name);
    char batch[32] = "";
    char sizes[128] = "";
    if (row->batch > 1)
        kt_format(batch, sizeof batch, "%" PRId64 "×", row->batch);
    if (row->family)
        kt_format(sizes, sizeof sizes, "%s%" PRId64 "×%" PRId64 "×%" PRId64, batch, row->m, row->n, row->k);
    kt_cell(table, sizes);
}

static void show_peaks(const kt_view *view, const kt_device_summary *device, unsigned precisions)
{
    kt_buffer text = {0};
    for (kt_precision precision = 0; precision < KT_PRECISION_COUNT; precision++) {
        kt_peak_rate peak = device->peaks.operations[precision];
        if (peak.source && precisions >> precision & 1)
            kt_print(&text, "%s%s %s (%s)", text.size ? ", " : "", kt_precision_name(precision),
                     kt_format_operation_rate(peak.per_second).text, kt_peak_source_label(peak.source));
    }
    if (device->peaks.bytes.source)
        kt_print(&text, "%smemory %s (%s)", text.size ? ", " : "",
                 kt_format_byte_rate(device->peaks.bytes.per_second).text,
                 kt_peak_source_label(device->peaks.bytes.source));
    kt_item(view->document, KT_FAINT, "Peaks:", "%s", text.size ? kt_buffer_text(&text) : "not known for this device");
    kt_document_release(view->document, &text);
}

/* Once for each model of device. */
static void show_all_peaks(const kt_view *view, unsigned precisions)
{
    const kt_device_summaries *devices = &view->analysis->devices;
    KT_EACH(device, devices) {
        const kt_device_summary *first = devices->items;
        while (strcmp(first->name, device->name) != 0)
            first++;
        if (first == device)
            show_peaks(view, device, precisions);
    }
}

static void show_rates(const kt_view *view)
{
    static const kt_column columns[] = {{"Total", KT_NUMBER, 0}, {"Rate", KT_NUMBER, 0},    {"Of peak", KT_NUMBER, 0},
                                        {"", KT_WORDS, 0},       {"In", KT_WORDS, 0},       {"Memory", KT_NUMBER, 0},
                                        {"Bound", KT_WORDS, 0},  {"Operator", KT_WORDS, 0}, {"M×N×K", KT_WORDS, 0}};
    kt_table table = KT_TABLE(view->document, columns);
    size_t count = 0;
    unsigned precisions = 0;
    bool has_upper_bounds = false;
    KT_EACH(row, &view->analysis->operators) {
        if (!(row->efficiency.operations_per_second > 0) || count++ >= view->rows)
            continue;
        add_rates(&table, row);
        precisions |= 1U << row->basis.precision;
        has_upper_bounds |= row->basis.is_upper_bound;
    }
    if (!count)
        return;
    kt_counted_heading(view, "Arithmetic by operator", kt_rows_shown(view, count), count);
    kt_table_end(&table);
    if (has_upper_bounds)
        kt_item(view->document, KT_FAINT, "*",
                "At most: the trace does not say what a mask skips, or which gradients were wanted.");
    show_all_peaks(view, precisions);
}

void kt_show_arithmetic(const kt_view *view)
{
    if (view->is_full)
        show_rates(view);
    show_steady(view);
}
