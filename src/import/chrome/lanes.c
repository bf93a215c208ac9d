/* Lanes, which are a document's own pairs of pid and tid, and the processes, devices and tracks that they become. */
#include "base/hash.h"
#include "base/os/format.h"
#include "import/chrome/chrome.h"

#include <inttypes.h>

/* A made-up id stays clear of real ones, and below 2^53 so that a double holds it. */
#define TEXT_ID_BIT (UINT64_C(1) << 52)

kt_lane_id kt_chrome_id(kt_chrome *chrome, kt_value value)
{
    uint64_t number = 0;
    if (KT_LIKELY(kt_value_bits(value, &number)))
        return (kt_lane_id){number, 0};
    uint32_t text = kt_chrome_string(chrome, value);
    number = kt_hash_text(kt_string(&chrome->trace->tables, text)) % TEXT_ID_BIT | TEXT_ID_BIT;
    return text ? (kt_lane_id){number, text} : (kt_lane_id){0};
}

uint32_t kt_chrome_lane(kt_chrome *chrome, kt_lane_key key)
{
    uint32_t lane = chrome->status ? 0 : kt_chrome_checked(chrome, kt_intern(&chrome->lane_numbers, &key, sizeof key));
    if (lane >= KT_TRACK_LIMIT)
        kt_chrome_check(chrome, kt_fail(KT_ERROR_LIMIT, "it has more than the limit of %d threads", KT_TRACK_LIMIT));
    else if (lane > chrome->lanes.count && !kt_array_push(&chrome->lanes, (kt_lane){.key = key}))
        kt_chrome_check(chrome, kt_fail_memory());
    return chrome->status ? 0 : lane;
}

/* The bytes of a short id as a number, which saves parsing the same one again; 0 for any other. */
static uint64_t spelling_of(kt_value id)
{
    static const unsigned char ones_then_zeros[16] = {255, 255, 255, 255, 255, 255, 255, 255};
    uint64_t bytes;
    uint64_t mask;
    if (id.form != KT_FORM_WORD || id.size > sizeof bytes)
        return 0;
    memcpy(&bytes, id.text, sizeof bytes);
    memcpy(&mask, ones_then_zeros + sizeof mask - id.size, sizeof mask);
    return bytes & mask;
}

uint32_t kt_chrome_thread_lane(kt_chrome *chrome, const kt_entry *entry)
{
    kt_value pid = kt_entry_get(entry, KT_ENTRY_PID);
    kt_value tid = kt_entry_get(entry, KT_ENTRY_TID);
    kt_spelled_lane spelled = {spelling_of(pid), spelling_of(tid), 0};
    kt_spelled_lane *latest = &chrome->latest_thread;
    if (KT_UNLIKELY(!spelled.pid || !spelled.tid || spelled.pid != latest->pid || spelled.tid != latest->tid)) {
        kt_lane_key key = {kt_chrome_id(chrome, pid), kt_chrome_id(chrome, tid), KT_TRACK_THREAD};
        spelled.lane = kt_chrome_lane(chrome, key);
        *latest = spelled;
    }
    return latest->lane;
}

void kt_chrome_name_lane(kt_chrome *chrome, const kt_entry *entry)
{
    kt_value what = kt_entry_get(entry, KT_ENTRY_NAME);
    bool is_thread = kt_value_is(what, "thread_name");
    if (!is_thread && !kt_value_is(what, "process_name"))
        return;
    kt_value name = kt_member(kt_entry_get(entry, KT_ENTRY_ARGS), "name");
    while (name.size && name.text[name.size - 1] == ' ' && name.form == KT_FORM_STRING)
        name.size--;
    kt_lane_key process = {.pid = kt_chrome_id(chrome, kt_entry_get(entry, KT_ENTRY_PID)), .kind = KT_TRACK_NONE};
    uint32_t lane = is_thread ? kt_chrome_thread_lane(chrome, entry) : kt_chrome_lane(chrome, process);
    if (lane)
        kt_lane_at(chrome, lane)->name = kt_chrome_string(chrome, name);
}

const char *kt_chrome_lane_name(const kt_chrome *chrome, kt_lane_key key)
{
    uint32_t lane = kt_interner_find(&chrome->lane_numbers, &key, sizeof key);
    uint32_t name = lane <= chrome->lanes.count ? kt_lane_at(chrome, lane)->name : 0;
    if (!name)
        name = (uint32_t)(key.kind == KT_TRACK_NONE ? key.pid.text : key.tid.text);
    return kt_string(&chrome->trace->tables, name);
}

