/* The end of a document: its events get their tracks and true times, and the trace learns what was wrong with it. */
#include "base/hash.h"
#include "base/text.h"
#include "import/chrome/chrome.h"

#include <inttypes.h>

/* Where all else begins later than this, a start of 0 is one that the driver never filled in. */
#define PLAUSIBLE_GAP_NS (1000 * KT_SECOND)

/* XLA keeps its earliest events up to this count, and any others that start at the same time as the last. */
#define XLA_EVENT_LIMIT 1000000
#define XLA_TIE_LIMIT 1000

typedef struct extent {
    int64_t start_ns, end_ns;
    uint64_t fingerprint;
} extent;

/* The first thread that made calls or, failing that, the first with a real pid. */
static uint32_t find_main_lane(const kt_chrome *chrome)
{
    uint32_t found = 0;
    for (uint32_t number = 1; number <= chrome->lanes.count; number++) {
        const kt_lane *lane = kt_lane_at(chrome, number);
        if (lane->has_calls)
            return number;
        if (!found && lane->key.kind == KT_TRACK_THREAD && (int64_t)lane->key.pid.number > 0)
            found = number;
    }
    return found;
}

static void measure(extent *extent, const kt_events *events, size_t first)
{
    for (size_t i = first; i < events->count; i++) {
        const kt_event *event = &events->items[i];
        if (event->start_ns)
            extent->start_ns = KT_MIN(extent->start_ns, event->start_ns);
        extent->fingerprint += kt_hash_mix((uint64_t)event->start_ns, (uint64_t)event->value << 20 ^ event->name);
    }
}

static uint64_t fingerprint_document(const kt_chrome *chrome, uint64_t of_events)
{
    uint64_t fingerprint = kt_hash_mix(kt_hash_mix(of_events, (uint64_t)chrome->rank), (uint64_t)chrome->base_ns);
    KT_EACH(lane, &chrome->lanes)
        fingerprint += kt_hash_mix(kt_hash_mix(0, lane->key.pid.number), lane->key.tid.number);
    return kt_hash_mix(fingerprint, kt_hash_text(chrome->host ? chrome->host : "") +
                                        kt_hash_bytes(chrome->definitions.bytes, chrome->definitions.size));
}

/* Returns how many it left out for their times. */
static uint64_t place_events(kt_chrome *chrome, kt_events *events, size_t first, bool is_zero_unset, extent *placed)
{
    size_t kept = first;
    for (size_t i = first; i < events->count; i++) {
        kt_event *event = &events->items[i];
        if (is_zero_unset && !event->start_ns && kt_has_span(event->kind))
            continue;
        if (event->track) {
            event->start_ns += chrome->base_ns;
            event->end_ns += kt_has_span(event->kind) ? chrome->base_ns : 0;
            if (event->start_ns < -KT_TIME_LIMIT_NS || kt_event_end_ns(event) > KT_TIME_LIMIT_NS)
                continue;
            uint32_t track = kt_lane_at(chrome, event->track)->track;
            event->track = (track ? track : kt_chrome_make_track(chrome, event->track)) & (KT_TRACK_LIMIT - 1);
            placed->start_ns = KT_MIN(placed->start_ns, event->start_ns);
            placed->end_ns = KT_MAX(placed->end_ns, kt_event_end_ns(event));
        }
        if (kept++ != i)
            events->items[kept - 1] = *event;
    }
    uint64_t left_out = events->count - kept;
    events->count = kept;
    return left_out;
}

static kt_status count_invalid(kt_chrome *chrome, uint64_t count, const char *reason)
{
    kt_event event = {.kind = KT_EVENT_INVALID, .value = (int64_t)count};
    event.name = kt_add_string(&chrome->trace->tables, reason);
    return count ? kt_trace_add_event(chrome->trace, &event) : KT_OK;
}

static kt_status note_tally(kt_chrome *chrome, const kt_tally *tally, bool is_incomplete, const char *what)
{
    if (!tally->count)
        return KT_OK;
    kt_buffer *places = &chrome->scratch;
    kt_buffer_clear(places);
    for (size_t i = 0; i < KT_MIN(tally->count, KT_COUNT(tally->offsets)); i++)
        kt_print(places, "%s%" PRIu64, i ? ", " : "", tally->offsets[i]);
    return kt_trace_add_note(chrome->trace, is_incomplete, "%s: %s %s %s, at byte offset %s%s.", chrome->name,
                             kt_format_count((int64_t)tally->count).text, tally->count == 1 ? "event" : "events", what,
                             kt_buffer_text(places), tally->count > KT_COUNT(tally->offsets) ? " and later" : "");
}

static kt_status note_count(kt_chrome *chrome, uint64_t count, const char *what)
{
    if (!count)
        return KT_OK;
    return kt_trace_add_note(chrome->trace, false, "%s: %s %s %s.", chrome->name, kt_format_count((int64_t)count).text,
                             count == 1 ? "event" : "events", what);
}

