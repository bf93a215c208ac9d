#include "report/html/timeline.h"

#include "analysis/model/calls.h"
#include "base/text.h"
#include "report/attributes.h"
#include "report/html/excerpts.h"
#include "report/html/lanes.h"
#include "report/html/stacks.h"

#include <errno.h>

enum {
    IS_BLOCK = 1,
    HAS_LAUNCH = 2,
    MOST_LANES = 2048,
    LONGEST_NAME = 2000,
    LONGEST_LABEL = 120,
    MOST_EXCERPTED = 1 << 20, /* events */
    BYTES_PER_SLICE = 12,     /* a guess, to start the search from */
};

typedef struct lane_writer {
    kt_buffer bytes;
    int64_t written_ns; /* from the trace's start */

    /* The block that is being gathered. */
    const kt_event *longest;
    int64_t start_ns, end_ns, busy_ns;
    uint64_t count;
} lane_writer;

/* A JSON array that grows as slices first need its members. */
typedef struct dictionary {
    kt_interner keys;
    kt_buffer text;
} dictionary;

/* One attempt at fitting the room. */
typedef struct encoding {
    const kt_analysis *analysis;
    const kt_lanes *lanes;
    int64_t resolution_ns; /* 0 merges nothing */
    kt_focus focus;
    const kt_focus *excerpts; /* all that there is of a long trace; else none */

    lane_writer *writers;
    dictionary names, attributes, styles;
    kt_page_stacks stacks;
    size_t lane_bytes;
    int64_t exact_count, merged_count, omitted_count;
    kt_buffer *out; /* which keeps any failure */
} encoding;

/* Sets the key's place in the array. If it is new, returns true and readies `json` for the caller to write it. */
static bool look_up(encoding *state, dictionary *in, const void *key, size_t size, uint32_t *place, kt_json *json)
{
    size_t known = kt_interner_count(&in->keys);
    uint32_t number = kt_intern(&in->keys, key, size);
    if (number == KT_NONE)
        state->out->error = ENOMEM;
    *place = number - 1;
    *json = (kt_json){.out = &in->text, .for_html = true, .depth = 1, .has_members = known > 1};
    return number == known;
}

static void put_cut_text(kt_json *json, const char *key, const char *text, size_t limit)
{
    char cut[LONGEST_NAME + sizeof "…"];
    size_t length = kt_utf8_prefix(text, limit);
    memcpy(cut, text, length);
    memcpy(cut + length, "…", sizeof "…");
    kt_json_text(json, key, text[length] ? cut : text);
}

static uint32_t name_place(encoding *state, uint32_t string)
{
    uint32_t place;
    kt_json json;
    if (look_up(state, &state->names, &string, sizeof string, &place, &json)) {
        const char *label = kt_short_name(state->analysis, string);
        const char *name = kt_string(&state->analysis->trace->tables, string);
        kt_json_open_array(&json, NULL);
        put_cut_text(&json, NULL, label, LONGEST_LABEL);
        if (strcmp(label, name) != 0 || strlen(name) > LONGEST_LABEL)
            put_cut_text(&json, NULL, name, LONGEST_NAME);
        kt_json_close_array(&json);
    }
    return place;
}

static uint32_t attributes_place(encoding *state, uint32_t detail)
{
    kt_attributes set = kt_detail(&state->analysis->trace->tables, detail);
    uint32_t place;
    kt_json json;
    if (look_up(state, &state->attributes, set.count ? (const void *)set.items : "",
                set.count ? set.count * sizeof *set.items : 1, &place, &json))
        kt_json_attributes(&json, NULL, &state->analysis->trace->tables, detail);
    return place;
}