const char *kt_chrome_process_name(const kt_chrome *chrome, kt_lane_id pid)
{
    return kt_chrome_lane_name(chrome, (kt_lane_key){.pid = pid, .kind = KT_TRACK_NONE});
}

static uint32_t add_process(kt_chrome *chrome, const kt_lane *thread)
{
    const char *name = kt_chrome_process_name(chrome, thread->key.pid);
    int64_t rank = thread->is_labelled ? thread->rank : chrome->rank;
    kt_field_list fields = {0};
    kt_list_field(&fields, KT_TEXT_FIELD(COMMAND, name[0] ? name : NULL));
    kt_list_field(&fields, KT_INTEGER_FIELD(WORLD_SIZE, chrome->world_size));
    kt_process process = {
        .host = chrome->host,
        .id = thread->is_labelled ? thread->process_id : (int64_t)thread->key.pid.number,
        .rank = rank >= 0 && rank <= INT32_MAX ? (int32_t)rank : -1,
    };
    return kt_trace_add_process(chrome->trace, process, (kt_fields){fields.items, fields.count});
}

static uint32_t add_device(kt_chrome *chrome, uint32_t process, kt_lane_id pid)
{
    char identity[24];
    kt_format(identity, sizeof identity, "%" PRId64, (int64_t)pid.number);
    kt_device device = {.process = process, .api = chrome->api, .identity = identity};
    kt_field_list fields = {0};
    if (chrome->is_pytorch) {
        kt_pytorch_describe_device(chrome, pid.number, &device, &fields);
    } else if (chrome->is_jax) {
        device.name = kt_chrome_process_name(chrome, pid);
        kt_list_field(&fields, KT_TEXT_FIELD(RECORDER, "jax.profiler"));
        kt_list_field(&fields, KT_INTEGER_FIELD(VISIBLE_CALLS,
                                                KT_CALL_BIT(KT_EVENT_LAUNCH_CALL) | KT_CALL_BIT(KT_EVENT_COPY_CALL)));
    } else if (chrome->is_wgpu) {
        kt_list_field(&fields, KT_TEXT_FIELD(RECORDER, "wgpu-profiler"));
        kt_list_field(&fields, KT_INTEGER_FIELD(VISIBLE_CALLS, 0));
    }
    if (!device.name || !device.name[0])
        device.name = "unnamed GPU";
    return kt_trace_add_device(chrome->trace, device, (kt_fields){fields.items, fields.count});
}

/* A device's pid is no process's. Nor are those under which PyTorch files its overhead and threads that it cannot name.
 */
static const kt_lane *thread_in_process_of(const kt_chrome *chrome, const kt_lane *lane)
{
    bool is_own = lane->key.kind == KT_TRACK_THREAD && !(chrome->is_pytorch && (int64_t)lane->key.pid.number <= 0);
    uint32_t other = lane->leader ? lane->leader : is_own ? 0 : chrome->main_lane;
    return other ? kt_lane_at(chrome, other) : lane;
}

uint32_t kt_chrome_make_track(kt_chrome *chrome, uint32_t number)
{
    kt_lane *lane = kt_lane_at(chrome, number);
    if (chrome->status != KT_OK)
        return 0;
    kt_track track = {
        .kind = (kt_track_kind)lane->key.kind,
        .process = add_process(chrome, thread_in_process_of(chrome, lane)),
        .id = lane->key.tid.number,
    };
    if (track.kind != KT_TRACK_THREAD)
        track.device = add_device(chrome, track.process, lane->key.pid);
    if (track.kind != KT_TRACK_DEVICE)
        track.name = kt_chrome_lane_name(chrome, (kt_lane_key){lane->key.pid, lane->key.tid, KT_TRACK_THREAD});

    /* PyTorch's devices share their pids with host threads, so a name under one may be a thread's. */
    char stream[32];
    if (track.kind == KT_TRACK_QUEUE && chrome->is_pytorch && !lane->key.tid.text) {
        kt_format(stream, sizeof stream, "stream %" PRId64, (int64_t)track.id);
        track.name = stream;
    }
    uint32_t added = kt_trace_add_track(chrome->trace, track);
    if (added == KT_NONE)
        kt_chrome_check(chrome, chrome->trace->tracks.count < KT_TRACK_LIMIT ? KT_ERROR_MEMORY : KT_ERROR_LIMIT);
    else
        lane->track = added;
    return lane->track;
}
