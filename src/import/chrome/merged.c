/* Several processes' PyTorch traces that a tool has merged into one document. Each process numbers its launches for
 * itself, so their ids collide, and nothing says outright which process a device belongs to.
 *
 * SGLang's merger puts a label before each pid, as in "[TP01] 100", which settles both. Without labels, a device goes
 * to the process whose calls can have launched its work. */
#include "base/hash.h"
#include "base/text.h"
#include "import/chrome/chrome.h"

#include <stdlib.h>

/* Beyond this many processes, trying each for each device would take too long. */
#define CANDIDATE_LIMIT 1024

/* So many of a queue's first operations tell whose it is. */
#define TRIED_OPERATIONS 4096

/* An operation may seem to start this much before its launch, where clocks are matched badly. */
#define CLOCK_ERROR_NS (20 * KT_MICROSECOND)

uint32_t kt_merged_label(kt_chrome *chrome, kt_value pid)
{
    const char *end =
        pid.form == KT_FORM_STRING && pid.size && *pid.text == '[' ? memchr(pid.text, ']', pid.size) : NULL;
    return end ? kt_chrome_string(chrome, (kt_value){pid.text, (uint32_t)(end + 1 - pid.text), KT_FORM_STRING}) : 0;
}

static const char *pid_text(const kt_chrome *chrome, const kt_lane *lane)
{
    return kt_string(&chrome->trace->tables, (uint32_t)lane->key.pid.text);
}

static uint32_t label_of(kt_chrome *chrome, const kt_lane *lane)
{
    const char *text = pid_text(chrome, lane);
    return kt_merged_label(chrome, (kt_value){text, (uint32_t)strlen(text), KT_FORM_STRING});
}

static void put(kt_chrome *chrome, kt_map *map, uint64_t key, uint64_t value)
{
    kt_chrome_keep(chrome, kt_map_put(map, key, value));
}

typedef KT_ARRAY(uint32_t) lane_numbers;

/* Makes the first calling thread of each process its leader, and lists the leaders. */
static lane_numbers choose_leaders(kt_chrome *chrome)
{
    lane_numbers leaders = {0};
    kt_map known = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t number = 1; number <= chrome->lanes.count; number++) {
            kt_lane *lane = kt_lane_at(chrome, number);
            uint32_t label = label_of(chrome, lane);
            uint64_t process = kt_hash_mix(kt_hash_mix(0, label), label ? 0 : lane->key.pid.number);
            if (lane->has_calls && !kt_map_get(&known, process)) {
                put(chrome, &known, process, number);
                kt_chrome_keep(chrome, kt_array_push(&leaders, number));
            }
            if (label || lane->has_calls)
                lane->leader = (uint32_t)kt_map_get(&known, process);
        }
    }
    kt_map_free(&known);
    return leaders;
}

/* A rank is the first number of its label or, where those repeat as in [TP00-DP01], its place in the document. */
static void number_ranks(kt_chrome *chrome, const lane_numbers *leaders)
{
    kt_map taken = {0};
    KT_EACH(number, leaders) {
        kt_lane *leader = kt_lane_at(chrome, *number);
        const char *text = pid_text(chrome, leader);
        const char *digits = text + strcspn(text, "0123456789]");
        if (!label_of(chrome, leader) || !kt_is_digit(*digits))
            continue;
        long rank = strtol(digits, NULL, 10);
        leader->is_labelled = true;
        leader->rank = (int32_t)KT_MIN(rank, INT32_MAX);
        leader->process_id = strtol(digits + strcspn(digits, " "), NULL, 10);
        put(chrome, &taken, (uint64_t)rank, 1);
    }
    for (size_t i = 0; taken.count < leaders->count && i < leaders->count; i++)
        kt_lane_at(chrome, leaders->items[i])->rank = (int32_t)i;
    kt_map_free(&taken);
}

/* The link that an id has within the process of a lane; 0 if the lane has no known process. */
static uint32_t own_link(kt_chrome *chrome, uint32_t lane, uint32_t link)
{
    uint32_t leader = link ? kt_lane_at(chrome, lane)->leader : 0;
    return leader ? kt_chrome_checked(chrome, kt_trace_link(chrome->trace, kt_hash_mix(chrome->source, leader), link))
                  : 0;
}

static uint64_t call_key(uint32_t leader, uint32_t link)
{
    return (uint64_t)leader << 32 | link;
}

/* The first operations of each queue that has no process yet. `links` gets theirs. */
static kt_events choose_operations(kt_chrome *chrome, kt_map *links)
{
    kt_events chosen = {0};
    kt_map counts = {0};
    for (size_t i = chrome->first_gpu; i < chrome->trace->gpu.count; i++) {
        const kt_event *operation = &chrome->trace->gpu.items[i];
        uint64_t count = kt_map_get(&counts, operation->track);
        if (count == TRIED_OPERATIONS || !operation->link || kt_lane_at(chrome, operation->track)->leader)
            continue;
        put(chrome, &counts, operation->track, count + 1);
        put(chrome, links, operation->link, 1);
        kt_chrome_keep(chrome, kt_array_push(&chosen, *operation));
    }
    kt_map_free(&counts);
    return chosen;
}

