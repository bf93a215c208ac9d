/* The points at which ranks can be compared. Ranks run one program, so the third of a rank's ten events of one name is
 * the third of every other rank's ten. A rank that has nine matches none of them, unless it died. */
#include "analysis/job/passes.h"

#include "base/hash.h"

/* Keys are hashes, so each rank's lowest ones are a fair sample, and the same one. */
#define SAMPLE_SIZE 512

typedef KT_ARRAY(kt_meeting) meetings;

/* Only these end at one moment on every rank: not a send or a receive, nor one with a root. */
static bool involves_all(const char *collective)
{
    static const char *const names[] = {"allreduce", "allgather", "reducescatter", "alltoall", "barrier"};
    for (size_t i = 0; collective && i < KT_COUNT(names); i++)
        if (strcmp(collective, names[i]) == 0)
            return true;
    return false;
}

static bool list_collectives(const kt_trace *trace, meetings *found)
{
    KT_EACH(event, &trace->gpu) {
        if (event->kind != KT_EVENT_COMMUNICATION || (event->flags & KT_EVENT_UNTIMED))
            continue;
        const char *collective = kt_detail_text(&trace->tables, event->detail, KT_KEY_COLLECTIVE);
        if (involves_all(collective) &&
            !kt_array_push(found, (kt_meeting){kt_hash_text(collective), .presence = kt_range_of(event)}))
            return false;
    }
    return true;
}

static bool waits_for_gpu(const kt_trace *trace, const kt_event *call)
{
    const kt_event *copy = call->kind == KT_EVENT_COPY_CALL ? kt_first_launched_by(trace, call) : NULL;
    return call->kind == KT_EVENT_SYNC_CALL || (copy && copy->end_ns <= call->end_ns);
}

/* From the end of the last wait before a launch, to that launch. */
static bool list_pauses(const kt_trace *trace, meetings *found)
{
    const kt_event *wait = NULL;
    KT_EACH(call, &trace->host) {
        if (!kt_is_call(call->kind) || (wait && call->start_ns < wait->end_ns))
            continue;
        if (wait && call->link) {
            kt_meeting pause = {kt_hash_text(kt_event_name(trace, wait)), .presence = {wait->end_ns, call->start_ns}};
            if (!kt_array_push(found, pause))
                return false;
            wait = NULL;
        }
        wait = waits_for_gpu(trace, call) ? call : wait;
    }
    return true;
}

/* Each comes with the hash of its name, and leaves with that of its name and its number. */
static bool number(meetings *found)
{
    kt_map counts = {0};
    kt_map numbers = {0};
    bool is_good = true;
    KT_EACH(meeting, found)
        is_good = is_good && kt_map_put(&counts, meeting->key, kt_map_get(&counts, meeting->key) + 1);
    KT_EACH(meeting, found) {
        uint64_t next = kt_map_get(&numbers, meeting->key) + 1;
        is_good = is_good && kt_map_put(&numbers, meeting->key, next);
        meeting->total = kt_map_get(&counts, meeting->key);
        meeting->key = kt_hash_mix(kt_hash_mix(0, meeting->key), next);
    }
    kt_map_free(&counts);
    kt_map_free(&numbers);
    return is_good;
}

static int by_key(const void *a, const void *b)
{
    const kt_meeting *left = a;
    const kt_meeting *right = b;
    return (left->key > right->key) - (left->key < right->key);
}

static bool is_steady(const kt_analysis *analysis, const kt_meeting *meeting)
{
    KT_EACH(device, &analysis->devices)
        if (meeting->presence.start_ns >= device->steady.range.start_ns &&
            meeting->presence.end_ns <= device->steady.range.end_ns)
            return true;
    return false;
}

kt_status kt_find_meetings(const kt_analysis *analysis, kt_rank *rank)
{
    meetings found = {0};
    bool is_good = list_collectives(analysis->trace, &found);
    rank->has_collectives = found.count >= KT_FEWEST_MEETINGS;
    if (!rank->has_collectives) {
        found.count = 0;
        is_good = is_good && list_pauses(analysis->trace, &found);
    }
    is_good = is_good && number(&found);
    KT_EACH(meeting, &found)
        if (is_steady(analysis, meeting))
            found.items[rank->meeting_count++] = *meeting;
    if (rank->meeting_count)
        qsort(found.items, rank->meeting_count, sizeof *found.items, by_key);
    rank->meetings.items = found.items;
    rank->meetings.count = KT_MIN(rank->meeting_count, SAMPLE_SIZE);
    return is_good ? KT_OK : kt_fail_memory();
}

const kt_meeting *kt_match_meeting(const kt_rank *reference, const kt_meeting *meeting, const kt_rank *rank)
{
    if (rank->number < 0 || !rank->meetings.count)
        return NULL;
    const kt_meeting *own = bsearch(meeting, rank->meetings.items, rank->meetings.count, sizeof *meeting, by_key);
    if (!own || own->total == meeting->total)
        return own;
    const kt_rank *shorter = own->total < meeting->total ? rank : reference;
    return shorter->trust.is_complete ? NULL : own;
}

const kt_rank *kt_reference_rank(kt_job *job)
{
    int64_t *counts = kt_job_keep(job, job->ranks.count, sizeof *counts);
    size_t count = 0;
    KT_EACH(rank, &job->ranks)
        if (rank->number >= 0 && rank->meeting_count)
            counts[count++] = (int64_t)rank->meeting_count;
    int64_t usual = count ? kt_percentile(counts, count, 75) : -1;
    KT_EACH(rank, &job->ranks)
        if (rank->number >= 0 && (int64_t)rank->meeting_count == usual)
            return rank;
    return NULL;
}
