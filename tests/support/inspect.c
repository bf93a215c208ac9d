#include "support/inspect.h"

#include "base/buffer.h"
#include "base/os/format.h"
#include "support/test.h"

static void catch_one(void *user, kt_diagnostic id, const char *message)
{
    caught *into = user;
    kt_lock(&into->lock);
    into->count++;
    into->id = id;
    kt_format(into->message, sizeof into->message, "%s", message);
    kt_unlock(&into->lock);
}

kt_log catch_into(caught *caught)
{
    return (kt_log){catch_one, caught};
}

const kt_frame *await_frame(kt_profiler *profiler)
{
    assert_ok(kt_end_frame(profiler));
    const kt_frame *frame;
    for (int tries = 0; kt_poll_frame(profiler, &frame) != KT_OK; tries++) {
        assert_true(tries < 60000);
        kt_sleep_ns(KT_MILLISECOND);
    }
    return frame;
}

static void put_scopes(kt_buffer *out, const kt_scope_result *scope)
{
    for (; scope; scope = scope->next_sibling) {
        kt_print(out, "%s%s", scope->label, scope->timing == KT_TIMING_VALID ? "" : "?");
        if (scope->first_child) {
            kt_put_char(out, '(');
            put_scopes(out, scope->first_child);
            kt_put_char(out, ')');
        }
        kt_put(out, scope->next_sibling ? "," : "");
    }
}

const char *tree_of(const kt_frame *frame)
{
    static kt_buffer text;
    kt_buffer_clear(&text);
    put_scopes(&text, frame->first_scope);
    return kt_buffer_text(&text);
}

static const kt_scope_result *find_scope(const kt_scope_result *scope, const char *label)
{
    for (; scope; scope = scope->next_sibling) {
        const kt_scope_result *found = strcmp(scope->label, label) == 0 ? scope : find_scope(scope->first_child, label);
        if (found)
            return found;
    }
    return NULL;
}

const kt_scope_result *scope_named(const kt_frame *frame, const char *label)
{
    const kt_scope_result *scope = find_scope(frame->first_scope, label);
    if (!scope)
        fail_msg("no scope \"%s\" in %s", label, tree_of(frame));
    return scope;
}

static const kt_events *events_of(const kt_trace *trace, kt_event_kind kind)
{
    return kt_is_on_gpu(kind) ? &trace->gpu : kt_is_mark(kind) ? &trace->marks : &trace->host;
}

static bool matches(const kt_trace *trace, const kt_event *event, kt_event_kind kind, const char *name)
{
    return event->kind == kind && (!name || strcmp(kt_event_name(trace, event), name) == 0);
}

size_t count_events(const kt_trace *trace, kt_event_kind kind, const char *name)
{
    size_t count = 0;
    KT_EACH(event, events_of(trace, kind))
        count += matches(trace, event, kind, name);
    return count;
}

const kt_event *event_named(const kt_trace *trace, kt_event_kind kind, const char *name)
{
    KT_EACH(event, events_of(trace, kind))
        if (matches(trace, event, kind, name))
            return event;
    fail_msg("no %s \"%s\" in the trace", kt_event_kind_name(kind), name ? name : "");
    return NULL;
}

int64_t sum_marks(const kt_trace *trace, kt_event_kind kind)
{
    int64_t sum = 0;
    KT_EACH(mark, &trace->marks)
        sum += mark->kind == kind ? mark->value : 0;
    return sum;
}