/* Counts, for each queue and process, the chosen operations that a call of that process can have launched. */
static kt_map count_fits(kt_chrome *chrome, const lane_numbers *leaders)
{
    const kt_trace *trace = chrome->trace;
    kt_map calls = {0};
    kt_map fits = {0};
    kt_map links = {0};
    kt_events chosen = choose_operations(chrome, &links);
    for (size_t i = chrome->first_host; i < trace->host.count; i++) {
        const kt_event *call = &trace->host.items[i];
        if (kt_map_get(&links, call->link) && (call->kind == KT_EVENT_LAUNCH_CALL || call->kind == KT_EVENT_COPY_CALL))
            put(chrome, &calls, call_key(kt_lane_at(chrome, call->track)->leader, call->link), i + 1);
    }
    KT_EACH(operation, &chosen) {
        for (size_t j = 0; j < leaders->count; j++) {
            uint64_t call = kt_map_get(&calls, call_key(leaders->items[j], operation->link));
            uint64_t key = call_key(leaders->items[j], operation->track);
            if (call && trace->host.items[call - 1].start_ns - operation->start_ns <= CLOCK_ERROR_NS)
                put(chrome, &fits, key, kt_map_get(&fits, key) + 1);
        }
    }
    kt_array_free(&chosen);
    kt_map_free(&links);
    kt_map_free(&calls);
    return fits;
}

/* Whether each process's calls come in one piece, as when whole traces are put end to end. */
static bool is_concatenated(const kt_chrome *chrome)
{
    uint32_t latest = 0;
    for (size_t i = chrome->first_host; i < chrome->trace->host.count; i++) {
        const kt_event *call = &chrome->trace->host.items[i];
        uint32_t leader = kt_is_call(call->kind) ? kt_lane_at(chrome, call->track)->leader : latest;
        if (leader < latest)
            return false;
        latest = leader;
    }
    return true;
}

/* Of processes that fit a queue equally well, only the order of the document can tell the right one. */
static void assign_queues(kt_chrome *chrome, const lane_numbers *leaders)
{
    kt_map fits = count_fits(chrome, leaders);
    bool has_order = is_concatenated(chrome);
    for (uint32_t number = 1; number <= chrome->lanes.count; number++) {
        kt_lane *queue = kt_lane_at(chrome, number);
        if (queue->key.kind != KT_TRACK_QUEUE || queue->leader)
            continue;
        uint64_t best = 0;
        KT_EACH(leader, leaders) {
            uint64_t fit = kt_map_get(&fits, call_key(*leader, number));
            if (fit > best || (fit && fit == best && has_order && *leader < number))
                queue->leader = *leader;
            else if (fit == best && !has_order)
                queue->leader = 0;
            best = KT_MAX(best, fit);
        }
    }
    kt_map_free(&fits);
}

/* A device's memory, and its queues that only wait, go with its other queues. */
static void assign_rest_of_devices(kt_chrome *chrome)
{
    kt_map owners = {0};
    KT_EACH(lane, &chrome->lanes)
        if (lane->key.kind == KT_TRACK_QUEUE && lane->leader)
            put(chrome, &owners, lane->key.pid.number, lane->leader);
    KT_EACH(lane, &chrome->lanes)
        if (lane->key.kind >= KT_TRACK_QUEUE && !lane->leader)
            lane->leader = (uint32_t)kt_map_get(&owners, lane->key.pid.number);
    kt_map_free(&owners);
}

static void separate_links(kt_chrome *chrome)
{
    kt_trace *trace = chrome->trace;
    int64_t orphan_count = 0;
    for (kt_event *call = trace->host.items + chrome->first_host; call < trace->host.items + trace->host.count; call++)
        call->link = own_link(chrome, call->track, call->link);
    for (size_t i = chrome->first_gpu; i < trace->gpu.count; i++) {
        kt_event *operation = &trace->gpu.items[i];
        orphan_count += operation->link && !kt_lane_at(chrome, operation->track)->leader;
        operation->link = own_link(chrome, operation->track, operation->link);
    }
    KT_EACH(record, &chrome->synchronisations) {
        record->signalling_call = own_link(chrome, record->signalling_queue, record->signalling_call);
        record->waiting_call = own_link(chrome, record->signalling_queue, record->waiting_call);
    }
    if (orphan_count)
        kt_chrome_check(chrome, kt_trace_add_note(trace, false,
                                                  "%s holds several processes whose ids collide, and %s of its "
                                                  "operations cannot be matched to one. Give each process's own file.",
                                                  chrome->name, kt_format_count(orphan_count).text));
}

void kt_merged_settle(kt_chrome *chrome)
{
    if (!chrome->is_pytorch)
        return;
    lane_numbers leaders = choose_leaders(chrome);
    number_ranks(chrome, &leaders);
    if (leaders.count > 1 && chrome->status == KT_OK) {
        if (leaders.count <= CANDIDATE_LIMIT)
            assign_queues(chrome, &leaders);
        assign_rest_of_devices(chrome);
        separate_links(chrome);
    }
    kt_array_free(&leaders);
}