/* Traced Python calls show their stacks by how they nest. */
static uint32_t style_place(encoding *state, const kt_event *event, bool is_block)
{
    const kt_trace *trace = state->analysis->trace;
    bool is_bare = is_block || kt_is_python_call(trace, event);
    uint32_t detail = is_bare ? 0 : event->detail;
    uint32_t stack = is_bare ? 0 : kt_event_stack(trace, event);
    uint32_t key[] = {event->kind, event->name, detail, stack}, place;
    kt_json json;
    if (look_up(state, &state->styles, key, sizeof key, &place, &json)) {
        kt_json_open_array(&json, NULL);
        kt_json_integer(&json, NULL, event->kind);
        kt_json_integer(&json, NULL, name_place(state, event->name));
        kt_json_integer(&json, NULL, attributes_place(state, detail));
        kt_json_integer(&json, NULL, kt_page_stack(&state->stacks, state->analysis, stack));
        kt_json_close_array(&json);
    }
    return place;
}

static void put_head(encoding *state, lane_writer *lane, uint64_t style, unsigned flags)
{
    int64_t origin_ns = state->analysis->trace->start_ns;
    kt_put_varint(&lane->bytes, (uint64_t)(lane->start_ns - origin_ns - lane->written_ns));
    kt_put_varint(&lane->bytes, (uint64_t)(lane->end_ns - lane->start_ns));
    kt_put_varint(&lane->bytes, style << 2 | flags);
    lane->written_ns = lane->end_ns - origin_ns;
}

static void put_event(encoding *state, lane_writer *lane, const kt_event *event)
{
    const kt_trace *trace = state->analysis->trace;
    const kt_event *call = kt_is_on_gpu(event->kind) ? kt_launch_of(trace, event) : NULL;
    uint16_t call_lane = call ? state->lanes->lane_of[KT_HOST_LIST][call - trace->host.items] : KT_NO_LANE;
    bool has_launch = call_lane < KT_LANES_FULL;
    put_head(state, lane, style_place(state, event, false), has_launch ? HAS_LAUNCH : 0);
    if (has_launch) {
        int64_t delay_ns = event->start_ns - call->start_ns;
        kt_put_varint(&lane->bytes, call_lane);
        kt_put_varint(&lane->bytes, delay_ns < 0 ? 2 * (uint64_t)-delay_ns - 1 : 2 * (uint64_t)delay_ns);
    }
    state->exact_count++;
}

static void end_block(encoding *state, lane_writer *lane)
{
    size_t before = lane->bytes.size;
    if (lane->count == 1) {
        put_event(state, lane, lane->longest);
    } else if (lane->count) {
        put_head(state, lane, style_place(state, lane->longest, true), IS_BLOCK);
        kt_put_varint(&lane->bytes, lane->count);
        kt_put_varint(&lane->bytes, (uint64_t)lane->busy_ns);
        state->merged_count += (int64_t)lane->count;
    }
    lane->count = 0;
    state->lane_bytes += lane->bytes.size - before;
}

static void add_event(encoding *state, lane_writer *lane, const kt_event *event, bool is_exact)
{
    int64_t end_ns = kt_event_end_ns(event), duration_ns = kt_event_duration_ns(event);
    if (lane->count && (is_exact || end_ns - lane->start_ns > state->resolution_ns))
        end_block(state, lane);
    if (!lane->count++) {
        lane->start_ns = event->start_ns;
        lane->busy_ns = 0;
        lane->longest = event;
    } else if (duration_ns > kt_event_duration_ns(lane->longest)) {
        lane->longest = event;
    }
    lane->end_ns = end_ns;
    lane->busy_ns += duration_ns;
    if (is_exact)
        end_block(state, lane);
}

static size_t size_so_far(const encoding *state)
{
    return state->lane_bytes / 3 * 4 + state->names.text.size + state->attributes.text.size + state->styles.text.size +
           state->stacks.text.size;
}

/* Gives up as soon as it is past the room, so that the attempts that fail cost little. */
static bool encode_lanes(encoding *state, size_t room)
{
    for (size_t list = 0; list < KT_LIST_COUNT; list++) {
        const uint16_t *next_lane = state->lanes->lane_of[list];
        const kt_range *stretch = state->focus.items, *last_stretch = stretch + state->focus.count;
        KT_EACH(event, state->lanes->lists[list]) {
            uint16_t lane = *next_lane++;
            state->omitted_count += lane == KT_LANES_FULL;
            if (lane >= KT_LANES_FULL)
                continue;
            while (stretch != last_stretch && stretch->end_ns < event->start_ns)
                stretch++;
            bool is_in_focus = stretch != last_stretch && stretch->start_ns <= kt_event_end_ns(event);
            add_event(state, &state->writers[lane], event, is_in_focus || !state->resolution_ns);
            if (size_so_far(state) > room)
                return false;
        }
    }
    for (size_t lane = 0; lane < state->lanes->lane_count; lane++)
        end_block(state, &state->writers[lane]);
    return true;
}

