/* The structure of a Chrome JSON file: finds its entries and its header, and finds its feet again after damage. */
#include "import/chrome/chrome.h"

#include <inttypes.h>

/* Enough to see the first key of an entry past any indentation. */
#define LOOKAHEAD 256

/* So much is read on one core before a second is tried, at the start and after each entry that stopped the two. */
#define BYTES_READ_ALONE (1 << 20)

#define EVENTS_KEY "\"traceEvents\""

typedef struct document {
    kt_chrome chrome;
    kt_input *input;
    kt_entry_scanner scanner;
    kt_entry entry;
    uint64_t alone_since; /* an offset */
    bool has_events, has_header, is_study;
} document;

static void read_object(document *document, unsigned depth);

static bool is_good(const document *document)
{
    return document->chrome.status == KT_OK && document->input->status == KT_OK;
}

static void refuse_depth(document *document)
{
    kt_chrome_check(&document->chrome,
                    kt_fail(KT_ERROR_LIMIT, "at byte %" PRIu64 " it nests deeper than the limit of %d",
                            kt_input_offset(document->input), KT_JSON_DEPTH_LIMIT));
}

static bool has_more(kt_input *input)
{
    while (input->next == input->end)
        if (!kt_input_refill(input))
            return false;
    return true;
}

/* Steps over white space, commas, and the zeros that a crash leaves at the end of a file. The next byte, or 0. */
static char peek(kt_input *input)
{
    for (;;) {
        const char *at = input->next;
        while (kt_is_space(*at) || *at == ',')
            at++;
        input->next = at;
        if (KT_LIKELY(*at) || !has_more(input))
            return *input->next;
        input->next += !*input->next;
    }
}

/* Whether a scan that failed may be tried again, on a longer window. */
static bool should_retry(document *document, const kt_scan *scan)
{
    if (scan->is_too_deep)
        refuse_depth(document);
    if (scan->failed_at != document->input->end)
        return false;
    document->chrome.is_cut = !kt_input_refill(document->input);
    return !document->chrome.is_cut;
}

/* Moves on from the start of something broken to the next entry, or to the end of the list. Quotes are what is most
 * often wrong, so it goes by braces alone. */
static void resynchronise(document *document)
{
    kt_input *input = document->input;
    int64_t depth = 0;
    bool is_last_window = false;
    for (char previous = ':';; input->next++) {
        if (!is_last_window && input->end - input->next < LOOKAHEAD)
            is_last_window = !kt_input_refill(input);
        if (input->next == input->end)
            return;
        char byte = *input->next;
        if (kt_is_space(byte))
            continue;
        bool is_closed = depth <= 0 && previous == '}';
        if (is_closed && byte == ']')
            return;
        if (byte == '{' && previous != ':' && previous != '[' &&
            (is_closed || kt_begins_entry(&document->scanner, input->next, input->end)))
            return;
        depth += (byte == '{') - (byte == '}');
        if (byte != ',')
            previous = byte;
    }
}

static void skip_broken(document *document)
{
    kt_chrome_tally(&document->chrome, &document->chrome.broken);
    resynchronise(document);
}

static void read_entry(document *document, unsigned depth)
{
    kt_input *input = document->input;
    kt_chrome *chrome = &document->chrome;
    kt_scan scan;
    const char *after;
    do {
        scan = (kt_scan){.end = input->end};
        after = kt_scan_entry(&document->scanner, &scan, input->next, &document->entry);
    } while (KT_UNLIKELY(!after) && should_retry(document, &scan));

    if (KT_LIKELY(after)) {
        if (scan.has_odd_number)
            kt_chrome_tally(chrome, &chrome->odd);
        kt_chrome_take_entry(chrome, &document->entry);
        input->next = after;
    } else if (chrome->is_cut) {
        input->next = input->end;
    } else if (kt_entry_has(&document->entry, KT_ENTRY_TRACE_EVENTS)) {
        read_object(document, depth);
    } else {
        skip_broken(document);
    }
}

