/* Where each device's time went. */
#include "base/os/format.h"
#include "report/sections/sections.h"

#include <math.h>

typedef struct time_part {
    const char *label;
    bool is_idle;
    int64_t whole_ns, steady_ns;
} time_part;

enum {
    BUSY_PARTS = 3,
    PART_COUNT = BUSY_PARTS + KT_CAUSE_COUNT
};

/* The busy parts, and then the idle ones from the largest down. */
static void list_parts(const kt_device_summary *device, time_part *parts)
{
    const kt_breakdown *whole = &device->whole, *steady = &device->steady;
    parts[0] = (time_part){"compute", false, whole->compute_ns, steady->compute_ns};
    parts[1] = (time_part){"exposed copy", false, whole->exposed_copy_ns, steady->exposed_copy_ns};
    parts[2] =
        (time_part){"exposed communication", false, whole->exposed_communication_ns, steady->exposed_communication_ns};
    for (kt_cause cause = 0; cause < KT_CAUSE_COUNT; cause++) {
        time_part part = {kt_cause_label(cause), true, whole->idle_by_cause[cause], steady->idle_by_cause[cause]};
        size_t place = BUSY_PARTS + cause;
        for (; place > BUSY_PARTS && parts[place - 1].whole_ns < part.whole_ns; place--)
            parts[place] = parts[place - 1];
        parts[place] = part;
    }
}

/* The host's part of a step counts even before the device's first work and after its last. */
static bool has_own_steady_state(const kt_device_summary *device)
{
    return device->steady_reason || device->steady.span_ns - device->whole.span_ns > device->whole.span_ns / 50;
}

static void add_part(kt_table *table, const kt_device_summary *device, const time_part *part)
{
    char label[64];
    kt_format(label, sizeof label, "%s: %s", part->is_idle ? "idle" : "busy", part->label);
    kt_cell(table, label);
    kt_cell_time(table, part->whole_ns);
    kt_cell_share(table, kt_ratio(part->whole_ns, device->whole.span_ns));
    kt_cell_bar(table, part->is_idle ? KT_WARNING : KT_ACCENT, kt_ratio(part->whole_ns, device->whole.span_ns));
    int64_t steady_ns = has_own_steady_state(device) ? part->steady_ns : KT_ABSENT;
    kt_cell_time(table, steady_ns);
    kt_cell_share(table, kt_ratio(steady_ns, device->steady.span_ns));
}

static void show_parts(const kt_view *view, const kt_device_summary *device)
{
    static const kt_column columns[] = {{"", KT_WORDS, 0}, {"Time", KT_NUMBER, 0},         {"Share", KT_NUMBER, 0},
                                        {"", KT_BAR, 0},   {"Steady state", KT_NUMBER, 0}, {"Share", KT_NUMBER, 0}};
    time_part parts[PART_COUNT], rest = {.label = "other causes", .is_idle = true};
    list_parts(device, parts);
    kt_table table = KT_TABLE(view->document, columns);
    for (const time_part *part = parts; part != parts + PART_COUNT; part++) {
        bool is_small = part->whole_ns <= device->whole.span_ns / 50 && part->steady_ns <= device->steady.span_ns / 50;
        if (part->is_idle && is_small && !view->is_full) {
            rest.whole_ns += part->whole_ns;
            rest.steady_ns += part->steady_ns;
        } else if (part->whole_ns || (part->steady_ns && has_own_steady_state(device))) {
            add_part(&table, device, part);
        }
    }
    if (rest.whole_ns == device->whole.idle_ns && rest.steady_ns == device->steady.idle_ns)
        rest.label = "all causes";
    if (rest.whole_ns)
        add_part(&table, device, &rest);
    kt_table_end(&table);
}

static void put_description(kt_buffer *text, const kt_device_summary *device)
{
    kt_put(text, *device->name ? device->name : "unnamed");
    if (*device->api)
        kt_print(text, ", %s", device->api);
    if (device->rank >= 0)
        kt_print(text, ", rank %d", device->rank);
    if (device->is_software)
        kt_put(text, ", software device");
}

static void show_queues(const kt_view *view, const kt_device_summary *device)
{
    kt_buffer text = {0};
    size_t shown = kt_rows_shown(view, device->queues.count);
    for (const kt_queue_summary *queue = device->queues.items; queue != device->queues.items + shown; queue++) {
        const kt_track *track = &view->analysis->trace->tracks.items[queue->track];
        kt_put(&text, text.size ? "; " : "");
        if (*track->name)
            kt_put(&text, track->name);
        else
            kt_print(&text, "queue %llu", (unsigned long long)track->id);
        kt_print(&text, ": %s", kt_format_time(queue->busy_ns).text);
    }
    if (shown < device->queues.count)
        kt_print(&text, "; and %zu more", device->queues.count - shown);
    kt_item(view->document, KT_FAINT, "Busy by queue:", "%s", kt_buffer_text(&text));
    kt_document_release(view->document, &text);
}