static void put_base64(kt_json *json, const kt_buffer *bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    kt_json_member(json, NULL);
    kt_put_char(json->out, '"');
    uint32_t bits = 0, bit_count = 0;
    for (size_t i = 0; i < bytes->size; i++) {
        bits = (bits & 0xff) << 8 | (unsigned char)bytes->bytes[i];
        for (bit_count += 8; bit_count >= 6; bit_count -= 6)
            kt_put_char(json->out, digits[bits >> (bit_count - 6) & 63]);
    }
    if (bit_count)
        kt_put_char(json->out, digits[bits << (6 - bit_count) & 63]);
    kt_put_char(json->out, '"');
}

static void put_row(kt_json *json, const kt_trace *trace, const kt_row *row)
{
    const kt_track *track = &trace->tracks.items[row->track];
    const kt_process *process = track->process == KT_NONE ? NULL : &trace->processes.items[track->process];
    kt_json_open_object(json, NULL);
    kt_json_integer(json, "track", row->track);
    kt_json_integer(json, "band", row->band);
    put_cut_text(json, "name", track->name, LONGEST_LABEL);
    kt_json_integer(json, "id", (int64_t)(track->id & INT64_MAX));
    kt_json_integer(json, "device", track->device == KT_NONE ? KT_ABSENT : track->device);
    kt_json_integer(json, "process", process ? process->id : KT_ABSENT);
    kt_json_integer(json, "rank", process && process->rank >= 0 ? process->rank : KT_ABSENT);
    kt_json_open_array(json, "lanes");
    KT_EACH(lane, &row->lanes)
        kt_json_integer(json, NULL, lane->number);
    kt_json_close_array(json);
    kt_json_close_object(json);
}

static void put_dictionary(kt_json *json, const char *key, const kt_buffer *members)
{
    kt_json_open_array(json, key);
    kt_put_bytes(json->out, members->bytes, members->size);
    kt_json_close_array(json);
}

static void put_stretches(kt_json *json, const char *key, const kt_focus *stretches, int64_t origin_ns)
{
    kt_json_open_array(json, key);
    KT_EACH(stretch, stretches) {
        kt_json_open_object(json, NULL);
        kt_json_integer(json, "start_ns", stretch->start_ns - origin_ns);
        kt_json_integer(json, "end_ns", stretch->end_ns - origin_ns);
        kt_json_close_object(json);
    }
    kt_json_close_array(json);
}

static void put_timeline(const encoding *state, kt_json *json)
{
    const kt_trace *trace = state->analysis->trace;
    kt_json_open_object(json, NULL);
    kt_json_integer(json, "resolution_ns", state->resolution_ns);
    kt_json_integer(json, "exact_count", state->exact_count);
    kt_json_integer(json, "merged_count", state->merged_count);
    kt_json_integer(json, "omitted_count", state->omitted_count);
    put_stretches(json, "focus", &state->focus, trace->start_ns);
    put_stretches(json, "excerpts", state->excerpts, trace->start_ns);
    kt_json_open_array(json, "kinds");
    for (unsigned kind = 0; kind < KT_EVENT_KIND_LIMIT; kind++)
        kt_json_text(json, NULL, kt_event_kind_name(kind));
    kt_json_close_array(json);
    put_dictionary(json, "names", &state->names.text);
    put_dictionary(json, "attributes", &state->attributes.text);
    put_dictionary(json, "styles", &state->styles.text);
    put_dictionary(json, "stacks", &state->stacks.text);
    kt_json_open_array(json, "rows");
    KT_EACH(row, &state->lanes->rows)
        put_row(json, trace, row);
    kt_json_close_array(json);
    kt_json_open_array(json, "lanes");
    for (size_t lane = 0; lane < state->lanes->lane_count; lane++)
        put_base64(json, &state->writers[lane].bytes);
    kt_json_close_array(json);
    kt_json_close_object(json);
}

