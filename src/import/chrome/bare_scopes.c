/* Two profilers write GPU scopes with no category: wgpu-profiler, and PyTorch's before Kineto. Their entries are first
 * kept as the host's, and move to the GPU once the whole document has shown whose it is. */
#include "import/chrome/chrome.h"

/* Deeper scopes become siblings, which bounds the memory that their paths take. */
#define PATH_LIMIT 2048

/* Starts and lengths are cut to nanoseconds apart, so a child may seem to outlast its parent by this much. */
#define ROUNDING_NS 2

typedef struct open_scope {
    int64_t start_ns, end_ns;
    size_t path_size; /* before its own label */
} open_scope;

typedef struct nesting {
    uint32_t lane;
    kt_buffer path;
    KT_ARRAY(open_scope) open;
} nesting;

static bool lies_between(const kt_entry *entry, kt_entry_member before, const char *text, kt_entry_member after)
{
    const char *start = entry->values[before].text + entry->values[before].size;
    return entry->values[after].text - start == (ptrdiff_t)strlen(text) && memcmp(start, text, strlen(text)) == 0;
}

/* Nothing in wgpu-profiler's files names their writer, and host time must not pass for the GPU's. So an entry must be
 * spelled to the byte as its one format string has it, with the system's process id and one of Rust's own thread
 * numbers, which count from 1. */
static bool is_spelled_as_wgpu(const kt_entry *entry)
{
    int64_t thread = kt_entry_integer(entry, KT_ENTRY_TID);
    kt_value name = entry->values[KT_ENTRY_NAME];
    return thread > 0 && thread < kt_entry_integer(entry, KT_ENTRY_PID) &&
           lies_between(entry, KT_ENTRY_PID, ", \"tid\":", KT_ENTRY_TID) &&
           lies_between(entry, KT_ENTRY_TID, ", \"ts\":", KT_ENTRY_TS) &&
           lies_between(entry, KT_ENTRY_TS, ", \"dur\":", KT_ENTRY_DUR) &&
           lies_between(entry, KT_ENTRY_DUR, ", \"ph\":\"X\", \"name\":\"", KT_ENTRY_NAME) &&
           kt_starts_with(name.text + name.size, "\" }");
}

void kt_bare_scopes_count(kt_chrome *chrome, const kt_entry *entry)
{
    const uint64_t members = 1U << KT_ENTRY_PID | 1U << KT_ENTRY_TID | 1U << KT_ENTRY_TS | 1U << KT_ENTRY_DUR |
                             1U << KT_ENTRY_PH | 1U << KT_ENTRY_NAME;
    if (entry->present == members && kt_value_is(entry->values[KT_ENTRY_PH], "X")) {
        chrome->bare_entry_count++;
        chrome->wgpu_entry_count += is_spelled_as_wgpu(entry);
    }
}

/* A profiler of the host mostly writes each scope as it ends. */
static bool has_child_before_parent(const kt_chrome *chrome)
{
    const kt_events *host = &chrome->trace->host;
    for (size_t i = chrome->first_host + 1; i < host->count; i++) {
        const kt_event *earlier = &host->items[i - 1];
        const kt_event *later = &host->items[i];
        if (later->track == earlier->track && later->start_ns < earlier->start_ns && later->end_ns > earlier->end_ns)
            return true;
    }
    return false;
}

static int by_lane_and_nesting(const void *one, const void *other)
{
    const kt_event *a = one;
    const kt_event *b = other;
    if (a->track != b->track)
        return a->track < b->track ? -1 : 1;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    return (a->end_ns < b->end_ns) - (a->end_ns > b->end_ns);
}