static void show_particulars(const kt_view *view, const kt_device_summary *device)
{
    kt_document *document = view->document;
    if (device->launch_delay.count)
        kt_item(document, KT_FAINT, "Launch delay:", "p50 %s, p99 %s; queue depth %s on average and %s at most",
                kt_format_time(device->launch_delay.p50_ns).text, kt_format_time(device->launch_delay.p99_ns).text,
                kt_format_real(device->mean_queue_depth).text, kt_format_count(device->max_queue_depth).text);
    if (device->peak_bytes_per_second > 0 || device->peak_operations_per_second > 0)
        kt_item(document, KT_FAINT, "Peaks:", "memory %s, arithmetic %s",
                kt_format_byte_rate(device->peak_bytes_per_second).text,
                kt_format_operation_rate(device->peak_operations_per_second).text);
    if (device->driver)
        kt_item(document, KT_FAINT, "Driver:", "%s", device->driver);
}

static void show_device(const kt_view *view, const kt_device_summary *device)
{
    kt_document *document = view->document;
    int64_t origin_ns = view->analysis->trace->start_ns;
    kt_buffer description = {0};
    put_description(&description, device);
    kt_heading(document, "GPU %u (%s): busy %s of %s", device->device, kt_buffer_text(&description),
               kt_format_time(device->whole.busy_ns).text, kt_format_time(device->whole.span_ns).text);
    kt_document_release(document, &description);
    show_parts(view, device);
    if (has_own_steady_state(device))
        kt_item(
            document, KT_FAINT, "Steady state:", "%s from %s on, %s %s", kt_format_time(device->steady.span_ns).text,
            kt_format_time(device->steady.range.start_ns - origin_ns).text, device->steady_reason ? "without" : "with",
            device->steady_reason ? device->steady_reason : "the host's time before and after the GPU's work");
    if (device->throttled_ns > 0)
        kt_item(document, KT_WARNING, "Throttled:", "for %s (%s)", kt_format_time(device->throttled_ns).text,
                device->throttle_reason ? device->throttle_reason : "no reason given");
    if (device->queues.count > (view->is_full ? 0 : 1))
        show_queues(view, device);
    if (view->is_full)
        show_particulars(view, device);
}

void kt_show_device_table(const kt_view *view)
{
    static const kt_column columns[] = {
        {"GPU", KT_NUMBER, 0}, {"Device", KT_WORDS, 0},      {"Span", KT_NUMBER, 0},       {"Busy", KT_NUMBER, 0},
        {"", KT_BAR, 2},       {"Operations", KT_NUMBER, 3}, {"Most idle on", KT_WORDS, 1}};
    const kt_analysis *analysis = view->analysis;
    size_t shown = KT_MIN(KT_MAX(view->rows, 8), analysis->devices.count);
    if (!shown)
        return;
    kt_counted_heading(view, "Devices", shown, analysis->devices.count);
    kt_table table = KT_TABLE(view->document, columns);
    kt_buffer description = {0};
    for (const kt_device_summary *device = analysis->devices.items; shown--; device++) {
        time_part parts[PART_COUNT];
        list_parts(device, parts);
        description.size = 0;
        put_description(&description, device);
        kt_cell_device(&table, view, device->device);
        kt_cell(&table, kt_buffer_text(&description));
        kt_cell_time(&table, device->whole.span_ns);
        kt_cell_share(&table, kt_ratio(device->whole.busy_ns, device->whole.span_ns));
        kt_cell_bar(&table, KT_ACCENT, kt_ratio(device->whole.busy_ns, device->whole.span_ns));
        kt_cell_count(&table, device->operations);
        kt_cell(&table, device->whole.idle_ns ? parts[BUSY_PARTS].label : "");
    }
    kt_table_end(&table);
    kt_document_release(view->document, &description);
}

void kt_show_devices(const kt_view *view)
{
    if (view->job) {
        KT_EACH(device, &view->job->detailed->devices)
            if (view->is_full)
                show_device(view, &device->summary);
        return;
    }
    size_t count = view->analysis->devices.count;
    if (count > 1)
        kt_show_device_table(view);
    if (count == 1 || view->is_full)
        for (size_t i = 0; i < kt_rows_shown(view, count); i++)
            show_device(view, &view->analysis->devices.items[i]);
}
