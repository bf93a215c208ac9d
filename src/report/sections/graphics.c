/* The slowest frames, one frame in full, render passes and barriers. */
#include "report/sections/sections.h"

#include "analysis/ranges.h"

#include <math.h>

static void add_source(kt_table *table, const kt_line *source)
{
    kt_buffer text = {0};
    if (source->file && source->line)
        kt_put_line(&text, source, 0);
    kt_cell(table, kt_buffer_text(&text));
    kt_document_release(table->document, &text);
}

/* Its work outlasted it. */
static bool is_late(const kt_frame_record *frame)
{
    return frame->gpu_busy_ns > frame->interval_ns;
}

void kt_show_slowest_frames(const kt_view *view)
{
    static const kt_column columns[] = {{"Number", KT_NUMBER, 0},   {"Time", KT_NUMBER, 0}, {"Interval", KT_NUMBER, 2},
                                        {"GPU busy", KT_NUMBER, 3}, {"Cause", KT_WORDS, 0}, {"Extra", KT_NUMBER, 0},
                                        {"In", KT_WORDS, 0},        {"Line", KT_WORDS, 0}};
    const kt_frame_accounts *slowest = &view->analysis->graphics.slowest;
    const kt_frame_summary *frames = &view->analysis->frames;
    size_t shown = kt_rows_shown(view, slowest->count);
    if (!shown)
        return;
    kt_heading(view->document, "Slowest %ss (%zu of %s); --frame NUMBER shows one in full", frames->noun, shown,
               kt_format_count(KT_MAX(frames->slow_count, (int64_t)shown)).text);
    bool has_late_work = false;
    for (size_t i = 0; i < shown; i++)
        has_late_work |= is_late(&slowest->items[i].frame);
    kt_table table = KT_TABLE(view->document, columns);
    for (const kt_frame_account *account = slowest->items; shown--; account++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", account->frame.index);
        kt_cell(&table, number);
        kt_cell_time(&table, kt_frame_length_ns(&account->frame));
        kt_cell_time(&table, has_late_work ? account->frame.interval_ns : KT_ABSENT);
        kt_cell_time(&table, account->frame.gpu_busy_ns);
        kt_cell(&table, account->cause ? kt_activity_label(account->cause->activity) : "not in the trace");
        kt_cell_time(&table, account->cause ? account->cause_ns : KT_ABSENT);
        kt_cell(&table, account->summary);
        add_source(&table, account->cause ? &account->cause->source : &(kt_line){0});
    }
    kt_table_end(&table);
}

/* One frame */

static void show_parts(const kt_view *view, const kt_frame_account *account, const char *title, bool are_on_gpu)
{
    static const kt_column columns[] = {{"Time", KT_NUMBER, 0},  {"Usual", KT_NUMBER, 0}, {"To blame", KT_NUMBER, 0},
                                        {"Count", KT_NUMBER, 2}, {"Size", KT_NUMBER, 1},  {"GPU", KT_NUMBER, 0},
                                        {"Kind", KT_WORDS, 3},   {"Name", KT_WORDS, 0},   {"Line", KT_WORDS, 0}};
    kt_table table = KT_TABLE(view->document, columns);
    kt_buffer name = {0};
    size_t count = 0;
    KT_EACH(part, &account->parts) {
        if (kt_is_on_gpu(part->kind) != are_on_gpu || count++ >= view->rows)
            continue;
        kt_cell_time(&table, part->time_ns);
        kt_cell_time(&table, part->usual_ns);
        kt_cell_time(&table, account->cause && part->blame_ns ? part->blame_ns : KT_ABSENT);
        kt_cell_count(&table, part->count ? part->count : KT_ABSENT);
        kt_cell_bytes(&table, part->bytes ? part->bytes : KT_ABSENT);
        kt_cell_device(&table, view, part->device);
        kt_cell_styled(&table, KT_FAINT,
                       are_on_gpu ? kt_event_kind_name(part->kind) : kt_activity_label(part->activity));
        name.size = 0;
        kt_print(&name, "%s%s", part->name, part->is_elsewhere ? ", on another thread" : "");
        if (part->frames_ago)
            kt_print(&name, ", of %s %zu", view->analysis->frames.noun, account->frame.index - part->frames_ago);
        kt_cell(&table, kt_buffer_text(&name));
        add_source(&table, &part->source);
    }
    if (count)
        kt_counted_heading(view, title, kt_rows_shown(view, count), count);
    kt_table_end(&table);
    kt_document_release(view->document, &name);
}

