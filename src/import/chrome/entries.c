/* Hands each entry to its dialect, and holds what all of them need to make events. */
#include "import/chrome/chrome.h"

#include <math.h>

void kt_chrome_begin(kt_chrome *chrome, kt_chrome_files *files, const char *name)
{
    kt_trace *trace = files->trace;
    *chrome = (kt_chrome){
        .files = files,
        .trace = trace,
        .name = name,
        .source = files->file_number + (++files->document_count << 32),
        .first_gpu = trace->gpu.count,
        .first_host = trace->host.count,
        .first_mark = trace->marks.count,
        .first_link = kt_link_limit(trace),
        .rank = KT_ABSENT,
        .world_size = KT_ABSENT,
    };
    chrome->edges.allocator = chrome->synchronisations.allocator = chrome->collectives.allocator =
        chrome->allocator_entries.allocator = chrome->calls.allocator = files->kernel_names.allocator =
            trace->host.allocator;
}

void kt_chrome_free(kt_chrome *chrome)
{
    kt_buffer_free(&chrome->device_properties);
    kt_buffer_free(&chrome->definitions);
    kt_buffer_free(&chrome->scratch);
    kt_interner_free(&chrome->lane_numbers);
    kt_array_free(&chrome->lanes);
    kt_map_free(&chrome->stacks);
    kt_array_free(&chrome->edges);
    kt_array_free(&chrome->known_names);
    kt_array_free(&chrome->synchronisations);
    kt_array_free(&chrome->collectives);
    kt_array_free(&chrome->allocator_entries);
    kt_array_free(&chrome->calls);
}

void kt_chrome_take_entry(kt_chrome *chrome, const kt_entry *entry)
{
    kt_value phase = kt_entry_get(entry, KT_ENTRY_PH);
    if (phase.size != 1) {
        if (entry->present) /* a list may end with {} */
            kt_chrome_tally(chrome, &chrome->broken);
        return;
    }
    chrome->entry_count++;
    chrome->timed_count += *phase.text != 'M';
    kt_bare_scopes_count(chrome, entry);
    if (*phase.text == 'M') {
        if (!kt_native_take(chrome, entry))
            kt_chrome_name_lane(chrome, entry);
    } else if (!kt_pytorch_take(chrome, entry, *phase.text) && !kt_native_take(chrome, entry) &&
               !kt_jax_take(chrome, entry, *phase.text)) {
        kt_generic_take(chrome, entry, *phase.text);
    }
}

void kt_chrome_tally(kt_chrome *chrome, kt_tally *tally)
{
    if (tally->count < KT_COUNT(tally->offsets))
        tally->offsets[tally->count] = chrome->offset;
    tally->count++;
}

void kt_chrome_check(kt_chrome *chrome, kt_status status)
{
    if (chrome->status == KT_OK)
        chrome->status = status;
}

uint32_t kt_chrome_checked(kt_chrome *chrome, uint32_t number)
{
    if (KT_LIKELY(number != KT_NONE))
        return number;
    kt_chrome_check(chrome, kt_fail_memory());
    return 0;
}

uint32_t kt_chrome_string(kt_chrome *chrome, kt_value value)
{
    kt_tables *tables = &chrome->trace->tables;
    if (KT_LIKELY(value.form == KT_FORM_STRING && value.size < KT_TEXT_LIMIT))
        return kt_chrome_checked(chrome, kt_intern(&tables->strings, value.text, value.size));
    kt_buffer_clear(&chrome->scratch);
    kt_put_value(&chrome->scratch, value);
    kt_chrome_check(chrome, kt_buffer_finish(&chrome->scratch));
    return kt_chrome_checked(chrome, kt_add_string(tables, kt_buffer_text(&chrome->scratch)));
}

const char *kt_chrome_text(kt_chrome *chrome, kt_value value)
{
    return kt_string(&chrome->trace->tables, kt_chrome_string(chrome, value));
}

uint32_t kt_chrome_link(kt_chrome *chrome, int64_t id)
{
    return id > 0 ? kt_chrome_checked(chrome, kt_trace_link(chrome->trace, chrome->source, (uint64_t)id)) : 0;
}