static void release(encoding *state, kt_buffer *buffer)
{
    if (buffer->error)
        state->out->error = buffer->error;
    kt_buffer_free(buffer);
}

/* Writes the timeline if it fits. Returns whether the search is over, as it also is after a failure. */
static bool attempt(encoding state, size_t room)
{
    state.writers = kt_allocate(NULL, state.lanes->lane_count + 1, sizeof *state.writers);
    if (!state.writers) {
        state.out->error = ENOMEM;
        return true;
    }
    kt_buffer text = {0};
    if (encode_lanes(&state, room))
        put_timeline(&state, &(kt_json){.out = &text, .for_html = true});
    bool does_fit = text.size && text.size <= room;
    if (does_fit)
        kt_put_bytes(state.out, text.bytes, text.size);

    release(&state, &text);
    release(&state, &state.stacks.text);
    kt_page_stacks_free(&state.stacks);
    for (size_t lane = 0; lane < state.lanes->lane_count; lane++)
        release(&state, &state.writers[lane].bytes);
    kt_free(NULL, state.writers);
    dictionary *dictionaries[] = {&state.names, &state.attributes, &state.styles};
    for (size_t i = 0; i < KT_COUNT(dictionaries); i++) {
        kt_interner_free(&dictionaries[i]->keys);
        release(&state, &dictionaries[i]->text);
    }
    return does_fit || state.out->error;
}

/* The resolution grows coarser, and once a block may be a hundredth of the whole, the focus shrinks too. */
static bool search(encoding state, size_t room)
{
    const kt_analysis *analysis = state.analysis;
    if (attempt(state, room))
        return true;
    int64_t span_ns = analysis->range.end_ns - analysis->range.start_ns;
    size_t focus_limit = room / BYTES_PER_SLICE / 2;
    for (state.resolution_ns = span_ns / (int64_t)(room / BYTES_PER_SLICE) + 1;; state.resolution_ns *= 2) {
        bool is_coarsest = state.resolution_ns > span_ns / 2;
        if (state.resolution_ns > span_ns / 100)
            focus_limit = is_coarsest ? 0 : focus_limit / 2;
        state.focus = kt_choose_focus(analysis, focus_limit);
        if (attempt(state, room))
            return true;
        if (is_coarsest)
            return false;
    }
}

static void write_events(const kt_analysis *analysis, const kt_focus *excerpts, size_t room, kt_buffer *out)
{
    /* With no lanes at all it fits any room that a page leaves. */
    bool is_done = false;
    for (size_t lane_limit = MOST_LANES; !is_done; lane_limit /= 4) {
        kt_lanes lanes;
        if (!kt_lanes_assign(&lanes, analysis, lane_limit))
            out->error = ENOMEM;
        encoding state = {.analysis = analysis, .lanes = &lanes, .excerpts = excerpts, .out = out};
        is_done = out->error || search(state, room) || !lane_limit;
        kt_lanes_free(&lanes);
    }
}

void kt_write_timeline(const kt_analysis *analysis, size_t room, kt_buffer *out)
{
    if (!analysis->long_source) {
        write_events(analysis, &(kt_focus){0}, room, out);
        return;
    }
    kt_excerpts excerpts;
    kt_status status = kt_read_excerpts(analysis, KT_MIN(room / BYTES_PER_SLICE / 2, MOST_EXCERPTED), &excerpts);
    kt_analysis shown = *analysis;
    shown.trace = &excerpts.trace;
    if (status == KT_OK)
        write_events(&shown, &excerpts.stretches, room, out);
    else
        out->error = status == KT_ERROR_MEMORY ? ENOMEM : EIO;
    kt_trace_free_events(&excerpts.trace);
}