static const kt_column pass_columns[] = {
    {"Total", KT_NUMBER, 0},     {"Count", KT_NUMBER, 3},    {"Vertices", KT_NUMBER, 1},
    {"Fragments", KT_NUMBER, 2}, {"Overdraw", KT_NUMBER, 0}, {"GPU", KT_NUMBER, 0},
    {"Name", KT_WORDS, 0},       {"Target", KT_WORDS, 0},    {"Shaders", KT_WORDS, 0}};

static void add_pass(const kt_view *view, kt_table *table, const kt_pass_summary *pass, const char *shaders)
{
    kt_cell_time(table, pass->total_ns);
    kt_cell_count(table, pass->count);
    kt_cell_count(table, isnan(pass->vertices) ? KT_ABSENT : kt_round(pass->vertices));
    kt_cell_count(table, isnan(pass->fragments) ? KT_ABSENT : kt_round(pass->fragments));
    kt_cell(table, kt_format_real(pass->overdraw).text);
    kt_cell_device(table, view, pass->device);
    kt_cell(table, pass->name);
    kt_cell(table, pass->target && strcmp(pass->target, pass->name) != 0 ? pass->target : "");
    kt_cell(table, shaders);
}

static void show_shaders(const kt_view *view, const char *pass, const char *shaders)
{
    if (*shaders)
        kt_item(view->document, KT_FAINT, "Shaders of", "%s: %s", pass, shaders);
}

static const char *list_shaders(kt_buffer *text, const kt_pass_summary *pass)
{
    text->size = 0;
    KT_EACH(name, &pass->shaders)
        kt_print(text, "%s%s", text->size ? ", " : "", *name);
    return kt_buffer_text(text);
}

static const char *spell_shaders(kt_buffer *text, const char *list)
{
    for (text->size = 0; list && *list; list++)
        kt_put_bytes(text, *list == KT_PATH_SEPARATOR ? ", " : list, *list == KT_PATH_SEPARATOR ? 2 : 1);
    return kt_buffer_text(text);
}

static void show_passes_of_frame(const kt_view *view, const kt_frame_account *account)
{
    const kt_tables *tables = &view->analysis->trace->tables;
    const kt_frame_part *end = account->parts.items;
    kt_table table = KT_TABLE(view->document, pass_columns);
    bool lacks_statistics = false;
    for (size_t count = 0; count < view->rows && end != account->parts.items + account->parts.count; end++) {
        kt_pass_summary pass = {end->name,
                                kt_detail_text(tables, end->detail, KT_KEY_TARGET),
                                end->device,
                                KT_ABSENT,
                                kt_length(end->longest),
                                .vertices = kt_detail_real(tables, end->detail, KT_KEY_VERTICES),
                                .fragments = kt_detail_real(tables, end->detail, KT_KEY_FRAGMENTS)};
        pass.overdraw = pass.fragments / kt_detail_real(tables, end->detail, KT_KEY_PIXELS);
        lacks_statistics |= pass.target && isnan(pass.fragments);
        if (pass.target && ++count)
            add_pass(view, &table, &pass, "");
    }
    if (table.cells.count)
        kt_heading(view->document, "The longest run of each pass");
    kt_table_end(&table);
    if (lacks_statistics)
        kt_paragraph(view->document, KT_FAINT,
                     "Vertices and fragments are sampled; record --counters takes them in every frame, where the "
                     "driver has them.");
    kt_buffer text = {0};
    for (const kt_frame_part *part = account->parts.items; part != end; part++)
        show_shaders(view, part->name, spell_shaders(&text, kt_detail_text(tables, part->detail, KT_KEY_SHADERS)));
    kt_document_release(view->document, &text);
}

