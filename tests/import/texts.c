#include "texts.h"

#include "base/os/file.h"
#include "base/os/format.h"

kt_status import_bytes(const void *bytes, size_t size, kt_trace **trace)
{
    static const char *path;
    if (!path)
        path = test_path("trace.json");
    kt_output output;
    assert_ok(kt_output_open(&output, path));
    kt_put_bytes(&output.buffer, bytes, size);
    assert_ok(kt_output_close(&output, KT_OK));
    return kt_trace_import(&KT_DESC(kt_import_desc, .paths = &path, .path_count = 1), trace);
}

kt_status try_text(const char *text, kt_trace **trace)
{
    char *copy = kt_copy_text(NULL, text);
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    kt_status status = import_bytes(copy, strlen(copy), trace);
    kt_free(NULL, copy);
    return status;
}

kt_trace *import_text(const char *text)
{
    kt_trace *trace;
    assert_ok(try_text(text, &trace));
    return trace;
}

const kt_event *named(const kt_trace *trace, const kt_events *events, const char *name)
{
    KT_EACH(event, events)
        if (strcmp(kt_event_name(trace, event), name) == 0)
            return event;
    fail_msg("no event is named %s", name);
    return events->items;
}

const char *notes_of(const kt_trace *trace)
{
    static char notes[4096];
    size_t size = 0;
    notes[0] = '\0';
    KT_EACH(mark, &trace->marks)
        if (mark->kind == KT_EVENT_NOTE && size < sizeof notes)
            size += kt_format(notes + size, sizeof notes - size, "%s\n", kt_event_name(trace, mark));
    return notes;
}

bool is_complete(const kt_trace *trace)
{
    KT_EACH(mark, &trace->marks)
        if (mark->kind == KT_EVENT_NOTE && mark->value)
            return false;
    return true;
}

int64_t invalid_count(const kt_trace *trace)
{
    int64_t count = 0;
    KT_EACH(mark, &trace->marks)
        count += mark->kind == KT_EVENT_INVALID ? mark->value : 0;
    return count;
}
