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

/* Nothing in its files names their writer, and host time must not pass for the GPU's. Its entries have just these
 * members, with the system's process id and Rust's own thread numbers, which count from 1. Profilers of the host write
 * the system's thread ids, which start at the process's, or else constants. */
bool kt_could_be_wgpu(const kt_entry *entry)
{
    const uint64_t members = 1U << KT_ENTRY_PID | 1U << KT_ENTRY_TID | 1U << KT_ENTRY_TS | 1U << KT_ENTRY_DUR |
                             1U << KT_ENTRY_PH | 1U << KT_ENTRY_NAME;
    if (entry->present != members || !kt_value_is(entry->values[KT_ENTRY_PH], "X"))
        return false;
    int64_t thread = kt_entry_integer(entry, KT_ENTRY_TID);
    return thread > 0 && thread < kt_entry_integer(entry, KT_ENTRY_PID);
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

/* Both write a scope before its children. */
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
        if (!kt_array_push(&nesting->open, (open_scope){event.start_ns, event.end_ns, nesting->path.size}))
            kt_chrome_check(chrome, kt_fail_memory());
        if (parent)
            kt_put_char(&nesting->path, KT_PATH_SEPARATOR);
        kt_put(&nesting->path, label);
    }
    kt_lane_key key = kt_lane_at(chrome, event.track)->key;
    key.kind = KT_TRACK_QUEUE;
    if (key.pid.text) /* "CUDA functions", whose tids are devices */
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
    bool is_wgpu = chrome->is_wgpu = chrome->has_events_key && chrome->entry_count &&
                                     chrome->wgpu_entry_count == chrome->entry_count &&
                                     !has_child_before_parent(chrome);
    uint32_t on_gpu = find_string(chrome, "CUDA functions");
    uint32_t on_host = find_string(chrome, "CPU functions");
    if (!is_wgpu && on_host == KT_NONE)
        return;
    kt_events *host = &chrome->trace->host;
    nesting nesting = {0};
    size_t kept = chrome->first_host;
    for (size_t i = chrome->first_host; i < host->count && chrome->status == KT_OK; i++) {
        kt_event event = host->items[i];
        uint64_t process = event.kind == KT_EVENT_HOST_SCOPE ? kt_lane_at(chrome, event.track)->key.pid.text : 0;
        if (is_wgpu || process == on_gpu) {
            chrome->api = is_wgpu ? "webgpu" : "cuda";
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