/* Whether all of the document's scopes are the GPU's. Says so where the file alone had to decide. */
static bool are_all_on_gpu(kt_chrome *chrome)
{
    kt_trace *trace = chrome->trace;
    size_t count = trace->host.count - chrome->first_host;
    if (!count || chrome->is_pytorch || chrome->is_native || trace->gpu.count > chrome->first_gpu)
        return false;
    kt_scopes_on stated = chrome->files->scopes_on;
    bool is_wgpu =
        chrome->has_events_key && chrome->wgpu_entry_count == chrome->entry_count && !has_child_before_parent(chrome);
    chrome->is_wgpu = is_wgpu && stated != KT_SCOPES_ON_HOST;
    if (stated == KT_SCOPES_ON_GPU && !is_wgpu)
        kt_chrome_keep(chrome, kt_sort(trace->host.allocator, trace->host.items + chrome->first_host, count,
                                       sizeof(kt_event), by_lane_and_nesting));
    if (!stated && chrome->bare_entry_count == chrome->entry_count)
        kt_chrome_check(chrome, kt_trace_add_note(trace, false,
                                                  is_wgpu ? "%s is written as wgpu-profiler writes, so its scopes are "
                                                            "read as GPU time; --scopes-on host says otherwise."
                                                          : "%s does not say whose time it holds, so its scopes are "
                                                            "read as host time; --scopes-on gpu says otherwise.",
                                                  chrome->name));
    return chrome->is_wgpu || stated == KT_SCOPES_ON_GPU;
}

/* Takes a scope before its children. */
static void move_to_gpu(kt_chrome *chrome, nesting *nesting, kt_event event)
{
    for (; nesting->open.count; nesting->open.count--) {
        const open_scope *around = kt_array_last(&nesting->open);
        if (nesting->lane == event.track && event.start_ns >= around->start_ns && event.start_ns < around->end_ns &&
            event.end_ns <= around->end_ns + ROUNDING_NS)
            break;
        nesting->path.size = around->path_size;
    }
    nesting->lane = event.track;
    const char *parent = nesting->open.count ? kt_buffer_text(&nesting->path) : NULL;
    event.detail = kt_add_detail(&chrome->trace->tables, KT_FIELDS(KT_TEXT_FIELD(PARENT, parent)));

    const char *label = kt_event_name(chrome->trace, &event);
    if (nesting->path.size + strlen(label) < PATH_LIMIT) {
        kt_chrome_keep(chrome,
                       kt_array_push(&nesting->open, (open_scope){event.start_ns, event.end_ns, nesting->path.size}));
        if (parent)
            kt_put_char(&nesting->path, KT_PATH_SEPARATOR);
        kt_put(&nesting->path, label);
    }
    kt_lane_key key = kt_lane_at(chrome, event.track)->key;
    key.kind = KT_TRACK_QUEUE;
    if (key.pid.text && chrome->api) /* "CUDA functions", whose tids are devices */
        key = (kt_lane_key){.pid = key.tid, .kind = KT_TRACK_QUEUE};
    event.kind = KT_EVENT_GPU_SCOPE;
    event.flags = 0;
    kt_chrome_add(chrome, event, kt_chrome_lane(chrome, key));
}

static uint32_t find_string(const kt_chrome *chrome, const char *text)
{
    return kt_interner_find(&chrome->trace->tables.strings, text, strlen(text));
}

void kt_bare_scopes_settle(kt_chrome *chrome)
{
    bool moves_all = are_all_on_gpu(chrome);
    uint32_t on_gpu = find_string(chrome, "CUDA functions");
    uint32_t on_host = find_string(chrome, "CPU functions");
    if (!moves_all && on_host == KT_NONE)
        return;
    kt_events *host = &chrome->trace->host;
    nesting nesting = {0};
    size_t kept = chrome->first_host;
    for (size_t i = chrome->first_host; i < host->count && chrome->status == KT_OK; i++) {
        kt_event event = host->items[i];
        uint64_t process = event.kind == KT_EVENT_HOST_SCOPE ? kt_lane_at(chrome, event.track)->key.pid.text : 0;
        if (process == on_gpu || (moves_all && process != on_host && event.kind == KT_EVENT_HOST_SCOPE)) {
            chrome->api = chrome->is_wgpu ? "webgpu" : process == on_gpu ? "cuda" : NULL;
            move_to_gpu(chrome, &nesting, event);
            continue;
        }
        if (process == on_host) {
            chrome->is_pytorch = true;
            event.kind = KT_EVENT_OPERATOR;
        }
        host->items[kept++] = event;
    }
    host->count = kept;
    kt_chrome_check(chrome, kt_buffer_finish(&nesting.path));
    kt_buffer_free(&nesting.path);
    kt_array_free(&nesting.open);
}