static kt_status note_limits(kt_chrome *chrome)
{
    if (chrome->is_jax && chrome->timed_count - XLA_EVENT_LIMIT <= XLA_TIE_LIMIT)
        return kt_trace_add_note(chrome->trace, true,
                                 "%s ends at the limit of XLA's profiler, a million events. Record fewer steps, or "
                                 "raise TF_PROFILER_TRACE_VIEWER_MAX_EVENTS.",
                                 chrome->name);
    if (chrome->has_full_buffer)
        return kt_trace_add_note(chrome->trace, true,
                                 "%s ends where the GPU buffer of PyTorch's profiler was full. Record fewer steps.",
                                 chrome->name);
    return KT_OK;
}

static kt_status note_faults(kt_chrome *chrome, uint64_t misplaced_count)
{
    kt_trace *trace = chrome->trace;
    const char *name = chrome->name;
    if (chrome->is_cut)
        KT_TRY(kt_trace_add_note(trace, true, "%s is cut short or damaged; every whole event of it was read.", name));
    else if (chrome->is_unclosed)
        KT_TRY(kt_trace_add_note(trace, true, "%s has no closing bracket, so it may be cut short.", name));
    if (chrome->has_damaged_header)
        KT_TRY(kt_trace_add_note(trace, true, "%s has broken JSON outside its events, which was skipped.", name));
    KT_TRY(note_limits(chrome));
    KT_TRY(note_tally(chrome, &chrome->broken, true, "skipped as broken"));
    KT_TRY(note_tally(chrome, &chrome->untimely, false, "skipped for a missing or impossible time"));
    KT_TRY(note_tally(chrome, &chrome->odd, false,
                      "with a number that JSON does not allow (inf, nan or a decimal comma)"));
    KT_TRY(note_count(chrome, misplaced_count, "skipped for a start far from all the others"));
    KT_TRY(note_count(chrome, chrome->unpaired_count, "with a begin and no end, or an end and no begin"));
    KT_TRY(note_count(chrome, chrome->is_pytorch ? 0 : chrome->unused_count,
                      "skipped as of a kind that kerntime does not use, such as flows and samples"));
    KT_TRY(count_invalid(chrome, chrome->broken.count, "broken JSON"));
    KT_TRY(count_invalid(chrome, chrome->unpaired_count, "unpaired begin or end"));
    return count_invalid(chrome, chrome->untimely.count + misplaced_count, "missing or impossible time");
}

static kt_status keep_window(kt_chrome *chrome, const extent *placed)
{
    uint32_t track = chrome->main_lane ? kt_lane_at(chrome, chrome->main_lane)->track : 0;
    kt_event window = {.kind = KT_EVENT_WINDOW, .start_ns = placed->start_ns, .end_ns = placed->end_ns};
    window.track = track & (KT_TRACK_LIMIT - 1);
    if (!track || chrome->is_native || kt_array_push(chrome->files->windows, window))
        return KT_OK;
    return kt_fail_memory();
}

static kt_status settle_dialects(kt_chrome *chrome)
{
    static void (*const steps[])(kt_chrome *) = {
        kt_generic_settle,   kt_bare_scopes_settle,     kt_jax_settle,     kt_python_frames_settle,
        kt_allocator_settle, kt_strangers_settle,       kt_pytorch_settle, kt_merged_settle,
        kt_launches_settle,  kt_synchronisation_settle,
    };
    for (size_t i = 0; i < KT_COUNT(steps) && chrome->status == KT_OK; i++)
        steps[i](chrome);
    return chrome->status;
}

kt_status kt_chrome_settle(kt_chrome *chrome)
{
    KT_TRY(settle_dialects(chrome));
    kt_trace *trace = chrome->trace;
    kt_events *const all[] = {&trace->gpu, &trace->host, &trace->marks};
    const size_t firsts[] = {chrome->first_gpu, chrome->first_host, chrome->first_mark};
    extent written = {.start_ns = INT64_MAX};
    for (size_t i = 0; i < KT_COUNT(all); i++)
        measure(&written, all[i], firsts[i]);

    /* A folder often holds a trace both packed and unpacked. */
    uint64_t fingerprint = fingerprint_document(chrome, written.fingerprint);
    if (written.fingerprint && kt_map_get(&chrome->files->fingerprints, fingerprint)) {
        for (size_t i = 0; i < KT_COUNT(all); i++)
            all[i]->count = firsts[i];
        return kt_trace_add_note(trace, false, "%s repeats an earlier input and was left out.", chrome->name);
    }
    if (!kt_map_put(&chrome->files->fingerprints, fingerprint, 1))
        return kt_fail_memory();

    kt_native_settle(chrome);
    chrome->main_lane = find_main_lane(chrome);
    bool is_zero_unset = chrome->is_pytorch && written.start_ns > PLAUSIBLE_GAP_NS && written.start_ns < INT64_MAX;
    extent placed = {.start_ns = INT64_MAX, .end_ns = INT64_MIN};
    uint64_t misplaced_count = 0;
    for (size_t i = 0; i < KT_COUNT(all); i++)
        misplaced_count += place_events(chrome, all[i], firsts[i], is_zero_unset, &placed);
    KT_TRY(chrome->status);
    KT_TRY(keep_window(chrome, &placed));
    return note_faults(chrome, misplaced_count);
}
