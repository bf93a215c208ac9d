#include "inject/cuda/ranges.h"

#include "inject/cuda/operators.h"
#include "inject/cuda/recorder.h"
#include "trace/labels.h"

#define OPEN_LIMIT ((size_t)1 << 16) /* for each thread's pushed ranges, and for the started ones */

typedef struct open_range {
    char *name; /* null for a range whose end was drained before its start, which is then `time_ns` */
    const nvtx_domain *domain;
    uint32_t id, track;
    int64_t time_ns;
} open_range;

static struct ranges {
    bool is_on;
    int64_t switched_ns;
    KT_ARRAY(open_range) started;
    kt_map places; /* from an id to its place in `started`, plus one */
} self;

/* Cuts the text at its first separator, and returns what follows. Null for null text, or if it has none. */
static char *split_part(char *text)
{
    char *separator = text ? strchr(text, OPERATOR_SEPARATOR) : NULL;
    if (separator)
        *separator = 0;
    return separator ? separator + 1 : NULL;
}

static kt_field domain_field(const nvtx_domain *domain)
{
    return (kt_field){.custom = "domain", .type = KT_TEXT, .text = domain->name};
}

static void add_range(const open_range *range, int64_t end_ns, bool is_cut)
{
    if (!self.is_on || end_ns < self.switched_ns)
        return;
    char label[ENTRY_TEXT_LIMIT + 1];
    memcpy(label, range->name, strlen(range->name) + 1);
    bool is_observed = range->domain == &operator_domain;
    kt_operator_label parts = {.shapes = is_observed ? split_part(label) : NULL};
    char *types = split_part(parts.shapes);
    const char *values = split_part(types);
    bool is_operator = is_observed || kt_split_operator_label(label, &parts);
    const char *shapes = parts.shapes;
    kt_stream_add(recorder.stream,
                  &(kt_record){.kind = is_operator ? KT_EVENT_OPERATOR : KT_EVENT_HOST_SCOPE,
                               .flags = is_cut || range->time_ns < self.switched_ns ? KT_EVENT_PARTIAL : 0,
                               .track = range->track,
                               .start_ns = KT_MAX(range->time_ns, self.switched_ns),
                               .end_ns = end_ns,
                               .name = label,
                               .fields = KT_FIELDS(domain_field(range->domain),
                                                   KT_TEXT_FIELD(SHAPES, shapes && *shapes ? shapes : NULL),
                                                   KT_TEXT_FIELD(INPUT_TYPES, types && *types ? types : NULL),
                                                   KT_TEXT_FIELD(INPUT_VALUES, values && *values ? values : NULL))});
}

static open_range opened_by(const thread_source *source, const thread_entry *entry, int64_t time_ns)
{
    char *name = entry->type == ENTRY_END ? NULL : kt_copy_text(NULL, entry_text(entry));
    return (open_range){name, entry->subject, entry->id, source->track, time_ns};
}

static void drop(open_range range)
{
    kt_free(NULL, range.name);
    if (self.is_on)
        kt_stream_count(recorder.stream, KT_EVENT_DROPPED, "too many NVTX ranges were open at once", 1);
}

static void push(thread_source *source, open_range range)
{
    if (!range.name || source->pushed.count >= OPEN_LIMIT || !kt_array_push(&source->pushed, range))
        drop(range);
}

/* Entries carry their depth, so that one that was dropped costs no other range. */
static void pop(thread_source *source, const thread_entry *entry, int64_t time_ns)
{
    for (size_t i = source->pushed.count; i--;) {
        open_range range = source->pushed.items[i];
        if (range.domain != entry->subject)
            continue;
        if (range.id < entry->id)
            return;
        memmove(&source->pushed.items[i], &source->pushed.items[i + 1], (--source->pushed.count - i) * sizeof range);
        if (range.id == entry->id)
            add_range(&range, time_ns, false);
        kt_free(NULL, range.name);
        if (range.id == entry->id)
            return;
    }
}

/* A start and its end may be in the queues of two threads, so either may be drained first. */
static void pair(open_range half)
{
    size_t place = kt_map_take(&self.places, half.id);
    if (!place) {
        if (self.started.count < OPEN_LIMIT && kt_array_reserve(&self.started, self.started.count + 1) &&
            kt_map_put(&self.places, half.id, self.started.count + 1))
            self.started.items[self.started.count++] = half;
        else
            drop(half);
        return;
    }
    open_range other = self.started.items[place - 1];
    self.started.items[place - 1] = self.started.items[--self.started.count];
    if (place <= self.started.count)
        kt_map_put(&self.places, self.started.items[place - 1].id, place);
    if (half.name || other.name)
        add_range(half.name ? &half : &other, half.name ? other.time_ns : half.time_ns, false);
    kt_free(NULL, half.name);
    kt_free(NULL, other.name);
}

void ranges_take(thread_source *source, const thread_entry *entry, int64_t time_ns)
{
    if ((entry->type == ENTRY_PUSH || entry->type == ENTRY_START) && entry->subject != &operator_domain)
        kt_stream_beat(recorder.stream, KT_BEAT_SCOPE, entry_text(entry));
    switch (entry->type) {
    case ENTRY_PUSH:
        push(source, opened_by(source, entry, time_ns));
        break;
    case ENTRY_POP:
        pop(source, entry, time_ns);
        break;
    case ENTRY_START:
    case ENTRY_END:
        pair(opened_by(source, entry, time_ns));
        break;
    case ENTRY_MARK:
        if (self.is_on)
            kt_stream_add(recorder.stream, &(kt_record){.kind = KT_EVENT_INSTANT,
                                                        .track = source->track,
                                                        .start_ns = time_ns,
                                                        .name = entry_text(entry),
                                                        .fields = KT_FIELDS(domain_field(entry->subject))});
        break;
    case ENTRY_THREAD_NAME:
        kt_stream_thread_track(recorder.stream, entry->id, entry_text(entry));
        break;
    default:
        break;
    }
}

static void cut_pushed(thread_source *source)
{
    int64_t now_ns = kt_now_ns();
    KT_EACH(range, &source->pushed)
        add_range(range, now_ns, true);
}

void ranges_switch(bool on)
{
    threads_visit(cut_pushed);
    int64_t now_ns = kt_now_ns();
    KT_EACH(range, &self.started)
        if (range->name)
            add_range(range, now_ns, true);
    self.is_on = on;
    self.switched_ns = now_ns;
}

void ranges_abandon(thread_source *source)
{
    if (self.is_on)
        kt_stream_count(recorder.stream, KT_EVENT_INVALID, "its thread exited before the NVTX range ended",
                        (int64_t)source->pushed.count);
    KT_EACH(range, &source->pushed)
        kt_free(NULL, range->name);
    kt_array_free(&source->pushed);
}

void ranges_forget_parent(void)
{
    static volatile struct ranges parents; /* as in threads.c */
    parents = self;
    (void)parents;
    self = (struct ranges){0};
}