/* Reads from just inside a list of entries. False if the input ends first. */
static bool read_list(document *document, unsigned depth)
{
    kt_input *input = document->input;
    if (depth >= KT_JSON_DEPTH_LIMIT)
        refuse_depth(document);
    for (char byte; is_good(document) && (byte = peek(input));) {
        document->chrome.offset = kt_input_offset(input);
        if (KT_UNLIKELY(document->chrome.offset - document->alone_since > BYTES_READ_ALONE)) {
            kt_chrome_take_in_batches(&document->chrome, input, &document->scanner);
            document->alone_since = kt_input_offset(input);
        } else if (KT_LIKELY(byte == '{')) {
            read_entry(document, depth + 1);
        } else if (byte == '[') {
            input->next++;
            read_list(document, depth + 1);
        } else if (byte == ']') {
            input->next++;
            return true;
        } else {
            skip_broken(document);
        }
    }
    return false;
}

/* Steps over a value of any length, keeping none of it. */
static void skip_value(document *document, unsigned depth)
{
    kt_input *input = document->input;
    unsigned level = depth;
    for (bool is_quoted = false, is_escaped = false; has_more(input); input->next++) {
        char byte = *input->next;
        if (is_quoted && byte == '"' && !is_escaped &&
            kt_starts_with(input->next, EVENTS_KEY)) { /* a quote has gone astray */
            document->chrome.has_damaged_header = true;
            return;
        }
        if (is_quoted) {
            is_quoted = byte != '"' || is_escaped;
            is_escaped = byte == '\\' && !is_escaped;
            continue;
        }
        if (level == depth && (byte == ',' || byte == '}' || byte == ']'))
            return;
        is_quoted = byte == '"';
        level += (unsigned)((byte == '{' || byte == '[') - (byte == '}' || byte == ']'));
        if (level > KT_JSON_DEPTH_LIMIT) {
            refuse_depth(document);
            return;
        }
    }
}

static void read_header_value(document *document, kt_header_reader *take, unsigned depth)
{
    kt_input *input = document->input;
    kt_scan scan;
    kt_value value;
    const char *after;
    do {
        scan = (kt_scan){.end = input->end};
        after = kt_scan_value(&scan, input->next, depth, &value);
        if (after)
            after = kt_scan_separator(&scan, after, '}');
    } while (!after && should_retry(document, &scan));
    document->has_header = true;
    if (after) {
        take(&document->chrome, value);
        input->next = after;
    } else if (document->chrome.is_cut) {
        input->next = input->end;
    }
}

/* Moves on from a broken member of the header to the events, wherever they are. */
static void find_events(document *document)
{
    kt_input *input = document->input;
    document->chrome.has_damaged_header = true;
    input->next++;
    do {
        size_t size = (size_t)(input->end - input->next);
        const char *found = memmem(input->next, size, EVENTS_KEY, strlen(EVENTS_KEY));
        input->next = found ? found : input->end - KT_MIN(size, strlen(EVENTS_KEY));
        if (found)
            return;
    } while (kt_input_refill(input));
    input->next = input->end;
}

static void read_member(document *document, unsigned depth)
{
    kt_input *input = document->input;
    kt_scan scan;
    kt_value key;
    const char *after;
    do {
        scan = (kt_scan){.end = input->end};
        after = kt_scan_key(&scan, input->next, &key);
    } while (!after && should_retry(document, &scan));
    if (!after) {
        if (document->chrome.is_cut)
            input->next = input->end;
        else
            find_events(document);
        return;
    }
    bool is_events = kt_value_is(key, "traceEvents");
    document->is_study |= kt_value_is(key, "measurement_kind");
    kt_header_reader *take = kt_header_reader_of(key);
    input->next = after;
    char first = peek(input);
    if (is_events && first == '[') {
        document->has_events = document->chrome.has_events_key = true;
        input->next++;
        read_list(document, depth);
    } else if (is_events && first == '{') {
        read_object(document, depth);
    } else if (take) {
        read_header_value(document, take, depth);
    } else {
        skip_value(document, depth);
    }
}

