/* The traces of JAX and TensorFlow, which XLA's profiler writes. An operation and the call that launched it look alike,
 * so both are first kept as what they would be on a device, and the name of their process decides. */
#include "import/chrome/chrome.h"
#include "import/xla.h"

static void describe_operation(kt_chrome *chrome, const kt_entry *entry, kt_event *event)
{
    kt_value fill = kt_entry_get(entry, kt_entry_has(entry, KT_ENTRY_FILL_DETAILS) ? KT_ENTRY_FILL_DETAILS
                                                                                   : KT_ENTRY_OLD_FILL_DETAILS);
    kt_xla_details details = {
        .kernel = kt_chrome_text(chrome, kt_entry_get(entry, KT_ENTRY_KERNEL_DETAILS)),
        .copy = kt_chrome_text(chrome, kt_entry_get(entry, KT_ENTRY_COPY_DETAILS)),
        .fill = kt_chrome_text(chrome, fill),
        .is_in_graph = kt_entry_integer(entry, KT_ENTRY_CUDA_GRAPH) > 0,
    };
    kt_chrome_check(chrome, kt_xla_describe(&chrome->trace->tables, &details, event));
    event->link = kt_chrome_link(chrome, kt_entry_integer(entry, KT_ENTRY_CORRELATION_ID));
}

bool kt_jax_take(kt_chrome *chrome, const kt_entry *entry, char phase)
{
    bool is_step = kt_entry_has(entry, KT_ENTRY_STEP);
    bool is_operation = kt_entry_has(entry, KT_ENTRY_CORRELATION_ID) || kt_entry_has(entry, KT_ENTRY_KERNEL_DETAILS);
    if (phase != 'X' || kt_entry_has(entry, KT_ENTRY_CAT) || (!is_step && !is_operation))
        return false;
    kt_event event = {.kind = KT_EVENT_FRAME};
    uint32_t lane = kt_chrome_thread_lane(chrome, entry);
    if (!kt_chrome_read_times(chrome, entry, &event))
        return true;
    event.name = kt_chrome_string(chrome, kt_entry_get(entry, KT_ENTRY_NAME));
    if (is_operation)
        describe_operation(chrome, entry, &event);
    event.flags = KT_XLA_EVENT;
    kt_chrome_add(chrome, event, lane);
    return true;
}

static bool is_on_device(const kt_chrome *chrome, const kt_event *event)
{
    const kt_lane_key *key = &kt_lane_at(chrome, event->track)->key;
    return strstr(kt_chrome_process_name(chrome, key->pid), "/device:");
}

static bool is_on_stream(const kt_chrome *chrome, const kt_event *event)
{
    const char *name = kt_chrome_lane_name(chrome, kt_lane_at(chrome, event->track)->key);
    return !name[0] || kt_starts_with(name, "Stream");
}

static uint32_t queue_of(kt_chrome *chrome, const kt_event *event)
{
    kt_lane_key key = kt_lane_at(chrome, event->track)->key;
    key.kind = KT_TRACK_QUEUE;
    return kt_chrome_lane(chrome, key);
}

static void make_call(kt_chrome *chrome, kt_event *event)
{
    const char *name = kt_event_name(chrome->trace, event);
    const char *api = kt_api_of_call(name);
    event->kind = kt_xla_kind_of_call(name, event->kind) & (KT_EVENT_KIND_LIMIT - 1);
    event->detail = 0;
    kt_lane_at(chrome, event->track)->has_calls = true;
    if (api)
        chrome->api = api;
}

/* A device's rows other than its streams, such as "XLA Modules", show the same work again. */
static void settle_plain_spans(kt_chrome *chrome)
{
    kt_events *host = &chrome->trace->host;
    size_t kept = chrome->first_host;
    for (size_t i = chrome->first_host; i < host->count && chrome->status == KT_OK; i++) {
        kt_event event = host->items[i];
        if (!event.track || !is_on_device(chrome, &event)) {
            if (kt_api_of_call(kt_event_name(chrome->trace, &event)))
                make_call(chrome, &event);
            host->items[kept++] = event;
        } else if (is_on_stream(chrome, &event)) {
            event.kind = KT_EVENT_KERNEL;
            kt_chrome_add(chrome, event, queue_of(chrome, &event));
        }
    }
    if (chrome->trace->gpu.count == chrome->first_gpu) /* as on a TPU, where they are all that there is */
        chrome->unused_count += host->count - kept;
    host->count = kept;
}

static void settle_operations(kt_chrome *chrome)
{
    kt_events *gpu = &chrome->trace->gpu;
    size_t kept = chrome->first_gpu;
    for (size_t i = chrome->first_gpu; i < gpu->count && chrome->status == KT_OK; i++) {
        kt_event event = gpu->items[i];
        bool is_ours = event.flags == KT_XLA_EVENT;
        if (is_ours)
            event.flags = 0;
        if (is_ours && !is_on_device(chrome, &event)) {
            if (chrome->is_jax)
                make_call(chrome, &event);
            else
                event.kind = KT_EVENT_HOST_SCOPE;
            kt_chrome_add(chrome, event, event.track);
        } else {
            event.track = (is_ours ? queue_of(chrome, &event) : event.track) & (KT_TRACK_LIMIT - 1);
            gpu->items[kept++] = event;
        }
    }
    gpu->count = kept;
}

static void settle_steps(kt_chrome *chrome)
{
    kt_events *marks = &chrome->trace->marks;
    size_t kept = chrome->first_mark;
    for (size_t i = chrome->first_mark; i < marks->count; i++) {
        kt_event event = marks->items[i];
        if (event.flags == KT_XLA_EVENT && is_on_device(chrome, &event))
            continue;
        event.flags &= ~KT_XLA_EVENT & 63;
        marks->items[kept++] = event;
    }
    marks->count = kept;
}

void kt_jax_settle(kt_chrome *chrome)
{
    KT_EACH(lane, &chrome->lanes) {
        const char *name = lane->key.kind == KT_TRACK_NONE ? kt_string(&chrome->trace->tables, lane->name) : "";
        chrome->is_jax |= strstr(name, "/device:") || strstr(name, "/host:");
    }
    if (chrome->is_jax)
        settle_plain_spans(chrome);
    settle_operations(chrome);
    settle_steps(chrome);
}