void kt_show_chosen_frame(const kt_view *view)
{
    const kt_frame_account *account = view->analysis->graphics.chosen;
    const kt_frame_record *frame = &account->frame;
    const char *noun = view->analysis->frames.noun;
    kt_buffer text = {0};
    kt_print(&text, "%c%s %zu began at %s and took %s%s; a usual one takes %s.", *noun - 'a' + 'A', noun + 1,
             frame->index, kt_format_time(frame->range.start_ns - view->analysis->trace->start_ns).text,
             kt_format_time(kt_frame_length_ns(frame)).text, is_late(frame) ? " on the GPU" : "",
             kt_format_time(account->usual_ns).text);
    if (is_late(frame))
        kt_print(&text, " The next began after %s, with this one's work unfinished.",
                 kt_format_time(frame->interval_ns).text);
    else if (frame->operations)
        kt_print(&text, " Its work kept the GPU busy for %s.", kt_format_time(frame->gpu_busy_ns).text);
    if (frame->is_partial)
        kt_put(&text, " Only part of it was recorded or selected.");
    if (account->cause)
        kt_print(&text, " The cause is %s: %s more in %s.", kt_activity_label(account->cause->activity),
                 kt_format_time(account->cause_ns).text, account->summary);
    kt_paragraph(view->document, KT_STRONG, "%s", kt_buffer_text(&text));
    kt_document_release(view->document, &text);
    show_parts(view, account, "On the GPU", true);
    show_passes_of_frame(view, account);
    show_parts(view, account, "On the host", false);
}

/* Passes and barriers */

void kt_show_passes(const kt_view *view)
{
    const kt_graphics *graphics = &view->analysis->graphics;
    size_t shown = kt_rows_shown(view, graphics->passes.count);
    if (!shown)
        return;
    kt_counted_heading(view, "Passes", shown, graphics->passes.count);
    kt_table table = KT_TABLE(view->document, pass_columns);
    kt_buffer text = {0};
    for (const kt_pass_summary *pass = graphics->passes.items; pass != graphics->passes.items + shown; pass++)
        add_pass(view, &table, pass, view->is_full ? "" : list_shaders(&text, pass));
    kt_table_end(&table);
    for (size_t i = 0; view->is_full && i < shown; i++)
        show_shaders(view, graphics->passes.items[i].name, list_shaders(&text, &graphics->passes.items[i]));
    kt_document_release(view->document, &text);
}

void kt_show_barriers(const kt_view *view)
{
    static const kt_column columns[] = {{"Total", KT_NUMBER, 0},   {"Count", KT_NUMBER, 0}, {"Mean", KT_NUMBER, 0},
                                        {"Sampled", KT_NUMBER, 1}, {"GPU", KT_NUMBER, 0},   {"Effect", KT_WORDS, 0},
                                        {"Where", KT_WORDS, 0}};
    const kt_graphics *graphics = &view->analysis->graphics;
    size_t shown = kt_rows_shown(view, graphics->barriers.count);
    if (!shown)
        return;
    kt_counted_heading(view, "Barriers", shown, graphics->barriers.count);
    kt_table table = KT_TABLE(view->document, columns);
    kt_buffer place = {0};
    for (const kt_barrier_summary *barrier = graphics->barriers.items; shown--; barrier++) {
        kt_cell_time(&table, barrier->total_ns);
        kt_cell_count(&table, barrier->count);
        kt_cell_time(&table, barrier->mean_ns);
        kt_cell_count(&table, barrier->sampled_count);
        kt_cell_device(&table, view, barrier->device);
        kt_cell(&table, barrier->effect);
        place.size = 0;
        kt_print(&place, "%s %s", barrier->kind == KT_EVENT_BATCH ? "at the end of" : "before", barrier->operation);
        kt_cell(&table, kt_buffer_text(&place));
    }
    kt_table_end(&table);
    kt_document_release(view->document, &place);
}