void kt_chrome_keep(kt_chrome *chrome, bool has_succeeded)
{
    if (!has_succeeded)
        kt_chrome_check(chrome, kt_fail_memory());
}

static void index_calls(kt_chrome *chrome)
{
    const kt_events *host = &chrome->trace->host;
    kt_chrome_keep(chrome, kt_array_resize(&chrome->calls, kt_link_limit(chrome->trace) - chrome->first_link));
    for (size_t i = host->count; chrome->calls.count && i > chrome->first_host; i--)
        if (host->items[i - 1].link)
            chrome->calls.items[host->items[i - 1].link - chrome->first_link] = (uint32_t)i;
}

const kt_event *kt_chrome_call(kt_chrome *chrome, uint32_t link)
{
    if (link && !chrome->calls.count && chrome->status == KT_OK)
        index_calls(chrome);
    uint32_t place = link && chrome->calls.count ? chrome->calls.items[link - chrome->first_link] : 0;
    return place ? &chrome->trace->host.items[place - 1] : NULL;
}

bool kt_chrome_read_times(kt_chrome *chrome, const kt_entry *entry, kt_event *event)
{
    int64_t start_ns = kt_value_scaled(kt_entry_get(entry, KT_ENTRY_TS), 3);
    int64_t duration_ns = kt_has_span(event->kind) ? kt_value_scaled(kt_entry_get(entry, KT_ENTRY_DUR), 3) : 0;
    if (start_ns < -KT_TIME_LIMIT_NS || duration_ns < 0 || duration_ns > KT_TIME_LIMIT_NS - start_ns) {
        kt_chrome_tally(chrome, &chrome->untimely);
        return false;
    }
    event->start_ns = start_ns;
    if (kt_has_span(event->kind))
        event->end_ns = start_ns + duration_ns;
    return true;
}

void kt_chrome_add(kt_chrome *chrome, kt_event event, uint32_t lane)
{
    event.track = lane & (KT_TRACK_LIMIT - 1);
    if (KT_LIKELY(chrome->status == KT_OK))
        chrome->status = kt_trace_add_event(chrome->trace, &event);
}

void kt_list_field(kt_field_list *list, kt_field field)
{
    bool is_absent = field.type == KT_INTEGER ? field.integer == KT_ABSENT
                     : field.type == KT_REAL  ? isnan(field.real)
                                              : !field.text;
    if (!is_absent && list->count < KT_COUNT(list->items))
        list->items[list->count++] = field;
}

static kt_field field_of(kt_chrome *chrome, kt_value value)
{
    uint64_t bits;
    if (value.form == KT_FORM_WORD && kt_value_bits(value, &bits) && (bits <= INT64_MAX || *value.text == '-'))
        return (kt_field){.type = KT_INTEGER, .integer = (int64_t)bits};
    double real = value.form == KT_FORM_WORD ? kt_value_real(value) : NAN;
    if (!isnan(real))
        return (kt_field){.type = KT_REAL, .real = real};
    bool is_absent = value.form == KT_FORM_ABSENT || (value.form == KT_FORM_WORD && kt_value_is(value, "null"));
    return (kt_field){.type = KT_TEXT, .text = is_absent ? NULL : kt_chrome_text(chrome, value)};
}

void kt_list_members(kt_chrome *chrome, kt_field_list *list, kt_value object, const char *prefix)
{
    if (object.form != KT_FORM_OBJECT)
        return;
    kt_tables *tables = &chrome->trace->tables;
    for (kt_members members = kt_members_of(object); list->count < KT_COUNT(list->items) && kt_next_member(&members);) {
        kt_field field = field_of(chrome, members.value);
        kt_buffer_clear(&chrome->scratch);
        kt_put(&chrome->scratch, prefix);
        kt_put_value(&chrome->scratch, members.key);
        uint32_t key = kt_chrome_checked(chrome, kt_add_string(tables, kt_buffer_text(&chrome->scratch)));
        field.custom = kt_string(tables, key);
        kt_list_field(list, field);
    }
}

uint32_t kt_chrome_detail(kt_chrome *chrome, const kt_field_list *list)
{
    return kt_chrome_checked(chrome, kt_add_detail(&chrome->trace->tables, (kt_fields){list->items, list->count}));
}