static void read_object(document *document, unsigned depth)
{
    kt_input *input = document->input;
    if (depth >= KT_JSON_DEPTH_LIMIT)
        refuse_depth(document);
    input->next++;
    for (char byte; is_good(document) && (byte = peek(input));) {
        if (byte == '}') {
            input->next++;
            return;
        }
        if (byte == '{' && document->has_events)
            read_list(document, depth + 1); /* damage closed the list early */
        else
            read_member(document, depth + 1);
    }
    document->chrome.is_cut = true;
}

static kt_status refuse_stray(document *document)
{
    document->chrome.files->is_stray = !document->chrome.is_cut && !document->input->is_damaged;
    if (document->input->is_damaged)
        return kt_fail(KT_ERROR_FORMAT, "its gzip data is cut or damaged before the first event");
    if (document->chrome.is_cut && !document->chrome.has_damaged_header)
        return kt_fail(KT_ERROR_FORMAT, "it is JSON that ends before any \"traceEvents\"; is it still being written?");
    if (document->is_study)
        return kt_fail(KT_ERROR_FORMAT, "it is an execution study, not a trace; `kerntime compare` reads two of them");
    return kt_fail(KT_ERROR_FORMAT, "it is not a trace: Chrome JSON has a list of events, each with a \"ph\", alone or "
                                    "under \"traceEvents\". In PyTorch, export_chrome_trace writes one");
}

static bool is_at_entry(document *document)
{
    kt_scan scan = {.end = document->input->end};
    return kt_scan_entry(&document->scanner, &scan, document->input->next, &document->entry) &&
           kt_entry_has(&document->entry, KT_ENTRY_PH);
}

static kt_status read_document(document *document, bool is_first)
{
    kt_input *input = document->input;
    kt_chrome *chrome = &document->chrome;
    if (*input->next == '{' && is_at_entry(document)) {
        read_list(document, 0); /* an entry on each line, and no brackets */
    } else if (*input->next == '{') {
        read_object(document, 0);
    } else {
        input->next++;
        chrome->is_unclosed = !read_list(document, 0);
        document->has_events |= is_first && !chrome->broken.count;
    }
    bool is_last = !peek(input);
    KT_TRY(input->status);
    KT_TRY(chrome->status);
    if (!chrome->entry_count && !document->has_events && !(document->has_header && chrome->is_cut))
        return is_first ? refuse_stray(document) : KT_NOT_READY;
    chrome->is_cut |= is_last && input->is_damaged;
    return kt_chrome_settle(chrome);
}

/* Files that were joined end to end hold one document after another. */
kt_status kt_chrome_read(kt_chrome_files *files, kt_input *input, const char *name)
{
    document *document = KT_NEW(NULL, struct document);
    if (!document)
        return kt_fail_memory();
    document->input = input;
    kt_entry_scanner_start(&document->scanner);
    kt_status status = KT_OK;
    uint64_t offset = 0;
    bool is_first = true;
    for (char byte; status == KT_OK && (byte = peek(input)); is_first = false) {
        offset = kt_input_offset(input);
        document->has_events = document->has_header = false;
        kt_chrome_begin(&document->chrome, files, name);
        status = byte == '{' || byte == '[' ? read_document(document, is_first)
                 : is_first                 ? refuse_stray(document)
                                            : KT_NOT_READY;
        kt_chrome_free(&document->chrome);
    }
    kt_free(NULL, document);
    KT_TRY(input->status);
    if (status == KT_NOT_READY)
        return kt_trace_add_note(files->trace, true,
                                 "%s goes on after its trace, at byte %" PRIu64 "; that was left out.", name, offset);
    return is_first ? kt_fail(KT_ERROR_FORMAT, "it is empty") : status;
}
